/* The calling thread's Python frames, for call sites. Nothing here takes the GIL or changes anything of Python's. */
#include "core/hooks.h"
#include "core/loader/loaded_objects.h"
#include "core/process.h"
#include "core/sites/interpreters.h"
#include "core/unwind/binaries.h"
#include "format/hash.h"
#include "format/rows.h"
#include "modules/python/mix.h"
#include "modules/python/objects.h"
#include "modules/python/origins.h"

#include <string.h>

enum {
    MAX_WALKED = 4096,  /* Ends a damaged list that runs in a circle. */
    MAX_OF_OTHERS = 24, /* Frames of libraries past this many are left out, to keep room for the user's. */
    CACHED_PLACES = 512,
};

/* What has been found out about one instruction of one code object. */
struct python_place {
    uint64_t key;       /* A hash of the addresses of the code object and of its parts, and of the instruction. */
    uint64_t file_hash; /* Of the file's name, if another code object may come to have all those addresses; else 0. */
    uint32_t function;  /* 0 until the place has been added to a stack. */
    uint32_t line;
    uint8_t origin;
    bool is_import, is_internal;
    bool begins_worker; /* It is where multiprocessing begins a worker, which it starts with `python -c`. */
};

/* It belongs to one thread at a time, and is too large for the stack of a signal handler. */
struct python_walker {
    volatile bool is_busy;
    uint64_t epoch;
    const void *dynamic_section; /* Of the interpreter that `reader` is for. */
    bool is_embedded;
    struct python_walker *next_free;
    struct lk_python_reader reader;
    uintptr_t file_object; /* The Python string that `file` was copied from during this walk. */
    char file[1024], name[256];
    struct python_place places[CACHED_PLACES];
};

static __thread struct python_walker *own_walker;
static struct python_walker *free_walkers; /* Under the lock. */

static bool read_file_name(struct python_walker *walker, const struct lk_python_code *code)
{
    if (code->file != walker->file_object &&
        !lk_python_read_text(&walker->reader, code->file, walker->file, sizeof walker->file))
        return false;
    walker->file_object = code->file;
    return true;
}

static bool read_names(struct python_walker *walker, const struct lk_python_code *code)
{
    return read_file_name(walker, code) &&
           lk_python_read_text(&walker->reader, code->name, walker->name, sizeof walker->name);
}

/* The code of a library's functions stays, but that of a module, or of a script that is run and dropped, does not. */
static struct python_place describe_place(const struct python_walker *walker, uint64_t key, bool calls_worker)
{
    const char *file = walker->file, *name = walker->name;
    enum lekha_frame_origin origin =
        calls_worker && *file == '<' ? LEKHA_FRAME_OF_RUNTIME : lk_python_origin(file, name);
    bool may_be_freed = origin == LEKHA_FRAME_OF_USER || *name == '<';
    return (struct python_place){
        .key = key,
        .file_hash = may_be_freed ? lk_name_id(file) | 1 : 0,
        .origin = (uint8_t)origin,
        .is_import = lk_python_is_import_machinery(file),
        /* Since 3.13, Python puts a frame of its own under a constructor's. */
        .is_internal = strcmp(file, "__init__") == 0,
        .begins_worker =
            (strcmp(name, "spawn_main") == 0 || strcmp(name, "main") == 0) && strstr(file, "/multiprocessing/"),
    };
}

/* NULL if the frame is damaged. */
static struct python_place *find_place(struct python_walker *walker, const struct lk_python_frame *frame,
                                       const struct lk_python_code *code, bool calls_worker)
{
    const uint64_t words[] = {frame->code, frame->instruction, code->file,
                              code->name,  code->line_table,   (uint64_t)code->first_line};
    uint64_t key = 0;
    for (size_t i = 0; i < LK_COUNT_OF(words); i++)
        key = lk_python_mix(key ^ words[i]);
    key |= 1;
    struct python_place *place = &walker->places[(key >> 1) % CACHED_PLACES];
    if (place->key == key &&
        (!place->file_hash || (read_file_name(walker, code) && place->file_hash == (lk_name_id(walker->file) | 1))))
        return place;
    if (!read_names(walker, code))
        return NULL;
    *place = describe_place(walker, key, calls_worker);
    return place;
}

