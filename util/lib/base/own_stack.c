#include "base/own_stack.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK_SIZE = 2 << 20 };

/* makecontext passes only integers. */
static struct {
    void (*work)(void *);
    void *argument;
} pending;

static void start_work(void)
{
    pending.work(pending.argument);
}

void lk_switch_stack(void (*work)(void *), void *argument)
{
    static ucontext_t context;
    pending = (typeof(pending)){work, argument};
    void *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED || mprotect(stack, (size_t)getpagesize(), PROT_NONE) || getcontext(&context))
        return;
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    makecontext(&context, start_work, 0);
    setcontext(&context);
}

struct main_call {
    int (*function)(int, char **);
    int argc;
    char **argv;
};

static void call_main(void *argument)
{
    const struct main_call *call = argument;
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) == 0) {
        pthread_attr_setstacksize(&attributes, STACK_SIZE);
        pthread_setattr_default_np(&attributes);
        pthread_attr_destroy(&attributes);
    }
    exit(call->function(call->argc, call->argv));
}

int lk_main_with_stack(int (*main_function)(int, char **), int argc, char **argv)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur < STACK_SIZE)
        lk_switch_stack(call_main, &(struct main_call){main_function, argc, argv});
    return main_function(argc, argv);
}
