/* The formats are those of the Linux Standard Base's "Exception Frames", and of section 6.4 of DWARF 5. */
#include "core/unwind/cfi.h"

#include "format/varint.h"

#include <string.h>

/* DWARF's numbers of the registers. */
#if defined(__x86_64__)
enum { STACK_REGISTER = 7, FRAME_REGISTER = 6, BASE_REGISTER = 3 };
#elif defined(__aarch64__)
enum { STACK_REGISTER = 31, FRAME_REGISTER = 29, BASE_REGISTER = -1 };
#elif defined(__powerpc64__)
enum { STACK_REGISTER = 1, FRAME_REGISTER = 31, BASE_REGISTER = -1 };
#else
enum { STACK_REGISTER = -1, FRAME_REGISTER = -2, BASE_REGISTER = -3 };
#endif

enum pointer_encoding {
    PE_WORD = 0x00,
    PE_ULEB128 = 0x01,
    PE_UDATA2 = 0x02,
    PE_UDATA4 = 0x03,
    PE_UDATA8 = 0x04,
    PE_SLEB128 = 0x09,
    PE_SDATA2 = 0x0a,
    PE_SDATA4 = 0x0b,
    PE_SDATA8 = 0x0c,
    PE_FORM = 0x0f,
    PE_PC_RELATIVE = 0x10,
    PE_DATA_RELATIVE = 0x30,
    PE_APPLICATION = 0x70,
};

