#include "scripts/workloads/names/shared.h"

void unused_other(void) {
    TEN(TEN(keep(3);))
}

APART void far_twin(void) {
    kept = malloc(77);
}

APART void other(int count) {
    while (count-- > 0) keep_two((size_t)count);
    keep(5);
}
