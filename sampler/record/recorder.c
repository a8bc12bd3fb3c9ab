#include "sampler/record/recorder.h"

#include "sampler/format/tally.h"
#include "sampler/maths.h"
#include "sampler/thinning.h"

#include <string.h>

enum { MOST_THREAD_NAMES = 256 };

#define TEMPORARY_NS HS_MILLISECOND_NS

bool hs_ledger_open(struct hs_ledger *ledger, const struct hs_settings *settings,
                    hs_find_code *find_code) {
    if (!hs_upkeep_open(&ledger->upkeep, &ledger->store, settings)) return false;
    // Of the rest, the live set, the unwinder's rules and the file's slack have a sixteenth each,
    // and the threads' memos half of one.
    size_t sixteenth_bytes = settings->max_size_bytes / 16;
    hs_sites_open(&ledger->sites, &ledger->store, find_code, 17 * sixteenth_bytes / 2,
                  2 * sixteenth_bytes);
    ledger->backlog.limit_bytes = 2 * sixteenth_bytes;
    hs_details_open(&ledger->details, &ledger->store, 2 * sixteenth_bytes, 2 * sixteenth_bytes);
    ledger->started_ns = hs_now_ns();
    ledger->live_limit = hs_thinning_limit(settings->max_size_bytes);
    ledger->random = hs_hash(0, settings->seeded ? settings->seed : ledger->started_ns, 0);
    struct hs_header *header = ledger->store.header;
    header->started_monotonic_ns = ledger->started_ns;
    header->started_unix_ns = hs_clock_ns(CLOCK_REALTIME);
    header->run_id = settings->run_id;
    header->depth = (uint32_t)settings->depth;
    header->max_size_bytes = settings->max_size_bytes;
    header->max_rate = settings->max_rate;
    header->interval_setting = settings->interval;
    header->is_stopped = !settings->enabled;
    return true;
}

void hs_ledger_abandon(struct hs_ledger *ledger) {
    // Sizes and addresses may disagree in the middle of a change. That memory is left alone.
    if (!hs_lock_reset(&ledger->store.lock)) {
        hs_live_release(&ledger->live);
        hs_sites_release(&ledger->sites);
        hs_table_release(&ledger->details.records);
        hs_table_release(&ledger->thread_names);
        hs_unmap(ledger->notes.all, ledger->notes.mapped_bytes);
    }
    hs_backlog_release(&ledger->backlog);
    hs_upkeep_abandon(&ledger->upkeep);
    memset(ledger, 0, offsetof(struct hs_ledger, upkeep.file));
}

void hs_ledger_advance(struct hs_ledger *ledger, uint64_t clock_ns) {
    struct hs_header *header = ledger->store.header;
    int64_t now_ns = (int64_t)(clock_ns - ledger->started_ns);
    if (now_ns <= (int64_t)ledger->now_ns) return;
    ledger->now_ns = (uint64_t)now_ns;
    if (HS_UNLIKELY(ledger->now_ns >= ledger->timeline.due_ns))
        hs_timeline_add_point(&ledger->timeline, &ledger->store, ledger->now_ns);
    if (HS_UNLIKELY(HS_LOAD(header->marks_posted, RELAXED) != ledger->timeline.marks_taken))
        hs_timeline_take_marks(&ledger->timeline, &ledger->store);
    header->updated_ns = ledger->now_ns;
}

void hs_ledger_mark(struct hs_ledger *ledger, const char *name) {
    struct hs_epoch_end end = {ledger->now_ns,
                               ledger->allocated_bytes,
                               ledger->live_sum.bytes,
                               ledger->live_sum.variance,
                               {0}};
    memcpy(end.name, name, strnlen(name, sizeof end.name - 1));
    hs_timeline_close_epoch(&ledger->timeline, &ledger->store, &end, 0);
    ledger->now_ns++; // or the next block might be born at the epoch's very end
}