enum frame_instruction {
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_DEF_CFA_SF = 0x12,
    CFA_DEF_CFA_OFFSET_SF = 0x13,
    CFA_VAL_OFFSET = 0x14,
    CFA_VAL_OFFSET_SF = 0x15,
    CFA_VAL_EXPRESSION = 0x16,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE = 0x2e,
    /* These three hold an operand in their low bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND = 0x3f,
};

enum { OP_DEREF = 0x06, OP_BREG0 = 0x70, OP_BREG31 = 0x8f, MAX_REMEMBERED = 4 };

/* The state of the instructions, as they run from a function's start up to an address. */
struct frame_program {
    uint64_t code_factor, return_register;
    int64_t data_factor;
    uint8_t address_encoding;
    bool has_augmentation_data;
    uintptr_t location, target;
    struct lk_frame_rule rule, initial, remembered[MAX_REMEMBERED];
    int remembered_count;
};

#define TAKE(in, type)                                      \
    ({                                                      \
        type taken = 0;                                     \
        if (sizeof taken <= (size_t)((in)->end - (in)->at)) \
            memcpy(&taken, (in)->at, sizeof taken);         \
        lk_bytes_take(in, sizeof taken);                    \
        taken;                                              \
    })

static int64_t take_signed(struct lk_cursor *in)
{
    const uint8_t *start = in->at;
    uint64_t value = lk_varint_take(in);
    size_t bits = 7 * (size_t)(in->at - start);
    return (int64_t)(bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value);
}

static uint64_t take_pointer(struct lk_cursor *in, uint8_t encoding)
{
    uint64_t origin = (encoding & PE_APPLICATION) == PE_PC_RELATIVE ? (uintptr_t)in->at : 0;
    switch (encoding & PE_FORM) {
    case PE_ULEB128: return origin + lk_varint_take(in);
    case PE_SLEB128: return origin + (uint64_t)take_signed(in);
    case PE_UDATA2: return origin + TAKE(in, uint16_t);
    case PE_SDATA2: return origin + (uint64_t)TAKE(in, int16_t);
    case PE_UDATA4: return origin + TAKE(in, uint32_t);
    case PE_SDATA4: return origin + (uint64_t)TAKE(in, int32_t);
    case PE_WORD:
    case PE_UDATA8:
    case PE_SDATA8: return origin + TAKE(in, uint64_t);
    default: in->overrun = true; return 0;
    }
}

/* The next `size` bytes, as a cursor of their own. */
static struct lk_cursor take_block(struct lk_cursor *in, uint64_t size)
{
    const uint8_t *start = lk_bytes_take(in, size);
    return (struct lk_cursor){start ?: in->end, start ? start + size : in->end, in->overrun};
}

/* From an address to the end of its segment. */
static struct lk_cursor cursor_at(const struct lk_binary *binary, uintptr_t address)
{
    static const uint8_t nothing[1];
    uintptr_t end = address ? lk_binary_segment(binary, address, PF_R).end : 0;
    return end ? (struct lk_cursor){(const uint8_t *)address, (const uint8_t *)end, false}
               : (struct lk_cursor){nothing, nothing, true};
}

/* The CIE or FDE at an address, after its length. */
static struct lk_cursor entry_at(const struct lk_binary *binary, uintptr_t address)
{
    struct lk_cursor in = cursor_at(binary, address);
    uint32_t size = TAKE(&in, uint32_t);
    return take_block(&in, size);
}

/* The address of the last FDE that begins at or before `address`, from the linker's sorted table; or 0. */
static uintptr_t find_entry(const struct lk_binary *binary, uintptr_t address)
{
    uintptr_t origin = (uintptr_t)binary->frame_table;
    struct lk_cursor in = cursor_at(binary, origin);
    const uint8_t *head = lk_bytes_take(&in, 4);
    if (!head || head[0] != 1 || head[3] != (PE_DATA_RELATIVE | PE_SDATA4))
        return 0;
    take_pointer(&in, head[1]);
    uint32_t low = 0, high = (uint32_t)take_pointer(&in, head[2]);
    const struct __attribute__((packed)) {
        int32_t function, entry;
    } *table = (const void *)lk_bytes_take(&in, high * (uint64_t)sizeof *table);
    while (!in.overrun && low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (origin + (uintptr_t)table[middle].function <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? origin + (uintptr_t)table[low - 1].entry : 0;
}

/* Reads the head of a CIE, and leaves the cursor at its instructions. */
static bool read_common_entry(struct lk_cursor *in, struct frame_program *program)
{
    uint32_t id = TAKE(in, uint32_t);
    uint8_t version = TAKE(in, uint8_t);
    const uint8_t *letter = in->at;
    while (TAKE(in, uint8_t))
        continue;
    program->code_factor = lk_varint_take(in);
    program->data_factor = take_signed(in);
    program->return_register = version == 1 ? TAKE(in, uint8_t) : lk_varint_take(in);
    if (in->overrun || id || (version != 1 && version != 3) || (*letter && *letter != 'z'))
        return false;
    if (!(program->has_augmentation_data = *letter++))
        return true;
    struct lk_cursor data = take_block(in, lk_varint_take(in));
    for (; *letter; letter++) {
        if (*letter == 'R')
            program->address_encoding = TAKE(&data, uint8_t);
        else if (*letter == 'P')
            take_pointer(&data, TAKE(&data, uint8_t));
        else if (*letter == 'L')
            lk_bytes_take(&data, 1);
        else if (*letter == 'S')
            program->rule.is_signal_frame = true;
    }
    return !data.overrun;
}

static enum lk_frame_base base_of(uint64_t number)
{
    return number == (uint64_t)STACK_REGISTER   ? LK_FROM_STACK
           : number == (uint64_t)FRAME_REGISTER ? LK_FROM_FRAME_POINTER
           : number == (uint64_t)BASE_REGISTER  ? LK_FROM_BASE_POINTER
                                                : LK_UNSUPPORTED;
}

/* The enum lk_unwound of a register; LK_UNWOUND_VALUES for one that is not followed. */
static unsigned value_of(const struct frame_program *program, uint64_t number)
{
    unsigned base = base_of(number);
    return number == program->return_register ? LK_RETURN_ADDRESS
           : base < LK_SAVED_REGISTERS        ? base
                                              : LK_UNWOUND_VALUES;
}

static void set(struct frame_program *program, unsigned value, enum lk_frame_base base, int64_t offset)
{
    if (value < LK_UNWOUND_VALUES) {
        program->rule.bases[value] = offset == (int32_t)offset ? base : LK_UNSUPPORTED;
        program->rule.offsets[value] = (int32_t)offset;
    }
}

static int64_t scale(const struct frame_program *program, uint64_t offset)
{
    return (int64_t)(offset * (uint64_t)program->data_factor);
}

/* Realigned frames and signal frames have expressions of this form: a register plus an offset, and maybe a load. */
static void set_by_expression(struct frame_program *program, unsigned value, struct lk_cursor *in)
{
    struct lk_cursor expression = take_block(in, lk_varint_take(in));
    uint8_t operation = TAKE(&expression, uint8_t);
    int64_t offset = take_signed(&expression);
    if (value == LK_CALLER_STACK) {
        program->rule.is_caller_stack_saved = expression.at < expression.end && *expression.at == OP_DEREF;
        expression.at += program->rule.is_caller_stack_saved;
    }
    bool is_plain = operation >= OP_BREG0 && operation <= OP_BREG31 && expression.at == expression.end;
    set(program, value, is_plain && !expression.overrun ? base_of(operation - OP_BREG0) : LK_UNSUPPORTED, offset);
}

/* Runs an instruction whose first operand is a register that may be saved. */
static void run_on_register(struct frame_program *program, unsigned instruction, unsigned value, struct lk_cursor *in)
{
    switch (instruction) {
    case CFA_OFFSET_EXTENDED: set(program, value, LK_FROM_CALLER_STACK, scale(program, lk_varint_take(in))); break;
    case CFA_OFFSET_EXTENDED_SF:
        set(program, value, LK_FROM_CALLER_STACK, scale(program, (uint64_t)take_signed(in)));
        break;
    case CFA_RESTORE_EXTENDED:
        if (value < LK_UNWOUND_VALUES)
            set(program, value, program->initial.bases[value], program->initial.offsets[value]);
        break;
    case CFA_UNDEFINED: set(program, value, LK_UNDEFINED, 0); break;
    case CFA_SAME_VALUE: set(program, value, LK_UNCHANGED, 0); break;
    case CFA_EXPRESSION: set_by_expression(program, value, in); break;
    case CFA_VAL_EXPRESSION:
        take_block(in, lk_varint_take(in));
        set(program, value, LK_UNSUPPORTED, 0);
        break;
    default: lk_varint_take(in); set(program, value, LK_UNSUPPORTED, 0);
    }
}

static void define_caller_stack(struct frame_program *program, unsigned instruction, struct lk_cursor *in)
{
    struct lk_frame_rule *rule = &program->rule;
    bool has_register = instruction != CFA_DEF_CFA_OFFSET && instruction != CFA_DEF_CFA_OFFSET_SF;
    enum lk_frame_base base = has_register ? base_of(lk_varint_take(in)) : rule->bases[LK_CALLER_STACK];
    int64_t offset = instruction == CFA_DEF_CFA_REGISTER ? rule->offsets[LK_CALLER_STACK]
                     : instruction >= CFA_DEF_CFA_SF     ? scale(program, (uint64_t)take_signed(in))
                                                         : (int64_t)lk_varint_take(in);
    rule->is_caller_stack_saved = false;
    set(program, LK_CALLER_STACK, base, offset);
}

/* Returns false for an instruction that cannot be run. */
static bool run_instruction(struct frame_program *program, struct lk_cursor *in)
{
    unsigned instruction = TAKE(in, uint8_t), operand = instruction & CFA_OPERAND;
    switch (instruction >= CFA_ADVANCE_LOC ? instruction - operand : instruction) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE: return true;
    case CFA_GNU_ARGS_SIZE: lk_varint_take(in); return true;
    case CFA_ADVANCE_LOC: program->location += operand * program->code_factor; return true;
    case CFA_ADVANCE_LOC1: program->location += TAKE(in, uint8_t) * program->code_factor; return true;
    case CFA_ADVANCE_LOC2: program->location += TAKE(in, uint16_t) * program->code_factor; return true;
    case CFA_ADVANCE_LOC4: program->location += TAKE(in, uint32_t) * program->code_factor; return true;
    case CFA_OFFSET: run_on_register(program, CFA_OFFSET_EXTENDED, value_of(program, operand), in); return true;
    case CFA_RESTORE: run_on_register(program, CFA_RESTORE_EXTENDED, value_of(program, operand), in); return true;
    case CFA_OFFSET_EXTENDED ... CFA_REGISTER:
    case CFA_EXPRESSION:
    case CFA_OFFSET_EXTENDED_SF:
    case CFA_VAL_OFFSET ... CFA_VAL_EXPRESSION:
        run_on_register(program, instruction, value_of(program, lk_varint_take(in)), in);
        return true;
    case CFA_DEF_CFA ... CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_OFFSET_SF: define_caller_stack(program, instruction, in); return true;
    case CFA_DEF_CFA_EXPRESSION: set_by_expression(program, LK_CALLER_STACK, in); return true;
    case CFA_REMEMBER_STATE:
        if (program->remembered_count == MAX_REMEMBERED)
            return false;
        program->remembered[program->remembered_count++] = program->rule;
        return true;
    case CFA_RESTORE_STATE:
        if (!program->remembered_count)
            return false;
        program->rule = program->remembered[--program->remembered_count];
        return true;
    default: return false;
    }
}

static bool run(struct frame_program *program, struct lk_cursor in)
{
    while (in.at < in.end && program->location <= program->target && !in.overrun)
        if (!run_instruction(program, &in))
            return false;
    return !in.overrun;
}

bool lk_cfi_find(const struct lk_binary *binary, uintptr_t address, struct lk_frame_rule *rule)
{
    uintptr_t found = binary->frame_table ? find_entry(binary, address) : 0;
    if (!found)
        return false;
    struct lk_cursor entry = entry_at(binary, found);
    uintptr_t link = (uintptr_t)entry.at;
    struct lk_cursor common = entry_at(binary, link - TAKE(&entry, uint32_t));
    struct frame_program program = {.target = address,
                                    .rule.bases = {LK_UNCHANGED, LK_UNCHANGED, LK_UNCHANGED, LK_UNSUPPORTED}};
    if (entry.overrun || !read_common_entry(&common, &program))
        return false;
    program.location = take_pointer(&entry, program.address_encoding);
    if (address - program.location >= take_pointer(&entry, program.address_encoding & PE_FORM))
        return false;
    if (program.has_augmentation_data)
        take_block(&entry, lk_varint_take(&entry));
    if (!run(&program, common))
        return false;
    program.initial = program.rule;
    if (!run(&program, entry))
        return false;
    *rule = program.rule;
    return true;
}
