/* Point-to-point and one-sided cases for two ranks; the first argument picks one. Each size is used once. */
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d failed\n", __LINE__), exit(9)))

enum { ROOM = 1000, MANY = 40 };

static char out[ROOM], in[MANY][ROOM];
static int rank, other;

static void post(int tag, MPI_Request *request)
{
    MPI_Irecv(in[tag], ROOM, MPI_CHAR, MPI_ANY_SOURCE, tag, WORLD, request);
}

static void modes(void)
{
    static char buffer[4096];
    MPI_Request receives[8], sends[4];
    void *address;
    int size;
    MPI_Buffer_attach(buffer, sizeof buffer);
    for (int tag = 0; tag < 8; tag++)
        post(tag, &receives[tag]);
    MPI_Barrier(WORLD);
    MPI_Send(out, 1, MPI_CHAR, other, 0, WORLD);
    MPI_Bsend(out, 1, MPI_SHORT, other, 1, WORLD);
    MPI_Ssend(out, 1, MPI_INT, other, 2, WORLD);
    MPI_Rsend(out, 1, MPI_DOUBLE, other, 3, WORLD);
    MPI_Isend(out, 16, MPI_CHAR, other, 4, WORLD, &sends[0]);
    MPI_Ibsend(out, 32, MPI_CHAR, other, 5, WORLD, &sends[1]);
    MPI_Issend(out, 64, MPI_CHAR, other, 6, WORLD, &sends[2]);
    MPI_Datatype strided;
    MPI_Type_vector(16, 2, 5, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    MPI_Irsend(out, 1, strided, other, 7, WORLD, &sends[3]);
    MPI_Type_free(&strided);
    MPI_Waitall(4, sends, MPI_STATUSES_IGNORE);
    MPI_Waitall(8, receives, MPI_STATUSES_IGNORE);
    MPI_Buffer_detach(&address, &size);
    MPI_Sendrecv(out, 300, MPI_CHAR, other, 8, in, ROOM, MPI_CHAR, other, 8, WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(in, 500, MPI_CHAR, other, 9, other, 9, WORLD, MPI_STATUS_IGNORE);
}

/* Returns how many requests it completed. */
static int complete(int way, MPI_Request *requests, MPI_Status *statuses)
{
    int flag = 0, index = 0, done = 0, indices[MANY];
    while (requests[index] == MPI_REQUEST_NULL)
        index++;
    switch (way) {
    case 0: return !MPI_Wait(&requests[index], statuses);
    case 1: MPI_Test(&requests[index], &flag, statuses); return flag;
    case 2: return !MPI_Waitany(MANY, requests, &index, statuses);
    case 3: MPI_Testany(MANY, requests, &index, &flag, statuses); return flag;
    case 4: return MPI_Waitall(MANY, requests, statuses) ? 0 : MANY;
    case 5: MPI_Testall(MANY, requests, &flag, statuses); return flag * MANY;
    case 6: MPI_Waitsome(MANY, requests, &done, indices, statuses); return done;
    case 7: MPI_Testsome(MANY, requests, &done, indices, statuses); return done;
    default:
        MPI_Request_get_status(requests[index], &flag, statuses);
        return flag && !(way == 8 ? MPI_Wait(&requests[index], statuses) : MPI_Request_free(&requests[index]));
    }
}

/* Ten ways, with and without statuses; each for messages of 1 to 40 bytes. */
static void completions(void)
{
    for (int way = 0; way < 20; way++) {
        MPI_Request requests[MANY];
        MPI_Status statuses[MANY] = {0};
        for (int tag = 0; tag < MANY; tag++)
            post(tag, &requests[tag]);
        for (int tag = MANY; tag--;)
            MPI_Send(out, tag + 1, MPI_CHAR, other, tag, WORLD);
        for (int done = 0; done < MANY;)
            done += complete(way / 2, requests, way % 2 ? statuses : MPI_STATUSES_IGNORE);
        CHECK(way != 9 || (statuses[17].MPI_TAG == 17 && statuses[17].MPI_SOURCE == other));
    }
}

static void persistent(void)
{
    MPI_Request requests[2];
    MPI_Recv_init(in, ROOM, MPI_CHAR, MPI_ANY_SOURCE, 3, WORLD, &requests[0]);
    MPI_Send_init(out, 25, MPI_INT, other, 3, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int round = 0; round < 7; round++) {
        if (round % 2) {
            MPI_Startall(2, requests);
        } else {
            MPI_Start(&requests[0]);
            MPI_Start(&requests[1]);
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void matched(void)
{
    MPI_Message first, second;
    MPI_Request request;
    MPI_Send(out, 11, MPI_CHAR, other, 0, WORLD);
    MPI_Send(out, 22, MPI_CHAR, other, 0, WORLD);
    MPI_Send(out, 44, MPI_CHAR, other, 0, WORLD);
    MPI_Mprobe(MPI_ANY_SOURCE, 0, WORLD, &first, MPI_STATUS_IGNORE);
    for (int flag = 0; !flag;)
        MPI_Improbe(other, 0, WORLD, &flag, &second, MPI_STATUS_IGNORE);
    MPI_Recv(in, ROOM, MPI_CHAR, other, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Imrecv(in, ROOM, MPI_CHAR, &second, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, ROOM, MPI_CHAR, &first, MPI_STATUS_IGNORE);
}

/* Calls that move nothing. */
static void nothing(void)
{
    MPI_Request requests[3];
    MPI_Message message;
    MPI_Send(out, 10, MPI_CHAR, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(in, 10, MPI_CHAR, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 10, MPI_CHAR, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    MPI_Isend(out, 10, MPI_CHAR, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    post(1, &requests[2]);
    MPI_Cancel(&requests[2]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 10, MPI_CHAR, &message, MPI_STATUS_IGNORE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK(MPI_Send(out, 10, MPI_CHAR, 99, 0, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Send(out, 10, MPI_DATATYPE_NULL, other, 0, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Wait(NULL, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    PMPI_Sendrecv(out, 10, MPI_CHAR, other, 0, in, 10, MPI_CHAR, other, 0, WORLD, MPI_STATUS_IGNORE);
}

static jmp_buf way_out;

static void leave(MPI_Comm *comm __attribute__((unused)), int *code __attribute__((unused)), ...)
{
    longjmp(way_out, 1);
}

static int at_finalize(MPI_Comm comm __attribute__((unused)), int key __attribute__((unused)),
                       void *value __attribute__((unused)), void *state __attribute__((unused)))
{
    return MPI_Bcast(in, 77, MPI_CHAR, 0, WORLD);
}

static void callbacks(void)
{
    int key;
    MPI_Errhandler handler;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_create_errhandler(leave, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    if (!setjmp(way_out))
        MPI_Send(out, 10, MPI_CHAR, 99, 0, WORLD);
    MPI_Barrier(WORLD);
}

static void windows(void)
{
    static long exposed[100], got[100], one = 1;
    MPI_Comm reversed;
    MPI_Win window;
    MPI_Request request;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Win_create(exposed, sizeof exposed, sizeof *exposed, MPI_INFO_NULL, reversed, &window);
    MPI_Comm_free(&reversed);
    int target = rank; /* The other one. */
    MPI_Win_fence(0, window);
    MPI_Put(out, 3, MPI_LONG, target, 0, 3, MPI_LONG, window);
    MPI_Put(out, 3, MPI_LONG, MPI_PROC_NULL, 0, 3, MPI_LONG, window);
    MPI_Get(got, 5, MPI_LONG, target, 10, 5, MPI_LONG, window);
    MPI_Accumulate(out, 7, MPI_LONG, target, 20, 7, MPI_LONG, MPI_SUM, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
    MPI_Get_accumulate(out, 2, MPI_LONG, got, 2, MPI_LONG, target, 30, 2, MPI_LONG, MPI_SUM, window);
    MPI_Fetch_and_op(NULL, &got[10], MPI_LONG, target, 40, MPI_NO_OP, window);
    MPI_Compare_and_swap(&one, out, &got[20], MPI_LONG, target, 50, window);
    MPI_Rput(out, 9, MPI_LONG, target, 60, 9, MPI_LONG, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock(target, window);
    MPI_Win_free(&window);
}

enum { PER_THREAD = 1000, AT_ONCE = 50 };

static MPI_Comm shared;
static MPI_Request left_over[2];

/* Thread t sends messages of t + 1 bytes. The last receive is left to the main thread. */
static void *exchange(void *argument)
{
    int thread = (int)(long)argument;
    char bytes[AT_ONCE][8];
    for (int round = 0; round < PER_THREAD / AT_ONCE; round++) {
        MPI_Request requests[2 * AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++) {
            MPI_Irecv(bytes[i], 8, MPI_CHAR, MPI_ANY_SOURCE, thread, shared, &requests[2 * i]);
            MPI_Isend(out, thread + 1, MPI_CHAR, other, thread, shared, &requests[2 * i + 1]);
        }
        for (int i = 0; i < 2 * AT_ONCE; i++)
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    MPI_Recv_init(in[thread], ROOM, MPI_CHAR, other, 5, shared, &left_over[thread]);
    return NULL;
}

static void threads(void)
{
    pthread_t ids[2];
    MPI_Comm_dup(WORLD, &shared);
    for (long thread = 0; thread < 2; thread++)
        pthread_create(&ids[thread], NULL, exchange, (void *)thread);
    for (int thread = 0; thread < 2; thread++)
        pthread_join(ids[thread], NULL);
    MPI_Startall(2, left_over);
    MPI_Send(out, 100, MPI_CHAR, other, 5, shared);
    MPI_Send(out, 200, MPI_CHAR, other, 5, shared);
    MPI_Waitall(2, left_over, MPI_STATUSES_IGNORE);
    MPI_Request_free(&left_over[0]);
    MPI_Request_free(&left_over[1]);
}

/* Rank 0 computes for 0.3 s while rank 1 waits for it. */
static void late(void)
{
    PMPI_Barrier(WORLD); /* The ranks may leave MPI_Init far apart. */
    if (rank == 0)
        usleep(300000);
    MPI_Barrier(WORLD);
}

static void killed(void)
{
    modes();
    late();
    MPI_Barrier(WORLD);
    raise(SIGKILL);
}

#if MPI_VERSION >= 4
static void version_4(void)
{
    MPI_Request requests[2];
    MPI_Count counts[2] = {3, 5};
    MPI_Aint offsets[2] = {0, 3};
    MPI_Irecv_c(in, ROOM, MPI_CHAR, other, 0, WORLD, &requests[0]);
    MPI_Send_c(out, 10, MPI_CHAR, other, 0, WORLD);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Allgatherv_c(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, offsets, MPI_INT, WORLD);
    MPI_Isendrecv(out, 20, MPI_CHAR, other, 1, in, 20, MPI_CHAR, other, 1, WORLD, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Bcast_init(in, 30, MPI_CHAR, 1, WORLD, MPI_INFO_NULL, &requests[0]);
    for (int round = 0; round < 3; round++) {
        MPI_Start(&requests[0]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Precv_init(in, 4, 10, MPI_CHAR, other, 2, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Psend_init(out, 4, 10, MPI_CHAR, other, 2, WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready_range(0, 3, requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}
#endif

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"modes", modes},
        {"completions", completions},
        {"persistent", persistent},
        {"matched", matched},
        {"nothing", nothing},
        {"callbacks", callbacks},
        {"windows", windows},
        {"threads", threads},
        {"late", late},
        {"killed", killed},
#if MPI_VERSION >= 4
        {"version_4", version_4},
#endif
    };
    int level, wanted = strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, wanted, &level);
    CHECK(level >= wanted);
    MPI_Comm_rank(WORLD, &rank);
    other = 1 - rank;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    return MPI_Finalize();
}
