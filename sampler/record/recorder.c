#include "sampler/record/recorder.h"

#include "sampler/format/tally.h"
#include "sampler/maths.h"
#include "sampler/thinning.h"

#include <string.h>

enum { MOST_THREAD_NAMES = 256 };

#define TEMPORARY_NS HS_MILLISECOND_NS

bool hs_recorder_open(struct hs_recorder *recorder, const struct hs_settings *settings,
                      hs_find_code *find_code) {
    if (!hs_storage_open(&recorder->storage, &recorder->store, settings)) return false;
    // Of the rest, the live set, the unwinder's rules and the file's slack have a sixteenth each,
    // and the threads' memos half of one.
    size_t sixteenth_bytes = settings->max_size_bytes / 16;
    hs_sites_open(&recorder->sites, &recorder->store, find_code, 17 * sixteenth_bytes / 2,
                  2 * sixteenth_bytes);
    recorder->backlog.limit_bytes = 2 * sixteenth_bytes;
    hs_details_open(&recorder->details, &recorder->store, &recorder->live, 2 * sixteenth_bytes,
                    2 * sixteenth_bytes);
    recorder->sites.lenders[0] = &recorder->details.budget;
    recorder->sites.lenders[1] = &recorder->details.sample_budget;
    recorder->live_budget.left_bytes = sixteenth_bytes;
    recorder->sites.lenders[2] = &recorder->live_budget;
    hs_mappings_open(&recorder->mappings, &recorder->store, &recorder->sites.budget,
                     settings->max_size_bytes);
    recorder->live.fills_filter = settings->interval == HS_INTERVAL_EXACT;
    recorder->started_ns = hs_now_ns();
    recorder->live_limit = hs_thinning_limit(settings->max_size_bytes);
    recorder->random = hs_hash(0, settings->seeded ? settings->seed : recorder->started_ns, 0);
    struct hs_header *header = recorder->store.header;
    header->started_monotonic_ns = recorder->started_ns;
    header->started_unix_ns = hs_clock_ns(CLOCK_REALTIME);
    header->run_id = settings->run_id;
    header->depth = (uint32_t)settings->depth;
    header->max_size_bytes = settings->max_size_bytes;
    header->max_rate = settings->max_rate;
    header->interval_setting = settings->interval;
    header->is_stopped = !settings->enabled;
    return true;
}

void hs_recorder_abandon(struct hs_recorder *recorder) {
    // Sizes and addresses may disagree in the middle of a change. That memory is left alone.
    if (!hs_lock_reset(&recorder->store.lock)) {
        hs_live_release(&recorder->live);
        hs_sites_release(&recorder->sites);
        hs_mappings_release(&recorder->mappings);
        hs_table_release(&recorder->details.records);
        hs_table_release(&recorder->thread_names);
        hs_unmap(recorder->attachments.all, recorder->attachments.mapped_bytes);
    }
    hs_backlog_release(&recorder->backlog);
    hs_storage_abandon(&recorder->storage);
    memset(recorder, 0, offsetof(struct hs_recorder, storage.file));
}

void hs_recorder_advance(struct hs_recorder *recorder, uint64_t clock_ns) {
    struct hs_header *header = recorder->store.header;
    int64_t now_ns = (int64_t)(clock_ns - recorder->started_ns);
    if (now_ns <= (int64_t)recorder->now_ns) return;
    recorder->now_ns = (uint64_t)now_ns;
    if (HS_UNLIKELY(recorder->now_ns >= recorder->timeline.due_ns))
        hs_timeline_add_point(&recorder->timeline, &recorder->store, recorder->now_ns);
    if (HS_UNLIKELY(HS_LOAD(header->marks_posted, RELAXED) != recorder->timeline.marks_taken))
        hs_timeline_take_marks(&recorder->timeline, &recorder->store);
    header->updated_ns = recorder->now_ns;
}

void hs_recorder_mark(struct hs_recorder *recorder, const char *name) {
    struct hs_epoch_end end = {recorder->now_ns,
                               recorder->allocated_bytes,
                               recorder->live_sum.bytes,
                               recorder->live_sum.variance,
                               {0}};
    memcpy(end.name, name, strnlen(name, sizeof end.name - 1));
    hs_timeline_close_epoch(&recorder->timeline, &recorder->store, &end, 0);
    recorder->now_ns++; // or the next block might be born at the epoch's very end
}

