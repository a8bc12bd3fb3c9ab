// From a linker's symbol to the name that the programmer wrote.
#ifndef HEAPSIEVE_REPORT_SYMBOLIZE_DEMANGLE_H
#define HEAPSIEVE_REPORT_SYMBOLIZE_DEMANGLE_H

// Demangles C++ and both Rust schemes, and drops symbol versions and the suffixes that compilers
// give to pieces of a function, such as ".cold". The caller frees the result.
char *function_name(const char *symbol);

// A C++ symbol as c++filt prints it, for the caller to free, or NULL if it is none or is very long.
char *name_with_return_type(const char *symbol);

#endif
