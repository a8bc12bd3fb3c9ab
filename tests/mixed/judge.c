#include "tests/mixed/judge.h"

#include "report/load/file.h"
#include "tests/mixed/count.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_PROCESSES = 4096 };

// All the images that had one pid.
static struct process {
    struct count count;
    double bytes, live_bytes; // under the marker function, in the profiles
    unsigned profiles;
    bool admits_loss;
} processes[MOST_PROCESSES];
static size_t process_count;

static char complaint[512];
#define COMPLAIN(...) (snprintf(complaint, sizeof complaint, __VA_ARGS__), complaint)

static struct process *process_of(uint64_t pid) {
    for (size_t i = 0; i < process_count; i++)
        if (processes[i].count.pid == pid) return &processes[i];
    return NULL;
}

static void read_counts(void) {
    process_count = 0;
    FILE *file = fopen(COUNTS, "r");
    if (!file) return;
    for (struct count count; fread(&count, sizeof count, 1, file) == 1;) {
        struct process *process = process_of(count.pid);
        if (process) {
            process->count.bytes += count.bytes;
            process->count.live_bytes += count.live_bytes;
            process->count.cut_calls += count.cut_calls;
            process->count.jumps += count.jumps;
        } else {
            if (process_count == MOST_PROCESSES) abort();
            processes[process_count++] = (struct process){.count = count};
        }
    }
    fclose(file);
}

static bool is_marked(const struct profile *profile, uint32_t index, const struct count *count) {
    if (index == NONE) return false;
    const struct profile_frame *frame = &profile->frames.items[index];
    return frame->module == profile->program && frame->offset >= count->marked_start &&
           frame->offset < count->marked_end;
}

static const char *add_profile(const char *path, const struct profile *profile) {
    const struct hs_header *header = &profile->header;
    struct process *process = process_of(header->pid);
    if (!process) return COMPLAIN("%s is of no process that the host knows", path);
    if (header->end == HS_END_NONE) return COMPLAIN("%s has no end", path);
    process->profiles++;
    process->admits_loss |=
        header->dropped_samples || header->missed_frees || header->deferred_records;
    double samples = 0, live_bytes = 0;
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = &profile->sites.items[i];
        const struct hs_tally *views = site->views;
        for (enum view view = 0; view < VIEW_MAPPED && !process->count.cut_calls; view++)
            if (views[view].bytes > views[VIEW_TOTAL].bytes)
                return COMPLAIN("a site of %s has more in view %d than in all", path, view);
        samples += views[VIEW_TOTAL].samples;
        live_bytes += views[VIEW_LIVE].bytes;
        if (!is_marked(profile, site->frame, &process->count)) continue;
        process->bytes += views[VIEW_TOTAL].bytes;
        process->live_bytes += views[VIEW_LIVE].bytes;
    }
    if (fabs(samples - (double)header->samples) > (double)process->count.cut_calls ||
        (!process->count.cut_calls && fabs(live_bytes - header->live_bytes) > 1))
        return COMPLAIN("the sites of %s have %.0f samples and %.0f live bytes, its header %.0f "
                        "and %.0f",
                        path, samples, live_bytes, (double)header->samples, header->live_bytes);
    return NULL;
}

static const char *read_profiles(bool adds, struct checked *checked) {
    glob_t found = {0};
    glob("*.heap", 0, NULL, &found);
    const char *wrong = NULL;
    for (size_t i = 0; i < found.gl_pathc && !wrong; i++, checked->profiles++) {
        struct profile_file file;
        if (profile_file_open(found.gl_pathv[i], &file)) {
            if (adds) wrong = add_profile(file.path, &file.profile);
            profile_file_close(&file);
        } else {
            wrong = COMPLAIN("%s does not open", found.gl_pathv[i]);
        }
    }
    globfree(&found);
    return wrong;
}

static const char *compare(const struct process *process, struct checked *checked) {
    const struct count *count = &process->count;
    // A jump out of a hook's first instructions can hide later blocks without a notice.
    bool may_lack = process->admits_loss || count->jumps;
    checked->exact_processes += !may_lack && count->bytes;
    if (may_lack ? process->bytes <= (double)count->bytes
                 : process->bytes == (double)count->bytes &&
                       process->live_bytes == (double)count->live_bytes)
        return NULL;
    return COMPLAIN(
        "process %d marked %.0f bytes and kept %.0f, but its profiles say %.0f and %.0f",
        (int)count->pid, (double)count->bytes, (double)count->live_bytes, process->bytes,
        process->live_bytes);
}

const char *open_profiles(struct checked *checked) {
    return read_profiles(false, checked);
}

const char *judge_profiles(int first_pid, bool is_exact, struct checked *checked) {
    read_counts();
    const char *wrong = read_profiles(true, checked);
    const struct process *first = process_of((uint64_t)first_pid);
    if (!wrong && (!first || !first->profiles)) wrong = "the first process left no profile";
    for (size_t i = 0; i < process_count && is_exact && !wrong; i++)
        wrong = compare(&processes[i], checked);
    return wrong;
}
