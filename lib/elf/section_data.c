/* SPDX-License-Identifier: BSD-2-Clause */
#include "elf/section_data.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/deflated.h"
#include "base/error.h"
#include "base/text.h"
#include "unwind/cfi.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define MAX_UNPACKED_SIZE ((uint64_t)UINT32_MAX)

#define GNU_HEADER_SIZE 12

/* Takes the header of a packed section off its stored bytes. */
static int take_header(struct contents *contents, void *header, size_t size)
{
	if (contents->stored_size < size)
		return fail(ENOEXEC, "a compressed section is cut short");
	int error = pin_read(&contents->image->pin, contents->file_offset, header, size);
	contents->file_offset += size;
	contents->stored_size -= size;
	return error;
}

static int take_elf_header(struct contents *contents)
{
	unsigned char bytes[sizeof(Elf64_Chdr)];
	size_t word = image_word_size(contents->image);
	int error = take_header(contents, bytes, 3 * word);
	if (error < 0)
		return error;

	struct cursor header = image_cursor(contents->image, bytes, 3 * word);
	uint64_t type = cursor_uint(&header, 4);
	cursor_seek(&header, word);
	contents->size = cursor_uint(&header, word);
	if (type != ELFCOMPRESS_ZLIB && type != ELFCOMPRESS_ZSTD)
		return fail(ENOEXEC, "a section is compressed in an unknown way");
	contents->packing = type == ELFCOMPRESS_ZLIB ? PACKING_ZLIB : PACKING_ZSTD;
	return 0;
}

static int take_gnu_header(struct contents *contents)
{
	unsigned char bytes[GNU_HEADER_SIZE];
	int error = take_header(contents, bytes, sizeof(bytes));
	if (error < 0)
		return error;
	if (memcmp(bytes, "ZLIB", 4) != 0)
		return fail(ENOEXEC, "a section is compressed in an unknown way");

	struct cursor size = { .bytes = bytes + 4, .size = 8, .big_endian = true };
	contents->size = cursor_uint(&size, 8);
	contents->packing = PACKING_ZLIB;
	return 0;
}

static const GElf_Shdr *find_zdebug(const struct image *image, const char *name)
{
	char old_name[64];
	snprintf(old_name, sizeof(old_name), ".z%s", name + 1);
	return text_starts_with(name, ".debug_") ? image_section_named(image, old_name) : NULL;
}

static struct contents plain_contents(const struct image *image, uint64_t vaddr,
				      uint64_t file_offset, uint64_t size)
{
	return (struct contents){ image, vaddr, file_offset, size, size, PACKING_NONE };
}

static int check_sizes(const struct contents *contents, const char *name)
{
	if (!fits(contents->file_offset, contents->stored_size, contents->image->pin.size))
		return fail(ENOEXEC, "%s lies outside its file", name);
	if (contents->packing != PACKING_NONE &&
	    (contents->size > MAX_UNPACKED_SIZE ||
	     !deflated_can_hold(contents->stored_size, contents->size)))
		return fail(ENOEXEC, "%s claims too large a size", name);
	return 0;
}

int contents_of_section(const struct image *image, const char *name, struct contents *contents)
{
	*contents = (struct contents){ .image = image };
	const GElf_Shdr *named = image_section_named(image, name);
	const GElf_Shdr *section = named != NULL ? named : find_zdebug(image, name);
	if (section == NULL)
		return 0;

	struct contents found =
		plain_contents(image, section->sh_addr, section->sh_offset, section->sh_size);
	int error = 0;
	if ((section->sh_flags & SHF_COMPRESSED) != 0)
		error = take_elf_header(&found);
	else if (named == NULL)
		error = take_gnu_header(&found);
	if (error == 0)
		error = check_sizes(&found, name);
	if (error == 0)
		*contents = found;
	return error;
}

