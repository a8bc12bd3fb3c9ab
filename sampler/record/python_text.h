// Python keeps a string as Latin-1, UCS-2 or UCS-4. The profile has UTF-8.
#ifndef HEAPSIEVE_SAMPLER_RECORD_PYTHON_TEXT_H
#define HEAPSIEVE_SAMPLER_RECORD_PYTHON_TEXT_H

#include "sampler/stack.h"

// Writes the text and a NUL, and returns their bytes. With NULL for `to`, it only counts.
size_t hs_python_text_encode(struct hs_python_text text, char *to);

#endif
