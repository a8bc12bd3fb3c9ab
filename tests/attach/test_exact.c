// The same work gives the same figures, stack by stack, whether attached or preloaded.
#include "tests/support/profiling.h"

#include <string.h>

static const char *const hosts[] = {"held_every_function", "held_every_operator"};

// Runs the host, with one command before its work and one after. They know its pid as $pid.
static json_t *figures_of(const char *variables, const char *host, const char *before,
                          const char *after) {
    shell_ok("set -e; rm -rf profiles; mkdir profiles\n"
             "coproc { exec env %s $BUILD/tests/attach/%s; }; pid=$COPROC_PID\n"
             "read -ru ${COPROC[0]}; %s; echo >&${COPROC[1]}\n"
             "read -ru ${COPROC[0]}; %s; echo >&${COPROC[1]}; wait $pid",
             variables, host, before, after);
    static const char *const fields[] = {"total.bytes", "total.count", "live.bytes", "live.count"};
    json_t *figures = json_object(), *sites = value_at(report_of("profiles"), "sites");
    for (size_t i = 0; i < json_array_size(sites); i++) {
        json_t *site = json_array_get(sites, i), *frames = value_at(site, "frames");
        if (!site_has(site, "compared_work")) continue;
        const char *stack = "";
        for (size_t j = 0; j < json_array_size(frames); j++)
            stack = formatted("%s %.0f", stack, number_at(json_array_get(frames, j), "offset"));
        for (size_t j = 0; j < sizeof fields / sizeof *fields; j++) {
            char *key =
                formatted("%s of %s at%s", fields[j], string_at(frames, "0.function"), stack);
            double sum = json_real_value(json_object_get(figures, key));
            json_object_set(figures, key, json_real(sum + number_at(site, fields[j])));
        }
    }
    return figures;
}

START_TEST(attached_figures_equal_preloaded_ones) {
    const char *host = hosts[_i / ALLOCATORS], *allocator = allocators[_i % ALLOCATORS], *key;
    json_t *preloaded = figures_of(
        formatted(EXACT " HEAPSIEVE_OUTPUT=profiles LD_PRELOAD=\"$LIBRARY %s\"", allocator), host,
        ":", ":");
    json_t *attached = figures_of(formatted("LD_PRELOAD=%s", allocator), host,
                                  "$HEAPSIEVE attach $pid --interval exact --output profiles",
                                  "$HEAPSIEVE detach $pid");
    ck_assert_uint_ge(json_object_size(preloaded), 100);
    json_t *expected;
    json_object_foreach(preloaded, key, expected) {
        json_t *found = json_object_get(attached, key);
        ck_assert_msg(found, "the attached profile has no %s", key);
        ck_assert_msg(json_equal(found, expected), "%s is %.0f, not %.0f", key,
                      json_real_value(found), json_real_value(expected));
    }
    ck_assert_uint_eq(json_object_size(attached), json_object_size(preloaded));
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(tests, attached_figures_equal_preloaded_ones, 2 * ALLOCATORS,
             formatted("%s over %s", hosts[_i / ALLOCATORS], allocator_names[_i % ALLOCATORS]));
}
