/* SPDX-License-Identifier: BSD-2-Clause */
/* USDT operands in the AT&T syntax of x86. */
#include <strings.h>

#include "arch/x86/x86.h"
#include "base/error.h"
#include "base/text.h"

#define DIGITS	"0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"

/* Each row is one register: its names by size, and its DWARF numbers on x86-64 and i386. */
static const struct {
	const char *names[5]; /* 8, 4, 2 and 1 bytes, and the second byte */
	uint8_t number64;
	uint8_t number32;
} registers[] = {
	{ { "rax", "eax", "ax", "al", "ah" }, 0, 0 }, { { "rdx", "edx", "dx", "dl", "dh" }, 1, 2 },
	{ { "rcx", "ecx", "cx", "cl", "ch" }, 2, 1 }, { { "rbx", "ebx", "bx", "bl", "bh" }, 3, 3 },
	{ { "rsi", "esi", "si", "sil" }, 4, 6 },      { { "rdi", "edi", "di", "dil" }, 5, 7 },
	{ { "rbp", "ebp", "bp", "bpl" }, 6, 5 },      { { "rsp", "esp", "sp", "spl" }, 7, 4 },
	{ { "r8", "r8d", "r8w", "r8b" }, 8, 0 },      { { "r9", "r9d", "r9w", "r9b" }, 9, 0 },
	{ { "r10", "r10d", "r10w", "r10b" }, 10, 0 }, { { "r11", "r11d", "r11w", "r11b" }, 11, 0 },
	{ { "r12", "r12d", "r12w", "r12b" }, 12, 0 }, { { "r13", "r13d", "r13w", "r13b" }, 13, 0 },
	{ { "r14", "r14d", "r14w", "r14b" }, 14, 0 }, { { "r15", "r15d", "r15w", "r15b" }, 15, 0 },
};

struct parser {
	const char *at;
	const struct arch *arch;
	struct usdt_operand *operand;
	struct operand *value; /* the operand's */
};

static bool accept(struct parser *parser, const char *text)
{
	bool found = text_starts_with(parser->at, text);
	if (found)
		parser->at += strlen(text);
	return found;
}

static bool accept_comma(struct parser *parser)
{
	bool found = accept(parser, ",");
	if (found)
		parser->at += strspn(parser->at, " ");
	return found;
}

static bool at_digit(const struct parser *parser)
{
	return *parser->at >= '0' && *parser->at <= '9';
}

static bool parse_number(struct parser *parser, uint64_t *value)
{
	if (!at_digit(parser))
		return false;
	char *end;
	errno = 0;
	*value = strtoull(parser->at, &end, 0);
	parser->at = end;
	return errno == 0;
}

static bool in_long_mode(const struct parser *parser)
{
	return parser->arch->machine == EM_X86_64;
}

static bool parse_register(struct parser *parser, struct operand_register *reg)
{
	static const uint8_t sizes[] = { 8, 4, 2, 1, 1 };
	if (!accept(parser, "%"))
		return false;

	bool long_mode = in_long_mode(parser);
	size_t length = strspn(parser->at, LETTERS DIGITS);
	for (size_t row = 0; row < (long_mode ? ARRAY_LEN(registers) : 8); row++) {
		for (size_t part = long_mode ? 0 : 1; part < ARRAY_LEN(sizes); part++) {
			const char *name = registers[row].names[part];
			if (name == NULL || strlen(name) != length || !accept(parser, name))
				continue;
			*reg = (struct operand_register){
				.number = long_mode ? registers[row].number64
						    : registers[row].number32,
				.size = sizes[part],
				.shift = part == 4 ? 8 : 0,
			};
			return true;
		}
	}
	return false;
}

/* The register's number follows "%xmm". */
static bool parse_float_register(struct parser *parser)
{
	uint64_t number;
	if (!parse_number(parser, &number) || number >= (in_long_mode(parser) ? 16 : 8))
		return false;
	parser->value->kind = OPERAND_FLOAT_REGISTER;
	parser->value->base = (struct operand_register){ (uint8_t)number, parser->value->size, 0 };
	return true;
}

/* GCC writes most of these in lower case, and clang all in upper case. */
static bool accept_modifier(struct parser *parser, const char *modifier)
{
	bool found = strncasecmp(parser->at, modifier, strlen(modifier)) == 0;
	if (found)
		parser->at += strlen(modifier);
	return found;
}

