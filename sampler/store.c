#include "sampler/store.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

enum {
    FIRST_BYTES = 16 << 10,
    LARGEST_PAGE_BYTES = 64 << 10,
    MOST_GROWTH_BYTES = 4 << 20,
    REFUSALS_AFTER_FAILURE = 256,
    MOST_NAPS = 5000
};

static size_t round_up(size_t bytes, size_t step) {
    return (bytes + step - 1) / step * step;
}

static bool map_over(void *memory, size_t bytes, int flags, int descriptor) {
    return HS_SYSCALL(mmap, memory, bytes, PROT_READ | PROT_WRITE, flags | MAP_FIXED, descriptor) >=
           0;
}

bool hs_store_open(struct hs_store *store, size_t max_size_bytes) {
    store->header = hs_map(HS_PAGE_BYTES);
    store->records = hs_map(FIRST_BYTES);
    store->attached = store->is_reserved = store->is_pinned = store->is_copied = store->is_moving =
        false;
    if (!store->header || !store->records) return false;
    store->mapped_bytes = FIRST_BYTES;
    store->used_bytes = HS_HEADER_BYTES;
    store->most_growth_bytes =
        max_size_bytes / 16 < MOST_GROWTH_BYTES ? max_size_bytes / 16 : MOST_GROWTH_BYTES;
    store->refusals_left = 0;
    memcpy(store->header->magic, HS_MAGIC, HS_MAGIC_BYTES);
    store->header->version = HS_FORMAT_VERSION;
    store->header->header_bytes = HS_HEADER_BYTES;
    store->header->used_bytes = HS_HEADER_BYTES;
    store->header->machine = HS_MACHINE;
    return true;
}

static int map_file(struct hs_store *store, int descriptor) {
    long records =
        HS_SYSCALL(mmap, NULL, store->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor);
    if (!hs_count_mapping(records, store->mapped_bytes)) return (int)records;
    if (!map_over(store->header, HS_PAGE_BYTES, MAP_SHARED, descriptor)) {
        hs_unmap((void *)records, store->mapped_bytes);
        return -ENOMEM;
    }
    char *in_memory = store->records;
    store->records = (char *)records;
    hs_unmap(in_memory, store->mapped_bytes);
    store->attached = true;
    // The mapping keeps this lock after the close. It tells a reader that the process lives.
    HS_SYSCALL(flock, descriptor, LOCK_EX | LOCK_NB);
    return 0;
}

// Ends all growth. A move that is under way is one system call, which no signal interrupts.
static void hold_still(struct hs_store *store) {
    const struct timespec nap = {.tv_nsec = HS_MILLISECOND_NS};
    HS_STORE(store->is_copied, true, SEQ_CST); // pairs with resize
    for (int naps = 0; naps < MOST_NAPS && HS_LOAD(store->is_moving, SEQ_CST); naps++)
        HS_SYSCALL(futex, &naps, FUTEX_WAIT_PRIVATE, naps, &nap);
}

// Signals wait while mappings change, since a handler may fork and then return to us.
int hs_store_attach(struct hs_store *store, const char *path) {
    uint64_t signals = hs_block_signals();
    bool is_pinned = HS_LOAD(store->is_pinned, RELAXED);
    if (is_pinned) hold_still(store);
    // A copy, so that it counts just the records that are written, even if the store is pinned.
    static union {
        struct hs_header header;
        char bytes[HS_HEADER_BYTES];
    } copy;
    memcpy(copy.bytes, store->header, sizeof copy.bytes);
    size_t used_bytes = copy.header.used_bytes = HS_LOAD(store->used_bytes, ACQUIRE);
    int descriptor = hs_file_create(&store->file, path, copy.bytes, store->records, used_bytes,
                                    store->mapped_bytes);
    int result = descriptor < 0 ? descriptor : 0;
    if (!result && !is_pinned) result = map_file(store, descriptor);
    if (descriptor >= 0) HS_SYSCALL(close, descriptor);
    // Unmapped, the copy is of use only if nothing more will happen.
    if (descriptor >= 0 && result && store->header->end != HS_END_NONE) {
        store->is_copied = true;
        result = 0;
    } else if (descriptor >= 0 && result) {
        HS_SYSCALL(unlinkat, AT_FDCWD, store->file.path, 0);
    }
    hs_restore_signals(signals);
    return result;
}

static int write_anew(struct hs_store *store) {
    static struct hs_file before;
    before = store->file;
    int result = hs_store_attach(store, before.path);
    if (result) store->file = before;
    return result;
}

static int reopen(struct hs_store *store) {
    int descriptor = hs_file_reopen(&store->file);
    if (descriptor != -ENOENT && descriptor != -ENOTDIR) return descriptor;
    int result =
        hs_file_trace(&store->file, store->header) == HS_FILE_DELETED ? write_anew(store) : 0;
    return result ? result : hs_file_reopen(&store->file);
}

