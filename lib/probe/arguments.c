/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/arguments.h"

#include "arch/passing.h"
#include "base/error.h"
#include "probe/prototype_args.h"
#include "probe/usdt_args.h"

/* Gives an argument its type, and makes it unknown if it has not the size for that. */
static void set_type(struct argument *argument, enum proc_value_type type)
{
	struct operand *operand = &argument->operand;
	argument->type = type;
	if (type != PROC_VALUE_HEX)
		operand->is_signed = type == PROC_VALUE_SIGNED;
	if (type == PROC_VALUE_OPAQUE ||
	    (type == PROC_VALUE_FLOAT && operand->size < sizeof(float)))
		operand->kind = OPERAND_UNKNOWN;
}

/* A note does not tell a pointer from an unsigned word. */
static enum proc_value_type type_in_note(const struct usdt_operand *operand)
{
	if (operand->is_float)
		return PROC_VALUE_FLOAT;
	if (operand->value.is_signed)
		return PROC_VALUE_SIGNED;
	return operand->value.size == operand->value.word_size ? PROC_VALUE_HEX
							       : PROC_VALUE_UNSIGNED;
}

static struct argument usdt_argument(const struct usdt_operand *operand, enum proc_value_type type)
{
	struct argument argument = { .type_size = operand->value.size, .operand = operand->value };
	set_type(&argument, type);

	/* Half of a number is no number, but its bits can be shown. */
	if (usdt_operand_is_partial(&argument.operand)) {
		if (type == PROC_VALUE_HEX)
			argument.type_size = argument.operand.size = argument.operand.base.size;
		else
			argument.operand.kind = OPERAND_UNKNOWN;
	}
	return argument;
}

static int describe_note(const struct view *view, const char *text, uint64_t addr,
			 const struct proc_probe_options *options, struct arguments *arguments)
{
	int error = usdt_args_check_arch(view);
	size_t max = options->type_count > 0 ? options->type_count : PROC_MAX_VALUES;
	while (error == 0 && arguments->count < max) {
		struct usdt_operand operand;
		int result = usdt_args_next(view, addr, &text, &operand);
		if (result == 0 || error_is_shortage(result))
			return result;

		enum proc_value_type type = PROC_VALUE_HEX;
		if (options->type_count > 0)
			type = options->types[arguments->count];
		else if (result > 0 && (options->flags & PROC_PROBE_AUTO))
			type = type_in_note(&operand);
		arguments->items[arguments->count++] = result > 0
							       ? usdt_argument(&operand, type)
							       : (struct argument){ .type = type };
	}
	return error;
}

static struct argument take_argument(struct passing *passing, enum proc_value_type type)
{
	const struct arch *arch = passing->arch;
	struct argument argument = { 0 };
	if (type == PROC_VALUE_FLOAT)
		argument.operand = passing_take_float(passing, sizeof(double));
	else if (type == PROC_VALUE_POINTER || type == PROC_VALUE_STRING)
		argument.operand = passing_take_integer(passing, (unsigned)arch->word_size);
	else
		argument.operand = passing_take_integer(passing, arch->calls->passing->slot_size);
	set_type(&argument, type);
	return argument;
}

/* Whether the calling convention holds at a site. */
static bool is_entry(const struct proc_site *site)
{
	return site->kind != PROC_SITE_INLINE && site->kind != PROC_SITE_LINE &&
	       site->kind != PROC_SITE_OFFSET;
}

static void describe_by_types(const struct arch *arch, const struct proc_site *site,
			      const enum proc_value_type *types, size_t count,
			      struct arguments *arguments)
{
	struct passing passing = { .arch = arch };
	arguments->count = count;
	for (size_t i = 0; i < count; i++)
		arguments->items[i] = is_entry(site) ? take_argument(&passing, types[i])
						     : (struct argument){ .type = types[i] };
}

int arguments_of_site(struct space *space, const struct proc_site *site, uint64_t addr,
		      const struct proc_probe_options *options, struct arguments *arguments)
{
	*arguments = (struct arguments){ 0 };
	if (options->flags & PROC_PROBE_NO_VALUES)
		return 0;

	SCOPED_VIEW(view, space);
	if (site->kind == PROC_SITE_USDT)
		return describe_note(&view, site->args, addr, options, arguments);

	const struct arch *arch = view.layout->arch;
	if (arch == NULL || arch->calls == NULL)
		return fail(ENOTSUP, "the calling convention of %s is not known", arch_label(arch));
	if (options->type_count > 0) {
		describe_by_types(arch, site, options->types, options->type_count, arguments);
		return 0;
	}

	if (!is_entry(site))
		return 0;
	int error = options->flags & PROC_PROBE_AUTO
			    ? prototype_args_describe(&view, site, addr, arguments)
			    : -ENOENT;
	if (error != -ENOENT)
		return error;

	static const enum proc_value_type words[PROC_MAX_ARGS] = { PROC_VALUE_HEX };
	describe_by_types(arch, site, words, PROC_MAX_ARGS, arguments);
	return (options->flags & PROC_PROBE_AUTO) != 0;
}
