/* SPDX-License-Identifier: BSD-2-Clause */
#include "symbols/table.h"

#include <endian.h>
#include <string.h>

#include "base/error.h"

/* Large enough to make the system calls cheap, small enough to stay in the cache. */
#define CHUNK_ROWS 1024U

static size_t row_size(const struct image *image)
{
	return image == NULL || image_word_size(image) == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static const struct pinned_file *rows_file(const struct table *table)
{
	return table->image != NULL ? &table->image->pinned : &table->made_rows;
}

static int check_count(uint64_t count)
{
	if (count > MAX_ROWS)
		return fail(EFBIG, "it has more than %u symbols", (unsigned)MAX_ROWS);
	return 0;
}

int table_use_rows(struct table *table, struct image *image, uint64_t offset, uint64_t count)
{
	if (count > image->pinned.size ||
	    !fits(offset, count * row_size(image), image->pinned.size))
		return fail(ENOEXEC, "its symbol table lies beyond the file's end");

	int error = check_count(count);
	if (error < 0)
		return error;
	table->image = image_hold(image);
	table->rows_offset = offset;
	table->row_count = (uint32_t)count;
	return 0;
}

int table_use_section(struct table *table, struct image *image, const GElf_Shdr *section)
{
	if (section->sh_link >= image->sections.count || section->sh_entsize != row_size(image) ||
	    image->sections.items[section->sh_link].sh_type != SHT_STRTAB)
		return fail(ENOEXEC,
			    "its symbol table's header, or the end of its strings, is damaged");

	const GElf_Shdr *strings = &image->sections.items[section->sh_link];
	if ((section->sh_flags | strings->sh_flags) & SHF_COMPRESSED)
		return fail(ENOTSUP, "its symbol table is compressed");

	int error = strtab_init(&table->strings, &image->pinned, strings->sh_offset,
				strings->sh_size, section->sh_type == SHT_SYMTAB);
	if (error < 0)
		return error;
	return table_use_rows(table, image, section->sh_offset, section->sh_size / row_size(image));
}

int table_make_rows(struct table *table, uint64_t count, size_t extra, Elf64_Sym **rows)
{
	int error = check_count(count);
	table->made_rows = (struct pinned_file){ .size = count * sizeof(Elf64_Sym) + extra };
	if (error == 0)
		error = pages_init(&table->made_rows.buffer, table->made_rows.size, PAGES_DENSE);
	if (error < 0)
		return error;

	table->row_count = (uint32_t)count;
	*rows = table->made_rows.buffer.bytes;
	return 0;
}

void table_deinit(struct table *table)
{
	strtab_deinit(&table->strings);
	pinned_file_deinit(&table->made_rows);
	image_release(table->image);
	memset(table, 0, sizeof(*table));
}

void table_view_init(struct table *view, const struct table *table)
{
	const struct strtab *strings = &table->strings;
	*view = (struct table){
		.strings = { .whole = strings->has_suffixes ? NULL : strings->whole,
			     .pinned = strings->pinned,
			     .offset = strings->offset,
			     .size = strings->size,
			     .has_suffixes = strings->has_suffixes },
		.kind = table->kind,
		.number = table->number,
		.image = table->image,
		.made_rows = table->made_rows,
		.rows_offset = table->rows_offset,
		.row_count = table->row_count,
		.versym_offset = table->versym_offset,
	};
}

void table_view_deinit(struct table *view)
{
	strtab_deinit(&view->strings);
}

static void to_host_order(const struct image *image, void *items, size_t size, Elf_Type type)
{
	unsigned order = image->header.e_ident[EI_DATA];
	if ((order == ELFDATA2LSB) == (BYTE_ORDER == LITTLE_ENDIAN))
		return;

	Elf_Data data = { .d_buf = items, .d_type = type, .d_version = EV_CURRENT, .d_size = size };
	(image_word_size(image) == 8 ? elf64_xlatetom : elf32_xlatetom)(&data, &data, order);
}

/* Converts Elf32_Sym rows in place. It goes backwards, so no row is overwritten unread. */
static void widen(Elf64_Sym *syms, size_t count)
{
	for (size_t i = count; i-- > 0;) {
		Elf32_Sym narrow;
		memcpy(&narrow, (const char *)syms + i * sizeof(narrow), sizeof(narrow));
		syms[i] = (Elf64_Sym){ narrow.st_name,	narrow.st_info,	 narrow.st_other,
				       narrow.st_shndx, narrow.st_value, narrow.st_size };
	}
}

/* A function's value may have bits that are not part of its address, such as Arm's Thumb bit. */
static void clear_mode_bits(const struct arch *arch, Elf64_Sym *syms, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (symbol_type_is_function(ELF64_ST_TYPE(syms[i].st_info)))
			syms[i].st_value = arch_entry_vaddr(arch, syms[i].st_value);
	}
}

