/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * lib/base is the C toolkit that every other folder uses. It knows nothing of ELF or processes.
 *
 *   macros.h    arithmetic, and cleanup at the end of a scope (this file)
 *   error.h     how failures are reported; log.h has the debug log
 *   cursor.h    bounds-checked parsing of untrusted bytes; leb128.h adds DWARF's numbers
 *   vector.h    growing arrays; registry.h has a hash set, spans.h nested address ranges
 *   arena.h     memory for strings; pages.h has large blocks
 *   fork.h      surviving the host's forks, and the global lock; lock.h has the other locks
 *   readers.h   freeing data that threads read without a lock
 *   text.h, io.h, clock.h, thread.h, deflated.h   small helpers over libc and zlib
 *
 * These words are used in every folder:
 *
 *   host       the process that links this library; a "host path" is one as that process sees it
 *   client     the host's own code, which calls us
 *   target     what the client looks at: a process, a core file, or an ELF file that is not run
 *   handle     a client's `struct proc_handle` on one target
 *   shortage   a failure for lack of memory or descriptors; see error_is_shortage()
 */
#ifndef BASE_MACROS_H
#define BASE_MACROS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN, MAX */
#include <unistd.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))

#define LIKELY(condition)   __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE  __attribute__((noinline))

/*
 * Marks a function that only prefetches. gcc sees no effect in such a function, and deletes the
 * calls unless it is inlined first.
 */
#define PREFETCHER static ALWAYS_INLINE
#define CACHE_LINE ((size_t)64)

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* -1, 0 or 1, for qsort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Whether [offset, offset + size) lies within `limit` bytes, with no overflow. */
static inline bool fits(uint64_t offset, uint64_t size, uint64_t limit)
{
	return offset <= limit && size <= limit - offset;
}

/* `alignment` is a power of two. */
static inline uint64_t align_down(uint64_t value, uint64_t alignment)
{
	return value & ~(alignment - 1);
}

static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return align_down(value + alignment - 1, alignment);
}

/* How many bits it takes to write `value`. */
static inline unsigned bit_width(uint64_t value)
{
	return value != 0 ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE	  CLEANUP(cleanup_free)
#define AUTO_CLOSE	  CLEANUP(cleanup_close)

/* Holds a mutex until the end of the scope. */
#define SCOPED_LOCK(mutex)                                                                         \
	CLEANUP(cleanup_unlock)                                                                    \
	__attribute__((unused)) pthread_mutex_t *held_lock = take_lock(mutex)

/* Moves a pointer out of a variable, so that its cleanup finds NULL. */
#define TAKE(pointer)                                                                              \
	({                                                                                         \
		__auto_type taken = (pointer);                                                     \
		(pointer) = NULL;                                                                  \
		taken;                                                                             \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

static inline void cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

static inline void cleanup_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline pthread_mutex_t *take_lock(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	return mutex;
}

static inline void cleanup_unlock(pthread_mutex_t *const *mutex)
{
	pthread_mutex_unlock(*mutex);
}

#endif
