/* SPDX-License-Identifier: BSD-2-Clause */
/* Decodes an image's instructions one at a time, in any order. It owns nothing. */
#ifndef ELF_CODE_READER_H
#define ELF_CODE_READER_H

#include "arch/instruction.h"
#include "elf/image.h"

/* Set `image`, and the rest to zero. */
struct code_reader {
	const struct image *image;
	uint64_t vaddr; /* of `bytes` */
	size_t size;
	unsigned char bytes[512];
};

/* Fails with -ENOENT if the image has no code there, or its processor no decoder. */
int code_reader_decode(struct code_reader *reader, uint64_t vaddr, struct instruction *decoded);

#endif
