/* The stream of <lekha/arrow.h>. Each array and each schema owns its memory, so a consumer may keep any part of one. */
#include "api/arrow_columns.h"
#include "base/spelling.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIELD_NAME_CAPACITY = 96 };

/* Consumers pay for each batch, so several of a scan's make one of theirs. */
enum { LEAST_BATCH_CELLS = 1 << 21 };

struct table_stream {
    struct lekha_log *log;
    const struct lekha_table *table;
    struct lekha_scan *scan; /* NULL once it has ended. */
    unsigned flags;
    struct lk_error error;
    int field_count;
    struct lk_arrow_field fields[];
};

static const char *field_name(const struct lekha_table *table, struct lk_arrow_field field,
                              char name[FIELD_NAME_CAPACITY])
{
    snprintf(name, FIELD_NAME_CAPACITY, "%s%s", table->columns[field.column].name, field.is_name ? "_name" : "");
    return name;
}

struct field_schema {
    char name[FIELD_NAME_CAPACITY];
    struct ArrowSchema dictionary;
};

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    free(schema->private_data);
    schema->release = NULL;
}

static bool describe_field(const struct lekha_table *table, struct lk_arrow_field field, struct ArrowSchema *schema)
{
    static const char *const formats[] = {[LEKHA_I64] = "l", [LEKHA_U64] = "L", [LEKHA_F64] = "g", [LEKHA_TEXT] = "U"};
    struct field_schema *own = malloc(sizeof *own);
    if (!own)
        return false;
    own->dictionary = (struct ArrowSchema){.format = formats[LEKHA_TEXT], .name = "", .release = release_schema};
    *schema = (struct ArrowSchema){.format = field.is_name ? "i" : formats[table->columns[field.column].type],
                                   .name = field_name(table, field, own->name),
                                   .flags = ARROW_FLAG_NULLABLE,
                                   .dictionary = field.is_name ? &own->dictionary : NULL,
                                   .release = release_schema,
                                   .private_data = own};
    return true;
}

static int fail(struct table_stream *state, enum lekha_status status)
{
    return status == LEKHA_OK ? 0 : status == LEKHA_NO_MEMORY ? (lk_no_memory(&state->error), ENOMEM) : EIO;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    struct table_stream *state = stream->private_data;
    size_t count = (size_t)state->field_count;
    struct ArrowSchema *children = calloc(count, sizeof *children + sizeof(void *));
    if (!children)
        return fail(state, LEKHA_NO_MEMORY);
    *schema = (struct ArrowSchema){.format = "+s",
                                   .name = "",
                                   .children = (void *)(children + count),
                                   .release = release_schema,
                                   .private_data = children};
    for (size_t i = 0; i < count; i++) {
        schema->children[schema->n_children++] = &children[i];
        if (!describe_field(state->table, state->fields[i], &children[i])) {
            release_schema(schema);
            return fail(state, LEKHA_NO_MEMORY);
        }
    }
    return 0;
}

static void release_batch(struct ArrowArray *array)
{
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
    free(array->private_data);
    array->release = NULL;
}

/* Other streams may use the log between two calls, so only a scan that ends within one call can read ahead. */
static enum lekha_status fill_columns(struct table_stream *state, struct lk_arrow_column **columns, int64_t *rows)
{
    bool takes_all = state->flags & LEKHA_ARROW_ONE_BATCH, has_memory = true;
    if (takes_all)
        lk_scan_read_ahead(state->scan);
    while (state->scan && (takes_all || *rows * state->field_count < LEAST_BATCH_CELLS)) {
        const struct lekha_batch *batch = lekha_scan_next(state->scan);
        for (int i = 0; batch && has_memory && i < state->field_count; i++)
            has_memory = lk_arrow_column_append(columns[i], state->log, batch);
        if (batch && has_memory) {
            *rows += (int64_t)batch->rows;
            continue;
        }
        enum lekha_status status = lekha_scan_close(state->scan);
        state->scan = NULL;
        if (!has_memory || status != LEKHA_OK)
            return has_memory ? lk_pass_on(&state->error, &state->log->error) : lk_no_memory(&state->error);
    }
    if (lekha_damage(state->log, 0) && !(state->flags & LEKHA_ARROW_ALLOW_DAMAGE))
        return lk_fail(&state->error, LEKHA_DAMAGED, "%s", lekha_damage(state->log, 0));
    return LEKHA_OK;
}

