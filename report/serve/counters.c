#include "report/serve/counters.h"

#include "report/base/text.h"

#include <math.h>
#include <stdlib.h>

// LIVE_ONLY is for the largest holders among the sites of OTHER. Live bytes are not subtracted, so
// they may have their stack in one scrape and not in the next.
enum tier { OWN, SHARED, OTHER, LIVE_ONLY, TIERS };

// Pyroscope refuses a profile of over 16,000 samples or 4 MiB. A deep stack takes several places.
static const size_t places[TIERS] = {
    [OWN] = 8000, [SHARED] = 5000, [OTHER] = SIZE_MAX, [LIVE_ONLY] = 2000};
enum { LOCATIONS_IN_A_PLACE = 48 };

struct stack {
    uint64_t hash;
    size_t places; // zero until it is known
};

struct counting {
    struct pprof_profile *profile;
    const ledger_entries *before;
    struct index before_keys;
    ledger_entries after;
    struct index counters; // beside the profile's samples
    struct stack *stacks;  // beside the model's sites
    size_t taken[TIERS];
    size_t sites[TIERS];
};

static struct stack stack_of(struct counting *counting, uint32_t site) {
    struct stack *stack = &counting->stacks[site];
    if (stack->places) return *stack;
    location_list locations = {0};
    pprof_stack(counting->profile->model, site, &locations);
    for (size_t i = 0; i < locations.count; i++)
        stack->hash =
            hash_word(stack->hash, pprof_address(counting->profile->model, &locations.items[i]));
    stack->places = 1 + locations.count / LOCATIONS_IN_A_PLACE;
    free(locations.items);
    return *stack;
}

static uint64_t counter_key(struct counting *counting, const struct reading *reading,
                            enum tier tier) {
    const struct pprof_sample *sample = &reading->sample;
    uint64_t key = hash_word(0, tier);
    if (tier == OTHER) return hash_text(key, reading->account);
    key = hash_word(hash_text(key, sample->program), stack_of(counting, sample->site).hash);
    if (tier != OWN) return key;
    return hash_word(hash_word(hash_text(key, sample->thread), sample->pid),
                     sample->started_unix_ns);
}

static const struct ledger_entry *recall(const struct counting *counting, uint64_t key) {
    uint32_t number;
    return index_find(&counting->before_keys, &key, 1, &number) ? &counting->before->items[number]
                                                                : NULL;
}

// A process's own counters are the same after `serve` is restarted.
static struct pprof_sample new_counter(const struct counting *counting,
                                       const struct reading *reading, enum tier tier,
                                       uint64_t key) {
    const struct pprof_sample *site = &reading->sample;
    struct pprof_sample counter = {.site = tier == OTHER ? NONE : site->site,
                                   .program = tier == OTHER ? reading->account : site->program,
                                   .pid = tier == OWN ? site->pid : 0,
                                   .thread = tier == OWN ? site->thread : NULL};
    if (tier == LIVE_ONLY) return counter;
    const struct ledger_entry *before = recall(counting, key);
    bool is_whole = tier == OWN && !recall(counting, reading->key);
    counter.started_unix_ns = is_whole ? site->started_unix_ns : counting->profile->time_unix_ns;
    if (before) {
        counter.started_unix_ns = before->link;
        counter.values[VIEW_TOTAL] = before->allocated;
    }
    return counter;
}

// Valid until the next call.
static struct pprof_sample *counter_of(struct counting *counting, const struct reading *reading,
                                       enum tier tier) {
    uint64_t key = counter_key(counting, reading, tier);
    uint32_t number;
    if (INDEX_ADD(&counting->counters, &number, key)) {
        PUSH(counting->profile->samples, new_counter(counting, reading, tier, key));
        counting->taken[tier] += stack_of(counting, reading->sample.site).places;
    }
    return &counting->profile->samples.items[number];
}

static bool has_room(struct counting *counting, const struct reading *reading, enum tier tier) {
    uint64_t key = counter_key(counting, reading, tier);
    uint32_t number;
    return index_find(&counting->counters, &key, 1, &number) ||
           counting->taken[tier] + stack_of(counting, reading->sample.site).places <= places[tier];
}

