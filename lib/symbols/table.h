/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A symbol table: rows in ELF's format and their strings, which a provider has found in a file or
 * has made. Rows are not kept in memory. They are read in chunks, and each definition is packed
 * into a smaller `struct sym_entry`. A table belongs to its object, and any thread may read it.
 */
#ifndef SYMBOLS_TABLE_H
#define SYMBOLS_TABLE_H

#include "elf/image.h"
#include "symbols/strtab.h"
#include "symbols/symbol.h"

#define ROW_BITS   26
#define TABLE_BITS 3
#define MAX_ROWS   ((uint32_t)1 << ROW_BITS)
#define MAX_TABLES (1 << TABLE_BITS)

#define VERSYM_HIDDEN 0x8000

struct table {
	struct strtab strings;
	enum table_kind kind;
	uint8_t number; /* its index among the object's tables */

	struct image *image; /* a reference; NULL if the rows are Elf64_Sym in `made_rows` */
	struct pinned_file made_rows;
	uint64_t rows_offset;
	uint32_t row_count;
	uint64_t versym_offset; /* in the image, or 0 */
};

/* A defined symbol in 24 bytes. A warm lookup needs only this and the name. */
struct sym_entry {
	uint64_t vaddr;
	uint32_t size; /* HUGE_SIZE if it does not fit */
	uint32_t name;
	uint32_t packed; /* from the low bits up: row, table number, ENTRY_* flags */
	uint16_t section;
	uint8_t info;
	uint8_t other;
};

#define HUGE_SIZE UINT32_MAX
#define NO_NAME	  UINT32_MAX /* of a vacant entry, which holds no symbol */

typedef VECTOR(struct sym_entry) entry_list;

/* Masks, not bit-fields: compilers assemble those in memory, which took a third of index time. */
#define ENTRY_UNBIASED	 (1U << (ROW_BITS + TABLE_BITS))
#define ENTRY_OBSOLETE	 (ENTRY_UNBIASED << 1)
#define ENTRY_DUPLICATED (ENTRY_UNBIASED << 2) /* a later table has it too; but see ranking.h */

static inline uint32_t entry_row(const struct sym_entry *entry)
{
	return entry->packed % MAX_ROWS;
}

static inline unsigned entry_table(const struct sym_entry *entry)
{
	return entry->packed / MAX_ROWS % MAX_TABLES;
}

/* Points a table at rows in an image, once it has checked that they are there. */
int table_use_rows(struct table *table, struct image *image, uint64_t offset, uint64_t count);

/* Points a table at a SHT_SYMTAB or SHT_DYNSYM section and its string table. */
int table_use_section(struct table *table, struct image *image, const GElf_Shdr *section);

/* Gives zeroed rows for a provider to fill, followed by `extra` bytes, in `made_rows`. */
int table_make_rows(struct table *table, uint64_t count, size_t extra, Elf64_Sym **rows);

/* Safe on a zeroed or partly filled table. Leaves it zeroed. */
void table_deinit(struct table *table);

/*
 * A view is a table that borrows the rows of another, and a whole copy of its strings if
 * that has no suffixes. Other names that are read through it are freed with it, where the table
 * itself would keep them for life.
 */
void table_view_init(struct table *view, const struct table *table);
void table_view_deinit(struct table *view);

size_t tables_string_bytes(const struct table *tables, size_t count);
int tables_copy_strings(struct table *tables, size_t count);

int table_read_row(const struct table *table, uint32_t row, Elf64_Sym *sym);

size_t tables_row_count(const struct table *tables, size_t table_count);

struct vaddr_range {
	uint64_t start;
	uint64_t size;
};

/* The addresses from the first code or data segment to the last, where most symbols lie. */
struct vaddr_range table_usual_range(const struct table *table);

/* Fills `copy` with all rows, as Elf64_Sym. The caller frees it, also after a failure. */
int table_copy_rows(const struct table *table, struct pages *copy);

/* The error for rows that differ between two reads. */
int table_fail_changed(void);

/* One pass over a table's rows. */
struct rows {
	const struct table *table;
	struct pinned_reader reader;
	uint32_t first; /* the row in syms[0] */
	uint32_t count;
	Elf64_Sym *syms;
	uint16_t *versyms;

	/* Copies from the table, which the loops over rows keep in registers */
	const GElf_Shdr *sections;
	uint32_t section_count;
	uint32_t strings_size;
	uint32_t table_bits;
};

#define AUTO_ROWS CLEANUP(rows_deinit)

/* rows_deinit() is safe after a failure. */
int rows_init(struct rows *rows, const struct table *table);
void rows_deinit(struct rows *rows);

/* Reads the next chunk: 1, 0 at the end, or a negative errno. */
int rows_next(struct rows *rows);

static inline bool rows_is_definition(const struct rows *rows, const Elf64_Sym *sym)
{
	if (sym->st_shndx == SHN_UNDEF || sym->st_name >= rows->strings_size)
		return false;
	unsigned type = ELF64_ST_TYPE(sym->st_info);
	return sym->st_name != 0 || type == STT_SECTION || type == STT_FILE;
}

