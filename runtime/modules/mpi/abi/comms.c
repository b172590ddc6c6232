/*
 * The members of a communicator agree on its number without a message, by hashing facts that they all know. For one
 * that is made from a parent, these are the parent's number, how many children the parent has had, and the new one's
 * first member. For any other, they are its members and how many such communicators those have had.
 */
#include "modules/mpi/abi/comms.h"

#include "format/hash.h"

#include <stdlib.h>
#include <sys/param.h>

enum { TRANSLATED_AT_ONCE = 256 };

struct lk_mpi_comm lk_mpi_world;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct lk_map known;       /* Communicators and windows, by handle. An attribute's callback removes each. */
static struct lk_map pending_ids; /* The numbers of new handles that are not in `known` yet. */
static struct lk_map counts_by_members; /* How many communicators without a parent each set of members has had. */
static int comm_keyval, window_keyval;

/* Without a trace, the rows of freed communicators are used again, as a program may make one in every step. */
static struct lk_mpi_comm *freed_with_rows;

struct lk_mpi_comm *lk_mpi_comm_hold(struct lk_mpi_comm *comm)
{
    if (comm && comm != &lk_mpi_world)
        __atomic_fetch_add(&comm->references, 1, __ATOMIC_RELAXED);
    return comm;
}

void lk_mpi_comm_release(struct lk_mpi_comm *comm)
{
    if (!comm || comm == &lk_mpi_world || __atomic_sub_fetch(&comm->references, 1, __ATOMIC_ACQ_REL))
        return;
    /* Open MPI 5 frees what the program has left at the end of MPI_Finalize, where a call would abort the job. */
    int is_finalized = 1;
    LK_PMPI(Finalized)(&is_finalized);
    if (!is_finalized)
        LK_PMPI(Group_free)(&comm->peers);
    free(comm->world_ranks.slots);
    if (!comm->row || lk_mpi.traces) {
        free(comm);
        return;
    }
    lk_mpi_lock(&lock);
    comm->next_freed = freed_with_rows;
    freed_with_rows = comm;
    lk_mpi_unlock(&lock);
}

static void *get(const struct lk_map *map, uint64_t key)
{
    lk_mpi_lock(&lock);
    void *value = lk_map_get(map, key);
    lk_mpi_unlock(&lock);
    return value;
}

static void put(struct lk_map *map, uint64_t key, uintptr_t value)
{
    lk_mpi_lock(&lock);
    lk_map_put(map, key, (void *)value);
    lk_mpi_unlock(&lock);
}

static void *take(struct lk_map *map, uint64_t key)
{
    lk_mpi_lock(&lock);
    void *value = lk_map_take(map, key);
    lk_mpi_unlock(&lock);
    return value;
}

#define UNUSED __attribute__((unused))

static int forget_comm(MPI_Comm handle, UNUSED int keyval, UNUSED void *value, UNUSED void *state)
{
    lk_mpi_comm_release(take(&known, LK_KEY(handle)));
    return MPI_SUCCESS;
}

static int forget_window(MPI_Win handle, UNUSED int keyval, UNUSED void *value, UNUSED void *state)
{
    lk_mpi_comm_release(take(&known, LK_KEY(handle)));
    return MPI_SUCCESS;
}

static int copy_nothing(UNUSED MPI_Comm handle, UNUSED int keyval, UNUSED void *state, UNUSED void *from,
                        UNUSED void *to, int *is_copied)
{
    *is_copied = 0;
    return MPI_SUCCESS;
}

void lk_mpi_call_in_finalize(MPI_Comm_delete_attr_function *callback)
{
    int key;
    LK_PMPI(Comm_create_keyval)(copy_nothing, callback, &key, NULL);
    LK_PMPI(Comm_set_attr)(MPI_COMM_SELF, key, NULL);
    LK_PMPI(Comm_free_keyval)(&key);
}

static struct lk_mpi_communicators_cells *take_freed_row(void)
{
    lk_mpi_lock(&lock);
    struct lk_mpi_comm *freed = freed_with_rows;
    freed_with_rows = freed ? freed->next_freed : NULL;
    lk_mpi_unlock(&lock);
    struct lk_mpi_communicators_cells *row = freed && lk_is_attached() ? freed->row : NULL;
    free(freed);
    return row;
}