// Or TIERS, if the site is new or its names have changed.
static enum tier former_tier(struct counting *counting, const struct reading *reading) {
    const struct ledger_entry *before = recall(counting, reading->key);
    for (enum tier tier = OWN; before && tier <= OTHER; tier++)
        if (before->link == counter_key(counting, reading, tier)) return tier;
    return TIERS;
}

// Returns how far `*highest` had to rise. A profile that is read as it is written may be behind.
static int64_t raise_to(int64_t *highest, int64_t value) {
    int64_t rise = value > *highest ? value - *highest : 0;
    *highest += rise;
    return rise;
}

static void add_reading(struct counting *counting, const struct reading *reading) {
    enum tier tier = former_tier(counting, reading);
    if (tier == TIERS)
        for (tier = OWN; !has_room(counting, reading, tier);) tier++;
    const struct ledger_entry *before = recall(counting, reading->key);
    struct ledger_entry entry = {.key = reading->key, .link = counter_key(counting, reading, tier)};
    if (before) entry.allocated = before->allocated;
    const struct pprof_value *values = reading->sample.values;
    struct pprof_value rise = {.objects =
                                   raise_to(&entry.allocated.objects, values[VIEW_TOTAL].objects),
                               .bytes = raise_to(&entry.allocated.bytes, values[VIEW_TOTAL].bytes)};
    PUSH(counting->after, entry);
    pprof_value_add(&counter_of(counting, reading, tier)->values[VIEW_TOTAL], rise);
    counting->sites[tier]++;
    if (tier == OTHER && values[VIEW_LIVE].bytes && has_room(counting, reading, LIVE_ONLY))
        tier = LIVE_ONLY;
    pprof_value_add(&counter_of(counting, reading, tier)->values[VIEW_LIVE], values[VIEW_LIVE]);
}

static int heaviest_first(const void *a, const void *b) {
    const struct reading *one = a, *other = b;
    for (size_t view = GO_VIEWS; view--;) {
        int order = COMPARE(fabs((double)other->sample.values[view].bytes),
                            fabs((double)one->sample.values[view].bytes));
        if (order) return order;
    }
    return COMPARE(one->key, other->key);
}

static char *describe_merging(const struct counting *counting) {
    if (!counting->sites[SHARED] && !counting->sites[OTHER]) return NULL;
    return text_format(
        "There are more sites than a scraper takes, so %zu lack their pid and thread, "
        "and the allocations of %zu of those are under [other]. The totals are "
        "whole. For more detail ask for ?program= or ?pid=, or use `heapsieve report`.",
        counting->sites[SHARED] + counting->sites[OTHER], counting->sites[OTHER]);
}

char *count_readings(reading_list *readings, ledger_entries *ledger,
                     struct pprof_profile *profile) {
    struct counting counting = {.profile = profile,
                                .before = ledger,
                                .stacks =
                                    zeroed(profile->model->sites.count, sizeof(struct stack))};
    size_t distinct = 0;
    for (size_t i = 0; i < ledger->count; i++)
        if (INDEX_ADD(&counting.before_keys, &(uint32_t){0}, ledger->items[i].key))
            ledger->items[distinct++] = ledger->items[i];
    SORT(*readings, heaviest_first);
    // The counters that go on take their places before any new one.
    for (size_t i = 0; i < readings->count; i++) {
        enum tier tier = former_tier(&counting, &readings->items[i]);
        if (tier != TIERS) counter_of(&counting, &readings->items[i], tier);
    }
    for (size_t i = 0; i < readings->count; i++) add_reading(&counting, &readings->items[i]);
    for (size_t i = 0; i < profile->samples.count; i++)
        PUSH(counting.after,
             (struct ledger_entry){.key = counting.counters.words.items[i],
                                   .link = profile->samples.items[i].started_unix_ns,
                                   .allocated = profile->samples.items[i].values[VIEW_TOTAL]});
    free(ledger->items);
    *ledger = counting.after;
    free(counting.stacks);
    index_free(&counting.before_keys);
    index_free(&counting.counters);
    return describe_merging(&counting);
}
