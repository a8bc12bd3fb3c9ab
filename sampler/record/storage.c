#include "sampler/record/storage.h"

#include "sampler/os/warn.h"
#include "sampler/record/output.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    FIRST_BYTES = 32 << 10,
    LARGEST_PAGE_BYTES = 64 << 10,
    POPULATE_AT_BYTES = LARGEST_PAGE_BYTES - HS_PAGE_BYTES,
    POPULATE_WRITE = 23, // for madvise, since Linux 5.14
    MOST_GROWTH_BYTES = 4 << 20,
    OTHER_RECORDS_BYTES = 8 << 10, // a site with its details, some modules, and the posted marks
    SEARCH_DELAY_SECONDS = 60,     // after one in vain: a large process's mappings are slow to read
};

#define SPACE_CHECK_NS (10 * HS_MILLISECOND_NS)

static size_t round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

bool hs_storage_open(struct hs_storage *storage, struct hs_store *store,
                     const struct hs_settings *settings) {
    size_t sixteenth_bytes = settings->max_size_bytes / 16;
    storage->store = store;
    storage->pattern = settings->output;
    storage->check_due_ns = UINT64_MAX;
    storage->most_growth_bytes = HS_MIN(sixteenth_bytes, MOST_GROWTH_BYTES);
    store->header = storage->memory_header = hs_map(HS_PAGE_BYTES);
    store->records = hs_map(store->room_bytes = storage->mapped_bytes = FIRST_BYTES);
    if (!store->header || !store->records) return false;
    store->used_bytes = HS_HEADER_BYTES;
    store->margin_bytes = settings->depth * sizeof(struct hs_frame) + OTHER_RECORDS_BYTES +
                          sizeof(struct hs_timeline);
    store->lead_bytes = FIRST_BYTES / 8;
    store->populate_at_bytes = POPULATE_AT_BYTES;
    memcpy(store->header->magic, HS_MAGIC, HS_MAGIC_BYTES);
    store->header->version = HS_FORMAT_VERSION;
    store->header->used_bytes = store->header->header_bytes = HS_HEADER_BYTES;
    store->header->machine = HS_MACHINE;
    return true;
}

// A handler must not fork, jump or exit with the mappings half changed.
bool hs_storage_lock(struct hs_storage *storage, uint64_t *timeout_ns, uint64_t *signals) {
    if (!hs_lock_is_worth_trying(&storage->lock, *timeout_ns)) return false;
    *signals = hs_block_signals();
    if (hs_lock(&storage->lock, timeout_ns)) return true;
    hs_restore_signals(*signals);
    return false;
}

bool hs_storage_unlock(struct hs_storage *storage, uint64_t signals) {
    bool was_stuck = hs_unlock(&storage->lock);
    hs_restore_signals(signals);
    return was_stuck;
}

static void *map_file(void *place, size_t bytes, int descriptor) {
    long memory = HS_SYSCALL(mmap, place, bytes, PROT_READ | PROT_WRITE,
                             MAP_SHARED | (place ? MAP_FIXED : 0), descriptor);
    return hs_count_mapping(memory, place ? 0 : bytes);
}

// Without the lock, as the process ends, these are as a reader would find them.
__attribute__((no_sanitize("thread"))) static void copy_records(char *to,
                                                                const struct hs_store *store) {
    const volatile uint64_t *from = (const void *)store->records;
    for (size_t i = HS_HEADER_BYTES / HS_WORD_BYTES;
         i < HS_LOAD(store->used_bytes, ACQUIRE) / HS_WORD_BYTES; i++)
        ((uint64_t *)to)[i] = from[i];
}

// Under the recorder's lock, which this releases before it lets go of the old records.
static void move_to(struct hs_storage *storage, struct hs_header *header, char *records,
                    size_t bytes) {
    struct hs_store *store = storage->store;
    char *old = store->records;
    size_t old_bytes = storage->mapped_bytes;
    if (header != store->header) hs_store_copy_header(store, header);
    HS_STORE(store->header, header, RELEASE);
    HS_STORE(storage->is_moving, true, SEQ_CST);
    store->records = records;
    store->room_bytes = storage->mapped_bytes = bytes;
    storage->file_bytes = 0;
    store->growth_errno = 0;
    HS_STORE(storage->is_moving, false, RELEASE); // pairs with hs_storage_abandon
    bool is_in_file = header == storage->file_header;
    HS_STORE(storage->place, is_in_file ? HS_IN_FILE : HS_BESIDE_FILE, RELAXED);
    HS_STORE(store->is_on_disk, is_in_file && storage->medium != HS_MEDIUM_MEMORY, RELAXED);
    hs_unlock(&store->lock);
    hs_unmap(old, old_bytes);
}

