/* SPDX-License-Identifier: BSD-2-Clause */
/* The library as a whole: its version, errors, log and cache. */
#ifndef LIBPROC_LIBRARY_H
#define LIBPROC_LIBRARY_H

#include <libproc.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An address or offset that is not known. */
#define PROC_UNKNOWN (~(uint64_t)0)

const char *proc_version(void);

/* Explains this thread's last failure in a sentence, which lasts until its next call. */
const char *proc_errmsg(void);

/* The log says which file was chosen for each object, and why others were not. NULL ends it. */
typedef void proc_log_f(void *arg, const char *line);
void proc_set_log(proc_log_f *log, void *arg);

/* Limits the memory kept for objects that no handle uses. Returns the old limit. */
size_t proc_set_cache_limit(size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
