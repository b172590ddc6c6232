#include "launch/destination.h"

#include "base/output.h"
#include "format/delivery.h"
#include "formats/readers.h"
#include "job/log_path.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

struct name_search {
    const char *requested;
    const struct lk_provenance *piece;
    const struct lk_spool_header *header;
    struct lk_error *error;
};

/* What is at one of the names. */
struct occupant {
    char path[LK_DESTINATION_PATH_SIZE];
    enum { NOTHING, EMPTY, OTHER_FILE, LOG } kind;
    uint64_t version;
    struct lekha_log *log; /* NULL if it is damaged or of an unknown version. */
    enum lk_relation relation;
    int64_t start_ns, end_ns;
    bool has_piece;   /* It has data from the piece's spool. */
    bool has_others;  /* It has data from other spools. */
    bool is_complete; /* It is in Darshan's format and has no sidecar, so no rank was missing. */
};

char *lk_native_sidecar_path(const char *log_path, char path[LK_DESTINATION_PATH_SIZE + 32])
{
    int length = lk_folder_length(log_path);
    snprintf(path, LK_DESTINATION_PATH_SIZE + 32, "%.*s.lekha-%016" PRIx64 ".native", length, log_path,
             lk_name_id(log_path + length));
    return path;
}

/* The other names have a tag before the suffix. Every node of a run derives the same ones. */
static void name_alternative(const struct name_search *search, int number, char path[LK_DESTINATION_PATH_SIZE])
{
    const char *requested = search->requested;
    const char *suffix = strrchr(basename(requested), '.') ?: requested + strlen(requested);
    char tag[40] = "";
    if (number && (search->header->delivery.flags & LK_DELIVERY_NAME_GENERATED))
        snprintf(tag, sizeof tag, ".%d", number + 1);
    else if (number)
        snprintf(tag, sizeof tag, number > 1 ? ".%016" PRIx64 "-%d" : ".%016" PRIx64, search->header->run, number);
    snprintf(path, LK_DESTINATION_PATH_SIZE, "%.*s%s%s", (int)(suffix - requested), requested, tag, suffix);
}

/* Leaves *log NULL if the file is not a readable log of that format. Fails only for a cause that may pass. */
static enum lekha_status try_to_open(const struct lk_reader *reader, const char *path, struct lekha_log **log,
                                     struct lk_error *error)
{
    enum lekha_status status = lk_log_open_as(reader, path, log);
    if (status == LEKHA_OK)
        return status;
    bool may_pass = status == LEKHA_IO_ERROR || status == LEKHA_NO_MEMORY;
    status = !may_pass ? LEKHA_OK : *log ? lk_pass_on(error, &(*log)->error) : lk_no_memory(error);
    lekha_close(*log);
    *log = NULL;
    return status;
}

static enum lekha_status describe(const struct name_search *search, struct occupant *occupant)
{
    struct lk_provenance found = {0};
    lk_provenance_add(&found, occupant->log, search->header->run);
    occupant->relation = lk_provenance_relate(search->piece, &found);
    occupant->start_ns = found.start_ns;
    occupant->end_ns = found.end_ns;
    occupant->has_piece = lk_provenance_has_spools(&found, search->piece);
    occupant->has_others =
        !occupant->has_piece || found.is_of_all_nodes || found.spools.count > search->piece->spools.count;
    lk_provenance_free(&found);
    return found.is_out_of_memory ? lk_no_memory(search->error) : LEKHA_OK;
}

static enum lekha_status read_darshan_log(const struct name_search *search, struct occupant *occupant)
{
    char path[LK_DESTINATION_PATH_SIZE + 32];
    struct stat status;
    struct lekha_log *sidecar = NULL;
    enum lekha_status result = try_to_open(&lk_darshan3_reader, occupant->path, &occupant->log, search->error);
    if (result != LEKHA_OK || !occupant->log || (result = describe(search, occupant)) != LEKHA_OK ||
        occupant->relation == LK_OTHER_RUN)
        return result;
    if (lstat(lk_native_sidecar_path(occupant->path, path), &status) == 0)
        result = try_to_open(&lk_native_reader, path, &sidecar, search->error);
    if (sidecar) {
        lekha_close(occupant->log);
        occupant->log = sidecar;
        return describe(search, occupant);
    }
    /* Darshan's format has room for the roots of only a few nodes. But if no rank was missing, this one is repeated. */
    occupant->is_complete = true;
    if (occupant->relation == LK_PRESUMABLY_SAME_RUN && !(search->header->flags & LK_SPOOL_AWAY))
        occupant->relation = LK_OTHER_RUN_WITH_SAME_ID;
    return result;
}

