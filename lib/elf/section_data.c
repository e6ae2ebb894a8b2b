/* SPDX-License-Identifier: BSD-2-Clause */
#include "elf/section_data.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/deflated.h"
#include "base/error.h"
#include "base/text.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define MAX_UNPACKED_SIZE ((uint64_t)UINT32_MAX)

#define GNU_HEADER_SIZE 12

/* Reads a compressed section's header, and leaves `data` describing the bytes after it. */
static int take_header(struct section_data *data, void *header, size_t size)
{
	if (data->stored_size < size)
		return fail(ENOEXEC, "a compressed section is cut short");
	int error = pinned_file_read(&data->image->pinned, data->file_offset, header, size);
	data->file_offset += size;
	data->stored_size -= size;
	return error;
}

static int take_elf_header(struct section_data *data)
{
	unsigned char bytes[sizeof(Elf64_Chdr)];
	size_t word = image_word_size(data->image);
	int error = take_header(data, bytes, 3 * word);
	if (error < 0)
		return error;

	struct cursor header = image_cursor(data->image, bytes, 3 * word);
	uint64_t type = cursor_uint(&header, 4);
	cursor_seek(&header, word);
	data->size = cursor_uint(&header, word);
	if (type != ELFCOMPRESS_ZLIB && type != ELFCOMPRESS_ZSTD)
		return fail(ENOEXEC, "a section is compressed in an unknown way");
	data->packing = type == ELFCOMPRESS_ZLIB ? PACKING_ZLIB : PACKING_ZSTD;
	return 0;
}

static int take_gnu_header(struct section_data *data)
{
	unsigned char bytes[GNU_HEADER_SIZE];
	int error = take_header(data, bytes, sizeof(bytes));
	if (error < 0)
		return error;
	if (memcmp(bytes, "ZLIB", 4) != 0)
		return fail(ENOEXEC, "a section is compressed in an unknown way");

	struct cursor size = { .bytes = bytes + 4, .size = 8, .big_endian = true };
	data->size = cursor_uint(&size, 8);
	data->packing = PACKING_ZLIB;
	return 0;
}

static const GElf_Shdr *find_zdebug(const struct image *image, const char *name)
{
	char old_name[64];
	snprintf(old_name, sizeof(old_name), ".z%s", name + 1);
	return text_starts_with(name, ".debug_") ? image_section_named(image, old_name) : NULL;
}

static struct section_data plain_section_data(const struct image *image, uint64_t vaddr,
					      uint64_t file_offset, uint64_t size)
{
	return (struct section_data){ image, vaddr, file_offset, size, size, PACKING_NONE };
}

static int check_sizes(const struct section_data *data, const char *name)
{
	if (!fits(data->file_offset, data->stored_size, data->image->pinned.size))
		return fail(ENOEXEC, "%s lies outside its file", name);
	if (data->packing != PACKING_NONE &&
	    (data->size > MAX_UNPACKED_SIZE || !deflated_can_hold(data->stored_size, data->size)))
		return fail(ENOEXEC, "%s claims too large a size", name);
	return 0;
}

int section_data_find(const struct image *image, const char *name, struct section_data *data)
{
	*data = (struct section_data){ .image = image };
	const GElf_Shdr *named = image_section_named(image, name);
	const GElf_Shdr *section = named != NULL ? named : find_zdebug(image, name);
	if (section == NULL)
		return 0;

	struct section_data found =
		plain_section_data(image, section->sh_addr, section->sh_offset, section->sh_size);
	int error = 0;
	if ((section->sh_flags & SHF_COMPRESSED) != 0)
		error = take_elf_header(&found);
	else if (named == NULL)
		error = take_gnu_header(&found);
	if (error == 0)
		error = check_sizes(&found, name);
	if (error == 0)
		*data = found;
	return error;
}

int section_data_init(struct section_data *data, const struct image *image, const char *name,
		      uint64_t vaddr, uint64_t file_offset, uint64_t size)
{
	*data = plain_section_data(image, vaddr, file_offset, size);
	return check_sizes(data, name);
}

/* Few files use zstd, so its library is loaded only when one does. */
static int unpack_zstd(const struct section_data *data, const void *stored, void *buffer)
{
	errno = 0;
	void *library = dlopen("libzstd.so.1", RTLD_NOW | RTLD_LOCAL);
	if (library == NULL)
		return fail(error_is_shortage(-errno) ? errno : ENOTSUP,
			    "a section is compressed with zstd: %s", dlerror());

	size_t (*decompress)(void *, size_t, const void *, size_t) =
		dlsym(library, "ZSTD_decompress");
	bool whole = decompress != NULL &&
		     decompress(buffer, data->size, stored, data->stored_size) == data->size;
	bool ran_short = errno == ENOMEM;
	dlclose(library);
	if (whole)
		return 0;
	return ran_short ? fail_memory() : fail(ENOEXEC, "a compressed section is damaged");
}

int section_data_read(const struct section_data *data, void *buffer)
{
	if (data->size == 0)
		return 0;
	const struct pinned_file *pinned = &data->image->pinned;
	if (data->packing == PACKING_NONE)
		return pinned_file_read(pinned, data->file_offset, buffer, data->size);

	AUTO_FREE void *stored = NULL;
	int error = pinned_file_read_new(pinned, data->file_offset, data->stored_size, &stored);
	if (error < 0)
		return error;
	if (data->packing == PACKING_ZSTD)
		return unpack_zstd(data, stored, buffer);
	return deflated_unpack(stored, data->stored_size, buffer, data->size);
}

bool image_has_code_at(const struct image *image, uint64_t vaddr)
{
	/* Prefer sections, since an executable segment may start at 0 and include the headers. */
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
