/*
 * Sorts a spool's processes into jobs and gives them ranks. There is one job for each component and each launch of
 * ranked processes. In an MPI launch whose ranks were given no component, each program is one.
 * Unranked processes join the launch of their component if there is just one, but a script that also runs named stages
 * stays a job of its own.
 */
#include "base/clock.h"
#include "base/order.h"
#include "format/hash.h"
#include "formats/spool/spool.h"
#include "query/catalog.h"

#include <inttypes.h>
#include <lekha/version.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define NS_PER_SECOND 1000000000

typedef struct lk_spooled_process *member;

static bool is_ranked(const struct lk_image *image)
{
    return image->head.ranking != LEKHA_RANKED_BY_START && image->head.rank >= 0 && image->head.rank < INT32_MAX;
}

static bool has_called_mpi_init(const struct lk_image *image)
{
    return is_ranked(image) && (image->head.flags & LK_IMAGE_CALLED_MPI_INIT);
}

static uint64_t launch_of(const struct lk_image *image)
{
    return lk_key_pair(lk_name_id(image->component), is_ranked(image) ? image->head.world + 1 : 0);
}

/* For the programs of a launch: with the rank that runs one, or with -1 for its first. */
static uint64_t program_key(const struct lk_image *image, int64_t rank)
{
    return lk_key_pair(launch_of(image), (uint64_t)rank);
}

/* Fills a map from program_key to a hash of the name of the program that called MPI_Init. */
static void find_programs(const member *members, size_t count, struct lk_map *programs)
{
    for (size_t i = 0; i < count; i++) {
        const struct lk_image *image = members[i]->rank_image;
        if (!has_called_mpi_init(image) || *image->component)
            continue;
        size_t length;
        const char *name = lk_program_name(image->command, &length);
        uint64_t program = lk_hash(name, length, 0);
        lk_map_entry(programs, program_key(image, image->head.rank), &program, sizeof program);
        lk_map_entry(programs, program_key(image, -1), &program, sizeof program);
    }
}

/* It is the same on every node. A rank's script and its children go with the program that the rank runs. */
static uint64_t key_of(const struct lk_map *programs, const struct lk_image *image)
{
    const uint64_t *program = LK_MAP_FIND(*programs, uint64_t, program_key(image, image->head.rank))
                                  ?: LK_MAP_FIND(*programs, uint64_t, program_key(image, -1));
    return program ? lk_key_pair(launch_of(image), *program) : launch_of(image);
}

static int by_start(const void *left, const void *right)
{
    const struct lk_spooled_process *a = *(const member *)left, *b = *(const member *)right;
    return LK_COMPARE(a->start_ticks, b->start_ticks) ?: LK_COMPARE(a, b);
}

static int by_job_and_start(const void *left, const void *right)
{
    const struct lk_spooled_process *a = *(const member *)left, *b = *(const member *)right;
    return LK_COMPARE(a->row.job, b->row.job) ?: by_start(left, right);
}

/* Sets row.job of each member, numbering the jobs in order of their start. */
static bool assign_jobs(struct lk_spool *spool, member *members, size_t count)
{
    struct lk_map launches = {0}; /* uint64_t by component: the key of its only launch, or 0 if it has several. */
    struct lk_map programs = {0};
    bool has_named_stages = false;
    find_programs(members, count, &programs);
    for (size_t i = 0; i < count; i++) {
        const struct lk_image *image = members[i]->rank_image;
        has_named_stages |= *image->component != 0;
        uint64_t key = key_of(&programs, image);
        uint64_t *launch =
            is_ranked(image) ? lk_map_entry(&launches, lk_name_id(image->component), &key, sizeof key) : NULL;
        if (launch && *launch != key)
            *launch = 0;
    }
    struct lk_map jobs = {0};
    bool has_memory = !launches.items.failed && !programs.items.failed;
    for (size_t i = 0; has_memory && i < count; i++) {
        const struct lk_image *image = members[i]->rank_image;
        bool may_join = *image->component || !has_named_stages;
        const uint64_t *launch = may_join ? LK_MAP_FIND(launches, uint64_t, lk_name_id(image->component)) : NULL;
        struct lk_spooled_job fresh = {.key = launch && *launch ? *launch : key_of(&programs, image)};
        const struct lk_spooled_job *job = lk_map_entry(&jobs, fresh.key, &fresh, sizeof fresh);
        if ((has_memory = job))
            members[i]->row.job = job - LK_MAP_ITEMS(jobs, struct lk_spooled_job);
    }
    spool->jobs = jobs.items;
    lk_index_free(&jobs.keys);
    lk_map_free(&launches);
    lk_map_free(&programs);
    return has_memory;
}

