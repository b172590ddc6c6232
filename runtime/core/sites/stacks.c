/* Taking a stack, and storing each distinct one in the spool with the binaries and functions that it names. */
#include "base/system.h"
#include "base/valgrind.h"
#include "core/files/key_trie.h"
#include "core/hooks.h"
#include "core/sites/interpreters.h"
#include "core/sites/store.h"
#include "core/spool/spool.h"
#include "core/system/sandbox.h"
#include "format/hash.h"
#include "format/varint.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#define LK_INTERPRETED (UINT64_C(1) << 63)

enum { MAX_TEXT = 1024, MAX_STEPS = 4 * LK_MAX_STACK_FRAMES };

/* An entry that recognises no binary, so that the linker's list exists in a build without any interpreter. */
LK_INTERPRETER = {0};

extern const struct lk_interpreter first_interpreter[] __asm__("__start_lk_interpreters")
    __attribute__((visibility("hidden")));
extern const struct lk_interpreter end_of_interpreters[] __asm__("__stop_lk_interpreters")
    __attribute__((visibility("hidden")));

/* The numbering is not reset by a fork, since the child may still finish work in its parent's tables. */
static uint32_t next_number(void)
{
    static uint32_t last;
    return __atomic_add_fetch(&last, 1, __ATOMIC_RELAXED);
}

/* What any thread of this image has stored, so that the others need not store it again. */
static struct lk_trie_node *stored_by_hash;

struct stored_number {
    struct lk_trie_node node;
    uint32_t number;
};

static void forget_stored(void)
{
    if (stored_by_hash)
        stored_by_hash = NULL;
}

LK_HOOKS = {.image_begins = forget_stored};

static uint32_t find_stored(uint64_t hash)
{
    const struct stored_number *stored = lk_trie_find(&stored_by_hash, hash);
    return stored ? stored->number : 0;
}

/* When the spool is filling up, the remaining room is kept for the counters of files. */
static void *allocate(size_t size)
{
    return lk_spool_pressure() == LK_ROOM_FOR_FILES ? lk_spool_alloc(size) : NULL;
}

/* Returns `number`. */
static uint32_t publish(const struct lk_site_store *store, struct lk_spool_object *object, enum lk_object_kind kind,
                        uint64_t hash, uint32_t number)
{
    struct stored_number *stored = lk_site_store_publish(store, object, kind) ? lk_heap_alloc(sizeof *stored) : NULL;
    if (stored) {
        *stored = (struct stored_number){.node.key = hash, .number = number};
        lk_trie_add(&stored_by_hash, &stored->node);
    }
    return number;
}

static long optional_call(long number, long a, long b, long c)
{
    bool were_optional = lk_sandbox_set_calls_optional(true);
    long result = lk_system_call(number, a, b, c, 0, 0, 0);
    lk_sandbox_set_calls_optional(were_optional);
    return result;
}

static __attribute__((noinline)) uint64_t fingerprint_of(const struct lk_binary *binary)
{
    struct stat status;
    const char *path = binary->is_program ? "/proc/self/exe" : binary->loaded->l_name;
    if (optional_call(SYS_newfstatat, AT_FDCWD, (long)path, (long)&status) != 0)
        return 0;
    return lk_binary_fingerprint((uint64_t)status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                                 binary->headers, binary->header_count * sizeof *binary->headers);
}

static uint32_t store_binary(const struct lk_site_store *store, const struct lk_binary *binary)
{
    const char *name = binary->is_program ? "" : binary->loaded->l_name;
    uint64_t fingerprint = binary->build_id_size ? 0 : fingerprint_of(binary);
    size_t id_size = binary->build_id_size ? MIN(binary->build_id_size, LK_MAX_BUILD_ID) : sizeof fingerprint;
    size_t length = strnlen(name, PATH_MAX), folder_room = *name && *name != '/' && strchr(name, '/') ? PATH_MAX : 0;
    struct lk_spool_binary *stored = allocate(sizeof *stored + id_size + folder_room + length + 1);
    if (!stored)
        return 0;
    stored->number = next_number();
    stored->build_id_size = binary->build_id_size ? (uint32_t)id_size : 0;
    stored->base = binary->base;
    stored->size = binary->span.end - binary->base;
    memcpy(stored->bytes, binary->build_id ?: (const uint8_t *)&fingerprint, id_size);
    char *path = (char *)stored->bytes + id_size;
    long folder_size = folder_room ? optional_call(SYS_getcwd, (long)path, (long)folder_room, 0) : 0;
    if (folder_size > 0)
        (path += folder_size)[-1] = '/';
    memcpy(path, name, length);
    return publish(store, &stored->object, LK_OBJECT_BINARY, binary->identity, stored->number);
}

