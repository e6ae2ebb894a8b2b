/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/core/recovery.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"
#include "target/link_map.h"

/* The arguments and the environment lie above the vector, and are seldom larger than this. */
#define STACK_TOP_SIZE (256 * KIB)

/* The main stack is the highest writable mapping, or nearly so. */
#define MAX_STACKS_TRIED 4

#define MAX_DYNAMIC_ENTRIES 1024

int recover_auxv(struct core_file *core, struct auxv *auxv)
{
	const struct memory memory = core_file_memory(core);
	AUTO_FREE unsigned char *top = malloc(STACK_TOP_SIZE);
	if (top == NULL)
		return fail_memory();

	unsigned tried = 0;
	for (size_t i = core->segments.count; i-- > 0 && tried < MAX_STACKS_TRIED;) {
		const struct core_segment *segment = &core->segments.items[i];
		if (!(segment->flags & MA_WRITE))
			continue;
		tried++;
		uint64_t addr = segment->end - MIN(segment->end - segment->start, STACK_TOP_SIZE);
		size_t size = core_file_size_at(core, addr);
		size_t offset = 0;
		size = memory_read(&memory, addr, top, size)
			       ? auxv_find(top, size, core->word_size, &offset)
			       : 0;
		auxv_parse(top + offset, size, auxv);
		if (auxv->word_size == core->word_size)
			return 0;
	}
	*auxv = (struct auxv){ 0 };
	return 0;
}

struct loaded_file {
	struct image *image; /* its headers from the core, or else the file that has its name */
	uint64_t bias;
	const char *name; /* "" until it is known */
};

struct recovery {
	struct core_file *core;
	struct memory memory;
	const struct core_notes *notes;
	const struct finder *finder;
	VECTOR(struct loaded_file) files;
	size_t sorted_count; /* the first `files`, found by their headers, are in address order */
	struct arena names;
	link_vector links;
	struct loaded_file program; /* a copy of one of `files`; or all zeroes */
};

static void recovery_deinit(struct recovery *self)
{
	VECTOR_FOR(file, &self->files)
		image_release(file->image);
	free(self->files.items);
	free(self->links.items);
	arena_deinit(&self->names);
}

static int add_file(struct recovery *self, struct image *image, uint64_t bias)
{
	int error = VECTOR_PUSH(&self->files, (struct loaded_file){ image, bias, "" });
	if (error == 0)
		image_hold(image);
	return error;
}

static int set_name(struct recovery *self, struct loaded_file *file, const char *name)
{
	if (file->name[0] != '\0')
		return 0;
	const char *copy = arena_copy(&self->names, name, strlen(name));
	if (copy == NULL)
		return fail_memory();
	file->name = copy;
	return 0;
}

/* A file that is mapped as data has one mapping, which is not executable. */
static bool is_loaded(const struct core_file *core, const struct core_segment *header,
		      const struct image *image)
{
	uint64_t bias = regions_bias_of(image, header->start);
	VECTOR_FOR(segment, &image->segments) {
		const struct core_segment *there =
			core_file_segment_at(core, bias + segment->p_vaddr);
		if (segment->p_type != PT_LOAD || segment->p_filesz == 0)
			continue;
		if ((segment->p_flags & PF_X) && there != NULL && !(there->flags & MA_EXEC))
			return false;
		if ((segment->p_flags & PF_W) && (there == NULL || there == header))
			return false;
	}
	return image->header.e_type == ET_DYN || (image->header.e_type == ET_EXEC && bias == 0);
}

static uint64_t header_addr(const struct loaded_file *file)
{
	return file->bias - regions_bias_of(file->image, 0);
}

