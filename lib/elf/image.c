/* SPDX-License-Identifier: BSD-2-Clause */
#include "elf/image.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <stdatomic.h>
#include <string.h>

#include "base/error.h"
#include "elf/headers.h"

#define MAX_DYNAMIC_STRING (64 * KIB)
#define MAX_CRC_SIZE	   (8 * GIB)
#define CRC_KNOWN	   ((uint64_t)1 << 32)

const char *image_section_name(const struct image *image, const GElf_Shdr *section)
{
	if (section->sh_name >= image->section_names_size)
		return "";
	return image->section_names + section->sh_name;
}

const GElf_Shdr *image_section_named(const struct image *image, const char *name)
{
	VECTOR_FOR(section, &image->sections) {
		if (section->sh_type != SHT_NOBITS &&
		    strcmp(image_section_name(image, section), name) == 0)
			return section;
	}
	return NULL;
}

const GElf_Shdr *image_section_of_type(const struct image *image, uint32_t type)
{
	VECTOR_FOR(section, &image->sections) {
		if (section->sh_type == type)
			return section;
	}
	return NULL;
}

const GElf_Phdr *image_segment_of_type(const struct image *image, uint32_t type)
{
	VECTOR_FOR(segment, &image->segments) {
		if (segment->p_type == type)
			return segment;
	}
	return NULL;
}

bool image_is_go(const struct image *image)
{
	return image_section_named(image, ".go.buildinfo") != NULL ||
	       image_section_named(image, ".note.go.buildid") != NULL ||
	       image_section_named(image, ".gopclntab") != NULL;
}

/* Linkers give every dynamic program a DT_DEBUG entry, and no library or loader. */
bool image_is_program(const struct image *image)
{
	VECTOR_FOR(entry, &image->dynamic) {
		if (entry->d_tag == DT_DEBUG)
			return true;
	}
	return image->header.e_type == ET_EXEC;
}

bool image_is_loader(const struct image *image)
{
	return !image_is_program(image) && image->dynamic.count > 0 &&
	       image_segment_of_type(image, PT_INTERP) == NULL;
}

uint64_t image_dynamic(const struct image *image, int64_t tag)
{
	VECTOR_FOR(entry, &image->dynamic) {
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	}
	return 0;
}

int image_dynamic_string(const struct image *image, uint64_t offset, char **text)
{
	uint64_t size = image_dynamic(image, DT_STRSZ);
	uint64_t start;
	if (offset >= size ||
	    !image_vaddr_to_offset(image, image_dynamic(image, DT_STRTAB) + offset, &start))
		return fail(ENOEXEC, "a dynamic entry points outside its string table");

	/* Nearly all strings are short, so start with a small read. */
	for (size_t limit = 256; limit <= MAX_DYNAMIC_STRING; limit *= 16) {
		AUTO_FREE char *block = NULL;
		size_t length = MIN(size - offset, limit);
		int error = pinned_file_read_new(&image->pinned, start, length, &block);
		if (error < 0)
			return error;
		if (strlen(block) < length) {
			*text = TAKE(block);
			return 0;
		}
	}
	return fail(ENOEXEC, "a dynamic string has no end within %zu bytes", MAX_DYNAMIC_STRING);
}

const GElf_Phdr *image_segment_at(const struct image *image, uint64_t vaddr)
{
	VECTOR_FOR(segment, &image->segments) {
		if (segment->p_type == PT_LOAD && vaddr - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return NULL;
}

bool image_is_relro(const struct image *image, uint64_t vaddr)
{
	const GElf_Phdr *relro = image_segment_of_type(image, PT_GNU_RELRO);
	return relro != NULL && vaddr - relro->p_vaddr < relro->p_memsz;
}

bool image_vaddr_to_offset(const struct image *image, uint64_t vaddr, uint64_t *file_offset)
{
	const GElf_Phdr *segment = image_segment_at(image, vaddr);
	if (segment != NULL)
		*file_offset = vaddr - segment->p_vaddr + segment->p_offset;
	return segment != NULL;
}

bool image_offset_to_vaddr(const struct image *image, uint64_t file_offset, uint64_t *vaddr)
{
	VECTOR_FOR(segment, &image->segments) {
		if (segment->p_type == PT_LOAD &&
		    file_offset - segment->p_offset < segment->p_filesz) {
			*vaddr = file_offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

int image_read_vaddr(const struct image *image, uint64_t vaddr, void *buffer, size_t size)
{
	const GElf_Phdr *segment = image_segment_at(image, vaddr);
	if (segment == NULL || !fits(vaddr - segment->p_vaddr, size, segment->p_filesz))
		return fail(ENOEXEC, "no segment holds %zu bytes at %#" PRIx64, size, vaddr);
	return pinned_file_read(&image->pinned, vaddr - segment->p_vaddr + segment->p_offset,
				buffer, size);
}

bool image_has_prefix(const struct image *image, const unsigned char bytes[IMAGE_PREFIX_SIZE])
{
	return headers_match_prefix(image, bytes);
}

static int compute_crc(const struct pinned_file *pinned, uint64_t *crc)
{
	if (pinned->size > MAX_CRC_SIZE)
		return fail(EFBIG, "it is too large to verify without a build ID");

	const size_t chunk = 128 * KIB;
	AUTO_FREE unsigned char *buffer = malloc(chunk);
	if (buffer == NULL)
		return fail_memory();

	CLEANUP(pinned_reader_deinit) struct pinned_reader reader;
	pinned_reader_init(&reader, pinned, pinned->size);
	*crc = 0;
	for (size_t offset = 0; offset < pinned->size; offset += chunk) {
		size_t size = MIN(chunk, pinned->size - offset);
		int error = pinned_reader_read(&reader, offset, buffer, size);
		if (error < 0)
			return error;
		*crc = libdeflate_crc32((uint32_t)*crc, buffer, size);
	}
	return 0;
}

int image_crc(struct image *image, uint32_t *crc)
{
	uint64_t value = atomic_load(&image->crc);
	if (!(value & CRC_KNOWN)) {
		int error = compute_crc(&image->pinned, &value);
		if (error < 0)
			return error;
		atomic_store(&image->crc, value | CRC_KNOWN);
	}
	*crc = (uint32_t)value;
	return 0;
}