// Returns a site whose live sums are about to change. If this is its first change since the
// latest peak, those sums are its share of that peak: saving them now makes a peak cost O(1). Its
// history is kept in the same lazy way.
static inline struct hs_site *touch_site(struct hs_ledger *ledger, hs_ref ref) {
    struct hs_site *site = hs_store_at(&ledger->store, ref);
    if (HS_UNLIKELY(hs_history_is_due(site->changed_ns, ledger->now_ns)))
        hs_details_checkpoint(&ledger->details, ref, ledger->now_ns);
    HS_STORE(site->changed_ns, ledger->now_ns, RELEASE); // pairs with the reader
    if (site->peak_generation != ledger->peak_generation) {
        site->at_peak = site->live;
        HS_STORE(site->peak_generation, ledger->peak_generation, RELEASE); // pairs with the reader
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return site;
}

static void publish_live_sum(struct hs_ledger *ledger) {
    ledger->store.header->live_bytes = ledger->live_sum.bytes;
    ledger->store.header->live_variance = ledger->live_sum.variance;
}

static void add_live(struct hs_ledger *ledger, struct hs_site *site, struct hs_tally tally) {
    hs_tally_add(&site->live, tally);
    hs_tally_add(&ledger->live_sum, tally);
    publish_live_sum(ledger);
}

static inline struct hs_tally tally_of(const struct hs_block *block) {
    return hs_tally_of(block->size_bytes, block->count);
}

static inline struct hs_site *subtract_live(struct hs_ledger *ledger, hs_ref ref,
                                            struct hs_tally tally) {
    struct hs_site *site = touch_site(ledger, ref);
    hs_tally_subtract(&site->live, tally);
    hs_tally_subtract(&ledger->live_sum, tally);
    publish_live_sum(ledger);
    return site;
}

static inline void discard(struct hs_ledger *ledger, uint32_t number, struct hs_block *block) {
    hs_details_gone(&ledger->details, block);
    hs_live_delete(&ledger->live, number, block);
}

// Takes a block that is out of the index off the books, with no claim that it was freed just now.
__attribute__((noinline)) static void write_off(struct hs_ledger *ledger, uint32_t number,
                                                enum hs_fate fate) {
    struct hs_block *block = hs_live_block(&ledger->live, number);
    hs_notes_retire_all(&ledger->notes, &block->notes, fate);
    subtract_live(ledger, block->site, tally_of(block));
    discard(ledger, number, block);
}

static void forget(struct hs_ledger *ledger, uintptr_t address, enum hs_fate fate) {
    uint32_t number = hs_live_unindex(&ledger->live, address);
    if (number) write_off(ledger, number, fate);
}

void hs_ledger_drop_sample(struct hs_ledger *ledger) {
    hs_store_count(&ledger->store, &ledger->store.losses.dropped_samples);
}

void hs_ledger_miss_free(struct hs_ledger *ledger) {
    hs_store_count(&ledger->store, &ledger->store.losses.missed_frees);
}

void hs_ledger_expect_many_sites(struct hs_ledger *ledger) {
    if (HS_LOAD(ledger->store.needs_histories, RELAXED)) return;
    HS_STORE(ledger->store.needs_histories, true, RELAXED);
    hs_store_call_for_chores(&ledger->store);
}

static void note_highs(struct hs_ledger *ledger) {
    struct hs_header *header = ledger->store.header;
    double bytes = ledger->live_sum.bytes;
    if (bytes > ledger->timeline.highest_bytes) ledger->timeline.highest_bytes = bytes;
    if (bytes <= ledger->peak_bytes) return;
    header->peak_bytes = ledger->peak_bytes = bytes;
    header->peak_ns = ledger->now_ns;
    HS_STORE(header->peak_generation, ++ledger->peak_generation, RELEASE); // pairs with the reader
}

static void allow_for(struct hs_ledger *ledger, struct hs_site *site, double interval_bytes) {
    if (site->max_interval_bytes >= interval_bytes) return;
    site->max_interval_bytes = interval_bytes;
    if (ledger->store.header->max_interval_bytes < interval_bytes)
        ledger->store.header->max_interval_bytes = interval_bytes;
}

static void reweigh(struct hs_ledger *ledger, struct hs_block *block, double count) {
    struct hs_site *site = subtract_live(ledger, block->site, tally_of(block));
    block->count = count;
    add_live(ledger, site, tally_of(block));
    hs_details_reweighed(&ledger->details, block);
}

// It is called from one block short of the limit on, to ask for room first.
HS_COLD static void thin(struct hs_ledger *ledger) {
    bool has_room = HS_LOAD(ledger->store.needs_histories, RELAXED);
    hs_ledger_expect_many_sites(ledger);
    if (!has_room || ledger->live.indexed < ledger->live_limit) return;
    hs_store_notice(&ledger->store, HS_NOTICE_THINNED);
    double threshold = hs_thinning_threshold(&ledger->live);
    for (uint32_t number = 1; number <= ledger->live.highest; number++) {
        struct hs_block *block = hs_live_block(&ledger->live, number);
        double chance = hs_block_weight(block) / threshold;
        if (!block->address || chance >= 1) continue;
        allow_for(ledger, hs_store_at(&ledger->store, block->site), threshold);
        if (hs_uniform(&ledger->random) <= chance)
            reweigh(ledger, block, block->count / chance);
        else
            forget(ledger, block->address, HS_FATE_DROPPED);
    }
}

// A block that is still on the books at a new one's address was freed by a way that we cannot see.
HS_COLD static void forget_unseen(struct hs_ledger *ledger, uintptr_t address) {
    forget(ledger, address, HS_FATE_FREED);
    hs_ledger_miss_free(ledger);
}

void hs_ledger_add(struct hs_ledger *ledger, const struct hs_sample *sample) {
    struct hs_header *header = ledger->store.header;
    if (HS_UNLIKELY(hs_live_find(&ledger->live, sample->address)))
        forget_unseen(ledger, sample->address);
    bool is_exact = sample->interval == HS_INTERVAL_EXACT;
    if (HS_UNLIKELY(!is_exact && ledger->live.indexed + 1 >= ledger->live_limit)) thin(ledger);
    uint32_t number;
    struct hs_block *block = hs_live_create(&ledger->live, &number);
    if (!block) {
        hs_ledger_drop_sample(ledger);
        return;
    }
    block->size_bytes = sample->size_bytes;
    block->count = sample->count;
    HS_STORE(block->site, sample->site, RELEASE); // from here on, hs_ledger_repair counts it
    block->born_ns = ledger->now_ns;
    block->stamp = sample->born.stamp;
    hs_live_index(&ledger->live, number, block, sample->address);

    struct hs_tally tally = hs_tally_of(sample->size_bytes, sample->count);
    struct hs_site *site = touch_site(ledger, sample->site);
    if (!is_exact) allow_for(ledger, site, (double)(int64_t)sample->interval);
    hs_tally_add(&site->total, tally);
    __atomic_signal_fence(__ATOMIC_SEQ_CST); // a kill here leaves live below total, not above
    add_live(ledger, site, tally);
    note_highs(ledger);
    header->samples++;
    hs_details_born(&ledger->details, block, tally);
}

static inline void book_free(struct hs_ledger *ledger, const struct hs_block *block,
                             struct hs_tally tally, uint32_t stamp) {
    uint64_t lifetime_ns = ledger->now_ns - block->born_ns;
    struct hs_site *site = subtract_live(ledger, block->site, tally);
    if (stamp == block->stamp || lifetime_ns < TEMPORARY_NS) hs_tally_add(&site->temporary, tally);
    hs_details_freed(&ledger->details, block, tally.bytes, lifetime_ns);
}

void hs_ledger_settle(struct hs_ledger *ledger, uint32_t number, struct hs_moment freed) {
    struct hs_block *block = hs_live_block(&ledger->live, number);
    __builtin_prefetch(hs_store_at(&ledger->store, block->object), 1);
    hs_ledger_advance(ledger, freed.now_ns);
    // The same either way, but the first has constants for most of its terms.
    if (block->count == 1)
        book_free(ledger, block, hs_tally_of(block->size_bytes, 1), freed.stamp);
    else
        book_free(ledger, block, tally_of(block), freed.stamp);
    if (HS_UNLIKELY(block->notes))
        hs_notes_retire_all(&ledger->notes, &block->notes, HS_FATE_FREED);
    discard(ledger, number, block);
}

HS_COLD void hs_ledger_repair(struct hs_ledger *ledger) {
    hs_live_repair(&ledger->live);
    ledger->sites.recent = (struct hs_recent){0};
    ledger->live_sum = (struct hs_tally){0};
    for (int is_adding = 0; is_adding < 2; is_adding++) {
        for (uint32_t number = 1; number <= ledger->live.highest; number++) {
            const struct hs_block *block = hs_live_block(&ledger->live, number);
            if (!block->site) continue;
            struct hs_site *site = hs_store_at(&ledger->store, block->site);
            if (is_adding)
                add_live(ledger, site, tally_of(block));
            else
                site->live = (struct hs_tally){0};
        }
    }
    hs_store_call_for_chores(&ledger->store);
}

hs_ref hs_ledger_thread(struct hs_ledger *ledger, const char name[HS_THREAD_NAME_BYTES]) {
    static const char unnamed[HS_THREAD_NAME_BYTES];
    uint64_t key = hs_hash_bytes(0, name, HS_THREAD_NAME_BYTES) | 1;
    hs_ref ref = (hs_ref)hs_table_get(&ledger->thread_names, key);
    if (!ref && ledger->thread_names.entries >= MOST_THREAD_NAMES) {
        name = unnamed;
        key = hs_hash_bytes(0, name, HS_THREAD_NAME_BYTES) | 1;
        ref = (hs_ref)hs_table_get(&ledger->thread_names, key);
    }
    if (ref || !hs_table_make_room(&ledger->thread_names)) return ref;
    struct hs_thread *thread =
        hs_store_draft(&ledger->store, HS_KIND_THREAD, sizeof *thread, false);
    if (!thread) return 0;
    memcpy(thread->name, name, sizeof thread->name);
    ref = hs_store_publish(&ledger->store, sizeof *thread);
    hs_table_put(&ledger->thread_names, key, ref);
    return ref;
}
