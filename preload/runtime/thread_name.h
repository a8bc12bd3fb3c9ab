// Follows the calling thread's name, under which its bytes and sites are recorded.
#ifndef HEAPSIEVE_PRELOAD_RUNTIME_THREAD_NAME_H
#define HEAPSIEVE_PRELOAD_RUNTIME_THREAD_NAME_H

#include "preload/runtime/thread_data.h"

// These two need no lock. The second reads the name only if that is due.
void hs_thread_read_name(uint64_t now_ns);

static inline void hs_thread_refresh_name(uint64_t now_ns) {
    if (hs_self.data && HS_UNLIKELY(now_ns >= hs_self.data->name_due_ns))
        hs_thread_read_name(now_ns);
}

// What a deferred change needs to know of the thread that it came from.
struct hs_thread_name {
    hs_ref record;
    bool is_renamed; // the record is still that of an earlier name
    char name[HS_THREAD_NAME_BYTES];
};

struct hs_thread_name hs_thread_name(void);
hs_ref hs_thread_record(const struct hs_thread_name *thread); // under the recorder's lock

// Under the recorder's lock: counts the thread under its new name, and returns the record of that.
hs_ref hs_thread_rename(struct hs_thread_name thread);

#endif
