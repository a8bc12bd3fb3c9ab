// What the libFuzzer targets share.
#ifndef HEAPSIEVE_TESTS_FUZZ_H
#define HEAPSIEVE_TESTS_FUZZ_H

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

#endif
