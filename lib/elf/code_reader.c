/* SPDX-License-Identifier: BSD-2-Clause */
#include "elf/code_reader.h"

#include "base/error.h"

/* No processor has a longer instruction. */
#define MAX_INSTRUCTION_SIZE 16

static int load(struct code_reader *reader, uint64_t vaddr)
{
	const GElf_Phdr *segment = image_segment_at(reader->image, vaddr);
	if (segment == NULL || (segment->p_flags & PF_X) == 0)
		return -ENOENT;

	size_t size = MIN(sizeof(reader->bytes), segment->p_filesz - (vaddr - segment->p_vaddr));
	int error = image_read_vaddr(reader->image, vaddr, reader->bytes, size);
	reader->vaddr = vaddr;
	reader->size = error == 0 ? size : 0;
	return error;
}

int code_reader_decode(struct code_reader *reader, uint64_t vaddr, struct instruction *decoded)
{
	const struct arch *arch = image_arch(reader->image);
	if (arch == NULL || arch->decode == NULL || !image_has_code(reader->image))
		return -ENOENT;

	bool is_loaded = fits(vaddr - reader->vaddr, MAX_INSTRUCTION_SIZE, reader->size);
	int error = is_loaded ? 0 : load(reader, vaddr);
	if (error == 0) {
		size_t offset = vaddr - reader->vaddr;
		error = arch->decode(
			image_cursor(reader->image, reader->bytes + offset, reader->size - offset),
			vaddr, decoded);
	}
	return error == 0 || error_is_shortage(error) ? error : -ENOENT;
}
