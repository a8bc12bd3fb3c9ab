// Where each known version of CPython keeps what a stack is read from. These are offsets in bytes,
// the same on every 64-bit Linux, and zero for a member that the version lacks.
#ifndef HEAPSIEVE_UNWIND_PYTHON_LAYOUT_H
#define HEAPSIEVE_UNWIND_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

enum { HS_PYTHON_MOST_PUBLISHED = 20 };

struct hs_python_layout {
    uint16_t minor; // of 3.minor
    bool is_free_threaded;
    uint16_t object_type, type_name, type_bytes;
    uint16_t code_bytes; // what PyCode_Type must have at `type_bytes`
    uint16_t thread_frame, thread_cframe, cframe_previous, cframe_frame;
    uint16_t frame_previous, frame_code, frame_instruction, frame_is_entry, frame_owner, frame_copy;
    uint16_t generator_owner, least_shim_owner; // values at `frame_owner`
    uint16_t code_name, code_file, code_first_line, code_lines, code_instructions;
    uint16_t code_first_traceable, code_copies, copies_entries;
    uint16_t bytes_length, bytes_data;
    uint16_t string_length, string_state, ascii_data, compact_data, string_pointer;
    uint16_t kind_bit, compact_bit, ascii_bit; // places in the word at `string_state`
    // From 3.13, _PyRuntime begins with _Py_DebugOffsets, which must agree. A zero place ends them.
    struct hs_python_published {
        uint16_t place, value;
    } published[HS_PYTHON_MOST_PUBLISHED];
};

// Ends with a zero `minor`. scripts/python_layouts.py writes it.
extern const struct hs_python_layout hs_python_layouts[];

#endif
