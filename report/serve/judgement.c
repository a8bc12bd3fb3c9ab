#include "report/serve/judgement.h"

#include "report/analyse/blind_spot.h"
#include "report/analyse/hotspots.h"
#include "report/analyse/pools.h"
#include "report/base/text.h"
#include "report/leaks/leaks.h"
#include "report/model/labels.h"
#include "report/model/merge.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Takes the text.
static void put_text(char field[static SITE_TEXT_BYTES], char *text) {
    char *fitted = text_printable(text);
    for (size_t columns = SITE_TEXT_BYTES - 1; strlen(fitted) >= SITE_TEXT_BYTES; columns--) {
        free(fitted);
        fitted = text_fitted(text, columns);
    }
    memcpy(field, fitted, strlen(fitted) + 1);
    free(fitted);
    free(text);
}

static uint32_t blamed_frame(const struct leaks *leaks, uint32_t site) {
    uint32_t node = leaks->model->sites.items[site].node;
    return node == NONE ? NONE : blamed_position(&leaks->wrappers, node).frame;
}

static void name_site(const struct leaks *leaks, uint32_t site, struct site_name *name) {
    const struct model *model = leaks->model;
    uint32_t blamed = blamed_frame(leaks, site);
    if (blamed == NONE) {
        put_text(name->function,
                 text_copy(stack_end_label(model->sites.items[site].stack_end, false)));
        return;
    }
    const struct frame *frame = &model->frames.items[blamed];
    put_text(name->function, fitted_name(model, frame, SITE_TEXT_BYTES - 1));
    put_text(name->location, frame_place(model, frame));
    name->is_python = frame->is_python;
}

static void name_suspect(const struct leaks *leaks, const struct suspect *suspect,
                         struct site_name *name) {
    if (suspect->kind != SUSPECT_SCATTERED && suspect->stacks.count)
        name_site(leaks, suspect->stacks.items[0].site, name);
    else
        put_text(name->function, text_copy(suspect->kind == SUSPECT_SCATTERED   ? "[many lines]"
                                           : suspect->kind == SUSPECT_ALLOCATOR ? "[allocator]"
                                                                                : "[not heap]"));
}

static void list_live_sites(const struct leaks *leaks, uint32_t process, struct site_figure *top) {
    const struct model *model = leaks->model;
    struct index lines = {0};
    ranking order = {0}; // each line, by its first site
    for (size_t i = 0; i < model->parts.count; i++) {
        const struct site_part *part = &model->parts.items[i];
        if (part->process != process) continue;
        uint32_t line;
        if (number_line(&lines, model, blamed_frame(leaks, part->site),
                        model->sites.items[part->site].stack_end, &line))
            PUSH(order, (struct ranked){.index = part->site});
        if (line < order.count) order.items[line].weight += part->sums.views[VIEW_LIVE].bytes;
    }
    ranking_sort(&order);
    for (size_t i = 0; i < order.count && i < JUDGED_SITES && order.items[i].weight >= 1; i++) {
        name_site(leaks, order.items[i].index, &top[i].name);
        top[i].value = order.items[i].weight;
    }
    free(order.items);
    index_free(&lines);
}

// The standing if no suspect says otherwise. Other processes of the model have no bearing on it.
static void judge_sight(const struct leaks *own, uint32_t number, struct judgement *judgement) {
    struct model alone = *own->model;
    struct process *process = alone.processes.items += number;
    alone.processes.count = 1;
    alone.lacks_profiles = false;
    alone.allocated_bytes = process->header.allocated_bytes;
    alone.samples = process->header.samples;
    alone.dropped_samples = process->header.dropped_samples;
    judgement->is_blind = blind_spot(&alone, VIEW_LIVE);
    bool can_tell = own->accounts.count && !missed_allocations(&alone, VIEW_LIVE);
    judgement->standing = can_tell ? STANDING_STEADY : STANDING_UNKNOWN;
}

static void weigh_suspects(const struct leaks *own, struct judgement *judgement) {
    for (size_t i = 0, named = 0; i < own->suspects.count; i++) {
        const struct suspect *suspect = &own->suspects.items[i];
        double rate = suspect->growth.bytes_per_second;
        enum standing standing = STANDING_STEADY;
        switch (suspect->growth.verdict) {
        case VERDICT_GROWING:
            standing = STANDING_GROWING;
            judgement->bytes_per_second += rate;
            if (suspect->kind != SUSPECT_LINE && suspect->kind != SUSPECT_SCATTERED)
                judgement->outside_bytes_per_second += rate;
            if (named == JUDGED_SUSPECTS) break;
            name_suspect(own, suspect, &judgement->growing[named].name);
            judgement->growing[named++].value = rate;
            break;
        case VERDICT_UNSURE:
            standing = STANDING_UNSURE;
            judgement->unsure_bytes_per_second += rate;
            break;
        case VERDICT_UNKNOWN: standing = STANDING_UNKNOWN; break;
        default: break;
        }
        if (standing < judgement->standing) judgement->standing = standing;
    }
}

static bool write_judgement(const struct leaks *leaks, uint32_t process, int descriptor) {
    struct judgement judgement;
    memset(&judgement, 0, sizeof judgement); // the padding too
    judgement.key = process_key_of(&leaks->model->processes.items[process].header);
    struct leaks own = leaks_of_process(leaks, process);
    judge_sight(&own, process, &judgement);
    if (leaks->examinations.items[process].blind_spot) judgement.standing = STANDING_UNKNOWN;
    weigh_suspects(&own, &judgement);
    list_live_sites(leaks, process, judgement.live);
    free(own.suspects.items);
    return write(descriptor, &judgement, sizeof judgement) == sizeof judgement;
}

bool write_judgements(const struct targets *targets, directory_list symbols, int descriptor) {
    struct model model = {0};
    bool is_written = true;
    if (targets->paths.count && model_load_detailed(&model, targets, symbols)) {
        struct leak_options options = {0};
        pass_over_pools(&model, &options.alloc_fns);
        struct leaks leaks = leaks_find(&model, &options);
        for (uint32_t i = 0; is_written && i < model.processes.count; i++)
            is_written = write_judgement(&leaks, i, descriptor);
        leaks_free(&leaks);
    }
    model_free(&model);
    return is_written;
}
