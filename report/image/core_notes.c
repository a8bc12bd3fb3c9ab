#include "report/image/core_notes.h"

#include <elf.h>
#include <string.h>

// The kernel's elf_prstatus and elf_prpsinfo. The system's headers have those of our own processor.
struct thread_status {
    uint8_t signals[32];
    uint32_t tid;
    uint8_t family_and_times[76];
    uint64_t registers[27];
};

struct process_status {
    uint8_t state_and_owner[24];
    uint32_t pid, parent, group, session;
    char command[16];
};

struct mapped_file {
    uint64_t start, end, offset_pages;
};

enum {
    FS_BASE = 21,
    XMM_START = 160,
    XMM_END = 416,
    EXTENDED_START = 576, // processors differ in where each part lies between these
    EXTENDED_END = 2688,
};

static bool read_thread(const uint8_t *bytes, size_t count, struct image *image) {
    static const uint8_t places[REGISTER_COUNT] = {10, 12, 11, 5, 13, 14, 4, 19, 9,
                                                   8,  7,  6,  3, 2,  1,  0, 16};
    struct thread_status status;
    if (count < sizeof status) return false;
    memcpy(&status, bytes, sizeof status);
    struct image_thread thread = {.tid = status.tid, .thread_pointer = status.registers[FS_BASE]};
    for (size_t i = 0; i < REGISTER_COUNT; i++) thread.registers[i] = status.registers[places[i]];
    PUSH(image->threads, thread);
    return true;
}

// The extended state begins as the plain one does, and follows it.
static bool read_vectors(const uint8_t *bytes, size_t count, struct image *image) {
    if (!image->threads.count) return false;
    struct image_thread *thread = &image->threads.items[image->threads.count - 1];
    size_t kept = 0;
    for (size_t at = XMM_START; at < EXTENDED_END; at += sizeof(uint64_t)) {
        if (at == XMM_END) at = EXTENDED_START;
        if (at + sizeof(uint64_t) > count || kept == COUNT_OF(thread->vector_words)) break;
        memcpy(&thread->vector_words[kept], bytes + at, sizeof(uint64_t));
        kept += thread->vector_words[kept] != 0;
    }
    return true;
}

static bool read_process(const uint8_t *bytes, size_t count, struct image *image) {
    struct process_status status;
    if (count < sizeof status) return false;
    memcpy(&status, bytes, sizeof status);
    image->pid = status.pid;
    image->command = intern_bytes(&image->strings, status.command, sizeof status.command);
    return true;
}

static void read_auxiliary_vector(const uint8_t *bytes, size_t count, struct image *image,
                                  struct core_notes *notes) {
    Elf64_auxv_t entry;
    for (size_t at = 0; at + sizeof entry <= count; at += sizeof entry) {
        memcpy(&entry, bytes + at, sizeof entry);
        if (entry.a_type == AT_ENTRY) image->entry_address = entry.a_un.a_val;
        if (entry.a_type == AT_SYSINFO_EHDR) notes->vdso_address = entry.a_un.a_val;
        if (entry.a_type == AT_RANDOM) notes->stack_address = entry.a_un.a_val;
    }
}

static bool read_files(const uint8_t *bytes, size_t count, struct image *image,
                       struct core_notes *notes) {
    struct {
        uint64_t count, page_bytes;
    } header;
    struct mapped_file file;
    if (count < sizeof header) return false;
    memcpy(&header, bytes, sizeof header);
    if (header.count > (count - sizeof header) / sizeof file) return false;
    size_t path = sizeof header + header.count * sizeof file;
    for (size_t i = 0; i < header.count; i++) {
        memcpy(&file, bytes + sizeof header + i * sizeof file, sizeof file);
        const uint8_t *end = memchr(bytes + path, '\0', count - path);
        if (!end || file.start >= file.end) return false;
        PUSH(notes->files,
             (struct region){.start = file.start,
                             .end = file.end,
                             .file_offset = file.offset_pages * header.page_bytes,
                             .path = intern(&image->strings, (const char *)bytes + path)});
        path = (size_t)(end - bytes) + 1;
    }
    return true;
}

static bool read_note(uint32_t type, const uint8_t *bytes, size_t count, struct image *image,
                      struct core_notes *notes) {
    if (type == NT_PRSTATUS) return read_thread(bytes, count, image);
    if (type == NT_FPREGSET || type == NT_X86_XSTATE) return read_vectors(bytes, count, image);
    if (type == NT_PRPSINFO) return read_process(bytes, count, image);
    if (type == NT_FILE) return read_files(bytes, count, image, notes);
    if (type == NT_AUXV) read_auxiliary_vector(bytes, count, image, notes);
    return true;
}

static bool is_owned_by(const char *owner, const Elf64_Nhdr *note, const uint8_t *name) {
    return note->n_namesz == strlen(owner) + 1 && memcmp(name, owner, note->n_namesz) == 0;
}

static size_t padded(size_t bytes) {
    return (bytes + 3) & ~(size_t)3;
}

bool core_notes_read(const uint8_t *bytes, size_t count, struct image *image,
                     struct core_notes *notes) {
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof note <= count;) {
        memcpy(&note, bytes + at, sizeof note);
        size_t name = at + sizeof note, body = name + padded(note.n_namesz);
        if (body + note.n_descsz > count) return false;
        notes->is_gdbs |= is_owned_by("GDB", &note, bytes + name);
        if ((is_owned_by("CORE", &note, bytes + name) ||
             is_owned_by("LINUX", &note, bytes + name)) &&
            !read_note(note.n_type, bytes + body, note.n_descsz, image, notes))
            return false;
        at = body + padded(note.n_descsz);
    }
    return true;
}
