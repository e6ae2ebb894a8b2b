/* SPDX-License-Identifier: BSD-2-Clause */
/* The target description, which tells gdb the processor and its registers. */
#include "commands/gdbserver/documents.h"

#include <string.h>

#define WIDEST_INTEGER 16 /* in bytes */
#define X87_BITS       80 /* gdb finds any other floating-point format by its size */

/* The ways in which gdb shows a vector register. Users name them, as in $xmm0.v4_float. */
static const struct lane {
	const char *name;
	const char *type;
	unsigned size;
} lanes[] = {
	{ "bfloat16", "bfloat16", 2 },	{ "half", "ieee_half", 2 }, { "float", "ieee_single", 4 },
	{ "double", "ieee_double", 8 }, { "int8", "int8", 1 },	    { "int16", "int16", 2 },
	{ "int32", "int32", 4 },	{ "int64", "int64", 8 },
};

static const char *const group_names[] = {
	[PROC_GROUP_GENERAL] = "general",
	[PROC_GROUP_FLOAT] = "float",
	[PROC_GROUP_VECTOR] = "vector",
	[PROC_GROUP_SYSTEM] = "system",
};

/* Returns the name of a register's type, for the caller to free. */
static char *type_name(const struct proc_register *reg)
{
	unsigned bits = reg->size * CHAR_BIT;
	switch (reg->type) {
	case PROC_REGISTER_SIGNED:
		return must_format("int%u", bits);
	case PROC_REGISTER_CODE_POINTER:
		return must_format("code_ptr");
	case PROC_REGISTER_DATA_POINTER:
		return must_format("data_ptr");
	case PROC_REGISTER_FLAGS:
		return must_format("%s_flags", reg->name);
	case PROC_REGISTER_FLOAT:
		return must_format("%s", bits == X87_BITS ? "i387_ext" : "float");
	case PROC_REGISTER_VECTOR:
		return must_format("vec%u", bits);
	default:
		return must_format("uint%u", bits);
	}
}

static void define_flags(FILE *out, const struct proc_register *reg, const char *type)
{
	fprintf(out, "<flags id='%s' size='%u'>", type, reg->size);
	for (unsigned bit = 0; bit < reg->size * CHAR_BIT; bit++)
		if (reg->flag_names[bit] != NULL)
			fprintf(out, "<field name='%s' start='%u' end='%u'/>", reg->flag_names[bit],
				bit, bit);
	fputs("</flags>", out);
}

static void define_vector(FILE *out, const struct proc_register *reg, const char *type)
{
	for (size_t i = 0; i < ARRAY_LEN(lanes); i++)
		fprintf(out, "<vector id='%s_%s' type='%s' count='%u'/>", type, lanes[i].name,
			lanes[i].type, reg->size / lanes[i].size);

	fprintf(out, "<union id='%s'>", type);
	for (size_t i = 0; i < ARRAY_LEN(lanes); i++)
		fprintf(out, "<field name='v%u_%s' type='%s_%s'/>", reg->size / lanes[i].size,
			lanes[i].name, type, lanes[i].name);
	if (reg->size == WIDEST_INTEGER)
		fputs("<field name='uint128' type='uint128'/>", out);
	fputs("</union>", out);
}

/* Defines a register's type, unless gdb has it built in. */
static void define_type(FILE *out, const struct proc_register *reg)
{
	AUTO_FREE char *type = type_name(reg);
	if (reg->type == PROC_REGISTER_FLAGS)
		define_flags(out, reg, type);
	else if (reg->type == PROC_REGISTER_VECTOR)
		define_vector(out, reg, type);
	else if (reg->size > WIDEST_INTEGER)
		fprintf(out, "<vector id='%s' type='uint128' count='%u'/>", type,
			reg->size / WIDEST_INTEGER);
}

static bool is_first_of_its_type(const struct proc_register *regs, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (regs[i].type == regs[index].type && regs[i].size == regs[index].size &&
		    regs[i].type != PROC_REGISTER_FLAGS)
			return false;
	return true;
}

/* A feature has its own types, which come before its registers. */
static void write_feature(FILE *out, const struct proc_register *regs, size_t count)
{
	fprintf(out, "<feature name='%s'>\n", regs->gdb_feature);
	for (size_t i = 0; i < count; i++)
		if (is_first_of_its_type(regs, i))
			define_type(out, &regs[i]);
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *type = type_name(&regs[i]);
		fprintf(out, "<reg name='%s' bitsize='%u' type='%s' regnum='%u' group='%s'/>\n",
			regs[i].name, regs[i].size * CHAR_BIT, type, regs[i].number,
			group_names[regs[i].group]);
	}
	fputs("</feature>\n", out);
}

int write_description(FILE *out, const struct server *server, struct request *annex)
{
	request_expect(annex, "target.xml");
	const struct inferior *inferior = server->selected.inferior;
	if (inferior->registers.count == 0)
		return ENOTSUP;

	fprintf(out, "<target><architecture>%s</architecture><osabi>GNU/Linux</osabi>\n",
		inferior->processor.gdb_architecture);
	const struct proc_register *first = inferior->registers.items;
	const struct proc_register *end = first + inferior->registers.count;
	for (const struct proc_register *next = first; first < end; first = next) {
		while (next < end && strcmp(next->gdb_feature, first->gdb_feature) == 0)
			next++;
		write_feature(out, first, (size_t)(next - first));
	}
	fputs("</target>\n", out);
	return 0;
}
