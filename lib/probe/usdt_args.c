/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/usdt_args.h"

#include <inttypes.h>
#include <string.h>

#include "arch/passing.h"
#include "base/error.h"
#include "space/tls.h"

struct variable {
	bool is_thread_local;
	struct symbol symbol;
	size_t count; /* of distinct addresses with that name */
};

static int count_place(void *arg, const struct symbol *symbol)
{
	struct variable *variable = arg;
	if ((GELF_ST_TYPE(symbol->elf.st_info) == STT_TLS) != variable->is_thread_local)
		return 0;
	if (variable->count == 0 || symbol->elf.st_value != variable->symbol.elf.st_value)
		variable->count++;
	variable->symbol = *symbol;
	return 0;
}

/* Fails if two static variables share the name, since the note does not say which it means. */
static int find_symbol(const struct module *module, const struct usdt_operand *operand,
		       struct symbol *symbol)
{
	AUTO_FREE char *name = strndup(operand->symbol, operand->symbol_length);
	if (name == NULL)
		return fail_memory();

	struct variable variable = {
		.is_thread_local = operand->symbol_use == SYMBOL_FROM_THREAD_POINTER ||
				   operand->symbol_use == SYMBOL_FROM_TLS_BLOCK,
	};
	bool readable = module != NULL && module->object != NULL;
	int error = readable ? object_each_named(module->object, name, count_place, &variable) : 0;
	if (error < 0 && error != -ENOENT)
		return error;
	if (!readable || variable.count != 1)
		return fail(ENOENT,
			    "a USDT argument is in '%.200s', and the object has %s of that name",
			    name, variable.count == 0 ? "no symbol" : "several symbols");
	*symbol = variable.symbol;
	return 0;
}

static int symbol_value(const struct view *view, const struct module *module,
			const struct usdt_operand *operand, uint64_t *value)
{
	struct symbol symbol;
	int error = find_symbol(module, operand, &symbol);
	if (error < 0)
		return error;

	*value = module_symbol_addr(module, &symbol);
	if (operand->symbol_use == SYMBOL_FROM_GOT)
		*value -=
			image_dynamic(object_image(module->object), DT_PLTGOT) + module->info.bias;

	/*
	 * In a program, the linker rewrites the code that finds the block so that it gives the
	 * thread pointer, and adjusts the offsets to match. The note's text stays as it was.
	 */
	if (operand->symbol_use == SYMBOL_FROM_THREAD_POINTER ||
	    (operand->symbol_use == SYMBOL_FROM_TLS_BLOCK && module_is_program(module)))
		return tls_offset_from_pointer(view, module, *value, value);
	return 0;
}

int usdt_args_check_arch(const struct view *view)
{
	const struct arch *arch = view->layout->arch;
	if (arch == NULL || arch->parse_usdt_operand == NULL)
		return fail(ENOTSUP, "the USDT arguments of %s cannot be read", arch_label(arch));
	return 0;
}

int usdt_args_next(const struct view *view, uint64_t addr, const char **text,
		   struct usdt_operand *operand)
{
	const struct arch *arch = view->layout->arch;
	int result = arch->parse_usdt_operand(arch, text, operand);
	if (result <= 0 || operand->symbol == NULL)
		return result;

	uint64_t value;
	int error = symbol_value(view, layout_module_at(view->layout, addr), operand, &value);
	if (error < 0)
		return error;
	operand->value.constant += value;
	return 1;
}

static int read_float_register(const struct arch *arch, const struct regset_access *sets,
			       unsigned number, unsigned char bytes[MAX_BANK_SIZE])
{
	if (arch->named_regs == NULL)
		return fail(ENOTSUP, "the registers of %s are not known", arch->name);
	struct reg_range range;
	int error =
		named_regs_find(arch->named_regs, arch->calls->passing->first_float_name, &range);
	if (error < 0)
		return error;
	range.regs += number;
	return (int)MIN(named_regs_read(range, sets, bytes, MAX_BANK_SIZE), 0);
}

static int evaluate(const struct view *view, const struct proc_regs *regs,
		    const struct regset_access *sets, struct operand operand, int64_t *result)
{
	uint64_t thread_pointer = 0;
	int error = operand.adds_thread_pointer
			    ? tls_thread_pointer(view, sets->tid, &thread_pointer)
			    : 0;
	if (error < 0)
		return error;

	uint64_t value = operand_sum(&operand, regs->dwarf, thread_pointer);
	unsigned char bytes[MAX_BANK_SIZE];
	if (operand.kind == OPERAND_FLOAT_REGISTER)
		error = read_float_register(view->layout->arch, sets, operand.base.number, bytes);
	else if (operand.kind == OPERAND_MEMORY &&
		 target_read(space_target(view->space), value, bytes, operand.size) != operand.size)
		error = fail(EFAULT, "cannot read a USDT argument at %#" PRIx64, value);
	if (error < 0)
		return error;

	if (operand.kind != OPERAND_SUM)
		value = cursor_uint(&(struct cursor){ .bytes = bytes, .size = operand.size },
				    operand.size);
	else if (usdt_operand_is_partial(&operand))
		operand.size = operand.base.size;
	*result = (int64_t)operand_extend(&operand, value);
	return 0;
}

ssize_t usdt_args_evaluate(struct space *space, const struct proc_regs *regs,
			   const struct regset_access *sets, const char *args,
			   struct proc_usdt_arg *values, size_t max)
{
	SCOPED_VIEW(view, space);
	int error = usdt_args_check_arch(&view);
	if (error < 0)
		return error;

	for (size_t count = 0;; count++) {
		struct usdt_operand operand;
		int result = usdt_args_next(&view, regs->pc, &args, &operand);
		if (result == 0)
			return (ssize_t)count;
		if (count >= max)
			continue;

		int64_t value = 0;
		error = result < 0 ? result : evaluate(&view, regs, sets, operand.value, &value);
		if (error_is_shortage(error))
			return error;
		values[count] = (struct proc_usdt_arg){ value, -error };
	}
}
