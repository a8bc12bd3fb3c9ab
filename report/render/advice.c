#include "report/render/advice.h"

#include "report/base/text.h"
#include "report/model/python.h"

#include <stdlib.h>

enum { FEW_SAMPLES = 20, MODULE_COLUMNS = 24 };

bool has_few_samples(const struct model *model, enum view view) {
    const struct sums *sums = &model->sums;
    struct quantity whole = quantity_of(model, sums, view);
    // Many samples of large blocks say little about the number of small ones.
    if (model->measure == MEASURE_COUNT) return whole.interval.high > 1.5 * whole.value;
    return sums->views[view].samples < FEW_SAMPLES && whole.interval.high > 1.2 * whole.value;
}

const char *recording_advice(const struct model *model, enum view view) {
    if (!is_mapped_view(view) || first_process(model)->header.flags & HS_FLAG_MMAP) return NULL;
    return "Mappings were not recorded. Run again with HEAPSIEVE_MMAP=1, or --mmap 1.";
}

bool needs_names(const struct module *module, bool has_python) {
    if (!module->path || module->quality > SYMBOLS_NAMES) return false;
    return !has_python || !(module->runs_python || module->is_interpreter ||
                            python_home_of(module->path) != HOME_ELSEWHERE);
}

char *naming_advice(const struct module *module) {
    char *name = text_fitted(file_name(module->path), MODULE_COLUMNS);
    char *text = text_format("To name %s+0x..., install its debug package or build with -g.", name);
    free(name);
    return text;
}