/* Returns the file that was found by its header and has a segment at `addr`, or NULL. */
static struct loaded_file *file_at(const struct recovery *self, uint64_t addr)
{
	const VECTOR(struct loaded_file) sorted = { .items = self->files.items,
						    .count = self->sorted_count };
	size_t above = VECTOR_BOUNDARY(&sorted, other, header_addr(other) <= addr);
	struct loaded_file *file = above > 0 ? &self->files.items[above - 1] : NULL;
	return file != NULL && image_segment_at(file->image, addr - file->bias) != NULL ? file
											: NULL;
}

static int find_headers(struct recovery *self)
{
	uint64_t loaded_end = 0;
	VECTOR_FOR(segment, &self->core->segments) {
		if (segment->dumped_size == 0 || (segment->flags & MA_WRITE) ||
		    segment->start < loaded_end ||
		    segment->start == auxv_value(&self->notes->auxv, AT_SYSINFO_EHDR))
			continue;
		AUTO_IMAGE struct image *headers = NULL;
		int error = core_file_headers_at(self->core, segment->start, &headers);
		if (error == 0 && is_loaded(self->core, segment, headers)) {
			uint64_t bias = regions_bias_of(headers, segment->start);
			VECTOR_FOR(part, &headers->segments)
				if (part->p_type == PT_LOAD)
					loaded_end = MAX(loaded_end,
							 bias + part->p_vaddr + part->p_memsz);
			error = add_file(self, headers, bias);
		}
		if (error_is_shortage(error))
			return error;
	}
	self->sorted_count = self->files.count;
	return 0;
}

/*
 * The path that was given to exec may be a script's. The interpreter is then the first argument.
 * Gives the name, and its ELF file or NULL.
 */
static int name_program(const struct recovery *self, char name[PATH_MAX], struct image **image)
{
	memory_read_string(&self->memory, self->notes->auxv.name_addr, name, PATH_MAX);
	int error = finder_open(self->finder, name, image);
	if (error == -ENOEXEC || name[0] == '\0') {
		text_copy(name, strcspn(self->notes->args, " ") + 1, self->notes->args);
		error = finder_open(self->finder, name, image);
	}
	return error_is_shortage(error) ? error : 0;
}

/* Adds a file whose header the core lacks. `image` is only the file that now has its name. */
static int add_named_file(struct recovery *self, struct image *image, uint64_t bias,
			  const char *name)
{
	int error = add_file(self, image, bias);
	return error < 0 ? error : set_name(self, &self->files.items[self->files.count - 1], name);
}

static int find_program(struct recovery *self)
{
	uint64_t entry_addr = self->notes->auxv.entry_addr;
	if (entry_addr == 0)
		return 0;

	char name[PATH_MAX];
	AUTO_IMAGE struct image *image = NULL;
	int error = name_program(self, name, &image);
	struct loaded_file *known = file_at(self, entry_addr);
	if (error == 0 && known != NULL) {
		self->program = *known;
		return set_name(self, known, name);
	}
	if (error < 0 || image == NULL)
		return error;
	self->program =
		(struct loaded_file){ .image = image, .bias = entry_addr - image->header.e_entry };
	return add_named_file(self, image, self->program.bias, name);
}

static uint64_t r_debug_addr(const struct recovery *self)
{
	const struct loaded_file *program = &self->program;
	const GElf_Phdr *dynamic = image_segment_of_type(program->image, PT_DYNAMIC);
	for (size_t i = 0; dynamic != NULL && i < MAX_DYNAMIC_ENTRIES; i++) {
		uint64_t entry[2];
		uint64_t addr = program->bias + dynamic->p_vaddr +
				i * ARRAY_LEN(entry) * self->memory.word_size;
		if (!memory_read_words(&self->memory, addr, entry, ARRAY_LEN(entry)) ||
		    entry[0] == DT_NULL)
			break;
		if (entry[0] == DT_DEBUG)
			return entry[1];
	}
	return 0;
}

