/*
 * Identifying a call site the first time that a thread calls from it. A call may come through a language binding or
 * another PMPI tool. The stack is then unwound once, and the size of each intermediate frame is kept, so that later
 * calls need no unwinder.
 */
#include "core/hooks.h"
#include "core/loader/loaded_objects.h"
#include "core/sites/store.h"
#include "modules/mpi/call.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/*
 * If a frame turns out smaller than was measured, the fast path reads beyond it. Up to LARGEST_FRAME_WORDS that is
 * safe, as a thread's stack has more than this above its first frame.
 */
enum { MAX_FRAMES = 12, LARGEST_FRAME_WORDS = 256 };

struct stack {
    struct frame {
        uintptr_t address;
        const uintptr_t *bottom, *return_slot; /* The second is where `address` lies. */
    } frames[MAX_FRAMES];
    int count;
};

/* Adds the callers of the first frame. */
static void unwind(struct stack *stack)
{
    struct lk_recorder *recorder = lk_enter();
    struct lk_site_store *store = recorder ? lk_site_store_of(recorder) : NULL;
    struct lk_unwinding frame;
    if (store)
        lk_unwind_begin(&frame, &store->unwinder);
    while (store && stack->count < MAX_FRAMES && lk_unwind_step(&frame))
        if (frame.stack > (uintptr_t)stack->frames[stack->count - 1].bottom)
            stack->frames[stack->count++] =
                (struct frame){frame.address, (const uintptr_t *)frame.stack, (const uintptr_t *)frame.return_slot};
    if (recorder)
        lk_leave(recorder);
}

static void measure_frame(struct lk_mpi_site *site, const struct frame *frame, const struct frame *outer)
{
    size_t words = (size_t)(outer->bottom - frame->bottom), slot = (size_t)(outer->return_slot - frame->bottom);
    site->has_varying_frame |= *outer->return_slot != outer->address || slot > LARGEST_FRAME_WORDS ||
                               words > LARGEST_FRAME_WORDS || (site->frame_words && site->frame_words != words);
    site->frame_words = (uint32_t)words;
    site->return_slot = (uint32_t)slot;
}

enum caller { PROGRAM, BINDING, TOOL, LIBRARY };

/* The exported function that a return address lies in, or "". */
static const char *function_at(uintptr_t address)
{
    Dl_info info;
    return dladdr((void *)(address - 1), &info) && info.dli_sname ? info.dli_sname : "";
}

static enum caller classify(const struct lk_loaded *object, enum lk_mpi_function function, uintptr_t address)
{
    const char *name = lk_mpi_entry_name(2 * function);
    if (lk_loaded_defines(object, lk_mpi_entry_name(2 * function + 1)))
        return object->is_ours ? TOOL : LIBRARY;
    if (!object->is_program &&
        (lk_loaded_defines(object, "pmpi_init_") || lk_loaded_defines(object, "pmpi_init_f08_") ||
         lk_loaded_defines(object, "_ZN3MPI4InitEv")))
        return BINDING;
    bool is_tool = lk_loaded_defines(object, name) && (!object->is_program || strcmp(function_at(address), name) == 0);
    return is_tool ? TOOL : PROGRAM;
}

static struct lk_mpi_thread *all_threads;

