/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Inside the library, a function reports failure by returning a negative errno. The function that
 * knows the cause also records an error message in its thread's buffer, for proc_errmsg(). Callers
 * pass the number up, and lib/api translates it to the public conventions.
 *
 * An expected miss, such as an address without a symbol, is often -ENOENT with no message recorded.
 * The function's comment says so.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <errno.h>

#include "base/macros.h"

/* Records an error message, which may quote error_message(), and evaluates to -`error`. */
#define fail(error, ...)                                                                           \
	({                                                                                         \
		int failure = -(error);                                                            \
		error_record(0, __VA_ARGS__);                                                      \
		failure < 0 ? failure : -EIO;                                                      \
	})

/* Like fail(), for a system call that has just failed. Appends errno's text to the message. */
#define fail_errno(...)                                                                            \
	({                                                                                         \
		int failure = -errno;                                                              \
		error_record(-failure, __VA_ARGS__);                                               \
		failure < 0 ? failure : -EIO;                                                      \
	})

void error_record(int cause, const char *format, ...) PRINTF_LIKE(2, 3);

/* Sets a constant message at the cost of one store, for misses on hot paths. */
void error_set(const char *constant);

const char *error_message(void);

static inline int fail_memory(void)
{
	error_set("out of memory");
	return -ENOMEM;
}

/*
 * A shortage is a failure of the host program's resources: it is out of memory or descriptors, or a
 * lock is unusable after a fork (see lock.h). A shortage says nothing about the input, so it must
 * reach the caller, and must never be cached as "damaged" or "not found".
 */
static inline bool error_is_shortage(int error)
{
	return error == -ENOMEM || error == -EMFILE || error == -ENFILE ||
	       error == -ENOTRECOVERABLE;
}

/*
 * A search may pass over damaged data, which has an answer for nobody. It must not pass over a file
 * that has changed since it was opened, as the right answer may have been in there.
 */
static inline bool error_ends_search(int error)
{
	return error == -ESTALE || error_is_shortage(error);
}

#endif