static enum lekha_status examine(const struct name_search *search, int number, struct occupant *occupant)
{
    struct stat status;
    *occupant = (struct occupant){.kind = NOTHING, .relation = LK_OTHER_RUN};
    name_alternative(search, number, occupant->path);
    /* An error other than ENOENT shows when the log is written, with a better message. */
    if (lstat(occupant->path, &status))
        return LEKHA_OK;
    /* Links to files have been resolved, so a link here leads nowhere. */
    bool is_empty = S_ISLNK(status.st_mode) || (S_ISREG(status.st_mode) && !status.st_size);
    occupant->kind = is_empty ? EMPTY : !S_ISREG(status.st_mode) || lk_is_other_file(occupant->path) ? OTHER_FILE : LOG;
    occupant->version = lk_file_version(&status);
    if (occupant->kind != LOG)
        return LEKHA_OK;
    enum lekha_status result = try_to_open(&lk_native_reader, occupant->path, &occupant->log, search->error);
    return result ?: occupant->log ? describe(search, occupant) : read_darshan_log(search, occupant);
}

static int64_t start_of_run(const struct name_search *search)
{
    int64_t inherited = search->header->delivery.run_start_ns;
    return inherited ? MIN(inherited, search->piece->start_ns) : search->piece->start_ns;
}

/* Returns why the file at the requested name must stay, or NULL if this run's log may replace it. */
static const char *reason_to_keep(const struct name_search *search, const struct occupant *occupant)
{
    const struct lk_spool_header *header = search->header;
    if (header->flags & LK_SPOOL_KEEP_OLD_LOG)
        return "DARSHAN_LOGFILE exists already";
    if (occupant->kind != LOG)
        return occupant->kind == EMPTY ? NULL : "the requested name belongs to a file that is not a log";
    if (header->delivery.flags & LK_DELIVERY_NAME_GENERATED)
        return "another run's log has the requested name";
    /* Clocks are compared only if the log was written during this run or after it. */
    if (occupant->version == header->delivery.earlier_file || occupant->end_ns <= start_of_run(search))
        return NULL;
    return occupant->start_ns > search->piece->end_ns ? "a later run's log has the requested name"
                                                      : "an overlapping run's log has the requested name";
}

static void join(struct lk_destination *destination, struct occupant *occupant, int number)
{
    lekha_close(destination->earlier);
    *destination = (struct lk_destination){.exists = true, .alternative = number};
    stpcpy(destination->path, occupant->path);
    /* A log with nothing but an earlier reading of the piece's own spool is simply replaced. */
    if (!occupant->has_others)
        return;
    destination->has_piece = occupant->is_complete && occupant->has_piece;
    destination->earlier = occupant->log;
    occupant->log = NULL;
}

enum lekha_status lk_destination_choose(struct lk_destination *destination, const char *requested,
                                        const struct lk_provenance *piece, const struct lk_spool_header *header,
                                        struct lk_error *error)
{
    const struct name_search search = {requested, piece, header, error};
    struct occupant occupant;
    const char *reason = NULL;
    int64_t start = start_of_run(&search), not_before = 0;
    int64_t joined_start = -1, joined_end = -1; /* Of the latest log that is presumably this run's. */
    int64_t previous_start = 0;                 /* Of the latest run with this id that ended before this one began. */
    int number = 0;
    *destination = (struct lk_destination){0};
    for (;; number++) {
        enum lekha_status status = examine(&search, number, &occupant);
        bool is_certain = occupant.relation == LK_SAME_RUN;
        if (is_certain || (occupant.relation == LK_PRESUMABLY_SAME_RUN && occupant.start_ns > joined_start)) {
            join(destination, &occupant, number);
            joined_start = occupant.start_ns;
            joined_end = occupant.end_ns;
        }
        lekha_close(occupant.log);
        if (status != LEKHA_OK || is_certain)
            return status;
        if (occupant.kind == NOTHING)
            break;
        if (number == 0)
            reason = reason_to_keep(&search, &occupant);
        if (occupant.relation == LK_OTHER_RUN_WITH_SAME_ID && occupant.start_ns < start) {
            /* A piece counts as that run's if it began while that run lasted, and nearer its start than this one's. */
            not_before = MAX(not_before, MIN(occupant.start_ns / 2 + start / 2, occupant.end_ns));
            previous_start = MAX(previous_start, occupant.end_ns <= start ? occupant.start_ns : 0);
        }
    }
    /* A log that lacks this rank is not joined if a whole run has come between it and this one. */
    if (joined_end >= previous_start)
        return LEKHA_OK;
    lekha_close(destination->earlier);
    *destination = (struct lk_destination){
        .exists = number && !reason, .not_before_ns = not_before, .alternative = reason ? number : 0, .reason = reason};
    name_alternative(&search, destination->alternative, destination->path);
    return LEKHA_OK;
}
