#include "job/executable.h"

#include "base/system.h"
#include "format/hash.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <paths.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* The oldest glibc in which the runtime loads. Every later one defines this symbol version too. */
#define OLDEST_GLIBC "2.28"

enum { WINDOW_SIZE = 1024, SCRIPT_LINE_MAX = 256, MAX_INTERPRETERS = 6, CACHE_SLOTS = 32 };

enum kind {
    LOADABLE,
    MISSING,
    UNREADABLE,
    STATIC,
    MUSL,
    OTHER_LIBC,
    OLD_GLIBC,
    OTHER_WIDTH,
    OTHER_MACHINE,
    PRIVILEGED
};

/* In a privileged program, glibc's loader passes over a preload that has a slash, and says nothing. */
static const struct {
    enum lk_preload_form form;
    const char *cause;
} outcomes[] = {
    [LOADABLE] = {LK_PRELOAD_PLAIN, NULL},
    [MISSING] = {LK_PRELOAD_GLIBC_ONLY, NULL},
    [UNREADABLE] = {LK_PRELOAD_GLIBC_ONLY, "it did not load the runtime, and its file cannot be read to learn why"},
    [STATIC] = {LK_PRELOAD_GLIBC_ONLY, "it is statically linked"},
    [MUSL] = {LK_PRELOAD_GLIBC_ONLY, "it is linked with musl, and the runtime needs glibc"},
    [OTHER_LIBC] = {LK_PRELOAD_NONE, "its loader is not that of glibc, which the runtime needs"},
    [OLD_GLIBC] = {LK_PRELOAD_NONE, "its glibc is older than " OLDEST_GLIBC ", which the runtime needs"},
    [OTHER_WIDTH] = {LK_PRELOAD_NONE, "it is a 32-bit program"},
    [OTHER_MACHINE] = {LK_PRELOAD_NONE, "it is built for another architecture"},
    [PRIVILEGED] = {LK_PRELOAD_PLAIN, "it runs setuid, setgid or with capabilities, so its loader ignores preloads"},
};

/* The linker's name for the ELF header of the runtime, or of lekha-run. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

static struct {
    const char *path;
    uint64_t identity;
} own_loader;

/* The identities of programs that name our own loader and have no privileges, so that they are read only once. */
static uint64_t ordinary_programs[CACHE_SLOTS];

/* One file on the way from a script to the program that runs it. */
struct file {
    const char *path;
    int fd;
    uint64_t window_at, window_size;
    char window[WINDOW_SIZE];
    enum kind kind;
    bool is_script, has_capabilities;
    char interpreter[WINDOW_SIZE]; /* That of a script, or a program's loader; else empty. */
};

static uint64_t identity_of(const struct stat *status)
{
    const uint64_t words[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size,
                              (uint64_t)status->st_ctim.tv_sec, (uint64_t)status->st_ctim.tv_nsec};
    return lk_hash(words, sizeof words, 0) | 1;
}

void lk_executable_note_own_loader(void)
{
    struct stat status;
    const struct link_map *object = _r_debug.r_map;
    while (object && object->l_addr != _r_debug.r_ldbase)
        object = object->l_next;
    if (object && LK_SYS(newfstatat, AT_FDCWD, object->l_name, &status, 0) == 0) {
        own_loader.path = object->l_name;
        own_loader.identity = identity_of(&status);
    }
}

const char *lk_executable_search_path(void)
{
    return getenv("PATH") ?: "/bin:/usr/bin";
}

