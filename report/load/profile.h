// One profile file, checked and indexed. The parser trusts nothing in its input and makes no
// system call. After it succeeds every index is in range, every string ends in NUL, every sum is
// finite and not negative, and no stack is deeper than HS_MAX_DEPTH.
#ifndef HEAPSIEVE_REPORT_LOAD_PROFILE_H
#define HEAPSIEVE_REPORT_LOAD_PROFILE_H

#include "report/base/memory.h"
#include "sampler/layout.h"

#include <stdbool.h>

// An index that refers to nothing.
#define NONE UINT32_MAX

enum view { VIEW_TOTAL, VIEW_LIVE, VIEW_PEAK, VIEW_TEMPORARY, VIEW_COUNT };

// Callers come before their callees.
struct profile_frame {
    uint32_t caller; // or NONE
    uint32_t module;
    uint32_t offset; // from the module's start
    uint32_t depth;
};

struct profile_site {
    uint32_t frame; // or NONE
    enum hs_stack_end stack_end;
    const struct hs_thread *thread; // or NULL
    double max_interval_bytes;
    struct hs_tally views[VIEW_COUNT];
};

// Its pointers lead into the parsed bytes, which must outlive it.
struct profile {
    struct hs_header header;
    const struct hs_text *command;        // or NULL
    const struct hs_text *shadowing_path; // or NULL
    uint32_t program;                     // a module, or NONE
    VECTOR(const struct hs_module *) modules;
    VECTOR(struct profile_frame) frames;
    VECTOR(struct profile_site) sites;
};

// Checks the start of a file. Returns NULL, or what is wrong, to follow the file's name; the
// caller frees that. `file_bytes` is the whole file's length, of which `bytes` need hold only
// the header.
char *profile_parse_header(const void *bytes, size_t file_bytes, struct hs_header *header);

// Parses a whole file, held in memory aligned to a word. Returns as above. Call profile_free
// whatever the result.
char *profile_parse(const void *bytes, size_t file_bytes, struct profile *profile);

void profile_free(struct profile *profile);

#endif
