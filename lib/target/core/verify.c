/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/core/verify.h"

#include <string.h>

#include "base/error.h"
#include "elf/offsets.h"
#include "elf/relocations.h"

/* The most that is compared of one segment. Two builds that differ do so much sooner. */
#define MAX_COMPARED MIB

/* Go's own build IDs are hashes of 41 characters or more. Bazel writes "redacted" instead. */
#define MIN_GO_BUILD_ID_SIZE 40

struct comparison {
	const struct loaded_copy *copy;
	const struct image *file;
	struct memory memory;
	uint64_t bias;
};

static int fail_differs(const struct image *file, const char *part)
{
	return fail(ESTALE, "%s is another build: %s", image_label(file), part);
}

/* Returns the next PT_LOAD from `*index` on, or NULL. */
static const GElf_Phdr *next_load(const struct image *image, size_t *index)
{
	while (*index < image->segments.count)
		if (image->segments.items[(*index)++].p_type == PT_LOAD)
			return &image->segments.items[*index - 1];
	return NULL;
}

/* patchelf keeps the build ID but moves the segments, so NT_FILE's offsets would be wrong. */
static bool have_same_segments(const struct image *a, const struct image *b)
{
	for (size_t i = 0, j = 0;;) {
		const GElf_Phdr *x = next_load(a, &i);
		const GElf_Phdr *y = next_load(b, &j);
		if (x == NULL || y == NULL)
			return x == y;
		if (x->p_vaddr != y->p_vaddr || x->p_offset != y->p_offset ||
		    x->p_memsz != y->p_memsz)
			return false;
	}
}

static bool is_truncated(const struct image *file)
{
	VECTOR_FOR(segment, &file->segments)
		if (segment->p_type == PT_LOAD && segment->p_filesz > 0 &&
		    !fits(segment->p_offset, segment->p_filesz, file->pinned.size))
			return true;
	return false;
}

static bool is_mapped(const struct comparison *self, const GElf_Phdr *segment)
{
	const region_vector *regions = self->copy->regions;
	const char *path = self->copy->header->mapping.path;
	uint64_t addr = self->bias + segment->p_vaddr;
	uint64_t last = segment->p_filesz - 1;
	const struct region *region = regions_at(regions, addr);
	if (region != NULL && region->has_flags && (segment->p_flags & PF_X)) {
		if (!(region->mapping.flags & MA_EXEC))
			return false;
		/* Text may have been moved to anonymous huge pages. */
		if (region->mapping.path[0] == '\0')
			return true;
	}
	return regions_show(regions, addr, path, segment->p_offset) &&
	       regions_show(regions, addr + last, path, segment->p_offset + last);
}

static int compare_mappings(const struct comparison *self)
{
	uint64_t entry_vaddr = self->copy->auxv->entry_addr - self->bias;
	if (self->copy->auxv->entry_addr != 0 &&
	    image_segment_at(self->file, entry_vaddr) != NULL &&
	    entry_vaddr != self->file->header.e_entry)
		return fail_differs(self->file, "its entry point is not the core's");

	bool fits_mappings =
		regions_have_loaded(self->copy->regions, self->copy->header, self->file);
	VECTOR_FOR(segment, &self->file->segments)
		if (self->copy->headers == NULL && segment->p_type == PT_LOAD &&
		    segment->p_filesz > 0)
			fits_mappings &= is_mapped(self, segment);
	return fits_mappings
		       ? 0
		       : fail_differs(self->file, "its segments do not fit the core's mappings");
}

/* The first bytes of a segment, from the file and from the core, as far as the core has them. */
struct byte_pair {
	uint64_t vaddr;
	size_t size;
	unsigned char *in_file;
	unsigned char *in_core;
};

static void byte_pair_deinit(struct byte_pair *pair)
{
	free(pair->in_file);
	free(pair->in_core);
}

static int byte_pair_init(struct byte_pair *pair, const struct comparison *self,
			  const GElf_Phdr *segment)
{
	uint64_t addr = self->bias + segment->p_vaddr;
	*pair = (struct byte_pair){ .vaddr = segment->p_vaddr };
	pair->size = MIN(MIN(segment->p_filesz, MAX_COMPARED),
			 core_file_size_at(self->copy->core, addr));
	pair->in_core = malloc(pair->size + 1);
	if (pair->in_core == NULL)
		return fail_memory();
	if (!memory_read(&self->memory, addr, pair->in_core, pair->size))
		pair->size = 0;
	return pinned_file_read_new(&self->file->pinned, segment->p_offset, pair->size,
				    &pair->in_file);
}

bool verify_has_text_relocations(const struct image *file)
{
	VECTOR_FOR(entry, &file->dynamic)
		if (entry->d_tag == DT_TEXTREL)
			return true;
	return image_dynamic(file, DT_FLAGS) & DF_TEXTREL;
}

/* With the usual coredump_filter, this is the first page: the headers, and the sizes in them. */
static int compare_read_only(const struct comparison *self)
{
	bool is_relocated = verify_has_text_relocations(self->file);
	VECTOR_FOR(segment, &self->file->segments) {
		if (segment->p_type != PT_LOAD || (segment->p_flags & PF_W) ||
		    (is_relocated && (segment->p_offset != 0 || (segment->p_flags & PF_X))))
			continue;
		CLEANUP(byte_pair_deinit) struct byte_pair pair;
		int error = byte_pair_init(&pair, self, segment);
		if (error != 0)
			return error;
		if (memcmp(pair.in_file, pair.in_core, pair.size) != 0)
			return fail_differs(self->file, "its headers or code are not the core's");
	}
	return 0;
}

