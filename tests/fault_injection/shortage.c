/* SPDX-License-Identifier: BSD-2-Clause */
#undef _FORTIFY_SOURCE /* which would define open() itself */

#include "fault_injection/shortage.h"

#include <dirent.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "support/support.h"

/* More than any call of the library holds at once. */
#define AMPLE_DESCRIPTORS 20

/* These run before a sanitizer has set itself up. */
#define EARLY __attribute__((no_sanitize("address", "undefined")))

/* The function that ours hides: a sanitizer's if there is one, or else the C library's. */
#define NEXT(name)                                                                                 \
	({                                                                                         \
		static __typeof__(&(name)) next;                                                   \
		if (next == NULL)                                                                  \
			next = __interceptor_##name != NULL                                        \
				       ? __interceptor_##name                                      \
				       : (__typeof__(next))dlsym(RTLD_NEXT, #name);                \
		next;                                                                              \
	})
#define REPLACED(name) extern __typeof__(name) __interceptor_##name __attribute__((weak))

REPLACED(malloc);
REPLACED(calloc);
REPLACED(realloc);
REPLACED(posix_memalign);
REPLACED(aligned_alloc);
REPLACED(free);
REPLACED(mmap);
REPLACED(munmap);
REPLACED(pthread_create);
REPLACED(pthread_getattr_np);
REPLACED(fork);
REPLACED(openat);
REPLACED(opendir);
REPLACED(scandirat);
REPLACED(socketpair);
REPLACED(fcntl);
REPLACED(syscall);

size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));
int __lsan_is_turned_off(void);

static _Atomic enum shortage_kind current = SHORTAGE_KINDS;
static _Thread_local bool spared;
static atomic_long left;
static atomic_long blocks;
static atomic_long pages;
static struct rlimit usual_limit;
static void *refused_stack[16];
static int refused_depth;

/* The limit is on numbers, so it lies just above the free ones that are granted. */
static void limit_descriptors(long granted)
{
	int limit = 0;
	while (fcntl(limit, F_GETFD) >= 0 || granted-- > 0)
		limit++;
	REQUIRE_OK(getrlimit(RLIMIT_NOFILE, &usual_limit));
	REQUIRE_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit, usual_limit.rlim_max }));
}

void shortage_begin(enum shortage_kind kind, long granted)
{
	backtrace(refused_stack, 1); /* its first call loads a library */
	refused_depth = 0;
	if (kind == DESCRIPTOR_LIMIT)
		limit_descriptors(granted);
	left = granted;
	current = kind;
}

bool shortage_end(void)
{
	if (atomic_exchange(&current, SHORTAGE_KINDS) != DESCRIPTOR_LIMIT)
		return left < 0;
	REQUIRE_OK(setrlimit(RLIMIT_NOFILE, &usual_limit));
	return left < AMPLE_DESCRIPTORS;
}

void shortage_show_refusal(void)
{
	backtrace_symbols_fd(refused_stack, refused_depth, STDERR_FILENO);
}

/* The sweeps count the heap themselves, at every trial. */
int __lsan_is_turned_off(void)
{
	return 1;
}

long shortage_heap_held(void)
{
	return __sanitizer_get_current_allocated_bytes != NULL
		       ? (long)__sanitizer_get_current_allocated_bytes()
		       : blocks;
}

long shortage_pages_held(void)
{
	return pages;
}

EARLY static bool refuses_memory(void)
{
	enum shortage_kind kind = current;
	if ((kind != ONE_ALLOCATION && kind != ALL_ALLOCATIONS) || spared)
		return false;
	long turn = left--;
	if (turn > 0 || (turn < 0 && kind == ONE_ALLOCATION))
		return false;
	if (turn == 0)
		refused_depth = backtrace(refused_stack, COUNT(refused_stack));
	errno = ENOMEM;
	return true;
}

EARLY static bool refuses_descriptor(void)
{
	if (current != ONE_OPEN || left-- != 0)
		return false;
	refused_depth = backtrace(refused_stack, COUNT(refused_stack));
	errno = EMFILE;
	return true;
}

EARLY static void *counted(void *block)
{
	blocks += block != NULL;
	return block;
}

