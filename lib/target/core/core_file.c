/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/core/core_file.h"

#include <inttypes.h>
#include <libproc.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "target/core/format.h"
#include "target/memory_image.h"

/* vm.max_map_count is 65,530 by default, and a million on some distributions. */
#define MAX_SEGMENTS ((uint64_t)1 << 23)

#define HEADERS_PER_READ 128

int core_file_fail_damaged(const struct core_file *core, const char *problem)
{
	return fail(ENOEXEC, "%s is a damaged core file: %s", core->path, problem);
}

ssize_t core_file_read(const struct core_file *core, uint64_t core_offset, void *buffer,
		       size_t size)
{
	if (core_offset >= (uint64_t)core->status.st_size)
		return 0;
	ssize_t got = io_read_at(core->fd, buffer, size, core_offset);
	if (got < 0)
		errno = (int)-got;

	struct stat now;
	if (got < 0 || fstat(core->fd, &now) < 0)
		return fail_errno("cannot read %s", core->path);
	if (now.st_size != core->status.st_size || !clock_same(now.st_mtim, core->status.st_mtim))
		return fail(ESTALE, "%s has changed since it was opened", core->path);
	return got;
}

static size_t header_size(const struct core_file *core)
{
	return core->word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
}

/* Reads `count` program headers, at most HEADERS_PER_READ, and widens them. */
static int read_headers(const struct core_file *core, uint64_t core_offset, GElf_Phdr *headers,
			size_t count)
{
	Elf32_Phdr narrow[HEADERS_PER_READ];
	size_t size = count * header_size(core);
	ssize_t got = core_file_read(core, core_offset,
				     core->word_size == 8 ? (void *)headers : narrow, size);
	if (got < 0)
		return (int)got;
	if ((size_t)got < size)
		return fail(ENOEXEC,
			    "%s is truncated or damaged: it ends within its program headers, "
			    "before any memory",
			    core->path);

	for (size_t i = 0; core->word_size == 4 && i < count; i++)
		headers[i] = (GElf_Phdr){ .p_type = narrow[i].p_type,
					  .p_flags = narrow[i].p_flags,
					  .p_offset = narrow[i].p_offset,
					  .p_vaddr = narrow[i].p_vaddr,
					  .p_filesz = narrow[i].p_filesz,
					  .p_memsz = narrow[i].p_memsz };
	return 0;
}

/*
 * A count that does not fit the ELF header is in the first section header. That lies at the file's
 * end, so a truncated core has lost it; but the kernel's notes start where the program headers end.
 */
static int count_segments(struct core_file *core, const GElf_Ehdr *header, uint64_t *count)
{
	*count = header->e_phnum;
	if (header->e_phnum != PN_XNUM)
		return 0;

	uint32_t stored;
	uint64_t place = header->e_shoff + (core->word_size == 8 ? offsetof(Elf64_Shdr, sh_info)
								 : offsetof(Elf32_Shdr, sh_info));
	core->full_size = place + sizeof(stored);
	if (core_file_read(core, place, &stored, sizeof(stored)) == sizeof(stored)) {
		*count = stored;
		return 0;
	}
	GElf_Phdr headers[2] = { 0 };
	int error = read_headers(core, header->e_phoff, headers, ARRAY_LEN(headers));
	if (error == 0)
		*count = (MIN(headers[0].p_offset, headers[1].p_offset) - header->e_phoff) /
			 header_size(core);
	return error;
}

static int add_segment(struct core_file *core, const GElf_Phdr *header)
{
	if (header->p_type != PT_LOAD && header->p_type != PT_NOTE)
		return 0;
	if (!fits(header->p_offset, header->p_filesz, INT64_MAX))
		return core_file_fail_damaged(core, "a segment has an impossible offset or size");
	if (header->p_filesz > 0)
		core->full_size = MAX(core->full_size, header->p_offset + header->p_filesz);
	if (header->p_type == PT_NOTE)
		return VECTOR_PUSH(&core->notes,
				   (struct core_notes_area){ header->p_offset, header->p_filesz });

	if (header->p_filesz > header->p_memsz ||
	    !fits(header->p_vaddr, header->p_memsz, UINT64_MAX))
		return core_file_fail_damaged(core, "a segment has an impossible address or size");
	struct core_segment segment = { .start = header->p_vaddr,
					.end = header->p_vaddr + header->p_memsz,
					.dumped_size = header->p_filesz,
					.core_offset = header->p_offset,
					.flags = mapping_flags_of(header) };
	return header->p_memsz > 0 ? VECTOR_PUSH(&core->segments, segment) : 0;
}

static int compare_segments(const void *a, const void *b)
{
	return COMPARE(((const struct core_segment *)a)->start,
		       ((const struct core_segment *)b)->start);
}

/* Linux 6.12 and later may write the segments in order of size. */
static int sort_segments(struct core_file *core)
{
	VECTOR_SORT(&core->segments, compare_segments);
	for (size_t i = 1; i < core->segments.count; i++)
		if (core->segments.items[i].start < core->segments.items[i - 1].end)
			return core_file_fail_damaged(core, "its segments overlap");
	return 0;
}

