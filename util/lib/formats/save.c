#include "formats/save.h"

#include "formats/native/writer.h"

#include <string.h>

bool lk_saves_as_darshan(const char *path)
{
    return strcasecmp(strrchr(path, '.') ?: "", ".darshan") == 0;
}

enum lekha_status lk_write_log(struct lekha_log *log, struct lk_output *output, enum lk_codec codec)
{
    if (lk_saves_as_darshan(output->path))
        return lk_write_darshan(log, output, codec == LK_CODEC_DEFAULT ? LK_CODEC_ZLIB : codec);
    return lk_write_native(log, output, codec == LK_CODEC_DEFAULT ? LK_CODEC_ZSTD : codec);
}

enum lekha_status lk_save(struct lekha_log *log, const char *path, enum lk_codec codec)
{
    struct lk_output output;
    enum lekha_status status = lk_output_open_mode(&output, path, lk_output_mode(log->is_private), &log->error);
    return lk_output_close(&output, status ?: lk_write_log(log, &output, codec));
}
