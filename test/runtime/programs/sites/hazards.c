/* Stacks that are hard to unwind. Each case writes to the file `out`, and exits with 0 if it came through. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define SEPARATE static __attribute__((noinline))

static int fd;
static volatile int sink;

SEPARATE void put(void)
{
    errno = EDOM;
    if (write(fd, "x", 1) != 1 || errno != EDOM) /* in put */
        _exit(9);
}

static void on_signal(int number)
{
    int error = errno;
    put(); /* in the handler */
    sink += number;
    errno = error;
}

/* Has guard pages on both sides. */
static char *new_stack(size_t size)
{
    size_t page = (size_t)getpagesize();
    char *all = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(all + page, size, PROT_READ | PROT_WRITE);
    return all + page;
}

static void alternate(void)
{
    sigaltstack(&(stack_t){.ss_sp = new_stack(16 << 10), .ss_size = 16 << 10}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1); /* the raise */
    sink++;
}

/* The signals arrive at any instruction, also within the unwinder, malloc and the loader. */
static void storm(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (int i = 0; i < 20000; i++) {
        put();
        free(malloc((size_t)i + 1));
        if (i % 200 == 0)
            dlclose(dlopen("libm.so.6", RTLD_NOW));
    }
    signal(SIGALRM, SIG_IGN);
}

static void *in_thread(void *unused)
{
    put(); /* in the thread */
    return unused;
}

static void small(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    if (pthread_create(&thread, &attributes, in_thread, NULL) || pthread_join(thread, NULL))
        _exit(8);
}

static void in_coroutine(void)
{
    put(); /* in the coroutine */
    sink++;
}

static void coroutine(void)
{
    static ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = new_stack(16 << 10), .ss_size = 16 << 10};
    inner.uc_link = &outer;
    makecontext(&inner, in_coroutine, 0);
    swapcontext(&outer, &inner);
}

/* Its frame has no fixed size, and is aligned beyond what the ABI promises. */
SEPARATE void realign(size_t size)
{
    char aligned[64] __attribute__((aligned(64))), varying[size];
    __asm__ volatile("" : : "r"(aligned), "r"(varying) : "memory");
    put(); /* in realign */
    sink++;
}

/* Its frames lie pages apart. */
SEPARATE void realigned(void)
{
    realign((size_t)sink + (3 << 20));
    sink++;
}

/* Overwrites its saved frame pointer or its return address for the length of a call. */
SEPARATE void damage(int word, uintptr_t value)
{
    volatile uintptr_t *slot = (uintptr_t *)__builtin_frame_address(0) + word, old = *slot;
    *slot = value;
    put(); /* in damage */
    *slot = old;
}

static __attribute__((aligned(16))) void never_called(void)
{
    sink++;
    sink++;
}

static void damaged(void)
{
    char *page = new_stack((size_t)getpagesize());
    const uintptr_t values[] = {0,
                                1,
                                8,
                                UINTPTR_MAX,
                                UINTPTR_MAX - 7,
                                (uintptr_t)page - 64,
                                (uintptr_t)page,
                                (uintptr_t)&fd,
                                (uintptr_t)never_called + 8,
                                (uintptr_t)1 << 46};
    /* This makes it a frame that is found through the frame pointer. */
    char varying[sink + 1];
    __asm__ volatile("" : : "r"(varying) : "memory");
    for (size_t i = 0; i < 2 * sizeof values / sizeof *values; i++)
        damage(i % 2, values[i / 2]);
}

static void generated(void)
{
#ifdef __x86_64__
    static const unsigned char code[] = {0x50, 0xff, 0xd7, 0x58, 0xc3}; /* push rax; call rdi; pop rax; ret */
#else
    static const uint32_t code[] = {0xa9bf7bfd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0}; /* stp; blr x0; ldp; ret */
#endif
    char *memory = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    __builtin___clear_cache(memory, mempcpy(memory, code, sizeof code));
    ((void (*)(void (*)(void)))memory)(put);
}

static int stay_in_loader(struct dl_phdr_info *info __attribute__((unused)), size_t size __attribute__((unused)),
                          void *unused __attribute__((unused)))
{
    sink = 1;
    while (pause())
        ;
    return 0;
}

static void *hold_loader(void *unused)
{
    dl_iterate_phdr(stay_in_loader, NULL);
    return unused;
}

/* Another thread keeps the loader's lock, which the child of a fork inherits as held. */
static void locked(void)
{
    pthread_t thread;
    int status;
    pthread_create(&thread, NULL, hold_loader, NULL);
    while (!sink)
        sched_yield();
    if (!fork()) {
        put(); /* in the child */
        _exit(0);
    }
    put(); /* in the parent */
    _exit(wait(&status) < 0 || status);
}

static void call_plugin(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    ((void (*)(int))dlsym(plugin, "run"))(fd);
    dlclose(plugin);
}

static void *churn(void *unused)
{
    for (;;)
        dlclose(dlopen("libm.so.6", RTLD_NOW));
    return unused;
}

/* The two take turns at one address. */
static void plugins(void)
{
    for (int i = 0; i < 10; i++)
        call_plugin(i % 2 ? "./one.so" : "./two.so");
}

static void unloading(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, churn, NULL);
    for (int i = 0; i < 100; i++)
        call_plugin(i % 2 ? "./one.so" : "./two.so");
    _exit(0);
}

/* Any system call but these kills the process. */
static void confined(void)
{
#define ALLOW(name) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
    struct sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                   ALLOW(write),
                                   ALLOW(futex),
                                   ALLOW(getpid),
                                   ALLOW(rt_sigprocmask),
                                   ALLOW(exit_group),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    put();
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof filter / sizeof *filter, filter}))
        _exit(7);
    realigned();
    _exit(0);
}

SEPARATE void read_from(int source)
{
    char byte;
    sink += (int)read(source, &byte, 1); /* the read that hangs */
}

static void hangs(void)
{
    read_from(open("fifo", O_RDWR)); /* to the hang */
    sink++;
}

int main(int argc, char **argv)
{
#define CASE(name)  \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(alternate), CASE(storm),  CASE(small),   CASE(coroutine), CASE(realigned), CASE(damaged),
                 CASE(generated), CASE(locked), CASE(plugins), CASE(unloading), CASE(confined),  CASE(hangs)};
    fd = open("out", O_WRONLY | O_CREAT | O_APPEND, 0600);
    for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].run(); /* in main */
    return 0;
}
