#include "tests/plugins/twin.h"

TWIN(twin_right, 1032);
