#include "write/save.h"

#include "write/native.h"

enum lekha_status lk_save(struct lekha_log *log, const char *path, enum lk_codec codec)
{
    struct lk_output output;
    enum lekha_status status = lk_output_open(&output, path, &log->error);
    if (status == LEKHA_OK)
        status = lk_write_native(log, &output, codec == LK_CODEC_DEFAULT ? LK_CODEC_ZSTD : codec);
    return lk_output_close(&output, status);
}