/* False if the stack is full. */
static bool add_place(struct lk_stack_builder *stack, struct python_walker *walker, struct python_place *place,
                      const struct lk_python_frame *frame, const struct lk_python_code *code)
{
    if (!place->function && read_names(walker, code)) {
        place->line = lk_python_current_line(&walker->reader, frame, code);
        place->function =
            lk_stack_function(stack, &(struct lk_interpreted_function){walker->name, walker->file, strlen(walker->name),
                                                                       strlen(walker->file), place->origin});
    }
    return lk_stack_add_frame(stack, place->function, place->line);
}

static void walk(struct lk_stack_builder *stack, struct python_walker *walker)
{
    struct lk_python_frame frame = {.previous =
                                        lk_python_innermost_frame(&walker->reader, lk_stack_is_in_handler(stack))};
    struct lk_python_code code;
    bool is_innermost = true, calls_worker = false;
    walker->file_object = 0;
    for (int walked = 0, of_others = 0; frame.previous && walked < MAX_WALKED; walked++) {
        if ((frame = lk_python_read_frame(&walker->reader, frame.previous)).is_in_c)
            continue;
        struct python_place *place = lk_python_read_code(&walker->reader, frame.code, &code)
                                         ? find_place(walker, &frame, &code, calls_worker)
                                         : NULL;
        if (!place)
            return;
        calls_worker = place->begins_worker;
        bool is_left_out = place->is_internal || (place->is_import && !is_innermost) ||
                           (place->origin != LEKHA_FRAME_OF_USER && of_others++ >= MAX_OF_OTHERS);
        if (!is_left_out && !add_place(stack, walker, place, &frame, &code))
            return;
        is_innermost = false;
    }
}

static struct python_walker *take_walker(void)
{
    lk_lock();
    struct python_walker *walker = free_walkers ?: lk_heap_alloc(sizeof *walker);
    if (walker)
        free_walkers = walker->next_free;
    lk_unlock();
    return walker;
}

static void release_walker(void)
{
    if (!own_walker)
        return;
    lk_lock();
    own_walker->is_busy = false;
    own_walker->next_free = free_walkers;
    free_walkers = own_walker;
    own_walker = NULL;
    lk_unlock();
}

/* The `python` command has a main function too, which is nothing of the user's. */
static bool is_embedded(const struct link_map *binary)
{
    const struct link_map *program = _r_debug.r_map;
    return binary != program && !lk_reference_to(program, "Py_BytesMain") && !lk_reference_to(program, "Py_Main") &&
           !lk_reference_to(program, "_Py_UnixMain");
}

/* The numbers of functions do not outlast a fork. */
static bool prepare_walker(struct python_walker *walker, const struct lk_binary *interpreter)
{
    const struct link_map *binary = interpreter->loaded;
    if (walker->dynamic_section == binary->l_ld && walker->epoch == lk_thread.epoch)
        return true;
    if (walker->dynamic_section)
        memset(walker->places, 0, sizeof walker->places);
    walker->dynamic_section = lk_python_describe(binary, &walker->reader.python) ? binary->l_ld : (const void *)walker;
    walker->epoch = lk_thread.epoch;
    walker->is_embedded = is_embedded(binary);
    walker->reader.memory.static_data = walker->reader.codes.static_data =
        lk_binary_segment(interpreter, walker->reader.python.code_type.addresses[0], PF_R);
    return walker->dynamic_section == binary->l_ld;
}

static bool is_in(const struct link_map *binary)
{
    struct lk_python python;
    return lk_python_describe(binary, &python);
}

/* A signal handler that cuts into a walk gets native frames. */
static bool add_frames(struct lk_stack_builder *stack, const struct lk_binary *binary)
{
    struct python_walker *walker = own_walker = own_walker ?: take_walker();
    if (!walker || walker->is_busy)
        return false;
    walker->is_busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (prepare_walker(walker, binary))
        walk(stack, walker);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    walker->is_busy = false;
    return walker->is_embedded;
}

/* Another thread of the parent may have been changing the list. */
static void forget_free_walkers(void)
{
    free_walkers = NULL;
}

LK_HOOKS = {.image_begins = forget_free_walkers, .thread_ends = release_walker};
LK_INTERPRETER = {is_in, add_frames};
