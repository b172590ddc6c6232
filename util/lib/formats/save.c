#include "formats/save.h"

#include "formats/darshan/write.h"
#include "formats/native/writer.h"

#include <string.h>

bool lk_saves_as_darshan(const char *path)
{
    return strcasecmp(strrchr(path, '.') ?: "", ".darshan") == 0;
}

enum lekha_status lk_save(struct lekha_log *log, const char *path, enum lk_codec codec)
{
    struct lk_output output;
    enum lekha_status status = lk_output_open(&output, path, &log->error);
    if (status == LEKHA_OK && lk_saves_as_darshan(path))
        status = lk_write_darshan(log, &output, codec == LK_CODEC_DEFAULT ? LK_CODEC_ZLIB : codec);
    else if (status == LEKHA_OK)
        status = lk_write_native(log, &output, codec == LK_CODEC_DEFAULT ? LK_CODEC_ZSTD : codec);
    return lk_output_close(&output, status);
}