static struct lk_mpi_thread *own_thread(void)
{
    struct lk_mpi_thread *thread = lk_thread.recorder->call_sites;
    if (thread || !(thread = calloc(1, sizeof *thread)))
        return thread;
    while (!__atomic_compare_exchange_n(&all_threads, &thread->next, thread, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        continue;
    return lk_thread.recorder->call_sites = thread;
}

void lk_mpi_forget_recent_sites(void)
{
    for (struct lk_mpi_thread *thread = __atomic_load_n(&all_threads, __ATOMIC_ACQUIRE); thread; thread = thread->next)
        for (size_t i = 0; i < LK_RECENT_SITES; i++)
            LK_STORE_RELAXED(thread->recent[i].key, 0);
}

static struct lk_mpi_site *add_site(struct lk_mpi_thread *thread, uint64_t key)
{
    struct lk_mpi_site *site = malloc(sizeof *site);
    if (site && lk_map_put(&thread->sites, key, site))
        return memcpy(site, &(struct lk_mpi_site){.thread = thread, .key = key}, sizeof *site);
    free(site);
    return NULL;
}

static const struct lk_spool_name *name_of(const char *text)
{
    const struct lk_file *entry = lk_file_labelled(text, 0);
    return entry ? entry->name : NULL;
}

static void add_rows(struct lk_mpi_site *site)
{
    struct lk_mpi_thread *thread = site->thread;
    thread->cells = thread->cells ?: LK_MPI_ROW_ADD(mpi_ranks, 0);
    site->cells = thread->cells ? LK_MPI_ROW_ADD(mpi_calls, site->function->id, site->name->id) : NULL;
    if (!site->cells)
        site->name = NULL;
}

/* The build id is part of the label, so that two builds of one program have different sites. */
static void name_site(struct lk_mpi_site *site, const struct lk_loaded *object, enum lk_mpi_function function,
                      uintptr_t address)
{
    char *path = object->is_program ? NULL : LK_LIBC(realpath)(object->name, NULL), *label;
    const char *file = path ?: object->is_program ? lk_process.image->texts : object->name;
    uint64_t offset = address - object->base;
    if (asprintf(&label, "%s+0x%lx %s", file, (unsigned long)offset, object->build_id) > 0) {
        const struct lk_spool_name *name = name_of(label), *object_name = name_of(file),
                                   *build = *object->build_id ? name_of(object->build_id) : NULL;
        site->function = name_of(lk_mpi_entry_name(2 * function));
        if (name && object_name && site->function &&
            LK_MPI_ROW_ADD(mpi_sites, name->id, object_name->id, build ? build->id : UINT64_MAX, offset, UINT64_MAX,
                           UINT64_MAX, UINT64_MAX))
            site->name = name;
        free(label);
    }
    free(path);
    if (site->name && function > LK_MPI_Finalize)
        add_rows(site);
    /* So every site has a sample, and a program that hangs in its first call from here has the whole stack. */
    lk_thread.next_stack = 0;
}

/* A tool's call is the program's if it entered the tool by the same function; the rest is the tool's own traffic. */
static bool is_own_traffic_of_tool(const struct stack *stack, enum lk_mpi_function function, uintptr_t base)
{
    int last = 0;
    while (last + 1 < stack->count && lk_loaded_at(stack->frames[last + 1].address - 1).base == base)
        last++;
    const char *entered_by = function_at(stack->frames[last].address);
    return *entered_by && !strcasestr(entered_by, lk_mpi_entry_name(2 * function) + strlen("MPI"));
}

/* Whether profilers are meant not to see this call. `caller` and `object` describe its innermost frame. */
static bool should_ignore(const struct stack *stack, unsigned entry, enum caller caller, const struct lk_loaded *object)
{
    if (caller == TOOL && !object->is_program)
        return is_own_traffic_of_tool(stack, entry / 2, object->base);
    if (entry % 2 == 0 || caller == TOOL || caller == BINDING)
        return false;
    /*
     * The program seems to call PMPI_Name. If a tool is ahead of us, that may be the tool's tail call, which counts.
     * But a call from within an MPI_ function of the program is the own traffic of a tool that was linked into it.
     */
    return caller == LIBRARY || !lk_mpi_is_behind_tool(entry / 2) ||
           strncmp(function_at(stack->frames[0].address), "MPI_", strlen("MPI_")) == 0;
}

static struct lk_mpi_site *classify_site(struct lk_mpi_thread *thread, unsigned entry, struct stack *stack, int depth)
{
    enum lk_mpi_function function = entry / 2;
    uintptr_t address = stack->frames[depth].address;
    struct lk_mpi_site *site = add_site(thread, lk_mpi_site_key(entry, address));
    if (!site)
        return NULL;
    struct lk_loaded object = lk_loaded_at(address - 1);
    enum caller caller = classify(&object, function, address);
    if ((caller == BINDING || caller == TOOL) && stack->count == 1)
        unwind(stack);
    site->is_intermediate = (caller == BINDING || caller == TOOL) && depth + 1 < stack->count;
    site->is_ignored = !depth && should_ignore(stack, entry, caller, &object);
    if (!site->is_intermediate && !site->is_ignored && lk_mpi.counts)
        name_site(site, &object, function, address);
    return site;
}

struct lk_mpi_site *lk_mpi_site_identify(unsigned entry, uintptr_t address, const uintptr_t *frame)
{
    int saved_errno = errno;
    struct lk_mpi_thread *thread = own_thread();
    struct stack stack = {{{address, frame, NULL}}, 1};
    struct lk_mpi_site *site = NULL;
    for (int depth = 0; thread; depth++) {
        site = lk_map_get(&thread->sites, lk_mpi_site_key(entry, stack.frames[depth].address))
                   ?: classify_site(thread, entry, &stack, depth);
        if (!site || !site->is_intermediate || site->is_ignored)
            break;
        if (stack.count == 1)
            unwind(&stack);
        if (depth + 1 == stack.count)
            break;
        measure_frame(site, &stack.frames[depth], &stack.frames[depth + 1]);
    }
    errno = saved_errno;
    return site;
}

struct lk_mpi_site *lk_mpi_site_adopt(const struct lk_mpi_site *other)
{
    struct lk_mpi_thread *thread = other->cells && lk_is_recording() ? own_thread() : NULL;
    struct lk_mpi_site *site = thread ? lk_map_get(&thread->sites, other->key) : NULL;
    if (thread && !site && (site = add_site(thread, other->key))) {
        site->function = other->function;
        site->name = other->name;
        add_rows(site);
    }
    return site;
}

static uint64_t bytes_of(const struct lk_mpi_site *site)
{
    return site->cells->bytes_sent + site->cells->bytes_received + site->cells->bytes_collective;
}

/* A wrapper works out the bytes of messages only after the call has ended, and so after its stack was taken. */
static void note_bytes(const struct lk_spool_call *ended, uint64_t end __attribute__((unused)),
                       uint64_t bytes __attribute__((unused)))
{
    struct lk_mpi_call *call = lk_mpi_current;
    if (call && ended->label.time_class == LK_TIME_MPI && ended->argument == (uintptr_t)&call->in_flight.canary &&
        (call->may_be_sample = call->site && call->site->cells))
        call->bytes_before = bytes_of(call->site);
}

void lk_mpi_complete_sample(const struct lk_mpi_call *call)
{
    lk_site_add_bytes(call->span.start, bytes_of(call->site) - call->bytes_before);
}

LK_HOOKS = {.call_is_sampled = note_bytes};
