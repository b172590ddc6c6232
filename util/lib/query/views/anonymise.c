/* Every text and every id of every table is secret unless the rules below say otherwise. */
#include "base/lookup3.h"
#include "base/siphash.h"
#include "format/hash.h"
#include "model/roles.h"
#include "query/aggregate/group_by.h"
#include "query/catalog.h"
#include "query/views/view.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum hiding { AS_IS, AS_ID, AS_NUMBER, AS_NUMBER_UNLESS_0, AS_WORD, AS_TEXT, AS_MOUNT, AS_UUID, AS_REMOVED };

/* The first rule that matches applies. A rule without a table matches that column in every table. */
static const struct rule {
    const char *table, *column;
    enum hiding hiding;
    unsigned secrets;
} rules[] = {
    {"jobs", "source", AS_IS, 0},
    {"jobs", "source_version", AS_IS, 0},
    {"mounts", "type", AS_IS, 0},
    {"cp", "fs_type", AS_IS, 0},
    {"modules", "module", AS_IS, 0},
    {"notices", "kind", AS_IS, 0},
    {"notices", "text", AS_REMOVED, LK_SECRET_NAMES | LK_SECRET_COMMANDS},
    {"jobs", "run", AS_WORD, LK_SECRET_ALL},
    {NULL, "uid", AS_NUMBER, LK_SECRET_UID},

    /* Without a scheduler a job's id is a pid, and so is the id of its first thread. TAU numbers threads from 0. */
    {"tau_timers", "thread", AS_IS, 0},
    {"tau_events", "thread", AS_IS, 0},
    {"metadata", "thread", AS_IS, 0},
    {NULL, "thread", AS_NUMBER_UNLESS_0, LK_SECRET_JOB_ID},
    {NULL, "job_id", AS_NUMBER_UNLESS_0, LK_SECRET_JOB_ID},
    {NULL, "pid", AS_NUMBER_UNLESS_0, LK_SECRET_JOB_ID},
    {NULL, "parent_pid", AS_NUMBER_UNLESS_0, LK_SECRET_JOB_ID},
    {"bgq", "csjobid", AS_NUMBER_UNLESS_0, LK_SECRET_JOB_ID},
    {"apxc_job", "application_id", AS_NUMBER_UNLESS_0, LK_SECRET_JOB_ID},

    {NULL, "component", AS_TEXT, LK_SECRET_COMMANDS},
    {NULL, "command", AS_TEXT, LK_SECRET_COMMANDS},
    {NULL, "executable", AS_TEXT, LK_SECRET_COMMANDS},
    {NULL, "earlier_commands", AS_TEXT, LK_SECRET_COMMANDS},

    /* Whoever has the program could recognise it by these. */
    {NULL, "stack", AS_WORD, LK_SECRET_NAMES},
    {"stack_frames", "caller", AS_WORD, LK_SECRET_NAMES},
    {"stack_frames", "line", AS_NUMBER, LK_SECRET_NAMES},
    {"stack_frames", "offset", AS_NUMBER, LK_SECRET_NAMES},

    {NULL, "pool_uuid", AS_UUID, LK_SECRET_NAMES},
    {NULL, "cont_uuid", AS_UUID, LK_SECRET_NAMES},
    {"daos", "oid_hi", AS_WORD, LK_SECRET_NAMES},
    {"daos", "oid_lo", AS_WORD, LK_SECRET_NAMES},

    {NULL, "host", AS_TEXT, LK_SECRET_SITE},
    {NULL, "hostname", AS_TEXT, LK_SECRET_SITE},
    {NULL, "mpi_processor_name", AS_TEXT, LK_SECRET_SITE},
    {"mounts", "path", AS_MOUNT, LK_SECRET_SITE},
    {"cp", "mount_point", AS_MOUNT, LK_SECRET_SITE},
    {"lustre", "pool_name", AS_TEXT, LK_SECRET_SITE},
    {"metadata", "key", AS_TEXT, LK_SECRET_SITE},
    {"metadata", "value", AS_TEXT, LK_SECRET_SITE},
};

/* Names that a profiler chose, and by which tools recognise records. So are all names in `public_columns`. */
static const char *const public_names[] = {
    "<STDIN>",
    "<STDOUT>",
    "<STDERR>",
    LEKHA_OTHER_FILES,
    "darshan-apmpi-header",
    "APMPI",
    "darshan-apxc-header",
    "APXC",
    "darshan-bgq-record",
    "total-mdhim-obj-stats",
};

static const struct lk_group_query public_columns[] = {
    LK_QUERY(mpi_calls, LK_FIELD(mpi_calls, function, KEY)),
    LK_QUERY(mpi_trace, LK_FIELD(mpi_trace, function, KEY)),
    LK_QUERY(mpi_collectives, LK_FIELD(mpi_collectives, function, KEY)),
    LK_QUERY(site_calls, LK_FIELD(site_calls, function, KEY)),
    LK_QUERY(tau_timers, LK_FIELD(tau_timers, metric, KEY)),
};

