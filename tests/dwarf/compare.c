/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/compare.h"

struct proc_handle *open_file(const char *path, const char *debug_dir)
{
	const char *const dirs[] = { debug_dir, NULL };
	const struct proc_options options = { .size = sizeof(options), .debug_dirs = dirs };
	struct proc_handle *handle = proc_open_file(path, &options);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	return handle;
}

struct proc_location locate(struct proc_handle *handle, uint64_t addr)
{
	struct proc_location location;
	REQUIRE_OK(proc_symbolize(handle, &(struct proc_addr){ .addr = addr }, 1, &location,
				  sizeof(location)));
	return location;
}

uint64_t nm_value(const char *file, const char *symbol)
{
	return strtoull(sh("nm %s | grep -m1 ' %s$'", file, symbol), NULL, 16);
}

char *build_id_of(const char *file)
{
	return sh("readelf -n %s 2>/dev/null | sed -n 's/.*Build ID: //p' | grep .", file);
}

char *chain_at(struct proc_handle *handle, uint64_t addr)
{
	struct proc_source chain[32];
	ssize_t count = proc_addr2source(handle, (struct proc_addr){ .addr = addr }, chain,
					 COUNT(chain), sizeof(*chain));
	ATF_REQUIRE_MSG(count >= 0 && count <= (ssize_t)COUNT(chain), "%s", proc_errmsg());

	char *text = format("%s", "");
	for (const struct proc_source *link = chain; link < chain + count; link++)
		text = format("%s%s %s:%u:%u;", text,
			      link->function != NULL ? link->function : "??",
			      link->file != NULL ? link->file : "??", link->line, link->column);
	return text;
}

void require_chains_of(struct proc_handle *handle, const char *reference)
{
	/* llvm-symbolizer names the outermost link by its symbol, where gcc adds a suffix. */
	char *expected =
		sh("llvm-objdump -d --disassemble-symbols=main,has_cold_part,has_cold_part.cold,"
		   "second_unit,helper,complain %s 2>/dev/null | "
		   "sed -n 's/^ *\\([0-9a-f]*\\): .*/0x\\1/p' | llvm-symbolizer -a -e %s | "
		   "sed 's/\\.cold$//' | awk -v RS= -F'\\n' '{ printf \"%%s \", $1; "
		   "for (i = 2; i < NF; i += 2) printf \"%%s %%s;\", $i, $(i + 1); print \"\" }'",
		   reference, reference);
	REQUIRE_CONTAINS(expected, ";middle ");
	REQUIRE_CONTAINS(expected, ";outermost ");

	for (char *line; (line = strsep(&expected, "\n")) != NULL;) {
		char *chain;
		uint64_t addr = strtoull(line, &chain, 16);
		if (strcmp(chain, " ?? ??:0:0;") == 0) /* padding */
			chain[1] = '\0';
		ATF_REQUIRE_MSG(strcmp(chain + 1, chain_at(handle, addr)) == 0,
				"%s at %#" PRIx64 ": expected%s got %s", reference, addr, chain,
				chain_at(handle, addr));
	}
}
