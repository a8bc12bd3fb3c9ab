// Tells whether a profile's process lives. No one sign will do everywhere:
//
// - The library's flock. It takes none under a seccomp filter, and overlayfs drops it at the close.
// - A read lease, which the kernel refuses while any mapping may write to the file. That reaches
//   across pid namespaces, but not through overlayfs or a network.
// - The file among the mappings of a process, which must be in our pid namespace or one below it.
#ifndef HEAPSIEVE_REPORT_PROCESS_LIVENESS_H
#define HEAPSIEVE_REPORT_PROCESS_LIVENESS_H

#include "report/parse/profile.h"

// Whether the process that made this profile still runs, and has recorded no end.
bool profile_is_running(const char *path, const struct hs_header *header);

// Whether it is still in its process's hands, as it is for a moment after the end is recorded.
bool profile_is_held(const char *path, const struct hs_header *header);

enum liveness {
    LIVENESS_HELD,
    LIVENESS_UNKNOWN,
    LIVENESS_ENDED, // by its own record, though it may have the file mapped a moment longer
    LIVENESS_GONE,
};

// For whoever would delete or change the file: a process that is out of sight is not taken for
// dead.
enum liveness profile_liveness(const char *path, const struct hs_header *header);

// The process that writes to this profile, by its pid here, or zero if none can be seen to.
uint32_t profile_writer(const char *path, const struct hs_header *header);

// Lets many such questions share one reading of /proc. All zero to begin with.
struct writer_search {
    VECTOR(uint32_t) pids;
    VECTOR(uint32_t) own_pids;
};
uint32_t profile_writer_among(struct writer_search *search, const char *path,
                              const struct hs_header *header);
void writer_search_free(struct writer_search *search);

// The time on a running process's clock. It is never before the process's latest event.
uint64_t running_now_ns(const struct hs_header *header);

#endif
