/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * lib/elf reads ELF files safely, in any class and byte order. Its main type is the image: one ELF
 * file, with its bytes and its parsed headers.
 *
 *   image.h           finding sections, segments and dynamic entries (this file)
 *   image_store.c     opening images, and sharing them between handles
 *   headers.h         reading the headers of a new image; structures.h parses each
 *   pinned_file.h     reading the bytes, even if the file is deleted or shrinks
 *   section_data.h    locating and decompressing debug and unwind sections
 *   section_cache.h   copying such a section in chunks, as they are needed
 *   code_reader.h     decoding instructions
 *   relocations.h     walking relocations; plt_area.h locates the PLT
 *   offsets.h         working out a file's offsets from its debug file alone
 *
 * An image is immutable and reference-counted, so any thread may use it. All users of a file share
 * one image. Its headers are widened to 64 bits and the host's byte order, but their values are the
 * file's and must not be trusted. The functions here check bounds.
 */
#ifndef ELF_IMAGE_H
#define ELF_IMAGE_H

#include <gelf.h>

#include "arch/arch.h"
#include "base/cursor.h"
#include "base/macros.h"
#include "base/registry.h"
#include "base/vector.h"
#include "elf/pinned_file.h"

#define MAX_BUILD_ID 64

struct image {
	struct registered link; /* keyed by the file's identity, or by a buffer's hash */
	unsigned refs;		/* under the global lock */
	struct pinned_file pinned;
	bool from_memory;     /* rebuilt from a process's memory, so it has no sections */
	_Atomic uint64_t crc; /* see image_crc() */

	GElf_Ehdr header;
	VECTOR(GElf_Phdr) segments;
	VECTOR(GElf_Shdr) sections;
	VECTOR(GElf_Dyn) dynamic;
	char *section_names;
	size_t section_names_size;
	bool sections_damaged; /* it has section headers, and they cannot be read */

	char *soname;	  /* or NULL */
	char *debug_link; /* or NULL */
	uint32_t debug_link_crc;
	char build_id[2 * MAX_BUILD_ID + 1]; /* in hexadecimal, or "" */
	uint64_t build_id_offset;
	unsigned char *prefix; /* its first bytes, if image_has_prefix() needs more than the head */
};

/* Gives the image of an open regular file. `fd` stays the caller's. -ENOEXEC if it is not ELF. */
int image_open(int fd, const char *path, struct image **image);

/* Returns a new reference to the image of this file if one is open already, or else NULL. */
struct image *image_find(const struct stat *status);

/*
 * Gives the image of a buffer, or an existing image with equal bytes. Takes ownership of
 * `pinned`, also on failure.
 */
int image_adopt(struct pinned_file *pinned, bool from_memory, struct image **image);

/*
 * Gives an image of code that has no file, such as a kernel module. It has a build ID, which may be
 * "", and segments without bytes. Its class and byte order are the host's.
 */
int image_from_segments(const GElf_Phdr *segments, size_t count, const char *build_id,
			struct image **image);

struct image *image_hold(struct image *image);
void image_release(struct image *image);

#define AUTO_IMAGE CLEANUP(cleanup_image)
static inline void cleanup_image(struct image *const *image)
{
	image_release(*image);
}

/* Returns the image's path, or a stand-in for it, for use in messages. */
static inline const char *image_label(const struct image *image)
{
	return image != NULL && image->pinned.path != NULL ? image->pinned.path
							   : "an image in memory";
}

/* Returns NULL for a processor that has no table. */
static inline const struct arch *image_arch(const struct image *image)
{
	return arch_of_header(&image->header);
}

static inline size_t image_word_size(const struct image *image)
{
	return image->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

/* An image that was rebuilt from memory has no code. The vDSO, which has sections, is whole. */
static inline bool image_has_code(const struct image *image)
{
	return !image->from_memory || image->sections.count > 1;
}

/* A cursor over bytes from this image, in its byte order. */
static inline struct cursor image_cursor(const struct image *image, const void *bytes, size_t size)
{
	return (struct cursor){ .bytes = bytes,
				.size = size,
				.big_endian = image->header.e_ident[EI_DATA] == ELFDATA2MSB };
}

/* These return the first match, or NULL. A section without bytes in the file is no match. */
const GElf_Shdr *image_section_named(const struct image *image, const char *name);
const GElf_Shdr *image_section_of_type(const struct image *image, uint32_t type);
const GElf_Phdr *image_segment_of_type(const struct image *image, uint32_t type);

/* Returns "" for a damaged name. */
const char *image_section_name(const struct image *image, const GElf_Shdr *section);

/* Whether it has code from the Go compiler, as far as its sections tell. */
bool image_is_go(const struct image *image);

/* Whether a file that the kernel ran is the loader itself, as in `ld.so PROGRAM`. */
bool image_is_loader(const struct image *image);

/* Whether it is a program, and not a library, as far as its headers tell. */
bool image_is_program(const struct image *image);

/* Returns the value of the first dynamic entry with this tag, or 0. */
uint64_t image_dynamic(const struct image *image, int64_t tag);

/* Reads a string of DT_STRTAB, such as a DT_NEEDED name, into a new heap block. */
int image_dynamic_string(const struct image *image, uint64_t offset, char **text);

/* Returns the PT_LOAD whose bytes in the file hold `vaddr`, or NULL. */
const GElf_Phdr *image_segment_at(const struct image *image, uint64_t vaddr);

/* Whether the loader makes `vaddr` read-only once it has relocated the object. */
bool image_is_relro(const struct image *image, uint64_t vaddr);

bool image_vaddr_to_offset(const struct image *image, uint64_t vaddr, uint64_t *file_offset);
bool image_offset_to_vaddr(const struct image *image, uint64_t file_offset, uint64_t *vaddr);

/* Whether `bytes`, the start of a mapping in a target, have this image's headers and build ID. */
#define IMAGE_PREFIX_SIZE 2048
bool image_has_prefix(const struct image *image, const unsigned char bytes[IMAGE_PREFIX_SIZE]);

/* Gives the file's CRC-32, to compare with a .gnu_debuglink. It is computed only once. */
int image_crc(struct image *image, uint32_t *crc);

/* pinned_file_read() by link-time address. */
int image_read_vaddr(const struct image *image, uint64_t vaddr, void *buffer, size_t size);

#endif
