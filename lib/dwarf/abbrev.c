/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/abbrev.h"

#include <dwarf.h>
#include <limits.h>
#include <search.h>

#include "base/error.h"
#include "base/leb128.h"

/* Real DIEs have up to about twenty attributes. */
#define MAX_SPECS	64
#define MAX_ABBREV_SIZE (MAX_SPECS * 16)

/* Tables can overlap, which lets a small file ask for much work. Those of real files never do. */
#define MAX_OVERLAP 16

uint32_t form_size(struct unit_format format, uint64_t form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_flag:
	case DW_FORM_data1:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sup8:
	case DW_FORM_ref_sig8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return format.address_size;
	case DW_FORM_ref_addr:
		return format.version == 2 ? format.address_size : format.offset_size;
	case DW_FORM_sec_offset:
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
	case DW_FORM_GNU_ref_alt:
		return format.offset_size;
	default:
		return VARIABLE_SIZE;
	}
}

static int compare_tables(const void *left, const void *right)
{
	const struct abbrev_table *a = left;
	const struct abbrev_table *b = right;
	return COMPARE(a->offset, b->offset) ?: memcmp(&a->format, &b->format, sizeof(a->format));
}

int abbrev_tables_get(struct abbrev_tables *tables, uint64_t offset, struct unit_format format,
		      struct abbrev_table **table)
{
	struct abbrev_table *fresh = malloc(sizeof(*fresh));
	if (fresh == NULL)
		return fail_memory();

	*fresh = (struct abbrev_table){ .offset = offset, .format = format };
	struct abbrev_table **node = tsearch(fresh, &tables->by_offset, compare_tables);
	if (node == NULL || *node != fresh)
		free(fresh);
	if (node == NULL)
		return fail_memory();
	*table = *node;
	(*table)->users++;
	return 0;
}

static size_t table_memory(const struct abbrev_table *table)
{
	return table->abbrevs.capacity * sizeof(struct abbrev) +
	       table->specs.capacity * sizeof(struct attribute_spec);
}

static void empty_table(struct abbrev_table *table)
{
	free(table->abbrevs.items);
	free(table->specs.items);
	memset(&table->abbrevs, 0, sizeof(table->abbrevs));
	memset(&table->specs, 0, sizeof(table->specs));
	table->is_whole = false;
}

static void destroy_table(void *table)
{
	empty_table(table);
	free(table);
}

void abbrev_tables_deinit(struct abbrev_tables *tables)
{
	tdestroy(tables->by_offset, destroy_table);
	*tables = (struct abbrev_tables){ 0 };
}

/* A tag, name or form. One that does not fit becomes one that nobody knows. */
static inline uint16_t take_constant(struct cursor *bytes)
{
	uint64_t constant = cursor_uleb(bytes);
	return (uint16_t)MIN(constant, UINT16_MAX);
}

static size_t take_specs(struct unit_format format, struct cursor *from, struct abbrev *abbrev,
			 struct attribute_spec specs[MAX_SPECS])
{
	struct cursor bytes = *from; /* a local copy stays in registers */
	uint64_t size = 0;
	size_t count = 0;
	for (; count < MAX_SPECS; count++) {
		struct attribute_spec spec = { .name = take_constant(&bytes) };
		spec.form = take_constant(&bytes);
		if (spec.name == 0 && spec.form == 0)
			break;
		if (spec.form == DW_FORM_implicit_const)
			spec.constant = cursor_sleb(&bytes);
		size += spec.size = form_size(format, spec.form);
		abbrev->has_sibling |= spec.name == DW_AT_sibling;
		specs[count] = spec;
	}
	abbrev->size = (uint32_t)MIN(size, VARIABLE_SIZE);
	*from = bytes;
	return count;
}

/* Returns its code, 0 at the end of the table, or a negative errno. */
static int take_abbrev(struct abbrev_table *table, struct cursor *bytes)
{
	uint64_t code = cursor_uleb(bytes);
	if (code == 0 || code > INT_MAX || table->specs.count > UINT32_MAX)
		return 0;
	int error = VECTOR_RESERVE(&table->specs, MAX_SPECS);
	if (error < 0)
		return error;

	struct abbrev abbrev = { .code = (uint32_t)code,
				 .first_spec = (uint32_t)table->specs.count,
				 .tag = take_constant(bytes) };
	abbrev.has_children = cursor_uint(bytes, 1) == DW_CHILDREN_yes;
	size_t count =
		take_specs(table->format, bytes, &abbrev, table->specs.items + abbrev.first_spec);
	if (bytes->failed || count == MAX_SPECS)
		return 0;
	abbrev.spec_count = (uint16_t)count;
	table->specs.count += count;
	return VECTOR_PUSH(&table->abbrevs, abbrev) ?: (int)code;
}

static int compare_abbrevs(const void *left, const void *right)
{
	return COMPARE(((const struct abbrev *)left)->code, ((const struct abbrev *)right)->code);
}

static int read_table(struct abbrev_table *table, struct debug_data *data, uint64_t last_code,
		      uint64_t *size)
{
	bool is_sorted = true;
	int code;
	do {
		struct cursor bytes =
			debug_data_at(data, DEBUG_ABBREV, table->offset + *size, MAX_ABBREV_SIZE);
		code = take_abbrev(table, &bytes);
		*size += bytes.position;
		is_sorted &= code <= 0 || (size_t)code == table->abbrevs.count;
	} while (code > 0 && (uint64_t)code != last_code);

	if (!is_sorted)
		VECTOR_SORT(&table->abbrevs, compare_abbrevs);
	table->is_whole = code == 0;
	return debug_data_check(data, MIN(code, 0));
}

int abbrev_table_load(struct abbrev_tables *tables, struct abbrev_table *table,
		      struct debug_data *data, uint64_t code)
{
	if (table->is_whole || abbrev_find(table, code) != NULL)
		return 0;
	if (tables->bytes_read / MAX_OVERLAP > debug_data_size(data, DEBUG_ABBREV))
		return fail(ENOEXEC, "its abbreviations overlap");

	tables->memory -= table_memory(table);
	table->abbrevs.count = table->specs.count = 0;
	uint64_t size = 0;
	int error = read_table(table, data, table->users > 1 ? ALL_ABBREVS : code, &size);
	if (error < 0)
		empty_table(table);
	tables->memory += table_memory(table);
	tables->bytes_read += size - MIN(size, table->bytes_read);
	table->bytes_read = MAX(size, table->bytes_read);
	return error;
}

void abbrev_table_unload(struct abbrev_tables *tables, struct abbrev_table *table)
{
	if (table->users > 1)
		return;
	tables->memory -= table_memory(table);
	empty_table(table);
}

const struct abbrev *abbrev_search(const struct abbrev_table *table, uint64_t code)
{
	const struct abbrev key = { .code = (uint32_t)code };
	return key.code == code ? VECTOR_SEARCH(&table->abbrevs, &key, compare_abbrevs) : NULL;
}
