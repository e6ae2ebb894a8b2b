/* SPDX-License-Identifier: BSD-2-Clause */
/* Strings in a target, its arguments and its environment. See proc_read_string(3). */
#ifndef LIBPROC_STRINGS_H
#define LIBPROC_STRINGS_H

#include <libproc/library.h>

#ifdef __cplusplus
extern "C" {
#endif

enum proc_string_end {
	PROC_STRING_WHOLE,
	PROC_STRING_TOO_LONG,  /* it goes on beyond the buffer */
	PROC_STRING_UNREADABLE /* it runs into memory that cannot be read */
};

/*
 * Reads at most `size` - 1 characters, terminates them, and returns how many they are. It touches
 * no page beyond the string's end. `end` may be NULL.
 */
ssize_t proc_read_string(struct proc_handle *handle, char *buffer, size_t size, uint64_t addr,
			 enum proc_string_end *end);

/* `string` lasts for the visit only. */
typedef int proc_string_f(void *arg, const char *string);

int proc_visit_args(struct proc_handle *handle, proc_string_f *visit, void *arg);

enum proc_env {
	PROC_ENV_CURRENT, /* what getenv() would search */
	PROC_ENV_INITIAL  /* what the exec passed */
};

/* Each string is NAME=VALUE. */
int proc_visit_env(struct proc_handle *handle, enum proc_env which, proc_string_f *visit,
		   void *arg);

#ifdef __cplusplus
}
#endif

#endif
