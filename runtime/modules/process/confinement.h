/* The calls by which a program gives up system calls, or the CPU's time stamp counter. */
#ifndef LK_MODULES_PROCESS_CONFINEMENT_H
#define LK_MODULES_PROCESS_CONFINEMENT_H

/* Makes any call of SYS_prctl or SYS_seccomp through `real`, and keeps the runtime within the limits that it sets. */
long lk_confine(long number, const long *arguments, long (*real)(long number, const long *arguments));

#endif
