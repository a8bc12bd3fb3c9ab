#include "unwind/dwarf/step.h"

#include "unwind/dwarf/cfi.h"
#include "unwind/dwarf/expression.h"

struct frame {
    struct hs_function function;
    struct hs_row row;
    struct hs_context context;
    uintptr_t cfa;
};

static bool find_cfa(struct frame *frame) {
    struct hs_place place = frame->row.cfa;
    if (place.how == HS_IS_EXPRESSION)
        return hs_evaluate(hs_place_expression(&frame->function, place), &frame->context, 0,
                           &frame->cfa);
    if (!hs_context_register(&frame->context, (uint64_t)place.operand, &frame->cfa)) return false;
    frame->cfa += (uintptr_t)(intptr_t)frame->row.cfa_offset;
    return true;
}

static bool recover(const struct frame *frame, unsigned column, uintptr_t *value) {
    struct hs_place place = frame->row.place[column];
    *value = frame->cfa + (uintptr_t)(intptr_t)place.operand;
    switch (place.how) {
    case HS_UNDEFINED: return false;
    case HS_UNCHANGED:
        return column == HS_SP || hs_context_register(&frame->context, column, value);
    case HS_IN_REGISTER:
        return hs_context_register(&frame->context, (uint64_t)place.operand, value);
    case HS_AT_EXPRESSION:
    case HS_IS_EXPRESSION:
        if (!hs_evaluate(hs_place_expression(&frame->function, place), &frame->context, frame->cfa,
                         value))
            return false;
        break;
    default: break;
    }
    return place.how == HS_IS_OFFSET || place.how == HS_IS_EXPRESSION ||
           hs_window_read(frame->context.window, *value, value);
}

enum hs_step hs_step(struct hs_registers *registers, struct hs_window *window) {
    struct hs_image image;
    struct frame frame;
    frame.context = (struct hs_context){registers, window};
    if (!hs_image_at(registers->pc, &image) ||
        !hs_function_at(&image, registers->pc, &frame.function) ||
        !hs_row_at(&frame.function, registers->pc, &frame.row))
        return HS_STEP_FAILED;
    uint64_t return_column = frame.function.return_column;
    if (frame.row.place[return_column].how == HS_UNDEFINED) return HS_STEP_OUTERMOST;
    if (!find_cfa(&frame)) return HS_STEP_FAILED;

    struct hs_registers caller = {0};
    for (unsigned column = 0; column < HS_REGISTERS; column++)
        caller.known |= (uint32_t)recover(&frame, column, &caller.value[column]) << column;
    if (!(caller.known >> return_column & caller.known >> HS_SP & 1)) return HS_STEP_FAILED;
    caller.pc = hs_plain_address(caller.value[return_column]);
    if (!frame.function.is_signal_frame) {
        if (!caller.pc--) return HS_STEP_OUTERMOST;
        caller.known &= HS_PRESERVED_REGISTERS | 1U << HS_SP;
    }
    *registers = caller;
    return HS_STEPPED;
}
