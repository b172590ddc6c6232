/* Finds the reader for an input by its content. */
#include "formats/readers.h"

static const struct lk_reader *const readers[] = {
    &lk_native_reader, &lk_spool_reader, &lk_darshan3_reader, &lk_darshan2_reader, &lk_tau_reader,
};

const struct lk_reader *lk_reader_for(const struct lekha_log *log)
{
    for (size_t i = 0; i < LK_COUNT_OF(readers); i++)
        if (readers[i]->claims(log))
            return readers[i];
    return NULL;
}
