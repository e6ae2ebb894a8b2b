/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/named_regs.h"

#include <string.h>

#include "base/error.h"

int named_regs_find(const struct named_regs *table, const char *name, struct reg_range *range)
{
	for (unsigned number = 0; number < table->count; number++)
		if (strcmp(table->regs[number].info.name, name) == 0)
			return named_regs_range(table, number, 1, range);
	return fail(ENOENT, "%s has no register named '%.64s'", table->gdb_architecture, name);
}

int named_regs_range(const struct named_regs *table, unsigned first, unsigned count,
		     struct reg_range *range)
{
	if (!fits(first, count, table->count))
		return fail(ENOENT, "the registers of %s are numbered from 0 to %u",
			    table->gdb_architecture, table->count - 1);
	*range = (struct reg_range){ table->regs + first, count };
	return 0;
}

/* Loads the bank that holds `reg`. */
static int load_bank(const struct named_reg *reg, const struct regset_access *sets, void *bytes)
{
	const struct register_bank *bank = reg->bank;
	int error = bank->load != NULL ? bank->load(bank, sets, bytes)
				       : regset_get_exactly(sets, bank->id, bytes, bank->size);
	if (error == -ENODATA)
		return fail(ENODATA, "the thread has no %s: %s", reg->info.name, error_message());
	return error;
}

static int store_bank(const struct register_bank *bank, const struct regset_access *sets,
		      const void *bytes)
{
	return bank->store != NULL ? bank->store(bank, sets, bytes)
				   : sets->set(sets, bank->id, bytes, bank->size);
}

static bool starts_bank(struct reg_range range, unsigned index)
{
	return index == 0 || range.regs[index].bank != range.regs[index - 1].bank;
}

static bool ends_bank(struct reg_range range, unsigned index)
{
	return index + 1 == range.count || starts_bank(range, index + 1);
}

int named_regs_visit(const struct named_regs *table, const struct regset_access *sets,
		     proc_register_f *visit, void *arg, int *visitor_result)
{
	const struct reg_range all = { table->regs, table->count };
	unsigned char bank[MAX_BANK_SIZE];
	int error = 0;
	*visitor_result = 0;
	for (unsigned number = 0; number < all.count && *visitor_result == 0; number++) {
		if (starts_bank(all, number))
			error = load_bank(&all.regs[number], sets, bank);
		if (error == -ENODATA)
			continue;
		if (error < 0)
			return error;

		struct proc_register info = all.regs[number].info;
		info.number = number;
		*visitor_result = visit(arg, &info);
	}
	return 0;
}

static size_t total_size(struct reg_range range)
{
	size_t total = 0;
	for (unsigned i = 0; i < range.count; i++)
		total += range.regs[i].info.size;
	return total;
}

ssize_t named_regs_read(struct reg_range range, const struct regset_access *sets, void *buffer,
			size_t size)
{
	size_t total = total_size(range);
	if (size < total)
		return fail(ERANGE, "the value has %zu bytes, and the buffer %zu", total, size);

	unsigned char bank[MAX_BANK_SIZE];
	for (unsigned i = 0; i < range.count; i++) {
		const struct named_reg *reg = &range.regs[i];
		int error = starts_bank(range, i) ? load_bank(reg, sets, bank) : 0;
		if (error < 0)
			return error;
		buffer = mempcpy(buffer, bank + reg->offset, reg->info.size);
	}
	return (ssize_t)total;
}

int named_regs_write(struct reg_range range, const struct regset_access *sets, const void *buffer,
		     size_t size)
{
	size_t total = total_size(range);
	if (size != total)
		return fail(ERANGE, "the value must have %zu bytes, not %zu", total, size);

	unsigned char bank[MAX_BANK_SIZE];
	const unsigned char *value = buffer;
	for (unsigned i = 0; i < range.count; i++) {
		const struct named_reg *reg = &range.regs[i];
		int error = starts_bank(range, i) ? load_bank(reg, sets, bank) : 0;
		if (error < 0)
			return error;
		memcpy(bank + reg->offset, value, reg->info.size);
		value += reg->info.size;
		error = ends_bank(range, i) ? store_bank(reg->bank, sets, bank) : 0;
		if (error < 0)
			return error;
	}
	return 0;
}