static int read_rows(const struct table *table, const struct pinned_reader *reader, uint32_t first,
		     uint32_t count, Elf64_Sym *syms)
{
	const struct image *image = table->image;
	size_t size = row_size(image);
	int error =
		pinned_reader_read(reader, table->rows_offset + first * size, syms, count * size);
	if (error < 0 || image == NULL)
		return error;

	to_host_order(image, syms, count * size, ELF_T_SYM);
	if (size == sizeof(Elf32_Sym))
		widen(syms, count);
	const struct arch *arch = image_arch(image);
	if (arch != NULL && arch->function_mode_bits != 0)
		clear_mode_bits(arch, syms, count);
	return 0;
}

size_t tables_string_bytes(const struct table *tables, size_t count)
{
	size_t bytes = 0;
	for (size_t i = 0; i < count; i++)
		bytes += tables[i].strings.size;
	return bytes;
}

int tables_copy_strings(struct table *tables, size_t count)
{
	int error = 0;
	for (size_t i = 0; error == 0 && i < count; i++)
		error = strtab_copy_all(&tables[i].strings);
	return error;
}

int table_read_row(const struct table *table, uint32_t row, Elf64_Sym *sym)
{
	if (row >= table->row_count)
		return fail(ENOEXEC, "there is no symbol number %u", row);
	return read_rows(table, &(struct pinned_reader){ rows_file(table), -1 }, row, 1, sym);
}

size_t tables_row_count(const struct table *tables, size_t table_count)
{
	size_t total = 0;
	for (size_t i = 0; i < table_count; i++)
		total += tables[i].row_count;
	return total;
}

struct vaddr_range table_usual_range(const struct table *table)
{
	uint64_t low = UINT64_MAX;
	uint64_t high = 0;
	for (size_t i = 0; table->image != NULL && i < table->image->segments.count; i++) {
		const GElf_Phdr *segment = &table->image->segments.items[i];
		if (segment->p_type != PT_LOAD || !(segment->p_flags & (PF_X | PF_W)))
			continue;
		low = MIN(low, segment->p_vaddr);
		high = MAX(high, segment->p_vaddr + segment->p_memsz);
	}
	return high > low ? (struct vaddr_range){ low, high - low } : (struct vaddr_range){ 0 };
}

int table_copy_rows(const struct table *table, struct pages *copy)
{
	int error = pages_init(copy, table->row_count * sizeof(Elf64_Sym), PAGES_DENSE);
	if (error < 0)
		return error;

	CLEANUP(pinned_reader_deinit) struct pinned_reader reader;
	pinned_reader_init(&reader, rows_file(table), copy->size);
	return read_rows(table, &reader, 0, table->row_count, copy->bytes);
}

int table_fail_changed(void)
{
	return fail(ESTALE, "a symbol table changed while it was read");
}

