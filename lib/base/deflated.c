/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/deflated.h"

#include <libdeflate.h>

#include "base/error.h"

int deflated_unpack(const void *stored, size_t stored_size, void *buffer, size_t size)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	if (decompressor == NULL)
		return fail_memory();
	enum libdeflate_result result =
		libdeflate_zlib_decompress(decompressor, stored, stored_size, buffer, size, NULL);
	libdeflate_free_decompressor(decompressor);
	return result == LIBDEFLATE_SUCCESS ? 0 : fail(ENOEXEC, "a compressed section is damaged");
}
