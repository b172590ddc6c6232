/* From an address in a program or library to its function, file and line. Only local files are read. */
#ifndef LK_FORMATS_SPOOL_SYMBOLS_SYMBOLS_H
#define LK_FORMATS_SPOOL_SYMBOLS_SYMBOLS_H

#include <inttypes.h>
#include <stdbool.h>

/* How a binary without a build id is identified: by its lk_binary_fingerprint. */
#define LK_FINGERPRINT_FORMAT "@%" PRIx64

enum { LK_MAX_INLINED = 16 };

struct lk_symbols;

/* The strings are NULL where unknown, and are valid until the next look-up. */
struct lk_source_location {
    const char *function, *file;
    int line;
};

/*
 * `identity` is the build id in hex, a fingerprint, or NULL. Returns NULL if the file is unreadable or has another.
 * Sets *why then, and also if `wants_lines` and the file has debug information but no reader starts; else clears it.
 */
struct lk_symbols *lk_symbols_open(const char *path, const char *identity, bool wants_lines, const char **why);

/* In inlined code, the function is the innermost one. */
struct lk_source_location lk_symbols_find(struct lk_symbols *symbols, uint64_t address);

/* The function at an address, then each that is inlined in the one before. Returns their number, at least 1. */
int lk_symbols_find_inlined(struct lk_symbols *symbols, uint64_t address,
                            struct lk_source_location locations[LK_MAX_INLINED]);

/* True once after a look-up has found that the debug information cannot be read. Later ones give only functions. */
bool lk_symbols_take_failure(struct lk_symbols *symbols);

/* Accepts NULL. */
void lk_symbols_close(struct lk_symbols *symbols);

static inline bool lk_is_mangled(const char *name)
{
    return name && name[0] == '_' && name[1] == 'Z';
}

#endif
