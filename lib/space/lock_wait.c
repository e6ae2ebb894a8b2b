/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/lock_wait.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <string.h>

#include "base/error.h"
#include "object/lock_functions.h"

/* Offsets in the locks. They are the same for every word size. */
#define GLIBC_MUTEX_OWNER  8
#define GLIBC_RWLOCK_STATE 0
#define GLIBC_RWLOCK_PHASE 8  /* before 2.25, where readers wait */
#define GLIBC_RWLOCK_QUEUE 12 /* where writers wait for each other */
#define MUSL_MUTEX_TYPE	   0
#define MUSL_MUTEX_FUTEX   4

/* What glibc expects in those words as it waits. */
#define GLIBC_CONTENDED	  2
#define GLIBC_READ_PHASE  2
#define GLIBC_WRITE_PHASE 3

/* Recursive, error-checking, robust, priority-inheriting: the kinds that record their owner. */
#define MUSL_OWNED_TYPES 0xf

#define FUTEX_COMMAND_LOCK_PI2 13 /* since Linux 5.14 */

struct futex_call {
	uint64_t addr;
	unsigned command;
	uint32_t value;
};

/* The innermost frames of a stack, as far as they lie in one C library. */
struct libc_frames {
	const struct lock_functions *functions;
	bool is_shared; /* so that none of them can be the program's own */
	size_t first;	/* after that of the vDSO, through which i386 makes its calls */
	enum lock_role roles[PROC_WAIT_FRAMES - 1];
	size_t end;
};

static bool inherits_priority(const struct futex_call *call)
{
	return call->command == FUTEX_LOCK_PI || call->command == FUTEX_COMMAND_LOCK_PI2;
}

static bool waits(const struct futex_call *call)
{
	return call->command == FUTEX_WAIT || call->command == FUTEX_WAIT_BITSET ||
	       call->command == FUTEX_WAIT_REQUEUE_PI || inherits_priority(call);
}

static uint64_t lookup_addr(struct proc_addr frame)
{
	return frame.addr - frame.is_return;
}

static bool is_in_vdso(const struct view *view, uint64_t addr)
{
	const struct mapping *mapping = layout_mapping_at(view->layout, addr);
	return mapping != NULL && mapping_is_vdso(mapping);
}

/* Leaves `functions` NULL if the call was not made by a C library. */
static int find_libc_frames(struct view *view, const struct proc_addr *frames, size_t count,
			    struct libc_frames *found)
{
	*found = (struct libc_frames){ .first = count > 0 && is_in_vdso(view, frames[0].addr) };
	if (found->first >= count)
		return 0;

	struct module *module;
	const struct lock_functions *functions;
	int error = view_module_at(view, lookup_addr(frames[found->first]), &module);
	if (error != 0 || module->object == NULL)
		return error_is_shortage(error) ? error : 0;
	error = object_lock_functions(module->object, &functions);
	if (error != 0 || functions->libc == PROC_LIBC_UNKNOWN)
		return error;

	found->functions = functions;
	found->is_shared = !module_is_program(module);
	for (found->end = found->first; found->end < MIN(count, ARRAY_LEN(found->roles));
	     found->end++) {
		/* What a signal has interrupted says nothing of its handler's wait. */
		struct proc_addr frame = frames[found->end];
		if (!module_covers(module, lookup_addr(frame)) ||
		    (found->end > 0 && !frame.is_return))
			break;
		found->roles[found->end] =
			lock_role_at(functions, lookup_addr(frame) - module->info.bias);
	}
	return 0;
}

/* Returns the index of the innermost frame that tells the kind of wait, or `end`. */
static size_t find_waiter(const struct libc_frames *frames)
{
	size_t i = frames->first;
	while (i < frames->end &&
	       (frames->roles[i] == ROLE_NONE || frames->roles[i] == ROLE_MUTEX_HELPER))
		i++;
	return i;
}

/*
 * At the end of a wait for a condition, glibc takes the mutex with a nameless copy of
 * pthread_mutex_lock(). That waits as the original does, and the condition never does so.
 */
