/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/environment.h"

#include <inttypes.h>

#include "base/error.h"
#include "space/libc_variable.h"

/* An array that was overwritten can be endless. */
#define MAX_SIZE      (64 * MIB)
#define MAX_VARIABLES (256 * KIB)

#define STEP (4 * KIB)

typedef VECTOR(char) char_vector;

static void text_deinit(char_vector *text)
{
	free(text->items);
}

static int fail_damaged(uint64_t addr)
{
	return fail(EFAULT,
		    "the environment cannot be read at %#" PRIx64
		    "; it is changing, damaged or not in the core file",
		    addr);
}

static int fail_too_big(void)
{
	return fail(E2BIG, "the environment is impossibly large");
}

static int append_string(const struct memory *memory, uint64_t addr, char_vector *text)
{
	for (enum proc_string_end end = PROC_STRING_TOO_LONG; end != PROC_STRING_WHOLE;) {
		int error = text->count < MAX_SIZE ? VECTOR_RESERVE(text, STEP) : fail_too_big();
		if (error != 0)
			return error;
		ssize_t length =
			memory_read_bounded(memory, addr, text->items + text->count, STEP, &end);
		if (length < 0 || end == PROC_STRING_UNREADABLE)
			return error_is_shortage((int)length) ? (int)length : fail_damaged(addr);
		text->count += (size_t)length;
		addr += (size_t)length;
	}
	text->count++;
	return 0;
}

static int append_array(const struct memory *memory, uint64_t array, char_vector *text)
{
	for (size_t i = 0; i < MAX_VARIABLES; i++, array += memory->word_size) {
		uint64_t string;
		int error = memory_read_word(memory, array, &string);
		if (error != 0)
			return error_is_shortage(error) ? error : fail_damaged(array);
		if (string == 0)
			return 0;
		error = append_string(memory, string, text);
		if (error != 0)
			return error;
	}
	return fail_too_big();
}

int environment_read(struct view *view, char **text, size_t *size)
{
	uint64_t array;
	int error = view_refresh_for_objects(view);
	if (error == 0)
		error = libc_variable_read(view, "__environ", &array);
	if (error == -ENOENT)
		return fail(ENOENT, "no symbol of a C library tells where the current environment "
				    "is; the initial one needs none");

	/* The pointer is NULL until the C library has started, and after clearenv(). */
	CLEANUP(text_deinit) char_vector strings = { 0 };
	struct memory memory = target_memory(space_target(view->space), view->layout->word_size);
	if (error == 0 && array != 0)
		error = append_array(&memory, array, &strings);
	if (error != 0)
		return error;
	*size = strings.count;
	*text = TAKE(strings.items);
	return 0;
}
