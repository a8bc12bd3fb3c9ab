#include "preload/errand.h"

#include <pthread.h>

static int enter(struct hs_errand *errand) {
    if (hs_self.mode != HS_IN_HOST) return -EBUSY;
    hs_set_mode(HS_RECORDING);
    int result = !hs_process_prepare()                          ? -ENOSYS
                 : errand->pid && errand->pid != hs_process.pid ? -ENOSYS
                 : !hs_ledger_lock(&hs_process.ledger)          ? -EBUSY
                                                                : 0;
    if (result) {
        hs_set_mode(HS_IN_HOST);
        return result;
    }
    errand->pid = hs_process.pid;
    errand->floats = hs_float_enter();
    errand->is_inside = true;
    return 0;
}

int hs_errand_begin(struct hs_errand *errand) {
    *errand = (struct hs_errand){.is_nested = hs_self.is_in_callback};
    return enter(errand);
}

void hs_errand_end(struct hs_errand *errand) {
    if (!errand->is_inside) return;
    errand->is_inside = false;
    hs_float_leave(errand->floats);
    hs_ledger_unlock(&hs_process.ledger);
    hs_set_mode(HS_IN_HOST);
}

// A callback must not make malloc a cancellation point, nor hide from an outer hook that an inner
// one has counted its block.
void hs_errand_step_out(struct hs_errand *errand) {
    errand->hosts_errno = errno;
    errand->last_block = hs_self.last_block;
    hs_self.is_in_callback = true;
    hs_errand_end(errand);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &errand->cancel_state);
}

bool hs_errand_step_in(struct hs_errand *errand) {
    pthread_setcancelstate(errand->cancel_state, NULL);
    enter(errand);
    hs_self.is_in_callback = errand->is_nested;
    hs_self.last_block = errand->last_block;
    errno = errand->hosts_errno;
    return errand->is_inside;
}
