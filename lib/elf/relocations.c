/* SPDX-License-Identifier: BSD-2-Clause */
#include "elf/relocations.h"

#include "base/error.h"
#include "base/log.h"

/* A multiple of every entry size: 8, 12, 16 and 24. */
#define CHUNK_SIZE (48 * 128)

struct table {
	uint64_t vaddr;
	uint64_t size;
	bool has_addends;
	bool is_plt;
};

struct relocation_scan {
	const struct image *image;
	const struct relocation_types *types;
	struct table plt;
	relocation_visitor *visit;
	void *arg;
};

static size_t entry_size(const struct image *image, const struct table *table)
{
	return image_word_size(image) * (table->has_addends ? 3 : 2);
}

static enum relocation_kind kind_of(const struct relocation_types *types, uint64_t type)
{
	if (types == NULL)
		return RELOCATION_OTHER;
	if (type == types->jump_slot)
		return RELOCATION_JUMP_SLOT;
	if (type == types->glob_dat)
		return RELOCATION_GLOB_DAT;
	if (type == types->pointer)
		return RELOCATION_POINTER;
	return type == types->irelative ? RELOCATION_IRELATIVE : RELOCATION_OTHER;
}

int relocation_stored_word(const struct image *image, const struct relocation *relocation,
			   uint64_t *value)
{
	unsigned char word[8];
	size_t size = image_word_size(image);
	int error = image_read_vaddr(image, relocation->vaddr, word, size);
	if (error < 0)
		return error;
	struct cursor cursor = image_cursor(image, word, size);
	*value = cursor_uint(&cursor, size);
	return 0;
}

static int visit_entry(const struct relocation_scan *scan, const struct table *table,
		       uint64_t position, struct cursor *entry)
{
	size_t word = image_word_size(scan->image);
	struct relocation relocation = { .in_plt_table = table->is_plt, .position = position };
	relocation.vaddr = cursor_uint(entry, word);
	uint64_t info = cursor_uint(entry, word);
	relocation.addend = table->has_addends ? cursor_uint(entry, word) : 0;
	relocation.row = (uint32_t)(word == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info));
	relocation.kind = kind_of(scan->types, word == 8 ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info));

	/* Some linkers include the PLT's relocations in DT_RELASZ. Do not visit them twice. */
	if (!table->is_plt && table->vaddr + position - scan->plt.vaddr < scan->plt.size)
		return 0;

	if (relocation.kind == RELOCATION_IRELATIVE && !table->has_addends) {
		int error = relocation_stored_word(scan->image, &relocation, &relocation.addend);
		if (error < 0)
			return error_ends_search(error) ? error : 0;
	}
	return scan->visit(scan->arg, &relocation);
}

static int walk_table(const struct relocation_scan *scan, const struct table *table)
{
	size_t step = entry_size(scan->image, table);
	uint64_t size = table->size - table->size % step;

	for (uint64_t done = 0; done < size; done += CHUNK_SIZE) {
		unsigned char chunk[CHUNK_SIZE];
		size_t length = MIN(sizeof(chunk), size - done);
		int result = image_read_vaddr(scan->image, table->vaddr + done, chunk, length);
		if (error_ends_search(result))
			return result;
		if (result < 0) {
			log_line("skipping a table of relocations: %s", error_message());
			return 0;
		}

		struct cursor entries = image_cursor(scan->image, chunk, length);
		while (result == 0 && cursor_left(&entries) > 0)
			result = visit_entry(scan, table, done + entries.position, &entries);
		if (result != 0)
			return result;
	}
	return 0;
}

/* Leaves out the R_*_RELATIVE entries, which come first and are most of a large table. */
static struct table dynamic_table(const struct image *image, bool has_addends)
{
	struct table table = {
		.vaddr = image_dynamic(image, has_addends ? DT_RELA : DT_REL),
		.size = image_dynamic(image, has_addends ? DT_RELASZ : DT_RELSZ),
		.has_addends = has_addends,
	};
	uint64_t relative = image_dynamic(image, has_addends ? DT_RELACOUNT : DT_RELCOUNT);
	uint64_t skipped =
		MIN(relative, table.size / entry_size(image, &table)) * entry_size(image, &table);
	table.vaddr += skipped;
	table.size -= skipped;
	return table;
}

static int walk_dynamic(struct relocation_scan *scan)
{
	const struct image *image = scan->image;
	scan->plt = (struct table){
		.vaddr = image_dynamic(image, DT_JMPREL),
		.size = image_dynamic(image, DT_PLTRELSZ),
		.has_addends = image_dynamic(image, DT_PLTREL) == DT_RELA,
		.is_plt = true,
	};
	const struct table tables[] = { dynamic_table(image, true), dynamic_table(image, false),
					scan->plt };
	int result = 0;
	for (size_t i = 0; result == 0 && i < ARRAY_LEN(tables); i++)
		result = walk_table(scan, &tables[i]);
	return result;
}

/* A static program has no dynamic section, so find its one relocation table by section type. */
static int walk_static(const struct relocation_scan *scan)
{
	VECTOR_FOR(section, &scan->image->sections) {
		if ((section->sh_type != SHT_RELA && section->sh_type != SHT_REL) ||
		    (section->sh_flags & SHF_ALLOC) == 0 || section->sh_size == 0)
			continue;
		const struct table table = { .vaddr = section->sh_addr,
					     .size = section->sh_size,
					     .has_addends = section->sh_type == SHT_RELA };
		return walk_table(scan, &table);
	}
	return 0;
}

int relocations_each(const struct image *image, relocation_visitor *visit, void *arg)
{
	const struct arch *arch = image_arch(image);
	struct relocation_scan scan = { .image = image,
					.types = arch != NULL ? arch->relocations : NULL,
					.visit = visit,
					.arg = arg };
	return image->dynamic.count > 0 ? walk_dynamic(&scan) : walk_static(&scan);
}