/* Each page of a chunk costs a fault, and each chunk a few system calls. */
static uint32_t chunk_rows(uint32_t total)
{
	return total < 32 * CHUNK_ROWS ? CHUNK_ROWS : 4 * CHUNK_ROWS;
}

int rows_init(struct rows *rows, const struct table *table)
{
	uint32_t total = table->row_count;
	*rows = (struct rows){ .table = table,
			       .strings_size = table->strings.size,
			       .table_bits = table->number * MAX_ROWS };
	if (table->image != NULL) {
		rows->sections = table->image->sections.items;
		rows->section_count = (uint32_t)MIN(table->image->sections.count, SHN_LORESERVE);
	}
	pinned_reader_init(&rows->reader, rows_file(table), total * row_size(table->image));

	size_t capacity = MIN((size_t)total + 1, chunk_rows(total));
	rows->syms = malloc(capacity * sizeof(*rows->syms));
	rows->versyms = calloc(capacity, sizeof(*rows->versyms));
	return rows->syms != NULL && rows->versyms != NULL ? 0 : fail_memory();
}

void rows_deinit(struct rows *rows)
{
	pinned_reader_deinit(&rows->reader);
	free(rows->syms);
	free(rows->versyms);
}

int rows_next(struct rows *rows)
{
	const struct table *table = rows->table;
	rows->first += rows->count;
	rows->count = MIN(table->row_count - rows->first, chunk_rows(table->row_count));
	if (rows->count == 0)
		return 0;

	int error = read_rows(table, &rows->reader, rows->first, rows->count, rows->syms);
	if (error == 0 && table->versym_offset != 0) {
		size_t size = rows->count * sizeof(uint16_t);
		error = pinned_reader_read(&rows->reader,
					   table->versym_offset + rows->first * sizeof(uint16_t),
					   rows->versyms, size);
		to_host_order(table->image, rows->versyms, size, ELF_T_HALF);
	}
	return error < 0 ? error : 1;
}

/* Uses `shared` for whichever of the row and the name lies in its file. */
static int read_again(struct table *table, const struct pinned_reader *shared,
		      struct sym_entry *entry)
{
	const struct pinned_reader own = { rows_file(table), -1 };
	Elf64_Sym sym;
	int error = read_rows(table, shared->pinned == own.pinned ? shared : &own, entry_row(entry),
			      1, &sym);
	if (error == 0)
		error = entry_restore(table, &sym, entry);
	if (error == 0 && shared->pinned == table->strings.pinned)
		error = strtab_copy(&table->strings, shared, entry->name);
	return error;
}

int entries_read_again(struct table *tables, struct sym_entry *entries, size_t count)
{
	if (count == 0)
		return 0;

	/* A descriptor pays for itself from the third read on, and each entry takes two. */
	CLEANUP(pinned_reader_deinit) struct pinned_reader reader;
	pinned_reader_init(&reader, rows_file(&tables[entry_table(&entries[count - 1])]),
			   count > 1 ? UINT64_MAX : 0);
	int error = 0;
	for (size_t i = 0; error == 0 && i < count; i++)
		error = read_again(&tables[entry_table(&entries[i])], &reader, &entries[i]);
	return error;
}

int entry_size(const struct table *tables, const struct sym_entry *entry, uint64_t *size)
{
	Elf64_Sym sym = { .st_size = entry->size };
	int error = entry->size == HUGE_SIZE
			    ? table_read_row(&tables[entry_table(entry)], entry_row(entry), &sym)
			    : 0;
	*size = sym.st_size;
	return error;
}

int entry_versioned_symbol(struct table *tables, const struct sym_entry *entry,
			   struct symbol *symbol)
{
	int error = entry_symbol(tables, entry, symbol);
	if (error < 0)
		return error;

	struct suffix suffix =
		strtab_suffix(&tables[entry_table(entry)].strings, entry->name, symbol->name);
	symbol->suffix = suffix.version;
	symbol->obsolete |= suffix.obsolete;
	return 0;
}
