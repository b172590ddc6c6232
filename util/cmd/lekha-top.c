#include "cmd/cli.h"
#include "export/live.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { USUAL_FILES = 5, USUAL_THREADS = 64, FEWEST_THREADS = 4, OTHER_LINES = 22 };

#define USUAL_INTERVAL 1.0
#define LEAST_INTERVAL 0.01
#define MAX_INTERVAL 86400.0

static const char *interval_text, *top, *log_path;
static bool is_once, as_json, as_prometheus, of_all_users;

static const struct lk_option options[] = {
    {"once", 0, NULL, "Show one view and exit", .flag = &is_once},
    {"interval", 'd', "SECONDS", "The time between views, over which rates are measured; 1 by default",
     .value = &interval_text},
    {"top", 'n', "N", "Show this many threads and files of each job, or 'all'", .value = &top},
    {"json", 0, NULL, "Write each view as one line of JSON", .flag = &as_json},
    {"prometheus", 0, NULL, "Write one view in Prometheus's text format and exit", .flag = &as_prometheus},
    {"all-users", 0, NULL, "Also show other users' jobs, which only root can read", .flag = &of_all_users},
    {0},
};

static const struct lk_cli_command command = {
    "lekha-top",
    "[OPTION...] [LOG]",
    "Shows what each rank and thread of a running job is doing now: its current call, its rates, and the busiest "
    "files.\n"
    "LOG is the log that the job will write. Without it, all your jobs on this node are shown.",
    "lekha-top --once run.lekha",
    options,
    false,
};

static double choose_interval(void)
{
    char *end = NULL;
    double seconds = interval_text ? strtod(interval_text, &end) : USUAL_INTERVAL;
    if ((end && *end) || !(seconds >= LEAST_INTERVAL && seconds <= MAX_INTERVAL))
        lk_cli_wrong_usage("--interval takes seconds from %g to %g, not '%s'", LEAST_INTERVAL, MAX_INTERVAL,
                           interval_text);
    return seconds;
}

static bool redraws_screen(void)
{
    return !is_once && !as_json && isatty(STDOUT_FILENO) && strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
}

/* On a screen, the runs share its lines. */
static struct lk_live_limits choose_limits(const struct lk_live_view *view)
{
    struct lk_live_limits limits = {lk_cli_top(top, USUAL_THREADS), lk_cli_top(top, USUAL_FILES)};
    struct winsize size;
    if (!top && view->runs.size && redraws_screen() && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row) {
        size_t lines = size.ws_row / LK_ITEM_COUNT(view->runs, struct lk_live_run);
        limits.threads = lines > OTHER_LINES + FEWEST_THREADS ? lines - OTHER_LINES : FEWEST_THREADS;
    }
    return limits;
}

static bool show(const struct lk_live_view *view)
{
    static const char clear_screen[] = "\033[H\033[2J";
    lk_live_writer *writer = as_prometheus ? lk_write_live_prometheus
                             : as_json     ? lk_write_live_json
                                           : lk_write_live_text;
    struct lk_error error = {0};
    struct lk_output output;
    enum lekha_status status = lk_output_open(&output, "-", &error);
    if (status == LEKHA_OK && redraws_screen())
        status = lk_output_write(&output, clear_screen, strlen(clear_screen));
    status = status ?: writer(view, choose_limits(view), &output);
    if (status == LEKHA_OK && !is_once && !as_json && !redraws_screen())
        status = lk_output_write(&output, "\n", 1);
    if (lk_output_close(&output, status) != LEKHA_OK) {
        lk_cli_say("%s", error.message);
        return false;
    }
    LK_EACH(const struct lk_error, fault, view->faults)
        lk_cli_say("%s", fault->message);
    return true;
}

/* Returns the exit status, or -1 to go on. The first view serves only to measure rates, if anything has any. */
static int take_view(const struct lk_live_view *view, bool is_first)
{
    if (log_path && !view->runs.size && !view->faults.size) {
        lk_cli_say(is_first ? "%s: no job that is running on this node will write this log. For a job that has ended, "
                              "use lekha-report; for one that runs with LEKHA_SPOOL set, set it here too"
                            : "%s: the job has ended on this node; lekha-report reads its log",
                   log_path);
        return is_first || is_once ? LK_EXIT_FAILED : LK_EXIT_DONE;
    }
    if (is_first && view->runs.size && !as_prometheus)
        return -1;
    if (!show(view) || (log_path && !view->runs.size))
        return LK_EXIT_FAILED;
    return !is_once ? -1 : view->faults.size ? LK_EXIT_DAMAGED : LK_EXIT_DONE;
}

int main(int argc, char **argv)
{
    int first = lk_cli_parse(&command, argc, argv), result = -1;
    double interval = choose_interval();
    lk_cli_top(top, 0);
    if (argc - first > 1)
        lk_cli_wrong_usage("name one log at most");
    if (as_json && as_prometheus)
        lk_cli_wrong_usage("--json cannot be used with --prometheus");
    log_path = argv[first];
    is_once |= as_prometheus;

    struct lk_live_view earlier = {0};
    for (bool is_first = true; result < 0; is_first = false) {
        struct lk_live_view view;
        if (!is_first)
            nanosleep(&(struct timespec){(time_t)interval, (long)((interval - (double)(time_t)interval) * 1e9)}, NULL);
        lk_cli_require_memory(lk_live_view_read(&view, &earlier, log_path, of_all_users) ? &view : NULL);
        result = take_view(&view, is_first);
        lk_live_view_release(&view);
        lk_live_view_free(&earlier);
        earlier = view;
    }
    lk_live_view_free(&earlier);
    return result;
}