uint32_t lk_stack_function(struct lk_stack_builder *stack, const struct lk_interpreted_function *function)
{
    struct lk_site_store *store = stack->store;
    size_t name_size = MIN(function->name_size, MAX_TEXT), file_size = MIN(function->file_size, MAX_TEXT);
    uint64_t key = lk_hash(function->name, name_size, lk_hash(function->file, file_size, function->origin));
    uint32_t number = find_stored(key);
    if (number || store->function_count == LK_MAX_FUNCTIONS)
        return number;
    struct lk_spool_function *stored = allocate(sizeof *stored + name_size + file_size + 2);
    if (!stored)
        return 0;
    store->function_count++;
    stored->number = next_number();
    stored->origin = function->origin;
    memcpy(stored->texts, function->name, name_size);
    memcpy(stored->texts + strlen(stored->texts) + 1, function->file, file_size);
    return publish(store, &stored->object, LK_OBJECT_FUNCTION, key, stored->number);
}

/* A function that calls itself keeps two frames, so that the depth of a recursion makes no new stacks. */
LK_INLINE bool add_frame(struct lk_stack_builder *stack, struct lk_binary *binary, uint64_t value)
{
    struct lk_taken_frame *frame = &stack->frames[stack->count];
    if (stack->count == LK_MAX_STACK_FRAMES)
        return false;
    if (stack->count < 2 || frame[-1].value != value || frame[-2].value != value) {
        *frame = (struct lk_taken_frame){binary, value};
        stack->count++;
    }
    return true;
}

bool lk_stack_add_frame(struct lk_stack_builder *stack, uint32_t function, uint32_t line)
{
    return function && add_frame(stack, NULL, LK_INTERPRETED | (uint64_t)function << 32 | line);
}

bool lk_stack_is_in_handler(const struct lk_stack_builder *stack)
{
    return stack->is_in_handler;
}

static const struct lk_interpreter *interpreter_in(struct lk_binary *binary)
{
    if (LK_LIKELY(binary->is_examined))
        return binary->interpreter;
    binary->is_examined = true;
    for (const struct lk_interpreter *each = first_interpreter; each < end_of_interpreters; each++)
        if (!binary->is_libc && each->is_in && each->is_in(binary->loaded))
            return binary->interpreter = each;
    return NULL;
}

/* The frames that start a program or a thread are the same in all stacks. */
static void drop_start_frames(struct lk_stack_builder *stack, const struct lk_unwinding *last)
{
    /* On POWER, the stack ends in libc already. */
    stack->count -= stack->count > 0 && lk_unwind_is_outermost(last);
    while (stack->count && stack->frames[stack->count - 1].binary && stack->frames[stack->count - 1].binary->is_libc)
        stack->count--;
}

/* Goes on from an interpreter's innermost frame, and adds the frames beyond its outermost. */
static void add_host_frames(struct lk_stack_builder *stack, struct lk_unwinding *frame)
{
    const struct link_map *interpreter_binary = frame->place->binary->loaded;
    uint32_t count = stack->count;
    for (int step = 0; step < MAX_STEPS && lk_unwind_step(frame); step++) {
        struct lk_binary *binary = frame->place->binary;
        if (binary && binary->loaded == interpreter_binary)
            stack->count = count;
        else if (!binary || !binary->is_ours)
            add_frame(stack, binary, frame->address & ~LK_INTERPRETED);
    }
    if (stack->count > count && lk_unwind_is_outermost(frame))
        drop_start_frames(stack, frame);
    else
        stack->count = count;
}

