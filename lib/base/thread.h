/* SPDX-License-Identifier: BSD-2-Clause */
/* Threads of the library's own, which must never take a signal that is meant for the host. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>

/* Starts a joinable thread with all signals blocked. A `stack_size` of 0 is the default. */
int thread_start(pthread_t *thread, size_t stack_size, void *(*run)(void *), void *arg);

#endif