int hs_store_restore(struct hs_store *store) {
    int descriptor = hs_file_reopen(&store->file);
    if (descriptor >= 0) {
        HS_SYSCALL(close, descriptor);
        return 0;
    }
    // Without /proc, only a path that leads nowhere is a sign of deletion.
    if (descriptor != -ENOENT && !store->file.had_proc) return 0;
    return hs_file_trace(&store->file, store->header) == HS_FILE_DELETED ? write_anew(store) : 0;
}

void hs_store_disown(struct hs_store *store) {
    if (store->header) map_over(store->header, HS_PAGE_BYTES, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (store->records)
        map_over(store->records, store->mapped_bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    store->attached = false;
}

void hs_store_abandon(struct hs_store *store) {
    if (!store->is_moving) hs_unmap(store->records, store->mapped_bytes);
    hs_unmap(store->header, HS_PAGE_BYTES);
    store->records = NULL;
    store->header = NULL;
}

static int resize(struct hs_store *store, size_t bytes) {
    if (bytes / HS_WORD_BYTES > UINT32_MAX) return -EFBIG;
    if (store->attached) {
        int descriptor = reopen(store);
        if (descriptor < 0) return descriptor;
        int result = hs_file_extend(descriptor, store->mapped_bytes, bytes);
        HS_SYSCALL(close, descriptor);
        if (result) return result;
    }
    HS_STORE(store->is_moving, true, SEQ_CST); // pairs with hold_still
    // A copy may be reading the records, and any room was made in it, not in the mapped file.
    bool is_copied = HS_LOAD(store->is_copied, SEQ_CST);
    char *records = is_copied ? NULL : hs_grow(store->records, store->mapped_bytes, bytes);
    if (records) {
        store->records = records;
        store->mapped_bytes = bytes;
    }
    HS_STORE(store->is_moving, false, RELEASE); // pairs with hold_still and hs_store_abandon
    return records ? 0 : is_copied ? -EBUSY : -ENOMEM;
}

void hs_store_reserve(struct hs_store *store) {
    if (!store->attached || store->mapped_bytes - store->used_bytes >= store->most_growth_bytes / 2)
        return;
    uint64_t signals = hs_block_signals();
    store->is_reserved =
        !resize(store, round_up(store->used_bytes + store->most_growth_bytes, HS_PAGE_BYTES));
    hs_restore_signals(signals);
}

void hs_store_trim(struct hs_store *store) {
    size_t kept_bytes = round_up(store->used_bytes + sizeof(struct hs_site), LARGEST_PAGE_BYTES);
    if (!store->attached || !store->is_reserved || kept_bytes >= store->mapped_bytes) return;
    size_t spare_bytes = store->mapped_bytes - kept_bytes;
    store->mapped_bytes = kept_bytes;
    HS_SYSCALL(madvise, store->records + kept_bytes, spare_bytes, MADV_REMOVE);
    hs_unmap(store->records + kept_bytes, spare_bytes);
}

HS_COLD static bool grow(struct hs_store *store, size_t needed_bytes) {
    if (store->refusals_left) {
        store->refusals_left--;
        return false;
    }
    size_t step = store->mapped_bytes < store->most_growth_bytes ? store->mapped_bytes
                                                                 : store->most_growth_bytes;
    size_t bytes =
        store->mapped_bytes + step < needed_bytes ? needed_bytes : store->mapped_bytes + step;
    uint64_t signals = hs_block_signals();
    int result = resize(store, round_up(bytes, HS_PAGE_BYTES));
    hs_restore_signals(signals);
    if (!result) return true;
    store->refusals_left = REFUSALS_AFTER_FAILURE;
    store->header->failure_errno = -result;
    hs_store_notice(store, HS_NOTICE_CANNOT_GROW);
    return false;
}

void *hs_store_draft(struct hs_store *store, enum hs_kind kind, size_t bytes, bool last_resort) {
    bytes = round_up(bytes, HS_WORD_BYTES);
    size_t needed_bytes = store->used_bytes + bytes + (last_resort ? 0 : sizeof(struct hs_site));
    if (needed_bytes > store->mapped_bytes && !grow(store, needed_bytes)) return NULL;
    struct hs_record *record = memset(store->records + store->used_bytes, 0, bytes);
    *record = (struct hs_record){(uint16_t)kind, (uint16_t)(bytes / HS_WORD_BYTES)};
    return record;
}

hs_ref hs_store_publish(struct hs_store *store, size_t bytes) {
    hs_ref ref = (hs_ref)(store->used_bytes / HS_WORD_BYTES);
    // Pairs with hs_store_attach on a pinned store.
    HS_STORE(store->used_bytes, store->used_bytes + round_up(bytes, HS_WORD_BYTES), RELEASE);
    HS_STORE(store->header->used_bytes, store->used_bytes, RELEASE); // pairs with the reader
    return ref;
}

hs_ref hs_store_text(struct hs_store *store, const char *text, size_t bytes) {
    struct hs_text *record = hs_store_draft(store, HS_KIND_TEXT, sizeof *record + bytes, false);
    if (!record) return 0;
    record->bytes = (uint32_t)bytes;
    memcpy(record->text, text, bytes);
    return hs_store_publish(store, sizeof *record + bytes);
}
