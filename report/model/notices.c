#include "report/model/notices.h"

#include "report/base/text.h"
#include "report/base/words.h"
#include "report/model/jit.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_PROGRAMS_NAMED = 3,
    LONG_WAIT_NS = 50000000,
    MANY_DEFERRED_RECORDS = 100, // in a running process, a few come and go all the time
};

// The processes that one text is about.
struct subjects {
    struct string_pool programs;
    size_t count;
};

struct notices {
    struct model *model;
    struct string_pool texts;
    VECTOR(struct subjects) subjects; // beside the texts
    const char *program;              // that the next notices are about, or NULL
    size_t processes;                 // and how many of its processes
};

__attribute__((format(printf, 2, 3))) static void add(struct notices *notices, const char *format,
                                                      ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    uint32_t number = string_number(&notices->texts, text);
    free(text);
    if (number >= notices->subjects.count) PUSH(notices->subjects, (struct subjects){0});
    if (!notices->program) return;
    intern(&notices->subjects.items[number].programs, notices->program);
    notices->subjects.items[number].count += notices->processes;
}

// As in "cc1, as, ld and 2 more (180 processes): ", or NULL if there are none.
static char *name_subjects(const struct subjects *subjects) {
    size_t programs = subjects->programs.strings.count;
    char *text = NULL;
    for (size_t i = 0; i < programs && i < MOST_PROGRAMS_NAMED; i++)
        text_append(&text, "%s%s", i ? ", " : "", subjects->programs.strings.items[i]);
    if (programs > MOST_PROGRAMS_NAMED)
        text_append(&text, " and %zu more", programs - MOST_PROGRAMS_NAMED);
    if (subjects->count > 1) text_append(&text, " (%zu processes)", subjects->count);
    if (text) text_append(&text, ": ");
    return text;
}

// Moves what has gathered to the model.
static void flush(struct notices *notices) {
    for (size_t i = 0; i < notices->subjects.count; i++) {
        char *text = name_subjects(&notices->subjects.items[i]);
        text_append(&text, "%s", notices->texts.strings.items[i]);
        add_notice(notices->model, text);
        string_pool_free(&notices->subjects.items[i].programs);
    }
    string_pool_free(&notices->texts);
    free(notices->subjects.items);
    *notices = (struct notices){.model = notices->model};
}

static const struct {
    uint32_t bit;
    const char *text;
} fixed_notices[] = {
    {HS_NOTICE_ALLOCATOR_IN_PROGRAM,
     "The program has its own malloc, so its allocations are not seen. Build it with the "
     "system's allocator, or link its allocator as a shared library."},
    {HS_NOTICE_JEMALLOC_API,
     "The program calls jemalloc's own API, such as mallocx, and those blocks are not seen. "
     "Preload libheapsieve-jemalloc.so instead."},
    {HS_NOTICE_PREFIXED_API,
     "The program calls its allocator by a name such as tc_malloc or mi_malloc, so those blocks "
     "are not seen, and blocks freed that way still look live. Build it to call malloc and free."},
    {HS_NOTICE_COUNTED_TWICE,
     "The allocator makes some blocks by calling its own malloc, as from calloc, so those are "
     "counted twice and figures are high. Set HEAPSIEVE_INTERVAL=exact, which counts each once."},
    {HS_NOTICE_POOL_OVERLAP,
     "A pool reports blocks that lie inside others from malloc, so those bytes are counted twice. "
     "Get the pool's memory through heapsieve_pool_chunk."},
    {HS_NOTICE_PYTHON_POOLS,
     "Python's pools were not sampled, so most of its small objects are not seen. Leave "
     "HEAPSIEVE_PYTHON on with a release of CPython 3.9 to 3.14, or set PYTHONMALLOC=malloc."},
    {HS_NOTICE_PYTHON_HEAP,
     "Free-threaded Python's own heap was not sampled, so its objects are not seen. Leave "
     "HEAPSIEVE_PYTHON on with a release of CPython 3.13 or 3.14, or set HEAPSIEVE_MMAP=1 to see "
     "that heap whole in the mapped view."},
    {HS_NOTICE_PYTHON_UNKNOWN,
     "This version or build of Python is not one that heapsieve knows, so stacks show its C code "
     "and no Python lines. Use CPython 3.9 to 3.14, or a newer heapsieve."},
    {HS_NOTICE_PYTHON_ALLOCATOR,
     "Something has replaced or wrapped Python's allocator, as another memory profiler does, so "
     "small objects may not be seen. Run the program without it."},
    {HS_NOTICE_PYTHON_LATE,
     "Python had started before heapsieve found it, so its first objects are not seen. Start it "
     "after main begins, and under heapsieve run rather than attach."},
    {HS_NOTICE_DEEP_BOUND,
     "A library was loaded with RTLD_DEEPBIND, so its allocations are not seen, and what it frees "
     "still looks live. Load it without that flag."},
    {HS_NOTICE_GO_HEAP, "Go manages its own heap, so only this program's C allocations are seen. "
                        "Use Go's runtime/pprof for the rest."},
    {HS_NOTICE_SIZE_LIMIT,
     "The profile reached its size limit, so later stacks share one [overflow] site. Totals are "
     "still right. Raise HEAPSIEVE_MAX_SIZE."},
    {HS_NOTICE_THINNED,
     "The table of live samples filled up and was thinned, so live and peak figures are noisier, "
     "though unbiased. Raise HEAPSIEVE_MAX_SIZE."},
    {HS_NOTICE_STOPPED, "Sampling was off for some or all of the run, so what was allocated then "
                        "is in no site. To turn it on: heapsieve control PID start"},
};

