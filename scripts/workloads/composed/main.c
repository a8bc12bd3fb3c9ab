// Acts out the workload that a seed stands for, and prints its exact truth as one line of JSON.
// Then it exits, kills itself, or waits for the end of its input, as the truth's `ending` says.
// usage: composed SEED | --families | --variables SEED
#include "../clock.h"
#include "plan.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct lane {
    int index, tick, last_tick;
    double late_seconds;
};

static struct plan plan;
static struct lane lanes[MAX_LANES];
static double start_ns;

// Returns the seconds by which that time has already passed.
static double sleep_until(double seconds) {
    double due_ns = start_ns + seconds * 1e9, late_ns = clock_ns(CLOCK_MONOTONIC) - due_ns;
    struct timespec due = {(time_t)(due_ns / 1e9), (long)fmod(due_ns, 1e9)};
    if (late_ns < 0) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    return fmax(late_ns, 0) / 1e9;
}

static void *run_lane(void *argument) {
    struct lane *lane = argument;
    truth_enter_thread();
    for (; lane->tick < lane->last_tick; lane->tick++) {
        double step = 1.0 / plan.ticks, due = (lane->tick - lane->tick % plan.clump) * step;
        double late = sleep_until(due * plan.seconds + (due > plan.pause_at ? plan.pause : 0));
        lane->late_seconds = fmax(lane->late_seconds, late);
        for (int i = 0; i < plan.actor_count; i++)
            if (plan.actors[i].lane == lane->index)
                actor_step(&plan.actors[i], (lane->tick + 1) * step, step);
    }
    return NULL;
}

static void run_load(void) {
    if (plan.lanes == 1) {
        lanes[0].last_tick = plan.ticks;
        run_lane(&lanes[0]);
        return;
    }
    int stride = plan.relay_ticks ? plan.relay_ticks : plan.ticks, count = plan.lanes;
    for (int tick = 0; tick < plan.ticks; tick += stride) {
        pthread_t threads[MAX_LANES];
        for (int i = 0; i < count; i++) {
            lanes[i].index = i;
            lanes[i].last_tick = tick + stride < plan.ticks ? tick + stride : plan.ticks;
            if (pthread_create(&threads[i], NULL, run_lane, &lanes[i])) abort();
        }
        for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    }
}

static void print_truth(uint64_t seed) {
    static char buffer[1 << 16]; // or stdio would allocate one
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    const char *endings[] = {[EXIT] = "exit", [KILL] = "kill", [WAIT] = "wait"};
    double late = 0;
    for (int i = 0; i < plan.lanes; i++) late = fmax(late, lanes[i].late_seconds);
    int threads = plan.lanes == 1 ? 0 : plan.lanes;
    if (plan.relay_ticks) threads *= (plan.ticks + plan.relay_ticks - 1) / plan.relay_ticks;
    printf("{\"seed\": %llu, \"family\": \"%s\", \"ending\": \"%s\", \"steady\": %s, "
           "\"seconds\": %.3f, \"late_seconds\": %.3f, \"threads_started\": %d, ",
           (unsigned long long)seed, plan.family, endings[plan.ending],
           plan.is_steady ? "true" : "false", plan.seconds, late, threads);
    printf("\"records_mappings\": %s, ", plan.records_mappings ? "true" : "false");
    truth_print_totals();
    printf(", \"sites\": [");
    for (int i = 0; i < plan.actor_count; i++) {
        const struct actor *actor = &plan.actors[i];
        printf("%s{\"role\": \"%s\", \"leaked_bytes\": %.0f, \"largest_block\": %.0f, ",
               i ? ", " : "", actor->role, actor->leaks ? actor->held : 0, actor->largest);
        if (actor->is_mapped)
            printf("\"function\": \"map_pages\", ");
        else
            printf("\"function\": \"site_%d\", ", actor->site);
        truth_print_site(actor->site);
        printf("}");
    }
    printf("]}\n");
    fflush(stdout);
}

int main(int argc, char **argv) {
    if (argc == 2 && !strcmp(argv[1], "--families")) {
        for (int i = 0; family_name(i); i++) puts(family_name(i));
        return 0;
    }
    bool wants_variables = argc == 3 && !strcmp(argv[1], "--variables");
    const char *digits = argv[argc - 1];
    if (argc != 2 + wants_variables || !*digits || digits[strspn(digits, "0123456789")]) {
        fprintf(stderr, "usage: composed SEED | --families | --variables SEED\n");
        return 2;
    }
    uint64_t seed = strtoull(digits, NULL, 10);
    plan_make(&plan, seed);
    if (wants_variables) {
        printf("HEAPSIEVE_MMAP=%d\n", plan.records_mappings);
        return 0;
    }
    start_ns = clock_ns(CLOCK_MONOTONIC);
    run_load();
    sleep_until(plan.seconds + plan.pause + plan.tail);
    if (plan.ending == EXIT && plan.is_steady)
        for (int i = 0; i < plan.actor_count; i++)
            if (!plan.actors[i].leaks) actor_free_all(&plan.actors[i]);
    print_truth(seed);
    if (plan.ending == KILL) raise(SIGKILL);
    char byte;
    return plan.ending == WAIT && read(STDIN_FILENO, &byte, 1) < 0;
}
