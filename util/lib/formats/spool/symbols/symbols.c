#include "formats/spool/symbols/symbols.h"

#include "formats/spool/symbols/debug_reader.h"
#include "formats/spool/symbols/elf_file.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEBUG_FOLDER "/usr/lib/debug"

struct lk_symbols {
    struct lk_elf_file binary, separate; /* The second holds the debug information that was stripped from the first. */
    struct lk_debug_reader reader;
    bool has_untold_failure;
    struct lk_arena texts; /* Of the latest result. */
};

static char *(*cxa_demangle)(const char *name, char *buffer, size_t *size, int *status);

static void load_demangler(void)
{
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
    cxa_demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
}

static const char *demangled(struct lk_arena *texts, const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!lk_is_mangled(name))
        return name;
    pthread_once(&once, load_demangler);
    char *plain = cxa_demangle ? cxa_demangle(name, NULL, NULL, NULL) : NULL;
    name = plain ? lk_arena_text(texts, plain, strlen(plain)) : name;
    free(plain);
    return name;
}

/* The runtime keeps only the start of a long build id. */
static bool has_identity(const struct lk_elf_file *file, const char *identity)
{
    char fingerprint[sizeof "@" + 2 * sizeof file->fingerprint];
    snprintf(fingerprint, sizeof fingerprint, LK_FINGERPRINT_FORMAT, file->fingerprint);
    return strcmp(identity, fingerprint) == 0 || strncmp(identity, file->build_id, 2 * (size_t)LK_MAX_BUILD_ID) == 0;
}

static bool try_separate_file(struct lk_symbols *symbols, const char *path)
{
    if (path && !lk_elf_open(&symbols->separate, path) &&
        strcmp(symbols->separate.build_id, symbols->binary.build_id) == 0 && symbols->separate.has_debug_info)
        return true;
    lk_elf_close(&symbols->separate);
    return false;
}

/* The places are those in which gdb looks. */
static bool find_separate_file(struct lk_symbols *symbols, const char *path)
{
    const char *id = symbols->binary.build_id;
    struct lk_arena *texts = &symbols->texts;
    if (!*id)
        return false;
    if (try_separate_file(symbols, lk_arena_format(texts, DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2)))
        return true;
    const char *link = lk_elf_string(&symbols->binary, &symbols->binary.debug_link, 0, texts);
    int folder = (int)(basename(path) - path);
    return link && (try_separate_file(symbols, lk_arena_format(texts, "%.*s%s", folder, path, link)) ||
                    try_separate_file(symbols, lk_arena_format(texts, "%.*s.debug/%s", folder, path, link)) ||
                    try_separate_file(symbols, lk_arena_format(texts, DEBUG_FOLDER "%.*s%s", folder, path, link)));
}

struct lk_symbols *lk_symbols_open(const char *path, const char *identity, bool wants_lines, const char **why)
{
    struct lk_symbols *symbols = calloc(1, sizeof *symbols);
    if (!symbols) {
        *why = "there is no memory";
        return NULL;
    }
    symbols->separate.fd = -1;
    if (!(*why = lk_elf_open(&symbols->binary, path)) && identity && !has_identity(&symbols->binary, identity))
        *why = "it has changed since the run";
    if (*why) {
        lk_symbols_close(symbols);
        return NULL;
    }
    if (wants_lines && symbols->binary.has_debug_info)
        *why = lk_debug_reader_start(&symbols->reader, symbols->binary.fd);
    else if (wants_lines && find_separate_file(symbols, path))
        *why = lk_debug_reader_start(&symbols->reader, symbols->separate.fd);
    return symbols;
}

int lk_symbols_find_inlined(struct lk_symbols *symbols, uint64_t address,
                            struct lk_source_location locations[LK_MAX_INLINED])
{
    lk_arena_free(&symbols->texts);
    struct lk_elf_file *file = symbols->separate.has_all_symbols ? &symbols->separate : &symbols->binary;
    const char *symbol = lk_elf_function_at(file, address, &symbols->texts);
    int count =
        symbols->reader.pid ? lk_debug_reader_find(&symbols->reader, address, symbol, &symbols->texts, locations) : 0;
    symbols->has_untold_failure |= count < 0;
    if (count <= 0) {
        *locations = (struct lk_source_location){.function = symbol};
        count = 1;
    }
    for (int i = 0; i < count; i++)
        locations[i].function = demangled(&symbols->texts, locations[i].function);
    return count;
}

struct lk_source_location lk_symbols_find(struct lk_symbols *symbols, uint64_t address)
{
    struct lk_source_location locations[LK_MAX_INLINED];
    return locations[lk_symbols_find_inlined(symbols, address, locations) - 1];
}

bool lk_symbols_take_failure(struct lk_symbols *symbols)
{
    bool has_failed = symbols->has_untold_failure;
    symbols->has_untold_failure = false;
    return has_failed;
}

void lk_symbols_close(struct lk_symbols *symbols)
{
    if (!symbols)
        return;
    lk_debug_reader_stop(&symbols->reader);
    lk_elf_close(&symbols->binary);
    lk_elf_close(&symbols->separate);
    lk_arena_free(&symbols->texts);
    free(symbols);
}