static inline bool rows_is_unbiased(const struct rows *rows, const Elf64_Sym *sym)
{
	if (ELF64_ST_TYPE(sym->st_info) == STT_TLS)
		return true;
	if (sym->st_shndx >= rows->section_count)
		return sym->st_shndx == SHN_ABS || sym->st_shndx == SHN_COMMON;
	return !(rows->sections[sym->st_shndx].sh_flags & SHF_ALLOC);
}

static inline struct sym_entry entry_pack(const Elf64_Sym *sym, uint32_t packed)
{
	return (struct sym_entry){
		.vaddr = sym->st_value,
		.size = (uint32_t)MIN(sym->st_size, HUGE_SIZE),
		.name = sym->st_name,
		.packed = packed,
		.section = sym->st_shndx,
		.info = sym->st_info,
		.other = sym->st_other,
	};
}

/* The `packed` of row `i` of the current chunk, less ENTRY_UNBIASED. */
static inline uint32_t rows_packed(const struct rows *rows, uint32_t i)
{
	return (rows->first + i) | rows->table_bits |
	       (rows->versyms[i] & VERSYM_HIDDEN ? ENTRY_OBSOLETE : 0);
}

/* Packs row `i` of the current chunk, which must be a definition. */
static inline struct sym_entry rows_entry(const struct rows *rows, uint32_t i)
{
	const Elf64_Sym *sym = &rows->syms[i];
	return entry_pack(sym, rows_packed(rows, i) |
				       (rows_is_unbiased(rows, sym) ? ENTRY_UNBIASED : 0));
}

/* Completes an entry of which only `vaddr` and `packed` were kept, from a copy of its row. */
static inline int entry_restore(const struct table *table, const Elf64_Sym *sym,
				struct sym_entry *entry)
{
	if (sym->st_value != entry->vaddr || sym->st_name >= table->strings.size)
		return table_fail_changed();
	*entry = entry_pack(sym, entry->packed);
	return 0;
}

/* entry_restore() for a few entries, whose rows it reads. It also copies their names. */
int entries_read_again(struct table *tables, struct sym_entry *entries, size_t count);

static inline bool entry_is_vacant(const struct sym_entry *entry)
{
	return entry->name == NO_NAME;
}

/* How many addresses a symbol covers. A function of size 0 still covers its first byte. */
static inline uint64_t covered_size(uint64_t size, uint8_t info)
{
	return size != 0 ? size : symbol_type_is_function(ELF64_ST_TYPE(info));
}

/* Counts no more than HUGE_SIZE bytes. */
static inline bool entry_covers(const struct sym_entry *entry, uint64_t vaddr)
{
	return vaddr - entry->vaddr < covered_size(entry->size, entry->info);
}

/* False for the symbol of a source file or a section, which lookups by name ignore. */
static inline bool entry_has_symbol_name(const struct sym_entry *entry)
{
	unsigned type = ELF64_ST_TYPE(entry->info);
	return type != STT_FILE && type != STT_SECTION;
}

/* Gives the true size, which for HUGE_SIZE means reading the row again. */
int entry_size(const struct table *tables, const struct sym_entry *entry, uint64_t *size);

static inline GElf_Sym entry_elf(const struct sym_entry *entry)
{
	return (GElf_Sym){ .st_name = entry->name,
			   .st_info = entry->info,
			   .st_other = entry->other,
			   .st_shndx = entry->section,
			   .st_value = entry->vaddr,
			   .st_size = entry->size };
}

/* Unpacks all but the name. */
static inline void entry_unpack(const struct table *table, const struct sym_entry *entry,
				struct symbol *symbol)
{
	bool dynamic = table->kind == TABLE_DYNAMIC;
	*symbol = (struct symbol){
		.elf = entry_elf(entry),
		.row = entry_row(entry),
		.slot = NO_SLOT,
		.table = table->number,
		.unbiased = entry->packed & ENTRY_UNBIASED,
		.obsolete = entry->packed & ENTRY_OBSOLETE,
		.dynamic = dynamic,
		.in_other_table = !dynamic || (entry->packed & ENTRY_DUPLICATED),
	};
}

/* Unpacks an entry. It does not read the name's bytes, so it misses an @VERSION suffix there. */
static inline int entry_symbol(struct table *tables, const struct sym_entry *entry,
			       struct symbol *symbol)
{
	struct table *table = &tables[entry_table(entry)];
	entry_unpack(table, entry, symbol);
	int error = UNLIKELY(entry->size == HUGE_SIZE)
			    ? entry_size(tables, entry, &symbol->elf.st_size)
			    : 0;
	return error < 0 ? error : strtab_get(&table->strings, entry->name, &symbol->name);
}

/* Like entry_symbol(), but also reads the version from the name's @VERSION suffix. */
int entry_versioned_symbol(struct table *tables, const struct sym_entry *entry,
			   struct symbol *symbol);

#endif
