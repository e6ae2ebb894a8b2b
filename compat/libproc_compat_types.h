/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The Solaris names that libdtrace's own headers expect from <libproc.h>, which includes this file
 * under the flags of libproc-compat. A consumer's own macros stand. See libproc_compat(3).
 */
#ifndef LIBPROC_COMPAT_TYPES_H
#define LIBPROC_COMPAT_TYPES_H

#include <fcntl.h> /* FreeBSD's wrapper of <libproc.h> has it, and dt_pid.c relies on that */

#ifndef ps_prochandle
#define ps_prochandle proc_handle
#endif

/* With _GNU_SOURCE, <dlfcn.h> has the same typedef. A macro or another type would break it. */
#ifndef Lmid_t
typedef long Lmid_t;
#endif

/* Bits for Psetflags(). They are the caller's own notes, and change nothing. */
#ifndef PR_RLC
#define PR_RLC 1
#endif
#ifndef PR_KLC
#define PR_KLC 2
#endif

#endif
