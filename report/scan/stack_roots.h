// A running thread's registers and stack, as roots that are named by their functions.
#ifndef HEAPSIEVE_REPORT_SCAN_STACK_ROOTS_H
#define HEAPSIEVE_REPORT_SCAN_STACK_ROOTS_H

#include "report/image/stack.h"
#include "report/scan/claims.h"

// Also claims, for no root, the part of its stack that is certainly dead.
void claim_stack(struct root_finder *finder, struct stack_walker *walker,
                 const struct image_thread *thread, const char *place);

#endif