/* Beside ranked processes, the others are numbered after them, and only if they have records. Returns the ranks. */
static int64_t assign_ranks(const struct lk_spool *spool, member *members, size_t count, struct lk_jobs_row *job)
{
    job->nprocs = 0;
    job->ranking = LEKHA_RANKED_BY_START;
    for (size_t i = 0; i < count; i++) {
        const struct lk_image *image = members[i]->rank_image;
        members[i]->row.process = spool->part ? image->head.rank : (int64_t)i;
        if (is_ranked(image)) {
            members[i]->row.rank = image->head.rank;
            job->nprocs = MAX(job->nprocs, MAX(image->head.rank + 1, MIN(image->head.ranks, INT32_MAX)));
            job->ranking = MAX(job->ranking, MIN(image->head.ranking, LEKHA_RANKED_BY_MPI));
        }
    }
    int64_t ranks = job->nprocs;
    for (size_t i = 0; i < count; i++)
        if (members[i]->row.rank < 0 && (job->ranking == LEKHA_RANKED_BY_START || members[i]->has_records))
            members[i]->row.rank = job->nprocs++;
    return ranks;
}

static int64_t clamped_ns(double ns)
{
    return ns > 0 && ns < 0x1p61 ? (int64_t)ns : 0;
}

static int64_t start_ns(const struct lk_spool *spool, const struct lk_spooled_process *process)
{
    return clamped_ns(lk_process_start_ns(spool, process));
}

static void assign_times(struct lk_spool *spool, member *members, size_t count, struct lk_jobs_row *row)
{
    struct lk_spooled_job *job = &LK_ITEMS(spool->jobs, struct lk_spooled_job)[row->job];
    int64_t step = (int64_t)spool->header.resolution_ns;
    job->end_ns = job->offset_ns = row->job ? start_ns(spool, members[0]) / step * step : 0;
    int64_t origin = MIN(MAX(spool->header.origin_realtime_ns, 0), INT64_MAX / 2) / step * step;
    if (spool->part)
        job->offset_ns = spool->part->start_ns / step * step - origin;
    row->finalized = 1;
    for (size_t i = 0; i < count; i++) {
        struct lk_processes_row *process = &members[i]->row;
        int64_t start = start_ns(spool, members[i]),
                end = MAX(start, clamped_ns(lk_spool_ns(spool, members[i]->end_ticks)));
        process->start = lk_seconds_on_grid((double)(start - job->offset_ns), (double)step);
        process->end = lk_seconds_on_grid((double)(end - job->offset_ns), (double)step);
        if (process->folder_stats >= 0)
            process->folder_stat_time =
                lk_seconds_on_grid((double)members[i]->folder_stat_ticks * spool->ns_per_tick, 1);
        job->end_ns = MAX(job->end_ns, roundup(end, step));
        row->finalized &= process->ending == LEKHA_ENDING_EXIT || process->ending == LEKHA_ENDING_FINALIZE;
        row->finalized &= !lk_spool_process_has_lost_data(spool, members[i]);
    }
    if (spool->part)
        job->end_ns = roundup(spool->part->end_ns, step) - origin;
    row->start_sec = (origin + job->offset_ns) / NS_PER_SECOND;
    row->start_nsec = (origin + job->offset_ns) % NS_PER_SECOND;
    row->end_sec = (origin + job->end_ns) / NS_PER_SECOND;
    row->end_nsec = (origin + job->end_ns) % NS_PER_SECOND;
    row->run_time = (double)(job->end_ns - job->offset_ns) / NS_PER_SECOND;
}

/* The command as the user gave it to lekha-run, if that started the process; else the first that it ran. */
static const char *first_command(const struct lk_spool *spool, const struct lk_map *launchers,
                                 const struct lk_spooled_process *process)
{
    const char **given = LK_MAP_FIND(*launchers, const char *, (uint64_t)process->row.parent_pid);
    if (given)
        return *given;
    if (process->rank_image->head.flags & LK_IMAGE_CALLED_MPI_INIT)
        return process->rank_image->command;
    /* A fork begins with its parent's command. */
    bool is_fork = process->parent != LK_NO_INDEX || !process->image_count;
    return is_fork ? process->row.command : lk_image_at(spool, process->first_image)->command;
}

