// Function names as people say them.
#ifndef HEAPSIEVE_REPORT_ANALYSE_SHORT_NAME_H
#define HEAPSIEVE_REPORT_ANALYSE_SHORT_NAME_H

// Drops parameters, template arguments and ABI tags: "std::vector<int>::push_back(int&&)" becomes
// "std::vector::push_back", and Rust's "<a::B<T> as c::D>::f" becomes "a::B::f". The caller frees
// the result.
char *short_name(const char *function);

#endif
