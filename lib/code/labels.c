/* SPDX-License-Identifier: BSD-2-Clause */
#include "code/labels.h"

#include "base/error.h"
#include "elf/section_data.h"
#include "object/function_extents.h"

#define MAX_ENTRIES 65536
#define OFFSET_SIZE 4
#define CHUNK_SIZE  512

struct vaddrs {
	VECTOR(uint64_t) all;
};

struct table_search {
	struct labels *labels;
	const struct listing *listing;
	const struct image *image;
	struct vaddrs named;   /* by the code, in order */
	struct vaddrs entries; /* of the table that is being tried */
};

static int compare_vaddrs(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Returns how many are left. */
static size_t sort_unique(uint64_t *vaddrs, size_t count)
{
	vector_sort(vaddrs, count, sizeof(*vaddrs), compare_vaddrs);
	size_t kept = 0;
	for (size_t i = 0; i < count; i++)
		if (kept == 0 || vaddrs[i] != vaddrs[kept - 1])
			vaddrs[kept++] = vaddrs[i];
	return kept;
}

static uint64_t got_of(const struct image *image)
{
	const GElf_Shdr *got = image_section_named(image, ".got.plt");
	return got != NULL ? got->sh_addr : image_dynamic(image, DT_PLTGOT);
}

uint64_t labels_vaddr_named_by(const struct labels *labels, const struct listing *listing,
			       const struct instruction *instruction)
{
	const struct image *image = object_image(listing->module->object);
	uint64_t constant = instruction->constant;
	if (instruction->constant_kind == CONSTANT_NONE)
		return 0;

	/* In the large code model, an instruction takes its own address to find the GOT from it. */
	if (instruction->constant_kind == CONSTANT_VADDR)
		return constant != instruction->vaddr || instruction->accesses_constant ? constant
											: 0;
	if (image->header.e_type == ET_EXEC && image_segment_at(image, constant) != NULL)
		return constant;
	if (instruction->constant_kind == CONSTANT_GOT_OFFSET && labels->got_vaddr != 0)
		return (uint32_t)(labels->got_vaddr + constant);
	return 0;
}

static bool is_label(const struct listing *listing, uint64_t vaddr)
{
	return vaddr != listing_entry(listing) && listing_at(listing, vaddr) != NULL;
}

/* A table ends where its segment does, or at the next thing that the code names. */
static uint64_t room_for_table(const struct table_search *search, const uint64_t *named)
{
	const GElf_Phdr *segment = image_segment_at(search->image, *named);
	uint64_t room = segment != NULL ? segment->p_filesz - (*named - segment->p_vaddr) : 0;
	bool is_last = named + 1 == search->named.all.items + search->named.all.count;
	return is_last ? room : MIN(room, named[1] - *named);
}

static uint64_t take_entry(const struct table_search *search, const struct label_source *table,
			   struct cursor *bytes)
{
	if (table->form == LABEL_POINTERS)
		return cursor_uint(bytes, image_word_size(search->image));
	uint64_t base = table->form == LABEL_OFFSETS ? table->vaddr : search->labels->got_vaddr;
	return base + (uint64_t)cursor_int(bytes, OFFSET_SIZE);
}

/* The entry of a case that cannot happen may point to the end of a section. */
static bool may_be_entry(const struct table_search *search, uint64_t vaddr)
{
	const struct instruction *around = listing_around(search->listing, vaddr);
	if (around != NULL)
		return around->vaddr == vaddr;
	return image_has_code_at(search->image, vaddr) ||
	       image_has_code_at(search->image, vaddr - 1);
}

/* Reads entries for as long as they point to code. A table of pointers may have gaps. */
static int read_entries(struct table_search *search, const struct label_source *table,
			uint64_t room)
{
	size_t entry_size =
		table->form == LABEL_POINTERS ? image_word_size(search->image) : OFFSET_SIZE;
	room = MIN(room / entry_size, MAX_ENTRIES) * entry_size;
	search->entries.all.count = 0;
	for (uint64_t done = 0; done < room; done += CHUNK_SIZE) {
		unsigned char chunk[CHUNK_SIZE];
		struct cursor bytes =
			image_cursor(search->image, chunk, MIN(room - done, CHUNK_SIZE));
		int error = listing_read(search->listing, table->vaddr + done, chunk, bytes.size);
		size_t before = search->entries.all.count;
		while (error == 0 && cursor_left(&bytes) > 0) {
			uint64_t vaddr = take_entry(search, table, &bytes);
			if (vaddr == 0)
				continue;
			if (!may_be_entry(search, vaddr))
				return 0;
			error = VECTOR_PUSH(&search->entries.all, vaddr);
		}
		if (error < 0 || search->entries.all.count == before)
			return error;
	}
	return 0;
}

/* clang can give each case of a `switch` a section, and an FDE, of its own. */
static int note_foreign_table(struct table_search *search)
{
	if (search->entries.all.count < 2)
		return 0;
	uint64_t first = search->entries.all.items[0];
	uint64_t start_vaddr;
	uint64_t size;
	int error = frames_function_at(search->listing->module->object, first, &start_vaddr, &size);
	search->labels->has_foreign_table |= error == 0 && start_vaddr == first;
	return error == -ENOENT ? 0 : error;
}

/* Keeps the entries that were read if a label is among them. Returns 1 if so. */
static int keep_entries(struct table_search *search, struct label_source source)
{
	struct labels *labels = search->labels;
	const uint64_t *entries = search->entries.all.items;
	size_t certain = search->entries.all.count;
	while (certain > 0 && !is_label(search->listing, entries[certain - 1]))
		certain--;
	if (certain == 0)
		return source.form == LABEL_OFFSETS ? note_foreign_table(search) : 0;

	int error = 0;
	for (size_t i = search->entries.all.count; error == 0 && i-- > 0;) {
		if (is_label(search->listing, entries[i])) {
			source.first_label = entries[i];
			error = VECTOR_PUSH(&labels->inside, entries[i]);
		} else if (listing_part_at(search->listing, entries[i]) == NULL) {
			error = i < certain ? VECTOR_PUSH(&labels->outside, entries[i])
					    : VECTOR_PUSH(&labels->uncertain, entries[i]);
		}
	}
	if (error == 0)
		error = VECTOR_PUSH(&labels->sources, source);
	return error < 0 ? error : 1;
}

static int try_source(struct table_search *search, const uint64_t *named)
{
	enum label_form last =
		image_word_size(search->image) == OFFSET_SIZE ? LABEL_GOT_OFFSETS : LABEL_OFFSETS;
	int result = 0;
	for (enum label_form form = LABEL_POINTERS; result == 0 && form <= last; form++) {
		const struct label_source table = { .vaddr = *named, .form = form };
		result = read_entries(search, &table, room_for_table(search, named));
		if (result == 0)
			result = keep_entries(search, table);
	}
	if (result != 0 || !is_label(search->listing, *named))
		return MIN(result, 0);

	result = VECTOR_PUSH(&search->labels->inside, *named);
	return result < 0 ? result
			  : VECTOR_PUSH(&search->labels->sources,
					(struct label_source){ *named, LABEL_ITSELF, *named });
}

static int list_named(struct table_search *search)
{
	VECTOR_FOR(instruction, &search->listing->instructions) {
		uint64_t vaddr =
			labels_vaddr_named_by(search->labels, search->listing, instruction);
		int error = vaddr != 0 ? VECTOR_PUSH(&search->named.all, vaddr) : 0;
		if (error < 0)
			return error;
	}
	search->named.all.count = sort_unique(search->named.all.items, search->named.all.count);
	return 0;
}

static bool has_indirect_jump(const struct listing *listing)
{
	VECTOR_FOR(instruction, &listing->instructions)
		if (instruction->flow == FLOW_INDIRECT_JUMP)
			return true;
	return false;
}

int labels_find(struct labels *labels, const struct listing *listing)
{
	struct table_search search = { .labels = labels,
				       .listing = listing,
				       .image = object_image(listing->module->object) };
	labels_deinit(labels);
	*labels = (struct labels){ .got_vaddr = got_of(search.image) };

	int error = has_indirect_jump(listing) ? list_named(&search) : 0;
	VECTOR_FOR(named, &search.named.all)
		if (error == 0)
			error = try_source(&search, named);
	labels->inside.count = sort_unique(labels->inside.items, labels->inside.count);
	labels->outside.count = sort_unique(labels->outside.items, labels->outside.count);
	free(search.named.all.items);
	free(search.entries.all.items);
	return error;
}

void labels_deinit(struct labels *labels)
{
	free(labels->sources.items);
	free(labels->inside.items);
	free(labels->outside.items);
	free(labels->uncertain.items);
}

const struct label_source *labels_named_by(const struct labels *labels,
					   const struct listing *listing,
					   const struct instruction *instruction)
{
	uint64_t vaddr = labels_vaddr_named_by(labels, listing, instruction);
	size_t index = VECTOR_BOUNDARY(&labels->sources, source, source->vaddr < vaddr);
	bool found = index < labels->sources.count && labels->sources.items[index].vaddr == vaddr;
	return found ? &labels->sources.items[index] : NULL;
}
