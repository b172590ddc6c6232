/* lk_close_from, on a kernel that has close_range, on one that lacks it, and on that one without /proc. */
#include "base/compat.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>

#include <cmocka.h>

enum { FIRST = 100, LAST = 399 };

static bool has_close_range, has_proc;
static int closes;

static long old_kernel(long number, ...)
{
    va_list rest;
    va_start(rest, number);
    long words[4] = {va_arg(rest, long)};
    for (int i = 1; i < (number == SYS_close ? 1 : number == SYS_prlimit64 ? 4 : 3); i++)
        words[i] = va_arg(rest, long);
    va_end(rest);
    closes += number == SYS_close;
    if ((number == SYS_close_range && !has_close_range) || (number == SYS_openat && !has_proc)) {
        errno = ENOSYS;
        return -1;
    }
    return syscall(number, words[0], words[1], words[2], words[3]);
}

static void close_and_check(bool with_close_range, bool with_proc)
{
    has_close_range = with_close_range, has_proc = with_proc, closes = 0;
    for (int fd = FIRST - 1; fd <= LAST; fd++)
        assert_int_equal(dup2(STDERR_FILENO, fd), fd);
    lk_close_from(FIRST, old_kernel);
    for (int fd = FIRST - 1; fd <= LAST; fd++)
        assert_int_equal(fcntl(fd, F_GETFD), fd < FIRST ? 0 : -1);
}

static void the_kernel_closes_a_range(void **state __attribute__((unused)))
{
    close_and_check(true, true);
}

static void an_old_kernel_closes_only_what_is_open(void **state __attribute__((unused)))
{
    close_and_check(false, true);
    assert_int_equal(closes, LAST - FIRST + 1 + 1 /* the folder */);
}

static void without_proc_every_number_is_closed(void **state __attribute__((unused)))
{
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LAST + 1, LAST + 1}), 0);
    close_and_check(false, false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernel_closes_a_range),
        cmocka_unit_test(an_old_kernel_closes_only_what_is_open),
        cmocka_unit_test(without_proc_every_number_is_closed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
