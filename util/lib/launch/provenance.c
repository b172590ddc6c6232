#include "launch/provenance.h"

#include "base/order.h"
#include "format/delivery.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The spool's reader adds the first two. The value of ROOTS_KEY is like "00c0ffee00c0ffee:0-3,8". */
#define RUN_KEY "lekha_run"
#define SPOOL_KEY "lekha_spool"
#define ROOTS_KEY "lekha_roots"
#define BOUNDARY_KEY "lekha_not_before"
#define JOB_NAME_KEY "scheduler_job_id"

static int compare_ranks(const void *left, const void *right)
{
    return LK_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static bool record_roots(struct lekha_log *piece, const struct lk_spool_delivery *delivery)
{
    uint32_t ranks[LK_SPOOL_ROOTS];
    size_t count = 0;
    for (size_t i = 0; i < LK_SPOOL_ROOTS; i++)
        if (delivery->roots[i])
            ranks[count++] = delivery->roots[i] - 1;
    qsort(ranks, count, sizeof *ranks, compare_ranks);

    char text[sizeof "0123456789abcdef" + LK_SPOOL_ROOTS * sizeof "4294967295"];
    char *at = text + sprintf(text, "%016" PRIx64, delivery->root_spool);
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && ranks[last + 1] == ranks[last] + 1)
            last++;
        at += sprintf(at, "%c%" PRIu32, first ? ',' : ':', ranks[first]);
        if (last > first)
            at += sprintf(at, "-%" PRIu32, ranks[last]);
    }
    return lk_catalog_add_metadata(&piece->catalog, LK_CATALOG_ROWS(&piece->catalog, jobs)->job, ROOTS_KEY, text);
}

bool lk_provenance_record(struct lekha_log *piece, const struct lk_spool_header *header)
{
    const struct lk_spool_delivery *delivery = &header->delivery;
    char name[sizeof delivery->job_name + 1];
    snprintf(name, sizeof name, "%.*s", (int)sizeof delivery->job_name, delivery->job_name);
    LK_EACH_ROW(&piece->catalog, jobs, job)
        if (*name)
            lk_catalog_add_metadata(&piece->catalog, job->job, JOB_NAME_KEY, name);
    return delivery->flags & LK_DELIVERY_ID_MAY_REPEAT ? record_roots(piece, delivery) : !piece->catalog.failed;
}

bool lk_provenance_record_boundary(struct lekha_log *log, int64_t not_before_ns)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, not_before_ns);
    return lk_catalog_add_metadata(&log->catalog, LK_CATALOG_ROWS(&log->catalog, jobs)->job, BOUNDARY_KEY, text);
}

static void add_key(struct lk_provenance *provenance, struct lk_index *set, uint64_t key)
{
    provenance->is_out_of_memory |= lk_index_add(set, key) < 0;
}

static void add_roots(struct lk_provenance *provenance, const char *text)
{
    char *at;
    add_key(provenance, &provenance->root_spools, strtoull(text, &at, 16));
    while (*at == ':' || *at == ',') {
        uint64_t first = strtoull(at + 1, &at, 10), last = *at == '-' ? strtoull(at + 1, &at, 10) : first;
        for (uint64_t i = 0; i < LK_SPOOL_ROOTS && i <= last - first; i++)
            add_key(provenance, &provenance->root_ranks, first + i);
    }
}

/* The file may be anybody's, so its times are clamped to what the sums that follow can hold. */
static int64_t nanoseconds(int64_t seconds, int64_t fraction)
{
    enum { NS_PER_SECOND = 1000000000 };
    return MIN(MAX(seconds, 0), INT64_MAX / NS_PER_SECOND - 1) * NS_PER_SECOND + MIN(MAX(fraction, 0), NS_PER_SECOND);
}

void lk_provenance_add(struct lk_provenance *provenance, const struct lekha_log *log, uint64_t id)
{
    LK_EACH_ROW(&log->catalog, jobs, job) {
        int64_t start = nanoseconds(job->start_sec, job->start_nsec);
        provenance->start_ns = provenance->start_ns ? MIN(provenance->start_ns, start) : start;
        provenance->end_ns = MAX(provenance->end_ns, MAX(start, nanoseconds(job->end_sec, job->end_nsec)));
    }
    LK_EACH_ROW(&log->catalog, metadata, row) {
        if (!row->key || !row->value)
            continue;
        if (strcmp(row->key, RUN_KEY) == 0)
            provenance->has_id |= strtoull(row->value, NULL, 16) == id;
        else if (strcmp(row->key, SPOOL_KEY) == 0 && strcmp(row->value, "all") == 0)
            provenance->is_of_all_nodes = true;
        else if (strcmp(row->key, SPOOL_KEY) == 0)
            add_key(provenance, &provenance->spools, lk_name_id(row->value));
        else if (strcmp(row->key, ROOTS_KEY) == 0)
            add_roots(provenance, row->value);
        else if (strcmp(row->key, BOUNDARY_KEY) == 0)
            provenance->not_before_ns = MAX(provenance->not_before_ns, strtoll(row->value, NULL, 10));
    }
}

static size_t count_common(const struct lk_index *few, const struct lk_index *many)
{
    size_t count = 0;
    for (size_t i = 0; i < few->count; i++)
        count += lk_index_find(many, few->keys[i]) >= 0;
    return count;
}

enum lk_relation lk_provenance_relate(const struct lk_provenance *piece, const struct lk_provenance *log)
{
    if (!piece->has_id || !log->has_id)
        return LK_OTHER_RUN;
    if (!piece->root_spools.count || count_common(&piece->root_spools, &log->root_spools))
        return LK_SAME_RUN;
    if (count_common(&piece->root_ranks, &log->root_ranks) || piece->start_ns < log->not_before_ns)
        return LK_OTHER_RUN_WITH_SAME_ID;
    return LK_PRESUMABLY_SAME_RUN;
}

bool lk_provenance_has_spools(const struct lk_provenance *log, const struct lk_provenance *piece)
{
    return !piece->is_of_all_nodes && count_common(&piece->spools, &log->spools) == piece->spools.count;
}

void lk_provenance_free(struct lk_provenance *provenance)
{
    lk_index_free(&provenance->spools);
    lk_index_free(&provenance->root_spools);
    lk_index_free(&provenance->root_ranks);
}
