#include "preload/runtime/process.h"

struct hs_process hs_process;
__thread struct hs_self hs_self __attribute__((tls_model("initial-exec")));
