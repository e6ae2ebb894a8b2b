/* SPDX-License-Identifier: BSD-2-Clause */
#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "base/error.h"
#include "base/thread.h"
#include "base/vector.h"
#include "symbols/demangle_packs.h"

/* Back references let a short name expand exponentially. */
#define MAX_MANGLED   (64 * KIB)
#define MAX_DEMANGLED MIB

/*
 * libiberty keeps its whole parse on the stack, and by default refuses names over 1,024 bytes for
 * that reason. We lift that limit, and give all but short names a stack of their own.
 */
#define LIBIBERTY_LIMIT	  1024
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

/*
 * libiberty's output callback. longjmp() is the only way to stop libiberty, but it leaks `piece` if
 * that is a non-ASCII Rust identifier. So we jump only when the output is too long, and let
 * libiberty finish after a failed allocation.
 */
static void append(const char *piece, size_t length, void *arg)
{
	struct job *job = arg;
	if (length == 0) /* an empty Rust identifier comes as NULL */
		return;
	if (job->text.count + length > MAX_DEMANGLED)
		longjmp(job->abandon, 1);

	if (job->error == 0)
		job->error = VECTOR_RESERVE(&job->text, length + 1);
	if (job->error == 0) {
		memcpy(job->text.items + job->text.count, piece, length);
		job->text.items[job->text.count + length] = '\0';
	}
	job->text.count += length;
}

/* These two give 1 if the name decodes, 0 if not, or -ENOMEM. */
static int decode_rust(struct job *job)
{
	errno = 0;
	if (rust_demangle_callback(job->name, job->options, append, job))
		return 1;
	return errno == ENOMEM ? -ENOMEM : 0;
}

static int decode_cxx(struct job *job)
{
	int options = job->options | DMGL_NO_RECURSE_LIMIT;
	int unsafe = demangle_packs_unsafe(job->name, options);
	if (unsafe != 0)
		return MIN(unsafe, 0);

	job->text.count = 0;
	return cplus_demangle_v3_callback(job->name, options, append, job) != 0;
}

static void *run(void *arg)
{
	struct job *job = arg;
	if (setjmp(job->abandon) != 0)
		return NULL;

	/* Rust goes first: its legacy names are valid C++ too, with a hash and escapes left in. */
	int result = decode_rust(job);
	if (result == 0)
		result = decode_cxx(job);
	if (result < 0)
		job->error = result;
	job->decoded = result > 0 && job->error == 0;
	return NULL;
}

/* Where the host may not start a thread, libiberty's own limit is the one that applies. */
static void run_with_enough_stack(struct job *job, size_t length)
{
	pthread_t thread;
	if (length > SHORT_NAME && thread_start(&thread, OWN_STACK(length), run, job) == 0)
		pthread_join(thread, NULL);
	else if (length <= LIBIBERTY_LIMIT)
		run(job);
}

static int decode(const char *name, enum demangle_form form, char **demangled)
{
	struct job job = { .name = name,
			   .options = DMGL_ANSI | (form == DEMANGLE_FULL ? DMGL_PARAMS : 0) };
	run_with_enough_stack(&job, strlen(name));
	if (job.decoded && job.text.count > 0)
		*demangled = job.text.items;
	else
		free(job.text.items);
	return job.error < 0 ? fail_memory() : 0;
}

/* Returns the next "G" that may start a count of thousands of Rust lifetimes, or NULL. */
static const char *find_large_binder(const char *from)
{
	for (const char *at = strchr(from + 1, 'G'); at != NULL; at = strchr(at + 1, 'G')) {
		if ((at[-1] == 'F' || at[-1] == 'D') && strcspn(at + 1, "_") > 2)
			return at;
	}
	return NULL;
}

/*
 * In a Rust name, "G" and a number declare that many lifetimes (a binder). libiberty loops over
 * them even where it prints nothing, which takes years if the number is large. The same letters can
 * occur harmlessly inside an identifier. To tell the two apart, change each suspect "G" to "H":
 * that breaks a binder but not an identifier, so the name is safe if it still decodes.
 */
static int check_binders(const char *name, bool *safe)
{
	*safe = name[1] != 'R' || find_large_binder(name) == NULL;
	if (*safe)
		return 0;

	AUTO_FREE char *changed = strdup(name);
	if (changed == NULL)
		return fail_memory();
	for (const char *at = name; (at = find_large_binder(at)) != NULL;)
		changed[at - name] = 'H';

	AUTO_FREE char *decoded = NULL;
	int error = decode(changed, DEMANGLE_FULL, &decoded);
	*safe = decoded != NULL;
	return error;
}

int demangle(const char *name, enum demangle_form form, char **demangled)
{
	*demangled = NULL;
	if (!demangle_applies(name) || strnlen(name, MAX_MANGLED + 1) > MAX_MANGLED)
		return 0;

	bool safe;
	int error = check_binders(name, &safe);
	return error == 0 && safe ? decode(name, form, demangled) : error;
}
