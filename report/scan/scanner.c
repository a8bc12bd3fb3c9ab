#include "report/scan/scanner.h"

#include "report/base/error.h"
#include "report/base/progress.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/heap/bounds.h"
#include "report/image/core.h"
#include "report/model/merge.h"
#include "report/process/liveness.h"
#include "report/process/pid.h"
#include "report/scan/analysis.h"
#include "report/scan/encoding.h"
#include "report/trace/freeze.h"

#include <inttypes.h>
#include <stdlib.h>

typedef VECTOR(struct scanned_sample) sample_list;

// A process's profile, as it was at the moment of the image.
struct frozen_profile {
    char *path; // or NULL
    FILE *in;
    byte_list bytes;
    char *problem;
    struct profile profile;
};

static void copy_profile(void *data) {
    struct frozen_profile *frozen = data;
    if (!frozen->in) return;
    rewind(frozen->in);
    frozen->bytes.count = 0;
    free(frozen->problem);
    frozen->problem = unpack_profile(frozen->in, &frozen->bytes);
}

// Returns NULL if there is none that describes the image.
static const struct profile *parse_copy(struct frozen_profile *frozen) {
    if (!frozen->in) return NULL;
    if (!frozen->problem)
        frozen->problem = profile_parse(frozen->bytes.items, frozen->bytes.count, &frozen->profile);
    const struct hs_header *header = &frozen->profile.header;
    if (!frozen->problem && (header->end == HS_END_EXEC || header->end == HS_END_DETACHED ||
                             header->notices & HS_NOTICE_LEFT_FILE))
        frozen->problem = text_copy("is no longer kept current");
    return frozen->problem ? NULL : &frozen->profile;
}

static void add_notice(struct findings *findings, const char *notice) {
    const char *own = intern(&findings->strings, notice);
    PUSH(findings->notices, own);
}

static void add_notices(struct findings *findings, const char *const *notices, size_t count) {
    for (size_t i = 0; i < count; i++) add_notice(findings, notices[i]);
}

// Sites are only ever added, so the file as it is now names all those of the copy.
static bool mark_suppressed(sample_list *samples, char *path, uint32_t pid,
                            const struct scan_options *options) {
    if (!options->suppressions.patterns.count) return true;
    struct model model;
    struct targets targets = {.paths = {&path, 1, 1}, .pids = {&pid, 1, 1}};
    bool is_loaded = model_load_with(&model, &targets, options->symbols);
    bool *sites = is_loaded ? suppressed_sites(&options->suppressions, &model) : NULL;
    for (size_t i = 0; is_loaded && i < samples->count; i++) {
        struct scanned_sample *sample = &samples->items[i];
        uint32_t site = site_in_model(model.processes.items, sample->site);
        sample->is_suppressed = site != NONE && sites[site];
    }
    free(sites);
    model_free(&model);
    return is_loaded;
}

static int compare_samples(const void *left, const void *right) {
    const struct scanned_sample *a = left, *b = right;
    return COMPARE(a->address, b->address);
}

static sample_list list_samples(const struct profile *profile) {
    sample_list samples = {0};
    for (size_t i = 0; profile && i < profile->samples.count; i++) {
        const struct profile_sample *sample = &profile->samples.items[i];
        const struct hs_sample_record *record = sample->record;
        if (sample->site != NONE && !(record->address & HS_POOL_BIT))
            PUSH(samples, (struct scanned_sample){record->address, record->size_bytes,
                                                  record->count, sample->site, false});
    }
    SORT(samples, compare_samples);
    return samples;
}

static void note_missing_samples(const struct profile *profile, const sample_list *samples,
                                 struct findings *findings) {
    double live_samples = 0;
    for (size_t i = 0; i < profile->sites.count; i++)
        live_samples += profile->sites.items[i].views[VIEW_LIVE].samples;
    if (!(profile->header.notices & HS_NOTICE_NO_DETAILS) || live_samples <= (double)samples->count)
        return;
    char *notice =
        text_format("The profile had no room for the addresses of %s of its live samples, so the "
                    "figures by line are too low. Raise HEAPSIEVE_MAX_SIZE.",
                    say_percent(live_samples - (double)samples->count, live_samples).text);
    add_notice(findings, notice);
    free(notice);
}

static char *analyse(const struct image *image, const loaded_modules *modules,
                     const struct heap *heap, const sample_list *samples,
                     const struct search *search, struct findings *findings) {
    struct roots roots = {0};
    roots_find(&roots, image, modules, heap, search);
    struct scan_input input = {image,          heap,
                               &roots,         type_finder_open(image, modules, search),
                               samples->items, samples->count};
    char *problem = analyse_heap(&input, findings);
    findings->allocator = intern(&findings->strings, heap->allocator);
    findings->has_every_block = heap->has_every_block;
    findings->has_requested_sizes = heap->has_requested_sizes;
    findings->knows_free_memory = heap->knows_free_memory;
    findings->free_bytes = heap->free_bytes;
    findings->may_miss_leaks |= heap->may_miss_leaks || roots.has_dead_memory;
    findings->may_invent_leaks |= roots.lacks_memory || image->is_blurred;
    add_notices(findings, heap->notices.items, heap->notices.count);
    add_notices(findings, roots.notices.items, roots.notices.count);
    type_finder_close(input.types);
    roots_free(&roots);
    return problem;
}

