/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/lockstat/lockstat.h"

#include <errno.h>

/* The kernel's own results for a call that it will start again. */
#define FIRST_RESTART_CODE 512
#define LAST_RESTART_CODE  516

/* A timed wait that the attach has interrupted goes on as restart_syscall. */
int blocks_request(struct proc_trace *trace)
{
	static const char *const names[] = { "futex", "futex_time64", "restart_syscall" };
	const struct proc_syscall_options options = {
		.size = sizeof(options),
		.flags = PROC_SYSCALL_EXIT | PROC_SYSCALL_STACK,
	};
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (proc_trace_add_syscalls(trace, names[i], &options) < 0)
			return -1;
	return 0;
}

static struct proc_wait identify(const struct proc_record *record)
{
	uint64_t args[PROC_MAX_ARGS] = { 0 };
	for (size_t i = 0; i < record->value_count && i < PROC_MAX_ARGS; i++)
		args[i] = record->values[i]->bits;

	struct proc_wait wait;
	if (proc_identify_wait(record->handle, record->syscall.name, args, record->frames,
			       record->frame_count, &wait, sizeof(wait)) != 0)
		exit(complain_of_library());
	return wait;
}

/* Names the innermost frame outside the C library, or else gives NULL. */
static char *describe_waiter(const struct proc_record *record, size_t caller)
{
	struct proc_location location;
	if (caller >= record->frame_count ||
	    proc_symbolize(record->handle, &record->frames[caller], 1, &location,
			   sizeof(location)) != 0 ||
	    location.object == NULL)
		return NULL;
	return location.name != NULL
		       ? must_format("%s`%s", location.object->name, location.demangled)
		       : must_format("%s", location.object->name);
}

static void note_unknown(struct unknown_waits *unknown, const struct proc_record *record,
			 const struct proc_wait *wait)
{
	unknown->count++;
	if (unknown->example == NULL)
		unknown->example = describe_waiter(record, wait->caller);
}

/* Returns NULL unless the thread has waited for a lock. */
static struct row *find_row(struct rows *rows, const struct proc_record *record,
			    const struct proc_wait *wait)
{
	switch (wait->kind) {
	case PROC_WAIT_MUTEX:
	case PROC_WAIT_INTERNAL:
		return rows_find(rows, record, wait->caller, MUTEX_BLOCK, wait->lock_addr);
	case PROC_WAIT_READ:
		return rows_find(rows, record, wait->caller, READ_BLOCK, wait->lock_addr);
	case PROC_WAIT_WRITE:
		return rows_find(rows, record, wait->caller, WRITE_BLOCK, wait->lock_addr);
	default:
		return NULL;
	}
}

static bool was_interrupted(const struct proc_record *record)
{
	return !record->has_result || record->result == -EINTR ||
	       (record->result <= -FIRST_RESTART_CODE && record->result >= -LAST_RESTART_CODE);
}

/*
 * A thread that is woken may lose the lock to another, and wait again. That is the same block if
 * taking the lock would have led to some other futex call in between.
 */
void blocks_on_syscall(struct lockstat *lockstat, const struct proc_record *record)
{
	const struct proc_wait wait = identify(record);
	if (wait.kind == PROC_WAIT_UNKNOWN)
		note_unknown(&lockstat->unknown, record, &wait);

	struct row *row = find_row(&lockstat->rows, record, &wait);
	struct lock_thread *thread = lock_threads_get(&lockstat->threads, record);
	struct block *block = &thread->block;
	if (block->row != row || block->lock_addr != wait.lock_addr) {
		/* A signal handler has run in its midst, or else it is over. */
		block->is_interrupted = false;
		thread_end_block(thread);
	}
	if (row == NULL)
		return;

	*block = (struct block){ row, wait.lock_addr, block->elapsed + record->elapsed,
				 was_interrupted(record) };
	if (!block->is_interrupted && (!wait.wakes_at_unlock || record->result == -ETIMEDOUT))
		thread_end_block(thread);
}
