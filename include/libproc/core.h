/* SPDX-License-Identifier: BSD-2-Clause */
/* Core files. See proc_open_core(3). */
#ifndef LIBPROC_CORE_H
#define LIBPROC_CORE_H

#include <libproc/open.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Opens a core by the kernel or by gcore. Every call that only reads works on the handle. */
struct proc_handle *proc_open_core(const char *path, const struct proc_options *options);

/* A debugger wrote the core. Its signal, if it has one, had only stopped the process so far. */
#define PROC_CORE_BY_DEBUGGER 0x1

struct proc_core_info {
	size_t size;
	const char *command; /* the main thread's name; "" if it is lost */
	const char *args;    /* the start of the command line, with spaces between; or "" */
	int signal;	     /* the fatal signal, or 0 */
	int signal_code;     /* its si_code */
	pid_t sender;	     /* the process that sent it, or 0 */
	unsigned flags;	     /* PROC_CORE_* */
	uint64_t fault_addr; /* its si_addr; PROC_UNKNOWN unless it reports a fault at an address */
	uint64_t file_size;
	uint64_t full_size; /* more than `file_size` if the file is truncated */
};

/* Set `size` first. Fails with ENODATA for a handle that has no core file. */
int proc_get_core_info(struct proc_handle *handle, struct proc_core_info *info);

#ifdef __cplusplus
}
#endif

#endif
