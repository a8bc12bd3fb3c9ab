#include "report/render/labels.h"

#include "report/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_ARGUMENTS_SHOWN = 64 };

char *frame_label(const struct model *model, const struct frame *frame) {
    if (frame->function) return text_copy(frame->function);
    const char *path = model->modules.items[frame->module].path;
    return text_format("%s%s0x%" PRIx64, path ? file_name(path) : "", path ? "+" : "",
                       frame->address);
}

char *frame_place(const struct model *model, const struct frame *frame) {
    const char *module = model->modules.items[frame->module].path;
    if (!frame->file) return text_copy(frame->function && module ? file_name(module) : "");
    if (!frame->line) return text_copy(file_name(frame->file));
    return text_format("%s:%" PRIu32, file_name(frame->file), frame->line);
}

const char *stack_end_label(enum hs_stack_end end, bool has_frames) {
    if (end == HS_STACK_OVERFLOW) return "[overflow]";
    if (!has_frames) return "[no stack]";
    return end == HS_STACK_WHOLE ? NULL : "[cut]";
}

char *command_label(const struct model *model, const struct process *process) {
    char *label = text_quoted(process_name(model, process));
    for (size_t i = 1; i < process->command.count && i < MAX_ARGUMENTS_SHOWN; i++) {
        char *argument = text_quoted(process->command.items[i]);
        text_append(&label, " %s", argument);
        free(argument);
    }
    if (process->command.count > MAX_ARGUMENTS_SHOWN) text_append(&label, " ...");
    return label;
}

uint64_t round_carrying(double value, double *carry) {
    if (value <= 0) return 0;
    double rounded = fmax(floor(value + *carry + 0.5), 0);
    *carry += value - rounded;
    return rounded < 0x1p63 ? (uint64_t)rounded : INT64_MAX;
}