static const char *last_component(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_named(const char *path, const char *prefix)
{
    return strncmp(last_component(path), prefix, strlen(prefix)) == 0;
}

static bool is_glibc_loader(const char *path)
{
    return is_named(path, "ld-linux") || is_named(path, "ld64.so") || is_named(path, "ld-2.") ||
           is_named(path, "ld-lsb") || is_named(path, "ld.so");
}

/* Copies bytes of the file; false if it has none there. For most programs the first window is the only read. */
static bool read_at(struct file *file, uint64_t at, void *bytes, size_t size)
{
    if (at < file->window_at || at - file->window_at > file->window_size ||
        size > file->window_size - (at - file->window_at)) {
        long got = LK_SYS(pread64, file->fd, file->window, sizeof file->window, at);
        file->window_at = at;
        file->window_size = (uint64_t)MAX(got, 0);
        if (size > file->window_size)
            return false;
    }
    memcpy(bytes, file->window + (at - file->window_at), size);
    return true;
}

static void read_script_line(struct file *file)
{
    char *line = file->window;
    line[MIN(file->window_size, SCRIPT_LINE_MAX)] = '\0';
    const char *name = line + strlen("#!") + strspn(line + strlen("#!"), " \t");
    *(char *)mempcpy(file->interpreter, name, strcspn(name, " \t\n")) = '\0';
}

static bool is_static_32(struct file *file)
{
    Elf32_Ehdr header;
    Elf32_Phdr segment;
    if (!read_at(file, 0, &header, sizeof header))
        return false;
    for (size_t i = 0; i < header.e_phnum; i++)
        if (!read_at(file, header.e_phoff + i * sizeof segment, &segment, sizeof segment) ||
            segment.p_type == PT_INTERP)
            return false;
    return true;
}

/* LOADABLE here means that the file names a loader, which decides. */
static enum kind read_elf(struct file *file, const ElfW(Ehdr) * header)
{
    if (header->e_ident[EI_DATA] != own_header.e_ident[EI_DATA])
        return OTHER_MACHINE;
    if (header->e_ident[EI_CLASS] != own_header.e_ident[EI_CLASS])
        return is_static_32(file) && !is_glibc_loader(file->path) ? STATIC : OTHER_WIDTH;
    if (header->e_machine != own_header.e_machine)
        return OTHER_MACHINE;
    for (size_t i = 0; i < header->e_phnum; i++) {
        ElfW(Phdr) segment;
        if (!read_at(file, header->e_phoff + i * sizeof segment, &segment, sizeof segment))
            return UNREADABLE;
        if (segment.p_type != PT_INTERP)
            continue;
        if (segment.p_filesz >= WINDOW_SIZE || !read_at(file, segment.p_offset, file->interpreter, segment.p_filesz))
            return UNREADABLE;
        file->interpreter[segment.p_filesz] = '\0';
        return LOADABLE;
    }
    return STATIC;
}

static long read_file(void *argument)
{
    struct file *file = argument;
    if ((file->fd = lk_sys_open(file->path, O_RDONLY | O_NONBLOCK)) < 0)
        return file->fd;
    ElfW(Ehdr) header;
    file->window_at = file->window_size = 0;
    *file->interpreter = '\0';
    file->is_script = !read_at(file, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0;
    if (!file->is_script) {
        file->kind = read_elf(file, &header);
        file->has_capabilities = LK_SYS(fgetxattr, file->fd, "security.capability", NULL, 0) > 0;
    } else if (file->window_size > strlen("#!") && memcmp(file->window, "#!", strlen("#!")) == 0) {
        read_script_line(file);
    }
    /* execvp and the shells give a file of no known format to sh. */
    if (file->is_script && !*file->interpreter)
        stpcpy(file->interpreter, _PATH_BSHELL);
    LK_SYS(close, file->fd);
    return 0;
}

/* Returns 1 if the libc at that path is too old. Its symbol versions are among the strings near its start. */
static long is_old_libc(void *path)
{
    enum { SEARCHED_BYTES = 1 << 20 };
    static const char version[] = "GLIBC_" OLDEST_GLIBC;
    struct stat status;
    int fd = lk_sys_open(path, O_RDONLY | O_NONBLOCK);
    if (fd < 0)
        return fd;
    size_t size = LK_SYS(fstat, fd, &status) == 0 ? (size_t)MIN(status.st_size, SEARCHED_BYTES) : 0;
    long start = LK_SYS(mmap, NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    LK_SYS(close, fd);
    if (start < 0)
        return start;
    bool is_old = !memmem((void *)start, size, version, sizeof version);
    LK_SYS(munmap, start, size);
    return is_old;
}

/* libc lies beside the file to which the loader's name leads. Not inlined, to keep the usual path's stack small. */
static __attribute__((noinline)) bool has_old_libc(const char *loader)
{
    char path[PATH_MAX + sizeof "libc.so.6"];
    stpcpy(lk_follow_links(loader, path), "libc.so.6");
    return lk_with_private_descriptors(is_old_libc, path) == 1;
}

static enum kind kind_of_loader(const char *loader)
{
    struct stat status;
    long result = LK_SYS(newfstatat, AT_FDCWD, loader, &status, 0);
    if (result < 0)
        return result == -ENOENT ? MISSING : UNREADABLE;
    if (identity_of(&status) == own_loader.identity)
        return LOADABLE;
    if (is_named(loader, "ld-musl") || is_named(loader, "libc.so"))
        return MUSL;
    return !is_glibc_loader(loader) ? OTHER_LIBC : has_old_libc(loader) ? OLD_GLIBC : LOADABLE;
}

static bool gains_privileges(const struct stat *status, bool has_capabilities)
{
    return ((status->st_mode & S_ISUID) && status->st_uid != LK_SYS(getuid, 0)) ||
           ((status->st_mode & S_ISGID) && status->st_gid != LK_SYS(getgid, 0)) ||
           (has_capabilities && LK_SYS(getuid, 0) != 0);
}

static enum kind kind_of_program(const struct file *file, const struct stat *status)
{
    /* A loader that is run as a program names no loader, and yet heeds the preload. */
    if (file->kind == STATIC && is_glibc_loader(file->path))
        return kind_of_loader(file->path);
    if (file->kind != LOADABLE)
        return file->kind;
    enum kind kind = kind_of_loader(file->interpreter);
    if (kind == LOADABLE && gains_privileges(status, file->has_capabilities))
        return PRIVILEGED;
    uint64_t identity = identity_of(status);
    if (own_loader.path && strcmp(file->interpreter, own_loader.path) == 0 && !file->has_capabilities &&
        !(status->st_mode & (S_ISUID | S_ISGID)))
        __atomic_store_n(&ordinary_programs[(identity >> 1) % CACHE_SLOTS], identity, __ATOMIC_RELAXED);
    return kind;
}

/* Follows the interpreters of scripts, as the kernel will. */
static enum kind kind_of_file(const struct lk_executable *executable, const char *path)
{
    char script_interpreter[SCRIPT_LINE_MAX];
    struct file file;
    file.path = path;
    for (int depth = 0; depth < MAX_INTERPRETERS; depth++) {
        struct stat status;
        long result = LK_SYS(newfstatat, AT_FDCWD, file.path, &status, 0);
        if (result == -EPERM) /* A seccomp filter's doing. */
            return UNREADABLE;
        if (result < 0 || !S_ISREG(status.st_mode) || !(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
            return MISSING;
        /* The search passes over a file that only others may run. */
        if (!(status.st_mode & S_IXOTH) && LK_SYS(faccessat, AT_FDCWD, file.path, X_OK) == -EACCES)
            return MISSING;
        uint64_t identity = identity_of(&status);
        if (__atomic_load_n(&ordinary_programs[(identity >> 1) % CACHE_SLOTS], __ATOMIC_RELAXED) == identity)
            return kind_of_loader(own_loader.path);
        if (executable->run_privately(read_file, &file) < 0)
            return gains_privileges(&status, false) ? PRIVILEGED : UNREADABLE;
        if (!file.is_script)
            return kind_of_program(&file, &status);
        file.path = memcpy(script_interpreter, file.interpreter, strlen(file.interpreter) + 1);
    }
    return MISSING;
}

/* The file in the folder that the first `length` bytes of `folder` name. No bytes mean the working directory. */
static enum kind kind_in_folder(const struct lk_executable *executable, const char *folder, size_t length)
{
    const char *name = executable->path;
    const char *base = executable->folder && *(length ? folder : name) != '/' ? executable->folder : "";
    size_t size = strlen(base) + length + strlen(name) + sizeof "//";
    if (size > PATH_MAX + sizeof "//")
        return MISSING;
    char path[size], *end = stpcpy(stpcpy(path, base), *base && *name ? "/" : "");
    stpcpy(stpcpy(mempcpy(end, folder, length), length ? "/" : ""), name);
    return kind_of_file(executable, path);
}

static enum kind kind_of_executable(const struct lk_executable *executable)
{
    const char *folder = executable->search_path && !strchr(executable->path, '/') ? executable->search_path : "";
    for (size_t length;; folder += length + 1) {
        length = strcspn(folder, ":");
        enum kind kind = kind_in_folder(executable, folder, length);
        if (kind != MISSING || !folder[length])
            return kind;
    }
}

/* glibc's loader reads this link to learn $ORIGIN, and complains if it cannot. */
static bool can_find_origin(void)
{
    char first;
#ifdef SYS_readlink
    return LK_SYS(readlink, "/proc/self/exe", &first, 1) > 0;
#else
    return LK_SYS(readlinkat, AT_FDCWD, "/proc/self/exe", &first, 1) > 0;
#endif
}

bool lk_executable_check(const struct lk_executable *executable, struct lk_preload *preload)
{
    enum kind kind = kind_of_executable(executable);
    if (kind == LOADABLE && (LK_SYS(getuid, 0) != LK_SYS(geteuid, 0) || LK_SYS(getgid, 0) != LK_SYS(getegid, 0)))
        kind = PRIVILEGED;
    preload->form = outcomes[kind].form;
    preload->cause = outcomes[kind].cause;
    if (preload->form == LK_PRELOAD_GLIBC_ONLY && !can_find_origin())
        preload->form = LK_PRELOAD_NONE;
    /* access() judges by the real user and drops capabilities, as the exec will. */
    long result = preload->form == LK_PRELOAD_NONE ? 0 : LK_SYS(faccessat, AT_FDCWD, preload->library, R_OK);
    struct stat status;
    if (result == -EPERM) /* Many seccomp filters allow stat and not access. */
        result = LK_SYS(newfstatat, AT_FDCWD, preload->library, &status, 0);
    if (result < 0) {
        preload->form = LK_PRELOAD_NONE;
        preload->cause = result == -EACCES  ? "its user may not read liblekha.so"
                         : result == -EPERM ? LK_CAUSE_SANDBOX
                                            : "liblekha.so is not at the same path in its container or root folder";
    }
    return kind != MISSING;
}