// Has the kernel give each page its block, where a store of ours might raise SIGBUS.
static int make_writable(char *records, size_t from_bytes, size_t to_bytes) {
    int result = 0;
    for (size_t at = from_bytes; !result && at < to_bytes; at += HS_PAGE_BYTES)
        result = hs_try_writing(records + at);
    return result == -EFAULT ? -ENOSPC : result;
}

static bool has_ended(const struct hs_storage *storage) {
    return HS_LOAD(hs_store_header(storage->store)->end, RELAXED) != HS_END_NONE;
}

// A mapping keeps this lock after the close. It tells a reader that the process lives.
static void claim(struct hs_storage *storage, int descriptor) {
    HS_SYSCALL(flock, descriptor, LOCK_EX | LOCK_NB);
    HS_STORE(storage->medium, hs_file_medium(descriptor), RELAXED);
    struct stat status = {0};
    if (storage->medium == HS_MEDIUM_COPYING &&
        !HS_SYSCALL(newfstatat, AT_FDCWD, "/proc/self/ns/pid", &status, 0))
        HS_STORE(storage->memory_header->pid_namespace, status.st_ino, RELAXED);
}

// Moves from memory to the file. If `releases` is given, the file was written when the recorder's
// lock had been released so often.
static int enter_file(struct hs_storage *storage, int descriptor, const uint32_t *releases,
                      uint64_t *timeout_ns) {
    struct hs_store *store = storage->store;
    size_t bytes = storage->mapped_bytes;
    int result = releases ? 0 : hs_file_extend(descriptor, bytes);
    char *records = result ? NULL : map_file(NULL, bytes, descriptor);
    struct hs_header *header =
        records ? map_file(storage->file_header, HS_PAGE_BYTES, descriptor) : NULL;
    if (header) storage->file_header = header;
    if (!result && !header) result = -ENOMEM;
    if (!result && !releases)
        result = make_writable(records, 0, HS_LOAD(store->used_bytes, RELAXED));
    if (!result) {
        bool is_locked = hs_lock(&store->lock, timeout_ns);
        if (is_locked ? !releases || *releases != store->lock.releases
                      : !releases && has_ended(storage))
            copy_records(records, store);
        if (is_locked) {
            move_to(storage, header, records, bytes);
            return 0;
        }
        if (!releases && has_ended(storage)) hs_store_copy_header(store, header);
        result = -EBUSY;
    }
    hs_unmap(records, bytes);
    return result;
}

// The old header stays mapped, for its readers, and as a sign that the process lives.
static bool leave_file(struct hs_storage *storage, uint64_t *timeout_ns) {
    struct hs_store *store = storage->store;
    size_t bytes = storage->mapped_bytes;
    char *records = hs_map(bytes);
    if (!records || !hs_lock(&store->lock, timeout_ns)) {
        hs_unmap(records, bytes);
        return false;
    }
    copy_records(records, store);
    move_to(storage, storage->memory_header, records, bytes);
    return true;
}

// Writes the profile to a new file, and moves into that.
static int create_file(struct hs_storage *storage, const char *path, uint64_t *timeout_ns) {
    struct hs_store *store = storage->store;
    static union {
        struct hs_header header;
        char bytes[HS_HEADER_BYTES];
    } copy;
    static struct hs_file file;
    uint32_t releases = HS_LOAD(store->lock.releases, ACQUIRE);
    hs_store_copy_header(store, &copy.header);
    int descriptor = hs_file_create(&file, path, copy.bytes, store->records, copy.header.used_bytes,
                                    storage->mapped_bytes);
    if (descriptor < 0) return descriptor;
    claim(storage, descriptor);
    bool was_in_file = storage->place == HS_IN_FILE;
    int result = was_in_file && !leave_file(storage, timeout_ns)
                     ? -ENOMEM
                     : enter_file(storage, descriptor, &releases, timeout_ns);
    HS_SYSCALL(close, descriptor);
    // Unmapped, the file is of use only if nothing more will happen, or it can be mapped later.
    if (result && result != -EBUSY && !has_ended(storage)) {
        HS_SYSCALL(unlinkat, AT_FDCWD, file.path, 0);
        return result;
    }
    storage->file = file;
    if (storage->place == HS_IN_MEMORY) HS_STORE(storage->place, HS_BESIDE_FILE, RELAXED);
    HS_STORE(storage->check_due_ns, 0, RELAXED);
    return 0;
}

int hs_storage_create(struct hs_storage *storage, const char *path, uint64_t *timeout_ns) {
    int result = path ? create_file(storage, path, timeout_ns) : -ENAMETOOLONG;
    storage->search_due_ns = hs_now_ns() + HS_SECOND_NS;
    return result;
}

