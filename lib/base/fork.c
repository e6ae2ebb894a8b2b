/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/fork.h"

#include <string.h>
#include <time.h>

/*
 * The longest wait for a fork in another thread. A fork that takes longer is still in the host's
 * fork handlers, which may be waiting for this very thread.
 */
#define MAX_WAIT_MS 100

static pthread_mutex_t global_lock = PTHREAD_MUTEX_INITIALIZER;
static struct fork_table *tables;
static unsigned generation;
static atomic_uint forks_under_way;

/*
 * A signal handler may fork while its own thread holds the global lock. That thread survives in the
 * child and releases the lock itself, so nothing must be discarded.
 */
static _Thread_local volatile bool holds_lock;

bool global_lock_take(void)
{
	pthread_mutex_lock(&global_lock);
	holds_lock = true;
	return true;
}

void global_lock_release(const bool *held)
{
	(void)held;
	holds_lock = false;
	pthread_mutex_unlock(&global_lock);
}

unsigned fork_generation(void)
{
	return generation;
}

void fork_discard_if_locked(struct fork_table *table)
{
	table->next = tables;
	tables = table;
}

void fork_wait_if_under_way(void)
{
	for (int waited = 0; forks_under_way > 0 && waited < MAX_WAIT_MS; waited++)
		nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
}

static void begin_fork(void)
{
	forks_under_way++;
}

static void end_fork(void)
{
	forks_under_way--;
}

static void start_child(void)
{
	generation++;
	forks_under_way = 0;
	if (holds_lock)
		return;
	if (pthread_mutex_trylock(&global_lock) == 0) {
		pthread_mutex_unlock(&global_lock);
		return;
	}
	for (const struct fork_table *table = tables; table != NULL; table = table->next)
		memset(table->bytes, 0, table->size);
	global_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

AT_LOAD void install_fork_handlers(void)
{
	pthread_atfork(begin_fork, end_fork, start_child);
}
