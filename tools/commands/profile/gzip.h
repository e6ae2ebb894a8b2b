/* SPDX-License-Identifier: BSD-2-Clause */
/* Compresses to a stream, in gzip's format. */
#ifndef TOOLS_PROFILE_GZIP_H
#define TOOLS_PROFILE_GZIP_H

#include <stdio.h>

void gzip_write(FILE *stream, const unsigned char *bytes, size_t size);

#endif
