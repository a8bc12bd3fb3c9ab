#include "preload/runtime/self.h"

__thread struct hs_self hs_self __attribute__((tls_model("initial-exec")));
