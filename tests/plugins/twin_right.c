#include "tests/hosts/machine.h"

FUNCTION(twin_right, WITH_FRAME_OF(1024));
