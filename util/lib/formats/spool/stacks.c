/* Naming call stacks. The runtime stores binaries and offsets, and the rest comes from the binaries as they are now. */
#include "formats/spool/stacks.h"

#include "base/order.h"
#include "base/short_name.h"
#include "format/hash.h"
#include "format/prefix.h"
#include "format/sites.h"
#include "format/varint.h"
#include "formats/spool/counters.h"
#include "formats/spool/frame_origins.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A binary, an interpreted function or a stack of one image. */
struct numbered_object {
    struct lk_found found;
    enum lk_object_kind kind;
    uint64_t key;                /* Of a binary or a function: the same in every image that has it. */
    const char *path, *identity; /* Of a binary, once it has been needed. */
    struct lk_stack_ids ids;     /* Of a stack, once it has been named. */
};

/* A frame as the spool has it. */
struct stored_frame {
    struct numbered_object *object; /* NULL if unknown. */
    uint64_t value;
};

/* What one address of a binary stands for: a function, and then those that are inlined in it. */
struct code_frames {
    struct code_frame {
        struct lk_frame frame;
        enum lk_library_role kind;
    } * frames;
    int count;
};

static void *check(struct lk_spool_stacks *stacks, const void *memory)
{
    stacks->failed |= !memory;
    return (void *)memory;
}

static const char *copy_of(struct lk_spool_stacks *stacks, const char *text)
{
    return text ? check(stacks, lk_arena_text(&stacks->texts, text, strlen(text))) : NULL;
}

static struct numbered_object *find_object(const struct lk_spool_stacks *stacks, uint32_t image, uint64_t number)
{
    return LK_MAP_FIND(stacks->objects, struct numbered_object, lk_key_pair(image, number));
}

static const struct lk_processes_row *process_of(const struct lk_spool *spool, uint32_t image)
{
    return &lk_process_at(spool, lk_image_at(spool, image)->process)->row;
}

/* Binaries. */

static size_t id_size_of(const struct lk_spool_binary *binary)
{
    return MIN(binary->build_id_size, LK_MAX_BUILD_ID) ?: sizeof(uint64_t);
}

/* NULL if the object is damaged. */
static const char *stored_path_of(const struct lk_spool *spool, const struct lk_found *found)
{
    const struct lk_spool_binary *binary = found->object;
    const char *path = lk_spool_text(found, (const char *)binary->bytes + id_size_of(binary));
    return path && !*path ? lk_image_at(spool, found->image)->executable : path;
}

static const char *resolved_path(struct lk_spool_stacks *stacks, const char *path)
{
    const char **known = check(stacks, LK_MAP_ENTRY(stacks->paths, const char *, lk_name_id(path)));
    if (known && !*known) {
        char *resolved = realpath(path, NULL);
        *known = copy_of(stacks, resolved ?: path);
        free(resolved);
    }
    return known ? *known : NULL;
}

static const char *identity_of(struct lk_spool_stacks *stacks, const struct lk_spool_binary *binary)
{
    char text[2 * LK_MAX_BUILD_ID + 1];
    uint64_t fingerprint;
    if (!binary->build_id_size)
        snprintf(text, sizeof text, LK_FINGERPRINT_FORMAT, *(uint64_t *)memcpy(&fingerprint, binary->bytes, 8));
    for (size_t i = 0; binary->build_id_size && i < id_size_of(binary); i++)
        snprintf(text + 2 * i, sizeof "00", "%02x", binary->bytes[i]);
    return copy_of(stacks, text);
}

