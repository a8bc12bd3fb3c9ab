#include "tests/scan/made_scan.h"

#include "sampler/format/tally.h"
#include "tests/support/support.h"

enum { KIB = 1024, MIB = KIB * KIB, SITES = 3, SESSION_SITE = 2 };

static struct model *make_model(double interval_bytes) {
    static const char *const functions[] = {"main", "retry", "handle", "xmalloc", "open_session"};
    static const uint32_t nodes[][2] = {{NONE, 0}, {0, 2}, {1, 3}, {0, 1}, {3, 2}, {4, 3}, {0, 4}};
    static const uint32_t site_nodes[SITES] = {2, 5, 6};
    struct model *model = zeroed(1, sizeof *model);
    model->sums.max_interval_bytes = interval_bytes;
    PUSH(model->processes, (struct process){.program = 0});
    PUSH(model->modules, (struct module){.path = "/bin/server"});
    for (uint32_t i = 0; i < COUNT_OF(functions); i++)
        PUSH(model->frames, (struct frame){.function = functions[i],
                                           .symbol = functions[i],
                                           .file = "server.c",
                                           .line = 10 * (i + 1),
                                           .inlined_into = NONE,
                                           .address = i});
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        PUSH(model->nodes, (struct node){.caller = nodes[i][0], .frame = nodes[i][1]});
    for (size_t i = 0; i < SITES; i++) PUSH(model->sites, (struct site){.node = site_nodes[i]});
    return model;
}

static struct hs_tally tally_of(double bytes, double interval_bytes) {
    double count = bytes / KIB, samples = interval_bytes ? bytes / interval_bytes : count;
    return (struct hs_tally){bytes, count, bytes * interval_bytes, samples,
                             count * interval_bytes / KIB};
}

static void add_sites(struct scanned_process *process, double interval_bytes) {
    struct found_site sites[SITES] = {
        {.states[LOST_DIRECTLY] = tally_of(2 * MIB, interval_bytes), .path_root = NONE},
        {.site = 1, .states[LOST_INDIRECTLY] = tally_of(MIB, interval_bytes), .path_root = NONE},
        {.site = 2, .states[REACHABLE] = tally_of(8 * MIB, interval_bytes), .pinned_bytes = MIB}};
    PUSH(sites[SESSION_SITE].held_by, (struct site_share){0, 8 * MIB});
    PUSH(sites[SESSION_SITE].path, (struct path_step){NULL, 64 * KIB, 16, 1});
    PUSH(sites[SESSION_SITE].path, (struct path_step){"Session", KIB, 800, 3});
    for (uint32_t i = 0; i < SITES; i++) {
        PUSH(process->findings.sites, sites[i]);
        PUSH(process->model_sites, i);
    }
}

static struct scanned_process make_process(uint32_t pid, double interval_bytes) {
    struct scanned_process process = {
        .findings = {.pid = pid,
                     .command = "server --port 80",
                     .allocator = "glibc 2.36",
                     .paused_ns = 3000000,
                     .has_every_block = true,
                     .has_requested_sizes = interval_bytes == 0,
                     .has_profile = interval_bytes >= 0,
                     .states = {{2 * MIB, 2048}, {MIB, 1024}, {0, 0}, {9 * MIB, 8130}},
                     .knows_free_memory = true,
                     .free_bytes = 4 * MIB,
                     .pinned_bytes = MIB}};
    struct findings *found = &process.findings;
    PUSH(found->roots, (struct found_root){"sessions", "server", ROOT_GLOBAL, {8 * MIB, 8129}});
    PUSH(found->roots, (struct found_root){HOSTILE_NAME, "thread 7", ROOT_STACK, {MIB, 1}});
    PUSH(found->classes, (struct block_class){"Session", 0, {8128 * KIB, 8128}, {0, 0}});
    PUSH(found->classes, (struct block_class){NULL, KIB, {3 * MIB, 3072}, {3 * MIB, 3072}});
    PUSH(found->classes, (struct block_class){HOSTILE_NAME, 0, {MIB, 1}, {0, 0}});
    PUSH(found->classes, (struct block_class){NULL, 0, {64 * KIB, 1}, {0, 0}});
    PUSH(found->holders, (struct holder){NONE, 0, NULL, 64 * KIB, NONE, {64 * KIB, 1}, 8 * MIB});
    PUSH(found->holders,
         (struct holder){
             0, 0, "Session", KIB, found->has_profile ? 2 : NONE, {8128 * KIB, 8128}, 8128 * KIB});
    PUSH(found->holders, (struct holder){NONE, 1, HOSTILE_NAME, MIB, NONE, {MIB, 1}, MIB});
    if (found->has_profile) add_sites(&process, interval_bytes);
    return process;
}

static struct scanned_site sum_site(const struct scan_summary *summary, uint32_t number,
                                    double interval_bytes) {
    const struct findings *first = &summary->processes.items[0].findings;
    const struct found_site *found = &first->sites.items[number];
    double times = (double)summary->processes.count;
    struct scanned_site site = {.site = number,
                                .max_interval_bytes = interval_bytes,
                                .pinned_bytes = times * found->pinned_bytes,
                                .path = found->path.items,
                                .path_count = found->path.count};
    for (enum block_state state = 0; state < BLOCK_STATES; state++)
        site.states[state] = tally_of(times * found->states[state].bytes, interval_bytes);
    site.lost = site.states[LOST_DIRECTLY];
    hs_tally_add(&site.lost, site.states[LOST_INDIRECTLY]);
    if (number != SESSION_SITE) return site;
    site.path_root = first->roots.items;
    PUSH(site.held_by, (struct root_reference){site.path_root, times * 8 * MIB});
    return site;
}

struct made_scan make_scan(size_t processes, double interval_bytes) {
    struct made_scan scan = {.model = interval_bytes < 0 ? NULL : make_model(interval_bytes)};
    for (uint32_t i = 0; i < processes; i++)
        PUSH(scan.summary.processes, make_process(100 + i, interval_bytes));
    for (uint32_t i = 0; scan.model && i < SITES; i++) {
        struct scanned_site site = sum_site(&scan.summary, i, interval_bytes);
        PUSH(scan.summary.sites, site);
    }
    return scan;
}

char *render_made(renderer *render, const struct made_scan *scan, const char *path) {
    FILE *out = fopen(path, "w");
    ck_assert_ptr_nonnull(out);
    render(out, scan->model,
           &(struct render_options){.scan = &scan->summary,
                                    .columns = 80,
                                    .top = scan->top,
                                    .shows_stacks = scan->shows_stacks});
    ck_assert_int_eq(fclose(out), 0);
    return read_file(path);
}
