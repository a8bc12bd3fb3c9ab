// What the hooks need once the library is loaded. The profile may have started before this, at the
// first allocation; whatever needs a lock of libc's or the loader's waits until now.
#include "preload/hooks/blind_spots.h"
#include "preload/hooks/exits.h"
#include "preload/hooks/forward.h"
#include "preload/hooks/mmap.h"
#include "preload/hooks/operators.h"
#include "preload/hooks/python_binding.h"
#include "preload/hooks/sandbox.h"
#include "preload/runtime/clear.h"
#include "preload/runtime/next.h"
#include "preload/runtime/recovery.h"
#include "preload/runtime/reporter.h"
#include "preload/runtime/startup.h"
#include "preload/runtime/thread.h"
#include "unwind/libunwind/step.h"

#include <pthread.h>

__attribute__((constructor)) static void install(void) {
    hs_next_ready();
    struct hs_libc_call libc_call = hs_enter_libc();
    hs_next_shorten();
    hs_forward_resolved();
    hs_mmap_prepare();
    hs_operators_prepare();
    hs_sandbox_prepare();
    if (hs_join_profile()) {
        if (hs_libunwind_wanted) hs_libunwind_open();
        hs_clear_prepare();
        hs_threads_open();
        pthread_atfork(NULL, NULL, hs_recover_from_fork);
        hs_reporter_open(hs_process.settings.report);
        hs_exits_open();
        hs_blind_spots_find();
        hs_python_bind();
        hs_submit((struct hs_request){.change = hs_record_blind_spots, .data = &hs_process});
    }
    hs_leave_libc(libc_call);
}
