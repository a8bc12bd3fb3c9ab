#include "tests/hosts/machine.h"

FUNCTION(twin_alike, WITH_FRAME_OF(256));
