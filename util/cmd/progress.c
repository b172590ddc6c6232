#include "cmd/progress.h"

#include "base/progress.h"
#include "base/quantity.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define QUIET_SECONDS 1.0
#define REDRAW_SECONDS 0.2

enum { USUAL_WIDTH = 80 };

static struct {
    const char *name;
    double done[LK_WORK_KINDS];
    double start, next_drawing; /* 0 before the first work. */
    int width;                  /* Of the line now on the screen. */
    bool has_ended;
} line;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void erase(void)
{
    if (line.width)
        fprintf(stderr, "\r%*s\r", line.width, "");
    line.width = 0;
}

void lk_progress_erase(void)
{
    pthread_mutex_lock(&lock);
    erase();
    pthread_mutex_unlock(&lock);
}

static void draw(double seconds)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return;
    char text[6 * sizeof(struct lk_quantity) + USUAL_WIDTH];
    int length = sprintf(text, "%.40s: %.0f s", line.name, floor(seconds));
    if (line.done[LK_WORK_LOGS] > 1)
        length += sprintf(text + length, ", %s logs", lk_as_count(line.done[LK_WORK_LOGS]).text);
    if (line.done[LK_WORK_ROWS])
        length += sprintf(text + length, ", %s rows read", lk_as_count(line.done[LK_WORK_ROWS]).text);
    else if (line.done[LK_WORK_BYTES_READ])
        length += sprintf(text + length, ", %s read", lk_as_bytes(line.done[LK_WORK_BYTES_READ]).text);
    if (line.done[LK_WORK_BYTES_WRITTEN])
        length += sprintf(text + length, ", %s written", lk_as_bytes(line.done[LK_WORK_BYTES_WRITTEN]).text);

    /* A line that wraps could not be erased. */
    struct winsize size;
    int room = (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : USUAL_WIDTH) - 1;
    line.width = MIN(MAX(line.width, length), room);
    fprintf(stderr, "\r%-*.*s", line.width, line.width, text);
}

static void note_work(enum lk_work work, uint64_t amount)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
    line.done[work] += (double)amount;
    if (work == LK_WORK_ON_TERMINAL) {
        /* From here on the output itself shows the progress. */
        erase();
        line.has_ended = true;
    } else if (!line.start) {
        line.start = now;
        line.next_drawing = now + QUIET_SECONDS;
    } else if (now >= line.next_drawing) {
        draw(now - line.start);
        line.next_drawing = now + REDRAW_SECONDS;
    }
}

static void on_progress(enum lk_work work, uint64_t amount)
{
    int error = errno;
    pthread_mutex_lock(&lock);
    if (!line.has_ended)
        note_work(work, amount);
    pthread_mutex_unlock(&lock);
    errno = error;
}

void lk_progress_start(const char *command_name)
{
    line.name = command_name;
    if (isatty(STDERR_FILENO) && atexit(lk_progress_erase) == 0)
        lk_progress_listener = on_progress;
}
