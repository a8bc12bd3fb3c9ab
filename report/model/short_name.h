// Function names as people say them.
#ifndef HEAPSIEVE_REPORT_MODEL_SHORT_NAME_H
#define HEAPSIEVE_REPORT_MODEL_SHORT_NAME_H

#include "report/model/model.h"

// Drops parameters, template arguments and ABI tags: "std::vector<int>::push_back(int&&)" becomes
// "std::vector::push_back", and Rust's "<a::B<T> as c::D>::f" becomes "a::B::f". The caller frees
// the result.
char *short_name(const char *function);

// Whether all that debug information calls the function is "operator()", as for most lambdas, or
// it is a script's function with no name.
bool is_anonymous_frame(const struct frame *frame);

// The short name of a named frame's function. An anonymous one is told apart by its place, as in
// "operator()@main.cpp:12". The caller frees the result.
char *short_name_at(const struct frame *frame);

#endif
