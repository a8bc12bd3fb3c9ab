#include "report/serve/page.h"

#include "report/analyse/pools.h"
#include "report/model/merge.h"
#include "report/render/formats.h"
#include "report/serve/choice.h"

// The link to a process must outlast it, and by then we may know only the pid that it knew.
static bool choose_one(const struct fleet *fleet, struct exchange *exchange, uint64_t started_ns,
                       struct targets *targets, enum view *view) {
    struct fleet_choice choice;
    if (!read_choice(exchange, &choice)) return false;
    for (size_t i = 0; i < fleet->processes.count; i++) {
        const struct fleet_process *process = &fleet->processes.items[i];
        if (process->started_unix_ns != started_ns || process->own_pid != choice.pid) continue;
        if (!process->is_running) *view = VIEW_PEAK;
        if (fleet_add_target(process, targets)) return true;
    }
    return exchange_refuse(exchange, HTTP_NOT_FOUND, "no such process has a profile here. See /");
}

static void put_page(const struct service *service, struct exchange *exchange,
                     const struct targets *targets, enum view view) {
    struct model model;
    struct string_pool alloc_fns = {0};
    if (model_load_detailed(&model, targets, service->symbols)) {
        pass_over_pools(&model, &alloc_fns);
        exchange->reply.type = HTML_TEXT;
        render_html(exchange->out, &model,
                    &(struct render_options){.view = view, .alloc_fns = &alloc_fns});
    } else {
        exchange_refuse(exchange, HTTP_FAILED, "the profile cannot be read. serve has logged why.");
    }
    model_free(&model);
}

void answer_page(struct service *service, struct exchange *exchange) {
    uint64_t started_ns;
    if (!read_number(exchange, "started", UINT64_MAX, &started_ns)) return;
    struct targets targets = {0};
    enum view view = VIEW_LIVE;
    if (started_ns ? choose_one(&service->fleet, exchange, started_ns, &targets, &view)
                   : choose_targets(service, exchange, &targets))
        put_page(service, exchange, &targets, view);
    targets_free(&targets);
}