struct anonymous_view {
    struct lk_view view;
    unsigned secrets;
    bool has_users_key;
    uint64_t key[2]; /* The user's key is the first word. */
    struct lk_index public_ids;
};

static enum hiding hiding_of(const struct anonymous_view *state, const struct lekha_table *table, int c)
{
    const struct lk_column_schema *column = &table->columns[c];
    bool is_text = column->type == LEKHA_TEXT;
    for (const struct rule *rule = rules; rule < rules + LK_COUNT_OF(rules); rule++)
        if (strcmp(rule->column, column->name) == 0 && (!rule->table || strcmp(rule->table, table->name) == 0) &&
            (rule->hiding == AS_IS || is_text == (rule->hiding >= AS_TEXT)))
            return rule->secrets & state->secrets ? rule->hiding : AS_IS;
    if (!(state->secrets & LK_SECRET_NAMES))
        return AS_IS;
    return is_text ? AS_TEXT : column->unit == LK_UNIT_NAME ? AS_ID : AS_IS;
}

/*
 * With the user's key, these give darshan-convert's values. Its hashes are not cryptographic: one known original, such
 * as the mount /home, reveals the key. So a random key is used with SipHash, and no guess can be confirmed.
 */
static uint64_t hash64(const struct anonymous_view *state, const void *bytes, size_t size, bool inverts_key)
{
    uint64_t key[2] = {inverts_key ? ~state->key[0] : state->key[0], state->key[1]};
    return state->has_users_key ? lk_hash(bytes, size, key[0]) : lk_siphash(bytes, size, key);
}

static uint32_t hash32(const struct anonymous_view *state, const void *bytes, size_t size)
{
    return state->has_users_key ? lk_lookup3(bytes, size, (uint32_t)state->key[0])
                                : (uint32_t)lk_siphash(bytes, size, state->key);
}

static uint64_t hide_number(const struct anonymous_view *state, enum hiding hiding, uint64_t value)
{
    uint64_t little = htole64(value);
    if (!value && hiding != AS_NUMBER)
        return 0;
    if (hiding == AS_ID && lk_index_find(&state->public_ids, value) >= 0)
        return value;
    if (hiding == AS_ID || hiding == AS_WORD)
        return hash64(state, &little, sizeof little, false);
    return hash32(state, &little, sizeof little);
}

enum { HIDDEN_SIZE = 40 };

/* Returns the hidden form of `text`: in `room`, or a constant, or `text` itself if that reveals nothing. */
static const char *hide_text(const struct anonymous_view *state, enum hiding hiding, const char *text,
                             char room[HIDDEN_SIZE])
{
    if (!*text || (hiding == AS_MOUNT && strcmp(text, "/") == 0) || (hiding == AS_UUID && !text[strspn(text, "0-")]))
        return text;
    if (hiding == AS_REMOVED)
        return "The text was removed when the log was anonymised.";
    if (hiding == AS_UUID) {
        uint64_t high = hash64(state, text, strlen(text), false), low = hash64(state, text, strlen(text), true);
        snprintf(room, HIDDEN_SIZE, "%08" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%012" PRIx64, high >> 32,
                 high >> 16 & 0xffff, high & 0xffff, low >> 48, low & 0xffffffffffff);
    } else {
        snprintf(room, HIDDEN_SIZE, hiding == AS_MOUNT ? "/%010" PRIu32 : "%" PRIu32,
                 hash32(state, text, strlen(text)));
    }
    return room;
}

/*
 * Darshan's tools need the version of the library that wrote a log, and reports need to know a launch's ranks.
 * They also ask which jobs have the same run id, which its hash still tells.
 */
static bool is_public_entry(const struct lekha_batch *batch, int c, size_t row)
{
    const char *key = batch->table == LK_TABLE(metadata) ? LK_CELLS(batch, metadata, key)[row].text : "";
    if (strcmp(key, "lekha_run") == 0)
        return batch->columns[c].cells == LK_CELLS(batch, metadata, key);
    return strcmp(key, "lib_ver") == 0 || strcmp(key, LEKHA_RANKS_KEY) == 0 || strcmp(key, LEKHA_WORLD_KEY) == 0;
}

static bool hide_column(const struct anonymous_view *state, struct lekha_batch *batch, int c, enum hiding hiding)
{
    const struct lk_column *column = &batch->columns[c];
    union lk_cell last = {0}, hidden = {0};
    bool has_last = false;
    for (size_t row = 0; row < batch->rows; row++) {
        if (column->absent[row] || is_public_entry(batch, c, row))
            continue;
        union lk_cell cell = column->cells[row];
        if (hiding >= AS_TEXT) {
            char room[HIDDEN_SIZE];
            const char *text = hide_text(state, hiding, cell.text, room);
            if (!(hidden.text = lk_arena_text(&batch->texts, text, strlen(text))))
                return false;
        } else if (!has_last || cell.u != last.u) {
            hidden.u = hide_number(state, hiding, cell.u);
        }
        has_last = true;
        last = cell;
        column->cells[row] = hidden;
    }
    return true;
}

