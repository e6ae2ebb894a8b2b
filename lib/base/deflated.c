/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/deflated.h"

#include <zlib.h>

#include "base/error.h"

int deflated_unpack(const void *stored, size_t stored_size, void *buffer, size_t size)
{
	uLongf unpacked = size;
	int result = uncompress(buffer, &unpacked, stored, stored_size);
	if (result == Z_MEM_ERROR)
		return fail_memory();
	if (result != Z_OK || unpacked != size)
		return fail(ENOEXEC, "a compressed section is damaged");
	return 0;
}
