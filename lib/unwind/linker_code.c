/* SPDX-License-Identifier: BSD-2-Clause */
#include "unwind/linker_code.h"

#include "elf/code_reader.h"
#include "elf/plt_area.h"
#include "unwind/conventions.h"

#define STUB_ALIGNMENT	16
#define MAX_HEADER_SIZE 32

/* The loader's lazy binder is entered with the relocation and the object on the stack. */
#define BINDER_ARGUMENTS 2

#define MAX_START_SIZE 256

struct area_search {
	uint64_t vaddr;
	uint64_t start; /* of the section that holds it */
};

static int match_area(void *arg, struct plt_area area)
{
	struct area_search *search = arg;
	search->start = area.vaddr;
	return area.exact && search->vaddr - area.vaddr < area.size;
}

struct pushes {
	uint64_t size;
	uint64_t end; /* the vaddr after the last instruction that was counted */
};

/* Counts the bytes that are pushed between two addresses, or up to a jump if that is asked for. */
static int count_pushes(struct code_reader *reader, uint64_t start, uint64_t end, bool ends_at_jump,
			struct pushes *pushes)
{
	struct instruction instruction = { .flow = FLOW_NEXT };
	*pushes = (struct pushes){ .end = start };
	while (pushes->end < end && (!ends_at_jump || instruction_has_next(&instruction))) {
		int error = code_reader_decode(reader, pushes->end, &instruction);
		if (error != 0)
			return error;
		pushes->size -= (uint64_t)instruction.stack_change;
		pushes->end += instruction.size;
	}
	return 0;
}

/* A header pushes what the stub that jumps to it has not. Nothing else is entered in mid-call. */
int plt_rule(const struct frame_abi *abi, const struct image *image, uint64_t vaddr,
	     union rule_buffer *buffer)
{
	struct area_search area = { .vaddr = vaddr };
	if (image->sections.count == 0 || plt_area_each(image, match_area, &area) <= 0)
		return -ENOENT;

	struct code_reader reader = { .image = image };
	struct pushes header;
	struct pushes so_far;
	int error = count_pushes(&reader, area.start, area.start + MAX_HEADER_SIZE, true, &header);
	bool in_header = header.size > 0 && vaddr < header.end;
	uint64_t start = in_header ? area.start
				   : area.start + align_down(vaddr - area.start, STUB_ALIGNMENT);
	if (error == 0)
		error = count_pushes(&reader, start, vaddr, false, &so_far);
	if (error != 0)
		return error;

	uint64_t depth =
		so_far.size + (in_header ? BINDER_ARGUMENTS * abi->word_size - header.size : 0);
	if (depth > BINDER_ARGUMENTS * abi->word_size)
		return -ENOENT;
	rule_at_depth(abi, FRAME_ENTRY, depth, buffer);
	return 0;
}

/*
 * Older linkers give a library an entry point too, at its first function. The loader's is told from
 * those by handing on the stack pointer, at which the kernel has put the arguments.
 */
int entry_point_rule(const struct frame_abi *abi, const struct image *image, uint64_t vaddr,
		     union rule_buffer *buffer)
{
	uint64_t at = image->header.e_entry;
	if (at == 0 || vaddr - at >= MAX_START_SIZE)
		return -ENOENT;

	bool is_start =
		image->header.e_type == ET_EXEC || image_segment_of_type(image, PT_INTERP) != NULL;
	bool has_pushed = false;
	bool is_inside = false;
	struct code_reader reader = { .image = image };
	struct instruction next = { .flow = FLOW_NEXT };
	for (; instruction_has_next(&next) && !(is_start && is_inside) &&
	       at - image->header.e_entry < MAX_START_SIZE;
	     at += next.size) {
		int error = code_reader_decode(&reader, at, &next);
		if (error != 0)
			return error;
		is_start |= !has_pushed && next.move.kind == MOVE_COPY &&
			    next.move.base == abi->sp && next.move.offset == 0;
		has_pushed |= next.stack_change != 0;
		is_inside |= vaddr - at < next.size;

		/* A call that does not return may be followed by padding, and another function. */
		if (next.flow == FLOW_PADDING)
			break;
	}
	if (!is_start || !is_inside)
		return -ENOENT;
	rule_from_layout(
		abi, &(struct frame_layout){ .kind = FRAME_OUTERMOST, .base_register = abi->sp },
		buffer);
	return 0;
}
