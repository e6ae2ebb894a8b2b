/* SPDX-License-Identifier: BSD-2-Clause */
/* One line of a JIT's perf map. */
#ifndef SYMBOLS_PROVIDERS_PERF_MAP_H
#define SYMBOLS_PROVIDERS_PERF_MAP_H

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

struct perf_map_line {
	uint64_t start;
	uint64_t end;
	const char *name; /* in the text, so a later line has a higher pointer */
	uint32_t length;
	bool has_row; /* for the provider's own use */
};

/* `end` points at the line's newline. */
bool perf_map_parse_line(const char *text, const char *end, struct perf_map_line *line);

/* Any ordinary section number will do, as generated code has no image with sections. */
static inline Elf64_Sym perf_map_symbol(uint64_t start, uint64_t size)
{
	return (Elf64_Sym){ .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
			    .st_shndx = 1,
			    .st_value = start,
			    .st_size = size };
}

#endif
