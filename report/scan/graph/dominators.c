// The edges are never held twice. Those that lead to a higher number are folded into the
// semidominators at once, and the rest are turned round a slice of targets at a time.
#include "report/scan/graph/dominators.h"

#include "report/base/progress.h"
#include "report/base/words.h"
#include "report/scan/graph/arrays.h"
#include "sampler/os/system.h"

#include <stdlib.h>
#include <string.h>

// A slice is of whole groups of targets, and has about 1/SLICES of the edges.
enum { SLICES = 12, GROUP_SHIFT = 13, GROUP_SIZE = 1 << GROUP_SHIFT, AHEAD = 32, BATCH = 64 };

// In the forest of the nodes that are done: an ancestor, and the least semidominator below that.
struct link {
    uint32_t ancestor;
    uint32_t least;
};

struct edge {
    uint32_t source;
    uint32_t target;
};

struct solver {
    struct graph *graph;
    const struct numbering *numbering;
    uint32_t *semis;
    struct link *links;
    uint64_t *has_edges; // a bit for each node
    size_t *group_edges; // how many lead into each group
    struct edge delayed[AHEAD];
    size_t delayed_count;
};

// It takes effect some calls later, when its target is in the cache. Zeros do nothing.
static void lower_semi_soon(struct solver *solver, struct edge edge) {
    struct edge *due = &solver->delayed[solver->delayed_count++ % AHEAD];
    solver->semis[due->target] = HS_MIN(solver->semis[due->target], due->source);
    *due = edge;
    __builtin_prefetch(&solver->semis[edge.target]);
}

static void renumber_edges(struct solver *solver, uint32_t node, size_t *kept) {
    struct graph *graph = solver->graph;
    const uint32_t *numbers = solver->numbering->numbers;
    uint32_t source = numbers[node];
    size_t start = *kept;
    for (uint32_t edge = graph->first_edges[node], next; edge != NO_EDGE; edge = next) {
        next = edge_after(graph, edge);
        if (edge + AHEAD < graph->edge_count && edge_target(graph, edge + AHEAD) != SPENT_EDGE)
            __builtin_prefetch(&numbers[edge_target(graph, edge + AHEAD)]);
        if (graph->edges[edge] == SPENT_EDGE) continue;
        uint32_t target = numbers[edge_target(graph, edge)];
        if (source > target) {
            graph->edges[(*kept)++] = target;
            solver->group_edges[target >> GROUP_SHIFT]++;
        } else {
            lower_semi_soon(solver, (struct edge){source, target});
        }
    }
    if (*kept == start) return;
    graph->edges[*kept - 1] |= LAST_EDGE;
    solver->has_edges[node / 64] |= UINT64_C(1) << node % 64;
}

static void keep_back_edges(struct solver *solver) {
    struct graph *graph = solver->graph;
    size_t kept = 0;
    for (uint32_t node = 0; node < graph->node_count; node++)
        if (solver->numbering->numbers[node]) renumber_edges(solver, node, &kept);
    for (size_t i = 0; i < AHEAD; i++) lower_semi_soon(solver, (struct edge){0});
    array_free(graph->first_edges);
    graph->first_edges = NULL;
    graph->edges = array_resize(graph->edges, kept, sizeof *graph->edges);
    graph->edge_count = kept;
}

// Copies out the edges into these groups. `ends` has where each group begins, and then ends.
static void gather_slice(const struct solver *solver, uint32_t first_group, uint32_t group_count,
                         size_t *ends, struct edge *slice) {
    const uint32_t *edge = solver->graph->edges;
    for (uint32_t word = 0; word <= solver->graph->node_count / 64; word++)
        for (uint64_t bits = solver->has_edges[word]; bits; bits &= bits - 1) {
            uint32_t node = word * 64 + (uint32_t)__builtin_ctzll(bits);
            do {
                uint32_t target = *edge & ~LAST_EDGE;
                uint32_t group = (target >> GROUP_SHIFT) - first_group;
                if (group < group_count)
                    slice[ends[group]++] = (struct edge){solver->numbering->numbers[node], target};
            } while (!(*edge++ & LAST_EDGE));
        }
}

// Moves an edge's source up the forest of the nodes past `floor`, and lowers its target's
// semidominator by what it passes. This halves the path, and so needs no stack.
static void climb_once(struct solver *solver, struct edge *edge, uint32_t floor) {
    struct link *link = &solver->links[edge->source];
    if (link->ancestor > floor) {
        struct link above = solver->links[link->ancestor];
        *link = (struct link){above.ancestor, HS_MIN(link->least, above.least)};
    }
    solver->semis[edge->target] = HS_MIN(solver->semis[edge->target], link->least);
    edge->source = link->ancestor;
}

// Climbs out of the groups that are done. Many edges go in step, so that their misses overlap.
// Returns how many have further to go, and leaves those first.
static size_t climb_to_group(struct solver *solver, struct edge *edges, size_t count,
                             uint32_t floor) {
    const struct link *links = solver->links;
    struct edge batch[BATCH];
    size_t taken = 0, kept = 0, length = 0;
    while (taken < count || length) {
        while (taken < count && length < BATCH) batch[length++] = edges[taken++];
        for (size_t i = 0; i < length; i++) __builtin_prefetch(&links[batch[i].source]);
        for (size_t i = 0; i < length; i++)
            __builtin_prefetch(&links[links[batch[i].source].ancestor]);
        size_t left = 0;
        for (size_t i = 0; i < length; i++) {
            struct edge edge = batch[i];
            if (edge.source > floor) climb_once(solver, &edge, floor);
            if (edge.source > floor)
                batch[left++] = edge;
            else if (edge.source > edge.target)
                edges[kept++] = edge;
        }
        length = left;
    }
    return kept;
}