/* Takes ownership of the columns, of which any may be NULL. */
static bool make_batch(struct lk_arrow_column **columns, size_t count, int64_t rows, struct ArrowArray *array)
{
    struct ArrowArray *children = calloc(count + 1, sizeof *children + sizeof(void *));
    bool has_memory = children;
    struct ArrowArray **list = children ? (void *)(children + count) : NULL;
    /* The pointer after the list is null, and serves as the batch's one buffer. */
    *array = (struct ArrowArray){.length = rows,
                                 .n_buffers = 1,
                                 .buffers = list ? (const void **)(list + count) : NULL,
                                 .children = list,
                                 .release = release_batch,
                                 .private_data = children};
    for (size_t i = 0; i < count; i++) {
        if (list && columns[i])
            has_memory &= lk_arrow_column_finish(columns[i], list[array->n_children++] = &children[i]);
        else
            lk_arrow_column_free(columns[i]);
    }
    return has_memory;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array)
{
    struct table_stream *state = stream->private_data;
    size_t count = (size_t)state->field_count;
    struct lk_arrow_column **columns = calloc(count, sizeof(struct lk_arrow_column *));
    if (!columns)
        return fail(state, LEKHA_NO_MEMORY);
    enum lekha_status status = state->error.status;
    for (size_t i = 0; i < count; i++)
        if (!(columns[i] = lk_arrow_column_new(state->table, state->fields[i])))
            status = LEKHA_NO_MEMORY;
    int64_t rows = 0;
    pthread_mutex_lock(&state->log->stream_lock);
    status = status ?: fill_columns(state, columns, &rows);
    pthread_mutex_unlock(&state->log->stream_lock);
    if (!make_batch(columns, count, rows, array))
        status = status ?: LEKHA_NO_MEMORY;
    free(columns);
    if (status != LEKHA_OK || !rows)
        release_batch(array);
    return fail(state, status);
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    struct table_stream *state = stream->private_data;
    return state->error.status ? state->error.message : NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    struct table_stream *state = stream->private_data;
    pthread_mutex_lock(&state->log->stream_lock);
    lekha_scan_close(state->scan);
    pthread_mutex_unlock(&state->log->stream_lock);
    lekha_close(state->log);
    free(state);
    stream->release = NULL;
}

/* Adds the field of that name, or all fields if it is NULL. */
static enum lekha_status add_fields(struct table_stream *state, const char *wanted)
{
    const struct lekha_table *table = state->table;
    struct lk_nearest nearest = {.word = wanted};
    char name[FIELD_NAME_CAPACITY], suggestion[FIELD_NAME_CAPACITY] = "";
    int known = state->field_count;
    for (int i = 0; i < 2 * table->column_count; i++) {
        struct lk_arrow_field field = {i / 2, i % 2};
        if (field.is_name && !lk_shows_name(table, field.column))
            continue;
        if (!wanted || strcmp(wanted, field_name(table, field, name)) == 0)
            state->fields[state->field_count++] = field;
        else if (lk_nearest_offer(&nearest, name))
            stpcpy(suggestion, name);
    }
    if (state->field_count > known)
        return LEKHA_OK;
    return lk_fail_about(&state->log->error, NULL, LEKHA_INVALID, "the table %s has no column '%s'%s%s", table->name,
                         wanted, *suggestion ? "; the nearest is " : "", suggestion);
}

static enum lekha_status start_scan(struct table_stream *state, const char *const *columns, size_t count)
{
    enum lekha_status status =
        !columns ? add_fields(state, NULL)
        : count  ? LEKHA_OK
                 : lk_fail_about(&state->log->error, NULL, LEKHA_INVALID, "the list of columns is empty");
    for (size_t i = 0; status == LEKHA_OK && i < count; i++)
        status = add_fields(state, columns[i]);
    if (status != LEKHA_OK || !(state->scan = lekha_scan_open(state->log, state->table)))
        return status ?: LEKHA_NO_MEMORY;
    for (int i = 0; columns && i < state->field_count; i++)
        lk_scan_choose(state->scan, state->fields[i].column);
    return LEKHA_OK;
}

enum lekha_status lekha_arrow_stream(struct lekha_log *log, const struct lekha_table *table, const char *const *columns,
                                     unsigned flags, struct ArrowArrayStream *stream)
{
    size_t count = 0;
    while (columns && columns[count])
        count++;
    struct table_stream *state =
        calloc(1, sizeof *state + (count + 2 * (size_t)table->column_count) * sizeof *state->fields);
    if (state) {
        state->log = log;
        state->table = table;
        state->flags = flags;
    }
    pthread_mutex_lock(&log->stream_lock);
    enum lekha_status status = state ? start_scan(state, columns, count) : lk_no_memory(&log->error);
    pthread_mutex_unlock(&log->stream_lock);
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, status ? NULL : release_stream,
                                        status ? NULL : state};
    if (status == LEKHA_OK)
        log->other_owners++;
    else
        free(state);
    return status;
}

/* A destructor written in Python would run while an exception is on its way, and spoil it. */
void lekha_arrow_release_capsule(void *capsule)
{
    extern void *PyCapsule_GetPointer(void *capsule, const char *name) __attribute__((weak, visibility("default")));
    struct ArrowArrayStream *stream = PyCapsule_GetPointer ? PyCapsule_GetPointer(capsule, "arrow_array_stream") : NULL;
    if (stream && stream->release)
        stream->release(stream);
    free(stream);
}
