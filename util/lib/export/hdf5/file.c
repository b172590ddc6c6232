#include "base/scratch.h"
#include "base/temp_cleanup.h"
#include "export/hdf5/objects.h"

#include <fcntl.h>
#include <lekha/version.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LAYOUT_VERSION = 1 };

static void describe_file(struct lk_h5 *h5)
{
    lk_h5_text_attribute(h5, h5->file, "format", "lekha-tables");
    lk_h5_number_attribute(h5, h5->file, "version", LAYOUT_VERSION);
    lk_h5_text_attribute(h5, h5->file, "lekha_version", LEKHA_VERSION);
    struct lk_buffer damage = {0};
    for (size_t i = 0; lekha_damage(h5->log, i); i++) {
        lk_buffer_add_escaped(&damage, lekha_damage(h5->log, i));
        lk_buffer_add(&damage, "\n", 1);
    }
    lk_buffer_add(&damage, "", 1);
    if (lk_h5_require(h5, !damage.failed))
        lk_h5_text_attribute(h5, h5->file, "damage", lk_h5_text(h5, &h5->texts, (char *)damage.bytes, 0));
    lk_buffer_free(&damage);
}

static enum lekha_status write_at(struct lekha_log *log, const char *path, const char *subject,
                                  struct lk_output *symbols)
{
    struct lk_h5 h5 = {.log = log, .subject = subject};
    lk_h5_create(&h5, path);
    lk_h5_write_tables(&h5);
    bool has_loupe = lk_h5_write_loupe(&h5, symbols);
    describe_file(&h5);
    if (lk_h5_finish(&h5) == LEKHA_OK && !has_loupe)
        lk_log_remark(log, "only tables were written: Loupe's datasets need the MPI calls of a job, as lekha-run or "
                           "Darshan's APMPI module records them, and there are none here");
    return h5.status;
}

static enum lekha_status copy_out(int fd, struct lk_output *output)
{
    char bytes[1 << 16];
    enum lekha_status status = LEKHA_OK;
    for (ssize_t size; status == LEKHA_OK && (size = read(fd, bytes, sizeof bytes));)
        status = size < 0 ? lk_fail(output->error, LEKHA_IO_ERROR, "cannot read a scratch file: %m")
                          : lk_output_write(output, bytes, (size_t)size);
    return status;
}

/* HDF5 seeks, so a pipe or a device gets a copy. The scratch file goes first, as a closed pipe ends the process. */
static enum lekha_status write_through_scratch(struct lekha_log *log, struct lk_output *output,
                                               struct lk_output *symbols)
{
    char *folder = lk_scratch_folder(&log->error), path[PATH_MAX + 16];
    if (!folder)
        return LEKHA_IO_ERROR;
    snprintf(path, sizeof path, "%s/out.h5", folder);
    enum lekha_status status = write_at(log, path, path, symbols);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    lk_temp_remove(folder);
    free(folder);
    status = status ?: copy_out(fd, output);
    if (fd >= 0)
        close(fd);
    return status;
}

enum lekha_status lk_write_hdf5(struct lekha_log *log, struct lk_output *output, struct lk_output *symbols)
{
    size_t earlier_remarks = LK_ITEM_COUNT(log->remarks, char *);
    enum lekha_status status =
        output->temporary ? lk_output_give_name(output) ?: write_at(log, output->temporary, output->path, symbols)
                          : write_through_scratch(log, output, symbols);
    /* Remarks on a file that will not appear would only hide the reason. */
    if (status != LEKHA_OK)
        lk_log_drop_lines(&log->remarks, earlier_remarks);
    return status;
}