static bool add_process(struct lekha_log *log, struct lk_spooled_process *process)
{
    const struct lk_spool *spool = log->state;
    struct lk_buffer earlier = {0};
    for (uint32_t i = 0; i + !process->unrecorded_program < process->image_count; i++) {
        const char *command = lk_image_at(spool, process->first_image + i)->command;
        lk_buffer_add(&earlier, "\n", i > 0);
        lk_buffer_add(&earlier, command, strlen(command));
    }
    process->row.earlier_commands = lk_buffer_add(&earlier, "", 1) ? (const char *)earlier.bytes : NULL;
    bool has_memory = !earlier.failed && lk_catalog_add(&log->catalog, LK_TABLE(processes), &process->row);
    process->row.earlier_commands = NULL;
    lk_buffer_free(&earlier);
    return has_memory;
}

static bool add_mounts(struct lekha_log *log, int64_t job)
{
    static const char kernel_types[] =
        " proc sysfs devpts binfmt_misc fusectl debugfs securityfs nfsd rpc_pipefs cgroup "
        "cgroup2 pstore bpf tracefs configfs mqueue autofs nsfs selinuxfs efivarfs rootfs ";
    const struct lk_spool *spool = log->state;
    uint8_t *mounts = LK_ITEMS(spool->files, struct lk_mapped_file)->bytes + spool->header.mounts_at;
    FILE *text = spool->header.mounts_size ? fmemopen(mounts, spool->header.mounts_size, "r") : NULL;
    struct lk_index paths = {0};
    size_t first = LK_CATALOG_COUNT(&log->catalog, mounts);
    bool has_memory = text || !spool->header.mounts_size;
    char line[2 * PATH_MAX], type[64];
    for (struct mntent entry; text && has_memory && getmntent_r(text, &entry, line, sizeof line);) {
        snprintf(type, sizeof type, " %s ", entry.mnt_type);
        if (strstr(kernel_types, type))
            continue;
        size_t known = paths.count;
        ssize_t number = lk_index_add(&paths, lk_name_id(entry.mnt_dir));
        if (number >= 0 && (size_t)number < known) /* A later mount hides an earlier one. */
            has_memory = (LK_CATALOG_ROWS(&log->catalog, mounts)[first + (size_t)number].type =
                              lk_arena_text(&log->catalog.texts, entry.mnt_type, strlen(entry.mnt_type)));
        else
            has_memory = number >= 0 && lk_catalog_add(&log->catalog, LK_TABLE(mounts),
                                                       &(struct lk_mounts_row){job, entry.mnt_dir, entry.mnt_type});
    }
    if (text)
        fclose(text);
    lk_index_free(&paths);
    return has_memory;
}

void lk_spool_key(const struct lk_spool_header *header, char key[LK_SPOOL_KEY_SIZE])
{
    uint64_t file = header->id ? lk_key_pair(header->id, header->generation) : (uint64_t)header->origin_realtime_ns;
    snprintf(key, LK_SPOOL_KEY_SIZE, "%016" PRIx64, lk_key_pair(lk_name_id(header->host), file));
}

/* `mpi_image` is that of one of its MPI ranks, or NULL. */
static bool add_metadata(struct lekha_log *log, int64_t job, int64_t ranks, const struct lk_image *mpi_image)
{
    const struct lk_spool *state = log->state;
    const struct lk_spool_header *header = &state->header;
    char run[20], spool[LK_SPOOL_KEY_SIZE], size[24], world[20];
    snprintf(world, sizeof world, "%016" PRIx64, mpi_image ? lk_key_pair(header->run, mpi_image->head.world) : 0);
    snprintf(size, sizeof size, "%" PRId64, ranks);
    snprintf(run, sizeof run, "%016" PRIx64, header->run);
    lk_spool_key(header, spool);
    const char *const entries[][2] = {
        {"lekha_version", LEKHA_VERSION},
        {"lekha_run", run},
        {"lekha_spool", state->part ? "all" : spool},
        {LEKHA_RANKS_KEY, ranks ? size : NULL},
        {LEKHA_WORLD_KEY, mpi_image ? world : NULL},
        {"shared_reduction", header->flags & LK_SPOOL_NO_REDUCTION ? "off" : NULL},
    };
    for (size_t i = 0; i < LK_COUNT_OF(entries); i++)
        if (entries[i][1] && !lk_catalog_add(&log->catalog, LK_TABLE(metadata),
                                             &(struct lk_metadata_row){job, -1, -1, entries[i][0], entries[i][1]}))
            return false;
    return true;
}

static const struct lk_image *find_mpi_image(const member *members, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (has_called_mpi_init(members[i]->rank_image))
            return members[i]->rank_image;
    return NULL;
}

