#include "sampler/record/backlog.h"

#include "sampler/os/clock.h"
#include "sampler/os/table.h"

#include <string.h>
#include <sys/mman.h>

enum {
    FIRST_CHUNK_BITS = 16,
    FIRST_BUCKET_BITS = 8,
    BITS_A_LEVEL = 3,
    BUCKET_SLOTS = 8,
    BACKOFF_NS = 250000,
    MOST_BACKOFF_NS = 250000000,
};

#define ONE_ENTRY (UINT64_C(1) << HS_BACKLOG_OFFSET_BITS)

static size_t chunk_bytes(int chunk) {
    return (size_t)1 << (FIRST_CHUNK_BITS + chunk);
}

// The caller has an entry already, so the memory cannot be reused under it.
static void *allocate(struct hs_backlog *backlog, size_t bytes) {
    bytes = (bytes + 7) & ~(size_t)7;
    while (HS_LOAD(backlog->usage, RELAXED) % ONE_ENTRY < ONE_ENTRY / 2) {
        uint64_t place = __atomic_fetch_add(&backlog->usage, bytes, __ATOMIC_SEQ_CST) % ONE_ENTRY +
                         chunk_bytes(0);
        int chunk = 63 - __builtin_clzll(place) - FIRST_CHUNK_BITS;
        if (place + bytes > 2 * chunk_bytes(chunk)) continue;
        char *memory = hs_map_once(&backlog->chunks[chunk], chunk_bytes(chunk));
        return memory ? memory + (place - chunk_bytes(chunk)) : NULL;
    }
    return NULL;
}

bool hs_backlog_has_room(struct hs_backlog *backlog) {
    size_t bytes = HS_LOAD(backlog->usage, RELAXED) % ONE_ENTRY;
    if (bytes < backlog->limit_bytes / 2) return true;
    uint64_t now_ns = hs_now_ns();
    if (!HS_LOAD(backlog->half_full_since_ns, RELAXED))
        HS_STORE(backlog->half_full_since_ns, now_ns, RELAXED);
    if (now_ns < HS_LOAD(backlog->half_full_since_ns, RELAXED) + MOST_BACKOFF_NS)
        hs_sleep(BACKOFF_NS);
    return bytes < backlog->limit_bytes;
}

struct hs_deferred *hs_backlog_create(struct hs_backlog *backlog, hs_change *change,
                                      const void *data, size_t bytes) {
    __atomic_fetch_add(&backlog->usage, ONE_ENTRY, __ATOMIC_SEQ_CST);
    struct hs_deferred *entry = allocate(backlog, sizeof *entry + bytes);
    if (!entry) {
        __atomic_fetch_sub(&backlog->usage, ONE_ENTRY, __ATOMIC_SEQ_CST);
        return NULL;
    }
    *entry = (struct hs_deferred){.change = change};
    memcpy(entry->data, data, bytes);
    return entry;
}

