/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * BCC in its default mode. It is loaded only in the processes that measure it, because it brings
 * all of LLVM, and so that building the tests does not need it.
 */
#include <dlfcn.h>

#include "bench/resolver.h"

struct bcc_symbol {
	const char *name;
	const char *demangled;
	const char *module;
	uint64_t offset;
};

static void *(*cache_new)(int pid, void *options);
static int (*resolve)(void *cache, uint64_t addr, struct bcc_symbol *symbol);
static int (*resolve_name)(void *cache, const char *module, const char *name, uint64_t *addr);

static void prepare(void)
{
	void *library = dlopen("libbcc.so.0", RTLD_NOW);
	ENSURE(library != NULL, "%s", dlerror());
	cache_new = (__typeof__(cache_new))dlsym(library, "bcc_symcache_new");
	resolve = (__typeof__(resolve))dlsym(library, "bcc_symcache_resolve_no_demangle");
	resolve_name = (__typeof__(resolve_name))dlsym(library, "bcc_symcache_resolve_name");
	ENSURE(cache_new != NULL && resolve != NULL && resolve_name != NULL, "%s", dlerror());
}

static void *attach(pid_t pid)
{
	return cache_new(pid, NULL);
}

static uint64_t by_addr(void *cache, uint64_t addr, char name[ANSWER_SIZE])
{
	struct bcc_symbol symbol;
	if (resolve(cache, addr, &symbol) != 0)
		return 0;
	copy_answer(name, symbol.name);
	return addr - symbol.offset;
}

static uint64_t by_name(void *cache, const char *path, const char *name)
{
	uint64_t addr;
	return resolve_name(cache, path, name, &addr) == 0 ? addr : 0;
}

const struct resolver resolver_bcc = { "BCC", false, prepare, attach, by_addr, by_name };
