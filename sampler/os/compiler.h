// Short names for the compiler's attributes and atomics, and for comparisons.
#ifndef HEAPSIEVE_SAMPLER_OS_COMPILER_H
#define HEAPSIEVE_SAMPLER_OS_COMPILER_H

#define HS_COLD __attribute__((cold, noinline))
#define HS_FLAT __attribute__((flatten)) // inlines all that it calls, unless marked otherwise
#define HS_HIDDEN __attribute__((visibility("hidden")))
#define HS_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define HS_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// These evaluate an argument twice.
#define HS_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HS_MAX(a, b) ((a) > (b) ? (a) : (b))

#define HS_LOAD(place, order) __atomic_load_n(&(place), __ATOMIC_##order)
#define HS_STORE(place, value, order) __atomic_store_n(&(place), (value), __ATOMIC_##order)

#endif
