#include "report/model/labels.h"

#include "report/base/text.h"
#include "report/model/python.h"
#include "report/model/short_name.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ARGUMENTS_SHOWN = 64, MIN_NAME_COLUMNS = 16 };

char *frame_label(const struct model *model, const struct frame *frame) {
    if (frame->is_python) return python_label(frame);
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

char *frame_name(const struct model *model, const struct frame *frame) {
    return frame->function ? short_name_at(frame) : frame_label(model, frame);
}

// A closure's number means nothing without the function that holds it.
static const char *inner_scopes(const char *name) {
    const char *scope = strstr(name, "::");
    return scope && scope[2] != '{' ? scope + strlen("::") : NULL;
}

char *fitted_name(const struct model *model, const struct frame *frame, size_t columns) {
    char *name = frame_name(model, frame);
    const char *rest = name;
    while (text_columns(rest) > columns && inner_scopes(rest)) rest = inner_scopes(rest);
    char *fitted = text_fitted(rest, columns);
    free(name);
    return fitted;
}

char *fitted_frame(const struct model *model, const struct frame *frame, size_t columns) {
    if (is_anonymous_frame(frame)) return fitted_name(model, frame, columns);
    char *place = frame_place(model, frame);
    size_t taken = *place ? text_columns(place) + 2 : 0;
    // The place already tells one "<module>" from another.
    struct frame bare = *frame;
    if (frame->is_python) bare.file = NULL;
    char *text = fitted_name(
        model, &bare, columns > taken + MIN_NAME_COLUMNS ? columns - taken : MIN_NAME_COLUMNS);
    if (*place) text_append(&text, "  %s", place);
    free(place);
    return text;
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

struct phrase say_pids(uint32_t own_pid, uint32_t outer_pid) {
    return outer_pid ? say("%" PRIu32 " (%" PRIu32 " in its container)", outer_pid, own_pid)
                     : say("%" PRIu32, own_pid);
}

struct phrase say_pid(const struct process *process) {
    return say_pids(process->header.pid, process->outer_pid);
}

struct phrase with_noun(const struct model *model, enum view view, struct phrase figure) {
    return model->measure == MEASURE_BYTES
               ? figure
               : say("%s %s", figure.text, measure_noun(model->measure, view));
}
