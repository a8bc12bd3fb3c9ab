#include "report/serve/pprof.h"

#include "report/base/clock.h"
#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/model/merge.h"
#include "report/model/notices.h"
#include "report/serve/child.h"
#include "report/serve/choice.h"
#include "report/serve/counters.h"

#include <stdlib.h>

enum { MOST_SECONDS = 300, REMEMBERED_SECONDS = 3600, PID_REMEMBERED_SECONDS = 600 };

struct kind {
    enum view default_view;
    const char *disposition, *delta_disposition;
};

struct request {
    struct service *service;
    struct exchange *exchange;
    struct fleet_choice choice;
    uint64_t seconds;
    bool wants_text;
};

// The chosen processes at one moment. Its names are valid until the fleet is refreshed.
struct scrape {
    struct model model;
    reading_list readings;
    uint64_t unix_ns;
};

static void scrape_free(struct scrape *scrape) {
    model_free(&scrape->model);
    free(scrape->readings.items);
}

// As in Go, an empty argument is none, and `debug` is zero unless it is a number. `gc` has nothing
// to do, since a free shows at once.
static bool read_request(struct request *request) {
    struct exchange *exchange = request->exchange;
    const char *seconds = exchange_argument(exchange, "seconds");
    const char *debug = exchange_argument(exchange, "debug");
    char *end;
    request->wants_text = debug && strtoll(debug, &end, 10) && !*end;
    if (seconds && *seconds && !read_number(exchange, "seconds", MOST_SECONDS, &request->seconds))
        return false;
    if (request->seconds && request->wants_text)
        return exchange_refuse(exchange, HTTP_BAD_REQUEST,
                               "seconds and debug cannot be used together");
    return read_choice(exchange, &request->choice);
}

// Each is rounded alone, so that it depends on no other site.
static struct pprof_value value_of(const struct site_part *part, enum view view) {
    const struct hs_tally *tally = &part->sums.views[view];
    return (struct pprof_value){.objects = (int64_t)round_carrying(tally->count, &(double){0}),
                                .bytes = (int64_t)round_carrying(tally->bytes, &(double){0})};
}

// A profile only ever adds sites, so a site's place in it is a lasting name.
static struct reading reading_of(const struct fleet *fleet, const struct fleet_process *process,
                                 size_t place, const struct site_part *part) {
    struct reading reading = {.account = process->is_running
                                             ? fleet->programs.items[process->account].name
                                             : process->program,
                              .sample = {.site = part->site,
                                         .pid = process->pid ? process->pid : process->own_pid,
                                         .program = process->program,
                                         .thread = part->thread,
                                         .started_unix_ns = process->started_unix_ns,
                                         .values[VIEW_TOTAL] = value_of(part, VIEW_TOTAL)}};
    for (size_t i = 0; i < COUNT_OF(process->key.words); i++)
        reading.key = hash_word(reading.key, process->key.words[i]);
    reading.key = hash_word(reading.key, place);
    return reading;
}

static void add_readings(struct scrape *scrape, const struct fleet *fleet) {
    const struct model *model = &scrape->model;
    size_t next_part = 0;
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct process *process = &model->processes.items[i];
        const struct fleet_process *known = fleet_find(fleet, process_key_of(&process->header));
        for (size_t place = 0; place < process->site_count; place++) {
            if (process->sites[place] == NONE) continue;
            const struct site_part *part = &model->parts.items[next_part++];
            if (!known) continue;
            struct reading reading = reading_of(fleet, known, place, part);
            if (process->running) reading.sample.values[VIEW_LIVE] = value_of(part, VIEW_LIVE);
            PUSH(scrape->readings, reading);
        }
    }
}

// Frees the targets. With none, the scrape is empty.
static bool read_targets(const struct request *request, struct targets *targets,
                         struct scrape *scrape) {
    const struct fleet *fleet = &request->service->fleet;
    scrape->unix_ns = clock_now_ns(CLOCK_REALTIME);
    bool is_sound = !targets->paths.count ||
                    model_load_with(&scrape->model, targets, request->service->symbols);
    targets_free(targets);
    if (!is_sound)
        return exchange_refuse(request->exchange, HTTP_FAILED,
                               "no profile could be read. serve has logged why");
    add_readings(scrape, fleet);
    if (fleet->unreadable_files || fleet->unreadable_directories)
        add_notice(&scrape->model,
                   text_format("The figures may lack processes. Files that could not be read: %zu. "
                               "Directories: %zu.",
                               fleet->unreadable_files, fleet->unreadable_directories));
    return true;
}

// A machine with no profiled process is no error to a scraper, but a name that matches none is.
static bool read_running(const struct request *request, struct scrape *scrape) {
    struct targets targets = {0};
    if (!request->choice.pid && !request->choice.program)
        fleet_select(&request->service->fleet, request->choice, &targets);
    else if (!choose_targets(request->service, request->exchange, &targets))
        return false;
    if (!targets.paths.count)
        add_notice(&scrape->model, text_copy("No profiled process is running."));
    return read_targets(request, &targets, scrape);
}

