// The parsers of text: option values, function names, suppressions and perf maps.
#include "report/leaks/suppressions.h"
#include "report/model/short_name.h"
#include "report/symbolize/perf_map.h"
#include "sampler/format/options.h"
#include "tests/fuzz/fuzz.h"

static void try_suppressions(const uint8_t *data, size_t bytes, const char *text) {
    struct suppressions suppressions = {0};
    FILE *in = allocated(fmemopen((void *)data, bytes, "r"));
    free(suppressions_parse(&suppressions, in));
    fclose(in);
    for (size_t i = 0; i < suppressions.patterns.count; i++) {
        const char *pattern = suppressions.patterns.items[i];
        pattern_matches(pattern, text);
        assert(*pattern && (strpbrk(pattern, "^$") || pattern_matches(pattern, pattern)));
    }
    suppressions_free(&suppressions);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    char *text = allocated(strndup((const char *)data, bytes));
    struct hs_settings settings;
    hs_settings_init(&settings);
    for (const struct hs_option *option = hs_options; option->name; option++)
        hs_option_set(option, text, &settings);
    assert(memchr(settings.output, '\0', sizeof settings.output));

    char *name = short_name(text);
    assert(strlen(name) <= strlen(text));
    free(name);
    try_suppressions(data, bytes, text);
    free(text);

    struct perf_map map = {0};
    FILE *in = allocated(fmemopen((void *)data, bytes, "r"));
    perf_map_parse(&map, in);
    fclose(in);
    for (size_t i = 0; i < map.ranges.count; i++) {
        const char *found = perf_map_find(&map, map.ranges.items[i].start);
        assert(!found || !strchr(found, '\n'));
    }
    struct string_pool parts = {0};
    for (size_t i = 0; i < map.names.strings.count; i++)
        assert(*perf_map_place(map.names.strings.items[i], &parts).function);
    string_pool_free(&parts);
    perf_map_free(&map);
    return 0;
}
