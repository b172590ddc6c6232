/* Programs that confine themselves. Each writes 100 bytes to `out` before it does, and 10 after. */
#include "cases.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <seccomp.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static int out;

static bool is(const char *how)
{
    return strcmp(arguments[0], how) == 0;
}

static void begin(void)
{
    put(out = create("out"), 100);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
}

/* Gives the calls that `names` lists, with commas between them, one action, and all others another. */
static void confine(const char *names, uint32_t listed, uint32_t others, bool has_all_threads)
{
    scmp_filter_ctx filter = seccomp_init(others);
    CHECK(filter && seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, has_all_threads) == 0);
    for (char *rest = strdupa(names), *name; (name = strsep(&rest, ","));)
        CHECK(seccomp_rule_add(filter, listed, seccomp_syscall_resolve_name(name), 0) == 0);
    CHECK(seccomp_load(filter) == 0);
}

static void forbid(const char *names, bool has_all_threads)
{
    confine(names, SCMP_ACT_KILL_PROCESS, SCMP_ACT_ALLOW, has_all_threads);
}

static void write_new_file(const char *name)
{
    int fd = create(name);
    put(fd, 10);
    close(fd);
}

CASE(strict)
{
    begin();
    CHECK((is("prctl") ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)
                       : syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 0, NULL)) == 0);
    put(out, 10);
    syscall(SYS_exit, 0);
}

CASE(no_counter)
{
    begin();
    CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    pid_t child = fork();
    put(out, 5);
    if (child)
        await_success(child);
}

/* allows_little ACTION */
CASE(allows_little)
{
    begin();
    uint32_t action = is("kill") ? SCMP_ACT_KILL_PROCESS : is("trap") ? SCMP_ACT_TRAP : SCMP_ACT_ERRNO(EACCES);
    confine("write,openat,close,exit_group,brk", SCMP_ACT_ALLOW, action, false);
    put(out, 10);
    write_new_file("new");
}

/* forbids CALLS [PROGRAM ARGUMENT...]: then writes to new files, also in a child, which executes the program. */
CASE(forbids)
{
    begin();
    forbid(arguments[0], false);
    put(out, 10);
    for (int i = 0; i < 300; i++) {
        char name[16];
        snprintf(name, sizeof name, "new%d", i);
        write_new_file(name);
    }
    pid_t child = fork();
    if (child == 0) {
        write_new_file("child");
        exit(arguments[1] ? execv(arguments[1], arguments + 1) : 0);
    }
    await_success(child);
}

/* It has opened all that it needs. */
CASE(forbids_opening)
{
    begin();
    forbid("open,openat,clone,execve", false);
    put(out, 10);
}

/* The filter looks at an argument: no file may be opened for both reading and writing. */
CASE(forbids_by_argument)
{
    begin();
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    CHECK(seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS, SCMP_SYS(openat), 1,
                           SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE, O_RDWR)) == 0);
    CHECK(seccomp_load(filter) == 0);
    put(out, 10);
    for (int i = 0; i < 3000; i++) {
        char name[16];
        snprintf(name, sizeof name, "new%d", i);
        CHECK(close(creat(name, 0644)) == 0);
    }
}

/* None of these confines anything. */
CASE(is_refused)
{
    struct sock_filter kill_all = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
    begin();
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) < 0 && errno == EINVAL);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) < 0 && errno == EFAULT);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 1 << 30, &(struct sock_fprog){1, &kill_all}) < 0);
    put(out, 10);
    write_new_file("new");
}

static bool has_ended;

static void *open_files(void *unused)
{
    for (long i = 0; !__atomic_load_n(&has_ended, __ATOMIC_RELAXED); i++) {
        char name[32];
        snprintf(name, sizeof name, "busy%ld", i % 5000);
        close(create(name));
    }
    return unused;
}

CASE(confines_busy_threads)
{
    pthread_t threads[4];
    begin();
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, open_files, NULL);
    usleep(3000);
    forbid(arguments[0], true);
    usleep(3000);
    __atomic_store_n(&has_ended, true, __ATOMIC_RELAXED);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    put(out, 10);
}

static void *write_in_thread(void *name)
{
    write_new_file(name);
    return NULL;
}

static void *confine_this_thread(void *writes)
{
    pthread_t heir;
    forbid(arguments[0], false);
    if (writes && pthread_create(&heir, NULL, write_in_thread, "heir") == 0)
        pthread_join(heir, NULL);
    return NULL;
}

/* confines_one_thread CALLS [heir]: with `heir`, that thread starts another, which writes. */
CASE(confines_one_thread)
{
    pthread_t thread;
    begin();
    pthread_create(&thread, NULL, confine_this_thread, arguments[1]);
    pthread_join(thread, NULL);
    put(out, 10);
    write_new_file("new");
}

/* The filter is made beforehand, since the child of a vfork may not allocate. */
CASE(confines_vfork_child)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpid, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    begin();
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): this is what is tested.
    pid_t child = vfork();
    if (child == 0)
        _exit(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) ||
              execl("/bin/true", "true", NULL));
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    await_success(child);
    put(out, 10);
    write_new_file("new");
}
