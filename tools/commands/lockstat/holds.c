/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A hold lasts from the return of a function that locks to the entry of one that unlocks. These
 * functions call each other, so one act can give several records. An outer call is known by its
 * having started before the inner one returned.
 */
#include "commands/lockstat/lockstat.h"

#include <errno.h>

/* A thread that seems to hold more has freed some without unlocking them. */
#define MAX_HOLDS 4096

enum act {
	LOCKS_MUTEX,
	LOCKS_FOR_READING,
	LOCKS_FOR_WRITING,
	UNLOCKS,
	WAITS_FOR_CONDITION /* which unlocks its second argument, and locks it again */
};

/* mtx_unlock() and cnd_wait() always call one of these. 64 is for 32-bit programs' wider time_t. */
static struct function {
	const char *name;
	enum act act;
} functions[] = {
	{ "pthread_mutex_lock", LOCKS_MUTEX },
	{ "pthread_mutex_trylock", LOCKS_MUTEX },
	{ "pthread_mutex_timedlock", LOCKS_MUTEX },
	{ "pthread_mutex_clocklock", LOCKS_MUTEX },
	{ "__pthread_mutex_timedlock64", LOCKS_MUTEX },
	{ "__pthread_mutex_clocklock64", LOCKS_MUTEX },
	{ "mtx_lock", LOCKS_MUTEX },
	{ "mtx_trylock", LOCKS_MUTEX },
	{ "pthread_rwlock_rdlock", LOCKS_FOR_READING },
	{ "pthread_rwlock_tryrdlock", LOCKS_FOR_READING },
	{ "pthread_rwlock_timedrdlock", LOCKS_FOR_READING },
	{ "pthread_rwlock_clockrdlock", LOCKS_FOR_READING },
	{ "__pthread_rwlock_timedrdlock64", LOCKS_FOR_READING },
	{ "__pthread_rwlock_clockrdlock64", LOCKS_FOR_READING },
	{ "pthread_rwlock_wrlock", LOCKS_FOR_WRITING },
	{ "pthread_rwlock_trywrlock", LOCKS_FOR_WRITING },
	{ "pthread_rwlock_timedwrlock", LOCKS_FOR_WRITING },
	{ "pthread_rwlock_clockwrlock", LOCKS_FOR_WRITING },
	{ "__pthread_rwlock_timedwrlock64", LOCKS_FOR_WRITING },
	{ "__pthread_rwlock_clockwrlock64", LOCKS_FOR_WRITING },
	{ "pthread_mutex_unlock", UNLOCKS },
	{ "pthread_rwlock_unlock", UNLOCKS },
	{ "pthread_cond_wait", WAITS_FOR_CONDITION },
	{ "pthread_cond_timedwait", WAITS_FOR_CONDITION },
	{ "pthread_cond_clockwait", WAITS_FOR_CONDITION },
	{ "__pthread_cond_timedwait64", WAITS_FOR_CONDITION },
	{ "__pthread_cond_clockwait64", WAITS_FOR_CONDITION },
};

static int add_probe(struct proc_trace *trace, struct function *function, const char *place,
		     bool with_stack)
{
	static const enum proc_value_type types[] = { PROC_VALUE_HEX, PROC_VALUE_HEX };
	const struct proc_probe_options options = {
		.size = sizeof(options),
		.flags = PROC_PROBE_OPTIONAL | (with_stack ? PROC_PROBE_STACK : 0),
		.types = types,
		.type_count = ARRAY_LEN(types),
		.cookie = function,
	};
	AUTO_FREE char *probe = must_format("%s:%s", function->name, place);
	return proc_trace_add_probe(trace, probe, &options);
}

/* An unlock is seen at its return too, as it may fail. */
int holds_request(struct proc_trace *trace)
{
	for (size_t i = 0; i < ARRAY_LEN(functions); i++) {
		struct function *function = &functions[i];
		if (add_probe(trace, function, "return", function->act != UNLOCKS) != 0 ||
		    (function->act == WAITS_FOR_CONDITION &&
		     add_probe(trace, function, "entry", false) != 0))
			return -1;
	}
	return 0;
}

static struct hold *find_hold(const struct lock_thread *thread, uint64_t lock_addr)
{
	for (size_t i = thread->hold_count; i > 0; i--)
		if (thread->holds[i - 1].lock_addr == lock_addr)
			return &thread->holds[i - 1];
	return NULL;
}