/* glibc adds the bias to some entries in place, and every loader fills DT_DEBUG. */
static int compare_dynamic(const struct comparison *self)
{
	const GElf_Phdr *segment = image_segment_of_type(self->file, PT_DYNAMIC);
	uint64_t addr = segment != NULL ? self->bias + segment->p_vaddr : 0;
	VECTOR_FOR(entry, &self->file->dynamic) {
		uint64_t words[2];
		if (!memory_read_words(&self->memory, addr, words, ARRAY_LEN(words)))
			break;
		bool same_value = words[1] == entry->d_un.d_val ||
				  words[1] - self->bias == entry->d_un.d_val ||
				  entry->d_tag == DT_DEBUG;
		if (words[0] != (uint64_t)entry->d_tag || !same_value)
			return fail_differs(self->file, "its dynamic section is not the core's");
		addr += ARRAY_LEN(words) * self->memory.word_size;
	}
	return 0;
}

/* A word that the loader binds to a symbol says nothing about this file. */
static int clear_bound_word(void *arg, const struct relocation *relocation)
{
	struct byte_pair *pair = arg;
	if (fits(relocation->vaddr - pair->vaddr, sizeof(uint32_t), pair->size))
		memset(pair->in_file + (relocation->vaddr - pair->vaddr), 0, sizeof(uint32_t));
	return 0;
}

static bool is_code(const struct image *file, uint64_t vaddr)
{
	const GElf_Phdr *segment = image_segment_at(file, vaddr);
	return vaddr != 0 && segment != NULL && (segment->p_flags & PF_X);
}

/*
 * Constructors, virtual tables and other constant pointers to functions lie in the RELRO segment,
 * where the process cannot change them. They move whenever the functions do.
 */
static int compare_pointers(const struct comparison *self)
{
	const GElf_Phdr *segment = image_segment_of_type(self->file, PT_GNU_RELRO);
	if (segment == NULL)
		return 0;
	CLEANUP(byte_pair_deinit) struct byte_pair pair;
	int error = byte_pair_init(&pair, self, segment);
	if (error == 0 && pair.size > 0)
		error = relocations_each(self->file, clear_bound_word, &pair);

	size_t word = self->memory.word_size;
	struct cursor in_file = cursor_native(pair.in_file, pair.size);
	struct cursor in_core = cursor_native(pair.in_core, pair.size);
	while (error == 0 && cursor_left(&in_file) >= word) {
		uint64_t linked = cursor_uint(&in_file, word);
		uint64_t loaded = cursor_uint(&in_core, word) - self->bias;
		if (linked != loaded && is_code(self->file, linked) && is_code(self->file, loaded))
			return fail_differs(self->file,
					    "its pointers to functions are not the core's");
	}
	return error;
}

/* Go has a build ID of its own, in the first page. compare_read_only() has then checked it. */
static bool has_go_build_id(const struct comparison *self)
{
	const GElf_Shdr *note = image_section_named(self->file, ".note.go.buildid");
	return note != NULL &&
	       note->sh_size >= sizeof(Elf32_Nhdr) + sizeof("Go\0") + MIN_GO_BUILD_ID_SIZE &&
	       fits(note->sh_offset, note->sh_size,
		    MIN(MAX_COMPARED,
			core_file_size_at(self->copy->core, self->copy->header->mapping.start)));
}

static int compare_contents(const struct loaded_copy *copy, const struct image *file,
			    bool *is_proved)
{
	static int (*const steps[])(const struct comparison *) = {
		compare_mappings, compare_read_only, compare_dynamic, compare_pointers
	};
	const struct comparison self = { copy, file, core_file_memory(copy->core),
					 regions_bias_of(file, copy->header->mapping.start) };
	for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
		int error = steps[i](&self);
		if (error < 0)
			return error;
	}
	*is_proved = has_go_build_id(&self);
	return 0;
}

int verify_file(const struct loaded_copy *copy, const struct image *file, bool *is_proved)
{
	const char *build_id = loaded_copy_build_id(copy);
	*is_proved = build_id[0] != '\0';
	if (file->header.e_machine != copy->core->machine ||
	    file->header.e_ident[EI_CLASS] != copy->core->elf_class)
		return fail(ESTALE, "%s is for another processor", image_label(file));
	if (*is_proved && strcmp(build_id, file->build_id) != 0)
		return fail(ESTALE, "%s is another build, with %s%s", image_label(file),
			    file->build_id[0] != '\0' ? "the build ID " : "no build ID",
			    file->build_id);
	if (offsets_is_debug_only(file))
		return fail(ESTALE, "%s is a debug file, and has no code", image_label(file));
	if (is_truncated(file))
		return fail(ESTALE, "%s is truncated", image_label(file));
	if (copy->headers != NULL && !have_same_segments(copy->headers, file))
		return fail_differs(file, "its segments are not the core's");
	return *is_proved ? 0 : compare_contents(copy, file, is_proved);
}
