/* Finds the reader for an input by its content. */
#include "read/readers.h"

static const struct lk_reader *const readers[] = {
    &lk_native_reader,
    &lk_tau_reader,
};

enum lekha_status lekha_open(const char *path, struct lekha_log **out)
{
    struct lekha_log *log = *out = lk_log_new(path, -1);
    enum lekha_status status = log ? lk_log_inspect(log) : LEKHA_NO_MEMORY;
    if (status != LEKHA_OK)
        return status;
    for (size_t i = 0; i < LK_COUNT_OF(readers); i++) {
        if (readers[i]->claims(log)) {
            log->reader = readers[i];
            return log->reader->open(log);
        }
    }
    return lk_fail(&log->error, LEKHA_NOT_A_LOG, "not a log: %s",
                   log->is_folder ? "the folder holds none"
                   : log->size    ? "its first bytes match no known format"
                                  : "the file is empty");
}