static const char *growth_remedy(int error) {
    switch (error) {
    case EACCES:
    case EPERM:
    case ENOENT:
        return "If the process drops privileges or changes its root, set HEAPSIEVE_LIVE=0 and a "
               "HEAPSIEVE_OUTPUT that it can still write to.";
    case ENOSYS:
        return "Have the sandbox allow the library's system calls, which guarantees.md lists, or "
               "profile the program without it.";
    case EMFILE:
    case ENFILE: return "Raise the limit on open files.";
    case EFBIG: return "Raise the file size limit.";
    case ENOMEM: return "Raise the memory limit.";
    default: return "Make room, or set HEAPSIEVE_OUTPUT to another disk.";
    }
}

static void check_sandbox(struct notices *notices, uint32_t losses) {
    static const struct {
        uint32_t bit;
        const char *text;
    } kinds[] = {
        {HS_SANDBOX_FILES, "more room in the file, the resident size and forked children's files"},
        {HS_SANDBOX_NAMES, "threads' names"},
        {HS_SANDBOX_STACKS, "the outer frames of fibers and alternate signal stacks"},
        {HS_SANDBOX_CLOCK, "the fine clock, so that times are in ticks of 1 to 10 ms"},
    };
    bool lacks_clock = losses & HS_SANDBOX_CLOCK;
    char *list = NULL;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (losses & kinds[i].bit) text_append(&list, "%s%s", list ? "; " : "", kinds[i].text);
        losses &= ~kinds[i].bit;
    }
    if (losses) text_append(&list, "%swhat only a newer heapsieve can name", list ? "; " : "");
    if (list)
        add(notices,
            "The program is in a sandbox (a seccomp filter%s), so from then on the library did "
            "without: %s. Sampling went on. To lose nothing, profile it with the sandbox off.",
            lacks_clock ? ", or prctl(PR_SET_TSC)" : "", list);
    free(list);
}

// Processes that left their files share one notice, with the range of their times.
static char *describe_leaving(const struct model *model) {
    uint64_t least_ns = UINT64_MAX, most_ns = 0;
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct hs_header *header = &model->processes.items[i].header;
        if (!(header->notices & HS_NOTICE_LEFT_FILE)) continue;
        if (header->updated_ns < least_ns) least_ns = header->updated_ns;
        if (header->updated_ns > most_ns) most_ns = header->updated_ns;
    }
    char *text = text_copy(say_duration(least_ns).text);
    if (most_ns > least_ns) text_append(&text, " to %s", say_duration(most_ns).text);
    return text;
}

static void check_file(struct notices *notices, const struct hs_header *header) {
    if (header->notices & HS_NOTICE_CANNOT_GROW)
        add(notices,
            "The profile could not grow (%s), so later stacks share one [overflow] site. Totals "
            "are still right. %s",
            header->failure_errno == ENOSYS ? "the program's sandbox forbids it"
                                            : strerror(header->failure_errno),
            growth_remedy(header->failure_errno));
    if (!(header->notices & HS_NOTICE_LEFT_FILE)) return;
    char *when = describe_leaving(notices->model);
    add(notices,
        "The profile's file system may copy on write and was nearly full, so the library left "
        "the file and went on recording in memory. These figures are as of %s into the run. "
        "Make room: the library then returns to the file, and it tries again at exit. Or set "
        "HEAPSIEVE_OUTPUT to a tmpfs.",
        when);
    free(when);
}