/* The debug information of libc and its like is large, and nobody asks for their lines. */
static struct code_frames look_up(struct lekha_log *log, struct numbered_object *binary, uint64_t offset)
{
    struct lk_spool *spool = log->state;
    struct lk_spool_stacks *stacks = spool->stacks;
    binary->path = binary->path ?: resolved_path(stacks, stored_path_of(spool, &binary->found) ?: "");
    binary->identity = binary->identity ?: identity_of(stacks, binary->found.object);
    if (stacks->failed)
        return (struct code_frames){0};
    enum lekha_frame_origin origin = lk_origin_of_binary(binary->path);
    struct lk_symbols *symbols;
    struct lk_source_location locations[LK_MAX_INLINED] = {0};
    int64_t job = process_of(spool, binary->found.image)->job;
    stacks->failed |= !lk_binaries_open(log, &stacks->binaries, job, binary->path, binary->identity,
                                        origin != LEKHA_FRAME_OF_RUNTIME, &symbols);
    /* The return address may belong to the next line. */
    int count = symbols ? lk_symbols_find_inlined(symbols, offset - 1, locations) : 1;
    stacks->failed |= !lk_binaries_check(log, &stacks->binaries, job, binary->path, symbols);
    struct code_frame *frames = check(stacks, lk_arena_alloc(&stacks->texts, (size_t)count * sizeof *frames));
    for (int i = 0; frames && i < count; i++) {
        const char *function = copy_of(stacks, locations[i].function), *file = copy_of(stacks, locations[i].file);
        frames[i].frame = (struct lk_frame){
            .function = function, file, binary->path, file ? locations[i].line : -1, (int64_t)offset, origin};
        frames[i].kind = lk_library_role_of(function ? lk_short_name(&stacks->texts, function) : NULL, file);
    }
    return (struct code_frames){frames, frames ? count : 0};
}

/* Frames. */

/* What the frames further out say of the next one. */
struct callers {
    const char *library; /* The binary in which a static library has been entered, or NULL. */
    bool are_interpreted;
};

static void add_frame(struct lk_spool_stacks *stacks, struct lk_frame frame)
{
    check(stacks, lk_buffer_add(&stacks->scratch, &frame, sizeof frame));
}

static void add_native_frames(struct lekha_log *log, struct stored_frame stored, struct callers *callers)
{
    struct lk_spool_stacks *stacks = ((struct lk_spool *)log->state)->stacks;
    struct code_frames *code =
        check(stacks, LK_MAP_ENTRY(stacks->code, struct code_frames, lk_key_pair(stored.object->key, stored.value)));
    if (code && !code->count)
        *code = look_up(log, stored.object, stored.value);
    for (int i = 0; code && i < code->count; i++) {
        struct lk_frame frame = code->frames[i].frame;
        if (code->frames[i].kind == LK_LIBRARY_ENTRY)
            callers->library = frame.object;
        if (code->frames[i].kind != LK_OTHER_FUNCTION || frame.object == callers->library)
            frame.origin = LEKHA_FRAME_OF_RUNTIME;
        else if (callers->are_interpreted && !frame.file)
            frame.origin = MIN(frame.origin, LEKHA_FRAME_OF_PACKAGE);
        add_frame(stacks, frame);
    }
}

static void add_interpreted_frame(struct lk_spool_stacks *stacks, struct stored_frame stored)
{
    const struct lk_spool_function *function = stored.object->found.object;
    const char *file = lk_spool_next_text(&stored.object->found, function->texts);
    add_frame(stacks, (struct lk_frame){.function = *function->texts ? function->texts : NULL,
                                        file && *file ? file : NULL,
                                        NULL,
                                        (int32_t)stored.value > 0 ? (int32_t)stored.value : -1,
                                        -1,
                                        MIN(function->origin, LEKHA_FRAME_OF_USER)});
}

/* Fills stacks->scratch, with the outermost frame first. */
static void name_frames(struct lekha_log *log, const struct stored_frame *stored, size_t count)
{
    struct lk_spool_stacks *stacks = ((struct lk_spool *)log->state)->stacks;
    struct callers callers = {0};
    stacks->scratch.size = 0;
    while (count-- > 0) {
        if (!stored[count].object) {
            add_frame(stacks, (struct lk_frame){.line = -1, (int64_t)stored[count].value, LEKHA_FRAME_OF_PACKAGE});
        } else if (stored[count].object->kind == LK_OBJECT_BINARY) {
            add_native_frames(log, stored[count], &callers);
        } else {
            add_interpreted_frame(stacks, stored[count]);
            callers.are_interpreted = true;
        }
    }
    LK_EACH(struct lk_frame, frame, stacks->scratch)
        frame->caller = frame > LK_ITEMS(stacks->scratch, struct lk_frame) ? frame - 1 : NULL;
}

