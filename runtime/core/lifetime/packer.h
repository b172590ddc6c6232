/* Running lekha-pack. It is a program of its own, so that no compressor or allocator enters the profiled one. */
#ifndef LK_CORE_LIFETIME_PACKER_H
#define LK_CORE_LIFETIME_PACKER_H

#include <stdbool.h>

/*
 * Runs lekha-pack on the spool with up to three more arguments, which NULL ends, and returns its exit status.
 * The program gets no SIGCHLD for it, and its wait calls do not see it.
 */
int lk_run_packer(const char *const *arguments);

/* The same for any of the commands that lie beside lekha-pack. */
int lk_run_helper(const char *command, const char *const *arguments);

/*
 * Call it before the process gives up its means to run the packer, as a seccomp filter may. If no ancestor could write
 * the log instead, this writes it as it stands, and leaves a process outside the sandbox to write it again at the end.
 */
void lk_packer_prepare_for_sandbox(void);

/* The same before an exec of a program that will not join the run, and so will not write the log. */
void lk_packer_prepare_for_unrecorded_program(void);

/* Call it before recording a place in a binary, which only the dynamically linked packer can turn into a name. */
void lk_packer_note_code_addresses(void);

/* Has the log written, as the last act of the run's last process. All signals must be blocked. */
void lk_pack_at_exit(void);

#endif