// Returns a site whose live sums are about to change. If this is its first change since the
// latest peak, those sums are its share of that peak: saving them now makes a peak cost O(1). Its
// history is kept in the same lazy way.
static inline struct hs_site *touch_site(struct hs_recorder *recorder, hs_ref ref) {
    struct hs_site *site = hs_store_at(&recorder->store, ref);
    // Checkpoints that are never written stay zero.
    if (HS_UNLIKELY(hs_history_is_due(site->changed_ns, recorder->now_ns)) &&
        site->live.samples != 0 && !site->lacks_history)
        site->lacks_history = !hs_details_checkpoint(&recorder->details, ref, site->live.bytes,
                                                     site->changed_ns, recorder->now_ns);
    if (hs_rival_is_due(site->changed_ns, recorder->store.header))
        hs_rivals_update(site->rivals, site->live.bytes, recorder->store.header);
    HS_STORE(site->changed_ns, recorder->now_ns, RELEASE); // pairs with the reader
    if (site->peak_generation != recorder->peak_generation) {
        site->at_peak = site->live;
        HS_STORE(site->peak_generation, recorder->peak_generation,
                 RELEASE); // pairs with the reader
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return site;
}

// Likewise.
static inline void touch_exact_site(struct hs_recorder *recorder, hs_ref ref,
                                    struct hs_exact_site *site) {
    if (HS_UNLIKELY(hs_history_is_due(site->changed_ns, recorder->now_ns)) && site->live_count &&
        !site->lacks_history)
        site->lacks_history =
            !hs_details_checkpoint(&recorder->details, ref, (double)(int64_t)site->live_bytes,
                                   site->changed_ns, recorder->now_ns);
    if (HS_UNLIKELY(hs_rival_is_due(site->changed_ns, recorder->store.header)))
        hs_details_rival(&recorder->details, ref, site->live_bytes);
    HS_STORE(site->changed_ns, recorder->now_ns, RELEASE); // pairs with the reader
    if (site->peak_generation != recorder->peak_generation) {
        site->at_peak_bytes = site->live_bytes;
        site->at_peak_count = site->live_count;
        HS_STORE(site->peak_generation, recorder->peak_generation, RELEASE); // likewise
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static void publish_live_sum(struct hs_recorder *recorder) {
    recorder->store.header->live_bytes = recorder->live_sum.bytes;
    recorder->store.header->live_variance = recorder->live_sum.variance;
}

static void add_live(struct hs_recorder *recorder, struct hs_site *site,
                     const struct hs_live_sample *live, struct hs_tally tally) {
    if (tally.variance != 0) recorder->split.offset_bytes += hs_split_offset(tally, live->stamp);
    hs_tally_add(&site->live, tally);
    hs_tally_add(&recorder->live_sum, tally);
    publish_live_sum(recorder);
}

static inline void add_exact_live(struct hs_recorder *recorder, struct hs_exact_site *site,
                                  uint64_t bytes) {
    site->live_bytes += bytes;
    site->live_count++;
    recorder->exact_samples++;
    hs_tally_add(&recorder->live_sum, hs_tally_of(bytes, 1));
    publish_live_sum(recorder);
}

static inline void subtract_exact_live(struct hs_recorder *recorder, hs_ref ref,
                                       struct hs_exact_site *site, uint64_t bytes) {
    touch_exact_site(recorder, ref, site);
    site->live_bytes -= bytes;
    site->live_count--;
    recorder->exact_samples--;
    hs_tally_subtract(&recorder->live_sum, hs_tally_of(bytes, 1));
    publish_live_sum(recorder);
}

static inline struct hs_tally tally_of(const struct hs_recorder *recorder, uint32_t number) {
    struct hs_live_extra extra = hs_live_read(&recorder->live, number);
    return hs_tally_of(extra.size_bytes, extra.count);
}

static inline void retire_attachments(struct hs_recorder *recorder, uint32_t number,
                                      enum hs_release reason) {
    if (HS_UNLIKELY(hs_live_read(&recorder->live, number).attachments))
        hs_attachments_retire_all(&recorder->attachments,
                                  &hs_live_extra_at(&recorder->live, number)->attachments, reason);
}

static inline struct hs_site *subtract_live(struct hs_recorder *recorder,
                                            const struct hs_live_sample *live,
                                            struct hs_tally tally) {
    struct hs_site *site = touch_site(recorder, live->site);
    if (tally.variance != 0) recorder->split.offset_bytes -= hs_split_offset(tally, live->stamp);
    hs_tally_subtract(&site->live, tally);
    hs_tally_subtract(&recorder->live_sum, tally);
    publish_live_sum(recorder);
    return site;
}

static inline void discard(struct hs_recorder *recorder, uint32_t number,
                           struct hs_live_sample *live) {
    hs_details_removed(&recorder->details, number);
    hs_live_delete(&recorder->live, number, live);
}

// Removes a sample that is out of the index, with no claim that it was freed just now.
__attribute__((noinline)) static void drop(struct hs_recorder *recorder, uint32_t number,
                                           enum hs_release reason) {
    struct hs_live_sample *live = hs_live_at(&recorder->live, number);
    retire_attachments(recorder, number, reason);
    struct hs_exact_site *exact = hs_store_exact_site(&recorder->store, live->site);
    if (exact)
        subtract_exact_live(recorder, live->site, exact,
                            hs_live_read(&recorder->live, number).size_bytes);
    else
        subtract_live(recorder, live, tally_of(recorder, number));
    discard(recorder, number, live);
}

static void forget(struct hs_recorder *recorder, uintptr_t address, enum hs_release reason) {
    uint32_t number = hs_live_unindex(&recorder->live, address);
    if (number) drop(recorder, number, reason);
}

void hs_recorder_expect_many_sites(struct hs_recorder *recorder) {
    if (HS_LOAD(recorder->store.needs_histories, RELAXED)) return;
    HS_STORE(recorder->store.needs_histories, true, RELAXED);
    hs_store_request_maintenance(&recorder->store);
}

// The true heap may be at its peak whenever the estimate is within two deviations of that.
static void look_for_rival(struct hs_recorder *recorder, bool has_new_peak) {
    struct hs_header *header = recorder->store.header;
    double w = header->max_interval_bytes;
    if (has_new_peak)
        header->near_peak_bytes =
            header->split_peak_bytes - 2 * hs_sqrt(recorder->live_sum.variance + w * w);
    if (recorder->live_sum.bytes < header->near_peak_bytes) return;
    header->rival_ns = recorder->now_ns;
    header->rival_bytes = recorder->live_sum.bytes;
}

// An exact sample's caller may not round.
static void update_peak(struct hs_recorder *recorder, bool is_exact) {
    struct hs_header *header = recorder->store.header;
    double bytes = recorder->live_sum.bytes;
    if (bytes > recorder->timeline.highest_bytes) recorder->timeline.highest_bytes = bytes;
    bool has_new_peak = hs_split_update(&recorder->split, bytes);
    if (has_new_peak) header->split_peak_bytes = hs_split_peak(&recorder->split);
    if (!is_exact) look_for_rival(recorder, has_new_peak);
    if (bytes <= recorder->peak_bytes) return;
    __atomic_store(&recorder->peak_bytes, &bytes, __ATOMIC_RELAXED);
    header->peak_bytes = bytes;
    header->peak_ns = recorder->now_ns;
    HS_STORE(header->peak_generation, ++recorder->peak_generation,
             RELEASE); // pairs with the reader
}

static void widen_interval(struct hs_recorder *recorder, struct hs_site *site,
                           double interval_bytes) {
    if (site->max_interval_bytes >= interval_bytes) return;
    site->max_interval_bytes = interval_bytes;
    if (recorder->store.header->max_interval_bytes < interval_bytes)
        recorder->store.header->max_interval_bytes = interval_bytes;
}

static void reweight(struct hs_recorder *recorder, uint32_t number, double count) {
    const struct hs_live_sample *live = hs_live_at(&recorder->live, number);
    struct hs_site *site = subtract_live(recorder, live, tally_of(recorder, number));
    hs_live_extend(&recorder->live, number)->count = count;
    add_live(recorder, site, live, tally_of(recorder, number));
    hs_details_reweighted(&recorder->details, number, count);
}

static bool may_thin(const struct hs_recorder *recorder, const struct hs_live_sample *live) {
    return live->address && !hs_store_exact_site(&recorder->store, live->site);
}

static size_t live_limit(const struct hs_recorder *recorder) {
    return recorder->live_limit / (recorder->sites.has_borrowed ? HS_KEPT_ONE_IN : 1) +
           recorder->exact_samples;
}

// It is called from one sample short of the limit on, to ask for room first.
HS_COLD static void thin(struct hs_recorder *recorder) {
    bool has_room = HS_LOAD(recorder->store.needs_histories, RELAXED);
    hs_recorder_expect_many_sites(recorder);
    if (!has_room || recorder->live.indexed < live_limit(recorder)) return;
    hs_store_notice(&recorder->store, HS_NOTICE_THINNED);
    struct hs_weights weights = {0};
    for (uint32_t number = 1; number <= recorder->live.highest; number++) {
        struct hs_live_extra extra = hs_live_read(&recorder->live, number);
        if (may_thin(recorder, hs_live_at(&recorder->live, number)))
            hs_weights_add(&weights, hs_sample_weight(extra.size_bytes, extra.count));
    }
    double threshold = hs_thinning_threshold(&weights);
    for (uint32_t number = 1; number <= recorder->live.highest; number++) {
        struct hs_live_sample *live = hs_live_at(&recorder->live, number);
        struct hs_live_extra extra = hs_live_read(&recorder->live, number);
        double chance = hs_sample_weight(extra.size_bytes, extra.count) / threshold;
        if (!may_thin(recorder, live) || chance >= 1) continue;
        widen_interval(recorder, hs_store_at(&recorder->store, live->site), threshold);
        if (hs_uniform(&recorder->random) <= chance)
            reweight(recorder, number, extra.count / chance);
        else
            forget(recorder, live->address, HS_RELEASE_DROPPED);
    }
}

// A sample that is still live at a new one's address was freed by a way that we cannot see.
HS_COLD static void forget_unseen(struct hs_recorder *recorder, uintptr_t address) {
    forget(recorder, address, HS_RELEASE_FREED);
    hs_recorder_miss_free(recorder);
}

// These two return what they added.
static inline struct hs_tally add_to_site(struct hs_recorder *recorder, hs_ref ref,
                                          const struct hs_live_sample *live,
                                          const struct hs_sample *sample) {
    struct hs_site *site = touch_site(recorder, ref);
    if (sample->interval != HS_INTERVAL_EXACT)
        widen_interval(recorder, site, (double)(int64_t)sample->interval);
    struct hs_tally tally = hs_tally_of(sample->size_bytes, sample->count);
    hs_tally_add(&site->total, tally);
    __atomic_signal_fence(__ATOMIC_SEQ_CST); // a kill here leaves live below total, not above
    add_live(recorder, site, live, tally);
    return tally;
}

static inline struct hs_tally add_to_exact_site(struct hs_recorder *recorder, hs_ref ref,
                                                struct hs_exact_site *site, uint64_t bytes) {
    touch_exact_site(recorder, ref, site);
    site->total_bytes += bytes;
    site->total_count++;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    add_exact_live(recorder, site, bytes);
    return hs_tally_of(bytes, 1);
}

void hs_recorder_add(struct hs_recorder *recorder, const struct hs_sample *sample) {
    struct hs_header *header = recorder->store.header;
    const uintptr_t address = sample->address;
    if (HS_UNLIKELY(hs_live_find(&recorder->live, address))) forget_unseen(recorder, address);
    bool is_exact = sample->interval == HS_INTERVAL_EXACT;
    if (!is_exact) recorder->live.fills_filter = false;
    if (HS_UNLIKELY(!is_exact && recorder->live.indexed + 1 >= live_limit(recorder)))
        thin(recorder);
    hs_ref site = sample->site;
    struct hs_exact_site *exact = hs_store_exact_site(&recorder->store, site);
    if (HS_UNLIKELY(exact && !is_exact)) { // the setting has changed
        site = hs_sites_find_sampled(&recorder->sites, exact);
        exact = NULL;
    }
    uint32_t number;
    struct hs_live_sample *live =
        hs_live_create(&recorder->live, sample->size_bytes, sample->count, &number);
    if (!live) {
        hs_recorder_drop_sample(recorder);
        return;
    }
    HS_STORE(live->site, site, RELEASE); // from here on, hs_recorder_repair counts it
    live->born_ns = recorder->now_ns;
    live->stamp = sample->born.stamp;
    hs_live_index(&recorder->live, number, live, address);

    struct hs_tally tally = exact ? add_to_exact_site(recorder, site, exact, sample->size_bytes)
                                  : add_to_site(recorder, site, live, sample);
    update_peak(recorder, is_exact);
    header->samples++;
    hs_details_allocated(&recorder->details, number, live, sample->size_bytes, tally,
                         sample->count);
}

static inline void record_free(struct hs_recorder *recorder, const struct hs_live_sample *live,
                               struct hs_live_extra extra, uint32_t stamp) {
    struct hs_tally tally = hs_tally_of(extra.size_bytes, extra.count);
    uint64_t lifetime_ns = recorder->now_ns - live->born_ns;
    bool is_temporary = stamp == live->stamp || lifetime_ns < TEMPORARY_NS;
    struct hs_exact_site *exact = hs_store_exact_site(&recorder->store, live->site);
    if (exact) {
        subtract_exact_live(recorder, live->site, exact, extra.size_bytes);
        exact->temporary_bytes += is_temporary ? extra.size_bytes : 0;
        exact->temporary_count += is_temporary;
    } else {
        struct hs_site *site = subtract_live(recorder, live, tally);
        if (is_temporary) hs_tally_add(&site->temporary, tally);
    }
    hs_details_freed(&recorder->details, live, extra, tally.bytes, lifetime_ns);
}

void hs_recorder_free(struct hs_recorder *recorder, uint32_t number, struct hs_moment freed) {
    struct hs_live_sample *live = hs_live_at(&recorder->live, number);
    hs_details_prefetch(&recorder->details, number);
    hs_recorder_advance(recorder, freed.now_ns);
    // The same either way, but the first has constants for most of its terms.
    if (!hs_live_has_extra(live)) {
        record_free(recorder, live, (struct hs_live_extra){live->short_bytes, 1, 0, 0},
                    freed.stamp);
    } else {
        record_free(recorder, live, *hs_live_extra_at(&recorder->live, number), freed.stamp);
        retire_attachments(recorder, number, HS_RELEASE_FREED);
    }
    discard(recorder, number, live);
}

HS_COLD void hs_recorder_repair(struct hs_recorder *recorder) {
    hs_live_repair(&recorder->live);
    recorder->sites.recent = (struct hs_recent){0};
    recorder->live_sum = (struct hs_tally){0};
    recorder->split.offset_bytes = 0;
    recorder->exact_samples = 0;
    for (int is_adding = 0; is_adding < 2; is_adding++) {
        for (uint32_t number = 1; number <= recorder->live.highest; number++) {
            const struct hs_live_sample *live = hs_live_at(&recorder->live, number);
            if (!live->site) continue;
            struct hs_site *site = hs_store_at(&recorder->store, live->site);
            struct hs_exact_site *exact = hs_store_exact_site(&recorder->store, live->site);
            if (exact && is_adding)
                add_exact_live(recorder, exact, hs_live_read(&recorder->live, number).size_bytes);
            else if (exact)
                exact->live_bytes = exact->live_count = 0;
            else if (is_adding)
                add_live(recorder, site, live, tally_of(recorder, number));
            else
                site->live = (struct hs_tally){0};
        }
    }
    hs_store_request_maintenance(&recorder->store);
}

hs_ref hs_recorder_thread(struct hs_recorder *recorder, const char name[HS_THREAD_NAME_BYTES]) {
    static const char unnamed[HS_THREAD_NAME_BYTES];
    uint64_t key = hs_hash_bytes(0, name, HS_THREAD_NAME_BYTES) | 1;
    hs_ref ref = (hs_ref)hs_table_get(&recorder->thread_names, key);
    if (!ref && recorder->thread_names.entries >= MOST_THREAD_NAMES) {
        name = unnamed;
        key = hs_hash_bytes(0, name, HS_THREAD_NAME_BYTES) | 1;
        ref = (hs_ref)hs_table_get(&recorder->thread_names, key);
    }
    if (ref || !hs_table_make_room(&recorder->thread_names)) return ref;
    struct hs_thread *thread =
        hs_store_reserve(&recorder->store, HS_KIND_THREAD, sizeof *thread, false);
    if (!thread) return 0;
    memcpy(thread->name, name, sizeof thread->name);
    ref = hs_store_commit(&recorder->store, sizeof *thread);
    hs_table_put(&recorder->thread_names, key, ref);
    return ref;
}
