#include "report/render/code_kind.h"

#include "report/analyse/python_blame.h"

const char *const code_kind_names[CODE_KINDS] = {[CODE_OWN] = "your Python",
                                                 [CODE_INSTALLED] = "installed Python",
                                                 [CODE_STANDARD] = "standard library",
                                                 [CODE_NATIVE] = "native code"};

enum code_kind code_kind_of(const struct model *model, uint32_t frame) {
    if (!model->frames.items[frame].is_python) return CODE_NATIVE;
    enum python_rank rank = python_rank_of(model, frame);
    return rank == RANK_USERS ? CODE_OWN : rank == RANK_STANDARD ? CODE_STANDARD : CODE_INSTALLED;
}