static bool hide_batch(struct lekha_log *log, struct lekha_batch *batch, bool *keep __attribute__((unused)))
{
    for (int c = 0; c < batch->table->column_count; c++) {
        enum hiding hiding = hiding_of(log->state, batch->table, c);
        if (hiding != AS_IS && !hide_column(log->state, batch, c, hiding))
            return false;
    }
    return true;
}

static enum lekha_status add_public_column(struct lekha_log *log, const struct lk_group_query *column)
{
    struct anonymous_view *state = log->state;
    struct lk_groups ids = {0};
    enum lekha_status status = lk_group_by(state->view.source, column, &ids);
    LK_EACH(const uint64_t, id, ids.rows.items)
        log->catalog.failed |= lk_index_add(&state->public_ids, *id) < 0;
    lk_groups_free(&ids);
    return status == LEKHA_OK ? status : lk_pass_on(&log->error, &state->view.source->error);
}

static bool is_public_name(const struct anonymous_view *state, const struct lk_names_row *row)
{
    for (size_t i = 0; i < LK_COUNT_OF(public_names); i++)
        if (strcmp(row->name, public_names[i]) == 0)
            return true;
    for (size_t i = 0; i < LK_INTERFACE_COUNT; i++)
        if (strcmp(row->name, lk_interfaces[i].heatmap_name) == 0)
            return true;
    return lk_index_find(&state->public_ids, row->id) >= 0;
}

/* The new name is MOUNT/HASH. The hash has only 32 bits, so the id is appended if another name has the same. */
static bool add_name(struct lekha_log *log, const struct lk_mounts *mounts, struct lk_index *hashes,
                     const struct lk_names_row *row)
{
    struct anonymous_view *state = log->state;
    if (row->name && is_public_name(state, row))
        return lk_index_add(&state->public_ids, row->id) >= 0 && lk_catalog_add(&log->catalog, LK_TABLE(names), row);
    uint64_t id = hide_number(state, AS_ID, row->id);
    if (!row->name || !*row->name)
        return lk_catalog_add_name(&log->catalog, id, row->name);

    char name[PATH_MAX + 2 * HIDDEN_SIZE], room[HIDDEN_SIZE];
    const struct lk_mounts_row *mount = lk_mount_of(mounts, row->name);
    const char *folder = !mount                            ? ""
                         : state->secrets & LK_SECRET_SITE ? hide_text(state, AS_MOUNT, mount->path, room)
                                                           : mount->path;
    uint32_t hash = hash32(state, row->name, strlen(row->name));
    size_t known = hashes->count,
           length = (size_t)snprintf(name, sizeof name, "%.*s%s%" PRIu32, PATH_MAX, folder, mount ? "/" : "", hash);
    if (lk_index_add(hashes, hash) < 0)
        return false;
    if (hashes->count == known)
        snprintf(name + length, sizeof name - length, "-%" PRIu64, id);
    return lk_catalog_add_name(&log->catalog, id, name);
}

static enum lekha_status hide_names(struct lekha_log *log)
{
    const struct lk_catalog *from = &((struct lk_view *)log->state)->source->catalog;
    for (size_t i = 0; i < LK_COUNT_OF(public_columns); i++) {
        enum lekha_status status = add_public_column(log, &public_columns[i]);
        if (status != LEKHA_OK)
            return status;
    }
    struct lk_mounts mounts = {0};
    struct lk_index hashes = {0};
    log->catalog.failed |= !lk_mounts_load(&mounts, from, LK_MOUNTS_OF_ALL_JOBS);
    LK_EACH_ROW(from, names, row)
        log->catalog.failed = log->catalog.failed || !add_name(log, &mounts, &hashes, row);
    lk_mounts_free(&mounts);
    lk_index_free(&hashes);
    return lk_log_check_catalog(log);
}

static void close_view(struct lekha_log *log)
{
    lk_index_free(&((struct anonymous_view *)log->state)->public_ids);
}

enum lekha_status lk_anonymise(struct lekha_log **log, unsigned secrets, const uint64_t *key)
{
    static const struct lk_view_type type = {hide_batch, .close = close_view};
    if (!secrets)
        return LEKHA_OK;
    struct anonymous_view *state = lk_view_open(log, &type, sizeof *state);
    if (!state)
        return LEKHA_NO_MEMORY;
    state->secrets = secrets;
    state->has_users_key = key;
    if (key)
        state->key[0] = *key;
    else if (TEMP_FAILURE_RETRY(getrandom(state->key, sizeof state->key, 0)) != sizeof state->key)
        return lk_fail(&(*log)->error, LEKHA_IO_ERROR, "cannot draw a random key: %m");
    (*log)->is_anonymous = true;
    (*log)->is_private &= secrets != LK_SECRET_ALL;
    if (!(secrets & LK_SECRET_NAMES))
        return lk_view_copy_catalog(*log, NULL);
    return hide_names(*log) ?: lk_view_copy_catalog(*log, LK_TABLE(names));
}
