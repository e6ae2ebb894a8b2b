/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/core/regions.h"

#include <libproc.h>
#include <string.h>

/*
 * Gives the region that starts at or after `addr`, given the first segment and file that end after
 * it.
 */
static struct region next_region(uint64_t addr, const struct core_segment *segment,
				 const struct mapping *file)
{
	addr = MAX(addr, MIN(segment->start, file->start));
	bool in_segment = segment->start <= addr;
	bool in_file = file->start <= addr;
	return (struct region){
		.mapping = { .start = addr,
			     .end = MIN(in_segment ? segment->end : segment->start,
					in_file ? file->end : file->start),
			     .file_offset = in_file ? file->file_offset + (addr - file->start) : 0,
			     .path = in_file ? file->path : "",
			     .flags = (uint8_t)((in_segment ? segment->flags : MA_READ) |
						(in_file ? 0 : MA_COW)) },
		.has_flags = in_segment,
	};
}

int regions_merge(region_vector *regions, const struct core_file *core,
		  const struct mappings *files)
{
	static const struct core_segment no_segment = { .start = UINT64_MAX, .end = UINT64_MAX };
	static const struct mapping no_file = { .start = UINT64_MAX,
						.end = UINT64_MAX,
						.path = "" };

	uint64_t addr = 0;
	for (size_t s = 0, f = 0; s < core->segments.count || f < files->count;) {
		const struct core_segment *segment =
			s < core->segments.count ? &core->segments.items[s] : &no_segment;
		const struct mapping *file = f < files->count ? &files->items[f] : &no_file;
		struct region region = next_region(addr, segment, file);
		int error = VECTOR_PUSH(regions, region);
		if (error < 0)
			return error;
		addr = region.mapping.end;
		s += segment->end <= addr;
		f += file->end <= addr;
	}
	return 0;
}

struct region *regions_at(const region_vector *regions, uint64_t addr)
{
	size_t index = VECTOR_BOUNDARY(regions, region, region->mapping.end <= addr);
	return index < regions->count && regions->items[index].mapping.start <= addr
		       ? &regions->items[index]
		       : NULL;
}

uint64_t regions_bias_of(const struct image *image, uint64_t addr)
{
	const GElf_Phdr *first = image_segment_of_type(image, PT_LOAD);
	return first != NULL ? addr - (first->p_vaddr - first->p_offset) : addr;
}

static const struct region *region_of_file(const region_vector *regions, uint64_t addr,
					   const char *path)
{
	const struct region *region = regions_at(regions, addr);
	return region != NULL && strcmp(region->mapping.path, path) == 0 ? region : NULL;
}

bool regions_show(const region_vector *regions, uint64_t addr, const char *path,
		  uint64_t file_offset)
{
	const struct region *region = region_of_file(regions, addr, path);
	return region != NULL &&
	       region->mapping.file_offset + (addr - region->mapping.start) == file_offset;
}

/* A process may have replaced some segments, as by moving its text to huge pages. */
bool regions_have_loaded(const region_vector *regions, const struct region *header,
			 const struct image *image)
{
	uint64_t bias = regions_bias_of(image, header->mapping.start);
	size_t segment_count = 0;
	bool has_own_mapping = false;
	VECTOR_FOR(segment, &image->segments) {
		if (segment->p_type != PT_LOAD || segment->p_filesz == 0)
			continue;
		segment_count++;
		uint64_t addr = bias + segment->p_vaddr;
		const struct region *region = region_of_file(regions, addr, header->mapping.path);
		if (region != NULL &&
		    !regions_show(regions, addr, header->mapping.path, segment->p_offset))
			return false;
		has_own_mapping |= region != NULL && region != header;
	}
	bool can_be_there =
		image->header.e_type == ET_DYN || (image->header.e_type == ET_EXEC && bias == 0);
	return can_be_there && (has_own_mapping || segment_count == 1);
}

static int compare_regions(const void *a, const void *b)
{
	return COMPARE(((const struct region *)a)->mapping.start,
		       ((const struct region *)b)->mapping.start);
}

int regions_add_missing(region_vector *regions, region_vector *missing)
{
	VECTOR_SORT(missing, compare_regions);
	size_t kept = 0;
	uint64_t previous_end = 0;
	VECTOR_FOR(region, missing) {
		struct mapping *mapping = &region->mapping;
		size_t next = VECTOR_BOUNDARY(regions, other, other->mapping.end <= mapping->start);
		if (next < regions->count)
			mapping->end = MIN(mapping->end, regions->items[next].mapping.start);
		if (mapping->start < mapping->end && mapping->start >= previous_end) {
			previous_end = mapping->end;
			missing->items[kept++] = *region;
		}
	}
	if (kept == 0)
		return 0;

	int error = VECTOR_RESERVE(regions, kept);
	for (size_t i = 0; error == 0 && i < kept; i++)
		regions->items[regions->count++] = missing->items[i];
	VECTOR_SORT(regions, compare_regions);
	return error;
}
