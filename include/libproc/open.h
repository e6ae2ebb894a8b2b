/* SPDX-License-Identifier: BSD-2-Clause */
/* Opening a handle. proc_free() closes it. */
#ifndef LIBPROC_OPEN_H
#define LIBPROC_OPEN_H

#include <libproc/library.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Pin each object, but index it only once it has been asked several questions. */
#define PATTACH_LAZY 0x100

/* Reports a download; `total` is 0 while unknown. A result other than 0 gives the file up. */
typedef int proc_progress_f(void *arg, const char *path, uint64_t done, uint64_t total);

struct proc_options {
	size_t size;
	int flags;		       /* PATTACH_* */
	unsigned debuginfod_seconds;   /* time allowed for downloads; 0 keeps debuginfod off */
	const char *const *debug_dirs; /* searched before /usr/lib/debug; ends with NULL */
	proc_progress_f *progress;
	void *progress_arg;

	const char *sysroot; /* for proc_open_file(), proc_open_core() and proc_open_kernel() */

	/* For proc_open_file() */
	const char *library_path;	    /* in place of LD_LIBRARY_PATH */
	const char *const *extra_libraries; /* as given to dlopen(); ends with NULL */
};

/* proc_attach() and proc_create(), with options. */
struct proc_handle *proc_open_pid(pid_t pid, const struct proc_options *options);
struct proc_handle *proc_open_command(const char *file, char *const *argv, char *const *envp,
				      proc_child_func prepare, void *arg,
				      const struct proc_options *options);

/* Handles without a process: a file and the libraries it would load, or one build's debug data. */
struct proc_handle *proc_open_file(const char *path, const struct proc_options *options);
struct proc_handle *proc_open_build_id(const char *hex, const struct proc_options *options);

/*
 * A handle on the running kernel, with its modules and BPF programs. `vmlinux` may be NULL. Fails
 * with EPERM if its addresses are hidden from this user. Since 1.1.
 */
struct proc_handle *proc_open_kernel(const char *vmlinux, const struct proc_options *options);

/*
 * Says that the caller holds nothing that the handle has lent, so that unloaded objects are freed.
 * No other thread may be in a call on the handle. Since 1.1.
 */
int proc_release_borrowed(struct proc_handle *handle);

#ifdef __cplusplus
}
#endif

#endif
