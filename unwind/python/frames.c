#include "unwind/python/frames.h"

#include "sampler/os/table.h"

enum {
    STACK_REFERENCE_TAGS = 3,
    MOST_TABLE_BYTES = 1 << 30,
    MOST_NAME_LETTERS = 256,
    MOST_FILE_LETTERS = 1024,
    STEPS_A_FRAME = 4, // shims and frames that have not begun come between them
    SEEN_BITS = 4,
};

#define FIELD(type, object, offset) (*(const type *)((object) + (offset)))

struct reader {
    const struct hs_python *python;
    const struct hs_python_layout *layout;
    struct hs_python_frames *frames;
    uintptr_t cframe; // of the evaluation that is being read, in the versions that have them
    // Of the frames before. They are alive as well, so the same address is the same object.
    uintptr_t file;
    uint64_t file_hash;
    struct seen {
        uintptr_t code, instruction;
        const struct hs_python_frame *frame;
    } * seen;
    uint32_t seen_slots; // a bit for each that is filled
};

static bool is_pointer(uintptr_t word) {
    return word >= HS_PAGE_BYTES && word % sizeof(uintptr_t) == 0 && !(word >> 56);
}

static bool is_code(const struct reader *reader, uintptr_t object) {
    if (!is_pointer(object)) return false;
    uintptr_t type = FIELD(uintptr_t, object, reader->layout->object_type);
    return is_pointer(type) &&
           FIELD(uintptr_t, type, reader->layout->type_name) == reader->python->code_type_name;
}

static bool read_string(const struct hs_python_layout *layout, uintptr_t string,
                        size_t most_letters, struct hs_python_text *text) {
    if (!is_pointer(string)) return false;
    uint32_t state = FIELD(uint32_t, string, layout->string_state);
    size_t letters = FIELD(size_t, string, layout->string_length);
    uintptr_t data =
        string + (state >> layout->ascii_bit & 1 ? layout->ascii_data : layout->compact_data);
    if (!(state >> layout->compact_bit & 1))
        data = FIELD(uintptr_t, string, layout->string_pointer);
    uint32_t width = state >> layout->kind_bit & 7;
    *text =
        (struct hs_python_text){(const void *)data, (uint32_t)HS_MIN(letters, most_letters), width};
    return is_pointer(data) && (width == 1 || width == 2 || width == 4);
}

static uint64_t hash_text(uint64_t hash, struct hs_python_text text) {
    return hs_hash_bytes(hash + text.width, text.data, hs_python_text_bytes(text));
}

// Free-threaded 3.14 gives each thread a copy of the bytecode, in an array after its length.
static uintptr_t find_bytecode(const struct hs_python_layout *layout, uintptr_t frame,
                               uintptr_t code) {
    uint32_t copy = layout->frame_copy ? FIELD(uint32_t, frame, layout->frame_copy) : 0;
    if (!copy) return code + layout->code_instructions;
    uintptr_t copies = HS_LOAD(FIELD(uintptr_t, code, layout->code_copies), ACQUIRE);
    if (!is_pointer(copies) || copy >= FIELD(size_t, copies, 0)) return 0;
    return FIELD(uintptr_t, copies, layout->copies_entries + copy * sizeof(uintptr_t));
}

// An address from 3.11, and before that an index.
static uintptr_t find_instruction(const struct hs_python_layout *layout, uintptr_t frame) {
    return layout->code_instructions ? FIELD(uintptr_t, frame, layout->frame_instruction)
                                     : (uintptr_t)FIELD(int32_t, frame, layout->frame_instruction);
}

// In bytes, and negative before the first instruction.
static intptr_t find_offset(const struct hs_python_layout *layout, uintptr_t frame,
                            uintptr_t code) {
    uintptr_t instruction = find_instruction(layout, frame);
    if (!layout->code_instructions) return (intptr_t)instruction * (layout->minor == 9 ? 1 : 2);
    return (intptr_t)(instruction - find_bytecode(layout, frame, code));
}

// Python's own tracebacks leave out a frame that is still being set up.
static bool has_begun(const struct hs_python_layout *layout, uintptr_t frame, uintptr_t code,
                      intptr_t offset) {
    return !layout->code_first_traceable ||
           offset >= 2 * (intptr_t)FIELD(int32_t, code, layout->code_first_traceable) ||
           FIELD(uint8_t, frame, layout->frame_owner) == layout->generator_owner;
}

static uint32_t find_line(const struct reader *reader, uintptr_t code, intptr_t offset) {
    const struct hs_python_layout *layout = reader->layout;
    uintptr_t bytes = FIELD(uintptr_t, code, layout->code_lines);
    if (!is_pointer(bytes) || offset > INT32_MAX) return 0;
    const struct hs_line_table table = {(const uint8_t *)bytes + layout->bytes_data,
                                        FIELD(size_t, bytes, layout->bytes_length), layout->minor};
    if (table.bytes > MOST_TABLE_BYTES) return 0;
    int64_t line = FIELD(int32_t, code, layout->code_first_line);
    if (offset >= 0) line += hs_python_lines_to(&reader->frames->lines, table, (uint32_t)offset);
    return line > 0 ? (uint32_t)line : 0;
}

