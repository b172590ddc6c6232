/*
 * lekha-papi SPOOL LIST LIBRARY
 *
 * The runtime starts this when LEKHA_PAPI is set to LIST. It asks PAPI which native events make up each counter, and
 * libpfm, which PAPI brings, how the kernel knows those. It leaves the answer in the spool, for all processes to use.
 * What it needs of the two libraries is the same in PAPI 5, 6 and 7, so it is built without their headers.
 */
#include "format/hash.h"
#include "job/counter_plan.h"
#include "job/spool_file.h"

#include <ctype.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#define SEPARATORS ", \t\r\n"

enum { MAX_TERMS = 12, PFM_USER_MODE = 8, PFM_PERF_EVENT_EXTENDED = 2 };

/* PAPI_event_info_t, with room for what later releases append. */
struct papi_event_info {
    unsigned code;
    char symbol[1024], short_description[64], description[1024];
    int component;
    char units[64];
    int unused[6];
    unsigned term_count, type;
    char derivation[64], postfix[256];
    unsigned codes[MAX_TERMS];
    char terms[MAX_TERMS][256], rest[64 << 10];
};

/* pfm_perf_encode_arg_t. */
struct pfm_encoding {
    struct perf_event_attr *attributes;
    char **full_name;
    size_t size;
    int index, cpu, flags, padding;
};

static struct {
    int (*start)(int version);
    int (*find)(const char *name, int *code);
    int (*describe)(int code, struct papi_event_info *info);
    int (*start_pfm)(void);
    int (*encode)(const char *name, int modes, int system, struct pfm_encoding *encoding);
} papi;

__attribute__((format(printf, 2, 3))) static void add_problem(struct lk_counter_plan *plan, const char *format, ...)
{
    size_t place = 0;
    while (place < LK_MAX_PAPI_COUNTERS && *plan->problems[place])
        place++;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(plan->problems[place], sizeof *plan->problems, format, arguments);
    va_end(arguments);
}

/* PAPI starts only for a caller that names its very release. Returns NULL, or why it cannot be used. */
static const char *load_papi(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        return dlerror() ?: "this system's C library is too old";
    papi.start = dlsym(library, "PAPI_library_init");
    papi.find = dlsym(library, "PAPI_event_name_to_code");
    papi.describe = dlsym(library, "PAPI_get_event_info");
    papi.start_pfm = dlsym(library, "pfm_initialize");
    papi.encode = dlsym(library, "pfm_get_os_event_encoding");
    if (!papi.start || !papi.find || !papi.describe || !papi.start_pfm || !papi.encode)
        return "the library lacks the functions of PAPI and libpfm";
    for (int major = 7; major >= 5; major--)
        for (int minor = 0; minor < 10; minor++)
            if (papi.start(major << 24 | minor << 16) > 0)
                return papi.start_pfm() == 0 ? NULL : "libpfm did not start";
    return "it did not start; lekha needs PAPI 5, 6 or 7";
}

/* Returns the event's place in the plan; -1 if the kernel does not count it for a process, or -2 if the plan is full.
 */
static int add_event(struct lk_counter_plan *plan, const char *name)
{
    struct perf_event_attr attributes = {.size = PERF_ATTR_SIZE_VER1};
    struct pfm_encoding encoding = {&attributes, .size = sizeof encoding};
    if (papi.encode(name, PFM_USER_MODE, PFM_PERF_EVENT_EXTENDED, &encoding) != 0)
        return -1;
    struct lk_perf_event event = {
        attributes.type,
        (uint32_t)(attributes.exclude_user << 4 | attributes.exclude_kernel << 5 | attributes.exclude_hv << 6),
        {attributes.config, attributes.config1, attributes.config2},
    };
    for (uint32_t i = 0; i < plan->event_count; i++)
        if (memcmp(&plan->events[i], &event, sizeof event) == 0)
            return (int)i;
    if (plan->event_count == LK_MAX_PERF_EVENTS)
        return -2;
    plan->events[plan->event_count] = event;
    return (int)plan->event_count++;
}