/* Returns the row, or NULL. Its number is absent while the other cells change, in case the process is killed then. */
static struct lk_mpi_communicators_cells *add_member(const struct lk_mpi_comm *comm, int64_t id, bool is_window)
{
    volatile struct lk_mpi_communicators_cells *row =
        lk_mpi.counts ? take_freed_row() ?: LK_MPI_ROW_ADD(mpi_communicators, UINT64_MAX) : NULL;
    if (!row)
        return NULL;
    row->communicator = UINT64_MAX;
    row->local_rank = (uint64_t)comm->rank;
    row->size = (uint64_t)comm->size;
    row->remote_size = (uint64_t)comm->remote_size;
    row->side = (uint64_t)comm->side;
    row->is_window = is_window;
    row->collectives = 0;
    row->communicator = (uint64_t)id;
    return (struct lk_mpi_communicators_cells *)row;
}

void lk_mpi_comms_start(void)
{
    lk_mpi_world = (struct lk_mpi_comm){.rank = lk_mpi.rank, .size = lk_mpi.ranks};
    LK_PMPI(Comm_group)(MPI_COMM_WORLD, &lk_mpi_world.peers);
    LK_PMPI(Comm_create_keyval)(copy_nothing, forget_comm, &comm_keyval, NULL);
    /* Windows are never copied. */
    LK_PMPI(Win_create_keyval)((void *)copy_nothing, forget_window, &window_keyval, NULL);
    lk_mpi_world.row = add_member(&lk_mpi_world, 0, false);
}

int lk_mpi_world_rank_in(MPI_Group group, int rank)
{
    int world_rank = MPI_UNDEFINED;
    LK_PMPI(Group_translate_ranks)(group, 1, &rank, lk_mpi_world.peers, &world_rank);
    return MAX(world_rank, -1);
}

int lk_mpi_translate(struct lk_mpi_comm *comm, int peer)
{
    uintptr_t stored = (uintptr_t)get(&comm->world_ranks, (uint64_t)peer);
    if (LK_UNLIKELY(!stored))
        put(&comm->world_ranks, (uint64_t)peer, stored = (uintptr_t)lk_mpi_world_rank_in(comm->peers, peer) + 2);
    return (int)(stored - 2);
}

/* Returns a hash of the members' world ranks, and clears *is_within_world if a member has none. */
static uint64_t hash_members(MPI_Group group, int size, bool *is_within_world)
{
    uint64_t hash = 0;
    for (int first = 0; first < size; first += TRANSLATED_AT_ONCE) {
        int ranks[TRANSLATED_AT_ONCE], world_ranks[TRANSLATED_AT_ONCE], count = MIN(size - first, TRANSLATED_AT_ONCE);
        for (int i = 0; i < count; i++)
            ranks[i] = first + i;
        LK_PMPI(Group_translate_ranks)(group, count, ranks, lk_mpi_world.peers, world_ranks);
        for (int i = 0; is_within_world && i < count; i++)
            *is_within_world &= world_ranks[i] != MPI_UNDEFINED;
        hash = lk_hash(world_ranks, (size_t)count * sizeof *world_ranks, hash);
    }
    return hash;
}

bool lk_mpi_is_within_world(MPI_Comm handle)
{
    MPI_Group group;
    int size = 0;
    bool is_within_world = true;
    LK_PMPI(Comm_group)(handle, &group);
    LK_PMPI(Group_size)(group, &size);
    /* Open MPI takes quadratic time to translate, but gives the world's duplicates the world's own group. */
    if (group != lk_mpi_world.peers)
        hash_members(group, size, &is_within_world);
    LK_PMPI(Group_free)(&group);
    return is_within_world;
}

/* The result is not 0, and has 53 bits so that readers of JSON keep it exact. */
static int64_t make_id(uint64_t origin, uint64_t ordinal, uint64_t members)
{
    const uint64_t words[] = {origin, ordinal, members};
    return (int64_t)(lk_hash(words, sizeof words, 0) >> 11 ?: 1);
}

/*
 * A hash of a group's size and of three of its members, which tells apart the groups that programs make. Hashing all
 * members would take Open MPI quadratic time. Sets *has_strangers if one of the three has no world rank.
 */
