/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/profile/gzip.h"

#include "common/tool.h"

#define ZLIB_CONST
#include <zlib.h>

#define WITH_GZIP_HEADER 16 /* added to the window's bits */
#define MEMORY_LEVEL	 8  /* zlib's default */
#define CHUNK		 (32 << 10)

void gzip_write(FILE *stream, const unsigned char *bytes, size_t size)
{
	z_stream zlib = { .next_in = bytes };
	if (deflateInit2(&zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		must(NULL);

	for (int result = Z_OK; result == Z_OK;) {
		unsigned char packed[CHUNK];
		size_t left = size - (size_t)(zlib.next_in - bytes);
		zlib.avail_in = left < CHUNK ? (unsigned)left : CHUNK;
		zlib.next_out = packed;
		zlib.avail_out = sizeof(packed);
		result = deflate(&zlib, left <= CHUNK ? Z_FINISH : Z_NO_FLUSH);
		fwrite(packed, 1, sizeof(packed) - zlib.avail_out, stream);
	}
	deflateEnd(&zlib);
}