/* Adds a row to `stack_frames` unless the job has it, and returns its stack. */
static uint64_t list_frame(struct lekha_log *log, int64_t job, uint64_t caller, const struct lk_frame *frame)
{
    struct lk_spool *spool = log->state;
    struct lk_spool_stacks *stacks = spool->stacks;
    struct lk_stack_frames_row row = {
        .caller = caller, .line = frame->line, .offset = frame->offset, .origin = frame->origin};
    stacks->failed |= !lk_spool_add_name(&log->catalog, frame->function, &row.function) ||
                      !lk_spool_add_name(&log->catalog, frame->file, &row.file) ||
                      !lk_spool_add_name(&log->catalog, frame->object, &row.object);
    row.stack = lk_hash(&row, sizeof row, 0) >> 1 ?: 1;
    row.job = job;
    row.process = row.rank = -1;
    size_t known = stacks->listed.count;
    stacks->failed |= lk_index_add(&stacks->listed, lk_key_pair(row.stack, (uint64_t)job)) < 0;
    if (stacks->listed.count > known)
        check(stacks, lk_buffer_add(&spool->extra_rows[LK_TABLE_INDEX_stack_frames], &row, sizeof row));
    log->has_rows[LK_TABLE_INDEX_stack_frames] = true;
    return row.stack;
}

/* A frame that `stack_frames` has. Its texts last as long as the spool is open. */
struct listed_frame {
    struct lk_frame frame;
    int64_t job;
    uint64_t stack;
};

static bool is_same_frame(const struct lk_frame *a, const struct lk_frame *b)
{
    return a->function == b->function && a->file == b->file && a->object == b->object && a->line == b->line &&
           a->offset == b->offset && a->origin == b->origin;
}

/* Lists stacks->scratch, and returns its stack. The outer frames are mostly those of the stack before. */
static uint64_t list_frames(struct lekha_log *log, int64_t job)
{
    struct lk_spool_stacks *stacks = ((struct lk_spool *)log->state)->stacks;
    const struct lk_frame *frames = LK_ITEMS(stacks->scratch, struct lk_frame);
    const struct listed_frame *latest = LK_ITEMS(stacks->latest, struct listed_frame);
    size_t count = LK_ITEM_COUNT(stacks->scratch, struct lk_frame), at = 0;
    size_t most_shared = MIN(count, LK_ITEM_COUNT(stacks->latest, struct listed_frame));
    uint64_t stack = 0;
    while (at < most_shared && latest[at].job == job && is_same_frame(&latest[at].frame, &frames[at]))
        stack = latest[at++].stack;
    stacks->latest.size = at * sizeof *latest;
    for (; at < count && !stacks->failed; at++) {
        stack = list_frame(log, job, stack, &frames[at]);
        check(stacks, lk_buffer_add(&stacks->latest, &(struct listed_frame){frames[at], job, stack}, sizeof *latest));
    }
    return stack;
}

static const char *short_label(struct lk_arena *texts, struct lk_frame frame)
{
    frame.function = frame.function ? lk_short_name(texts, frame.function) : NULL;
    return lk_frame_label(texts, &frame);
}

static uint64_t name_site(struct lekha_log *log, const struct lk_frame *stack)
{
    struct lk_site_frames site = lk_site_of_stack(stack);
    struct lk_arena texts = {0};
    const char *label = short_label(&texts, *site.frame),
               *caller = site.caller ? short_label(&texts, *site.caller) : "";
    label = label && caller ? lk_arena_format(&texts, "%s%s%s", label, *caller ? " <- " : "", caller) : NULL;
    uint64_t id = 0;
    ((struct lk_spool *)log->state)->stacks->failed |= !label || !lk_spool_add_name(&log->catalog, label, &id);
    lk_arena_free(&texts);
    return id;
}

