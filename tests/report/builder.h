// Makes profiles by hand. The header and the records may be changed at will before saving.
#ifndef HEAPSIEVE_TESTS_REPORT_BUILDER_H
#define HEAPSIEVE_TESTS_REPORT_BUILDER_H

#include "sampler/format/layout.h"

#include <stddef.h>

// An exact profile of a program that exited, with one argument and no sites.
struct hs_header *new_profile(const char *program, const char *argument);

void *add_record(struct hs_header *profile, uint16_t kind, size_t bytes);
hs_ref ref_of(const struct hs_header *profile, const void *record);
hs_ref add_module(struct hs_header *profile, const char *path);
hs_ref add_python_function(struct hs_header *profile, const char *name, const char *file);
hs_ref add_frame(struct hs_header *profile, hs_ref caller, hs_ref module, uint32_t offset);

// A site of one block, which is still live.
struct hs_site *add_site(struct hs_header *profile, hs_ref frame, double bytes);

void save_profile(const struct hs_header *profile, const char *path);

#endif
