#include "report/analyse/epoch_filter.h"

#include "report/analyse/delta.h"
#include "report/base/error.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/model/details.h"
#include "report/model/notices.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NAMES_LISTED = 20 };

struct choice {
    const char *name;
    bool is_mark; // some mark has this name
};

static bool is_chosen(struct choice choice, const struct process *process, size_t index) {
    bool is_open = index == process->epochs.count;
    if (choice.is_mark) return !is_open && strcmp(epoch_name(process, index), choice.name) == 0;
    if (strcmp(choice.name, OPEN_EPOCH) == 0) return is_open;
    char *end;
    return strtoull(choice.name, &end, 10) == index + 1 && !*end;
}

static size_t count_chosen(const struct model *model, struct choice choice) {
    size_t count = 0;
    for (size_t i = 0; i < model->processes.count; i++)
        for (size_t j = 0; j <= model->processes.items[i].epochs.count; j++)
            count += is_chosen(choice, &model->processes.items[i], j);
    return count;
}

static bool complain_of_name(const struct model *model, const char *name) {
    struct string_pool names = {0};
    for (size_t i = 0; i < model->processes.count; i++)
        for (size_t j = 0; j < model->processes.items[i].epochs.count; j++)
            intern(&names, epoch_name(&model->processes.items[i], j));
    char *list = NULL;
    for (size_t i = 0; i < names.strings.count && i <= MOST_NAMES_LISTED; i++)
        text_append(&list, "%s, ", i < MOST_NAMES_LISTED ? names.strings.items[i] : "...");
    if (list)
        complain("no epoch is named %s. There are: %sand " OPEN_EPOCH ".", name, list);
    else
        complain("no epoch is named %s, since no mark was made. To make one: heapsieve control PID "
                 "mark NAME",
                 name);
    free(list);
    string_pool_free(&names);
    return false;
}

size_t epoch_of(const struct process *process, const struct sample *sample) {
    size_t low = 0, high = process->epochs.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct epoch *epoch = &process->epochs.items[middle];
        // A block's time may be a little old, but its place in the stream of bytes is not.
        if (sample->born_ns > epoch->end_ns || sample->position > epoch->allocated_bytes)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void clear_live(struct model *model) {
    const struct hs_tally none = {0};
    model->sums.views[VIEW_LIVE] = none;
    for (size_t i = 0; i < model->processes.count; i++)
        model->processes.items[i].sums.views[VIEW_LIVE] = none;
    for (size_t i = 0; i < model->sites.count; i++)
        model->sites.items[i].sums.views[VIEW_LIVE] = none;
    for (size_t i = 0; i < model->parts.count; i++)
        model->parts.items[i].sums.views[VIEW_LIVE] = none;
}

static void add_live(struct model *model, const struct sample *sample) {
    double bytes = sample_weight_bytes(sample);
    struct sums more = {.views[VIEW_LIVE] = {bytes, sample->count,
                                             bytes * bytes * (1 - 1.0 / sample->count), 1,
                                             sample->count * (sample->count - 1.0)}};
    struct site_part *part = &model->parts.items[sample->part];
    sums_add(&part->sums, &more);
    sums_add(&model->sites.items[part->site].sums, &more);
    sums_add(&model->processes.items[part->process].sums, &more);
    sums_add(&model->sums, &more);
}

static void check_unrecorded(struct model *model) {
    double bytes = model->sums.views[VIEW_LIVE].bytes;
    bool may_lack = false;
    for (size_t i = 0; i < model->processes.count; i++)
        may_lack |= (model->processes.items[i].header.notices &
                     (HS_NOTICE_NO_DETAILS | HS_NOTICE_SIZE_LIMIT | HS_NOTICE_CANNOT_GROW)) != 0;
    for (size_t i = 0; i < model->live_samples.count; i++)
        bytes -= sample_weight_bytes(&model->live_samples.items[i]);
    if (may_lack && (double)model->live_samples.count < model->sums.views[VIEW_LIVE].samples &&
        bytes > 0)
        add_notice(model, text_format("%s of the live bytes found no room for a record of their "
                                      "birth, so they are in no epoch. Raise HEAPSIEVE_MAX_SIZE.",
                                      say_percent(bytes, model->sums.views[VIEW_LIVE].bytes).text));
}

bool keep_epoch(struct model *model, const char *name) {
    struct choice choice = {name, true};
    choice.is_mark = count_chosen(model, choice);
    size_t count = count_chosen(model, choice);
    if (!count) return complain_of_name(model, name);
    add_notice(model, count == 1
                          ? text_format("Live figures are only of what epoch %s allocated.", name)
                          : text_format("Live figures are only of what the %zu epochs named %s "
                                        "allocated. For one, give its number in `stats`.",
                                        count, name));
    check_unrecorded(model);
    clear_live(model);
    for (size_t i = 0; i < model->live_samples.count; i++) {
        const struct sample *sample = &model->live_samples.items[i];
        const struct process *process =
            &model->processes.items[model->parts.items[sample->part].process];
        if (is_chosen(choice, process, epoch_of(process, sample))) add_live(model, sample);
    }
    return true;
}