static struct lk_stack_ids name_stack(struct lekha_log *log, uint32_t image, const struct stored_frame *stored,
                                      size_t count)
{
    struct lk_spool *spool = log->state;
    struct lk_spool_stacks *stacks = spool->stacks;
    int64_t job = process_of(spool, image)->job;
    uint64_t key = (uint64_t)job;
    for (size_t i = 0; i < count; i++)
        key = lk_key_pair(lk_key_pair(key, stored[i].object ? stored[i].object->key : 0), stored[i].value);
    struct lk_stack_ids *ids = count ? check(stacks, LK_MAP_ENTRY(stacks->named, struct lk_stack_ids, key)) : NULL;
    if (!ids || ids->stack)
        return ids ? *ids : (struct lk_stack_ids){0};
    name_frames(log, stored, count);
    size_t named = LK_ITEM_COUNT(stacks->scratch, struct lk_frame);
    ids->stack = list_frames(log, job);
    ids->site = named ? name_site(log, &LK_ITEMS(stacks->scratch, struct lk_frame)[named - 1]) : 0;
    return *ids;
}

/* Returns the number of frames, innermost first. A frame of an unknown binary gets no address, as it has an offset. */
static size_t read_frames(const struct lk_spool_stacks *stacks, const struct lk_found *found,
                          struct stored_frame frames[LK_MAX_STACK_FRAMES])
{
    const struct lk_spool_call_stack *stack = found->object;
    struct lk_cursor in = {stack->frames, (const uint8_t *)stack + found->size, false};
    size_t count = 0;
    for (; count < MIN(stack->frame_count, LK_MAX_STACK_FRAMES); count++) {
        uint64_t number = lk_varint_take(&in), value = lk_varint_take(&in);
        struct numbered_object *object = find_object(stacks, found->image, number);
        if (in.overrun)
            break;
        object = object && object->kind != LK_OBJECT_CALL_STACK ? object : NULL;
        frames[count] = (struct stored_frame){object, number && !object ? UINT64_MAX : value};
    }
    return count;
}

struct lk_stack_ids lk_spool_name_stack(struct lekha_log *log, uint32_t image, uint64_t number)
{
    struct lk_spool_stacks *stacks = ((struct lk_spool *)log->state)->stacks;
    struct numbered_object *stack = find_object(stacks, image, number);
    if (!stack || stack->kind != LK_OBJECT_CALL_STACK)
        return (struct lk_stack_ids){0};
    struct stored_frame frames[LK_MAX_STACK_FRAMES];
    if (!stack->ids.stack)
        stack->ids = name_stack(log, image, frames, read_frames(stacks, &stack->found, frames));
    return stack->ids;
}

void lk_spool_finish_site_events(const struct lk_spool *spool, uint32_t image, struct lekha_batch *batch, size_t first)
{
    struct lk_column sites = batch->columns[LK_COL(site_trace, site)],
                     stacks = batch->columns[LK_COL(site_trace, stack)];
    for (size_t row = first; row < batch->rows; row++) {
        const struct numbered_object *stack = find_object(spool->stacks, image, stacks.cells[row].u);
        sites.cells[row].u = stack ? stack->ids.site : 0;
        stacks.cells[row].u = stack ? stack->ids.stack : 0;
        sites.absent[row] = stacks.absent[row] = false;
    }
}

/* Calls in flight. */

struct lk_buffer lk_objects_of_image(const struct lk_spool *spool, enum lk_object_kind kind, uint32_t image)
{
    struct lk_found *found = LK_ITEMS(spool->found[kind], struct lk_found);
    size_t count = LK_ITEM_COUNT(spool->found[kind], struct lk_found);
    size_t low = LK_LOWER_BOUND(i, 0, count, found[i].image < image);
    size_t high = LK_LOWER_BOUND(i, low, count, found[i].image == image);
    return (struct lk_buffer){.bytes = high > low ? (uint8_t *)(found + low) : NULL, (high - low) * sizeof *found};
}

/* It has no binary if none is known there, or if several have been loaded there in turn. */
static struct stored_frame frame_at(const struct lk_spool *spool, uint32_t image, uint64_t address)
{
    struct stored_frame frame = {NULL, address};
    struct lk_buffer binaries = lk_objects_of_image(spool, LK_OBJECT_BINARY, image);
    LK_EACH(const struct lk_found, found, binaries) {
        const struct lk_spool_binary *binary = found->object;
        struct numbered_object *object = find_object(spool->stacks, image, binary->number);
        if (!object || object->found.object != binary || address - binary->base >= binary->size)
            continue;
        if (frame.object && frame.object->key != object->key)
            return (struct stored_frame){NULL, address};
        frame = (struct stored_frame){object, address - binary->base};
    }
    return frame;
}

