#include "core/files/files.h"

#include "base/system.h"
#include "core/spool/spool.h"
#include "format/hash.h"
#include "job/scratch_files.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/statfs.h>

enum { ROOTS = 256, DEVICES = 16, LUSTRE_ALIGNMENT = 1 << 20, USUAL_ALIGNMENT = 4096 };
enum { LUSTRE_TYPE = 0x0bd00bd0, XFS_TYPE = 0x58465342 };

struct lk_file lk_excluded_file, lk_scratch_file, lk_nameless_file;

/* The trie only grows, by one atomic store for each file, so that opening a new file takes no lock. */
static struct {
    struct lk_file *roots[ROOTS];
    uint32_t count;
} files;

/* The entry of LK_FOLDED, which needs no memory since there may be none. */
static struct lk_file folded_file;
static struct lk_file_layer folded_layers[LK_MAX_LAYERS];

/* A hash of the device in the upper half. The lower has its block size, plus whichever of these flags apply. */
static uint64_t file_systems[DEVICES];
#define ON_LUSTRE (UINT32_C(1) << 31)
#define IS_LOCAL (UINT32_C(1) << 30)

void lk_files_reset(void)
{
    if (files.count)
        memset(&files, 0, sizeof files);
}

bool lk_files_met(void)
{
    return LK_LOAD_RELAXED(files.count);
}

/* The link that holds the file of that id, or else the empty one where it belongs. */
static struct lk_file **find_link(uint64_t id)
{
    struct lk_file **link = &files.roots[id % ROOTS], *file;
    for (uint64_t rest = id / ROOTS; (file = __atomic_load_n(link, __ATOMIC_ACQUIRE)) && file->id != id;
         rest /= LK_FILE_BRANCHES)
        link = &file->branches[rest % LK_FILE_BRANCHES];
    return link;
}

static struct lk_file *find(uint64_t id)
{
    struct lk_file *file = __atomic_load_n(find_link(id), __ATOMIC_ACQUIRE);
    return file && file->id == id ? file : NULL;
}

/* If another thread adds the same name meanwhile, that one's entry is returned. */
static struct lk_file *add(const char *text, uint64_t id, uint32_t modules)
{
    size_t size = strlen(text) + 1;
    struct lk_spool_name *name = lk_spool_alloc(sizeof *name + size);
    struct lk_file *file = name ? lk_heap_alloc(sizeof *file) : NULL, *other;
    if (!file)
        return NULL;
    name->id = id;
    name->serial = __atomic_add_fetch(&files.count, 1, __ATOMIC_RELAXED);
    memcpy(name->text, text, size);
    lk_object_publish(&name->object, LK_OBJECT_NAME);
    *file = (struct lk_file){modules, (uint32_t)lk_process.unforked->epoch, id, .name = name};
    while ((other = __sync_val_compare_and_swap(find_link(id), NULL, file)) && other->id != id)
        continue;
    return other ?: file;
}

struct lk_file *lk_file_labelled(const char *label, uint32_t modules)
{
    uint64_t id = lk_name_id(label);
    return find(id) ?: add(label, id, modules);
}

static struct lk_file *all_folded(void)
{
    static union {
        struct lk_spool_name name;
        char room[sizeof(struct lk_spool_name) + sizeof LK_FOLDED];
    } folded;
    uint32_t epoch = (uint32_t)lk_process.unforked->epoch;
    if (__atomic_load_n(&folded_file.epoch, __ATOMIC_ACQUIRE) == epoch)
        return &folded_file;
    lk_lock();
    if (folded_file.epoch != epoch) {
        folded.name.serial = LK_FOLDED_SERIAL;
        stpcpy(folded.room + offsetof(struct lk_spool_name, text), LK_FOLDED);
        memset(folded_layers, 0, sizeof folded_layers);
        folded_file.modules = lk_settings.modules;
        folded_file.id = folded.name.id = lk_name_id(LK_FOLDED);
        folded_file.name = &folded.name;
        folded_file.is_folded = true;
        __atomic_store_n(&folded_file.epoch, epoch, __ATOMIC_RELEASE);
    }
    lk_unlock();
    return &folded_file;
}

static struct lk_file *fold(struct lk_recorder *recorder, char *name, uint32_t modules)
{
    struct lk_file *file = NULL;
    char *slash = strrchr(name, '/');
    if (slash && slash + sizeof LK_FOLDED < name + PATH_MAX) {
        stpcpy(slash + 1, LK_FOLDED);
        file = lk_spool_pressure() < LK_ROOM_FOR_TOTALS ? lk_file_labelled(name, modules) : find(lk_name_id(name));
    }
    file = file ?: all_folded();
    recorder->saved->totals.folded_opens++;
    LK_STORE_RELAXED(file->is_folded, true);
    return file;
}

struct lk_file *lk_file_at(struct lk_recorder *recorder, char *name)
{
    uint64_t id = lk_name_id(name);
    struct lk_file *file = find(id);
    if (file && file->modules)
        return file;
    uint32_t modules = lk_settings_modules_for(&lk_settings, name);
    if (!modules)
        return lk_is_scratch_file(name) ? &lk_scratch_file : &lk_excluded_file;
    file = lk_spool_pressure() == LK_ROOM_FOR_FILES ? add(name, id, modules) : NULL;
    return file ?: fold(recorder, name, modules);
}