// Sorts a group's edges in place, by falling target.
static void sort_group(struct edge *edges, size_t count) {
    uint32_t next[GROUP_SIZE], ends[GROUP_SIZE] = {0}, total = 0;
    for (size_t i = 0; i < count; i++) ends[~edges[i].target % GROUP_SIZE]++;
    for (size_t key = 0; key < GROUP_SIZE; key++) {
        next[key] = total;
        ends[key] = total += ends[key];
    }
    for (size_t key = 0; key < GROUP_SIZE; key++)
        while (next[key] < ends[key]) {
            struct edge edge = edges[next[key]];
            uint32_t place = next[~edge.target % GROUP_SIZE]++;
            if (~edge.target % GROUP_SIZE == key) continue;
            edges[next[key]] = edges[place];
            edges[place] = edge;
        }
}

static void solve_group(struct solver *solver, uint32_t group, struct edge *edges, size_t count) {
    const struct numbering *numbering = solver->numbering;
    uint32_t low = HS_MAX(group << GROUP_SHIFT, numbering->root_count + 1);
    uint32_t end = HS_MIN((group + 1) << GROUP_SHIFT, numbering->count);
    count = climb_to_group(solver, edges, count, end - 1);
    if (count) sort_group(edges, count);
    size_t i = 0;
    for (uint32_t node = end; node-- > low;) {
        for (; i < count && edges[i].target == node; i++)
            while (edges[i].source > node) climb_once(solver, &edges[i], node);
        solver->links[node] = (struct link){numbering->parents[node], solver->semis[node]};
    }
}

// Solves the groups below `end`, as many as make a slice. Returns the lowest.
static uint32_t solve_slice(struct solver *solver, uint32_t end) {
    size_t most = HS_MAX(solver->graph->edge_count / SLICES, solver->numbering->count);
    size_t count = solver->group_edges[end - 1];
    uint32_t first = end - 1;
    while (first > 0 && count + solver->group_edges[first - 1] <= most)
        count += solver->group_edges[--first];
    struct edge *slice = array_new(count, sizeof *slice);
    size_t *ends = zeroed(end - first, sizeof *ends);
    for (uint32_t group = first + 1; group < end; group++)
        ends[group - first] = ends[group - first - 1] + solver->group_edges[group - 1];
    if (count) gather_slice(solver, first, end - first, ends, slice);
    for (uint32_t group = end; group-- > first;) {
        size_t edge_count = solver->group_edges[group];
        solve_group(solver, group, slice + ends[group - first] - edge_count, edge_count);
    }
    free(ends);
    array_free(slice);
    return first;
}

// Each root stands for the virtual one here. The least that can be a block's semidominator is one
// that was searched later than its own, if any can.
static uint32_t *find_semidominators(struct graph *graph, const struct numbering *numbering) {
    uint32_t group_count = (numbering->count >> GROUP_SHIFT) + 1;
    struct solver solver = {.graph = graph,
                            .numbering = numbering,
                            .semis = array_new(numbering->count, sizeof(uint32_t)),
                            .links = array_new(numbering->count, sizeof(struct link)),
                            .has_edges = array_new(graph->node_count / 64 + 1, sizeof(uint64_t)),
                            .group_edges = zeroed(group_count, sizeof(size_t))};
    memcpy(solver.semis, numbering->parents, numbering->count * sizeof(uint32_t));
    keep_back_edges(&solver);
    for (uint32_t end = group_count; end > 0; end = solve_slice(&solver, end))
        progress_show("finding what retains what,",
                      say_percent(group_count - end, group_count).text);
    array_free(graph->edges);
    graph->edges = NULL;
    array_free(solver.links);
    array_free(solver.has_edges);
    free(solver.group_edges);
    return solver.semis;
}

// Myers's skew-binary jumps, which reach any ancestor in a logarithmic number of steps.
struct jump {
    uint32_t target;
    uint32_t depth;
};

static struct jump jump_below(const struct jump *jumps, uint32_t parent) {
    struct jump near = jumps[parent], far = jumps[near.target];
    bool is_even = near.depth - far.depth == far.depth - jumps[far.target].depth;
    return (struct jump){is_even ? far.target : parent, near.depth + 1};
}

// Parents turn into dominators, and semidominators into sharers, as each node is passed.
struct dominators dominators_find(struct graph *graph, struct numbering *numbering) {
    struct dominators tree = {numbering->parents, find_semidominators(graph, numbering)};
    numbering->parents = NULL;
    struct jump *jumps = array_new(numbering->count, sizeof *jumps);
    for (uint32_t root = 1; root <= numbering->root_count; root++) jumps[root].depth = 1;
    for (uint32_t node = numbering->root_count + 1, root = 0; node < numbering->count; node++) {
        while (node >= numbering->root_ends[root]) root++;
        uint32_t semi = tree.sharers[node], above = tree.immediate[node];
        tree.sharers[node] = semi < flip_root(numbering, root) ? semi : tree.sharers[above];
        while (above > semi)
            above = jumps[above].target > semi ? jumps[above].target : tree.immediate[above];
        tree.immediate[node] = above;
        jumps[node] = jump_below(jumps, above);
    }
    array_free(jumps);
    return tree;
}

void dominators_free(struct dominators *dominators) {
    array_free(dominators->immediate);
    array_free(dominators->sharers);
}
