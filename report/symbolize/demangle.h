// From a linker's symbol to the name that the programmer wrote.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_DEMANGLE_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_DEMANGLE_H

// Demangles C++ and both Rust schemes, and drops symbol versions and the suffixes that compilers
// give to pieces of a function, such as ".cold". The caller frees the result.
char *function_name(const char *symbol);

#endif
