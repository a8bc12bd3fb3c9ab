"""Prints unwind/python/layouts.c, with a row for each interpreter that is named, from its headers.

    python3 scripts/python_layouts.py python3.9 python3.10 ... python3.14t >unwind/python/layouts.c
"""

import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

HEAD = """// Written by scripts/python_layouts.py from each version's headers. Do not edit.
#include "unwind/python/layout.h"

// clang-format off
const struct hs_python_layout hs_python_layouts[] = {"""

PRELUDE = """
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_code.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_runtime.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif
#define BIT(field) \\
    ({ PyASCIIObject s; memset(&s, 0, sizeof s); s.state.field = 1; \\
       unsigned word; memcpy(&word, &s.state, sizeof word); __builtin_ctz(word); })
"""

# Members of _Py_DebugOffsets, and the fields that they must equal.
PUBLISHED = {
    "free_threaded": "is_free_threaded",
    "pyobject.ob_type": "object_type",
    "type_object.tp_name": "type_name",
    "thread_state.current_frame": "thread_frame",
    "interpreter_frame.previous": "frame_previous",
    "interpreter_frame.executable": "frame_code",
    "interpreter_frame.instr_ptr": "frame_instruction",
    "interpreter_frame.owner": "frame_owner",
    "interpreter_frame.tlbc_index": "frame_copy",
    "code_object.qualname": "code_name",
    "code_object.filename": "code_file",
    "code_object.firstlineno": "code_first_line",
    "code_object.linetable": "code_lines",
    "code_object.co_code_adaptive": "code_instructions",
    "code_object.co_tlbc": "code_copies",
    "bytes_object.ob_sval": "bytes_data",
    "unicode_object.state": "string_state",
    "unicode_object.asciiobject_size": "ascii_data",
}

Fields = dict[str, str]  # the C expression of each field of struct hs_python_layout


def offsets(struct: str, **members: str) -> Fields:
    return {field: f"offsetof({struct}, {member})" for field, member in members.items()}


def object_fields(minor: int) -> Fields:
    return {
        **offsets("PyObject", object_type="ob_type"),
        **offsets("PyTypeObject", type_name="tp_name", type_bytes="tp_basicsize"),
        **offsets("PyBytesObject", bytes_length="ob_base.ob_size", bytes_data="ob_sval"),
        **offsets("PyASCIIObject", string_length="length", string_state="state"),
        **offsets("PyUnicodeObject", string_pointer="data"),
        "ascii_data": "sizeof(PyASCIIObject)",
        "compact_data": "sizeof(PyCompactUnicodeObject)",
        **{f"{name}_bit": f"BIT({name})" for name in ("kind", "compact", "ascii")},
        **offsets("PyCodeObject", code_file="co_filename", code_first_line="co_firstlineno",
                  code_name="co_qualname" if minor >= 11 else "co_name",
                  code_lines="co_linetable" if minor >= 10 else "co_lnotab"),
    }


def old_frame_fields(minor: int) -> Fields:
    fields = offsets("PyFrameObject", frame_previous="f_back", frame_code="f_code",
                     frame_instruction="f_lasti")
    fields |= offsets("PyThreadState", thread_frame="frame")
    if minor == 10:
        fields |= offsets("PyThreadState", thread_cframe="cframe")
        fields |= offsets("CFrame", cframe_previous="previous")
    return fields | {"code_bytes": "sizeof(PyCodeObject)"}


def frame_fields(minor: int, is_free_threaded: bool) -> Fields:
    fields = offsets("_PyInterpreterFrame", frame_previous="previous", frame_owner="owner",
                     frame_code="f_executable" if minor >= 13 else "f_code",
                     frame_instruction="instr_ptr" if minor >= 13 else "prev_instr")
    fields |= offsets("PyCodeObject", code_bytes="co_code_adaptive",
                      code_instructions="co_code_adaptive", code_first_traceable="_co_firsttraceable")
    fields["generator_owner"] = "FRAME_OWNED_BY_GENERATOR"
    if minor >= 13:
        fields |= offsets("PyThreadState", thread_frame="current_frame")
    else:
        fields |= offsets("PyThreadState", thread_cframe="cframe")
        fields |= offsets("_PyCFrame", cframe_previous="previous", cframe_frame="current_frame")
    if minor == 11:
        fields |= offsets("_PyInterpreterFrame", frame_is_entry="is_entry")
    else:
        fields["least_shim_owner"] = "FRAME_OWNED_BY_" + ("INTERPRETER" if minor >= 14 else "CSTACK")
    if minor >= 14 and is_free_threaded:
        fields |= offsets("_PyInterpreterFrame", frame_copy="tlbc_index")
        fields |= offsets("PyCodeObject", code_copies="co_tlbc")
        fields |= offsets("_PyCodeArray", copies_entries="entries")
    return fields


def evaluate(expressions: list[str], include: str) -> list[str]:
    prints = "".join(f'printf("%d\\n", (int)({each}));\n' for each in expressions)
    compiler = os.environ.get("CC", "cc").split()
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "offsets")
        subprocess.run([*compiler, "-w", "-I", include, "-xc", "-", "-o", program],
                       input=f"{PRELUDE}int main(void) {{{prints}}}", text=True, check=True)
        return subprocess.check_output([program], text=True).split()


def row(python: str) -> str:
    question = ("import sys, sysconfig; print(sys.version_info[1], int('t' in sys.abiflags),"
                "sysconfig.get_path('include'), sep='\\n')")
    minor_text, threading, include = subprocess.check_output(
        [python, "-c", question], text=True).splitlines()
    minor = int(minor_text)
    fields = {"minor": minor_text, "is_free_threaded": threading, **object_fields(minor)}
    fields |= frame_fields(minor, threading == "1") if minor >= 11 else old_frame_fields(minor)
    published = {f"offsetof(_Py_DebugOffsets, {member})": field
                 for member, field in PUBLISHED.items() if minor >= 13 and field in fields}
    numbers = evaluate([*fields.values(), *published], include)
    values = dict(zip(fields, numbers))
    words = [f".{field}={value}," for field, value in values.items()]
    if published:
        pairs = zip(numbers[len(fields):], published.values())
        words += [".published={", *(f"{{{place},{values[field]}}}," for place, field in pairs), "}"]
    return textwrap.fill(" ".join(words) + "},", 100, initial_indent="    {", subsequent_indent="     ")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print(HEAD, *map(row, sys.argv[1:]), "    {0},", "};", sep="\n")
