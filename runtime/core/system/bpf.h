/* An interpreter for seccomp filters, which are programs in classic BPF. */
#ifndef LK_CORE_SYSTEM_BPF_H
#define LK_CORE_SYSTEM_BPF_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>

/* What the filter returns for a system call. A filter that the kernel would reject may give 0, which means "kill". */
uint32_t lk_bpf_run(const struct sock_filter *code, size_t length, const struct seccomp_data *call);

#endif