static void check_unwinder(struct notices *notices, const struct hs_header *header) {
    if (!(header->flags & HS_FLAG_LIBUNWIND)) return;
    if (header->notices & HS_NOTICE_LIBUNWIND_ABSENT) {
        add(notices,
            "libunwind could not be loaded, so the cached walker took the stacks. It needs "
            "x86-64, and libunwind-x86_64.so.8 of version 1.6 or later (Debian's libunwind8), "
            "within the program's reach.");
        return;
    }
    add(notices, "libunwind took the stacks.%s%s",
        header->notices & HS_NOTICE_LIBUNWIND_LATE
            ? " The cached walker took those from before it could be loaded, as in libraries' "
              "constructors."
            : "",
        header->notices & HS_NOTICE_LIBUNWIND_BUSY
            ? " The cached walker took some or all in its place, because of a fork or a stop while "
              "another thread was in libunwind, or a sandbox that forbids blocking signals."
            : "");
}

static uint64_t missed_mappings(const struct model *model) {
    uint64_t sum = 0;
    for (size_t i = 0; i < model->processes.count; i++)
        sum += model->processes.items[i].header.missed_mappings;
    return sum;
}

static void check_process(struct notices *notices, const struct process *process) {
    uint32_t bits = process->header.notices;
    uint32_t known = HS_NOTICE_ALLOCATOR_AHEAD | HS_NOTICE_CANNOT_GROW | HS_NOTICE_NO_DETAILS |
                     HS_NOTICE_LIBUNWIND_ABSENT | HS_NOTICE_LIBUNWIND_LATE |
                     HS_NOTICE_LIBUNWIND_BUSY | HS_NOTICE_LEFT_FILE;
    for (size_t i = 0; i < COUNT_OF(fixed_notices); i++) {
        if (bits & fixed_notices[i].bit) add(notices, "%s", fixed_notices[i].text);
        known |= fixed_notices[i].bit;
    }
    if (bits & HS_NOTICE_ALLOCATOR_AHEAD)
        add(notices,
            "%s provides malloc ahead of heapsieve, so allocations are not seen. Put "
            "libheapsieve.so first in LD_PRELOAD.",
            process->shadowing_path ? process->shadowing_path : "Another library");
    check_unwinder(notices, &process->header);
    check_file(notices, &process->header);
    check_sandbox(notices, process->header.sandbox_losses);
    if (process->header.missed_mappings)
        add(notices,
            "%" PRIu64 " changes to the program's own mappings found no room or interrupted the "
            "profiler, so the mapped view is off. Raise HEAPSIEVE_MAX_SIZE.",
            missed_mappings(notices->model));
    if (bits & ~known)
        add(notices, "The profile has a notice that this heapsieve does not know, so it may be "
                     "incomplete. Read it with the heapsieve that recorded it.");
}

static void check_losses(struct notices *notices) {
    const struct model *model = notices->model;
    uint64_t missed_frees = 0, missed_since_attach = 0, deferred_records = 0;
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct process *process = &model->processes.items[i];
        if (is_attached(process))
            missed_since_attach += process->header.missed_frees;
        else
            missed_frees += process->header.missed_frees;
        if (!(process->running || process->caught_running) ||
            process->header.deferred_records >= MANY_DEFERRED_RECORDS)
            deferred_records += process->header.deferred_records;
    }
    if (model->dropped_samples)
        add(notices,
            "%" PRIu64 " of the samples were dropped, for lack of room, because they "
            "interrupted the profiler, or because another thread was held up inside it for long. "
            "So estimates are low. Raise HEAPSIEVE_MAX_SIZE or HEAPSIEVE_INTERVAL.",
            model->dropped_samples);
    if (missed_frees)
        add(notices,
            "%" PRIu64 " of the frees interrupted the profiler and were missed, so live and peak "
            "figures may be high. A larger HEAPSIEVE_INTERVAL makes this rarer.",
            missed_frees);
    if (missed_since_attach)
        add(notices,
            "At least %" PRIu64 " of the frees were missed, so live and peak figures may be high. "
            "The program may call free through a pointer that it copied before the attach. To see "
            "such calls, start it with `heapsieve run`.",
            missed_since_attach);
    if (deferred_records)
        add(notices,
            "%" PRIu64 " of the records were waiting for a thread that was held up inside the "
            "profiler, so those allocations and frees are in no figure. Keep the profile on "
            "tmpfs; a larger HEAPSIEVE_INTERVAL also makes this rarer.",
            deferred_records);
}