/* The lower half of an entry of `file_systems`. The block size is the one that Darshan gives. */
static uint32_t file_system_of(const char *name, uint64_t device)
{
    uint64_t hash = (device + 1) * 0x9e3779b97f4a7c15 >> 32, known = LK_LOAD_RELAXED(file_systems[hash % DEVICES]);
    if (known >> 32 == hash)
        return (uint32_t)known;
    struct statfs system;
    if (LK_SYS(statfs, name, &system))
        return USUAL_ALIGNMENT;
    uint32_t type = (uint32_t)system.f_type;
    bool is_local = type == EXT4_SUPER_MAGIC || type == XFS_TYPE || type == BTRFS_SUPER_MAGIC || type == TMPFS_MAGIC;
    uint32_t found = type == LUSTRE_TYPE ? ON_LUSTRE | LUSTRE_ALIGNMENT
                                         : (is_local ? IS_LOCAL : 0) | (uint32_t)MIN(system.f_bsize, 1 << 29);
    LK_STORE_RELAXED(file_systems[hash % DEVICES], hash << 32 | found);
    return found;
}

void lk_file_take_status(struct lk_file *file, const struct stat *status)
{
    if (!file->modules)
        return;
    uint32_t system = file_system_of(file->name->text, status->st_dev), alignment = system & ~(ON_LUSTRE | IS_LOCAL);
    LK_STORE_RELAXED(file->is_local, system & IS_LOCAL);
    LK_STORE_RELAXED(file->is_on_lustre, (system & ON_LUSTRE) && S_ISREG(status->st_mode));
    LK_STORE_RELAXED(file->name->alignment, (int32_t)alignment);
    LK_STORE_RELAXED(file->is_regular,
                     S_ISREG(status->st_mode) || S_ISBLK(status->st_mode) || LK_LOAD_RELAXED(file->is_folded));
    LK_STORE_RELAXED(file->may_block, S_ISFIFO(status->st_mode) || S_ISCHR(status->st_mode));
    for (struct lk_file_layer *use = __atomic_load_n(&file->layers, __ATOMIC_ACQUIRE); use; use = use->next)
        LK_STORE_RELAXED(use->alignment, alignment ?: 1);
}

void lk_file_rename(struct lk_file *label, const struct lk_file *named)
{
    LK_STORE_RELAXED(label->name->id, named->id);
}

static struct lk_file_layer *find_layer(struct lk_file_layer *first, unsigned layer)
{
    while (first && first->layer != layer)
        first = first->next;
    return first;
}

static struct lk_file_layer *folded_layer(uint8_t layer, uint8_t options)
{
    struct lk_file *file = all_folded();
    lk_lock();
    if (!folded_layers[layer].file)
        folded_layers[layer] = (struct lk_file_layer){
            .name = LK_FOLDED_SERIAL, .layer = layer, .options = options, .alignment = 1, .file = file};
    lk_unlock();
    return &folded_layers[layer];
}

static struct lk_file_layer *add_layer(struct lk_file *file, uint8_t layer, uint8_t options)
{
    if (LK_UNLIKELY(file == &folded_file))
        return folded_layer(layer, options);
    struct lk_file_layer *first = __atomic_load_n(&file->layers, __ATOMIC_ACQUIRE), *added = NULL, *found;
    while (!(found = find_layer(first, layer))) {
        if (!added && !(added = lk_heap_alloc(sizeof *added)))
            return folded_layer(layer, options);
        *added = (struct lk_file_layer){.name = file->name->serial,
                                        .alignment = (uint32_t)LK_LOAD_RELAXED(file->name->alignment) ?: 1,
                                        .layer = layer,
                                        .options = options,
                                        .file = file,
                                        .next = first};
        if (__atomic_compare_exchange_n(&file->layers, &first, added, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return added;
    }
    return found;
}

/* Libraries keep their open files across a fork, and a signal handler may fork in the middle of a call. */
static struct lk_file *in_this_process(struct lk_file *file)
{
    if (LK_LIKELY(file->epoch == (uint32_t)lk_process.unforked->epoch))
        return file;
    struct lk_file *own = file == &folded_file ? all_folded() : find(file->id);
    /* The text lies in the parent's part of the spool, which goes to other processes once the parent has ended. */
    if (!own && lk_name_id(file->name->text) == file->id)
        own = add(file->name->text, file->id, file->modules);
    return own ?: all_folded();
}

struct lk_file_layer *lk_file_layer(struct lk_file *file, const struct lk_layer *layer)
{
    if (!(file->modules & layer->module))
        return NULL;
    uint8_t options = (file->modules & LK_MODULE_HEATMAP ? LK_IN_HEATMAP : 0) |
                      (file->modules & layer->trace_module ? LK_IN_TRACE : 0);
    return add_layer(in_this_process(file), layer->number, options);
}

struct lk_file_layer *lk_file_layer_after_fork(const struct lk_file_layer *inherited)
{
    return add_layer(in_this_process(inherited->file), inherited->layer, inherited->options);
}