/* The loader's own name lies in the program's first page, which the core may lack. */
static void read_link_name(const struct recovery *self, const struct link *link,
			   char name[PATH_MAX])
{
	memory_read_string(&self->memory, link->name_addr, name, PATH_MAX);
	const GElf_Phdr *interpreter = image_segment_of_type(self->program.image, PT_INTERP);
	if (name[0] != '\0' || interpreter == NULL ||
	    self->program.bias + interpreter->p_vaddr != link->name_addr ||
	    interpreter->p_filesz >= PATH_MAX)
		return;
	int error = image_read_vaddr(self->program.image, interpreter->p_vaddr, name,
				     interpreter->p_filesz);
	name[error == 0 ? interpreter->p_filesz : 0] = '\0';
}

static int follow_link(struct recovery *self, const struct link *link)
{
	char name[PATH_MAX];
	read_link_name(self, link, name);
	struct loaded_file *known = file_at(self, link->dynamic_addr);
	if (known != NULL)
		return known->bias == link->bias ? set_name(self, known, name) : 0;

	/* The vDSO has a name too, but no path. */
	AUTO_IMAGE struct image *image = NULL;
	int error = strchr(name, '/') != NULL ? finder_open(self->finder, name, &image) : -ENOENT;
	if (error != 0)
		return error_is_shortage(error) ? error : 0;
	return add_named_file(self, image, link->bias, name);
}

/* A damaged link map still names the files before the damage. */
static int follow_link_map(struct recovery *self, uint64_t addr)
{
	int error = link_map_read(&self->memory, addr, &self->links);
	error = error_is_shortage(error) ? error : 0;
	for (size_t i = 0; error == 0 && i < self->links.count; i++)
		error = follow_link(self, &self->links.items[i]);
	return error;
}

/* Its path is lost, so it goes by its soname or by its address. Its build ID may still find it. */
static int make_up_name(struct recovery *self, struct loaded_file *file)
{
	uint64_t addr = header_addr(file);
	AUTO_IMAGE struct image *image = NULL;
	int error = core_file_image_at(self->core, addr, &image);
	if (error_is_shortage(error))
		return error;

	char name[32];
	snprintf(name, sizeof(name), "[%#" PRIx64 "]", addr);
	return set_name(self, file,
			error == 0 && image->soname != NULL && image->soname[0] != '\0'
				? image->soname
				: name);
}

static int list_segments(const struct loaded_file *file, uint64_t page_size, struct mappings *files)
{
	int error = 0;
	VECTOR_FOR(segment, &file->image->segments) {
		uint64_t addr = file->bias + segment->p_vaddr;
		const struct mapping pages = { .start = align_down(addr, page_size),
					       .end = align_up(addr + segment->p_filesz, page_size),
					       .file_offset =
						       align_down(segment->p_offset, page_size),
					       .path = file->name };
		uint64_t previous_end = files->count > 0 ? files->items[files->count - 1].end : 0;
		if (error == 0 && segment->p_type == PT_LOAD && segment->p_filesz > 0 &&
		    pages.start >= previous_end && pages.start < pages.end)
			error = mappings_append(files, pages, strlen(pages.path));
	}
	return error;
}

static int compare_files(const void *a, const void *b)
{
	return COMPARE(header_addr(a), header_addr(b));
}

int recover_files(struct core_file *core, struct core_notes *notes, const struct finder *finder,
		  uint64_t page_size)
{
	CLEANUP(recovery_deinit)
	struct recovery self = {
		.core = core, .memory = core_file_memory(core), .notes = notes, .finder = finder
	};
	int error = find_headers(&self);
	if (error == 0)
		error = find_program(&self);
	if (error == 0 && self.program.image != NULL)
		error = follow_link_map(&self, r_debug_addr(&self));

	VECTOR_SORT(&self.files, compare_files);
	VECTOR_FOR(file, &self.files) {
		if (error == 0 && file->name[0] == '\0')
			error = make_up_name(&self, file);
		if (error == 0)
			error = list_segments(file, page_size, &notes->files);
	}
	return error;
}