/*
 * Whether a stack ends in the frame that made a call in flight, at the same depth. The depth says nothing of a script,
 * and its system calls come through the same few frames from all its lines, so only their file tells those apart.
 */
static bool ends_like(const struct lk_spool *spool, const struct lk_found *found, const struct lk_spool_call *call,
                      struct stored_frame caller, bool has_same_file)
{
    struct stored_frame frames[LK_MAX_STACK_FRAMES];
    const struct lk_spool_call_stack *stack = found->object;
    size_t count = read_frames(spool->stacks, found, frames);
    bool is_of_script = false;
    for (size_t i = 0; i < count; i++)
        is_of_script |= frames[i].object && frames[i].object->kind == LK_OBJECT_FUNCTION;
    if (!count || !frames->object ||
        !(is_of_script ? call->label.kind == LK_LIBRARY_CALL || has_same_file : stack->stack_pointer == call->stack))
        return false;
    /* The interpreter's own frames are not stored. */
    return frames->object->kind == LK_OBJECT_FUNCTION ||
           (frames->object->key == caller.object->key && frames->value == caller.value);
}

/* Adds the sites of the earlier calls that were like one in flight. MPI's own site suffices for want of a `caller`. */
static void find_like_sites(struct lekha_log *log, uint32_t image, const struct lk_spool_call *call,
                            struct stored_frame caller, struct lk_index *sites)
{
    struct lk_spool *spool = log->state;
    struct lk_site_key key = lk_site_key_of(call, 0);
    /* Calls that are not timed have stacks, but no rows. */
    bool has_rows = key.time_class <= LK_TIME_MPI;
    struct lk_buffer candidates = lk_objects_of_image(spool, has_rows ? LK_OBJECT_SITE : LK_OBJECT_CALL_STACK, image);
    LK_EACH(const struct lk_found, found, candidates) {
        struct lk_site_key other = key;
        if (has_rows)
            other = ((const struct lk_spool_site *)found->object)->key;
        else
            other.stack = ((const struct lk_spool_call_stack *)found->object)->number;
        const struct numbered_object *stack = find_object(spool->stacks, image, other.stack);
        if (stack && stack->kind == LK_OBJECT_CALL_STACK && other.kind == key.kind && other.function == key.function &&
            other.mpi_site == key.mpi_site &&
            (!caller.object ||
             ends_like(spool, &stack->found, call, caller, has_rows && key.name && other.name == key.name)))
            spool->stacks->failed |= lk_index_add(sites, lk_spool_name_stack(log, image, other.stack).site) < 0;
    }
}

static bool begins_with(const char *text, const char *start)
{
    return start && lk_starts_with(text, start);
}

/*
 * Returns the name "probably A or B" from the sites of like calls. It is 0 if there are none or too many, or if they
 * add nothing to one of the two names that are `certain`.
 */
static uint64_t probable_site(struct lekha_log *log, const struct lk_index *sites, const uint64_t certain[2])
{
    enum { MAX_ALTERNATIVES = 3 };
    struct lk_spool_stacks *stacks = ((struct lk_spool *)log->state)->stacks;
    const char *text = LK_PROBABLY;
    if (!sites->count || sites->count > MAX_ALTERNATIVES)
        return 0;
    for (size_t i = 0; text && i < sites->count; i++) {
        const char *name = lekha_name(log, sites->keys[i]);
        if (!name || begins_with(name, lekha_name(log, certain[0])) || begins_with(name, lekha_name(log, certain[1])))
            return 0;
        text = check(stacks, lk_arena_format(&stacks->texts, "%s%s%s", text, i ? " or " : "", name));
    }
    uint64_t id = 0;
    stacks->failed |= !lk_spool_add_name(&log->catalog, text, &id);
    return id;
}

