/* SPDX-License-Identifier: BSD-2-Clause */
#include "code/callers.h"

#include <string.h>

#include "base/error.h"
#include "object/function_extents.h"

#define CHUNK_SIZE (64 * KIB)

/* Few bytes look like a reference by chance, so this is reached only in a damaged file. */
#define MAX_SUSPECTS 16

struct caller_search {
	const struct listing *callee;
	const struct listing *known_caller;
	unsigned suspects;
};

/* A conditional branch proves nothing: it may aim at an empty cold part at the same address. */
static bool refers_to(const struct instruction *instruction, uint64_t vaddr)
{
	if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP)
		return instruction->target == vaddr;
	return instruction->constant_kind == CONSTANT_VADDR && instruction->constant == vaddr;
}

/* Returns 1 if the byte at `vaddr` belongs to an instruction that refers to the callee. */
static int confirm(struct caller_search *search, uint64_t vaddr)
{
	const struct listing *callee = search->callee;
	if (listing_part_at(callee, vaddr) != NULL ||
	    listing_part_at(search->known_caller, vaddr) != NULL ||
	    ++search->suspects > MAX_SUSPECTS)
		return 0;

	uint64_t start_vaddr;
	uint64_t size;
	CLEANUP(listing_deinit) struct listing caller = { 0 };
	int error = frames_function_at(callee->module->object, vaddr, &start_vaddr, &size);
	if (error == 0)
		error = listing_init(&caller, callee->target, callee->module, start_vaddr);
	if (error < 0)
		return error_is_shortage(error) ? error : 0;
	const struct instruction *instruction = listing_around(&caller, vaddr);
	return instruction != NULL && refers_to(instruction, listing_entry(callee));
}

/* To decode everything would be slow. A reference ends with the distance from its own end. */
static int search_chunk(struct caller_search *search, uint64_t vaddr, const unsigned char *bytes,
			size_t size)
{
	uint32_t distance;
	uint64_t from_first = listing_entry(search->callee) - (vaddr + sizeof(distance));
	int result = 0;
	for (size_t i = 0; result == 0 && i + sizeof(distance) <= size; i++) {
		memcpy(&distance, bytes + i, sizeof(distance));
		if (distance == (uint32_t)(from_first - i))
			result = confirm(search, vaddr + i);
	}
	return result;
}

int has_other_caller(const struct listing *callee, const struct listing *known_caller)
{
	const GElf_Phdr *code =
		image_segment_at(object_image(callee->module->object), listing_entry(callee));
	if (code == NULL)
		return 0;
	AUTO_FREE unsigned char *chunk = malloc(CHUNK_SIZE);
	if (chunk == NULL)
		return fail_memory();

	/* The chunks overlap, so that every distance lies whole in one of them. */
	struct caller_search search = { .callee = callee, .known_caller = known_caller };
	int result = 0;
	for (uint64_t done = 0; result == 0 && done < code->p_filesz;
	     done += CHUNK_SIZE - (sizeof(uint32_t) - 1)) {
		size_t size = MIN(code->p_filesz - done, CHUNK_SIZE);
		result = listing_read(callee, code->p_vaddr + done, chunk, size);
		if (result == 0)
			result = search_chunk(&search, code->p_vaddr + done, chunk, size);
	}
	return result == -ENOEXEC ? 0 : result;
}