/* Gives any counter a formula in PAPI's postfix form, such as "N0|N1|+|". False for a rate, which needs the clock. */
static bool describe(const char *name, struct papi_event_info *info)
{
    int code = 0;
    memset(info, 0, sizeof *info);
    /* Presets and the user's own events have the top bit set. Any other name is left to libpfm. */
    if (papi.find(name, &code) != 0 || code >= 0 || papi.describe(code, info) != 0) {
        *info = (struct papi_event_info){.term_count = 1, .postfix = "N0"};
        snprintf(info->terms[0], sizeof *info->terms, "%s", name);
        return true;
    }
    bool adds = strcmp(info->derivation, "DERIVED_ADD") == 0, subtracts = strcmp(info->derivation, "DERIVED_SUB") == 0;
    if (!adds && !subtracts && strcmp(info->derivation, "NOT_DERIVED") != 0 &&
        strcmp(info->derivation, "DERIVED_CMPD") != 0)
        return strstr(info->derivation, "FIX") && !strchr(info->postfix, '#');
    char *end = stpcpy(info->postfix, "N0|");
    for (unsigned i = 1; (adds || subtracts) && i < info->term_count && i < MAX_TERMS; i++)
        end += sprintf(end, "N%u|%c|", i, adds ? '+' : '-');
    return true;
}

/* Returns NULL, or why the counter is left out. */
static const char *add_counter(struct lk_counter_plan *plan, const char *name)
{
    static struct papi_event_info info;
    struct lk_papi_counter counter = {0};
    if (plan->counter_count == LK_MAX_PAPI_COUNTERS)
        return "at most 8 counters are read";
    if (strlen(name) >= sizeof counter.name)
        return "its name is too long";
    stpcpy(counter.name, name);
    if (!describe(name, &info))
        return "it is a rate, and not a total";
    for (char *rest = info.postfix, *word; (word = strtok_r(NULL, "| ", &rest));) {
        struct lk_formula_step step = {isdigit((unsigned char)*word) ? '0' : *word,
                                       (uint32_t)strtoul(word + (*word == 'N'), NULL, 10)};
        if (counter.step_count == LK_MAX_FORMULA_STEPS || !strchr("N0+-*/", step.kind))
            return "its formula is too complex";
        int event = step.kind != 'N'                                         ? 0
                    : step.value < info.term_count && step.value < MAX_TERMS ? add_event(plan, info.terms[step.value])
                                                                             : -1;
        if (event < 0)
            return event == -1 ? "PAPI has no such counter of the CPU or the kernel on this machine; papi_avail and "
                                 "papi_native_avail list them"
                               : "the counters need too many events";
        step.value = step.kind == 'N' ? (uint32_t)event : step.value;
        counter.steps[counter.step_count++] = step;
    }
    plan->counters[plan->counter_count++] = counter;
    return NULL;
}

static bool has_counter(const struct lk_counter_plan *plan, const char *name)
{
    for (uint32_t i = 0; i < plan->counter_count; i++)
        if (strcmp(plan->counters[i].name, name) == 0)
            return true;
    return false;
}

static void fill_plan(struct lk_counter_plan *plan, char *list, const char *library)
{
    const char *problem = load_papi(library);
    if (problem) {
        add_problem(plan, "PAPI cannot be loaded: %.150s; set LEKHA_PAPI_LIBRARY to its path", problem);
        return;
    }
    for (char *name; (name = strtok_r(NULL, SEPARATORS, &list));) {
        uint32_t event_count = plan->event_count;
        if (!has_counter(plan, name) && (problem = add_counter(plan, name))) {
            plan->event_count = event_count;
            add_problem(plan, "%.100s is not counted: %s", name, problem);
        }
    }
}

int main(int argc, char **argv)
{
    /* The ranks of a node all start one of these, and all but the first find the work done. */
    int fd = argc == 4 ? open(argv[1], O_RDWR | O_NOFOLLOW | O_CLOEXEC) : -1;
    struct lk_spool_header *header = fd < 0 || flock(fd, LOCK_EX) || lseek(fd, 0, SEEK_END) < (off_t)LK_SPOOL_HEAD_SIZE
                                         ? MAP_FAILED
                                         : mmap(NULL, LK_SPOOL_HEAD_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (header == MAP_FAILED || memcmp(header->magic, LK_SPOOL_MAGIC, sizeof header->magic) != 0)
        return EXIT_FAILURE;
    if (lk_counter_plan_find(header, argv[2]))
        return EXIT_SUCCESS;
    struct lk_counter_plan *plan = lk_spool_shared(header)->plans, *end = plan + LK_COUNTER_PLANS;
    while (plan < end && plan->list)
        plan++;
    if (plan == end)
        return EXIT_FAILURE;

    /* PAPI's components print what they find missing, and the program's output is not theirs to write to. */
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    for (int standard = STDOUT_FILENO; standard <= STDERR_FILENO; standard++)
        if (standard != fd)
            dup2(nowhere, standard);
    uint64_t list = lk_name_id(argv[2]) | 1;
    memset(plan, 0, sizeof *plan);
    fill_plan(plan, argv[2], argv[3]);
    __atomic_store_n(&plan->list, list, __ATOMIC_RELEASE);
    _exit(EXIT_SUCCESS);
}
