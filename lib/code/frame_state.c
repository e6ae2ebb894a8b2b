/* SPDX-License-Identifier: BSD-2-Clause */
#include "code/frame_state.h"

#include "object/function_extents.h"
#include "unwind/cfi_program.h"

int frame_state_at(struct object_file *object, uint64_t vaddr)
{
	const struct arch *arch = image_arch(object_image(object));
	const struct frame_abi *abi = arch != NULL ? arch->frames : NULL;
	if (abi == NULL)
		return FRAME_STATE_UNKNOWN;

	struct cfi_match match;
	struct unwind_row row;
	int error = frames_match_at(object, vaddr, &match);
	if (error == 0)
		error = cfi_row_at(abi, &match, vaddr, &row);
	if (error != 0)
		return error == -ENOENT ? FRAME_STATE_UNKNOWN : error;

	const struct frame_layout *entry = &abi->at_entry;
	bool as_at_entry = row.cfa.kind == LOCATION_REGISTER &&
			   row.cfa.base == entry->base_register &&
			   row.cfa.offset == entry->offset + entry->count * abi->word_size;
	return as_at_entry ? FRAME_STATE_AS_AT_ENTRY : FRAME_STATE_IN_PLACE;
}
