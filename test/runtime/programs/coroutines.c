/*
 * Coroutines that are suspended inside a library's call, by its handler of errors. It is built for MPI, or with
 * WITH_HDF5 for HDF5.
 */
#include "cases.h"

#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_SIZE = 256 << 10, UPPER = 1, LOWER = 0 };

static ucontext_t scheduler, coroutines[2];
static char *stacks;
static int running;

static void suspend(void)
{
    CHECK(swapcontext(&coroutines[running], &scheduler) == 0);
}

#ifdef WITH_HDF5
#include <hdf5.h>

static herr_t on_error(hid_t errors __attribute__((unused)), void *unused __attribute__((unused)))
{
    suspend();
    return 0;
}

static void fail_in_library(void)
{
    CHECK(H5Eset_auto2(H5E_DEFAULT, on_error, NULL) == 0 && H5Fopen("missing", H5F_ACC_RDONLY, H5P_DEFAULT) < 0);
}

static void use_library(void)
{
    CHECK(H5Fclose(H5Fcreate("out.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)) == 0);
}
#else
#include <mpi.h>

static void on_error(MPI_Comm *comm __attribute__((unused)), int *code __attribute__((unused)), ...)
{
    suspend();
}

static void fail_in_library(void)
{
    int is_started;
    MPI_Errhandler handler;
    if (MPI_Initialized(&is_started) == MPI_SUCCESS && !is_started)
        MPI_Init(NULL, NULL);
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    CHECK(MPI_Send(block, 1, MPI_CHAR, 99, 0, MPI_COMM_WORLD) != MPI_SUCCESS);
}

static void use_library(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
#endif

static void resume(int number)
{
    CHECK(swapcontext(&scheduler, &coroutines[running = number]) == 0);
}

static void start(int number, void (*function)(void))
{
    ucontext_t *context = &coroutines[number];
    stacks = stacks ?: mmap(NULL, 2 * STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(stacks != MAP_FAILED && getcontext(context) == 0);
    context->uc_stack = (stack_t){.ss_sp = stacks + number * STACK_SIZE, .ss_size = STACK_SIZE};
    context->uc_link = &scheduler;
    makecontext(context, function, 0);
    resume(number);
}

static void free_upper_stack(void)
{
    CHECK(mprotect(stacks + STACK_SIZE, STACK_SIZE, PROT_NONE) == 0);
}

static void write_and_use_library(void)
{
    put(create("out"), 10);
    use_library();
}

CASE(one_is_never_resumed)
{
    start(UPPER, fail_in_library);
    free_upper_stack();
    start(LOWER, write_and_use_library);
}

CASE(the_first_to_begin_ends_first)
{
    start(UPPER, fail_in_library);
    start(LOWER, fail_in_library);
    resume(UPPER);
    free_upper_stack();
    resume(LOWER);
    start(LOWER, write_and_use_library);
}