static bool read_names(struct reader *reader, uintptr_t code, struct hs_python_frame *added) {
    const struct hs_python_layout *layout = reader->layout;
    uintptr_t file = FIELD(uintptr_t, code, layout->code_file);
    if (!read_string(layout, FIELD(uintptr_t, code, layout->code_name), MOST_NAME_LETTERS,
                     &added->name) ||
        !read_string(layout, file, MOST_FILE_LETTERS, &added->file))
        return false;
    if (file != reader->file) reader->file_hash = hash_text(HS_KIND_PYTHON_FUNCTION, added->file);
    reader->file = file;
    added->function = hash_text(reader->file_hash, added->name) | 1;
    return true;
}

// False if the frame looks wrong.
static bool add_frame(struct reader *reader, uintptr_t frame) {
    const struct hs_python_layout *layout = reader->layout;
    uintptr_t code = FIELD(uintptr_t, frame, layout->frame_code) & ~(uintptr_t)STACK_REFERENCE_TAGS;
    uintptr_t instruction = find_instruction(layout, frame);
    uint64_t slot = hs_hash(0, code, instruction) >> (64 - SEEN_BITS);
    struct seen *seen = &reader->seen[slot];
    if (reader->seen_slots >> slot & 1 && seen->code == code && seen->instruction == instruction) {
        reader->frames->frames[reader->frames->frame_count++] = *seen->frame;
        return true;
    }
    if (!is_code(reader, code)) return false;
    intptr_t offset = find_offset(layout, frame, code);
    if (!has_begun(layout, frame, code, offset)) return true;
    struct hs_python_frame *added = &reader->frames->frames[reader->frames->frame_count++];
    *seen = (struct seen){code, instruction, added};
    reader->seen_slots |= 1U << slot;
    added->line = find_line(reader, code, offset);
    return read_names(reader, code, added);
}

static void end_evaluation(struct hs_python_frames *frames, uintptr_t anchor) {
    uint32_t count = frames->evaluation_count;
    if (frames->frame_count == (count ? frames->evaluations[count - 1].frame_end : 0)) return;
    frames->evaluations[frames->evaluation_count++] =
        (struct hs_evaluation){anchor, frames->frame_count};
}

// From 3.12, each evaluation begins with a shim frame on the C stack. In 3.11 its first frame has a
// mark, and before that it has only one.
static bool visit(struct reader *reader, uintptr_t frame) {
    const struct hs_python_layout *layout = reader->layout;
    if (layout->least_shim_owner) {
        if (FIELD(uint8_t, frame, layout->frame_owner) < layout->least_shim_owner)
            return add_frame(reader, frame);
        end_evaluation(reader->frames, frame);
        return true;
    }
    if (!add_frame(reader, frame)) return false;
    if (layout->frame_is_entry && !FIELD(uint8_t, frame, layout->frame_is_entry)) return true;
    end_evaluation(reader->frames, reader->cframe);
    reader->cframe =
        is_pointer(reader->cframe) ? FIELD(uintptr_t, reader->cframe, layout->cframe_previous) : 0;
    return true;
}

static uintptr_t find_top_frame(const struct reader *reader, uintptr_t state) {
    const struct hs_python_layout *layout = reader->layout;
    if (layout->thread_frame) return FIELD(uintptr_t, state, layout->thread_frame);
    return is_pointer(reader->cframe) ? FIELD(uintptr_t, reader->cframe, layout->cframe_frame) : 0;
}

HS_FLAT void hs_python_read_frames(const struct hs_python *python, uintptr_t state,
                                   struct hs_python_frames *frames) {
    const struct hs_python_layout *layout = python->layout;
    struct seen seen[1 << SEEN_BITS];
    struct reader reader = {.python = python, .layout = layout, .frames = frames, .seen = seen};
    if (layout->thread_cframe) reader.cframe = FIELD(uintptr_t, state, layout->thread_cframe);
    frames->frame_count = frames->evaluation_count = 0;
    frames->is_cut = false;
    uintptr_t frame = find_top_frame(&reader, state);
    for (uint32_t steps = STEPS_A_FRAME * frames->most_frames;
         frame && steps && frames->frame_count < frames->most_frames; steps--) {
        if (!is_pointer(frame) || !visit(&reader, frame)) {
            frames->frame_count = frames->evaluation_count = 0;
            return;
        }
        frame = FIELD(uintptr_t, frame, layout->frame_previous);
    }
    frames->is_cut = frame;
    end_evaluation(frames, layout->least_shim_owner ? 0 : reader.cframe);
}

// Before 3.12, Python remembers only a thread's first state. It may be running another
// interpreter's, which it then holds the GIL for. The holder may be any thread's, and be freed at
// any moment. It is ours if it is evaluating on our stack, which 3.9 does not tell.
uintptr_t hs_python_thread_state(const struct hs_python *python, struct hs_range own) {
    uintptr_t first = python->thread_state(), holder, cframe;
    if (!python->gil_holder || (holder = python->gil_holder()) == first ||
        python->newest_interpreter() == python->main_interpreter())
        return first;
    if (!python->layout->thread_cframe) return 0;
    return holder && hs_peek(&cframe, holder + python->layout->thread_cframe, sizeof cframe) &&
                   hs_range_holds_word(own, cframe)
               ? holder
               : first;
}
