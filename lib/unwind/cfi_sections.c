/* SPDX-License-Identifier: BSD-2-Clause */
#include "unwind/cfi_sections.h"

#include "base/error.h"
#include "unwind/cfi.h"

/* .eh_frame_hdr tells where .eh_frame starts, but not where it ends: use its segment's end. */
static int follow_eh_frame_header(const struct section_data *header, struct section_data *frames)
{
	unsigned char bytes[CFI_HEADER_SIZE];
	const struct image *image = header->image;
	size_t size = MIN(sizeof(bytes), header->size);
	int error = pinned_file_read(&image->pinned, header->file_offset, bytes, size);
	if (error < 0)
		return error;

	struct cfi_header parsed;
	if (!cfi_parse_header(header, image_cursor(image, bytes, size), &parsed))
		return 0;
	const GElf_Phdr *segment = image_segment_at(image, parsed.frames_vaddr);
	if (segment == NULL)
		return 0;
	uint64_t skipped = parsed.frames_vaddr - segment->p_vaddr;
	return section_data_init(frames, image, ".eh_frame", parsed.frames_vaddr,
				 segment->p_offset + skipped, segment->p_filesz - skipped);
}

int cfi_find_eh_frame(const struct image *image, struct section_data *header,
		      struct section_data *frames)
{
	*header = *frames = (struct section_data){ .image = image };

	/* Prefer section headers: a debug file has program headers for bytes that it lacks. */
	if (image->sections.count > 1) {
		int error = section_data_find(image, ".eh_frame_hdr", header);
		if (error == 0)
			error = section_data_find(image, ".eh_frame", frames);
		if (error == 0 &&
		    (header->packing != PACKING_NONE || frames->packing != PACKING_NONE))
			error = fail(ENOEXEC,
				     "its unwind data is compressed, yet meant to be loaded");
		return error;
	}

	const GElf_Phdr *segment = image_segment_of_type(image, PT_GNU_EH_FRAME);
	if (segment == NULL)
		return 0;
	int error = section_data_init(header, image, ".eh_frame_hdr", segment->p_vaddr,
				      segment->p_offset, segment->p_filesz);
	return error < 0 ? error : follow_eh_frame_header(header, frames);
}

int cfi_find_debug_frame(const struct image *image, const struct image *debug,
			 struct section_data *data)
{
	int error = section_data_find(image, ".debug_frame", data);
	if (error < 0 || data->size > 0 || debug == NULL)
		return error;
	return section_data_find(debug, ".debug_frame", data);
}
