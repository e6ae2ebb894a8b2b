/* SPDX-License-Identifier: BSD-2-Clause */
#include "listing.h"

enum column {
	ROW,
	VALUE,
	SIZE,
	TYPE,
	BINDING,
	VISIBILITY,
	SECTION,
	NAME,
	COLUMNS
};

static bool parse(char *line, bool dynamic, struct listed *symbol)
{
	char *words[COLUMNS];
	char *rest = NULL;
	for (size_t i = 0; i < COLUMNS; i++) {
		words[i] = strtok_r(i == 0 ? line : NULL, " ", &rest);
		if (words[i] == NULL)
			return false;
	}
	if (strcmp(words[ROW], "Num:") == 0 || strcmp(words[SECTION], "UND") == 0)
		return false;

	char *version = strchrnul(words[NAME], '@');
	*symbol = (struct listed){
		.name = words[NAME],
		.type = words[TYPE],
		.binding = words[BINDING],
		.section = words[SECTION],
		.vaddr = strtoull(words[VALUE], NULL, 16),
		.size = strtoull(words[SIZE], NULL, 0),
		.row = strtoul(words[ROW], NULL, 10),
		.dynamic = dynamic,
		.obsolete = version[0] == '@' && version[1] != '@',
	};
	*version = '\0';
	return true;
}

static int by_vaddr(const void *left, const void *right)
{
	const struct listed *a = left;
	const struct listed *b = right;
	return (a->vaddr > b->vaddr) - (a->vaddr < b->vaddr);
}

struct listing listing_read(const char *paths)
{
	char *text = sh("readelf --wide --syms --debug-dump=no-follow-links %s 2>/dev/null", paths);
	size_t lines = 1;
	for (const char *c = text; *c != '\0'; c++)
		lines += *c == '\n';

	struct listing listing = { calloc(lines, sizeof(struct listed)), 0 };
	bool dynamic = false;
	while (text != NULL) {
		char *line = strsep(&text, "\n");
		if (strncmp(line, "Symbol table", strlen("Symbol table")) == 0)
			dynamic = strstr(line, ".dynsym") != NULL;
		else if (parse(line, dynamic, &listing.symbols[listing.count]))
			listing.count++;
	}
	qsort(listing.symbols, listing.count, sizeof(struct listed), by_vaddr);
	return listing;
}

const struct listed *listing_find(const struct listing *listing, const char *name, uint64_t vaddr)
{
	const struct listed *symbol = bsearch(&(struct listed){ .vaddr = vaddr }, listing->symbols,
					      listing->count, sizeof(*symbol), by_vaddr);
	if (symbol == NULL)
		return NULL;
	while (symbol > listing->symbols && symbol[-1].vaddr == vaddr)
		symbol--;
	for (; symbol < listing->symbols + listing->count && symbol->vaddr == vaddr; symbol++)
		if (strcmp(symbol->name, name) == 0)
			return symbol;
	return NULL;
}
