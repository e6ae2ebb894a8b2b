/* SPDX-License-Identifier: BSD-2-Clause */
/* Structures that may grow, for a caller that was built with an older or a newer header. */
#include <string.h>

#include "api/api.h"

#define KNOWN_FLAGS (PATTACH_FORCE | PATTACH_RDONLY | PATTACH_NOSTOP | PATTACH_LAZY)

int api_copy_options(void *to, size_t size, const void *from)
{
	memset(to, 0, size);
	if (from == NULL)
		return 0;

	size_t given;
	memcpy(&given, from, sizeof(given));
	if (given < sizeof(given) || given > MAX_STRUCT_SIZE)
		return fail(EINVAL, "the options' size is %zu; set it to their sizeof", given);
	for (size_t i = size; i < given; i++)
		if (((const char *)from)[i] != 0)
			return fail(ENOTSUP, "an option is set that this version does not know");
	memcpy(to, from, MIN(size, given));
	return 0;
}

int api_copy_open_options(struct proc_options *to, const struct proc_options *from)
{
	int error = api_copy_options(to, sizeof(*to), from);
	if (error == 0 && (to->flags & ~KNOWN_FLAGS) != 0)
		return fail(ENOTSUP, "this version does not know the flags %#x",
			    (unsigned)(to->flags & ~KNOWN_FLAGS));
	return error;
}

int api_check_flags(uint64_t flags, uint64_t known)
{
	return (flags & ~known) != 0
		       ? fail(ENOTSUP, "a flag is set that this version does not know")
		       : 0;
}

void api_copy_results(void *to, size_t to_size, const void *from, size_t from_size, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char *result = memset((char *)to + i * to_size, 0, to_size);
		memcpy(result, (const char *)from + i * from_size, MIN(to_size, from_size));
	}
}