static bool retakes_mutex(const struct libc_frames *frames, size_t waiter,
			  const struct futex_call *call)
{
	if (frames->functions->libc != PROC_LIBC_GLIBC || waiter == frames->first)
		return false;
	if (call->command != FUTEX_WAIT)
		return inherits_priority(call);
	if (call->value == GLIBC_CONTENDED)
		return frames->roles[frames->first] == ROLE_MUTEX_HELPER &&
		       waiter > frames->first + 1;
	return (call->value & FUTEX_WAITERS) != 0; /* a robust one */
}

static enum proc_wait_kind kind_of(const struct libc_frames *frames, size_t waiter,
				   const struct futex_call *call)
{
	switch (waiter < frames->end ? frames->roles[waiter] : ROLE_NONE) {
	case ROLE_MUTEX:
		return PROC_WAIT_MUTEX;
	case ROLE_READ:
		return PROC_WAIT_READ;
	case ROLE_WRITE:
		return PROC_WAIT_WRITE;
	case ROLE_INTERNAL:
		return PROC_WAIT_INTERNAL;
	case ROLE_CONDITION:
		return retakes_mutex(frames, waiter, call) ? PROC_WAIT_MUTEX : PROC_WAIT_EVENT;
	case ROLE_EVENT:
		return PROC_WAIT_EVENT;
	case ROLE_ANY_SYSCALL:
		return PROC_WAIT_UNKNOWN;
	default:
		return frames->is_shared ? PROC_WAIT_EVENT : PROC_WAIT_UNKNOWN;
	}
}

/* mtx_lock() calls pthread_mutex_lock(), and so does musl's pthread_cond_wait(). */
static size_t find_caller(const struct libc_frames *frames, size_t waiter)
{
	size_t i = waiter + 1;
	while (i < frames->end &&
	       (frames->roles[i] == frames->roles[waiter] || frames->roles[i] == ROLE_CONDITION))
		i++;
	return i;
}

static void locate_mutex(const struct futex_call *call, struct proc_wait *wait)
{
	/* If the kernel finds a deadlock among PI mutexes, both libraries sleep on a dummy. */
	if (call->value == 0 && !inherits_priority(call))
		return;
	bool is_musl_mutex = wait->libc == PROC_LIBC_MUSL && wait->kind == PROC_WAIT_MUTEX;
	wait->lock_addr = call->addr - (is_musl_mutex ? MUSL_MUTEX_FUTEX : 0);

	/* glibc cannot know whether others wait too, so it leaves the mutex marked as contended. */
	wait->wakes_at_unlock = wait->libc == PROC_LIBC_GLIBC && !inherits_priority(call);
}

static void locate_glibc_rwlock(const struct futex_call *call, struct proc_wait *wait)
{
	uint64_t offset;
	if (wait->kind == PROC_WAIT_READ)
		offset = call->value == GLIBC_WRITE_PHASE ? GLIBC_RWLOCK_PHASE : GLIBC_RWLOCK_STATE;
	else
		offset = call->value == GLIBC_READ_PHASE ? GLIBC_RWLOCK_PHASE : GLIBC_RWLOCK_QUEUE;
	wait->lock_addr = call->addr - offset;
	wait->wakes_at_unlock = offset == GLIBC_RWLOCK_QUEUE;
}

/* These have an inner lock at their start, for which a helper waits. */
static void locate_old_glibc_rwlock(const struct libc_frames *frames, const struct futex_call *call,
				    struct proc_wait *wait)
{
	wait->lock_addr = call->addr;
	if (frames->roles[frames->first] != ROLE_MUTEX_HELPER)
		wait->lock_addr -=
			wait->kind == PROC_WAIT_READ ? GLIBC_RWLOCK_PHASE : GLIBC_RWLOCK_QUEUE;
}