static uint64_t sample_members(MPI_Group group, int size, bool *has_strangers)
{
    int ranks[] = {0, size / 2, size - 1}, sample[] = {0, 0, 0, size};
    if (!size)
        return 0;
    LK_PMPI(Group_translate_ranks)(group, LK_COUNT_OF(ranks), ranks, lk_mpi_world.peers, sample);
    for (size_t i = 0; i < LK_COUNT_OF(ranks); i++)
        *has_strangers |= sample[i] == MPI_UNDEFINED;
    return lk_hash(sample, sizeof sample, 0);
}

/* A trace pairs messages by these numbers, so there all members are hashed, and not only the `sample` of both groups.
 */
static int64_t id_by_members(const struct lk_mpi_comm *comm, MPI_Group own, uint64_t sample)
{
    uint64_t members = lk_mpi.traces
                           ? hash_members(own, comm->size, NULL) + hash_members(comm->peers, comm->remote_size, NULL)
                           : sample;
    lk_mpi_lock(&lock);
    uintptr_t ordinal = (uintptr_t)lk_map_get(&counts_by_members, members) + 1;
    lk_map_put(&counts_by_members, members, (void *)ordinal);
    lk_mpi_unlock(&lock);
    return make_id(UINT64_MAX, ordinal, members);
}

/* `own` is this process's group, and `remote` the other one or MPI_GROUP_NULL. Takes ownership of both. */
static struct lk_mpi_comm *describe(uint64_t key, MPI_Group own, MPI_Group remote, bool is_window)
{
    struct lk_mpi_comm described = {.peers = remote == MPI_GROUP_NULL ? own : remote, .references = 1};
    LK_PMPI(Group_rank)(own, &described.rank);
    LK_PMPI(Group_size)(own, &described.size);
    if (remote != MPI_GROUP_NULL) {
        LK_PMPI(Group_size)(remote, &described.remote_size);
        described.side = lk_mpi_world_rank_in(own, 0) > lk_mpi_world_rank_in(remote, 0);
    }
    if (lk_mpi.counts) {
        uint64_t sample = sample_members(own, described.size, &described.is_open_group) +
                          sample_members(remote, described.remote_size, &described.is_open_group);
        described.is_open_group |= described.remote_size > 0;
        described.members = described.is_open_group || described.size == lk_mpi.ranks ? 0 : make_id(0, 0, sample);
        described.id = (int64_t)(uintptr_t)get(&pending_ids, key) ?: id_by_members(&described, own, sample);
    }
    if (remote != MPI_GROUP_NULL)
        LK_PMPI(Group_free)(&own);
    struct lk_mpi_comm *comm = malloc(sizeof *comm);
    if (!comm) {
        LK_PMPI(Group_free)(&described.peers);
        return NULL;
    }
    described.row = add_member(&described, described.id, is_window);
    *comm = described;
    return comm;
}

/* Returns whether `*comm` was added. If not, it is replaced by the one that another thread has added, or by NULL. */
static bool add_known(uint64_t key, struct lk_mpi_comm **comm)
{
    lk_mpi_lock(&lock);
    struct lk_mpi_comm *earlier = lk_map_get(&known, key);
    bool is_added = *comm && !earlier && lk_map_put(&known, key, *comm);
    lk_mpi_unlock(&lock);
    if (!is_added) {
        lk_mpi_comm_release(*comm);
        *comm = earlier;
    }
    if (!*comm)
        lk_lose_call();
    return is_added;
}

struct lk_mpi_comm *lk_mpi_other_comm(MPI_Comm handle)
{
    struct lk_mpi_comm *comm = get(&known, LK_KEY(handle));
    if (LK_LIKELY(comm))
        return comm;
    int is_inter = 0;
    MPI_Group own, remote = MPI_GROUP_NULL;
    LK_PMPI(Comm_test_inter)(handle, &is_inter);
    LK_PMPI(Comm_group)(handle, &own);
    if (is_inter)
        LK_PMPI(Comm_remote_group)(handle, &remote);
    comm = describe(LK_KEY(handle), own, remote, false);
    /* MPI_COMM_SELF is never freed, and may be first used while MPI_Finalize is deleting its attributes. */
    if (add_known(LK_KEY(handle), &comm) && handle != MPI_COMM_SELF)
        LK_PMPI(Comm_set_attr)(handle, comm_keyval, NULL);
    take(&pending_ids, LK_KEY(handle));
    return comm;
}

