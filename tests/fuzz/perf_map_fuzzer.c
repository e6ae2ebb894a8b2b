/* SPDX-License-Identifier: BSD-2-Clause */
/* Perf maps, against a painter that reads every line again for each address. */
#include <ctype.h>

#include "fuzz/fuzz.h"

#define MAX_LINES 64
#define BLANKS	  " \t"

struct line {
	uint64_t start;
	uint64_t size;
	const char *name;
};

struct map {
	struct line lines[MAX_LINES];
	size_t count;
};

static bool take_number(char **text, uint64_t *value)
{
	if (!isxdigit((unsigned char)**text))
		return false;
	errno = 0;
	*value = strtoull(*text, text, 16);
	size_t blanks = strspn(*text, BLANKS);
	*text += blanks;
	return errno == 0 && blanks > 0;
}

static bool take_line(char *text, char *end, struct line *line)
{
	if (memchr(text, '\0', (size_t)(end - text)) != NULL)
		return false;
	end[end > text && end[-1] == '\r' ? -1 : 0] = '\0';
	text += strspn(text, BLANKS);
	if (!take_number(&text, &line->start) || !take_number(&text, &line->size))
		return false;
	line->name = text;
	return *text != '\0' && line->size > 0 && line->size <= UINT64_MAX - line->start;
}

static bool take_lines(char *text, size_t size, struct map *map)
{
	const char *limit = text + size;
	for (char *end; (end = memchr(text, '\n', (size_t)(limit - text))) != NULL;
	     text = end + 1) {
		if (map->count == MAX_LINES)
			return false;
		map->count += take_line(text, end, &map->lines[map->count]);
	}
	return true;
}

static const struct line *latest_at(const struct map *map, uint64_t addr)
{
	for (size_t i = map->count; i-- > 0;) {
		if (addr - map->lines[i].start < map->lines[i].size)
			return &map->lines[i];
	}
	return NULL;
}

/* Code whose first byte was painted over is dead, and has no name. */
static void compare_at(struct object_file *object, const struct map *map, uint64_t addr)
{
	const struct line *line = latest_at(map, addr);
	struct symbol symbol;
	REQUIRE(object_symbol_at(object, addr, &symbol) == (line != NULL ? 0 : -ENOENT));
	if (line == NULL)
		return;

	bool alive = latest_at(map, line->start) == line;
	REQUIRE(strcmp(symbol.name, alive ? line->name : "") == 0);
	REQUIRE(!alive || (symbol.elf.st_value == line->start && symbol.elf.st_size == line->size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_OBJECT struct object_file *object = NULL;
	REQUIRE(object_from_perf_map((const char *)data, size, &object) == 0);

	AUTO_FREE char *text = malloc(size + 1);
	REQUIRE(text != NULL);
	struct map map = { 0 };
	if (!take_lines(memcpy(text, data, size), size, &map))
		return 0;
	for (const struct line *line = map.lines; line < map.lines + map.count; line++) {
		compare_at(object, &map, line->start - 1);
		compare_at(object, &map, line->start);
		compare_at(object, &map, line->start + line->size - 1);
		compare_at(object, &map, line->start + line->size);
	}
	return 0;
}