static bool save_code(struct hs_backlog *backlog, const struct hs_code *code, uint32_t generation) {
    size_t path_bytes = strnlen(code->path, HS_PAGE_BYTES);
    struct hs_saved_code *saved = allocate(backlog, sizeof *saved + path_bytes + 1);
    if (!saved) return false;
    saved->code = *code;
    saved->generation = generation;
    saved->code.build_id = saved->build_id;
    if (code->build_id_bytes) memcpy(saved->build_id, code->build_id, code->build_id_bytes);
    saved->code.path = memcpy(saved->path, code->path, path_bytes);
    saved->path[path_bytes] = '\0';
    saved->next = HS_LOAD(backlog->codes, SEQ_CST);
    while (!__atomic_compare_exchange_n(&backlog->codes, &saved->next, saved, false,
                                        __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        continue;
    return true;
}

static bool save_text(struct hs_backlog *backlog, struct hs_python_text *text) {
    size_t bytes = hs_python_text_bytes(*text);
    void *saved = allocate(backlog, bytes + 1);
    if (saved) text->data = memcpy(saved, text->data, bytes);
    return saved;
}

static bool save_python_frames(struct hs_backlog *backlog, struct hs_stack *copy) {
    size_t bytes = copy->python_count * sizeof *copy->python;
    struct hs_python_frame *saved = allocate(backlog, bytes);
    if (!saved) return false;
    copy->python = memcpy(saved, copy->python, bytes);
    for (uint32_t i = 0; i < copy->python_count; i++)
        if (!save_text(backlog, &saved[i].name) || !save_text(backlog, &saved[i].file))
            return false;
    return true;
}

const struct hs_stack *hs_backlog_save_stack(struct hs_backlog *backlog,
                                             const struct hs_stack *stack,
                                             hs_find_code *find_code) {
    static const struct hs_stack lost = {.end = HS_STACK_OVERFLOW, .is_saved = true};
    struct hs_stack *copy = allocate(backlog, sizeof *copy + stack->depth * sizeof *stack->frames);
    if (!copy) return &lost;
    *copy = *stack;
    copy->frames = memcpy(copy + 1, stack->frames, stack->depth * sizeof *stack->frames);
    copy->is_saved = true;
    copy->codes = HS_LOAD(backlog->codes, SEQ_CST);
    if (copy->python_count && !save_python_frames(backlog, copy)) return &lost;
    for (uint32_t i = 0; i < copy->depth; i++) {
        if (hs_is_python_frame(copy, i)) continue;
        struct hs_code code;
        if (hs_saved_code_at(copy, copy->frames[i]) || !find_code(copy->frames[i], &code)) continue;
        if (!save_code(backlog, &code, copy->generation)) return &lost;
        copy->codes = HS_LOAD(backlog->codes, SEQ_CST);
    }
    return copy;
}

void hs_backlog_push(struct hs_backlog *backlog, struct hs_deferred *entry) {
    entry->next = HS_LOAD(backlog->newest, RELAXED);
    while (!__atomic_compare_exchange_n(&backlog->newest, &entry->next, entry, false,
                                        __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
        continue;
}

struct hs_deferred *hs_backlog_pop(struct hs_backlog *backlog) {
    struct hs_deferred *entry =
        backlog->oldest ? NULL : __atomic_exchange_n(&backlog->newest, NULL, __ATOMIC_SEQ_CST);
    for (struct hs_deferred *older; entry; entry = older) {
        older = entry->next;
        entry->next = backlog->oldest;
        backlog->oldest = entry;
    }
    entry = backlog->oldest;
    if (entry) backlog->oldest = entry->next;
    return entry;
}

// Whole chunks below the offset, since a newer entry may lie above it.
static void give_back_pages(struct hs_backlog *backlog, uint64_t offset) {
    for (int chunk = 1; 2 * chunk_bytes(chunk) <= offset + chunk_bytes(0); chunk++)
        HS_SYSCALL(madvise, HS_LOAD(backlog->chunks[chunk], RELAXED), chunk_bytes(chunk),
                   MADV_DONTNEED);
}

void hs_backlog_retire(struct hs_backlog *backlog) {
    uint64_t usage = __atomic_sub_fetch(&backlog->usage, ONE_ENTRY, __ATOMIC_SEQ_CST);
    if (usage >= ONE_ENTRY) return;
    // Whoever makes an entry from here on either finds no old code, or is seen to have come.
    HS_STORE(backlog->codes, NULL, SEQ_CST);
    if (HS_LOAD(backlog->usage, SEQ_CST) != usage) return;
    give_back_pages(backlog, usage);
    if (__atomic_compare_exchange_n(&backlog->usage, &usage, 0, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_RELAXED))
        HS_STORE(backlog->half_full_since_ns, 0, RELAXED);
}

// The set has levels of growing size. An address lies in its bucket of any one of them.
static size_t level_bytes(int level) {
    return BUCKET_SLOTS * sizeof(uintptr_t) << (FIRST_BUCKET_BITS + BITS_A_LEVEL * level);
}

static uintptr_t *bucket_of(uintptr_t *slots, int level, uintptr_t address) {
    return slots + BUCKET_SLOTS *
                       (hs_hash(0, address, 0) >> (64 - FIRST_BUCKET_BITS - BITS_A_LEVEL * level));
}

static bool replace(uintptr_t *bucket, uintptr_t from, uintptr_t to) {
    for (uintptr_t *slot = bucket; slot < bucket + BUCKET_SLOTS; slot++)
        if (HS_LOAD(*slot, RELAXED) == from &&
            (from == to || __atomic_compare_exchange_n(slot, &(uintptr_t){from}, to, false,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED)))
            return true;
    return false;
}

static bool replace_anywhere(struct hs_backlog *backlog, uintptr_t address, uintptr_t to) {
    uintptr_t *slots;
    for (int level = 0;
         level < HS_FREED_LEVELS && (slots = HS_LOAD(backlog->freed[level], ACQUIRE)); level++)
        if (replace(bucket_of(slots, level, address), address, to)) return true;
    return false;
}

// Only the thread that owns a block adds its address, so none is added twice.
bool hs_backlog_add_freed(struct hs_backlog *backlog, uintptr_t address) {
    if (replace_anywhere(backlog, address, address)) return false;
    for (int level = 0; level < HS_FREED_LEVELS; level++) {
        uintptr_t *slots = hs_map_once(&backlog->freed[level], level_bytes(level));
        if (!slots || replace(bucket_of(slots, level, address), 0, address)) break;
    }
    return true;
}

void hs_backlog_remove_freed(struct hs_backlog *backlog, uintptr_t address) {
    replace_anywhere(backlog, address, 0);
}

void hs_backlog_release(struct hs_backlog *backlog) {
    for (int chunk = 0; chunk < HS_BACKLOG_CHUNKS; chunk++)
        hs_unmap(backlog->chunks[chunk], chunk_bytes(chunk));
    for (int level = 0; level < HS_FREED_LEVELS; level++)
        hs_unmap(backlog->freed[level], level_bytes(level));
}
