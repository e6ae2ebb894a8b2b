/* SPDX-License-Identifier: BSD-2-Clause */
#include <elfutils/libdwfl.h>

#include "bench/resolver.h"

/* The standard finder also loads libdebuginfod, which would count against libdwfl. */
static const Dwfl_Callbacks callbacks = { .find_elf = dwfl_linux_proc_find_elf,
					  .find_debuginfo = dwfl_build_id_find_debuginfo };

static void *attach(pid_t pid)
{
	Dwfl *dwfl = dwfl_begin(&callbacks);
	ENSURE(dwfl != NULL && dwfl_linux_proc_report(dwfl, pid) == 0 &&
		       dwfl_report_end(dwfl, NULL, NULL) == 0,
	       "libdwfl: %s", dwfl_errmsg(-1));
	return dwfl;
}

static uint64_t by_addr(void *dwfl, uint64_t addr, char name[ANSWER_SIZE])
{
	GElf_Off offset;
	GElf_Sym sym;
	const char *found = dwfl_module_addrinfo(dwfl_addrmodule(dwfl, addr), addr, &offset, &sym,
						 NULL, NULL, NULL);
	if (found == NULL)
		return 0;
	copy_answer(name, found);
	return addr - offset;
}

struct wanted {
	const char *path;
	const char *name;
	GElf_Addr addr;
};

static int search_module(Dwfl_Module *module, void **data, const char *path, Dwarf_Addr start,
			 void *arg)
{
	(void)data;
	(void)start;
	struct wanted *wanted = arg;
	int count = strcmp(path, wanted->path) == 0 ? dwfl_module_getsymtab(module) : 0;
	for (int i = 1; i < count; i++) {
		GElf_Sym sym;
		const char *name =
			dwfl_module_getsym_info(module, i, &sym, &wanted->addr, NULL, NULL, NULL);
		if (name != NULL && strcmp(name, wanted->name) == 0)
			return DWARF_CB_ABORT;
	}
	wanted->addr = 0;
	return DWARF_CB_OK;
}

static uint64_t by_name(void *dwfl, const char *path, const char *name)
{
	struct wanted wanted = { path, name, 0 };
	dwfl_getmodules(dwfl, search_module, &wanted, 0);
	return wanted.addr;
}

const struct resolver resolver_libdwfl = { "libdwfl", false, NULL, attach, by_addr, by_name };