// Releases the image. `name` is what a complaint calls it.
static bool scan_image(struct image *image, const char *name, const struct profile *profile,
                       const sample_list *samples, directory_list symbols,
                       struct findings *findings) {
    struct search search = {.directories = symbols};
    search_process(&search, image->is_live ? image->pid : 0);
    loaded_modules modules = modules_find(image);
    struct heap heap = {0};
    char *problem = heap_find(image, &modules, profile, &heap);
    if (!problem) problem = analyse(image, &modules, &heap, samples, &search, findings);
    progress_end();
    // If the image was lost halfway, that is the cause of whatever else went wrong.
    bool is_sound =
        image_release(image) && (!problem || complain("cannot scan %s: %s.", name, problem));
    findings->pid = image->pid;
    findings->command = intern(&findings->strings, image->command);
    findings->paused_ns = image->paused_ns;
    findings->has_profile = profile;
    add_notices(findings, image->notices.items, image->notices.count);
    free(problem);
    heap_free(&heap);
    modules_free(&modules);
    return is_sound;
}

static void note_unused_suppressions(const struct scan_options *options,
                                     struct findings *findings) {
    if (options->suppressions.patterns.count && !findings->has_profile)
        add_notice(findings,
                   "Nothing was suppressed: suppressions match stacks, and only a process "
                   "with a profile has those.");
}

bool scan_core(const char *path, const struct scan_options *options, struct findings *findings) {
    *findings = (struct findings){0};
    struct image image = {0};
    char *problem = core_open(path, options->symbols, &image);
    bool is_sound =
        problem ? complain("%s %s", path, problem)
                : scan_image(&image, path, NULL, &(sample_list){0}, options->symbols, findings);
    note_unused_suppressions(options, findings);
    free(problem);
    image_free(&image);
    return is_sound;
}

static bool scan_frozen(struct image *image, struct frozen_profile *frozen, uint32_t live_pid,
                        const struct scan_options *options, struct findings *findings) {
    const struct profile *profile = parse_copy(frozen);
    sample_list samples = list_samples(profile);
    char *name = text_format("process %" PRIu32, image->pid);
    bool is_sound = (!profile || mark_suppressed(&samples, frozen->path, live_pid, options)) &&
                    scan_image(image, name, profile, &samples, options->symbols, findings);
    if (profile && profile->header.flags & HS_FLAG_ATTACHED)
        add_notice(findings, "The figures by line are only of the blocks since the attach.");
    if (profile) note_missing_samples(profile, &samples, findings);
    if (frozen->path && !profile) {
        char *notice = text_format("The profile %s %s, so no block has a stack.", frozen->path,
                                   frozen->problem ? frozen->problem : "cannot be read");
        add_notice(findings, notice);
        free(notice);
    }
    note_unused_suppressions(options, findings);
    free(name);
    free(samples.items);
    return is_sound;
}

bool scan_process(uint32_t pid, const struct scan_options *options, struct findings *findings,
                  struct targets *targets) {
    *findings = (struct findings){0};
    uint32_t live_pid = pid;
    struct frozen_profile frozen = {.path = pid_profile_path_quietly(&live_pid)};
    frozen.in = frozen.path ? fopen(frozen.path, "re") : NULL;
    struct image image = {0};
    struct freeze_request request = {pid, options->is_exiting, copy_profile, &frozen};
    bool is_sound = freeze_process(&request, &image) &&
                    scan_frozen(&image, &frozen, live_pid, options, findings);
    const struct hs_header *header = &frozen.profile.header;
    if (is_sound && findings->has_profile)
        PUSH(targets->scans, (struct fresh_scan){header->pid, header->started_monotonic_ns,
                                                 findings_encode(findings)});
    image_free(&image);
    profile_free(&frozen.profile);
    if (frozen.in) fclose(frozen.in);
    free(frozen.bytes.items);
    free(frozen.problem);
    free(frozen.path);
    return is_sound;
}

// The process that is yet to be scanned for a target, or zero.
static uint32_t writer_of(const struct targets *targets, size_t target) {
    const char *path = targets->paths.items[target];
    struct hs_header header;
    if (!profile_file_peek(path, &header) || is_snapshot(&header) ||
        fresh_scan_of(targets, &header) || began_too_late(&targets->filter, &header))
        return 0;
    if (targets->pids.items[target]) return targets->pids.items[target];
    return profile_is_running(path, &header) ? profile_writer(path, &header) : 0;
}

bool scan_running(struct targets *targets, const struct scan_options *options) {
    size_t tried = 0, scanned = 0;
    for (size_t i = 0; i < targets->paths.count; i++) {
        uint32_t pid = writer_of(targets, i);
        if (!pid) continue;
        struct findings findings;
        tried++;
        scanned += scan_process(pid, options, &findings, targets);
        findings_free(&findings);
    }
    return scanned || !tried;
}

void scan_options_free(struct scan_options *options) {
    suppressions_free(&options->suppressions);
    free((void *)options->symbols.items);
}
