/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "base/error.h"
#include "base/thread.h"
#include "base/vector.h"

/* Back references let a short name expand exponentially. */
#define MAX_MANGLED   (64 * KIB)
#define MAX_DEMANGLED MIB

/*
 * libiberty keeps its whole parse on the stack, and by default refuses names over 1,024 bytes for
 * that reason. We lift that limit, and give all but short names a stack of their own.
 */
#define SHORT_NAME	  256
#define OWN_STACK(length) (4 * MIB + (length)*KIB)

struct job {
	const char *name;
	int options;
	VECTOR(char) text;
	int error;
	bool decoded;
	jmp_buf abandon;
};

/* The callback interface allocates nothing, so it is safe to jump out of. */
static void append(const char *piece, size_t length, void *arg)
{
	struct job *job = arg;
	if (length == 0) /* an empty Rust identifier comes as NULL */
		return;
	if (job->text.count + length > MAX_DEMANGLED)
		longjmp(job->abandon, 1);

	job->error = VECTOR_RESERVE(&job->text, length + 1);
	if (job->error < 0)
		longjmp(job->abandon, 1);
	memcpy(job->text.items + job->text.count, piece, length);
	job->text.count += length;
	job->text.items[job->text.count] = '\0';
}

static void *run(void *arg)
{
	struct job *job = arg;
	if (setjmp(job->abandon) != 0)
		return NULL;

	/* Rust goes first: its legacy names are valid C++ too, with a hash and escapes left in. */
	job->decoded = rust_demangle_callback(job->name, job->options, append, job);
	if (!job->decoded) {
		job->text.count = 0;
		job->decoded = cplus_demangle_v3_callback(
			job->name, job->options | DMGL_NO_RECURSE_LIMIT, append, job);
	}
	return NULL;
}

static int run_on_own_stack(struct job *job, size_t length)
{
	pthread_t thread;
	int error = thread_start(&thread, OWN_STACK(length), run, job);
	if (error == 0)
		pthread_join(thread, NULL);
	return error;
}

int demangle(const char *name, enum demangle_form form, char **demangled)
{
	*demangled = NULL;
	size_t length = strnlen(name, MAX_MANGLED + 1);
	if (!demangle_applies(name) || length > MAX_MANGLED)
		return 0;

	struct job job = { .name = name,
			   .options = DMGL_ANSI | (form == DEMANGLE_FULL ? DMGL_PARAMS : 0) };
	int error = 0;
	if (length <= SHORT_NAME)
		run(&job);
	else
		error = run_on_own_stack(&job, length);

	if (job.decoded && job.text.count > 0)
		*demangled = job.text.items;
	else
		free(job.text.items);
	return job.error < 0 ? fail_memory() : error;
}
