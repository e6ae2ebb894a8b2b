/* SPDX-License-Identifier: BSD-2-Clause */
/* Parses the headers of a new image. Only for use inside lib/elf. */
#ifndef ELF_HEADERS_H
#define ELF_HEADERS_H

#include "elf/image.h"

/*
 * Reads from `fd`, or from the image's buffer if `fd` is -1. Only the ELF header and the program
 * headers must be valid. Other damage is logged, and leaves the affected members of the image
 * empty.
 */
int headers_read(struct image *image, int fd);

/* Implements image_has_prefix(). */
bool headers_match_prefix(const struct image *image, const unsigned char bytes[IMAGE_PREFIX_SIZE]);

/* Frees what headers_read() made, however far it got. */
void headers_free(struct image *image);

#endif
