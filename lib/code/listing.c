/* SPDX-License-Identifier: BSD-2-Clause */
#include "code/listing.h"

#include <inttypes.h>

#include "base/error.h"
#include "elf/offsets.h"
#include "object/function_extents.h"

#define MAX_PART_SIZE (16 * MIB)
#define MAX_PARTS     16

/* An image that was rebuilt from memory has no code. The vDSO, which has sections, is whole. */
static bool lacks_code(const struct image *image)
{
	return image->from_memory && image->sections.count <= 1;
}

int listing_read(const struct listing *listing, uint64_t vaddr, void *buffer, size_t size)
{
	const struct image *image = object_image(listing->module->object);
	if (!lacks_code(image))
		return image_read_vaddr(image, vaddr, buffer, size);

	uint64_t addr = vaddr + listing->module->info.bias;
	ssize_t count = target_has_memory(listing->target)
				? target_read(listing->target, addr, buffer, size)
				: 0;
	if (count < 0 && error_is_shortage((int)count))
		return (int)count;
	return count == (ssize_t)size ? 0 : fail(ENOEXEC, "its code is in no file and no memory");
}

static int find_size(struct object_file *object, uint64_t vaddr, uint64_t *size)
{
	struct symbol symbol;
	int error = object_symbol_at(object, vaddr, &symbol);
	if (error == 0 && symbol.elf.st_value == vaddr && symbol.elf.st_size > 0) {
		*size = symbol.elf.st_size;
		return 0;
	}

	uint64_t start_vaddr = 0;
	if (error == 0 || error == -ENOENT)
		error = frames_function_at(object, vaddr, &start_vaddr, size);
	if (error == -ENOENT || (error == 0 && start_vaddr != vaddr))
		return fail(ENOEXEC, "neither a symbol nor unwind data gives its size");
	return error;
}

/* Our own breakpoints are hidden from a read of memory, but those of other tracers are not. */
static int decode_part(struct listing *listing, struct code_part part, struct cursor code)
{
	const struct image *image = object_image(listing->module->object);
	const struct arch *arch = image_arch(image);
	for (struct instruction decoded; cursor_left(&code) > 0; code.position += decoded.size) {
		int error = arch->decode(code, part.start_vaddr + code.position, &decoded);
		if (error == 0 && decoded.flow == FLOW_BREAKPOINT && lacks_code(image))
			error = listing_refuse(
				listing, decoded.vaddr,
				"it has no file, and a trap may hide an instruction");
		if (error == 0)
			error = VECTOR_PUSH(&listing->instructions, decoded);
		if (error < 0)
			return error;
	}
	return 0;
}

static int compare_instructions(const void *a, const void *b)
{
	return COMPARE(((const struct instruction *)a)->vaddr,
		       ((const struct instruction *)b)->vaddr);
}

int listing_add(struct listing *listing, uint64_t vaddr)
{
	uint64_t size = 0;
	int error = find_size(listing->module->object, vaddr, &size);
	if (error < 0)
		return error;
	if (size > MAX_PART_SIZE || !fits(vaddr, size, UINT64_MAX) ||
	    listing->parts.count == MAX_PARTS)
		return fail(ENOEXEC, "it is too large");

	const struct code_part part = { vaddr, vaddr + size };
	VECTOR_FOR(other, &listing->parts)
		if (part.start_vaddr < other->end_vaddr && other->start_vaddr < part.end_vaddr)
			return fail(ENOEXEC, "its parts overlap");

	AUTO_FREE unsigned char *bytes = malloc(MAX(size, 1));
	error = bytes != NULL ? listing_read(listing, vaddr, bytes, size) : fail_memory();
	if (error == 0)
		error = VECTOR_PUSH(&listing->parts, part);
	if (error == 0)
		error = decode_part(listing, part, cursor_native(bytes, size));
	if (listing->parts.count > 1)
		VECTOR_SORT(&listing->instructions, compare_instructions);
	return error;
}

int listing_init(struct listing *listing, struct target *target, const struct module *module,
		 uint64_t vaddr)
{
	*listing = (struct listing){ .target = target, .module = module };
	const struct image *image = object_image(module->object);
	const struct arch *arch = image_arch(image);
	if (arch == NULL || arch->decode == NULL)
		return fail(ENOTSUP, "there is no decoder for %s", arch_label(arch));
	if (offsets_is_debug_only(image))
		return fail(ENOEXEC, "a debug file has no code");
	return listing_add(listing, vaddr);
}

void listing_deinit(struct listing *listing)
{
	free(listing->parts.items);
	free(listing->instructions.items);
}

const struct code_part *listing_part_at(const struct listing *listing, uint64_t vaddr)
{
	VECTOR_FOR(part, &listing->parts)
		if (vaddr >= part->start_vaddr && vaddr < part->end_vaddr)
			return part;
	return NULL;
}

const struct instruction *listing_around(const struct listing *listing, uint64_t vaddr)
{
	if (listing_part_at(listing, vaddr) == NULL)
		return NULL;
	size_t after = VECTOR_BOUNDARY(&listing->instructions, item, item->vaddr <= vaddr);
	return &listing->instructions.items[after - 1];
}

const struct instruction *listing_at(const struct listing *listing, uint64_t vaddr)
{
	const struct instruction *instruction = listing_around(listing, vaddr);
	return instruction != NULL && instruction->vaddr == vaddr ? instruction : NULL;
}

size_t listing_successors(const struct listing *listing, const struct instruction *instruction,
			  const struct instruction *successors[MAX_SUCCESSORS])
{
	size_t count = 0;
	if (instruction_has_next(instruction) &&
	    listing_index(listing, instruction) + 1 < listing->instructions.count &&
	    instruction[1].vaddr == instruction->vaddr + instruction->size)
		successors[count++] = instruction + 1;

	successors[count] =
		instruction_jumps(instruction) ? listing_at(listing, instruction->target) : NULL;
	return count + (successors[count] != NULL);
}

bool listing_jumps_out(const struct listing *listing, const struct instruction *instruction)
{
	return instruction_jumps(instruction) &&
	       listing_part_at(listing, instruction->target) == NULL;
}

bool listing_may_leave(const struct listing *listing, const struct instruction *instruction)
{
	return instruction->flow == FLOW_RETURN || instruction->flow == FLOW_INDIRECT_JUMP ||
	       listing_jumps_out(listing, instruction);
}

bool listing_jumps_into(const struct listing *from, const struct listing *to)
{
	VECTOR_FOR(instruction, &from->instructions)
		if (instruction_jumps(instruction) && instruction->target != listing_entry(to) &&
		    listing_part_at(to, instruction->target) != NULL)
			return true;
	return false;
}

int listing_refuse(const struct listing *listing, uint64_t vaddr, const char *problem)
{
	return fail(ENOEXEC, "%s at %#" PRIx64, problem, vaddr + listing->module->info.bias);
}