EARLY void *malloc(size_t size)
{
	if (refuses_memory())
		return NULL;
	return counted(NEXT(malloc)(size));
}

EARLY void *calloc(size_t count, size_t size)
{
	return refuses_memory() ? NULL : counted(NEXT(calloc)(count, size));
}

EARLY void *realloc(void *block, size_t size)
{
	if (refuses_memory())
		return NULL;
	void *moved = NEXT(realloc)(block, size);
	blocks -= block != NULL && (moved != NULL || size == 0);
	return counted(moved);
}

EARLY void *reallocarray(void *block, size_t count, size_t size)
{
	size_t total;
	return realloc(block, __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total);
}

EARLY void *aligned_alloc(size_t alignment, size_t size)
{
	return refuses_memory() ? NULL : counted(NEXT(aligned_alloc)(alignment, size));
}

EARLY int posix_memalign(void **block, size_t alignment, size_t size)
{
	int error = refuses_memory() ? ENOMEM : NEXT(posix_memalign)(block, alignment, size);
	blocks += error == 0;
	return error;
}

EARLY void free(void *block)
{
	blocks -= block != NULL;
	NEXT(free)(block);
}

EARLY static long pages_in(size_t size)
{
	return (long)((size + getpagesize() - 1) / getpagesize());
}

EARLY void *mmap(void *addr, size_t size, int protection, int flags, int fd, off_t offset)
{
	if (refuses_memory())
		return MAP_FAILED;
	void *mapped = NEXT(mmap)(addr, size, protection, flags, fd, offset);
	pages += mapped != MAP_FAILED ? pages_in(size) : 0;
	return mapped;
}

EARLY int munmap(void *addr, size_t size)
{
	int result = NEXT(munmap)(addr, size);
	pages -= result == 0 ? pages_in(size) : 0;
	return result;
}

/* This and the next stand for the memory that libc and the kernel take by other ways. */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
		   void *arg)
{
	return refuses_memory() ? EAGAIN : NEXT(pthread_create)(thread, attributes, run, arg);
}

pid_t fork(void)
{
	return refuses_memory() ? -1 : NEXT(fork)();
}

/* ASan calls this as each thread starts, and dies if it fails. */
EARLY int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
	spared = true;
	int error = NEXT(pthread_getattr_np)(thread, attributes);
	spared = false;
	return error;
}

#define MODE_AFTER(flags)                                                                          \
	({                                                                                         \
		va_list args;                                                                      \
		va_start(args, flags);                                                             \
		mode_t mode = (flags) & (O_CREAT | O_TMPFILE) ? va_arg(args, mode_t) : 0;          \
		va_end(args);                                                                      \
		mode;                                                                              \
	})

int openat(int folder, const char *path, int flags, ...)
{
	return refuses_descriptor() ? -1 : NEXT(openat)(folder, path, flags, MODE_AFTER(flags));
}

int open(const char *path, int flags, ...)
{
	return openat(AT_FDCWD, path, flags, MODE_AFTER(flags));
}

DIR *opendir(const char *path)
{
	return refuses_descriptor() ? NULL : NEXT(opendir)(path);
}

int scandirat(int folder, const char *path, struct dirent ***entries,
	      int (*filter)(const struct dirent *),
	      int (*compare)(const struct dirent **, const struct dirent **))
{
	return refuses_descriptor() ? -1 : NEXT(scandirat)(folder, path, entries, filter, compare);
}

int socketpair(int domain, int type, int protocol, int pair[2])
{
	return refuses_descriptor() ? -1 : NEXT(socketpair)(domain, type, protocol, pair);
}

int fcntl(int fd, int command, ...)
{
	va_list args;
	va_start(args, command);
	long argument = va_arg(args, long);
	va_end(args);
	if (command == F_DUPFD_CLOEXEC && refuses_descriptor())
		return -1;
	return NEXT(fcntl)(fd, command, argument);
}

EARLY long syscall(long number, ...)
{
	long words[6];
	va_list args;
	va_start(args, number);
	for (size_t i = 0; i < COUNT(words); i++)
		words[i] = va_arg(args, long);
	va_end(args);
	if ((number == SYS_openat2 || number == SYS_pidfd_open) && refuses_descriptor())
		return -1;
	return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
