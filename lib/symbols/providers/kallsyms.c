/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The symbols of the kernel, or of one of its modules. One file lists those of all objects, so
 * target/kernel/ reads it, and hands each object its rows and their strings.
 */
#include <string.h>

#include "symbols/providers/provider.h"

static int open_table(const struct provider_input *input, struct table *table)
{
	size_t rows_size = input->row_count * sizeof(*input->rows);
	Elf64_Sym *rows;
	int error = table_make_rows(table, input->row_count, input->text_size, &rows);
	if (error != 0)
		return error;

	memcpy(rows, input->rows, rows_size);
	memcpy(rows + input->row_count, input->text, input->text_size);
	table->kind = TABLE_FULL;
	return strtab_init(&table->strings, &table->made_rows, rows_size, input->text_size, false);
}

const struct provider provider_kallsyms = { "kallsyms", open_table };