static uint64_t entry_time(const struct proc_record *record)
{
	return record->time - record->elapsed;
}

static struct hold *add_hold(struct lock_thread *thread, uint64_t time)
{
	if (thread->hold_count == MAX_HOLDS)
		thread_end_hold(thread, thread->holds, time, false);
	if (thread->hold_count == thread->hold_capacity) {
		thread->hold_capacity = 2 * thread->hold_capacity + 4;
		thread->holds = must(
			reallocarray(thread->holds, thread->hold_capacity, sizeof(struct hold)));
	}
	return &thread->holds[thread->hold_count++];
}

static void take(struct rows *rows, struct lock_thread *thread, const struct proc_record *record,
		 enum row_kind kind, uint64_t lock_addr)
{
	struct hold *hold = find_hold(thread, lock_addr);
	if (hold == NULL) {
		hold = add_hold(thread, record->time);
		*hold = (struct hold){ .row = rows_find(rows, record, 0, kind, lock_addr),
				       .lock_addr = lock_addr,
				       .since = record->time };
	}
	if (hold->last_taken <= entry_time(record))
		hold->depth++;
	hold->last_taken = record->time;
}

/* Returns false if the thread is not known to hold the lock. */
static bool release(struct lock_thread *thread, uint64_t lock_addr, uint64_t time)
{
	struct hold *hold = find_hold(thread, lock_addr);
	if (hold == NULL || hold->since > time)
		return false;
	if (--hold->depth == 0)
		thread_end_hold(thread, hold, time, true);
	return true;
}

/* Some programs have one thread lock a mutex, and another unlock it. */
static void release_for_another(const struct lock_threads *threads, pid_t pid, uint64_t lock_addr,
				uint64_t time)
{
	struct lock_thread *other;
	LIST_FOREACH(other, &threads->list, link)
	{
		const struct hold *hold = other->pid == pid ? find_hold(other, lock_addr) : NULL;
		if (hold != NULL && hold->row->key.kind == MUTEX_HOLD &&
		    release(other, lock_addr, time))
			return;
	}
}

static void on_unlock(const struct lock_threads *threads, struct lock_thread *thread,
		      const struct proc_record *record, uint64_t lock_addr)
{
	uint64_t time = entry_time(record);
	if (thread->last_released <= time && !release(thread, lock_addr, time) &&
	    !thread->in_condition_wait)
		release_for_another(threads, thread->pid, lock_addr, time);
	thread->last_released = record->time;
}

static void on_condition(struct rows *rows, struct lock_thread *thread,
			 const struct proc_record *record, uint64_t lock_addr)
{
	bool is_entry = record->probe->kind == PROC_PROBE_ENTRY;
	if (is_entry && !thread->in_condition_wait)
		release(thread, lock_addr, record->time);
	if (!is_entry && (int)record->result != EPERM && (int)record->result != ENOTRECOVERABLE)
		take(rows, thread, record, MUTEX_HOLD, lock_addr);
	thread->in_condition_wait = is_entry;
}

void holds_on_probe(struct lockstat *lockstat, const struct proc_record *record)
{
	static const enum row_kind kinds[] = { [LOCKS_MUTEX] = MUTEX_HOLD,
					       [LOCKS_FOR_READING] = READ_HOLD,
					       [LOCKS_FOR_WRITING] = WRITE_HOLD };
	const struct function *function = record->probe->cookie;
	size_t argument = function->act == WAITS_FOR_CONDITION;
	if (record->probe->kind == PROC_PROBE_INLINE || argument >= record->value_count ||
	    !record->values[argument]->known)
		return;

	uint64_t lock_addr = record->values[argument]->bits;
	struct lock_thread *thread = lock_threads_get(&lockstat->threads, record);
	bool succeeded = (int)record->result == 0 || (int)record->result == EOWNERDEAD;
	if (function->act == WAITS_FOR_CONDITION)
		on_condition(&lockstat->rows, thread, record, lock_addr);
	else if (succeeded && function->act == UNLOCKS)
		on_unlock(&lockstat->threads, thread, record, lock_addr);
	else if (succeeded)
		take(&lockstat->rows, thread, record, kinds[function->act], lock_addr);
}
