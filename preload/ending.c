#include "preload/ending.h"

#include "preload/process.h"
#include "preload/reporter.h"
#include "preload/resident.h"
#include "preload/thread.h"
#include "sampler/warn.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

static struct hs_ledger *const ledger = &hs_process.ledger;

// A forked child that took no sample leaves no file.
static void write_file_if_missing(void) {
    struct hs_store *store = &ledger->store;
    if (store->is_pinned && store->is_copied) return;
    if (store->attached) {
        int result = hs_store_restore(store);
        if (result)
            hs_warn_of_loss("replace", store->file.path, -result, "it was deleted, and is lost.");
    } else if (store->header->samples || store->header->dropped_samples ||
               !(store->header->flags & HS_FLAG_FORKED)) {
        hs_process_create_file();
    }
}

// Several threads may end the process at once, with or without the ledger's lock. They take turns,
// so that none exits under another's writing. A pid marks the turn, since a fork must not inherit
// it.
static void make_sure_of_file(void) {
    static uint32_t writer;
    const struct timespec nap = {.tv_nsec = HS_MILLISECOND_NS};
    uint64_t signals = hs_block_signals();
    while (__atomic_exchange_n(&writer, hs_process.pid, __ATOMIC_ACQUIRE) == hs_process.pid)
        HS_SYSCALL(futex, &writer, FUTEX_WAIT_PRIVATE, hs_process.pid, &nap);
    write_file_if_missing();
    HS_STORE(writer, 0, RELEASE); // pairs with the exchange above
    hs_restore_signals(signals);
}

static void mark_end(enum hs_end end, int status) {
    struct hs_header *header = ledger->store.header;
    header->end_status = status & 0xff;
    HS_STORE(header->end, end, RELEASE);
}

void hs_ending_finish(enum hs_end end, int status) {
    if (!hs_process_is_ours()) return;
    uint32_t before = ledger->store.header->end;
    if (end == HS_END_EXEC ? before != HS_END_NONE : end != HS_END_EXIT && before == HS_END_EXIT)
        return;
    // A signal handler that interrupted us may have caught us with the lock.
    enum hs_mode mode = hs_self.mode;
    hs_set_mode(HS_RECORDING);
    if (mode == HS_IN_HOST ? hs_ledger_lock(ledger) : hs_try_lock(&ledger->lock)) {
        if (mode == HS_IN_HOST) hs_buffer_close(&hs_self.buffer);
        hs_float_state floats = hs_float_enter();
        hs_thread_publish(hs_now_ns());
        hs_float_leave(floats);
        hs_timeline_read_resident(&ledger->store, ledger->now_ns);
        if (end != HS_END_EXEC) hs_resident_record();
        hs_threads_publish_others();
        mark_end(end, status);
        make_sure_of_file();
        hs_store_trim(&ledger->store);
        hs_ledger_unlock(ledger);
    } else {
        // The holder may be this thread, a stuck one, or one that is busy with the records.
        mark_end(end, status);
        if (end != HS_END_EXEC) {
            HS_STORE(ledger->store.is_pinned, true, RELAXED);
            make_sure_of_file();
        }
    }
    if (end != HS_END_EXEC) {
        hs_self.is_leaving = true;
        hs_self.buffer.true_end = 0;
        if (ledger->store.file.path[0] && ledger->store.attached)
            hs_reporter_run(ledger->store.file.path);
    }
    hs_set_mode(mode);
}

void hs_ending_resume(void) {
    if (hs_process_is_ours() && ledger->store.header->end == HS_END_EXEC) mark_end(HS_END_NONE, 0);
}
