/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * glibc's <proc_service.h> on a handle of libproc, so that libthread_db can look at its target.
 * Build with `pkg-config --cflags --libs libproc-service`. See libproc_service(3).
 */
#ifndef LIBPROC_SERVICE_H
#define LIBPROC_SERVICE_H

#include <libproc.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ps_prochandle;

/* Returns what td_ta_new() and the ps_*() calls take. It lasts as long as the handle. */
struct ps_prochandle *ps_from_handle(struct proc_handle *handle);

#ifdef __cplusplus
}
#endif

#endif