static void create_first_file(struct hs_storage *storage, uint64_t *timeout_ns) {
    HS_STORE(storage->wants_file, false, RELAXED);
    if (storage->place != HS_IN_MEMORY || storage->is_discarded) return;
    const char *path = hs_output_path(storage->pattern, storage->memory_header);
    int result = hs_storage_create(storage, path, timeout_ns);
    if (!result) return;
    __atomic_fetch_or(&storage->memory_header->flags, HS_FLAG_MEMORY_ONLY, __ATOMIC_RELAXED);
    // The parent's profile says that the sandbox forbids its children files.
    if (result == HS_REFUSED) return;
    hs_warn_of_loss("create", path, -result,
                    has_ended(storage)
                        ? "it is lost. Set HEAPSIEVE_OUTPUT to a place with room and write access."
                        : "it stays in memory, and is lost unless it can be written at exit. Set "
                          "HEAPSIEVE_OUTPUT to a place with room and write access.");
}

// Follows a file that was renamed, and writes anew one that was deleted.
static int search(struct hs_storage *storage, uint64_t *timeout_ns) {
    int result = hs_file_check(&storage->file);
    storage->search_due_ns = hs_now_ns() + HS_SECOND_NS;
    if (storage->is_discarded || (result != -ENOENT && result != -ENOTDIR)) return 0;
    enum hs_file_location location = hs_file_locate(&storage->file, storage->file_header);
    result = location == HS_FILE_DELETED ? create_file(storage, storage->file.path, timeout_ns) : 0;
    if (result || location == HS_FILE_OUT_OF_REACH)
        storage->search_due_ns += SEARCH_DELAY_SECONDS * HS_SECOND_NS;
    return result;
}

static int return_to_file(struct hs_storage *storage, uint64_t *timeout_ns) {
    int descriptor = hs_file_reopen(&storage->file);
    if (descriptor < 0) return descriptor;
    claim(storage, descriptor);
    int result = enter_file(storage, descriptor, NULL, timeout_ns);
    HS_SYSCALL(close, descriptor);
    return result;
}

// Returns false if the file is not safe to touch, and could not be left.
static bool check_space(struct hs_storage *storage, uint64_t *timeout_ns) {
    enum hs_space space = storage->medium == HS_MEDIUM_COPYING
                              ? hs_file_space(&storage->file, storage->mapped_bytes)
                              : HS_SPACE_AMPLE;
    if (storage->place == HS_BESIDE_FILE && (space == HS_SPACE_AMPLE || !storage->was_full) &&
        !return_to_file(storage, timeout_ns))
        storage->was_full = false;
    if (storage->place != HS_IN_FILE || space != HS_SPACE_SCARCE) return true;
    if (!leave_file(storage, timeout_ns)) return false;
    storage->was_full = true;
    if (!hs_try_writing(storage->file_header))
        __atomic_fetch_or(&storage->file_header->notices, HS_NOTICE_LEFT_FILE, __ATOMIC_RELAXED);
    hs_warn_of_full_disk(storage->file.path);
    return true;
}

static void check(struct hs_storage *storage, uint64_t *timeout_ns) {
    if (!check_space(storage, timeout_ns)) return;
    if (hs_now_ns() >= storage->search_due_ns) search(storage, timeout_ns);
    bool is_at_risk = storage->medium == HS_MEDIUM_COPYING || storage->place != HS_IN_FILE;
    HS_STORE(storage->check_due_ns,
             is_at_risk ? hs_now_ns() + SPACE_CHECK_NS : storage->search_due_ns, RELAXED);
}

// Returns a descriptor of the file, which is now this long.
static int extend(struct hs_storage *storage, size_t bytes, uint64_t *timeout_ns) {
    int descriptor = hs_file_reopen(&storage->file);
    if (descriptor == -ENOENT || descriptor == -ENOTDIR) {
        int result = search(storage, timeout_ns);
        descriptor = result ? result : hs_file_reopen(&storage->file);
    }
    int result = descriptor < 0 ? descriptor : hs_file_extend(descriptor, bytes);
    if (result && descriptor >= 0) HS_SYSCALL(close, descriptor);
    return result ? result : descriptor;
}

static bool may_remap(const struct hs_storage *storage, size_t bytes) {
    return HS_MAY_CALL(mremap, storage->store->records, storage->mapped_bytes, bytes,
                       MREMAP_MAYMOVE);
}

