// The page's leak suspects, as `heapsieve leaks` finds them.
#include "report/render/leaks.h"
#include "report/base/text.h"
#include "report/render/html/data.h"

// Of one list. Many processes share a budget for their own lists.
enum { MOST_SUSPECTS = 50, FEWEST_SUSPECTS = 3, SUSPECTS_OF_PROCESSES = 2000 };

static void put_estimate(struct json *json, const char *name, double bytes,
                         struct interval interval) {
    json_begin_object(json, name);
    json_put_number(json, "bytes", bytes);
    json_put_number(json, "low", interval.low);
    json_put_number(json, "high", interval.high);
    json_end_object(json);
}

static void put_suspect(struct json *json, const struct model *model,
                        const struct suspect_group *group) {
    const struct suspect *suspect = &group->sum;
    const struct growth *growth = &suspect->growth;
    json_begin_object(json, NULL);
    json_put_string(json, "verdict", verdict_label(growth->verdict));
    put_page_string(json, "title", suspect_title(suspect));
    put_text_member(json, "advice", suspect_advice(model, suspect));
    json_put_number(json, "process", suspect->process);
    json_put_number(json, "processes", (double)group->members.count);
    put_text_member(json, "workers", describe_workers(model, group));
    json_put_string(json, "verb", holding_verb(group));
    PUT_LIST(json, "sites", suspect->stacks.count,
             json_put_number(json, NULL, suspect->stacks.items[i].site));
    json_put_number(json, "firstShare", suspect->stacks.count ? suspect->stacks.items[0].share : 0);
    json_put_number(json, "isMapping", suspect->kind == SUSPECT_MAPPING);
    json_put_number(json, "freedAtExit", growth->is_freed_at_exit);
    json_put_number(json, "mostBytes", suspect->most_bytes);
    put_estimate(json, "live", suspect->sums.views[VIEW_LIVE].bytes,
                 sums_interval(&suspect->sums, VIEW_LIVE));
    put_estimate(json, "rate", growth->bytes_per_second, growth->rate);
    json_end_object(json);
}

static void put_findings(struct json *json, const char *name, const struct leaks *leaks,
                         size_t first_notice, size_t most) {
    suspect_groups groups = group_suspects(leaks);
    size_t count = groups.count;
    open_table(json, name, count);
    put_text_member(json, "answer", describe_answer(leaks));
    put_text_member(json, "account", leaks->model->is_filtered ? NULL : describe_account(leaks));
    PUT_LIST(json, "notices", leaks->notices.count - first_notice,
             put_page_string(json, NULL, leaks->notices.items[first_notice + i]));
    PUT_LIST(json, "suspects", count < most ? count : most,
             put_suspect(json, leaks->model, &groups.items[i]));
    suspect_groups_free(&groups);
    json_end_object(json);
}

static void put_process_findings(struct json *json, const struct leaks *leaks, size_t process) {
    size_t most = FEWEST_SUSPECTS + SUSPECTS_OF_PROCESSES / leaks->model->processes.count;
    struct leaks own = leaks_of_process(leaks, (uint32_t)process);
    put_findings(json, NULL, &own, 0, most < MOST_SUSPECTS ? most : MOST_SUSPECTS);
    free(own.suspects.items);
}

void put_page_leaks(struct json *json, const struct model *model,
                    const struct render_options *options) {
    if (options->is_one_epoch) return; // the live sums no longer continue the histories
    struct leak_options leak_options = {0};
    if (options->alloc_fns) leak_options.alloc_fns = *options->alloc_fns;
    struct leaks leaks = leaks_find(model, &leak_options);
    put_findings(json, "leaks", &leaks, model->notices.count, MOST_SUSPECTS);
    if (model->processes.count > 1)
        PUT_LIST(json, "processLeaks", model->processes.count,
                 put_process_findings(json, &leaks, i));
    leaks_free(&leaks);
}
