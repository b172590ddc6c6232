/* Finds the logs in archives and compressed files. No stored path is ever opened or made. */
#include "dataset/inputs/walk.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

/* docs/limits.md states these. Each size is a fixed part plus a multiple of the size of the outermost archive. */
enum { MAX_DEPTH = 4, MEMBER_MULTIPLE = 200, TOTAL_MULTIPLE = 10000, MIN_MEMBER_COST = 64 << 10 };
#define MEMBER_FIXED (UINT64_C(256) << 20)
#define TOTAL_FIXED (UINT64_C(512) << 20)

enum { READ_BLOCK = 64 << 10 };

#define FUNCTIONS(X)           \
    X(read_new)                \
    X(read_support_filter_all) \
    X(read_support_format_tar) \
    X(read_support_format_zip) \
    X(read_support_format_raw) \
    X(read_set_options)        \
    X(read_open_fd)            \
    X(read_next_header)        \
    X(read_data)               \
    X(read_free)               \
    X(format)                  \
    X(filter_count)            \
    X(error_string)            \
    X(entry_pathname)          \
    X(entry_filetype)          \
    X(entry_hardlink)          \
    X(entry_size)

#define DECLARE(name) __typeof__(archive_##name) *name;
#define LOAD(name) &&(libarchive.name = dlsym(library, "archive_" #name))

/*
 * libarchive is loaded on first use, by the soname that the build found. Linking it would load ten more libraries, and
 * double the time that a command takes on a small log.
 */
static struct {
    FUNCTIONS(DECLARE)
    bool is_loaded;
} libarchive;

static void load_libarchive(void)
{
    void *library = dlopen(LK_LIBARCHIVE_SONAME, RTLD_LAZY);
    libarchive.is_loaded = library FUNCTIONS(LOAD);
}

static bool has_libarchive(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_libarchive);
    return libarchive.is_loaded;
}

struct archive_reader {
    struct archive *archive;
    struct archive_entry *entry;
    locale_t utf8;
    int fd;
    struct lk_walk *walk;
    uint64_t member_size; /* The bytes read of the current member. */
};

static bool open_archive(struct archive_reader *in, const struct lekha_log *log)
{
    in->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!(in->archive = libarchive.read_new()))
        return false;
    libarchive.read_support_filter_all(in->archive);
    libarchive.read_support_format_tar(in->archive);
    libarchive.read_support_format_zip(in->archive);
    libarchive.read_support_format_raw(in->archive);
    libarchive.read_set_options(in->archive, "tar:read_concatenated_archives");
    lseek(in->fd = log->fd, 0, SEEK_SET);
    return libarchive.read_open_fd(in->archive, log->fd, READ_BLOCK) == ARCHIVE_OK;
}

static void close_archive(struct archive_reader *in)
{
    libarchive.read_free(in->archive);
    if (in->utf8)
        freelocale(in->utf8);
}

/* libarchive converts names to the locale's character set, and drops a name that this cannot represent. */
static int next_member(struct archive_reader *in)
{
    locale_t before = uselocale(in->utf8);
    int status = libarchive.read_next_header(in->archive, &in->entry);
    uselocale(before);
    return status;
}

static const char *last_error(const struct archive_reader *in)
{
    return (in->archive ? libarchive.error_string(in->archive) : NULL) ?: "cut off or altered";
}

static bool is_single_file(const struct archive_reader *in)
{
    return libarchive.format(in->archive) == ARCHIVE_FORMAT_RAW;
}

/* libarchive verifies the checksums of other methods, but not gzip's. Call this only once it has read to the end. */
static bool fails_gzip_check(const struct archive_reader *in)
{
    int fd = fcntl(in->fd, F_DUPFD_CLOEXEC, 0), fault = Z_OK;
    gzFile file = fd >= 0 && lseek(fd, 0, SEEK_SET) == 0 ? gzdopen(fd, "r") : NULL;
    if (!file) {
        if (fd >= 0)
            close(fd);
        return false;
    }
    char block[READ_BLOCK];
    while (!gzdirect(file) && gzread(file, block, sizeof block) > 0)
        continue;
    gzerror(file, &fault);
    gzclose(file);
    return fault == Z_DATA_ERROR;
}

bool lk_is_archive(const struct lekha_log *log)
{
    /* libarchive would take any zeros for an empty tar. */
    static const uint8_t zeros[sizeof log->head];
    if (memcmp(log->head, zeros, sizeof zeros) == 0)
        return false;
    struct archive_reader in = {0};
    if (!has_libarchive())
        return lk_has_archive_magic(log);
    int status = open_archive(&in, log) ? next_member(&in) : ARCHIVE_FATAL;
    bool is_archive = status < ARCHIVE_WARN || libarchive.filter_count(in.archive) > 1 ||
                      (status != ARCHIVE_EOF && !is_single_file(&in));
    close_archive(&in);
    lseek(log->fd, 0, SEEK_END);
    return is_archive;
}

static bool exceeds_total(const struct lk_walk *walk)
{
    return walk->unpacked > TOTAL_FIXED + TOTAL_MULTIPLE * walk->outer_size;
}