// Changes the length of the mapping, and of the part that may be written to. It touches no disk.
static int remap(struct hs_storage *storage, size_t bytes, size_t room_bytes,
                 uint64_t *timeout_ns) {
    struct hs_store *store = storage->store;
    if (!hs_lock(&store->lock, timeout_ns)) return -EBUSY;
    HS_STORE(storage->is_moving, true, SEQ_CST);
    char *records = bytes == storage->mapped_bytes
                        ? store->records
                        : hs_grow(store->records, storage->mapped_bytes, bytes);
    if (records) {
        store->records = records;
        store->room_bytes = room_bytes;
        storage->mapped_bytes = bytes;
    }
    HS_STORE(storage->is_moving, false, RELEASE); // pairs with hs_storage_abandon
    hs_unlock(&store->lock);
    return records ? 0 : -ENOMEM;
}

// mremap keeps the pages mapped, so it is preferred to a new mapping.
static int resize(struct hs_storage *storage, size_t bytes, uint64_t *timeout_ns) {
    struct hs_store *store = storage->store;
    if (bytes / HS_WORD_BYTES > UINT32_MAX) return -EFBIG;
    char *fresh = NULL;
    if (storage->place == HS_IN_FILE) {
        int descriptor = extend(storage, bytes, timeout_ns);
        if (descriptor < 0) return descriptor;
        bool needs_mapping = storage->place == HS_IN_FILE && !may_remap(storage, bytes);
        fresh = needs_mapping ? map_file(NULL, bytes, descriptor) : NULL;
        HS_SYSCALL(close, descriptor);
        if (needs_mapping && !fresh) return -ENOMEM;
    }
    if (!fresh) return remap(storage, bytes, bytes, timeout_ns);
    if (!hs_lock(&store->lock, timeout_ns)) {
        hs_unmap(fresh, bytes);
        return -EBUSY;
    }
    move_to(storage, store->header, fresh, bytes);
    return 0;
}

static size_t length_of(const struct hs_storage *storage) {
    return HS_MAX(storage->mapped_bytes, storage->file_bytes);
}

// Takes back what hs_storage_trim gave up, as far as this many bytes. That needs no descriptor.
static int regain(struct hs_storage *storage, size_t bytes, bool needs_blocks,
                  uint64_t *timeout_ns) {
    struct hs_store *store = storage->store;
    int result = 0;
    bytes = HS_MIN(bytes, length_of(storage));
    if (bytes > storage->mapped_bytes)
        result = may_remap(storage, bytes) ? remap(storage, bytes, store->room_bytes, timeout_ns)
                                           : HS_REFUSED;
    if (result || !needs_blocks || bytes <= store->room_bytes) return result;
    result = make_writable(store->records, store->room_bytes, bytes);
    return result ? result : remap(storage, storage->mapped_bytes, bytes, timeout_ns);
}

// Makes room for this many bytes, or for the usual increase if that is larger.
static int grow(struct hs_storage *storage, size_t wanted_bytes, uint64_t *timeout_ns) {
    struct hs_store *store = storage->store;
    size_t room_bytes = store->room_bytes,
           bytes = room_bytes + HS_MIN(store->room_bytes, storage->most_growth_bytes);
    bytes = round_up(bytes < wanted_bytes ? wanted_bytes : bytes, HS_PAGE_BYTES);
    return room_bytes < length_of(storage) ? regain(storage, bytes, true, timeout_ns)
                                           : resize(storage, bytes, timeout_ns);
}

// One call for the next sixteen pages costs less than a fault for each. Where the kernel lacks it,
// they fault as they are reached.
static void populate(struct hs_storage *storage, uint64_t *timeout_ns) {
    struct hs_store *store = storage->store;
    if (!hs_lock(&store->lock, timeout_ns)) return;
    size_t from_bytes = round_up(store->used_bytes, LARGEST_PAGE_BYTES), to_bytes = 0;
    if (hs_store_should_populate(store)) {
        to_bytes = HS_MIN(from_bytes + LARGEST_PAGE_BYTES, store->room_bytes);
        store->populate_at_bytes = from_bytes + POPULATE_AT_BYTES;
    }
    hs_unlock(&store->lock);
    if (from_bytes < to_bytes)
        HS_SYSCALL(madvise, store->records + from_bytes, to_bytes - from_bytes, POPULATE_WRITE);
}

