#include "job/slots.h"

#include "base/system.h"
#include "job/archive.h"
#include "job/spool_file.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

/*
 * One look tests at most MAX_PROBES extents, so about one in MAX_PROBES may belong to an ended process. Up to
 * KEPT_EXTENTS stay as they are in any case, since reusing one is cheaper than freeing and reserving its storage.
 */
enum { MAX_PROBES = 8, KEPT_EXTENTS = 12 };

#define FLAGS (LK_SLOT_UNLOCKED | LK_SLOT_LEFT | LK_SLOT_SHARED)

static uint64_t load(const uint64_t *word)
{
    return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}

static void store(uint64_t *word, uint64_t value)
{
    __atomic_store_n(word, value, __ATOMIC_SEQ_CST);
}

static uint32_t slot_count(const struct lk_spool_header *header)
{
    uint32_t count = __atomic_load_n(&header->slot_count, __ATOMIC_ACQUIRE);
    return MIN(count, LK_SPOOL_SLOTS);
}

#define EACH_SLOT(slot, header)                                                                        \
    for (struct lk_spool_slot *slot = lk_spool_slots(header), *slot##_end = slot + slot_count(header); \
         slot < slot##_end; slot++)

uint64_t lk_pid_namespace(void)
{
    struct stat status;
    return LK_SYS(newfstatat, AT_FDCWD, "/proc/self/ns/pid", &status, 0) == 0 ? (uint32_t)status.st_ino : 0;
}

static bool is_in_our_namespace(const struct lk_run *run, uint64_t owner)
{
    return owner >> 32 && owner >> 32 == run->owner >> 32;
}

static bool is_surely_dead(const struct lk_run *run, uint64_t owner)
{
    /* The child of a vfork acts for its parent, but may be in another namespace. */
    return is_in_our_namespace(run, owner) && LK_SYS(kill, owner & LK_SLOT_PID_MASK, 0) == -ESRCH &&
           (uint64_t)LK_SYS(getpid, 0) == (run->owner & LK_SLOT_PID_MASK);
}

static bool try_lock(const struct lk_room *room, uint64_t byte)
{
    return room->fd >= 0 && lk_lock_byte(room->fd, F_OFD_SETLK, F_WRLCK, byte) == F_WRLCK;
}

static void unlock(const struct lk_room *room, uint64_t byte)
{
    if (room->fd >= 0)
        lk_lock_byte(room->fd, F_OFD_SETLK, F_UNLCK, byte);
}

/* The table grows one slot at a time, so that only the pages in use take storage. */
static struct lk_spool_slot *claim_empty_slot(struct lk_spool_header *header, uint64_t owner)
{
    for (uint32_t i = 0; i < LK_SPOOL_SLOTS; i++) {
        struct lk_spool_slot *slot = &lk_spool_slots(header)[i];
        if (i == slot_count(header) && !lk_reserve_mapped(slot, sizeof *slot))
            break;
        if (i == slot_count(header))
            __sync_bool_compare_and_swap(&header->slot_count, i, i + 1);
        if (load(&slot->place) || !__sync_bool_compare_and_swap(&slot->owner, 0, owner))
            continue;
        if (!load(&slot->place))
            return slot;
        store(&slot->owner, 0);
    }
    __atomic_fetch_or(&header->flags, LK_SPOOL_OUT_OF_SLOTS, __ATOMIC_SEQ_CST);
    return NULL;
}

void lk_slots_add(const struct lk_room *room, uint64_t at, size_t size)
{
    if (size > LK_LARGEST_REUSED_EXTENT)
        return;
    uint64_t owner = room->run->owner | (try_lock(room, at) ? 0 : LK_SLOT_UNLOCKED);
    struct lk_spool_slot *slot = claim_empty_slot(room->header, owner);
    if (slot)
        store(&slot->place, at + size / LK_SPOOL_GRANULE);
    else
        unlock(room, at); /* The kernel walks all locks of a file at each call. */
}

/*
 * Makes this process the owner of a slot that was `seen` to be vacant or another's. The extent's lock is free exactly
 * when no process maps it any more, whatever its namespace, and however it ended.
 */
static bool claim(const struct lk_room *room, struct lk_spool_slot *slot, struct lk_spool_slot seen)
{
    uint64_t at = lk_place_offset(seen.place), owner = room->run->owner | (room->fd < 0 ? LK_SLOT_UNLOCKED : 0);
    if (seen.owner & LK_SLOT_UNLOCKED) {
        if ((seen.owner & LK_SLOT_SHARED) || !is_surely_dead(room->run, seen.owner))
            return false;
    } else if (seen.owner && room->fd < 0) {
        return false;
    }
    if (room->fd >= 0 && !try_lock(room, at))
        return false;
    bool is_unread = room->fd < 0 || !seen.owner || try_lock(room, LK_READERS_OFFSET + at);
    if (is_unread && __sync_bool_compare_and_swap(&slot->owner, seen.owner, owner)) {
        if (load(&slot->place) == seen.place)
            return true;
        store(&slot->owner, seen.owner);
    }
    unlock(room, LK_READERS_OFFSET + at);
    unlock(room, at);
    return false;
}

static void give_up(const struct lk_room *room, struct lk_spool_slot *slot, uint64_t place, uint64_t owner)
{
    store(&slot->owner, owner);
    unlock(room, lk_place_offset(place));
}

/* Claims a slot, and returns its extent mapped and zeroed, with what it held in the archive; or NULL. */
static struct lk_spool_extent *take_over(const struct lk_room *room, struct lk_spool_slot *slot,
                                         struct lk_spool_slot seen)
{
    uint64_t at = lk_place_offset(seen.place), size = lk_place_size(seen.place);
    if (!claim(room, slot, seen))
        return NULL;
    struct lk_spool_extent *extent = lk_spool_file_map(room->header, room->fd, at, size);
    /* Even an extent that has an owner lacks storage if that was killed while it was freeing or reserving it. */
    bool has_storage = extent && lk_reserve_mapped(extent, sizeof *extent) &&
                       (extent->magic == LK_EXTENT_MAGIC || lk_reserve_mapped(extent, size));
    enum lk_archiving outcome = has_storage ? lk_archive_extent(room, extent, size) : LK_ARCHIVE_FULL;
    unlock(room, LK_READERS_OFFSET + at);
    if (outcome == LK_ARCHIVED)
        return extent;
    if (extent)
        LK_SYS(munmap, extent, size);
    if (outcome == LK_NOT_WORTH_PACKING)
        store(&slot->place, 0);
    give_up(room, slot, seen.place, outcome == LK_NOT_WORTH_PACKING ? 0 : seen.owner);
    return NULL;
}

static struct lk_spool_slot read_slot(const struct lk_spool_slot *slot)
{
    uint64_t owner = load(&slot->owner);
    return (struct lk_spool_slot){owner, load(&slot->place)};
}

static void free_if_ended(const struct lk_room *room, struct lk_spool_slot *slot, struct lk_spool_slot seen)
{
    struct lk_spool_extent *extent = take_over(room, slot, seen);
    if (!extent)
        return;
    LK_SYS(madvise, extent, lk_place_size(seen.place), MADV_REMOVE);
    LK_SYS(munmap, extent, lk_place_size(seen.place));
    give_up(room, slot, seen.place, 0);
}

/*
 * Goes on round the table from where the last process stopped. Returns the first extent of `size` bytes whose process
 * has ended. With a size of 0, it frees every such extent that it meets.
 */
static struct lk_spool_extent *probe(const struct lk_room *room, size_t size)
{
    struct lk_spool_extent *extent = NULL;
    uint32_t count = slot_count(room->header), next = __atomic_load_n(&room->header->next_probe, __ATOMIC_RELAXED);
    for (uint32_t i = 0, probes = 0; i < count && probes < MAX_PROBES && !extent; i++) {
        struct lk_spool_slot *slot = &lk_spool_slots(room->header)[next++ % count], seen = read_slot(slot);
        if (!seen.owner || !seen.place || (size && lk_place_size(seen.place) != size))
            continue;
        probes++;
        if (size)
            extent = take_over(room, slot, seen);
        else
            free_if_ended(room, slot, seen);
    }
    __atomic_store_n(&room->header->next_probe, next, __ATOMIC_RELAXED);
    return extent;
}

bool lk_slots_need_sweeping(const struct lk_spool_header *header)
{
    uint32_t in_use = 0;
    EACH_SLOT(slot, header)
    if (load(&slot->owner) && ++in_use > KEPT_EXTENTS)
        return true;
    return false;
}

struct lk_spool_extent *lk_slots_reuse_ended(const struct lk_room *room, size_t size)
{
    return size <= LK_LARGEST_REUSED_EXTENT ? probe(room, size) : NULL;
}

struct lk_spool_extent *lk_slots_reuse_vacant(const struct lk_room *room, size_t size)
{
    int probes = 0;
    EACH_SLOT(slot, room->header)
    {
        struct lk_spool_slot seen = read_slot(slot);
        if (seen.owner || lk_place_size(seen.place) != size)
            continue;
        struct lk_spool_extent *extent = take_over(room, slot, seen);
        if (extent || ++probes == MAX_PROBES)
            return extent;
    }
    return NULL;
}

void lk_slots_sweep(struct lk_run *run, int64_t child)
{
    struct lk_room room = lk_room_open(run);
    EACH_SLOT(slot, room.header)
    {
        struct lk_spool_slot seen = read_slot(slot);
        if ((seen.owner & ~FLAGS) == lk_slot_owner(run->owner >> 32, child) && seen.place)
            free_if_ended(&room, slot, seen);
    }
    probe(&room, 0);
    lk_room_close(&room);
}

void lk_slots_mark(const struct lk_run *run, struct lk_spool_header *header, uint64_t flag, bool is_set)
{
    EACH_SLOT(slot, header)
    {
        uint64_t owner = load(&slot->owner);
        if (!owner || (owner & ~FLAGS) != (run->owner & ~FLAGS))
            continue;
        __sync_bool_compare_and_swap(&slot->owner, owner, is_set ? owner | flag : owner & ~flag);
    }
}

enum lk_other_writers lk_slots_other_writers(const struct lk_run *run, const struct lk_spool_header *header)
{
    enum lk_other_writers found = header->flags & LK_SPOOL_OUT_OF_SLOTS ? LK_MAYBE_OTHER_WRITER : LK_NO_OTHER_WRITER;
    EACH_SLOT(slot, header)
    {
        uint64_t owner = load(&slot->owner);
        if (!owner || (owner & LK_SLOT_LEFT) || (owner & ~FLAGS) == (run->owner & ~FLAGS) || is_surely_dead(run, owner))
            continue;
        if (is_in_our_namespace(run, owner) && lk_process_birth((int64_t)(owner & LK_SLOT_PID_MASK)))
            return LK_OTHER_WRITER;
        found = LK_MAYBE_OTHER_WRITER;
    }
    return found;
}
