// Shows `heapsieve top` on a terminal, and takes its keys.
#ifndef HEAPSIEVE_REPORT_TOP_SCREEN_H
#define HEAPSIEVE_REPORT_TOP_SCREEN_H

#include "report/top/table.h"

// Takes over the terminal. Returns false, in silence, if there is none that can move its cursor.
bool screen_open(void);

// Refreshes until the user quits or `refreshes` are done, if that is not zero. After the process
// has ended its last figures stay. Gives the terminal back. Complains and returns false if the
// profile could not be read.
bool screen_run(struct watch *watch, enum top_order order, uint64_t delay_ns, uint32_t refreshes);

#endif