static bool is_within_limits(const struct archive_reader *in, struct lk_error *error)
{
    uint64_t limit = MEMBER_FIXED + MEMBER_MULTIPLE * in->walk->outer_size;
    if (in->member_size > limit)
        lk_fail(error, LEKHA_TOO_LARGE, "expands to over %" PRIu64 " MiB, the limit for an archive of this size; %s",
                limit >> 20, "unpack it first");
    else if (exceeds_total(in->walk))
        lk_fail(error, LEKHA_TOO_LARGE, "the archive expands to over %" PRIu64 " MiB, the limit for its size; %s",
                (TOTAL_FIXED + TOTAL_MULTIPLE * in->walk->outer_size) >> 20, "unpack it first");
    else
        return true;
    return false;
}

static ssize_t read_member(void *source, void *bytes, size_t size, struct lk_error *error)
{
    struct archive_reader *in = source;
    ssize_t got = libarchive.read_data(in->archive, bytes, size);
    if (got == 0 && is_single_file(in) && fails_gzip_check(in)) {
        lk_fail(error, LEKHA_DAMAGED, "fails its gzip checksum, so any part may be altered");
        return -1;
    }
    if (got < 0) {
        lk_fail(error, LEKHA_DAMAGED, "cannot be unpacked to its end: %s", last_error(in));
        return -1;
    }
    uint64_t stated = (uint64_t)MAX(libarchive.entry_size(in->entry), 0), before = MAX(in->member_size, stated);
    in->member_size += (uint64_t)got;
    in->walk->unpacked += MAX(in->member_size, before) - before;
    return is_within_limits(in, error) ? got : -1;
}

static const char *member_name(const struct archive_reader *in)
{
    const char *name = is_single_file(in) ? "" : libarchive.entry_pathname(in->entry) ?: "?";
    while (*name == '/' || strncmp(name, "./", 2) == 0)
        name++;
    return name;
}

static void walk_member(struct archive_reader *in, const struct lekha_log *archive, struct lk_staging_dir *staging)
{
    struct lk_walk *walk = in->walk;
    struct lk_byte_source stream = {read_member, in};
    const char *name = member_name(in);
    mode_t type = libarchive.entry_filetype(in->entry);
    struct lekha_log *log = lk_walk_child(walk, archive, name);
    in->member_size = 0;
    walk->unpacked += (uint64_t)MIN(MAX(libarchive.entry_size(in->entry), MIN_MEMBER_COST), INT64_MAX / 2);
    if (!log)
        return;
    if (!is_within_limits(in, &log->error)) {
        lk_walk_fail(walk, log);
    } else if (type == AE_IFDIR) {
        lekha_close(log);
    } else if (type != AE_IFREG || libarchive.entry_hardlink(in->entry)) {
        lk_walk_skip(walk, log, "a link or a special file");
    } else if (!lk_is_staged_member(name)) {
        lk_walk_stream(walk, log, &stream);
    } else if (lk_staging_add(staging, name, log) == LEKHA_OK && lk_source_copy(log, &stream) == LEKHA_OK) {
        lekha_close(log);
    } else {
        lk_walk_fail(walk, log);
    }
}

static void report_damage(struct archive_reader *in, const struct lekha_log *archive, const char *what,
                          const char *cause)
{
    struct lekha_log *log = lk_walk_child(in->walk, archive, "");
    if (!log)
        return;
    lk_fail(&log->error, LEKHA_DAMAGED, "%s: %s", what, cause);
    lk_walk_fail(in->walk, log);
}

static void walk_members(struct archive_reader *in, const struct lekha_log *archive)
{
    struct lk_staging_dir staging = {0};
    bool is_resyncing = false;
    for (int status; in->walk->status == LEKHA_OK && !exceeds_total(in->walk);) {
        if ((status = next_member(in)) == ARCHIVE_EOF) {
            if (fails_gzip_check(in))
                report_damage(in, archive, "any member may be altered", "the archive fails its gzip checksum");
            break;
        }
        if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
            walk_member(in, archive, &staging);
        else if (status == ARCHIVE_FATAL || !is_resyncing)
            report_damage(in, archive, status == ARCHIVE_FATAL ? "the rest of the archive is lost" : "a member is lost",
                          last_error(in));
        /* After a damaged header, libarchive tries one block of a tar after another. */
        is_resyncing = status == ARCHIVE_RETRY;
        if (status == ARCHIVE_FATAL || is_single_file(in))
            break;
    }
    lk_staging_finish(&staging, in->walk, archive);
}

void lk_walk_archive(struct lk_walk *walk, struct lekha_log *log)
{
    struct archive_reader in = {.walk = walk};
    if (!has_libarchive() || walk->depth == MAX_DEPTH) {
        if (has_libarchive())
            lk_fail(&log->error, LEKHA_TOO_LARGE, "archives are nested over %d deep; unpack them first", MAX_DEPTH);
        else
            lk_fail(&log->error, LEKHA_IO_ERROR,
                    "an archive or compressed file, and " LK_LIBARCHIVE_SONAME " cannot be loaded; unpack it first");
        lk_walk_fail(walk, log);
        return;
    }
    if (walk->depth++ == 0) {
        walk->outer_size = log->size;
        walk->unpacked = 0;
    }
    if (open_archive(&in, log))
        walk_members(&in, log);
    else
        report_damage(&in, log, "cannot be unpacked", last_error(&in));
    /* This is also a note, because the log's list of damage may be full by now. */
    if (--walk->depth == 0 && exceeds_total(walk) && walk->visitor->note) {
        lk_fail(&log->error, LEKHA_TOO_LARGE, "reading stopped, as the archive expands past the limit for its size");
        walk->visitor->note(walk->visitor->context, log->error.message);
    }
    close_archive(&in);
    lekha_close(log);
}
