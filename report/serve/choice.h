// The processes that a request's ?pid= and ?program= choose.
#ifndef HEAPSIEVE_REPORT_SERVE_CHOICE_H
#define HEAPSIEVE_REPORT_SERVE_CHOICE_H

#include "report/serve/exchange.h"
#include "report/serve/service.h"

// Each writes a refusal and returns false if an argument is bad.

// Leaves zero if the argument is absent. Otherwise it must be from 1 to `most`.
bool read_number(struct exchange *exchange, const char *name, uint64_t most, uint64_t *number);

bool read_choice(struct exchange *exchange, struct fleet_choice *choice);

// Adds the profiles of the running processes that are chosen. Refuses too if there is none.
bool choose_targets(const struct service *service, struct exchange *exchange,
                    struct targets *targets);

#endif