struct lk_stack_ids lk_spool_stack_in_flight(struct lekha_log *log, const struct lk_held_thread *thread,
                                             const struct lk_spool_call *call)
{
    struct lk_spool *spool = log->state;
    if (thread->saved.early_start == call->start)
        return lk_spool_name_stack(log, thread->image, thread->saved.early_stack);
    struct stored_frame frame = frame_at(spool, thread->image, call->caller);
    /* MPI's own site lies past the frames of a Fortran binding. */
    uint64_t mpi_site = lk_spool_name(spool, thread->image, lk_site_key_of(call, 0).mpi_site).id;
    if (!frame.object && !mpi_site)
        return (struct lk_stack_ids){0};
    size_t count = frame.object != NULL;
    name_frames(log, &frame, count);
    bool is_runtime = true;
    LK_EACH(const struct lk_frame, named, spool->stacks->scratch)
        is_runtime &= named->origin == LEKHA_FRAME_OF_RUNTIME;
    struct lk_stack_ids ids = name_stack(log, thread->image, &frame, count);
    struct lk_index sites = {0};
    find_like_sites(log, thread->image, call, frame, &sites);
    ids.site = probable_site(log, &sites, (uint64_t[]){ids.site, mpi_site})
                   ?: is_runtime && mpi_site ? mpi_site
                                             : ids.site;
    lk_index_free(&sites);
    return ids;
}

/* The index. */

static bool index_object(struct lekha_log *log, const struct lk_found *found, enum lk_object_kind kind)
{
    struct lk_spool *spool = log->state;
    struct numbered_object object = {.found = *found, .kind = kind};
    const struct lk_spool_binary *binary = found->object;
    const struct lk_spool_function *function = found->object;
    const char *text = kind == LK_OBJECT_BINARY     ? stored_path_of(spool, found)
                       : kind == LK_OBJECT_FUNCTION ? lk_spool_next_text(found, lk_spool_text(found, function->texts))
                                                    : "";
    if (!text) {
        lk_log_damage(log, "some call stacks are damaged");
        return true;
    }
    if (kind == LK_OBJECT_BINARY)
        object.key = lk_hash(binary->bytes, id_size_of(binary), lk_name_id(text));
    else if (kind == LK_OBJECT_FUNCTION)
        object.key = lk_key_pair(lk_name_id(function->texts), lk_name_id(text) + function->origin);
    /* All three kinds begin with their number. */
    return !function->number ||
           lk_map_entry(&spool->stacks->objects, lk_key_pair(found->image, function->number), &object, sizeof object);
}

bool lk_spool_index_stacks(struct lekha_log *log)
{
    static const enum lk_object_kind kinds[] = {LK_OBJECT_BINARY, LK_OBJECT_FUNCTION, LK_OBJECT_CALL_STACK};
    struct lk_spool *spool = log->state;
    if (!(spool->stacks = calloc(1, sizeof *spool->stacks)))
        return false;
    spool->stacks->binaries.kind_of_address = "call sites";
    for (size_t i = 0; i < LK_COUNT_OF(kinds); i++)
        LK_EACH(const struct lk_found, found, spool->found[kinds[i]])
            if (lk_owner_of(spool, found) && !index_object(log, found, kinds[i]))
                return false;
    /* The log that MPI_Finalize writes has no calls in flight. */
    LK_EACH(struct lk_held_thread, thread, spool->threads)
        if (thread->depth && !spool->part)
            thread->sites[0] = lk_spool_stack_in_flight(log, thread, thread->saved.calls).site;
    return !spool->stacks->failed;
}

void lk_spool_free_stacks(struct lk_spool *spool)
{
    struct lk_spool_stacks *stacks = spool->stacks;
    if (!stacks)
        return;
    lk_binaries_close(&stacks->binaries);
    struct lk_map *maps[] = {&stacks->objects, &stacks->paths, &stacks->code, &stacks->named};
    for (size_t i = 0; i < LK_COUNT_OF(maps); i++)
        lk_map_free(maps[i]);
    lk_index_free(&stacks->listed);
    lk_buffer_free(&stacks->scratch);
    lk_buffer_free(&stacks->latest);
    lk_arena_free(&stacks->texts);
    free(stacks);
}
