/*
 * The launcher starts spawned processes, with its own environment. If the run began below the launcher, as in
 * `mpirun lekha-run app`, that environment lacks our variables, and MPI has no portable way to add any. So the root
 * asks for lekha-spawn in place of each command; see util/cmd/internal/lekha-spawn.c.
 *
 * Under Hydra it always does. In MPICH 5, nothing there tells one spawned world from another or from its
 * parents, so lekha-spawn also hands down a number for the launch. It always does under Open MPI 5 too, whose
 * launcher forwards variables to other hosts only for the ranks that it starts first.
 */
#include "modules/mpi/abi/spawn.h"

#include "core/spool/spool.h"
#include "job/plan.h"
#include "modules/mpi/abi/awaited.h"
#include "modules/mpi/spawn_command.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* The arguments of a spawn that only the root gives, with one element for each command. */
struct commands {
    int count;
    char **programs, ***arguments;
    MPI_Info *infos;
};

/* Returns `value`, which has MPI_MAX_INFO_VAL + 1 bytes, or NULL if the key is not set. */
static const char *info_value(MPI_Info info, const char *key, char *value)
{
    int is_set = false;
    if (info && info != MPI_INFO_NULL)
        LK_PMPI(Info_get)(info, key, MPI_MAX_INFO_VAL, value, &is_set);
    return is_set ? value : NULL;
}

/* Changes the command at `index` to go through lekha-spawn. Returns false, and changes nothing, if it cannot. */
static bool redirect(struct commands *commands, int index, uint64_t launch)
{
    char folder[MPI_MAX_INFO_VAL + 1], value[MPI_MAX_INFO_VAL + 1];
    MPI_Info info = commands->infos[index];
    struct lk_spawn_request request = {commands->programs[index], commands->arguments[index],
                                       .working_folder = info_value(info, "wdir", folder), .launch = launch};
#ifdef OPEN_MPI
    request.searches_working_folder = true;
    /* Open MPI would copy lekha-spawn to the other nodes in place of the program. */
    if (info_value(info, "ompi_preload_binary", value))
        return false;
#else
    request.program_folder = info_value(info, "path", value);
#endif
    char **words = request.program ? lk_spawn_command(&request) : NULL;
    if (!words)
        return false;
    /* Hydra would put that folder before lekha-spawn's path too. */
    if (request.program_folder) {
        LK_PMPI(Info_dup)(info, &commands->infos[index]);
        LK_PMPI(Info_delete)(commands->infos[index], "path");
    }
    commands->programs[index] = words[0];
    commands->arguments[index] = words + 1;
    return true;
}

static bool must_redirect(int root, MPI_Comm comm)
{
    int rank = -1;
#ifdef OPEN_MPI
    if (lk_run.ancestry.includes_launcher && !lk_variable("PRTE_LAUNCHED"))
        return false;
#endif
    if (!lk_is_recording() || !comm || comm == MPI_COMM_NULL)
        return false;
    return LK_PMPI(Comm_rank)(comm, &rank) == MPI_SUCCESS && rank == root;
}

/* `changed` gets a copy of `given`, redirected where possible. Returns a program that was not redirected, or NULL. */
static const char *redirect_all(const struct commands *given, struct commands *changed)
{
    size_t count = (size_t)given->count;
    char **programs = calloc(count, sizeof(char *) + sizeof(char **) + sizeof(MPI_Info));
    const char *left_out = NULL;
    uint64_t launch = lk_run_unique_number(&lk_run);
    if (!programs)
        return given->programs[0];
    *changed =
        (struct commands){given->count, programs, (char ***)(programs + count), (MPI_Info *)(programs + 2 * count)};
    for (int i = 0; i < given->count; i++) {
        static char *no_arguments[] = {NULL};
        changed->programs[i] = given->programs[i];
        changed->arguments[i] = given->arguments && given->arguments[i] ? given->arguments[i] : no_arguments;
        changed->infos[i] = given->infos[i];
        if (!redirect(changed, i, launch))
            left_out = given->programs[i];
    }
    return left_out;
}

static void free_copy(const struct commands *given, struct commands *changed)
{
    for (int i = 0; i < changed->count; i++) {
        if (changed->programs[i] != given->programs[i])
            free(changed->arguments[i] - 1);
        if (changed->infos[i] != given->infos[i])
            LK_PMPI(Info_free)(&changed->infos[i]);
    }
    free(changed->programs);
}

struct spawn {
    struct lk_mpi_call call;
    struct commands given, changed; /* The second has a count of 0 if the call is passed on as it is. */
    const char *left_out;
};

LK_INLINE void begin_spawn(struct spawn *spawn, int root, MPI_Comm comm)
{
    int saved_errno = errno;
    lk_mpi_call_begin(&spawn->call);
    if (must_redirect(root, comm) && spawn->given.count > 0 && spawn->given.programs && spawn->given.infos)
        spawn->left_out = redirect_all(&spawn->given, &spawn->changed);
    lk_mpi_await_comm(&spawn->call, comm);
    errno = saved_errno;
    lk_mpi_call_start(&spawn->call);
}

static int end_spawn(struct spawn *spawn, int result, const MPI_Comm *made)
{
    int saved_errno = errno;
    lk_span_end(&spawn->call.span);
    if (spawn->call.site)
        lk_mpi_count_call(&spawn->call, 0);
    else
        lk_library_call_end(&spawn->call.in_flight, spawn->call.span.end, 0);
    if (result == MPI_SUCCESS)
        lk_mpi_comm_joined(*made);
    if (result == MPI_SUCCESS && spawn->left_out) {
        char text[400];
        snprintf(text, sizeof text, "the spawned processes of %.200s %s", spawn->left_out,
                 lk_run.ancestry.includes_launcher
                     ? "may be shown as ranks of their parents' job, as lekha could not give them a number of their own"
                     : "are not recorded, as lekha could not pass the run on to them; put lekha-run before mpirun");
        lk_spool_notice("unprofiled", text);
    }
    free_copy(&spawn->given, &spawn->changed);
    errno = saved_errno;
    return lk_mpi_call_end(result);
}

int lk_mpi_wrap_spawn(const char *command, char **arguments, int count, MPI_Info info, int root, MPI_Comm comm,
                      MPI_Comm *made, int *errors)
{
    struct spawn spawn = {.given = {1, (char **)&command, &arguments, &info}};
    begin_spawn(&spawn, root, comm);
    const struct commands *used = spawn.changed.count ? &spawn.changed : &spawn.given;
    typeof(&MPI_Comm_spawn) next = spawn.call.next;
    return end_spawn(&spawn, next(*used->programs, *used->arguments, count, *used->infos, root, comm, made, errors),
                     made);
}

int lk_mpi_wrap_spawn_multiple(int count, char **commands, char ***arguments, const int *counts, const MPI_Info *infos,
                               int root, MPI_Comm comm, MPI_Comm *made, int *errors)
{
    struct spawn spawn = {.given = {count, commands, arguments, (MPI_Info *)infos}};
    begin_spawn(&spawn, root, comm);
    const struct commands *used = spawn.changed.count ? &spawn.changed : &spawn.given;
    typeof(&MPI_Comm_spawn_multiple) next = spawn.call.next;
    return end_spawn(&spawn,
                     next(count, used->programs, used->arguments, counts, used->infos, root, comm, made, errors), made);
}
