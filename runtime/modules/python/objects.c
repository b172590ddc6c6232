#include "modules/python/objects.h"

#include "core/process.h"

enum {
    FIRST_OWNER_IN_C = 3, /* Of CPython's enum _frameowner. */
    LONGEST_TABLE = 1 << 24,
    LONGEST_TEXT = 1 << 16,
};

uintptr_t lk_python_innermost_frame(struct lk_python_reader *reader, bool is_in_handler)
{
    const struct lk_python *python = &reader->python;
    bool is_main = lk_thread.id == lk_process.pid;
    /*
     * From 3.9, finalisation leaves a thread's references alone, and with a GIL a frame has one to its code. From 3.12,
     * it may free the code's names all the same.
     */
    bool keeps_code = python->minor >= 9 && !python->is_free_threaded, keeps_names = keeps_code && python->minor < 12;
    lk_safe_memory_begin(&reader->frames, !is_main, python->at.bytecode, is_in_handler);
    lk_safe_memory_begin(&reader->codes, !is_main && !keeps_code, false, is_in_handler);
    lk_safe_memory_begin(&reader->memory, !is_main && !keeps_names, false, is_in_handler);
    /* Finalisation frees the states of the other threads, which still hold their addresses. */
    uintptr_t state = is_main || python->is_initialized() ? (uintptr_t)python->thread_state() : 0;
    if (state && python->at.cframe)
        state = lk_safe_word(&reader->frames, state + python->at.cframe);
    return state ? lk_safe_word(&reader->frames, state + python->at.current_frame) : 0;
}

static bool has_type(const struct lk_python_reader *reader, struct lk_safe_memory *memory, uintptr_t object,
                     const struct lk_python_type *type)
{
    uintptr_t found = lk_safe_word(memory, object + reader->python.at.type);
    return found && (found == type->addresses[0] || found == type->addresses[1]);
}

/* The bytes of a file's name that were no UTF-8 are held as surrogates, and become those bytes again. */
static char *put_character(char *out, uint32_t code)
{
    if (code < 0x80 || (code >= 0xdc80 && code <= 0xdcff)) {
        *out++ = (char)code;
        return out;
    }
    int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    *out++ = (char)(0xff80 >> more | code >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (code >> 6 * more & 63));
    return out;
}

bool lk_python_read_text(struct lk_python_reader *reader, uintptr_t object, char *out, size_t size)
{
    enum { KIND = 7, COMPACT = 8, ASCII = 16, LONGEST_CHARACTER = 4 };
    const struct lk_python_offsets *at = &reader->python.at;
    if (!has_type(reader, &reader->memory, object, &reader->python.text_type))
        return false;
    uint64_t length = lk_safe_word(&reader->memory, object + at->size);
    uint64_t state = lk_safe_number(&reader->memory, object + at->text_state, 2) >> at->text_kind_shift,
             width = state & KIND;
    if (!(state & COMPACT) || (width != 1 && width != 2 && width != 4) || length > LONGEST_TEXT)
        return false;
    uintptr_t data = object + (state & ASCII ? at->ascii_data : at->compact_data);
    for (const char *limit = out + size - LONGEST_CHARACTER; length-- && out < limit; data += width)
        out = put_character(out, width == 1 ? lk_safe_byte(&reader->memory, data)
                                            : (uint32_t)lk_safe_number(&reader->memory, data, width));
    *out = '\0';
    return !reader->memory.has_failed;
}

struct lk_python_frame lk_python_read_frame(struct lk_python_reader *reader, uintptr_t frame)
{
    enum { TAG_BITS = 3 };
    const struct lk_python_offsets *at = &reader->python.at;
    struct lk_safe_memory *memory = &reader->frames;
    lk_safe_byte(memory, frame);
    return (struct lk_python_frame){
        .previous = lk_safe_word(memory, frame + at->previous),
        .code = lk_safe_word(memory, frame + at->code) & ~(uintptr_t)TAG_BITS,
        .instruction = lk_safe_number(memory, frame + at->instruction, at->bytecode ? sizeof(void *) : sizeof(int)),
        .tlbc_index = at->tlbc_index ? lk_safe_number(memory, frame + at->tlbc_index, sizeof(int)) : 0,
        .is_in_c = at->owner && lk_safe_byte(memory, frame + at->owner) >= FIRST_OWNER_IN_C,
    };
}

bool lk_python_read_code(struct lk_python_reader *reader, uintptr_t object, struct lk_python_code *code)
{
    const struct lk_python_offsets *at = &reader->python.at;
    struct lk_safe_memory *memory = &reader->codes;
    /* The address is from a copy of the frame, which is sound if it was made before finalisation began. */
    if ((lk_thread.id != lk_process.pid && !reader->python.is_initialized()) ||
        !has_type(reader, memory, object, &reader->python.code_type))
        return false;
    *code = (struct lk_python_code){
        .file = lk_safe_word(memory, object + at->filename),
        .name = lk_safe_word(memory, object + at->name),
        .line_table = lk_safe_word(memory, object + at->line_table),
        .tlbc = at->tlbc ? lk_safe_word(memory, object + at->tlbc) : 0,
        .first_line = (int32_t)lk_safe_number(memory, object + at->first_line, sizeof(int)),
    };
    return !memory->has_failed;
}

/* In bytes from the start of the bytecode. Without a GIL, each thread runs a copy of that, which `tlbc` lists. */
static int64_t instruction_offset(struct lk_python_reader *reader, const struct lk_python_frame *frame,
                                  const struct lk_python_code *code)
{
    const struct lk_python *python = &reader->python;
    if (!python->at.bytecode)
        return (int64_t)(int32_t)frame->instruction * (python->minor == 10 ? 2 : 1);
    uintptr_t bytecode = frame->code + python->at.bytecode;
    if (frame->tlbc_index) {
        /* Another thread may replace the list at any time. */
        reader->memory.copies = true;
        reader->memory.size = 0;
        bytecode = lk_safe_word(&reader->memory, code->tlbc + (1 + frame->tlbc_index) * sizeof(void *));
    }
    return (int64_t)(frame->instruction - bytecode);
}

uint32_t lk_python_current_line(struct lk_python_reader *reader, const struct lk_python_frame *frame,
                                const struct lk_python_code *code)
{
    int64_t offset = instruction_offset(reader, frame, code);
    if (!has_type(reader, &reader->memory, code->line_table, &reader->python.bytes_type) || offset < -2)
        return 0;
    uint64_t size = lk_safe_word(&reader->memory, code->line_table + reader->python.at.size);
    uintptr_t start = code->line_table + reader->python.at.bytes_data;
    struct lk_line_table table = {&reader->memory, start, size <= LONGEST_TABLE ? size : 0, reader->python.minor};
    int64_t line = lk_python_line(&table, &reader->line_marks, code->first_line, offset);
    return line > 0 && line <= INT32_MAX && !reader->memory.has_failed ? (uint32_t)line : 0;
}