/* Returns whether the frames depend on the native stack alone, and not on the state of an interpreter. */
static bool unwind(struct lk_stack_builder *stack, struct lk_unwinding *frame)
{
    bool has_asked = false;
    stack->count = 0;
    stack->is_in_handler = false;
    for (int step = 0; step < MAX_STEPS && lk_unwind_step(frame); step++) {
        stack->is_in_handler |= frame->place->rule.is_signal_frame;
        struct lk_binary *binary = frame->place->binary;
        uint32_t count = stack->count;
        if (binary && binary->is_ours)
            continue;
        if (!count)
            stack->stack_pointer = frame->stack;
        if (binary && !has_asked && (has_asked = interpreter_in(binary))) {
            if (binary->interpreter->add_frames(stack, binary) && stack->count > count)
                add_host_frames(stack, frame);
            if (stack->count > count)
                return false;
        }
        if (!add_frame(stack, binary, frame->address & ~LK_INTERPRETED))
            return !has_asked;
    }
    drop_start_frames(stack, frame);
    return !has_asked;
}

static uint64_t hash_of(const struct lk_stack_builder *stack)
{
    uint64_t hash = stack->count;
    for (const struct lk_taken_frame *frame = stack->frames; frame < stack->frames + stack->count; frame++)
        hash = lk_site_hash(hash, frame->value + (frame->binary ? frame->binary->identity : 0));
    return hash;
}

static uint8_t *put_frame(uint8_t *out, const struct lk_taken_frame *frame)
{
    if (frame->value & LK_INTERPRETED)
        return lk_varint_put(lk_varint_put(out, (frame->value & ~LK_INTERPRETED) >> 32), (uint32_t)frame->value);
    uint32_t number = frame->binary ? frame->binary->number : 0;
    return lk_varint_put(lk_varint_put(out, number), frame->value - (number ? frame->binary->base : 0));
}

static __attribute__((noinline)) uint32_t store_stack(struct lk_site_store *store, uint64_t hash)
{
    const struct lk_stack_builder *stack = &store->builder;
    const struct lk_taken_frame *end = stack->frames + stack->count;
    size_t size = sizeof(struct lk_spool_call_stack);
    for (const struct lk_taken_frame *frame = stack->frames; frame < end; frame++) {
        uint8_t trial[2 * LK_VARINT_MAX];
        if (frame->binary && !frame->binary->number)
            frame->binary->number = find_stored(frame->binary->identity) ?: store_binary(store, frame->binary);
        size += (size_t)(put_frame(trial, frame) - trial);
    }
    struct lk_spool_call_stack *stored = allocate(size);
    if (!stored)
        return 0;
    stored->number = next_number();
    stored->frame_count = stack->count;
    stored->stack_pointer = stack->stack_pointer;
    uint8_t *out = stored->frames;
    for (const struct lk_taken_frame *frame = stack->frames; frame < end; frame++)
        out = put_frame(out, frame);
    if (++store->stack_count == LK_MAX_STACKS)
        lk_spool_notice("sites",
                        "a thread has added more than 4,096 call stacks; the calls of further ones have no site");
    return publish(store, &stored->object, LK_OBJECT_CALL_STACK, hash, stored->number);
}

LK_INLINE uint32_t take_stack(struct lk_site_store *store)
{
    struct lk_stack_builder *stack = &store->builder;
    struct lk_unwinding frame;
    lk_unwind_begin(&frame, &store->unwinder);
    for (int i = 0; i < LK_RECENT_STACKS; i++)
        if (store->recent_numbers[i] && lk_unwind_repeats(&frame, &store->recent_walks[i]))
            return store->recent_numbers[i];
    store->recent_numbers[store->next_recent] = 0;
    lk_unwind_note(&frame, &store->recent_walks[store->next_recent]);
    bool is_native = unwind(stack, &frame);
    uint64_t hash = hash_of(stack);
    uint32_t known = find_stored(hash);
    if (!known && store->stack_count >= LK_MAX_WHOLE_STACKS && stack->count > LK_CUT_STACK_FRAMES) {
        stack->count = LK_CUT_STACK_FRAMES;
        known = find_stored(hash = hash_of(stack));
    }
    if (known && is_native) {
        store->recent_numbers[store->next_recent] = known;
        store->next_recent = (store->next_recent + 1) % LK_RECENT_STACKS;
    }
    if (known || !stack->count || store->stack_count == LK_MAX_STACKS)
        return known;
    return store_stack(store, hash);
}

uint32_t lk_stack_take(struct lk_site_store *store)
{
    lk_valgrind_change_silence(1);
    uint32_t number = take_stack(store);
    lk_valgrind_change_silence(-1);
    return number;
}
