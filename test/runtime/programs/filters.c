/* Runs random seccomp filters in the runtime's interpreter and in the kernel, and compares the results. */
#include "cases.h"
#include "core/system/bpf.c" // NOLINT(bugprone-suspicious-include): the runtime does not export it.

#include <sys/prctl.h>
#include <sys/syscall.h>

enum { RANDOM_STEPS = 24, ERRNO_MASK = 0x7ff };

static uint32_t random_word(void)
{
    return random() % 3 ? (uint32_t)random() % 8 : (uint32_t)mrand48();
}

/* `left` is how many steps a jump may pass over. */
static struct sock_filter random_step(unsigned left)
{
    static const int operations[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_AND, BPF_OR, BPF_XOR, BPF_LSH, BPF_RSH};
    static const int tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    int source = random() % 2 ? BPF_X : BPF_K, target = random() % 2 ? BPF_LD : BPF_LDX;
    int operation = operations[random() % 8];
    uint32_t word = random_word();
    switch (random() % 12) {
    case 0: return (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16 + 4 * (word % 12));
    case 1: return (struct sock_filter)BPF_STMT(target | (random() % 4 ? BPF_IMM : BPF_LEN), word);
    case 2: return (struct sock_filter)BPF_STMT(target | BPF_MEM, word % 2);
    case 3: return (struct sock_filter)BPF_STMT(random() % 2 ? BPF_ST : BPF_STX, word % 2);
    case 4: return (struct sock_filter)BPF_STMT(BPF_MISC | (random() % 2 ? BPF_TAX : BPF_TXA), 0);
    case 5: return (struct sock_filter)BPF_STMT(BPF_ALU | (random() % 2 ? BPF_NEG : BPF_DIV), word | 1);
    case 6: return (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, word % (left + 1) % 3);
    case 7:
    case 8:
        return (struct sock_filter)BPF_JUMP(BPF_JMP | tests[random() % 4] | source, word, random() % (left + 1) % 4,
                                            random() % (left + 1) % 4);
    default:
        return (struct sock_filter)BPF_STMT(BPF_ALU | operation | source,
                                            operation == BPF_LSH || operation == BPF_RSH ? word % 32 : word);
    }
}

/* The filter makes getppid fail with an errno that it has calculated. */
static void compare_once(void)
{
    struct sock_filter code[64] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 1, 0),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                                   BPF_STMT(BPF_LDX | BPF_IMM, 5),
                                   BPF_STMT(BPF_ST, 0),
                                   BPF_STMT(BPF_STX, 1)};
    unsigned short length = 6;
    for (unsigned left = RANDOM_STEPS; left--;)
        code[length++] = random_step(left);
    code[length++] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND | BPF_K, ERRNO_MASK);
    code[length++] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_ADD | BPF_K, SECCOMP_RET_ERRNO + 1);
    code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_A, 0);
    struct seccomp_data call = {.nr = SYS_getppid};
    for (int i = 0; i < 6; i++)
        call.args[i] = (uint64_t)random_word() << 32 | random_word();
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){length, code}) == 0);
    CHECK(syscall(SYS_getppid, call.args[0], call.args[1], call.args[2], call.args[3], call.args[4], call.args[5]) < 0);
    CHECK(lk_bpf_run(code, length, &call) == (SECCOMP_RET_ERRNO | (uint32_t)errno));
}

CASE(compare)
{
    for (int seed = 1; seed <= number_argument(0); seed++) {
        pid_t child = fork();
        if (child == 0) {
            srandom((unsigned)seed);
            srand48(seed);
            compare_once();
            _exit(0);
        }
        await_success(child);
    }
}
