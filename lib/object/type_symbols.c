/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/type_symbols.h"

#ifdef WITH_CTF

#include <string.h>

#include "base/error.h"
#include "symbols/table.h"

static int read_symbols(struct type_symbols *symbols, struct image *image)
{
	const GElf_Shdr *section = image_section_of_type(image, SHT_DYNSYM);
	if (section == NULL)
		return 0;

	CLEANUP(table_deinit) struct table table = { .kind = TABLE_DYNAMIC };
	int error = table_use_section(&table, image, section);
	if (error < 0)
		return error;

	const GElf_Shdr *strings = &image->sections.items[section->sh_link];
	symbols->strings_size = strings->sh_size;
	error = pinned_file_read_new(&image->pinned, strings->sh_offset, strings->sh_size,
				     &symbols->strings);
	if (error < 0)
		return error;

	AUTO_ROWS struct rows rows;
	error = rows_init(&rows, &table);
	if (error == 0)
		error = VECTOR_RESERVE(&symbols->rows, table.row_count);
	while (error >= 0 && (error = rows_next(&rows)) > 0) {
		memcpy(symbols->rows.items + rows.first, rows.syms, rows.count * sizeof(Elf64_Sym));
		symbols->rows.count += rows.count;
	}
	return error;
}

void type_symbols_deinit(struct type_symbols *symbols)
{
	free(symbols->rows.items);
	free(symbols->strings);
}

static bool is_function(const Elf64_Sym *sym)
{
	return ELF64_ST_TYPE(sym->st_info) == STT_FUNC;
}

/* Whether libctf gives a symbol a slot. Absolute symbols are left to align_symbols(). */
static bool has_slot(const struct type_symbols *symbols, const Elf64_Sym *sym)
{
	if (sym->st_shndx == SHN_UNDEF || sym->st_name >= symbols->strings_size)
		return false;
	const char *name = symbols->strings + sym->st_name;
	return (is_function(sym) || ELF64_ST_TYPE(sym->st_info) == STT_OBJECT) && name[0] != '\0' &&
	       strcmp(name, "_START_") != 0 && strcmp(name, "_END_") != 0;
}

bool type_symbols_has_function_slot(const struct type_symbols *symbols, const Elf64_Sym *sym)
{
	return is_function(sym) && has_slot(symbols, sym);
}

/* The linker stores each name once, so its offset stands for it. */
static int compare_names(const void *a, const void *b)
{
	const Elf64_Sym *left = *(Elf64_Sym *const *)a;
	const Elf64_Sym *right = *(Elf64_Sym *const *)b;
	return COMPARE(left->st_name, right->st_name) ?: COMPARE(left, right);
}

/*
 * The linker gives all versions of a name one slot, at the position of any one of them. This keeps
 * the first version, and marks the others undefined. The slots of all rows between them are then
 * uncertain: `uncertain_ends`, at the first version's row, gets the row after the last.
 */
static int merge_versions(struct type_symbols *symbols, size_t *uncertain_ends)
{
	Elf64_Sym *rows = symbols->rows.items;
	AUTO_FREE Elf64_Sym **sorted = calloc(symbols->rows.count, sizeof(Elf64_Sym *));
	if (sorted == NULL)
		return fail_memory();
	size_t count = 0;
	VECTOR_FOR(sym, &symbols->rows) {
		if (has_slot(symbols, sym))
			sorted[count++] = sym;
	}
	qsort(sorted, count, sizeof(Elf64_Sym *), compare_names);

	for (size_t first = 0, i = 1; i < count; i++) {
		if (sorted[i]->st_name != sorted[first]->st_name) {
			first = i;
			continue;
		}
		/* If a function and a variable share the name, either table may have the slot. */
		bool is_mixed = is_function(sorted[i]) != is_function(sorted[first]);
		size_t *end = &uncertain_ends[sorted[first] - rows];
		*end = MAX(*end, is_mixed ? symbols->rows.count : (size_t)(sorted[i] - rows) + 1);
		sorted[i]->st_shndx = SHN_UNDEF;
	}
	return 0;
}

/*
 * Edits the symbols so that libctf counts them as the linker did. Where it is uncertain which
 * symbol a slot belongs to, clears that slot in `dict`.
 */
static int align_symbols(struct type_symbols *symbols, const struct ctf_checked_dict *dict)
{
	if (symbols->rows.count == 0)
		return 0;
	AUTO_FREE size_t *uncertain_ends = calloc(symbols->rows.count, sizeof(*uncertain_ends));
	int error =
		uncertain_ends != NULL ? merge_versions(symbols, uncertain_ends) : fail_memory();
	if (error < 0)
		return error;

	struct type_slots objects = dict->objects;
	struct type_slots functions = dict->functions;
	size_t uncertain_end = 0;
	for (size_t row = 0; row < symbols->rows.count; row++) {
		Elf64_Sym *sym = &symbols->rows.items[row];
		/* The linker counts the absolute symbol that names a version; libctf would not. */
		if (sym->st_shndx == SHN_ABS)
			sym->st_shndx = SHN_UNDEF + 1;

		uncertain_end = MAX(uncertain_end, uncertain_ends[row]);
		struct type_slots *slots = is_function(sym) ? &functions : &objects;
		if (!has_slot(symbols, sym) || slots->count == 0)
			continue;
		if (row < uncertain_end)
			*slots->items = 0;
		slots->items++;
		slots->count--;
	}
	return 0;
}

int type_symbols_load(struct type_symbols *symbols, struct object_file *object,
		      struct ctf_checked_dict *dict)
{
	const struct image *image = object_types_image(object);
	const GElf_Shdr *section = image_section_named(image, ".ctf");
	AUTO_FREE void *bytes = NULL;
	int error =
		pinned_file_read_new(&image->pinned, section->sh_offset, section->sh_size, &bytes);
	if (error == 0)
		error = read_symbols(symbols, object_image(object));
	if (error == 0)
		error = ctf_validate_section(bytes, section->sh_size, symbols->strings,
					     symbols->strings_size, dict);
	return error < 0 ? error : align_symbols(symbols, dict);
}

#endif
