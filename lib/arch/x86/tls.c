/* SPDX-License-Identifier: BSD-2-Clause */
/* Static TLS lies below the thread pointer, and the thread's control block starts at it. */
#include "arch/tls.h"

#include <elf.h>
#include <inttypes.h>

#include "arch/x86/user_regs.h"
#include "base/error.h"

/* A selector is the index of a descriptor, then a bit for its table and two of privilege. */
#define SELECTOR_INDEX(selector) ((selector) >> 3)
#define SELECTOR_IN_LDT		 0x4

/* The kernel's struct user_desc. NT_386_TLS has three. */
struct descriptor {
	uint32_t index;
	uint32_t base;
	uint32_t limit;
	uint32_t flags;
};

struct segments {
	uint32_t general[COUNT_32];
	struct descriptor descriptors[3];
};

static int get_fs_base(const struct regset_access *access, uint64_t *pointer)
{
	uint64_t general[COUNT_64];
	int error = regset_get_exactly(access, NT_PRSTATUS, general, sizeof(general));
	if (error == 0)
		*pointer = general[FS_BASE];
	return error;
}

static int set_fs_base(const struct regset_access *access, uint64_t pointer)
{
	uint64_t general[COUNT_64];
	int error = regset_get_exactly(access, NT_PRSTATUS, general, sizeof(general));
	if (error != 0)
		return error;
	general[FS_BASE] = pointer;
	return access->set(access, NT_PRSTATUS, general, sizeof(general));
}

/* Gives the descriptor that %gs selects, or NULL if it selects none. */
static int find_gs(const struct regset_access *access, struct segments *segments,
		   struct descriptor **found)
{
	*found = NULL;
	int error = regset_get_exactly(access, NT_PRSTATUS, segments->general,
				       sizeof(segments->general));
	if (error != 0)
		return error;
	uint16_t selector = (uint16_t)segments->general[GS_32];
	if (selector < SELECTOR_IN_LDT)
		return 0;

	error = regset_get_exactly(access, NT_386_TLS, segments->descriptors,
				   sizeof(segments->descriptors));
	if (error == -ENODATA)
		return fail(ENODATA, "the core file lacks the thread pointer of a 32-bit thread, "
				     "which the kernel records and gdb may not");
	if (error != 0)
		return error;
	for (size_t i = 0; i < ARRAY_LEN(segments->descriptors); i++) {
		*found = &segments->descriptors[i];
		if (!(selector & SELECTOR_IN_LDT) && (*found)->index == SELECTOR_INDEX(selector))
			return 0;
	}
	return fail(ENOTSUP, "%%gs is %#x, which selects no segment for thread-local storage",
		    selector);
}

static int get_gs_base(const struct regset_access *access, uint64_t *pointer)
{
	struct segments segments;
	struct descriptor *gs;
	int error = find_gs(access, &segments, &gs);
	if (error == 0)
		*pointer = gs != NULL ? gs->base : 0;
	return error;
}

static int set_gs_base(const struct regset_access *access, uint64_t pointer)
{
	if (pointer > UINT32_MAX)
		return fail(EINVAL, "%#" PRIx64 " is not an address in a 32-bit process", pointer);
	struct segments segments;
	struct descriptor *gs;
	int error = find_gs(access, &segments, &gs);
	if (error != 0)
		return error;
	if (gs == NULL)
		return fail(ENXIO, "the thread has no segment for thread-local storage yet");

	gs->base = (uint32_t)pointer;
	error = access->set(access, NT_386_TLS, segments.descriptors, sizeof(segments.descriptors));

	/* The kernel keeps a copy of the base, which it renews when the selector is written. */
	return error != 0 ? error
			  : access->set(access, NT_PRSTATUS, segments.general,
					sizeof(segments.general));
}

/* The block is as near to the aligned pointer as it can be, while it is aligned as in the file. */
static uint64_t program_offset(uint64_t vaddr, uint64_t size, uint64_t alignment)
{
	return align_up(vaddr + size, alignment) - vaddr;
}

static uint64_t static_block(uint64_t pointer, uint64_t offset)
{
	return pointer - offset;
}

const struct tls_abi x86_64_tls = {
	.get_pointer = get_fs_base,
	.set_pointer = set_fs_base,
	.program_offset = program_offset,
	.static_block = static_block,
	.dtv_offset = 8,
};

const struct tls_abi i386_tls = {
	.get_pointer = get_gs_base,
	.set_pointer = set_gs_base,
	.program_offset = program_offset,
	.static_block = static_block,
	.dtv_offset = 4,
};
