#include "preload/runtime/process.h"

struct hs_process hs_process;