struct lk_mpi_comm *lk_mpi_window(MPI_Win handle)
{
    struct lk_mpi_comm *window = get(&known, LK_KEY(handle));
    if (LK_LIKELY(window))
        return window;
    MPI_Group own;
    LK_PMPI(Win_get_group)(handle, &own);
    window = describe(LK_KEY(handle), own, MPI_GROUP_NULL, true);
    if (add_known(LK_KEY(handle), &window))
        LK_PMPI(Win_set_attr)(handle, window_keyval, NULL);
    take(&pending_ids, LK_KEY(handle));
    return window;
}

struct lk_mpi_comm *lk_mpi_known_other_comm(MPI_Comm handle)
{
    struct lk_mpi_comm *comm = get(&known, LK_KEY(handle));
    if (LK_LIKELY(comm))
        return comm;
    return get(&pending_ids, LK_KEY(handle)) ? lk_mpi_other_comm(handle) : NULL;
}

struct lk_mpi_comm *lk_mpi_known_window(MPI_Win handle)
{
    return get(&known, LK_KEY(handle));
}

/* The first member of each group that belongs to this world. Both sides of an intercommunicator get the same result. */
static uint64_t first_members(MPI_Comm handle)
{
    int is_inter = 0, size = 0, firsts[2] = {-1, -1};
    LK_PMPI(Comm_test_inter)(handle, &is_inter);
    for (int side = 0; side <= !!is_inter; side++) {
        MPI_Group group;
        (side ? LK_PMPI(Comm_remote_group) : LK_PMPI(Comm_group))(handle, &group);
        LK_PMPI(Group_size)(group, &size);
        for (int rank = 0; firsts[side] < 0 && rank < size; rank++)
            firsts[side] = lk_mpi_world_rank_in(group, rank);
        LK_PMPI(Group_free)(&group);
    }
    return (uint64_t)(uint32_t)MIN(firsts[0], firsts[1]) << 32 | (uint32_t)MAX(firsts[0], firsts[1]);
}

void lk_mpi_comm_derived(MPI_Comm parent_handle, MPI_Comm made)
{
    struct lk_mpi_comm *parent = lk_mpi.counts ? lk_mpi_comm(parent_handle) : NULL;
    uint64_t ordinal = parent ? ++parent->children : 0;
    if (parent && made != MPI_COMM_NULL) {
        put(&pending_ids, LK_KEY(made), (uintptr_t)make_id((uint64_t)parent->id, ordinal, first_members(made)));
        lk_mpi_comm(made);
    }
}

/* Returns the parent, or NULL if the copy got no number. */
static const struct lk_mpi_comm *number_copy(MPI_Comm parent_handle, uint64_t key)
{
    struct lk_mpi_comm *parent = lk_mpi.counts ? lk_mpi_comm(parent_handle) : NULL;
    if (parent)
        put(&pending_ids, key, (uintptr_t)make_id((uint64_t)parent->id, ++parent->children, 0));
    return parent;
}

/* A trace lists every member, also one that never uses the copy. */
void lk_mpi_comm_being_copied(MPI_Comm parent_handle, MPI_Comm made)
{
    const struct lk_mpi_comm *parent = number_copy(parent_handle, LK_KEY(made));
    if (parent && lk_mpi.traces)
        add_member(parent, (int64_t)(uintptr_t)get(&pending_ids, LK_KEY(made)), false);
}

void lk_mpi_comm_copied(MPI_Comm parent, MPI_Comm made)
{
    if (number_copy(parent, LK_KEY(made)))
        lk_mpi_comm(made);
}

void lk_mpi_window_made(MPI_Comm parent, MPI_Win made)
{
    if (number_copy(parent, LK_KEY(made)))
        lk_mpi_window(made);
}

void lk_mpi_comm_joined(MPI_Comm made)
{
    if (lk_mpi.counts && made != MPI_COMM_NULL) {
        take(&pending_ids, LK_KEY(made));
        lk_mpi_comm(made);
    }
}