// Reads those that have ended since the first scrape too.
static bool read_again(const struct request *request, const struct scrape *first,
                       struct scrape *second) {
    struct fleet *fleet = &request->service->fleet;
    fleet_refresh(fleet);
    struct targets targets = {0};
    fleet_select(fleet, request->choice, &targets);
    for (size_t i = 0; i < fleet->processes.count; i++) {
        const struct fleet_process *process = &fleet->processes.items[i];
        if (process->started_unix_ns >= first->unix_ns &&
            fleet_matches(fleet, process, request->choice))
            fleet_add_target(process, &targets);
    }
    size_t gone = 0;
    for (size_t i = 0; i < first->model.processes.count; i++) {
        const struct fleet_process *process =
            fleet_find(fleet, process_key_of(&first->model.processes.items[i].header));
        if (process) fleet_add_target(process, &targets);
        gone += !process;
    }
    if (!read_targets(request, &targets, second)) return false;
    if (gone)
        add_notice(&second->model, text_format("Processes that are left out, since their profiles "
                                               "were deleted or replaced meanwhile: %zu.",
                                               gone));
    return true;
}

static int by_key(const void *a, const void *b) {
    return COMPARE(((const struct reading *)a)->key, ((const struct reading *)b)->key);
}

// Drops the sites that have not changed.
static void subtract(reading_list *readings, reading_list *earlier) {
    SORT(*earlier, by_key);
    size_t kept = 0;
    for (size_t i = 0; i < readings->count; i++) {
        struct reading reading = readings->items[i];
        const struct reading *before =
            earlier->count
                ? bsearch(&reading, earlier->items, earlier->count, sizeof reading, by_key)
                : NULL;
        bool has_changed = false;
        for (size_t view = 0; view < GO_VIEWS; view++) {
            struct pprof_value *value = &reading.sample.values[view];
            if (before) value->objects -= before->sample.values[view].objects;
            if (before) value->bytes -= before->sample.values[view].bytes;
            has_changed |= value->objects || value->bytes;
        }
        if (has_changed) readings->items[kept++] = reading;
    }
    readings->count = kept;
}

static void add_samples(struct scrape *scrape, ledger_entries *ledger,
                        struct pprof_profile *profile) {
    profile->time_unix_ns = scrape->unix_ns;
    char *notice = count_readings(&scrape->readings, ledger, profile);
    if (notice) add_notice(&scrape->model, notice);
}

static bool collect_change(const struct request *request, struct scrape *scrape,
                           struct pprof_profile *profile) {
    struct scrape first = {0};
    uint64_t start_ns = clock_now_ns(CLOCK_MONOTONIC);
    bool is_sound = read_running(request, &first);
    if (is_sound) child_sleep((unsigned)request->seconds);
    profile->duration_ns = clock_now_ns(CLOCK_MONOTONIC) - start_ns;
    is_sound = is_sound && read_again(request, &first, scrape);
    ledger_entries ledger = {0};
    subtract(&scrape->readings, &first.readings);
    add_samples(scrape, &ledger, profile);
    free(ledger.items);
    scrape_free(&first);
    return is_sound;
}

static bool collect_totals(const struct request *request, struct scrape *scrape,
                           struct pprof_profile *profile) {
    struct service *service = request->service;
    uint64_t section = hash_word(hash_text(0, request->choice.program), request->choice.pid);
    ledger_entries ledger = ledger_take(service->ledger, section);
    fleet_refresh(&service->fleet); // the child that we waited for may have seen newer processes
    bool is_sound = read_running(request, scrape);
    if (is_sound) {
        add_samples(scrape, &ledger, profile);
        is_sound =
            ledger_put(service->ledger, section, &ledger,
                       request->choice.pid ? PID_REMEMBERED_SECONDS : REMEMBERED_SECONDS) ||
            exchange_refuse(request->exchange, HTTP_FAILED,
                            "there are too many sites to remember. Ask for ?program= or ?pid=");
    }
    free(ledger.items);
    return is_sound;
}

static void answer(struct service *service, struct exchange *exchange, struct kind kind) {
    struct request request = {.service = service, .exchange = exchange};
    if (!read_request(&request)) return;
    struct scrape scrape = {0};
    struct pprof_profile profile = {.model = &scrape.model,
                                    .view_count = GO_VIEWS,
                                    .default_view = kind.default_view,
                                    .has_stable_addresses = true};
    bool is_sound =
        (request.seconds ? collect_change : collect_totals)(&request, &scrape, &profile);
    if (is_sound && request.wants_text) {
        pprof_write_text(exchange->out, &profile);
    } else if (is_sound) {
        exchange->reply.type = "application/octet-stream";
        exchange->reply.disposition = request.seconds ? kind.delta_disposition : kind.disposition;
        pprof_write(exchange->out, &profile);
    }
    free(profile.samples.items);
    scrape_free(&scrape);
}

void answer_heap(struct service *service, struct exchange *exchange) {
    answer(service, exchange,
           (struct kind){.default_view = VIEW_COUNT,
                         .disposition = "attachment; filename=\"heap\"",
                         .delta_disposition = "attachment; filename=\"heap-delta\""});
}

void answer_allocs(struct service *service, struct exchange *exchange) {
    answer(service, exchange,
           (struct kind){.default_view = VIEW_TOTAL,
                         .disposition = "attachment; filename=\"allocs\"",
                         .delta_disposition = "attachment; filename=\"allocs-delta\""});
}