static int read_segments(struct core_file *core, const GElf_Ehdr *header)
{
	if (header->e_phentsize != header_size(core))
		return core_file_fail_damaged(core, "its program headers have the wrong size");
	uint64_t count;
	int error = count_segments(core, header, &count);
	if (error == 0 && (count == 0 || count > MAX_SEGMENTS))
		return core_file_fail_damaged(core, "its count of segments is impossible");

	for (uint64_t done = 0; error == 0 && done < count; done += HEADERS_PER_READ) {
		GElf_Phdr headers[HEADERS_PER_READ] = { 0 };
		size_t length = MIN(HEADERS_PER_READ, count - done);
		error = read_headers(core, header->e_phoff + done * header_size(core), headers,
				     length);
		for (size_t i = 0; error == 0 && i < length; i++)
			error = add_segment(core, &headers[i]);
	}
	return error != 0 ? error : sort_segments(core);
}

int core_file_init(struct core_file *core, const char *path)
{
	*core = (struct core_file){ .fd = -1, .path = strdup(path) };
	if (core->path == NULL)
		return fail_memory();
	core->fd = core_format_open(path, &core->status);

	GElf_Ehdr header;
	int error = core->fd >= 0 ? core_format_read_header(core->fd, path, &header) : core->fd;
	if (error != 0)
		return error;

	core->machine = header.e_machine;
	core->elf_class = header.e_ident[EI_CLASS];
	core->has_section_names = header.e_shstrndx != SHN_UNDEF;
	core->word_size = core->elf_class == ELFCLASS64 ? 8 : 4;
	error = read_segments(core, &header);
	core->full_size = MAX(core->full_size, (uint64_t)core->status.st_size);
	return error;
}

void core_file_deinit(struct core_file *core)
{
	cleanup_close(&core->fd);
	free(core->path);
	free(core->segments.items);
	free(core->notes.items);
}

const struct core_segment *core_file_segment_at(const struct core_file *core, uint64_t addr)
{
	size_t index = VECTOR_BOUNDARY(&core->segments, segment, segment->end <= addr);
	return index < core->segments.count && core->segments.items[index].start <= addr
		       ? &core->segments.items[index]
		       : NULL;
}

ssize_t core_file_read_segment(const struct core_file *core, const struct core_segment *segment,
			       uint64_t addr, void *buffer, size_t size)
{
	uint64_t skip = addr - segment->start;
	ssize_t got = core_file_read(core, segment->core_offset + skip, buffer,
				     MIN(size, segment->dumped_size - skip));
	return got != 0 ? got
			: fail(ENODATA,
			       "the memory at %#" PRIx64 " is lost: the core file is truncated",
			       addr);
}

uint64_t core_file_size_at(const struct core_file *core, uint64_t addr)
{
	const struct core_segment *segment = core_file_segment_at(core, addr);
	uint64_t file_size = (uint64_t)core->status.st_size;
	if (segment == NULL || segment->core_offset >= file_size)
		return 0;
	uint64_t end = segment->start + MIN(segment->dumped_size, file_size - segment->core_offset);
	return addr < end ? end - addr : 0;
}

static ssize_t read_dumped(void *source, uint64_t addr, void *buffer, size_t size)
{
	const struct core_file *core = source;
	size_t done = 0;
	ssize_t got = -ENODATA;
	while (done < size && core_file_size_at(core, addr + done) > 0) {
		got = core_file_read_segment(core, core_file_segment_at(core, addr + done),
					     addr + done, (char *)buffer + done, size - done);
		if (got < 0)
			break;
		done += (size_t)got;
	}
	return done > 0 || size == 0 ? (ssize_t)done : got;
}

struct memory core_file_memory(struct core_file *core)
{
	return (struct memory){ read_dumped, core, core->word_size };
}

typedef int image_reader(const struct memory *memory, const struct mapping *header,
			 struct image **image);

static int read_image(struct core_file *core, uint64_t addr, image_reader *read,
		      struct image **image)
{
	const struct memory memory = core_file_memory(core);
	const struct mapping header = { .start = addr,
					.end = addr + core_file_size_at(core, addr) };
	char magic[SELFMAG];
	if (header.end - header.start < IMAGE_PREFIX_SIZE ||
	    !memory_read(&memory, addr, magic, sizeof(magic)))
		return fail(ENODATA, "the core does not have its ELF header");
	if (memcmp(magic, ELFMAG, SELFMAG) != 0)
		return fail(ENOEXEC, "it is not an ELF file");
	return read(&memory, &header, image);
}

int core_file_headers_at(struct core_file *core, uint64_t addr, struct image **headers)
{
	return read_image(core, addr, memory_image_of_headers, headers);
}

int core_file_image_at(struct core_file *core, uint64_t addr, struct image **image)
{
	return read_image(core, addr, memory_image_salvage, image);
}
