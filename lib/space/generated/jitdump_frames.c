/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/generated/jitdump_frames.h"

#include "unwind/cfi_program.h"

/* Writers count on the layout of `perf inject`: the code, then .eh_frame so aligned. */
#define FRAMES_ALIGNMENT 8

static bool read_entry(const struct section_data *section, struct cursor frames, uint64_t position,
		       struct cfi_entry *entry)
{
	return position < frames.size &&
	       cfi_parse_entry(section, position,
			       cursor_native(frames.bytes + position, frames.size - position),
			       entry);
}

static bool find_function(const struct section_data *section, struct cursor frames, uint64_t vaddr,
			  struct cfi_function *function)
{
	struct cfi_entry fde;
	for (uint64_t at = 0; read_entry(section, frames, at, &fde); at = fde.next_position) {
		struct cfi_entry cie;
		if (fde.is_fde && read_entry(section, frames, fde.cie_position, &cie) &&
		    cfi_parse_function(section, &fde, &cie, function) &&
		    vaddr - function->start_vaddr < function->size)
			return true;
	}
	return false;
}

bool jitdump_rule_at(const struct frame_abi *abi, struct cursor frames, uint64_t code_size,
		     uint64_t offset, union rule_buffer *buffer)
{
	/* The parsers take only the size of an address from an image. */
	const struct image image = { .header.e_ident[EI_CLASS] =
					     abi->word_size == 8 ? ELFCLASS64 : ELFCLASS32 };
	const struct section_data section = { .image = &image,
					      .vaddr = align_up(code_size, FRAMES_ALIGNMENT),
					      .size = frames.size };
	struct cfi_function function;
	struct unwind_row row;
	if (!find_function(&section, frames, offset, &function) ||
	    !cfi_row_in_copy(abi, &section, frames, &function, offset, &row))
		return false;

	/* Generated code has calling conventions of its own. */
	row.preserved &= REGISTER_BIT(abi->fp) | REGISTER_BIT(abi->return_register);
	return rule_from_row(abi, &row, buffer);
}
