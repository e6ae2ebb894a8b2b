/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Inside the library a failure is a negative errno. The function that knows the cause also leaves a
 * sentence in its thread's buffer; callers pass the number up, and lib/api translates it once.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <errno.h>

#include "base/macros.h"

/* Records a sentence, which may quote error_message(), and gives -`error`. */
#define fail(error, ...)                                                                           \
	({                                                                                         \
		int failure = -(error);                                                            \
		error_record(0, __VA_ARGS__);                                                      \
		failure < 0 ? failure : -EIO;                                                      \
	})

/* The same for a system call that has just failed; errno's text follows the sentence. */
#define fail_errno(...)                                                                            \
	({                                                                                         \
		int failure = -errno;                                                              \
		error_record(-failure, __VA_ARGS__);                                               \
		failure < 0 ? failure : -EIO;                                                      \
	})

void error_record(int cause, const char *format, ...) PRINTF_LIKE(2, 3);

/* Sets a fixed sentence at the cost of one store, for misses on hot paths. */
void error_set(const char *constant);

const char *error_message(void);

static inline int fail_memory(void)
{
	error_set("out of memory");
	return -ENOMEM;
}

/*
 * Whether the host ran short, or has lost a lock to a fork. That says nothing about the input, and
 * must not be remembered.
 */
static inline bool error_is_shortage(int error)
{
	return error == -ENOMEM || error == -EMFILE || error == -ENFILE ||
	       error == -ENOTRECOVERABLE;
}

#endif
