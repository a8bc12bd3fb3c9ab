// Makes the answer to one request, here or in a child. Its body is a file in memory.
#ifndef HEAPSIEVE_REPORT_SERVE_ANSWER_H
#define HEAPSIEVE_REPORT_SERVE_ANSWER_H

#include "report/serve/routes.h"

enum { ANSWER_MIB = 64 };

// All zero is one that has not begun.
struct answer {
    struct exchange exchange;
    uint64_t bytes; // of the body, once it is being sent
    pid_t child;    // that is at work on it, or zero
    int from_child; // a pipe, which can be read when the child is done
};

// Returns false if the system has no room for another.
bool answer_begin(struct answer *answer, struct MHD_Connection *connection);

// Runs the route in a child. Returns false, having written a refusal, if there can be none.
bool answer_fork(struct answer *answer, const struct route *route, struct service *service);

// Ends the child, and takes what it made. If it had not finished, the answer says why.
void answer_collect(struct answer *answer);

// Hands the answer to libmicrohttpd. Returns false if the connection must be closed.
bool answer_send(struct answer *answer);

void answer_free(struct answer *answer);

#endif
