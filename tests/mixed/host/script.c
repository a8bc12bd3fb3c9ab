// Chooses each step, among those that a correct program may take where the script is.
#include "tests/mixed/host/script.h"

#include <time.h>
#include <unistd.h>

enum { MOST_DEPTH = 3, LINGER_US = 4000 };
enum { ROOM = 1, DEPTH = 2, SIGNALS = 4, LOADER = 8, FIBER = 16, NESTS = ROOM | DEPTH };

// clang-format off
#define STEP(function, weight, needs) {#function "\n", function, weight, needs}
// clang-format on

static struct step {
    const char *line;
    void (*take)(struct script *script);
    unsigned weight;
    unsigned needs;
} steps[] = {
    STEP(allocate_one, 2, 0),
    STEP(allocate_many_ways, 3, 0),
    STEP(allocate_one_way, 4, 0),
    STEP(free_some, 1, 0),
    STEP(map_pages, 1, 0),
    STEP(run_thread, 4, NESTS),
    STEP(start_thread, 2, NESTS),
    STEP(join_threads, 1, NESTS),
    STEP(run_fiber, 3, NESTS),
    STEP(resume_fiber, 2, NESTS),
    STEP(move_fiber, 1, NESTS),
    STEP(yield, 4, FIBER),
    STEP(run_handler, 2, NESTS | SIGNALS),
    STEP(run_under_timer, 1, ROOM | SIGNALS),
    STEP(run_plugin, 2, NESTS | LOADER),
    STEP(fork_child, 3, NESTS),
    STEP(spawn_child, 1, NESTS),
    STEP(fail_to_exec, 1, ROOM),
};
enum { STEPS = sizeof steps / sizeof *steps };

// Each image leaves some steps out and favours others. An even mix would seldom give a long run of
// a few kinds, or a long time without allocating. The first step is always possible.
void choose_weights(uint64_t seed) {
    static const unsigned factors[] = {0, 1, 1, 4};
    for (int i = 1; i < STEPS; i++) steps[i].weight *= factors[next_random(&seed) % 4];
}

unsigned choose_length(struct script *script) {
    static const unsigned most[MOST_DEPTH + 1] = {20, 7, 4, 3};
    return 1 + pick(script, most[script->depth < MOST_DEPTH ? script->depth : MOST_DEPTH]);
}

struct script inner_script(struct script *outer) {
    struct script inner = {.random = next_random(&outer->random),
                           .depth = outer->depth + 1,
                           .is_early = outer->is_early,
                           .is_in_handler = outer->is_in_handler,
                           .has_company = !is_alone(outer)};
    inner.steps = choose_length(&inner);
    // A last script that has no steps left hands the end on.
    inner.is_last = outer->is_last && !outer->steps;
    return inner;
}

bool is_alone(const struct script *script) {
    for (int i = 0; i < MOST_THREADS; i++)
        if (script->threads[i]) return false;
    return !script->has_company;
}

static const struct step *choose_step(struct script *script) {
    unsigned has = (script->is_cramped ? 0 : ROOM) | (script->depth < MOST_DEPTH ? DEPTH : 0) |
                   (script->is_in_handler ? 0 : SIGNALS) | (script->is_early ? 0 : LOADER) |
                   (script->own_fiber ? FIBER : 0);
    const struct step *chosen = steps;
    unsigned sum = 0;
    for (const struct step *step = steps; step < steps + STEPS; step++) {
        if (!step->weight || step->needs & ~has) continue;
        sum += step->weight;
        if (pick(script, sum) < step->weight) chosen = step;
    }
    return chosen;
}

// Draws a step out, asleep or awake, so that an attach can arrive in the midst of any nest of
// steps.
static void linger(const struct script *script) {
    if (!image.lingers || !image.is_first) return;
    if (script->random % 4) {
        usleep(LINGER_US);
    } else {
        for (clock_t end = clock() + LINGER_US; clock() < end;) continue;
    }
}

SITE void play(struct script *script) {
    for (; script->steps; script->steps--) {
        const struct step *step = choose_step(script);
        if (image.is_first && !script->depth)
            REQUIRE(write(STDOUT_FILENO, step->line, strlen(step->line)) > 0);
        linger(script);
        step->take(script);
        ADD(image.digest, next_random(&script->random));
    }
    bool is_last = script->is_last;
    script->is_last = false;
    join_threads(script);
    finish_fibers(script);
    script->is_last = is_last;
    if (is_last) end_process(script);
}
