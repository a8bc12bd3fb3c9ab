#include "preload/runtime/thread_name.h"

#include "preload/runtime/process.h"
#include "sampler/proc/self.h"

enum { LEAST_NAME_DELAY_NS = 20000 };

// Threads are mostly named early in life, so the name is read less often as they age.
HS_COLD void hs_thread_read_name(uint64_t now_ns) {
    struct hs_thread_data *data = hs_self.data;
    char name[HS_THREAD_NAME_BYTES];
    bool is_known = hs_proc_thread_name(name), is_first = data->name_due_ns <= data->started_ns;
    if (is_first ? is_known || !hs_self.thread
                 : is_known && memcmp(name, data->name, sizeof name) != 0) {
        memcpy(data->name, name, sizeof name);
        data->is_renamed = true;
        if (data->memo) hs_memo_clear(data->memo); // a site is of one thread name
    }
    uint64_t delay_ns =
        (now_ns > data->started_ns ? now_ns - data->started_ns : 0) / 2 + LEAST_NAME_DELAY_NS;
    data->name_due_ns = now_ns + HS_MIN(delay_ns, HS_SECOND_NS);
}

static struct hs_thread *thread_at(hs_ref ref) {
    return hs_store_at(&recorder->store, ref);
}

struct hs_thread_name hs_thread_name(void) {
    const struct hs_thread_data *data = hs_self.data;
    struct hs_thread_name thread = {hs_self.thread, data && data->is_renamed, {0}};
    if (thread.is_renamed) memcpy(thread.name, data->name, sizeof thread.name);
    return thread;
}

hs_ref hs_thread_record(const struct hs_thread_name *thread) {
    hs_ref ref = thread->is_renamed ? hs_recorder_thread(recorder, thread->name) : 0;
    return ref ? ref : thread->record;
}

HS_COLD hs_ref hs_thread_rename(struct hs_thread_name thread) {
    hs_ref ref = hs_thread_record(&thread);
    if (thread.record) thread_at(thread.record)->threads--;
    if (ref) thread_at(ref)->threads++;
    return ref;
}
