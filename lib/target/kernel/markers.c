/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/kernel/markers.h"

#include "base/macros.h"
#include "base/text.h"

static bool is_short_marker(const char *name)
{
	static const char *const names[] = { "_text",	   "_stext", "_etext", "_sinittext",
					     "_einittext", "_sdata", "_edata", "_end" };
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		if (strcmp(name, names[i]) == 0)
			return true;
	}
	return false;
}

static bool ends_with_edge(const char *name)
{
	const char *last_word = strrchr(name, '_') + 1;
	return strcmp(last_word, "start") == 0 || strcmp(last_word, "end") == 0 ||
	       strcmp(last_word, "begin") == 0 || strcmp(last_word, "stop") == 0;
}

/* Only a few forms count here, as there are functions such as __start_tty(). */
static bool marks_code(const char *name)
{
	/* Half of a kernel's symbols may be these, which name the bytes before each function. */
	if (text_starts_with(name, "__pfx_") || text_starts_with(name, "__cfi_"))
		return false;
	if (ends_with_edge(name))
		return strstr(name, "_text_") != NULL || strstr(name, "_thunk_") != NULL;
	return strcmp(name, "__pi__text") == 0;
}

/* A tracepoint has global variables that are named after its event, which may be a start too. */
static bool marks_data(const char *name, const Elf64_Sym *sym)
{
	if (text_starts_with(name, "__start_") || text_starts_with(name, "__stop_") ||
	    text_starts_with(name, "__end_"))
		return true;
	return ELF64_ST_BIND(sym->st_info) == STB_GLOBAL && ends_with_edge(name) &&
	       !text_starts_with(name, "__tracepoint_") && !text_starts_with(name, "__SCK__");
}

bool is_marker(const char *name, const Elf64_Sym *sym, bool is_in_code)
{
	if (name[0] != '_')
		return false;
	if (name[1] != '_')
		return is_short_marker(name);
	return is_in_code ? marks_code(name) : marks_data(name, sym);
}
