#include "sampler/record/live.h"

#include "sampler/record/filter.h"

#include <sys/mman.h>

enum { FIRST_BUCKET_BITS = 10, MOST_BUCKET_BITS = 32 };
enum { CACHED_BUCKETS = 1 << 15, CHEAP_BUCKETS = 1 << 20 };

static uint32_t *first_bucket(uintptr_t buckets) {
    return (uint32_t *)(buckets & ~(uintptr_t)63);
}

static size_t bucket_count(uintptr_t buckets) {
    return (size_t)1 << (buckets & 63);
}

// Each 64 MiB of addresses gets a run of buckets, one for 32 bytes, at a scattered place.
static uint32_t *bucket_of(uintptr_t buckets, uintptr_t address) {
    uint64_t run = (address >> 26) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    return first_bucket(buckets) +
           ((run + (address >> 5) + (address >> 16 & 1023)) & (bucket_count(buckets) - 1));
}

// A sequence lock, paired with hs_live_may_hold. Stores between the two calls are releases, which
// keeps them behind the first.
static void count_change(struct hs_live *live) {
    HS_STORE(live->changes, live->changes + 1, RELEASE);
}

static void chain(uint32_t *bucket, struct hs_live_sample *sample, uint32_t number) {
    HS_STORE(sample->next, *bucket, RELEASE);
    HS_STORE(*bucket, number, RELEASE);
}

static void chain_all(struct hs_live *live) {
    live->indexed = 0;
    for (uint32_t number = 1; number <= live->highest; number++) {
        struct hs_live_sample *sample = hs_live_at(live, number);
        if (!sample->address) continue;
        chain(bucket_of(live->buckets, sample->address), sample, number);
        live->indexed++;
    }
}

void hs_live_repair(struct hs_live *live) {
    if (!live->buckets) return;
    HS_STORE(live->changes, live->changes | 1, RELEASE);
    for (size_t i = 0; i < bucket_count(live->buckets); i++)
        HS_STORE(first_bucket(live->buckets)[i], 0, RELEASE);
    chain_all(live);
    count_change(live);
}

// Outgrown buckets are emptied but stay mapped, for readers still in them.
HS_COLD static void add_buckets(struct hs_live *live) {
    uintptr_t old = live->buckets, bits = old ? (old & 63) + 1 : FIRST_BUCKET_BITS;
    if (bits > MOST_BUCKET_BITS) return;
    size_t bytes = sizeof(uint32_t) << bits;
    void *memory = bytes < HS_HUGE_BYTES ? hs_map_touched(bytes) : hs_map_huge(bytes);
    if (!memory) return;
    count_change(live);
    HS_STORE(live->buckets, (uintptr_t)memory | bits, RELEASE);
    chain_all(live);
    count_change(live);
    if (old)
        HS_SYSCALL(madvise, first_bucket(old), bucket_count(old) * sizeof(uint32_t), MADV_DONTNEED);
}

static size_t chunk_samples(int chunk) {
    return (size_t)1 << (chunk + HS_FIRST_CHUNK_BITS);
}

static size_t chunk_bytes(int chunk) {
    return chunk_samples(chunk) *
           (sizeof(struct hs_live_sample) + sizeof(hs_ref) + sizeof(struct hs_live_extra));
}

// Huge pages would make the rest of it resident too.
static struct hs_live_sample *map_chunk(int chunk) {
    struct hs_live_sample *samples = hs_map(chunk_bytes(chunk));
    size_t bytes = chunk_samples(chunk) * sizeof *samples;
    if (samples && bytes >= HS_HUGE_BYTES) HS_SYSCALL(madvise, samples, bytes, MADV_HUGEPAGE);
    return samples;
}

// Spare buckets keep chains short, until they would fill the processor's cache instead, and then
// its memory.
static bool needs_buckets(const struct hs_live *live) {
    size_t buckets = bucket_count(live->buckets);
    if (buckets < CACHED_BUCKETS) return live->highest >= buckets / 16;
    return live->highest >= (buckets < CHEAP_BUCKETS ? buckets / 2 : buckets + buckets / 4);
}

// Without more buckets the chains only get longer.
__attribute__((noinline)) static uint32_t add_sample(struct hs_live *live) {
    if (!live->buckets || needs_buckets(live)) add_buckets(live);
    int chunk =
        31 - __builtin_clz(live->highest + (1U << HS_FIRST_CHUNK_BITS)) - HS_FIRST_CHUNK_BITS;
    if (!live->buckets || chunk == HS_LIVE_CHUNKS) return 0;
    if (!live->chunks[chunk]) live->chunks[chunk] = map_chunk(chunk);
    return live->chunks[chunk] ? ++live->highest : 0;
}

