/* SPDX-License-Identifier: BSD-2-Clause */
#include "elf/offsets.h"

#include <string.h>

#include "base/macros.h"

/* A linker writes up to three segments before the writable ones, and its options add few. */
#define MAX_REBUILT 8

struct rebuilt {
	GElf_Phdr segments[MAX_REBUILT];
	size_t count;
};

bool offsets_is_debug_only(const struct image *image)
{
	VECTOR_FOR(section, &image->sections)
		if ((section->sh_flags & SHF_EXECINSTR) != 0 && section->sh_size > 0)
			return section->sh_type == SHT_NOBITS;
	return false;
}

/*
 * objcopy shrinks a debug file's segments, and eu-strip leaves them alone. In a real file, only a
 * writable segment is smaller in the file than in memory.
 */
static bool has_rewritten_segments(const struct image *image)
{
	VECTOR_FOR(segment, &image->segments)
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) == 0 &&
		    segment->p_filesz < segment->p_memsz)
			return offsets_is_debug_only(image);
	return false;
}

/* In a debug file every loaded section is NOBITS, so only its name tells data from .bss. */
static bool is_known_data(const char *name)
{
	static const char *const names[] = { ".data", ".data.rel.ro", ".dynamic", ".got",
					     ".got.plt" };
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

/* Returns how much of a segment was surely in the file. */
static uint64_t stored_size(const struct image *image, const GElf_Phdr *segment)
{
	if ((segment->p_flags & PF_W) == 0)
		return segment->p_memsz;

	uint64_t size = 0;
	VECTOR_FOR(section, &image->sections) {
		uint64_t start = section->sh_addr - segment->p_vaddr;
		if (fits(start, section->sh_size, segment->p_memsz) &&
		    is_known_data(image_section_name(image, section)))
			size = MAX(size, start + section->sh_size);
	}
	return size;
}

/* Some versions of GNU ld honour a section's alignment in the file, yet leave it out of p_align. */
static uint64_t alignment_of(const struct image *image, const GElf_Phdr *segment)
{
	uint64_t alignment = segment->p_align;
	VECTOR_FOR(section, &image->sections)
		if ((section->sh_flags & SHF_ALLOC) != 0 &&
		    section->sh_addr - segment->p_vaddr < segment->p_memsz)
			alignment = MAX(alignment, section->sh_addralign);
	return alignment;
}

/*
 * Infers a segment's offset from the previous segment. An offset must equal its vaddr modulo the
 * alignment, and a linker takes the first such offset that is free. By default a linker leaves an
 * address gap of less than twice the alignment. A larger gap means a custom layout, so give up.
 */
static bool place_after(const struct image *image, const GElf_Phdr *previous, GElf_Phdr *segment)
{
	uint64_t alignment = alignment_of(image, segment);
	uint64_t gap = segment->p_vaddr - (previous->p_vaddr + previous->p_memsz);
	if (previous->p_filesz != previous->p_memsz || alignment < 4 * KIB ||
	    !powerof2(alignment) || gap / 2 >= alignment)
		return false;

	uint64_t free_offset = previous->p_offset + previous->p_filesz;
	segment->p_offset = free_offset + (segment->p_vaddr - free_offset) % alignment;
	return true;
}

/* The first segment is at offset 0 if it leaves room for the headers before its sections. */
static bool place_first(const struct image *image, GElf_Phdr *segment)
{
	uint64_t headers_size =
		image->header.e_ehsize + image->segments.count * image->header.e_phentsize;
	VECTOR_FOR(section, &image->sections)
		if ((section->sh_flags & SHF_ALLOC) != 0 &&
		    section->sh_addr - segment->p_vaddr < headers_size)
			return false;
	return segment->p_offset == 0;
}

static void rebuild(const struct image *image, struct rebuilt *rebuilt)
{
	rebuilt->count = 0;
	VECTOR_FOR(stored, &image->segments) {
		if (stored->p_type != PT_LOAD)
			continue;
		GElf_Phdr segment = *stored;
		bool placed = rebuilt->count == 0
				      ? place_first(image, &segment)
				      : place_after(image, &rebuilt->segments[rebuilt->count - 1],
						    &segment);
		if (!placed || rebuilt->count == MAX_REBUILT)
			return;
		segment.p_filesz = stored_size(image, &segment);
		rebuilt->segments[rebuilt->count++] = segment;
	}
}

bool offsets_to_vaddr(const struct image *image, uint64_t file_offset, uint64_t *vaddr)
{
	if (!has_rewritten_segments(image))
		return image_offset_to_vaddr(image, file_offset, vaddr);

	struct rebuilt rebuilt;
	rebuild(image, &rebuilt);
	for (const GElf_Phdr *at = rebuilt.segments; at < rebuilt.segments + rebuilt.count; at++) {
		if (file_offset - at->p_offset < at->p_filesz) {
			*vaddr = at->p_vaddr + (file_offset - at->p_offset);
			return true;
		}
	}
	return false;
}

bool offsets_from_vaddr(const struct image *image, uint64_t vaddr, uint64_t *file_offset)
{
	if (!has_rewritten_segments(image))
		return image_vaddr_to_offset(image, vaddr, file_offset);

	struct rebuilt rebuilt;
	rebuild(image, &rebuilt);
	for (const GElf_Phdr *at = rebuilt.segments; at < rebuilt.segments + rebuilt.count; at++) {
		if (vaddr - at->p_vaddr < at->p_filesz) {
			*file_offset = at->p_offset + (vaddr - at->p_vaddr);
			return true;
		}
	}
	return false;
}