void hs_storage_maintain(struct hs_storage *storage, uint64_t *timeout_ns) {
    struct hs_store *store = storage->store;
    if (HS_LOAD(storage->wants_file, RELAXED)) create_first_file(storage, timeout_ns);
    if (hs_now_ns() >= storage->check_due_ns) check(storage, timeout_ns);
    if (!hs_lock(&store->lock, timeout_ns)) return;
    store->lead_bytes = HS_MIN(store->room_bytes, storage->most_growth_bytes) / 8;
    size_t wanted_bytes =
        hs_store_should_grow(store) ? hs_store_wanted_bytes(store) + store->lead_bytes : 0;
    hs_unlock(&store->lock);
    int result = wanted_bytes ? grow(storage, wanted_bytes, timeout_ns) : 0;
    populate(storage, timeout_ns);
    if (!result || result == -EBUSY || !hs_lock(&store->lock, timeout_ns)) return;
    store->growth_errno = -result;
    hs_unlock(&store->lock);
}

void hs_storage_preallocate(struct hs_storage *storage, enum hs_loss_of_access loss,
                            uint64_t *timeout_ns) {
    size_t used_bytes = HS_LOAD(storage->store->used_bytes, RELAXED);
    if (storage->place != HS_IN_FILE) return;
    if (length_of(storage) - used_bytes < storage->most_growth_bytes / 2 &&
        !regain(storage, SIZE_MAX, true, timeout_ns))
        storage->is_reserved |= !grow(storage, used_bytes + storage->most_growth_bytes, timeout_ns);
    if (loss != HS_LOSES_FILE) regain(storage, SIZE_MAX, loss == HS_LOSES_BLOCKS, timeout_ns);
    if (loss != HS_LOSES_BLOCKS) hs_storage_trim(storage, loss == HS_LOSES_FILE, timeout_ns);
}

void hs_storage_trim(struct hs_storage *storage, bool unmaps, uint64_t *timeout_ns) {
    struct hs_store *store = storage->store;
    if (storage->place != HS_IN_FILE || !storage->is_reserved || !hs_lock(&store->lock, timeout_ns))
        return;
    size_t room_bytes = store->room_bytes,
           kept_bytes =
               round_up(hs_store_wanted_bytes(store) + store->lead_bytes, LARGEST_PAGE_BYTES);
    // What has been given back must be within reach again.
    bool may = kept_bytes < room_bytes && !hs_try_writing(&(uint32_t){0});
    if (may) store->room_bytes = kept_bytes;
    hs_unlock(&store->lock);
    if (may) HS_SYSCALL(madvise, store->records + kept_bytes, room_bytes - kept_bytes, MADV_REMOVE);
    if (!may || !unmaps || !may_remap(storage, kept_bytes)) return;
    storage->file_bytes = length_of(storage);
    remap(storage, kept_bytes, kept_bytes, timeout_ns);
}

void hs_storage_finish(struct hs_storage *storage, uint64_t *timeout_ns) {
    if (storage->place == HS_IN_MEMORY) {
        create_first_file(storage, timeout_ns);
        return;
    }
    int result = search(storage, timeout_ns);
    if (result)
        hs_warn_of_loss("replace", storage->file.path, -result,
                        "it was deleted and is lost, unless it was only moved.");
    else if (storage->place == HS_BESIDE_FILE && (result = return_to_file(storage, timeout_ns)) &&
             result != -EBUSY)
        hs_warn_of_loss("update", storage->file.path, -result,
                        "it lacks the end of the run. Keep it on tmpfs.");
}

bool hs_storage_discard(struct hs_storage *storage, bool is_final) {
    int result = storage->place == HS_IN_MEMORY ? 0 : hs_file_delete(&storage->file);
    storage->is_discarded |= is_final && !result;
    return !result || storage->is_discarded;
}

static void blank(void *memory, size_t bytes) {
    if (memory)
        HS_SYSCALL(mmap, memory, bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
}

void hs_storage_disown(struct hs_storage *storage) {
    struct hs_store *store = storage->store;
    if (!store || !store->header) return;
    uint64_t interval = store->header->interval_setting;
    uint32_t is_stopped = store->header->is_stopped;
    blank(storage->file_header, HS_PAGE_BYTES);
    if (!storage->is_moving) blank(store->records, storage->mapped_bytes);
    store->header->interval_setting = interval;
    store->header->is_stopped = is_stopped;
    storage->place = HS_IN_MEMORY;
    storage->wants_file = false;
    storage->check_due_ns = UINT64_MAX;
}

void hs_storage_abandon(struct hs_storage *storage) {
    struct hs_store *store = storage->store;
    if (!store) return;
    hs_file_after_fork(&storage->file);
    if (!storage->is_moving) hs_unmap(store->records, storage->mapped_bytes);
    hs_unmap(storage->file_header, HS_PAGE_BYTES);
    hs_unmap(storage->memory_header, HS_PAGE_BYTES);
    store->records = NULL;
    store->header = storage->file_header = storage->memory_header = NULL;
}
