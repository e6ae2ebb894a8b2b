/* SPDX-License-Identifier: BSD-2-Clause */
#include "symbols/symbol.h"

#include <string.h>

#include "base/macros.h"

static int type_rank(const struct symbol *symbol)
{
	unsigned type = GELF_ST_TYPE(symbol->elf.st_info);
	if (symbol_type_is_function(type))
		return 0;
	if (type == STT_OBJECT || type == STT_COMMON || type == STT_TLS)
		return 1;
	return type == STT_NOTYPE ? 2 : 3;
}

static bool is_local(const struct symbol *symbol)
{
	return GELF_ST_BIND(symbol->elf.st_info) == STB_LOCAL;
}

/* The first rule that tells two symbols apart decides. */
#define PREFER_LESS(a, b)                                                                          \
	do {                                                                                       \
		__auto_type left = (a);                                                            \
		__auto_type right = (b);                                                           \
		if (left != right)                                                                 \
			return left < right ? -1 : 1;                                              \
	} while (0)

int symbol_compare_aliases(const struct symbol *a, const struct symbol *b)
{
	PREFER_LESS(type_rank(a), type_rank(b));
	PREFER_LESS(is_local(a), is_local(b));
	PREFER_LESS(a->obsolete, b->obsolete);
	PREFER_LESS(a->name[0] == '$', b->name[0] == '$');
	PREFER_LESS(strspn(a->name, "_"), strspn(b->name, "_"));
	PREFER_LESS(a->elf.st_size - 1, b->elf.st_size - 1); /* 0 wraps, and so comes last */
	PREFER_LESS(strlen(a->name), strlen(b->name));
	PREFER_LESS(strcmp(a->name, b->name), 0);
	PREFER_LESS(a->table, b->table);
	return COMPARE(a->row, b->row);
}

int symbol_compare_definitions(const struct symbol *a, const struct symbol *b)
{
	PREFER_LESS(is_local(a), is_local(b));
	PREFER_LESS(a->obsolete, b->obsolete);
	PREFER_LESS(type_rank(a), type_rank(b));
	PREFER_LESS(a->table, b->table);
	return COMPARE(a->row, b->row);
}
