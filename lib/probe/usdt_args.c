/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/usdt_args.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"

static uint64_t register_value(const struct proc_regs *regs, struct operand_register reg)
{
	return low_bytes(regs->dwarf[reg.number] >> reg.shift, reg.size);
}

struct variable {
	struct symbol symbol;
	size_t count; /* of distinct addresses with that name */
};

static int count_place(void *arg, const struct symbol *symbol)
{
	struct variable *variable = arg;
	if (variable->count == 0 || symbol->elf.st_value != variable->symbol.elf.st_value)
		variable->count++;
	variable->symbol = *symbol;
	return 0;
}

/* Fails if two static variables share the name, since the note does not say which it means. */
static int symbol_value(const struct module *module, const struct usdt_operand *operand,
			uint64_t *value)
{
	AUTO_FREE char *name = strndup(operand->symbol, operand->symbol_length);
	if (name == NULL)
		return fail_memory();

	struct variable variable = { 0 };
	bool readable = module != NULL && module->object != NULL;
	int error = readable ? object_each_named(module->object, name, count_place, &variable) : 0;
	if (error < 0 && error != -ENOENT)
		return error;
	if (!readable || variable.count != 1)
		return fail(ENOENT,
			    "a USDT argument is in '%.200s', and the object has %s of that name",
			    name, variable.count == 0 ? "no symbol" : "several symbols");

	*value = module_symbol_addr(module, &variable.symbol);
	if (operand->from_got)
		*value -=
			image_dynamic(object_image(module->object), DT_PLTGOT) + module->info.bias;
	return 0;
}

static int evaluate(const struct view *view, const struct proc_regs *regs,
		    const struct usdt_operand *operand, int64_t *result)
{
	uint64_t value = 0;
	if (operand->symbol != NULL) {
		int error = symbol_value(layout_module_at(view->layout, regs->pc), operand, &value);
		if (error < 0)
			return error;
	}
	value += operand->constant + register_value(regs, operand->base) +
		 register_value(regs, operand->index) * operand->scale;

	/* A 64-bit argument of a 32-bit program may lie in two registers, of which one is named. */
	unsigned size = operand->size;
	if (operand->in_memory) {
		uint64_t addr = low_bytes(value, (unsigned)view->layout->word_size);
		unsigned char bytes[sizeof(value)];
		if (target_read(space_target(view->space), addr, bytes, size) != (ssize_t)size)
			return fail(EFAULT, "cannot read a USDT argument at %#" PRIx64, addr);
		value = cursor_uint(&(struct cursor){ .bytes = bytes, .size = size }, size);
	} else if (operand->base.size != 0) {
		size = MIN(size, operand->base.size);
	}

	uint64_t sign = operand->is_signed ? UINT64_C(1) << (8 * size - 1) : 0;
	*result = (int64_t)((low_bytes(value, size) ^ sign) - sign);
	return 0;
}

ssize_t usdt_args_evaluate(struct space *space, const struct proc_regs *regs, const char *args,
			   struct proc_usdt_arg *values, size_t max)
{
	SCOPED_VIEW(view, space);
	const struct arch *arch = view.layout->arch;
	if (arch == NULL || arch->parse_usdt_operand == NULL)
		return fail(ENOTSUP, "the USDT arguments of %s cannot be read", arch_label(arch));

	for (size_t count = 0;; count++) {
		struct usdt_operand operand;
		int result = arch->parse_usdt_operand(arch, &args, &operand);
		if (result == 0)
			return (ssize_t)count;
		if (count >= max)
			continue;

		int64_t value = 0;
		int error = result < 0 ? result : evaluate(&view, regs, &operand, &value);
		if (error_is_shortage(error))
			return error;
		values[count] = (struct proc_usdt_arg){ value, -error };
	}
}
