// The versions of glibc's symbols that differ between processors.
#ifndef HEAPSIEVE_TESTS_HOSTS_VERSIONS_H
#define HEAPSIEVE_TESTS_HOSTS_VERSIONS_H

#ifdef __x86_64__
#define FIRST_VERSION "GLIBC_2.2.5"
#define FIRST_QUICK_EXIT_VERSION "GLIBC_2.10"
#else
#define FIRST_VERSION "GLIBC_2.17"
#define FIRST_QUICK_EXIT_VERSION "GLIBC_2.17"
#endif

#endif