/* An MPI launcher is no part of its job, but its status is the one that the user saw. The outermost launcher counts. */
static bool add_launcher_ending(struct lekha_log *log, int64_t job, const struct lk_spooled_process *process)
{
    const struct lk_spool *spool = log->state;
    const struct lk_processes_row *launcher = NULL;
    size_t most_steps = LK_ITEM_COUNT(spool->processes, struct lk_spooled_process);
    for (size_t step = 0; step < most_steps && process->parent != LK_NO_INDEX; step++) {
        process = lk_process_at(spool, process->parent);
        if (process->image_count && (lk_last_image(spool, process)->head.flags & LK_IMAGE_STARTS_RANKS))
            launcher = &process->row;
    }
    if (!launcher || launcher->ending_code < 0 ||
        (launcher->ending != LEKHA_ENDING_EXIT && launcher->ending != LEKHA_ENDING_SIGNAL))
        return true;
    char status[24];
    snprintf(status, sizeof status, "%" PRId64,
             launcher->ending == LEKHA_ENDING_EXIT ? launcher->ending_code : -launcher->ending_code);
    return lk_catalog_add_metadata(&log->catalog, job, LK_LAUNCHER_STATUS_KEY, status);
}

static bool add_job(struct lekha_log *log, const struct lk_map *launchers, member *members, size_t count)
{
    struct lk_spool *spool = log->state;
    struct lk_jobs_row job = {
        .job = members[0]->row.job,
        .run = lk_key_pair(spool->header.run, lk_job_of(spool, members[0])->key),
        .command = first_command(spool, launchers, members[0]),
        .uid = spool->header.uid,
        .job_id = spool->header.job_id >= 0 ? spool->header.job_id : members[0]->row.pid,
        .source = "lekha",
        .source_version = "1.0",
    };
    const struct lk_image *mpi_image = find_mpi_image(members, count);
    /* The program that calls MPI_Init names the job, whatever script or wrapper led to it. */
    const char *command = mpi_image ? mpi_image->command : job.command;
    char program[PATH_MAX];
    snprintf(program, sizeof program, "%.*s", (int)strcspn(command, " "), command);
    job.component = *members[0]->rank_image->component ? members[0]->rank_image->component : basename(program);
    int64_t ranks = assign_ranks(spool, members, count, &job);
    assign_times(spool, members, count, &job);
    job.finalized &= !lk_spool_has_lost_data(log);
    bool has_memory = lk_catalog_add(&log->catalog, LK_TABLE(jobs), &job) && add_mounts(log, job.job) &&
                      add_metadata(log, job.job, ranks, mpi_image);
    size_t first_ranked = 0;
    while (first_ranked < count && !is_ranked(members[first_ranked]->rank_image))
        first_ranked++;
    has_memory &= first_ranked == count || add_launcher_ending(log, job.job, members[first_ranked]);
    for (size_t i = 0; has_memory && i < count; i++)
        has_memory = add_process(log, members[i]);
    return has_memory;
}

/* Shells and the like that only led to mpirun are no part of its job, unless one of them has done I/O of its own. */
static size_t keep_members(struct lk_spool *spool, member *members, size_t count)
{
    bool keeps_unranked = !spool->has_mpi_launcher;
    for (size_t i = 0; i < count; i++)
        keeps_unranked |= !members[i]->is_left_out && !is_ranked(members[i]->rank_image) &&
                          (members[i]->has_records || members[i]->unrecorded_program || members[i]->row.lost_calls > 0);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!(members[i]->is_left_out |= !keeps_unranked && !is_ranked(members[i]->rank_image)))
            members[kept++] = members[i];
    return kept;
}

bool lk_spool_fill_catalog(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    member *members = malloc(LK_ITEM_COUNT(spool->processes, struct lk_spooled_process) * sizeof(member) + 1);
    size_t count = 0;
    if (!members)
        return false;
    LK_EACH(struct lk_spooled_process, process, spool->processes)
        members[count++] = process;
    qsort(members, count, sizeof(member), by_start);
    lk_spool_compare_with_kernel(spool, members, count);
    count = keep_members(spool, members, count);
    bool has_memory = assign_jobs(spool, members, count);
    qsort(members, count, sizeof(member), by_job_and_start);
    struct lk_map launchers = {0}; /* Their commands, by pid. */
    LK_EACH(struct lk_image, image, spool->images)
        if (has_memory && (image->head.flags & LK_IMAGE_LAUNCHER))
            has_memory = lk_map_entry(&launchers, (uint64_t)image->head.pid, &image->command, sizeof image->command);
    for (size_t first = 0, end = 0; has_memory && first < count; first = end) {
        while (end < count && members[end]->row.job == members[first]->row.job)
            end++;
        has_memory = add_job(log, &launchers, members + first, end - first);
    }
    lk_map_free(&launchers);
    free(members);
    return has_memory;
}
