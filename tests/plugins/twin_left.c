#include "tests/plugins/twin.h"

TWIN(twin_left, 264);
