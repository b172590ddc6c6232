#include "query/records/autoperf.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* The column that begins like `sibling` for `length` characters. */
static int column_beside(const char *sibling, int length, const char *ending)
{
    char name[96];
    snprintf(name, sizeof name, "%.*s%s", length, sibling, ending);
    return lekha_column_find(LK_TABLE(apmpi), name);
}

static enum lk_mpi_bytes kind_of(const char *column)
{
    if (strstr(column, "send") || strstr(column, "_put_") || strstr(column, "accumulate"))
        return LK_BYTES_SENT;
    return strstr(column, "recv") || strstr(column, "_get_") ? LK_BYTES_RECEIVED : LK_BYTES_COLLECTIVE;
}

static struct lk_autoperf_function functions[LK_COLUMNS(apmpi)];
static size_t function_count;

static void list_functions(void)
{
    const int prefix = sizeof "mpi_" - 1;
    for (int c = 0; c < LK_COLUMNS(apmpi); c++) {
        const char *name = LK_TABLE(apmpi)->columns[c].name, *ending = strstr(name, "_call_count");
        if (!ending)
            continue;
        int length = (int)(ending - name);
        struct lk_autoperf_function *function = &functions[function_count++];
        snprintf(function->name, sizeof function->name, "MPI_%c%.*s", toupper(name[prefix]), length - prefix - 1,
                 name + prefix + 1);
        function->calls = c;
        function->kind = kind_of(name);
        function->bytes = column_beside(name, length, "_total_bytes");
        function->seconds = column_beside(name, length, "_total_time");
    }
}

const struct lk_autoperf_function *lk_autoperf_functions(size_t *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_functions);
    *count = function_count;
    return functions;
}
