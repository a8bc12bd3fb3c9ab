// Names for JIT code, from the file that runtimes write for perf: lines of "START SIZE NAME".
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_PERF_MAP_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_PERF_MAP_H

#include "report/base/index.h"
#include "report/load/file.h"
#include "report/symbolize/ranges.h"
#include "report/symbolize/search.h"

enum { MAX_PERF_LINE_BYTES = 4096, MAX_PERF_MAP_BYTES = 256 << 20 };

// All zero is an empty map.
struct perf_map {
    struct string_pool names;
    range_list ranges;    // once parsed, each has the farthest end so far, and that one's owner
    uint64_t *rival_ends; // beside them: the farthest end so far under any other name
};

// Reads /tmp/perf-PID.map if the profile's owner wrote it while the process lived.
void perf_map_load(struct perf_map *map, const struct profile_file *file,
                   const struct search *search);

// Fills an empty map. Skips lines that are malformed, too long or unfinished.
void perf_map_parse(struct perf_map *map, FILE *in);

// NULL if no line covers the address, or if the address was reused under another name: the
// profile does not say which code was there at the time.
const char *perf_map_find(const struct perf_map *map, uint64_t address);

#define ANONYMOUS_FUNCTION "(anonymous)"

struct jit_place {
    const char *function;
    const char *file; // or NULL
    uint32_t line;    // where the function begins
};

// Takes apart a name of V8's, such as "JS:*load /app/a.js:3:14", whatever tier compiled it. Java's
// lose their return type, and others stay whole. The parts are put in `strings`.
struct jit_place perf_map_place(const char *name, struct string_pool *strings);

void perf_map_free(struct perf_map *map);

#endif