static void check_longest_wait(struct notices *notices) {
    uint64_t wait_ns = 0;
    for (size_t i = 0; i < notices->model->processes.count; i++) {
        const struct hs_header *header = &notices->model->processes.items[i].header;
        if (header->longest_wait_ns > wait_ns) wait_ns = header->longest_wait_ns;
    }
    if (wait_ns >= LONG_WAIT_NS)
        add(notices,
            "A thread of the program waited %s for the profile's disk, which was busy or frozen. "
            "Set HEAPSIEVE_OUTPUT to a tmpfs, such as /run or /dev/shm, where no thread waits.",
            say_duration(wait_ns).text);
}

// The share of the allocated bytes whose stacks end in this way, or false if none does.
static bool share_ending(const struct model *model, enum hs_stack_end end, char text[static 16]) {
    double bytes = 0, all = model->sums.views[VIEW_TOTAL].bytes;
    bool any = false;
    for (size_t i = 0; i < model->sites.count; i++) {
        if (model->sites.items[i].stack_end != end) continue;
        bytes += model->sites.items[i].sums.views[VIEW_TOTAL].bytes;
        any = true;
    }
    if (bytes * 100 <= all)
        snprintf(text, 16, "up to 1%%");
    else
        snprintf(text, 16, "%.0f%%", 100 * bytes / all);
    return any;
}

// Any other cause has a notice of its own.
static bool is_size_limited(const struct model *model) {
    for (size_t i = 0; i < model->processes.count; i++)
        if (!(model->processes.items[i].header.notices & HS_NOTICE_CANNOT_GROW)) return true;
    return false;
}

// The module with the last frame of most of the bytes whose stacks are broken; or NULL.
static const char *module_that_breaks(const struct model *model) {
    double *bytes = zeroed(model->modules.count + 1, sizeof *bytes), all = 0;
    for (size_t i = 0; i < model->sites.count; i++) {
        const struct site *site = &model->sites.items[i];
        if (site->stack_end != HS_STACK_BROKEN || site->node == NONE) continue;
        const struct node *node = &model->nodes.items[site->node];
        while (node->caller != NONE) node = &model->nodes.items[node->caller];
        uint32_t module = model->frames.items[node->frame].module;
        if (module != NONE) bytes[module] += site->sums.views[VIEW_TOTAL].bytes;
        all += site->sums.views[VIEW_TOTAL].bytes;
    }
    const char *path = NULL;
    for (size_t i = 0; i < model->modules.count; i++)
        if (bytes[i] > all / 2) path = model->modules.items[i].path;
    free(bytes);
    return path ? file_name(path) : NULL;
}

static void check_broken_stacks(struct notices *notices) {
    char share[16];
    if (!share_ending(notices->model, HS_STACK_BROKEN, share)) return;
    const char *module = module_that_breaks(notices->model);
    add(notices,
        "The stacks of %s of the allocated bytes were cut at code that could not be unwound%s%s, "
        "so they lack their outer callers. Build it with -fasynchronous-unwind-tables, since the "
        ".debug_frame of -g is not loaded. Or have a JIT compiler keep frame pointers (java "
        "-XX:+PreserveFramePointer).%s",
        share, module ? ", mostly in " : "", module ? module : "",
        first_process(notices->model)->header.flags & HS_FLAG_LIBUNWIND
            ? ""
            : " For a second opinion, run with --unwinder libunwind.");
}

static void check_stacks(struct notices *notices) {
    const struct model *model = notices->model;
    char share[16];
    if (share_ending(model, HS_STACK_DEEP, share))
        add(notices,
            "The stacks of %s of the allocated bytes were cut at %" PRIu32 " frames, so they "
            "lack their outermost callers. Raise HEAPSIEVE_DEPTH.",
            share, first_process(model)->header.depth);
    check_broken_stacks(notices);
    if (share_ending(model, HS_STACK_OVERFLOW, share))
        add(notices,
            "The [overflow] site holds %s of the allocated bytes, whose stacks found no room in "
            "the profile.%s",
            share, is_size_limited(model) ? " Raise HEAPSIEVE_MAX_SIZE." : "");
}

static void check_module(struct notices *notices, const struct module *module) {
    // The kernel's vDSO has a name but no file.
    if (!module->has_frames || !module->path || starts_with(module->path, "linux-vdso")) return;
    if (module->lines_problem)
        add(notices, "Frames in %s lack their lines: %s.", module->path, module->lines_problem);
    if (module->quality == SYMBOLS_MISSING)
        add(notices,
            "%s is missing or unreadable, so its frames have no names. Put that build back, or "
            "name a copy of it or its debug file with --symbols DIR.",
            module->path);
    if (module->quality == SYMBOLS_CHANGED)
        add(notices,
            "%s has changed since it was profiled, so its frames have no names. Put that build "
            "back, name a copy of it with --symbols DIR, or profile again.",
            module->path);
}

