/* SPDX-License-Identifier: BSD-2-Clause */
#include "bench/resolver.h"

static void *attach(pid_t pid)
{
	return open_read_only(pid, 0);
}

static void *attach_lazily(pid_t pid)
{
	return open_read_only(pid, PATTACH_LAZY);
}

static uint64_t by_addr(void *handle, uint64_t addr, char name[ANSWER_SIZE])
{
	GElf_Sym sym;
	return proc_addr2sym(handle, addr, name, ANSWER_SIZE, &sym) == 0 ? sym.st_value : 0;
}

static uint64_t by_name(void *handle, const char *path, const char *name)
{
	GElf_Sym sym;
	return proc_name2sym(handle, path, name, &sym, NULL) == 0 ? sym.st_value : 0;
}

const struct resolver resolver_libproc = { "libproc", true, NULL, attach, by_addr, by_name };
const struct resolver resolver_libproc_lazy = { "libproc, lazy", true,	  NULL,
						attach_lazily,	 by_addr, by_name };
