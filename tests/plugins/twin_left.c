#include "tests/hosts/machine.h"

FUNCTION(twin_left, WITH_FRAME_OF(256));