static uint32_t take_number(struct hs_live *live) {
    uint32_t number = live->first_deleted;
    if (HS_UNLIKELY(!number)) return add_sample(live);
    live->first_deleted = hs_live_at(live, number)->next;
    if (live->first_deleted) __builtin_prefetch(hs_live_at(live, live->first_deleted), 1);
    return number;
}

struct hs_live_sample *hs_live_create(struct hs_live *live, uint64_t size_bytes, double count,
                                      uint32_t *number) {
    if (HS_UNLIKELY(!(*number = take_number(live)))) return NULL;
    struct hs_live_sample *sample = hs_live_at(live, *number);
    bool is_short = count == 1 && size_bytes < HS_LIVE_HAS_EXTRA;
    if (!is_short)
        *hs_live_extra_at(live, *number) = (struct hs_live_extra){size_bytes, count, 0, 0};
    sample->short_bytes = (is_short ? size_bytes : HS_LIVE_HAS_EXTRA) & HS_LIVE_HAS_EXTRA;
    sample->class_kind = HS_CLASS_NONE;
    return sample;
}

struct hs_live_extra *hs_live_extend(struct hs_live *live, uint32_t number) {
    struct hs_live_extra *extra = hs_live_extra_at(live, number);
    *extra = hs_live_read(live, number);
    __atomic_signal_fence(__ATOMIC_SEQ_CST); // for hs_recorder_repair
    hs_live_at(live, number)->short_bytes = HS_LIVE_HAS_EXTRA;
    return extra;
}

void hs_live_delete(struct hs_live *live, uint32_t number, struct hs_live_sample *sample) {
    sample->site = 0;
    HS_STORE(sample->next, live->first_deleted, RELEASE);
    live->first_deleted = number;
}

void hs_live_index(struct hs_live *live, uint32_t number, struct hs_live_sample *sample,
                   uintptr_t address) {
    if (live->fills_filter)
        hs_filter_fill(address);
    else
        hs_filter_add(address);
    HS_STORE(sample->address, address, RELEASE);
    chain(bucket_of(live->buckets, address), sample, number);
    live->indexed++;
}

void hs_live_prefetch(const struct hs_live *live, uintptr_t address) {
    uint32_t *bucket = bucket_of(HS_LOAD(live->buckets, RELAXED), address);
    __builtin_prefetch(bucket);
}

uint32_t hs_live_unindex(struct hs_live *live, uintptr_t address) {
    if (!live->buckets) return 0;
    for (uint32_t *link = bucket_of(live->buckets, address), number; (number = *link);) {
        struct hs_live_sample *sample = hs_live_at(live, number);
        if (sample->address != address) {
            link = &sample->next;
            continue;
        }
        count_change(live);
        HS_STORE(*link, sample->next, RELEASE);
        HS_STORE(sample->address, 0, RELEASE);
        count_change(live);
        live->indexed--;
        hs_filter_remove(address);
        return number;
    }
    return 0;
}

uint32_t hs_live_find(const struct hs_live *live, uintptr_t address) {
    uint32_t number = live->buckets ? *bucket_of(live->buckets, address) : 0;
    while (number && hs_live_at(live, number)->address != address)
        number = hs_live_at(live, number)->next;
    return number;
}

bool hs_live_may_hold(const struct hs_live *live, uintptr_t address) {
    uint32_t changes = HS_LOAD(live->changes, ACQUIRE);
    uintptr_t buckets = HS_LOAD(live->buckets, ACQUIRE);
    if (!buckets) return false;
    for (uint32_t number = HS_LOAD(*bucket_of(buckets, address), ACQUIRE);;) {
        if (changes % 2 || HS_LOAD(live->changes, ACQUIRE) != changes) return true;
        if (!number) return false;
        const struct hs_live_sample *sample = hs_live_at(live, number);
        if (HS_LOAD(sample->address, ACQUIRE) == address) return true;
        number = HS_LOAD(sample->next, ACQUIRE);
    }
}

void hs_live_release(struct hs_live *live) {
    hs_unmap(first_bucket(live->buckets), bucket_count(live->buckets) * sizeof(uint32_t));
    for (int chunk = 0; chunk < HS_LIVE_CHUNKS; chunk++)
        hs_unmap(live->chunks[chunk], chunk_bytes(chunk));
    *live = (struct hs_live){0};
}
