/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/fork.h"

static pthread_mutex_t global_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned generation;

/* The lock nests: a signal handler may fork, and a fork handler of the host's may call us. */
static _Thread_local volatile unsigned depth;

static void enter(void)
{
	if (depth++ == 0)
		pthread_mutex_lock(&global_lock);
}

static void leave(void)
{
	if (depth == 1)
		pthread_mutex_unlock(&global_lock);
	depth--;
}

bool global_lock_take(void)
{
	enter();
	return true;
}

void global_lock_release(const bool *held)
{
	(void)held;
	leave();
}

unsigned fork_generation(void)
{
	return generation;
}

static void start_child(void)
{
	generation++;
	leave();
}

AT_LOAD void install_fork_handlers(void)
{
	pthread_atfork(enter, leave, start_child);
}
