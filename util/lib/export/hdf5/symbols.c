#include "export/hdf5/loupe.h"

#include "model/rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Addresses and functions share one range of keys. A map holds fewer than 2^32 functions. */
#define FIRST_ADDRESS (INT64_C(1) << 32)

void lk_loupe_symbols_begin(struct lk_h5 *h5, struct lk_loupe_symbols *symbols)
{
    struct lk_rows rows = {.scan = lekha_scan_open(h5->log, LK_TABLE(mpi_sites))};
    for (struct lk_mpi_sites_row row; h5->status == LEKHA_OK && lk_rows_next(&rows, &row);)
        if (row.offset >= 0)
            lk_h5_require(h5, lk_map_entry(&symbols->offsets, row.site, &row.offset, sizeof row.offset));
    lk_h5_note(h5, lekha_scan_close(rows.scan));
}

/* Loupe's labels end in an offset, which also tells apart the calls of one line. */
static const char *site_label(struct lk_h5 *h5, struct lk_loupe_symbols *symbols, uint64_t site)
{
    const char *name = lekha_name(h5->log, site), *offset = name ? strrchr(name, '+') : NULL;
    bool has_offset = offset && strncmp(offset, "+0x", 3) == 0 && !offset[3 + strspn(offset + 3, "0123456789abcdef")];
    const uint64_t *address = LK_MAP_FIND(symbols->offsets, uint64_t, site);
    char ending[32] = ")";
    if (!has_offset)
        snprintf(ending, sizeof ending, "+0x%" PRIx64 ")", address ? *address : 0);
    return lk_arena_format(&h5->texts, "(%s%s", name && *name ? name : "UNKNOWN", ending);
}

void lk_loupe_symbol_add(struct lk_h5 *h5, struct lk_loupe_symbols *symbols, uint64_t id, const char *function,
                         const uint64_t *site)
{
    /* An APMPI function's name does not outlive the pass over its rows. */
    const char *name = lk_arena_format(&h5->texts, "%s", function[strspn(function, " ")] ? function : "UNKNOWN");
    struct lk_loupe_symbol symbol = {
        .function = lk_h5_text(h5, &h5->texts, name, LK_ESCAPE_CONTROLS),
        .label = site ? lk_h5_text(h5, &h5->texts, site_label(h5, symbols, *site), LK_ESCAPE_CONTROLS) : NULL,
    };
    lk_h5_require(h5, lk_map_entry(&symbols->by_id, id, &symbol, sizeof symbol));
}

/* Loupe's readers drop the spaces of a label, so labels that differ in nothing else are one. */
static int compare_labels(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (*a != *b || !*a)
            return (unsigned char)*a - (unsigned char)*b;
    }
}

static int by_function(const void *a, const void *b)
{
    return compare_labels((*(struct lk_loupe_symbol *const *)a)->function,
                          (*(struct lk_loupe_symbol *const *)b)->function);
}

static int by_site(const void *a, const void *b)
{
    return compare_labels((*(struct lk_loupe_symbol *const *)a)->label ?: "",
                          (*(struct lk_loupe_symbol *const *)b)->label ?: "")
               ?: by_function(a, b);
}

static void put_line(struct lk_text *text, int64_t key, const char *label)
{
    if (text->output)
        lk_text_format(text, "%" PRId64 "\t%s\n", key, label);
}

static void number_sites(struct lk_loupe_symbol **order, size_t count, struct lk_text *text)
{
    qsort(order, count, sizeof(void *), by_site);
    int64_t key = FIRST_ADDRESS - 1;
    for (size_t i = 0; i < count; i++) {
        if (order[i]->label && (!i || by_site(&order[i - 1], &order[i])))
            put_line(text, ++key, order[i]->label);
        order[i]->address = key;
    }
}

static void number_functions(struct lk_loupe_symbol **order, size_t count, struct lk_text *text)
{
    qsort(order, count, sizeof(void *), by_function);
    int64_t key = 0;
    put_line(text, key, "PADDING");
    for (size_t i = 0; i < count; i++) {
        if (!i || by_function(&order[i - 1], &order[i]))
            put_line(text, ++key, order[i]->function);
        order[i]->function_key = key;
    }
}

void lk_loupe_symbols_number(struct lk_h5 *h5, struct lk_loupe_symbols *symbols, struct lk_output *output)
{
    size_t count = symbols->by_id.keys.count;
    struct lk_loupe_symbol **order = calloc(count + 1, sizeof(void *));
    if (!order) {
        lk_h5_require(h5, false);
        return;
    }
    for (size_t i = 0; i < count; i++)
        order[i] = &LK_MAP_ITEMS(symbols->by_id, struct lk_loupe_symbol)[i];
    struct lk_text text = {.output = output};
    number_sites(order, count, &text);
    number_functions(order, count, &text);
    if (output)
        lk_h5_note(h5, lk_text_flush(&text));
    free(order);
}
