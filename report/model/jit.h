// What is known of the runtimes that compile code as they run: Node.js and Java.
#ifndef HEAPSIEVE_REPORT_MODEL_JIT_H
#define HEAPSIEVE_REPORT_MODEL_JIT_H

#include "report/model/model.h"

// The user's JavaScript function or Java method, if only the runtime and its standard library lie
// between a position and it. Otherwise that same position.
struct walk past_jit_runtime(const struct model *model, struct walk start);

// The notice of how to name JIT code, for the caller to free. NULL if there is none in the stacks,
// or if a perf map named some.
char *describe_unnamed_jit(const struct model *model);

#endif
