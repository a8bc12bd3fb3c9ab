#include "sampler/store.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

enum { FIRST_BYTES = 16 << 10, MOST_GROWTH_BYTES = 4 << 20, REFUSALS_AFTER_FAILURE = 256 };

static size_t round_up(size_t bytes, size_t step) {
    return (bytes + step - 1) / step * step;
}

static bool map_over(void *memory, size_t bytes, int flags, int descriptor) {
    return HS_SYSCALL(mmap, memory, bytes, PROT_READ | PROT_WRITE, flags | MAP_FIXED, descriptor) >=
           0;
}

bool hs_store_open(struct hs_store *store, size_t max_size_bytes) {
    if (store->header)
        memset(store->header, 0, HS_HEADER_BYTES);
    else
        store->header = hs_map(HS_PAGE_BYTES);
    store->records = hs_map(FIRST_BYTES);
    store->attached = store->was_deleted = false;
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
    if (records < 0) return (int)records;
    if (!map_over(store->header, HS_PAGE_BYTES, MAP_SHARED, descriptor)) {
        hs_unmap((void *)records, store->mapped_bytes);
        return -ENOMEM;
    }
    hs_unmap(store->records, store->mapped_bytes);
    store->records = (char *)records;
    store->attached = true;
    // The mapping keeps this lock after the close. It tells a reader that the process lives.
    HS_SYSCALL(flock, descriptor, LOCK_EX | LOCK_NB);
    return 0;
}

// Signals wait while mappings change, since a handler may fork and then return to us.
int hs_store_attach(struct hs_store *store, const char *path) {
    uint64_t signals = hs_block_signals();
    int descriptor = hs_file_create(&store->file, path, store->header, store->records,
                                    store->used_bytes, store->mapped_bytes);
    int result = descriptor < 0 ? descriptor : map_file(store, descriptor);
    if (descriptor >= 0) HS_SYSCALL(close, descriptor);
    // Unmapped, the copy is of use only if nothing more will happen.
    if (descriptor >= 0 && result && store->header->end != HS_END_NONE)
        result = 0;
    else if (descriptor >= 0 && result)
        HS_SYSCALL(unlinkat, AT_FDCWD, store->file.path, 0);
    hs_restore_signals(signals);
    return result;
}

static int reopen(struct hs_store *store) {
    int descriptor = hs_file_reopen(&store->file);
    if (descriptor != -ENOENT) return descriptor;
    static struct hs_file before;
    before = store->file;
    store->was_deleted = true;
    int result = hs_store_attach(store, before.path);
    if (!result) return hs_file_reopen(&store->file);
    store->file = before;
    return result;
}

int hs_store_restore(struct hs_store *store) {
    int descriptor = reopen(store);
    if (descriptor >= 0) HS_SYSCALL(close, descriptor);
    return descriptor < 0 && store->was_deleted ? descriptor : 0;
}

void hs_store_disown(struct hs_store *store) {
    if (store->header) map_over(store->header, HS_PAGE_BYTES, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (store->records)
        map_over(store->records, store->mapped_bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    store->attached = false;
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
    char *records = hs_grow(store->records, store->mapped_bytes, bytes);
    if (!records) return -ENOMEM;
    store->records = records;
    store->mapped_bytes = bytes;
    return 0;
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
    store->used_bytes += round_up(bytes, HS_WORD_BYTES);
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
