/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The arguments and the first environment, from the top of the main stack. Going up, exec leaves:
 *
 *   argc, argv[], NULL, envp[], NULL, the auxiliary vector, random bytes, the platform's name,
 *   zeroes, the arguments' strings, the environment's strings, the path that was run
 *
 * The kernel remembers where the two kinds of strings start, but does not put that in a core.
 * Programs reorder and overwrite both the pointers and the strings, so each is checked by the
 * other.
 */
#include <string.h>

#include "base/error.h"
#include "target/core/core_private.h"

/* The kernel allows 6 MiB for the strings and their pointers together. */
#define MAX_TOP_SIZE (8 * MIB)
#define RANDOM_SIZE  16

/* A copy of the stack, which ends where the environment does. Positions are offsets into it. */
struct stack_top {
	char *bytes;
	size_t size;
	uint64_t addr;
	size_t word_size;

	size_t argv;
	size_t argc;
	size_t envc;
	size_t strings; /* where the first argument starts */
};

static void stack_top_deinit(struct stack_top *top)
{
	free(top->bytes);
}

static int fail_lost(void)
{
	return fail(ENODATA,
		    "the core file lacks the top of the main stack, or that was overwritten");
}

/* mprotect() splits a stack into several segments. */
static int copy_top(struct core_target *core, struct stack_top *top)
{
	uint64_t end = core->notes.auxv.name_addr;
	uint64_t start = end;
	while (start > 0 && end - start < MAX_TOP_SIZE) {
		const struct core_segment *below = core_file_segment_at(&core->file, start - 1);
		if (below == NULL || below->dumped_size < start - below->start)
			break;
		start = below->start;
	}
	top->word_size = core->file.word_size;
	top->addr = align_up(end - MIN(end - start, MAX_TOP_SIZE), top->word_size);
	if (top->addr >= end || top->addr < start)
		return fail_lost();

	top->size = end - top->addr;
	top->bytes = malloc(top->size);
	if (top->bytes == NULL)
		return fail_memory();
	ssize_t got = target_read(&core->target, top->addr, top->bytes, top->size);
	if (got < 0)
		return (int)got;
	return (size_t)got == top->size && top->bytes[top->size - 1] == '\0' ? 0 : fail_lost();
}

static uint64_t word_at(const struct stack_top *top, size_t position)
{
	struct cursor cursor = cursor_native(top->bytes + position, top->word_size);
	return cursor_uint(&cursor, top->word_size);
}

/* Returns the position that argv[index] points to, or `size` if it points elsewhere. */
static size_t string_of(const struct stack_top *top, size_t index)
{
	return MIN(word_at(top, top->argv + index * top->word_size) - top->addr, top->size);
}

static size_t after_string(const struct stack_top *top, size_t position)
{
	return position < top->size ? position + strlen(top->bytes + position) + 1 : top->size;
}

/* Going down from the auxiliary vector, argc is the first word that is too small for a pointer. */
static bool find_arrays(struct stack_top *top, size_t random)
{
	size_t word = top->word_size;
	size_t from = align_down(random - MIN(random, 2 * AUXV_MAX_SIZE), word);
	size_t auxv;
	if (auxv_find((unsigned char *)top->bytes + from, random - from, word, &auxv) == 0)
		return false;

	size_t at = from + auxv;
	for (size_t above = 0; at >= word; at -= word, above++) {
		uint64_t argc = word_at(top, at - word);
		if (argc == 0 || argc >= above)
			continue;
		top->argv = at;
		top->argc = argc;
		top->envc = above - argc - 2;
		return above - argc >= 2 && word_at(top, at + argc * word) == 0;
	}
	return false;
}

/* Only its pointer tells an empty first argument from the zeroes before it. */
static void find_strings(struct stack_top *top, size_t floor)
{
	top->strings = floor;
	while (top->strings < top->size && top->bytes[top->strings] == '\0')
		top->strings++;
	if (string_of(top, 0) >= floor)
		top->strings = MIN(top->strings, string_of(top, 0));
}

static int read_top(struct core_target *core, struct stack_top *top)
{
	int error = copy_top(core, top);
	if (error != 0)
		return error;

	uint64_t random = auxv_value(&core->notes.auxv, AT_RANDOM) - top->addr;
	uint64_t platform = auxv_value(&core->notes.auxv, AT_PLATFORM) - top->addr;
	if (!fits(random, RANDOM_SIZE, top->size) || !find_arrays(top, random))
		return fail_lost();
	find_strings(top,
		     platform < top->size ? after_string(top, platform) : random + RANDOM_SIZE);
	return 0;
}

/* The environment is the last `envc` strings, if a pointer agrees on where those start. */
static bool find_environment(const struct stack_top *top, size_t *start)
{
	*start = top->size;
	for (size_t i = 0; i < top->envc; i++) {
		if (*start <= top->strings)
			return false;
		const char *previous = memrchr(top->bytes, '\0', *start - 1);
		*start = previous != NULL ? (size_t)(previous + 1 - top->bytes) : 0;
	}
	if (*start <= top->strings)
		return false;
	if (top->envc == 0 || string_of(top, top->argc + 1) == *start)
		return true;

	size_t last = 0;
	for (size_t i = 0; i < top->argc; i++)
		if (string_of(top, i) < top->size)
			last = MAX(last, string_of(top, i));
	return after_string(top, last) == *start;
}

/* A server writes its title over all the strings. It is the only argument if no second is left. */
static bool find_title(const struct stack_top *top, size_t *title)
{
	*title = string_of(top, 0);
	size_t second = string_of(top, 1);
	return *title < top->size && (second == top->size || second < after_string(top, *title) ||
				      top->bytes[second] == '\0');
}

/* Leaves a part of the copy to the caller. */
static void take_part(struct stack_top *top, size_t start, size_t end, char **text, size_t *size)
{
	*size = end - start;
	*text = memmove(top->bytes, top->bytes + start, *size);
	top->bytes = NULL;
}

int core_exec_strings(struct target *target, enum exec_strings which, char **text, size_t *size)
{
	CLEANUP(stack_top_deinit) struct stack_top top = { 0 };
	int error = read_top(core_of(target), &top);
	if (error != 0)
		return error;

	size_t environment;
	if (find_environment(&top, &environment)) {
		if (which == EXEC_ARGUMENTS)
			take_part(&top, top.strings, environment, text, size);
		else
			take_part(&top, environment, top.size, text, size);
		return 0;
	}

	size_t title;
	if (which != EXEC_ARGUMENTS || !find_title(&top, &title))
		return fail(ENODATA,
			    "the process had overwritten its arguments or its first environment");
	take_part(&top, title, after_string(&top, title), text, size);
	return 0;
}
