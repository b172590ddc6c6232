#include "formats/spool/binaries.h"

#include "format/hash.h"

#include <string.h>

/* Each takes a few descriptors and perhaps a process, and a script may run thousands of different programs. */
enum { MAX_OPEN = 64 };

struct opened_binary {
    struct lk_symbols *symbols;
    bool has_fault, has_notice;
};

static void close_all(struct lk_binaries *binaries)
{
    LK_EACH(struct opened_binary, opened, binaries->symbols.items) {
        lk_symbols_close(opened->symbols);
        opened->symbols = NULL;
    }
    binaries->open_count = 0;
}

bool lk_binaries_open(struct lekha_log *log, struct lk_binaries *binaries, int64_t job, const char *path,
                      const char *identity, bool wants_lines, struct lk_symbols **symbols)
{
    uint64_t path_id = lk_name_id(path);
    const char **fingerprint = identity && *identity == '@'
                                   ? lk_map_entry(&binaries->fingerprints, path_id, &identity, sizeof identity)
                                   : LK_MAP_FIND(binaries->fingerprints, const char *, path_id);
    identity = identity ?: fingerprint ? *fingerprint : NULL;
    struct opened_binary *opened =
        LK_MAP_ENTRY(binaries->symbols, struct opened_binary,
                     lk_key_pair(lk_key_pair(path_id, wants_lines), lk_name_id(identity ?: "")));
    *symbols = opened ? opened->symbols : NULL;
    if (!opened || opened->symbols || opened->has_fault)
        return opened;
    if (binaries->open_count++ == MAX_OPEN)
        close_all(binaries);
    const char *why;
    *symbols = opened->symbols = lk_symbols_open(path, identity, wants_lines, &why);
    opened->has_fault = !*symbols;
    bool is_news = why && wants_lines && !opened->has_notice;
    opened->has_notice |= is_news;
    return !is_news || lk_catalog_notice(&log->catalog, job, -1, "symbols", "%s in %s are shown as offsets: %s",
                                         binaries->kind_of_address, path, why);
}

bool lk_binaries_find(struct lekha_log *log, struct lk_binaries *binaries, int64_t job, const char *path,
                      uint64_t build_id, struct lk_symbols **symbols)
{
    return lk_binaries_open(log, binaries, job, path, lekha_name(log, build_id), true, symbols);
}

bool lk_binaries_check(struct lekha_log *log, const struct lk_binaries *binaries, int64_t job, const char *path,
                       struct lk_symbols *symbols)
{
    return !symbols || !lk_symbols_take_failure(symbols) ||
           lk_catalog_notice(&log->catalog, job, -1, "symbols",
                             "%s in %s may lack their lines: its debug information cannot be read, or needs more "
                             "memory than there is",
                             binaries->kind_of_address, path);
}

void lk_binaries_close(struct lk_binaries *binaries)
{
    close_all(binaries);
    lk_map_free(&binaries->symbols);
    lk_map_free(&binaries->fingerprints);
}

bool lk_spool_add_name(struct lk_catalog *catalog, const char *text, uint64_t *id)
{
    *id = text ? lk_name_id(text) : UINT64_MAX;
    return !text || lk_catalog_add_name(catalog, *id, text);
}

bool lk_spool_rename(struct lk_catalog *catalog, uint64_t id, const char *text)
{
    const char *copy = lk_arena_text(&catalog->texts, text, strlen(text));
    ssize_t row = lk_index_find(&catalog->names, id);
    if (copy && row >= 0)
        LK_CATALOG_ROWS(catalog, names)[row].name = copy;
    return copy;
}