/* The header tells where .eh_frame starts. Its end is not recorded, so take the segment's. */
static int follow_eh_frame_header(const struct contents *header, struct contents *frames)
{
	unsigned char bytes[CFI_HEADER_SIZE];
	const struct image *image = header->image;
	size_t size = MIN(sizeof(bytes), header->size);
	int error = pin_read(&image->pin, header->file_offset, bytes, size);
	if (error < 0)
		return error;

	struct cfi_header parsed;
	if (!cfi_parse_header(header, image_cursor(image, bytes, size), &parsed))
		return 0;
	const GElf_Phdr *segment = image_segment_at(image, parsed.frames_vaddr);
	if (segment == NULL)
		return 0;
	uint64_t skipped = parsed.frames_vaddr - segment->p_vaddr;
	*frames = plain_contents(image, parsed.frames_vaddr, segment->p_offset + skipped,
				 segment->p_filesz - skipped);
	return check_sizes(frames, ".eh_frame");
}

int contents_of_eh_frame(const struct image *image, struct contents *header,
			 struct contents *frames)
{
	*header = *frames = (struct contents){ .image = image };

	/* Sections come first, as a debug file keeps the segments of bytes that it has dropped. */
	if (image->sections.count > 1) {
		int error = contents_of_section(image, ".eh_frame_hdr", header);
		if (error == 0)
			error = contents_of_section(image, ".eh_frame", frames);
		if (error == 0 &&
		    (header->packing != PACKING_NONE || frames->packing != PACKING_NONE))
			error = fail(ENOEXEC,
				     "its unwind data is compressed, yet meant to be loaded");
		return error;
	}

	const GElf_Phdr *segment = image_segment_of_type(image, PT_GNU_EH_FRAME);
	if (segment == NULL)
		return 0;
	*header = plain_contents(image, segment->p_vaddr, segment->p_offset, segment->p_filesz);
	int error = check_sizes(header, ".eh_frame_hdr");
	return error < 0 ? error : follow_eh_frame_header(header, frames);
}

int contents_of_debug_frame(const struct object *object, struct contents *contents)
{
	int error = contents_of_section(object_image(object), ".debug_frame", contents);
	if (error < 0 || contents->size > 0 || object_debug_image(object) == NULL)
		return error;
	return contents_of_section(object_debug_image(object), ".debug_frame", contents);
}

/* Few files use zstd, so its library is loaded only when one does. */
static int unpack_zstd(const struct contents *contents, const void *stored, void *buffer)
{
	errno = 0;
	void *library = dlopen("libzstd.so.1", RTLD_NOW | RTLD_LOCAL);
	if (library == NULL)
		return fail(error_is_shortage(-errno) ? errno : ENOTSUP,
			    "a section is compressed with zstd: %s", dlerror());

	size_t (*decompress)(void *, size_t, const void *, size_t) =
		dlsym(library, "ZSTD_decompress");
	bool whole = decompress != NULL && decompress(buffer, contents->size, stored,
						      contents->stored_size) == contents->size;
	bool ran_short = errno == ENOMEM;
	dlclose(library);
	if (whole)
		return 0;
	return ran_short ? fail_memory() : fail(ENOEXEC, "a compressed section is damaged");
}

int contents_read(const struct contents *contents, void *buffer)
{
	if (contents->size == 0)
		return 0;
	const struct pin *pin = &contents->image->pin;
	if (contents->packing == PACKING_NONE)
		return pin_read(pin, contents->file_offset, buffer, contents->size);

	AUTO_FREE void *stored = NULL;
	int error = pin_read_new(pin, contents->file_offset, contents->stored_size, &stored);
	if (error < 0)
		return error;
	if (contents->packing == PACKING_ZSTD)
		return unpack_zstd(contents, stored, buffer);
	return deflated_unpack(stored, contents->stored_size, buffer, contents->size);
}

bool contents_is_code(const struct image *image, uint64_t vaddr)
{
	/* Sections tell more: an executable segment may start at 0, with the headers. */
	VECTOR_FOR(section, &image->sections)
		if ((section->sh_flags & SHF_EXECINSTR) != 0 &&
		    vaddr - section->sh_addr < section->sh_size)
			return true;
	if (image->sections.count > 1)
		return false;

	const GElf_Phdr *segment = image_segment_at(image, vaddr);
	return segment != NULL && (segment->p_flags & PF_X) != 0 &&
	       segment->p_offset + (vaddr - segment->p_vaddr) >= image->header.e_ehsize;
}
