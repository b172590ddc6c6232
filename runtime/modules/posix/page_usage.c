#include "modules/posix/page_usage.h"

#include "base/system.h"
#include "core/calls/recorder.h"
#include "core/system/sandbox.h"

#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    WINDOW_PAGES = PATH_MAX / sizeof(uint64_t), /* /proc/self/pagemap has a word for each page. */
    MAX_WINDOWS = 64,                           /* A larger range is sampled. */
    PRESENT_OR_SWAPPED_SHIFT = 62,
    TIME_FACTOR = 100,
    SAVED_TICKS = 1000000000, /* The most run time that is saved up; it allows some milliseconds of work. */
};

/* The tick up to which the process's time has been used to pay for looks at pages. */
static uint64_t paid_until;

static bool may_ask(void)
{
    return LK_LOAD_RELAXED(paid_until) <= lk_now() && !lk_sandbox_has_filters();
}

struct lk_faults lk_faults_so_far(void)
{
    struct rusage usage;
    if (!may_ask() || LK_SYS(getrusage, RUSAGE_SELF, &usage))
        return (struct lk_faults){0};
    return (struct lk_faults){(uint64_t)usage.ru_majflt, (uint64_t)usage.ru_minflt};
}

struct page_count {
    uint64_t first, pages;
    char *buffer;
    uint64_t seen, present;
};

static long count_pages(void *argument)
{
    struct page_count *count = argument;
    int fd = lk_sys_open("/proc/thread-self/pagemap", O_RDONLY);
    uint64_t step = MAX(howmany(count->pages, MAX_WINDOWS), WINDOW_PAGES), word;
    for (uint64_t at = 0, window = 0; fd >= 0 && at < count->pages; at += step, window++) {
        /* Each window lies at another place in its step, so that no regular pattern of access escapes them all. */
        uint64_t from = MIN(at + (step - WINDOW_PAGES) * (window * 37 % MAX_WINDOWS) / MAX_WINDOWS, count->pages - 1);
        long got = LK_SYS(pread64, fd, count->buffer, MIN(count->pages - from, WINDOW_PAGES) * sizeof word,
                          (count->first + from) * sizeof word);
        for (long i = 0; i < got; i += (long)sizeof word, count->seen++) {
            memcpy(&word, count->buffer + i, sizeof word);
            count->present += word >> PRESENT_OR_SWAPPED_SHIFT != 0;
        }
    }
    return fd < 0 ? fd : LK_SYS(close, fd);
}

int64_t lk_bytes_touched(uintptr_t address, size_t length)
{
    struct lk_recorder *recorder = may_ask() ? lk_enter() : NULL;
    if (!recorder)
        return -1;
    uint64_t start = lk_now(), page = (uint64_t)getpagesize();
    struct page_count count = {address / page, howmany(length, page), .buffer = recorder->unresolved};
    lk_with_private_descriptors(count_pages, &count);
    lk_leave(recorder);
    uint64_t paid = MAX(LK_LOAD_RELAXED(paid_until), start - MIN(start, SAVED_TICKS));
    LK_STORE_RELAXED(paid_until, paid + (lk_now() - start) * TIME_FACTOR);
    return count.seen ? (int64_t)((unsigned __int128)length * count.present / count.seen) : -1;
}
