// A library that allocates through a variable, which starts as malloc and which its user may set.
#include <stdlib.h>

void *(*allocate)(size_t) = malloc;
