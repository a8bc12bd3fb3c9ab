// What a flame graph's colours stand for in a profile of Python, whose many small files would use
// up the colours of modules.
#ifndef HEAPSIEVE_REPORT_RENDER_CODE_KIND_H
#define HEAPSIEVE_REPORT_RENDER_CODE_KIND_H

#include "report/model/model.h"

enum code_kind { CODE_OWN, CODE_INSTALLED, CODE_STANDARD, CODE_NATIVE, CODE_KINDS };

extern const char *const code_kind_names[CODE_KINDS];

enum code_kind code_kind_of(const struct model *model, uint32_t frame);

#endif