static double unseen_bytes(const struct process *process) {
    return process->header.notices & HS_NOTICE_STOPPED ? 0 : process->footprint.unseen_bytes;
}

// Of several processes that ran one program, the worst gives the figures.
static void check_footprint(struct notices *notices, const struct process *process) {
    const struct model *model = notices->model;
    double bytes = unseen_bytes(process);
    if (bytes <= 0) return;
    notices->processes = 0;
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct process *other = &model->processes.items[i];
        if (unseen_bytes(other) <= 0 ||
            strcmp(process_name(model, other), process_name(model, process)) != 0)
            continue;
        if (unseen_bytes(other) > bytes || (unseen_bytes(other) == bytes && other < process))
            return;
        notices->processes++;
    }
    add(notices,
        "Most resident memory was not seen: %sat least %s of %s did not come from malloc, so it is "
        "in no figure here. %s",
        notices->processes > 1 ? "in the worst, " : "", say_bytes(bytes).text,
        say_bytes(process->footprint.bytes).text,
        process->header.flags & HS_FLAG_MMAP
            ? "It is in no recorded mapping either, so look for static arrays, sbrk or raw system "
              "calls."
            : "The usual cause is an allocator that is linked in, or a runtime's own heap. To see "
              "who mapped it, run with --mmap 1.");
}

char *describe_attach(const struct model *model) {
    const struct hs_header *largest = NULL;
    size_t count = 0;
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct process *process = &model->processes.items[i];
        count += is_attached(process);
        if (is_attached(process) &&
            (!largest || process->header.attach_resident_bytes > largest->attach_resident_bytes))
            largest = &process->header;
    }
    if (!largest) return NULL;
    char *text = text_copy(largest->flags & HS_FLAG_FORKED
                               ? "The figures begin at a fork, after the attach to its parent"
                               : "The figures begin at the attach");
    if (largest->attach_resident_bytes)
        text_append(&text, ", when %s had %s resident",
                    count > 1 ? "the largest process" : "the process",
                    say_bytes((double)largest->attach_resident_bytes).text);
    if (largest->attach_resident_bytes && largest->attach_age_ns)
        text_append(&text, " and was %s old", say_duration(largest->attach_age_ns).text);
    text_append(&text,
                ". Older blocks have no stack; `heapsieve scan PID` shows what holds them. "
                "Calls through a pointer to malloc or free that was copied earlier are not seen.");
    return text;
}

char *describe_ended(const struct model *model, enum view view) {
    struct process_set ended = processes_that(model, true);
    if (!ended.count || (view != VIEW_LIVE && view != VIEW_MAPPED)) return NULL;
    if (ended.count == model->processes.count)
        return text_format("The %s view is of what was held when %s ended.", view_names[view],
                           ended.count > 1 ? "each profile" : "the profile");
    return text_format(
        "The %s view counts %s that %zu of the %zu processes held when they ended. Add --running "
        "to leave them out.",
        view_names[view],
        say_estimate(ended.sums.views[view].bytes, sums_interval(&ended.sums, view)).text,
        ended.count, model->processes.count);
}

void add_notices(struct model *model) {
    struct notices notices = {.model = model};
    char *attach = describe_attach(model);
    if (attach) add_notice(model, attach);
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct process *process = &model->processes.items[i];
        if (model->processes.count > 1) notices.program = process_name(model, process);
        notices.processes = 1;
        check_process(&notices, process);
        check_footprint(&notices, process);
    }
    notices.program = NULL;
    if (lacks_mapped_peak(model))
        add(&notices, "An older heapsieve recorded the mappings, so the mapped_peak view lacks "
                      "them. Record again to see it.");
    check_losses(&notices);
    check_longest_wait(&notices);
    check_stacks(&notices);
    flush(&notices);
    char *jit = describe_unnamed_jit(model);
    if (jit) add_notice(model, jit);
    for (size_t i = 0; i < model->modules.count; i++)
        check_module(&notices, &model->modules.items[i]);
    flush(&notices);
}

const char *add_notice(struct model *model, char *text) {
    const char *notice = intern(&model->strings, text);
    PUSH(model->notices, notice);
    free(text);
    return notice;
}
