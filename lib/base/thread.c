/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/thread.h"

#include <signal.h>

#include "base/error.h"

int thread_start(pthread_t *thread, size_t stack_size, void *(*run)(void *), void *arg)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	if (stack_size != 0)
		pthread_attr_setstacksize(&attributes, stack_size);

	sigset_t all;
	sigset_t before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int error = pthread_create(thread, &attributes, run, arg);
	pthread_sigmask(SIG_SETMASK, &before, NULL);

	pthread_attr_destroy(&attributes);
	return error != 0 ? fail(ENOMEM, "cannot start a thread: resources are short") : 0;
}
