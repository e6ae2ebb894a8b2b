/* SPDX-License-Identifier: BSD-2-Clause */
/* The dynamic linker's side of an object: symbol versions, and the names that it imports. */
#include "base/error.h"
#include "base/log.h"
#include "object/internal.h"

/* The version records of the largest libraries take a few KiB. */
#define MAX_RECORDS_SIZE (256 * KIB)

/* For each version number, its name's offset in the dynamic strings, or 0. */
typedef VECTOR(uint32_t) version_names;

static struct table *dynamic_table(struct object_file *object)
{
	return object_has_table(object, TABLE_DYNAMIC) ? &object->tables[0] : NULL;
}

static int set_name(version_names *names, uint64_t versym, uint64_t name)
{
	size_t number = versym & (VERSYM_HIDDEN - 1);
	while (names->count <= number) {
		if (VECTOR_PUSH(names, 0) < 0)
			return -ENOMEM;
	}
	names->items[number] = (uint32_t)name;
	return 0;
}

/* The records have one layout in both classes. */
#define FIELD(cursor, record, type, member)                                                        \
	(cursor_seek(cursor, (record) + offsetof(type, member)),                                   \
	 cursor_uint(cursor, sizeof(((type *)NULL)->member)))

static int parse_definitions(struct cursor *cursor, version_names *names)
{
	for (uint64_t at = 0, step = 1; step != 0; at += step) {
		uint64_t number = FIELD(cursor, at, Elf64_Verdef, vd_ndx);
		uint64_t first_name = at + FIELD(cursor, at, Elf64_Verdef, vd_aux);
		uint64_t name = FIELD(cursor, first_name, Elf64_Verdaux, vda_name);
		step = FIELD(cursor, at, Elf64_Verdef, vd_next);
		if (!cursor->failed && set_name(names, number, name) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int parse_needs(struct cursor *cursor, version_names *names)
{
	/* Damaged lists could overlap or loop, so read no more records than the bytes can hold. */
	size_t budget = cursor->size / sizeof(Elf64_Vernaux);
	for (uint64_t file = 0, file_step = 1; file_step != 0; file += file_step) {
		uint64_t at = file + FIELD(cursor, file, Elf64_Verneed, vn_aux);
		for (uint64_t step = 1; step != 0 && budget > 0; at += step, budget--) {
			uint64_t number = FIELD(cursor, at, Elf64_Vernaux, vna_other);
			uint64_t name = FIELD(cursor, at, Elf64_Vernaux, vna_name);
			step = FIELD(cursor, at, Elf64_Vernaux, vna_next);
			if (!cursor->failed && set_name(names, number, name) < 0)
				return -ENOMEM;
		}
		file_step = FIELD(cursor, file, Elf64_Verneed, vn_next);
	}
	return 0;
}

static int read_records(const struct image *image, int64_t tag,
			int (*parse)(struct cursor *, version_names *), version_names *names)
{
	uint64_t vaddr = image_dynamic(image, tag);
	uint64_t offset;
	if (vaddr == 0 || !image_vaddr_to_offset(image, vaddr, &offset) ||
	    offset > image->pinned.size)
		return 0;

	AUTO_FREE void *bytes = NULL;
	size_t size = MIN(image->pinned.size - offset, MAX_RECORDS_SIZE);
	int error = pinned_file_read_new(&image->pinned, offset, size, &bytes);
	if (error < 0)
		return error;

	struct cursor cursor = image_cursor(image, bytes, size);
	error = parse(&cursor, names);
	if (cursor.failed)
		log_line("%s: damaged symbol versions", image_label(image));
	return error;
}

static void destroy_names(void *data)
{
	version_names *names = data;
	free(names->items);
	free(names);
}

static int create_names(struct object_file *object, void **data)
{
	version_names *names = calloc(1, sizeof(*names));
	if (names == NULL)
		return fail_memory();

	int error = read_records(object->image, DT_VERDEF, parse_definitions, names);
	if (error == 0)
		error = read_records(object->image, DT_VERNEED, parse_needs, names);
	if (error < 0)
		destroy_names(names);
	else
		*data = names;
	return error;
}

static size_t names_memory(const void *data)
{
	const version_names *names = data;
	return names->capacity * sizeof(uint32_t);
}

static const struct lazy_part names_part = { create_names, destroy_names, names_memory };

/* A copy of .gnu.version: the version number of each row of .dynsym, in the file's byte order. */
struct versyms {
	size_t size;
	unsigned char bytes[];
};

static int create_versyms(struct object_file *object, void **data)
{
	const struct table *table = dynamic_table(object);
	size_t size = table->row_count * sizeof(uint16_t);
	AUTO_FREE struct versyms *versyms = malloc(sizeof(*versyms) + size);
	if (versyms == NULL)
		return fail_memory();

	versyms->size = size;
	int error =
		pinned_file_read(&table->image->pinned, table->versym_offset, versyms->bytes, size);
	if (error == 0)
		*data = TAKE(versyms);
	return error;
}

static size_t versyms_memory(const void *data)
{
	return ((const struct versyms *)data)->size;
}

static const struct lazy_part versyms_part = { create_versyms, free, versyms_memory };

static int version_named_by(struct object_file *object, uint64_t versym, const char **version)
{
	size_t number = versym & (VERSYM_HIDDEN - 1);
	*version = NULL;
	if (number <= VER_NDX_GLOBAL)
		return 0;

	void *data;
	int error = object_lazy_part(object, &names_part, &data);
	if (error < 0)
		return error;

	const version_names *names = data;
	struct strtab *strings = &dynamic_table(object)->strings;
	uint32_t name = number < names->count ? names->items[number] : 0;
	return name != 0 && name < strings->size ? strtab_get(strings, name, version) : 0;
}

int object_symbol_version(struct object_file *object, const struct symbol *symbol,
			  const char **version)
{
	*version = symbol->suffix;
	if (!symbol->dynamic || dynamic_table(object)->versym_offset == 0)
		return 0;
	if (symbol->versym != 0)
		return version_named_by(object, symbol->versym, version);

	void *data;
	int error = object_lazy_part(object, &versyms_part, &data);
	if (error < 0)
		return error;

	const struct versyms *versyms = data;
	struct cursor cursor = image_cursor(object->image, versyms->bytes, versyms->size);
	cursor_seek(&cursor, symbol->row * sizeof(uint16_t));
	return version_named_by(object, cursor_uint(&cursor, sizeof(uint16_t)), version);
}

int object_dynamic_name(struct object_file *object, uint32_t row, const char **name)
{
	struct table *table = dynamic_table(object);
	if (table == NULL)
		return fail(ENOEXEC, "it has no dynamic symbols");

	Elf64_Sym sym;
	int error = table_read_row(table, row, &sym);
	if (error < 0)
		return error;
	if (sym.st_name >= table->strings.size)
		return fail(ENOEXEC, "the name of dynamic symbol %u lies outside its table", row);
	return strtab_get(&table->strings, sym.st_name, name);
}