/* i386 has a @tpoff too, but that is negated, and never part of an address. */
static enum symbol_use parse_modifier(struct parser *parser)
{
	if (accept_modifier(parser, "@gotoff"))
		return SYMBOL_FROM_GOT;
	if (accept_modifier(parser, in_long_mode(parser) ? "@tpoff" : "@ntpoff"))
		return SYMBOL_FROM_THREAD_POINTER;
	return accept_modifier(parser, "@dtpoff") ? SYMBOL_FROM_TLS_BLOCK : SYMBOL_ADDRESS;
}

static bool parse_symbol(struct parser *parser)
{
	struct usdt_operand *operand = parser->operand;
	size_t length = strspn(parser->at, LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "_.$");
	if (length == 0 || operand->symbol != NULL)
		return false;
	operand->symbol = parser->at;
	operand->symbol_length = length;
	parser->at += length;
	operand->symbol_use = parse_modifier(parser);
	return true;
}

/* Numbers and at most one symbol, in any order: GCC writes 8+table, and clang table+8. */
static bool parse_sum(struct parser *parser)
{
	bool negative = accept(parser, "-");
	do {
		uint64_t value = 0;
		if (at_digit(parser) ? !parse_number(parser, &value)
				     : negative || !parse_symbol(parser))
			return false;
		parser->value->constant += negative ? -value : value;
		negative = accept(parser, "-");
	} while (negative || accept(parser, "+"));
	return true;
}

/* Parses "base,index,scale)". In "symbol(%rip)", the symbol alone is the address. */
static bool parse_registers(struct parser *parser)
{
	struct operand *operand = parser->value;
	if (accept(parser, "%rip)"))
		return parser->operand->symbol != NULL;
	if (*parser->at != ',' && !parse_register(parser, &operand->base))
		return false;
	if (accept_comma(parser) && !parse_register(parser, &operand->index))
		return false;

	uint64_t scale = 1;
	if (accept_comma(parser) && !parse_number(parser, &scale))
		return false;
	operand->scale = (uint8_t)scale;
	return (scale == 1 || scale == 2 || scale == 4 || scale == 8) && accept(parser, ")");
}

static bool parse_location(struct parser *parser)
{
	struct operand *value = parser->value;
	value->kind = OPERAND_SUM;
	if (accept(parser, "$"))
		return parse_sum(parser);
	if (accept(parser, "%xmm"))
		return parse_float_register(parser);

	value->adds_thread_pointer = accept(parser, in_long_mode(parser) ? "%fs:" : "%gs:");
	if (*parser->at == '%' && !value->adds_thread_pointer)
		return parse_register(parser, &value->base);

	value->kind = OPERAND_MEMORY;
	if (*parser->at != '(' && !parse_sum(parser))
		return false;
	return !accept(parser, "(") || parse_registers(parser);
}

/* "-4@" is signed and "8f@" floating. The oldest notes have no size, which means a word. */
static bool parse_size(struct parser *parser)
{
	struct operand *operand = parser->value;
	const char *end = parser->at + strspn(parser->at, "-f" DIGITS);
	operand->size = (uint8_t)parser->arch->word_size;
	if (*end != '@')
		return true;

	uint64_t size;
	operand->is_signed = accept(parser, "-");
	if (!parse_number(parser, &size))
		return false;
	operand->size = (uint8_t)size;
	parser->operand->is_float = accept(parser, "f");
	if (parser->operand->is_float)
		operand->is_signed = false;
	return (size == 1 || size == 2 || size == 4 || size == 8) && accept(parser, "@");
}

/* A space ends an operand, unless it follows a comma. */
static const char *end_of_operand(const char *at)
{
	while (*at != '\0' && *at != ' ')
		at += *at == ',' ? 1 + strspn(at + 1, " ") : 1;
	return at;
}

int x86_parse_usdt_operand(const struct arch *arch, const char **text, struct usdt_operand *operand)
{
	const char *start = *text + strspn(*text, " ");
	if (*start == '\0')
		return 0;

	*text = end_of_operand(start);
	*operand = (struct usdt_operand){ .value.word_size = (uint8_t)arch->word_size };
	struct parser parser = { start, arch, operand, &operand->value };
	if (!parse_size(&parser) || !parse_location(&parser) || parser.at != *text)
		return fail(EINVAL, "cannot evaluate the USDT argument '%.*s'",
			    (int)MIN(*text - start, 100), start);
	return 1;
}
