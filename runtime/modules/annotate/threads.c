/*
 * Wrappers of the calls that start a thread, and of those in which the workers of a pool wait for work. They record
 * nothing, and only tell core/workers/workers.h which region the thread works for.
 */
#include "core/loader/loaded_objects.h"
#include "core/workers/workers.h"
#include "modules/annotate/annotator.h"

#include <pthread.h>
#include <semaphore.h>

/* What a new thread needs from its creator. Records are reused and never freed, so their list needs no lock. */
struct thread_start {
    void *routine, *argument;
    struct lk_assignment assignment;
    enum lk_following following;
    uint64_t epoch;
    bool is_taken;
    struct thread_start *next;
};

static struct thread_start *starts;

LK_CHECKS_FOR_RACES static struct thread_start *take_start(void)
{
    struct thread_start *start = __atomic_load_n(&starts, __ATOMIC_ACQUIRE);
    for (; start; start = start->next)
        if (!__atomic_exchange_n(&start->is_taken, true, __ATOMIC_ACQUIRE))
            return start;
    if (!(start = lk_heap_alloc(sizeof *start)))
        return NULL;
    start->is_taken = true;
    do
        start->next = __atomic_load_n(&starts, __ATOMIC_RELAXED);
    while (!__sync_bool_compare_and_swap(&starts, start->next, start));
    return start;
}

static bool lies_beside(const void *address, const char *symbol)
{
    const struct link_map *object = lk_object_holding((uintptr_t)address);
    return object && lk_symbol_in(object, symbol);
}

/* NULL if the thread is to start as it would without us. */
LK_CHECKS_FOR_RACES static struct thread_start *prepare_start(void *routine, void *argument)
{
    struct thread_start *start = lk_process.has_joined && !lk_process.is_off ? take_start() : NULL;
    if (!start)
        return NULL;
    struct lk_assignment assignment;
    lk_worker_assign(&assignment);
    start->assignment = assignment;
    start->routine = routine;
    start->argument = argument;
    start->epoch = lk_worker.epoch;
    /* OpenMP's threads spin as they wait. Every OpenMP runtime offers this function of GCC's. */
    start->following = lies_beside(routine, "GOMP_parallel") ? LK_FOLLOWS_INNERMOST : LK_STAYS;
    return start;
}

#define BEGIN_THREAD(name, result)                                   \
    LK_CHECKS_FOR_RACES static result name(void *record)             \
    {                                                                \
        struct thread_start *start = record;                         \
        void *routine = start->routine, *argument = start->argument; \
        adopt(start);                                                \
        return ((result(*)(void *))routine)(argument);               \
    }

/* A sanitizer has yet to set up this thread, so the copy is made by words: a call of memcpy would reach it. */
LK_CHECKS_FOR_RACES static void adopt(struct thread_start *start)
{
    typedef uint64_t __attribute__((may_alias)) word;
    for (size_t i = 0; i < sizeof start->assignment / sizeof(word); i++)
        ((word *)&lk_worker.assignment)[i] = ((const volatile word *)&start->assignment)[i];
    lk_worker.following = start->following;
    lk_worker.epoch = start->epoch;
    __atomic_store_n(&start->is_taken, false, __ATOMIC_RELEASE);
}

BEGIN_THREAD(begin_posix_thread, void *)
BEGIN_THREAD(begin_c11_thread, int)

LK_WRAPPER(int, pthread_create,
           (pthread_t * thread, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument))
{
    struct thread_start *start = prepare_start((void *)routine, argument);
    if (!start)
        return LK_REAL(pthread_create)(thread, attributes, routine, argument);
    int error = LK_REAL(pthread_create)(thread, attributes, begin_posix_thread, start);
    if (error)
        __atomic_store_n(&start->is_taken, false, __ATOMIC_RELEASE);
    return error;
}

LK_WRAPPER(int, thrd_create, (pthread_t * thread, int (*routine)(void *), void *argument))
{
    struct thread_start *start = prepare_start((void *)routine, argument);
    if (!start)
        return LK_REAL(thrd_create)(thread, routine, argument);
    int error = LK_REAL(thrd_create)(thread, begin_c11_thread, start);
    if (error)
        __atomic_store_n(&start->is_taken, false, __ATOMIC_RELEASE);
    return error;
}

/* Whether the caller of a wait is CPython's own code. */
static bool is_in_python(const void *caller)
{
    if (lk_worker.waited_at != caller)
        lk_worker.waited_in_python = lies_beside(caller, "PyEval_SaveThread");
    lk_worker.waited_at = caller;
    return lk_worker.waited_in_python;
}

/* CPython takes its internal locks like this too, and finds them free. */
static bool may_bring_work(sem_t *semaphore, const void *caller)
{
    int value = 0;
    if (!lk_has_published_stacks())
        return true;
    return !lk_worker.following && (LK_LIBC(sem_getvalue)(semaphore, &value) || value <= 0 || !is_in_python(caller));
}

#define LK_WAIT(name, params, args)                                                \
    LK_WRAPPER(int, name, params)                                                  \
    {                                                                              \
        bool is_for_work = may_bring_work(semaphore, __builtin_return_address(0)); \
        int result = LK_REAL(name) args;                                           \
        if (result == 0 && is_for_work)                                            \
            lk_worker_woke();                                                      \
        return result;                                                             \
    }

LK_WAIT(sem_wait, (sem_t * semaphore), (semaphore))
LK_WAIT(sem_timedwait, (sem_t * semaphore, const struct timespec *until), (semaphore, until))
LK_WAIT(sem_clockwait, (sem_t * semaphore, clockid_t clock, const struct timespec *until), (semaphore, clock, until))

LK_WRAPPER(int, pthread_barrier_wait, (pthread_barrier_t * barrier))
{
    int result = LK_REAL(pthread_barrier_wait)(barrier);
    lk_worker_woke();
    return result;
}

/*
 * On x86-64, glibc has an older version of this function, for another layout of the condition. Callers of that one must
 * not reach the wrapper, which passes their call to the newer.
 */
#ifdef __x86_64__
__asm__(".symver lk_wrap_pthread_cond_wait, pthread_cond_wait@GLIBC_2.3.2");
LK_EXPORT int lk_wrap_pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex);
LK_EXPORT int lk_wrap_pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
#else
LK_WRAPPER(int, pthread_cond_wait, (pthread_cond_t * condition, pthread_mutex_t *mutex))
#endif
{
    int result = LK_REAL(pthread_cond_wait)(condition, mutex);
    /* CPython waits like this only to pass on its GIL. */
    if (lk_has_published_stacks() && !lk_worker.following && !is_in_python(__builtin_return_address(0)))
        lk_worker_woke();
    return result;
}

LK_EXPORT lekha_region_id lekha_region_current(void)
{
    return lk_is_recording() ? lk_current_region() ?: LK_NO_REGION_CHOSEN : 0;
}

LK_EXPORT void lekha_work_for(lekha_region_id region)
{
    if (lk_is_recording() && lk_is_attached())
        lk_worker_choose(region);
}
