// The host's listeners: their table, and the calls to them. heapsieve.h has the contracts.
//
// Invariant: a listener keeps its place until it is removed and nothing holds it. Each call in
// flight holds it, and so does each of its attachments. Holding one takes no lock.
#ifndef HEAPSIEVE_PRELOAD_API_LISTENERS_H
#define HEAPSIEVE_PRELOAD_API_LISTENERS_H

#define HEAPSIEVE_TYPES_ONLY_
#include "preload/heapsieve.h"

int64_t hs_listeners_add(const struct heapsieve_listener *listener, size_t struct_bytes);
int hs_listeners_remove(int64_t id);
int hs_listeners_walk(int64_t id, heapsieve_visitor *visit, void *context);

#endif