static void locate_lock(const struct libc_frames *frames, const struct futex_call *call,
			struct proc_wait *wait)
{
	if (wait->kind == PROC_WAIT_MUTEX || wait->kind == PROC_WAIT_INTERNAL)
		locate_mutex(call, wait);
	else if (wait->libc == PROC_LIBC_MUSL)
		wait->lock_addr = call->addr;
	else if (frames->functions->has_old_rwlocks)
		locate_old_glibc_rwlock(frames, call, wait);
	else
		locate_glibc_rwlock(call, wait);
}

int lock_wait_identify(struct view *view, const char *syscall, const uint64_t args[PROC_MAX_ARGS],
		       const struct proc_addr *frames, size_t frame_count, struct proc_wait *wait)
{
	*wait = (struct proc_wait){ .lock_addr = PROC_UNKNOWN };
	const struct futex_call call = { args[0], (unsigned)args[1] & (unsigned)FUTEX_CMD_MASK,
					 (uint32_t)args[2] };

	/* After a stop, a timed wait goes on as restart_syscall, with the same registers. */
	bool is_futex = strcmp(syscall, "futex") == 0 || strcmp(syscall, "futex_time64") == 0;
	if (!(is_futex || strcmp(syscall, "restart_syscall") == 0) || !waits(&call))
		return 0;

	struct libc_frames found;
	int error = find_libc_frames(view, frames, frame_count, &found);
	size_t waiter = find_waiter(&found);
	if (error != 0 || (!is_futex && waiter >= found.end))
		return error;

	wait->kind = found.functions != NULL ? kind_of(&found, waiter, &call) : PROC_WAIT_UNKNOWN;
	wait->is_timed = args[3] != 0;
	wait->libc = found.functions != NULL ? found.functions->libc : PROC_LIBC_UNKNOWN;
	wait->caller = waiter < found.end ? find_caller(&found, waiter) : found.first;
	if (wait->kind != PROC_WAIT_UNKNOWN && wait->kind != PROC_WAIT_EVENT)
		locate_lock(&found, &call, wait);
	return 0;
}

/* Returns the id that the process itself has for the owner, or 0. */
static uint32_t recorded_owner(const struct arch *arch, const struct proc_wait *wait,
			       const uint32_t *words)
{
	if (wait->libc == PROC_LIBC_MUSL) {
		bool is_recorded = wait->kind == PROC_WAIT_MUTEX &&
				   (words[MUSL_MUTEX_TYPE / 4] & MUSL_OWNED_TYPES) != 0;
		return is_recorded ? words[MUSL_MUTEX_FUTEX / 4] & FUTEX_TID_MASK : 0;
	}
	if (wait->kind == PROC_WAIT_MUTEX)
		return words[0] != 0 ? words[GLIBC_MUTEX_OWNER / 4] : 0;
	return arch != NULL && arch->glibc_rwlock_writer != 0 ? words[arch->glibc_rwlock_writer / 4]
							      : 0;
}

pid_t lock_wait_owner(const struct view *view, const struct proc_wait *wait)
{
	bool is_rwlock = wait->kind == PROC_WAIT_READ || wait->kind == PROC_WAIT_WRITE;
	if ((wait->kind != PROC_WAIT_MUTEX && !is_rwlock) || wait->lock_addr == PROC_UNKNOWN)
		return 0;

	/* No mutex is smaller than 24 bytes, and no read-write lock than 32. */
	uint32_t words[8] = { 0 };
	struct target *target = space_target(view->space);
	const struct memory memory = target_memory(target, view->layout->word_size);
	if (!memory_read(&memory, wait->lock_addr, words, is_rwlock ? 32 : 24))
		return fail(EFAULT, "cannot read the lock at %#" PRIx64, wait->lock_addr);

	/* Both libraries mark a robust mutex whose owner has died with an id beyond all real ones.
	 */
	uint32_t owner = recorded_owner(view->layout->arch, wait, words);
	return owner != 0 && owner < FUTEX_TID_MASK ? target_outer_tid(target, (pid_t)owner) : 0;
}
