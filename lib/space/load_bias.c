/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/load_bias.h"

#include "elf/offsets.h"

static uint64_t page_size(const struct layout *layout)
{
	return mappings_page_size(&layout->mappings);
}

static bool is_from_file(const GElf_Phdr *segment)
{
	return segment->p_type == PT_LOAD && segment->p_filesz > 0;
}

static bool offsets_agree(const struct mapping *mapping, const GElf_Phdr *segment, uint64_t bias)
{
	return mapping->file_offset + (bias + segment->p_vaddr - mapping->start) ==
	       segment->p_offset;
}

bool load_bias_allows(const struct layout *layout, const struct mapping *mapping,
		      const struct image *image, uint64_t bias)
{
	VECTOR_FOR(segment, &image->segments) {
		const struct mapping *there = layout_mapping_at(layout, bias + segment->p_vaddr);
		if (is_from_file(segment) && there != NULL && mapping_same_file(there, mapping) &&
		    !offsets_agree(there, segment, bias))
			return false;
	}
	struct addr_range extent = load_bias_extent(layout, image, bias);
	return bias % page_size(layout) == 0 && mapping->start >= extent.start &&
	       mapping->start < extent.end;
}

static bool is_loaded(const struct layout *layout, const struct mapping *mapping,
		      const struct image *image, const GElf_Phdr *segment, uint64_t bias)
{
	uint64_t last_vaddr = segment->p_vaddr + segment->p_memsz - 1;
	const struct mapping *first = layout_mapping_at(layout, bias + segment->p_vaddr);
	const struct mapping *last = layout_mapping_at(layout, bias + last_vaddr);
	if (first == NULL || last == NULL)
		return false;

	/* Text may have been moved to huge pages. */
	if ((segment->p_flags & PF_X) && !(first->flags & MA_EXEC))
		return false;
	if (!mapping_same_file(first, mapping))
		return segment->p_flags & PF_X;
	if (!offsets_agree(first, segment, bias))
		return false;
	return !(segment->p_flags & PF_W) || image_is_relro(image, last_vaddr) ||
	       (last->flags & MA_WRITE);
}

static bool all_are_loaded(const struct layout *layout, const struct mapping *mapping,
			   const struct image *image, uint64_t bias)
{
	VECTOR_FOR(segment, &image->segments) {
		if (is_from_file(segment) && !is_loaded(layout, mapping, image, segment, bias))
			return false;
	}
	return image->header.e_type == ET_DYN || (image->header.e_type == ET_EXEC && bias == 0);
}

/* Gives the bias if the first `size` bytes of a mapping lie in an executable segment's pages. */
static bool shows_code(const struct layout *layout, const struct mapping *mapping, uint64_t size,
		       const GElf_Phdr *segment, uint64_t *bias)
{
	*bias = mapping->start - mapping->file_offset + segment->p_offset - segment->p_vaddr;
	return is_from_file(segment) && (segment->p_flags & PF_X) &&
	       mapping->file_offset >= align_down(segment->p_offset, page_size(layout)) &&
	       fits(mapping->file_offset, size,
		    align_up(segment->p_offset + segment->p_filesz, page_size(layout)));
}

bool load_bias_of_code(const struct layout *layout, const struct mapping *mapping,
		       const struct image *image, uint64_t *bias)
{
	VECTOR_FOR(segment, &image->segments) {
		if (shows_code(layout, mapping, mapping->end - mapping->start, segment, bias))
			return true;
	}
	return false;
}

bool load_bias_find(const struct layout *layout, const struct mapping *mapping,
		    const struct image *image, uint64_t *bias)
{
	VECTOR_FOR(segment, &image->segments) {
		if (shows_code(layout, mapping, 1, segment, bias) &&
		    load_bias_allows(layout, mapping, image, *bias) &&
		    all_are_loaded(layout, mapping, image, *bias))
			return true;
	}
	return false;
}

/* Where two segments of code share a page of the file, a loader maps each from its first page. */
bool load_bias_of_offset(const struct layout *layout, const struct mapping *mapping,
			 const struct image *image, uint64_t *bias, bool *starts_segment)
{
	bool is_found = false;
	VECTOR_FOR(stored, &image->segments) {
		GElf_Phdr segment = *stored;
		segment.p_filesz = segment.p_memsz;
		uint64_t candidate;
		if (!offsets_from_vaddr(image, segment.p_vaddr, &segment.p_offset) ||
		    !shows_code(layout, mapping, 1, &segment, &candidate))
			continue;
		bool starts =
			mapping->file_offset == align_down(segment.p_offset, page_size(layout));
		bool fills = shows_code(layout, mapping, mapping->end - mapping->start, &segment,
					&candidate);
		if (!is_found || (starts && fills)) {
			*bias = candidate;
			*starts_segment = starts;
		}
		is_found = true;
	}
	return is_found;
}

struct addr_range load_bias_extent(const struct layout *layout, const struct image *image,
				   uint64_t bias)
{
	struct addr_range extent = { UINT64_MAX, 0 };
	VECTOR_FOR(segment, &image->segments) {
		if (segment->p_type != PT_LOAD || segment->p_memsz == 0)
			continue;
		uint64_t start = bias + segment->p_vaddr;
		extent.start = MIN(extent.start, align_down(start, page_size(layout)));
		extent.end = MAX(extent.end, align_up(start + segment->p_memsz, page_size(layout)));
	}
	return extent;
}

struct addr_range load_bias_run(const struct layout *layout, const struct mapping *mapping)
{
	if (mapping->inode == 0)
		return (struct addr_range){ mapping->start, mapping->end };

	const struct mapping *first = mapping;
	while (first > layout->mappings.items && mapping_same_file(first - 1, mapping))
		first--;

	const struct mapping *last = mapping;
	const struct mapping *end = layout->mappings.items + layout->mappings.count;
	while (last + 1 < end && mapping_same_file(last + 1, mapping))
		last++;
	return (struct addr_range){ first->start, last->end };
}
