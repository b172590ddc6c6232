#include "core/system/bpf.h"

#include <stdbool.h>
#include <string.h>

struct machine {
    uint32_t a, x, memory[BPF_MEMWORDS];
};

static bool load(const struct machine *machine, struct sock_filter step, const struct seccomp_data *call,
                 uint32_t *value)
{
    switch (BPF_MODE(step.code)) {
    case BPF_IMM: *value = step.k; return true;
    case BPF_LEN: *value = sizeof *call; return true;
    case BPF_MEM: *value = machine->memory[step.k % BPF_MEMWORDS]; return true;
    case BPF_ABS:
        if (step.k > sizeof *call - sizeof *value)
            return false;
        memcpy(value, (const char *)call + step.k, sizeof *value);
        return true;
    default: return false;
    }
}

static bool calculate(uint32_t *a, int operation, uint32_t operand)
{
    switch (operation) {
    case BPF_ADD: *a += operand; return true;
    case BPF_SUB: *a -= operand; return true;
    case BPF_MUL: *a *= operand; return true;
    case BPF_DIV: *a = operand ? *a / operand : 0; return operand;
    case BPF_AND: *a &= operand; return true;
    case BPF_OR: *a |= operand; return true;
    case BPF_XOR: *a ^= operand; return true;
    case BPF_LSH: *a <<= operand % 32; return true;
    case BPF_RSH: *a >>= operand % 32; return true;
    case BPF_NEG: *a = -*a; return true;
    default: return false;
    }
}

/* How many instructions a jump passes over. */
static uint32_t distance(struct sock_filter step, uint32_t a, uint32_t operand)
{
    switch (BPF_OP(step.code)) {
    case BPF_JA: return step.k;
    case BPF_JEQ: return a == operand ? step.jt : step.jf;
    case BPF_JGT: return a > operand ? step.jt : step.jf;
    case BPF_JGE: return a >= operand ? step.jt : step.jf;
    case BPF_JSET: return a & operand ? step.jt : step.jf;
    default: return UINT32_MAX;
    }
}

uint32_t lk_bpf_run(const struct sock_filter *code, size_t length, const struct seccomp_data *call)
{
    struct machine machine = {0};
    bool is_valid = true;
    for (size_t at = 0; at < length && is_valid; at++) {
        struct sock_filter step = code[at];
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine.x : step.k;
        switch (BPF_CLASS(step.code)) {
        case BPF_LD: is_valid = load(&machine, step, call, &machine.a); break;
        case BPF_LDX: is_valid = load(&machine, step, call, &machine.x); break;
        case BPF_ST: machine.memory[step.k % BPF_MEMWORDS] = machine.a; break;
        case BPF_STX: machine.memory[step.k % BPF_MEMWORDS] = machine.x; break;
        case BPF_ALU: is_valid = calculate(&machine.a, BPF_OP(step.code), operand); break;
        case BPF_JMP: at += distance(step, machine.a, operand); break;
        case BPF_RET: return BPF_RVAL(step.code) == BPF_A ? machine.a : step.k;
        default:
            if (BPF_MISCOP(step.code) == BPF_TAX)
                machine.x = machine.a;
            else
                machine.a = machine.x;
        }
    }
    return 0;
}
