/* SPDX-License-Identifier: BSD-2-Clause */
/* Filling a new image from its file's headers, through libelf. */
#ifndef ELF_HEADERS_H
#define ELF_HEADERS_H

#include "elf/image.h"

/*
 * Reads from `fd`, or from the image's own bytes if that is -1. Only the ELF header and the program
 * headers must be sound; other damage is logged, and leaves that part empty.
 */
int headers_read(struct image *image, int fd);

/* See image_has_prefix(). */
bool headers_agree(const struct image *image, const unsigned char bytes[IMAGE_PREFIX_SIZE]);

/* Frees what headers_read() made, however far it got. */
void headers_free(struct image *image);

#endif
