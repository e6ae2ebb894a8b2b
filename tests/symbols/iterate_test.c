/* SPDX-License-Identifier: BSD-2-Clause */
/* proc_iter_symbyaddr() and proc_visit_symbols(). */
#include <malloc.h>

#include "fake_symtab.h"

#define EVERYTHING (BIND_ANY | TYPE_ANY)

static int append_name(void *arg, const GElf_Sym *sym, const char *name)
{
	char **names = arg;
	ATF_REQUIRE_MSG(sym->st_shndx != SHN_UNDEF, "%s is not defined here", name);
	*names = format("%s%s ", *names, name);
	return 0;
}

/* Returns the names, each between two spaces. */
static char *kinds(struct proc_handle *handle, int table, int mask)
{
	char *names = " ";
	REQUIRE_OK(proc_iter_symbyaddr(handle, "libkinds", table, mask, append_name, &names));
	return names;
}

static size_t occurrences(const char *names, const char *name)
{
	const char *word = format(" %s ", name);
	size_t count = 0;
	for (; *names != '\0'; names++)
		count += strncmp(names, word, strlen(word)) == 0;
	return count;
}

TEST(mask_chooses_by_binding_and_type)
{
	static const struct {
		const char *name;
		int binding;
		int type;
	} symbols[] = {
		{ "global_function", BIND_GLOBAL, TYPE_FUNC },
		{ "indirect_function", BIND_GLOBAL, TYPE_FUNC },
		{ "weak_function", BIND_WEAK, TYPE_FUNC },
		{ "local_function", BIND_LOCAL, TYPE_FUNC },
		{ "global_data", BIND_GLOBAL, TYPE_OBJECT },
		{ "local_data", BIND_LOCAL, TYPE_OBJECT },
		{ "untyped_label", BIND_GLOBAL, TYPE_NOTYPE },
		{ "kinds.c", BIND_LOCAL, TYPE_FILE },
	};
	struct scene scene = scene_with_kinds();
	for (int bindings = 0; bindings <= BIND_ANY; bindings++) {
		for (int types = 0; types <= TYPE_ANY; types += TYPE_NOTYPE) {
			const char *names = kinds(scene.handle, PR_SYMTAB, bindings | types);
			for (size_t i = 0; i < COUNT(symbols); i++) {
				bool chosen = (bindings & symbols[i].binding) &&
					      (types & symbols[i].type);
				ATF_REQUIRE_MSG(occurrences(names, symbols[i].name) == chosen,
						"mask %#x is wrong about %s", bindings | types,
						symbols[i].name);
			}
		}
	}
	scene_end(&scene);
}

TEST(unique_symbol_counts_as_global)
{
	struct target puppet = plain_puppet();
	const struct fake_symbol fake = { "instance", ELF64_ST_INFO(STB_GNU_UNIQUE, STT_OBJECT), 0,
					  8 };
	fake_symtab_load(&puppet, "unique.so", &fake, 1);
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	char *names = " ";
	REQUIRE_OK(proc_iter_symbyaddr(handle, "unique", PR_SYMTAB, BIND_GLOBAL | TYPE_OBJECT,
				       append_name, &names));
	ATF_REQUIRE_STREQ(" instance ", names);
	proc_free(handle);
	target_stop(&puppet);
}

TEST(each_table_gives_its_own_symbols_without_versions)
{
	struct scene scene = scene_with_kinds();
	for (int table = PR_SYMTAB; table <= PR_DYNSYM; table++) {
		const char *names = kinds(scene.handle, table, EVERYTHING);
		REQUIRE_HEX(1, occurrences(names, "global_function"));
		REQUIRE_HEX(table == PR_SYMTAB, occurrences(names, "local_function"));
		REQUIRE_HEX(2, occurrences(names, "ticket"));
		REQUIRE_CONTAINS(names, " current_name old ");
		ATF_REQUIRE(strchr(names, '@') == NULL);
	}
	scene_end(&scene);
}

TEST(absent_table_or_object_fails)
{
	sample_build("alpha", "gcc -s");
	struct scene scene = scene_start("./libalpha.so");
	char *names = " ";
	errno = 0;
	REQUIRE_HEX(-1, proc_iter_symbyaddr(scene.handle, "libalpha", PR_SYMTAB, EVERYTHING,
					    append_name, &names));
	ATF_REQUIRE(errno != 0);
	REQUIRE_HEX(-1, proc_iter_symbyaddr(scene.handle, "libabsent", PR_DYNSYM, EVERYTHING,
					    append_name, &names));
	ATF_REQUIRE_STREQ(" ", names);
	REQUIRE_OK(proc_iter_symbyaddr(scene.handle, "libalpha", PR_DYNSYM, EVERYTHING, append_name,
				       &names));
	ATF_REQUIRE_STREQ(" alpha_exported ", names);
	scene_end(&scene);
}

struct countdown {
	int left;
	int result;
};

static int count_down(void *arg, const GElf_Sym *sym, const char *name)
{
	(void)sym, (void)name;
	struct countdown *countdown = arg;
	return --countdown->left == 0 ? countdown->result : 0;
}

static int count_down_visits(void *arg, const struct proc_symbol *symbol)
{
	return count_down(arg, &symbol->sym, symbol->name);
}

TEST(callback_ends_the_walk_with_its_own_value)
{
	struct scene scene = scene_with_kinds();
	const struct proc_object *object = proc_find_object(scene.handle, "libkinds");
	static const int results[] = { 7, -1, -ENOENT, INT_MIN };
	for (size_t i = 0; i < COUNT(results); i++) {
		struct countdown countdown = { 3, results[i] };
		REQUIRE_HEX(results[i], proc_iter_symbyaddr(scene.handle, "libkinds", PR_SYMTAB,
							    EVERYTHING, count_down, &countdown));
		REQUIRE_HEX(0, countdown.left);
		for (enum proc_order order = PROC_AS_STORED; order <= PROC_BY_ADDR; order++) {
			countdown.left = 3;
			REQUIRE_HEX(results[i], proc_visit_symbols(scene.handle, object, order,
								   count_down_visits, &countdown));
			REQUIRE_HEX(0, countdown.left);
		}
	}
	scene_end(&scene);
}

struct run {
	struct proc_handle *handle;
	uint64_t addr;
	size_t count;
};

static int require_run_starts_with_its_name(void *arg, const GElf_Sym *sym, const char *name)
{
	struct run *run = arg;
	ATF_REQUIRE_MSG(sym->st_value >= run->addr, "%s is out of order", name);
	if (sym->st_value != run->addr)
		ATF_REQUIRE_STREQ(name, location_of(run->handle, sym->st_value).name);
	run->addr = sym->st_value;
	run->count++;
	return 0;
}

TEST(first_of_each_run_is_the_raw_name_that_its_address_has)
{
	struct scene scene = scene_start("libstdc++.so.6");
	struct run libc = { .handle = scene.handle };
	REQUIRE_OK(proc_iter_symbyaddr(scene.handle, "libc", PR_SYMTAB, BIND_ANY | TYPE_FUNC,
				       require_run_starts_with_its_name, &libc));
	struct run cxx = { .handle = scene.handle };
	REQUIRE_OK(proc_iter_symbyaddr(scene.handle, "libstdc++", PR_DYNSYM, BIND_ANY | TYPE_FUNC,
				       require_run_starts_with_its_name, &cxx));
	ATF_REQUIRE(libc.count > 4000 && cxx.count > 3000);
	scene_end(&scene);
}

static int require_ascending(void *arg, const GElf_Sym *sym, const char *name)
{
	uint64_t *last = arg;
	ATF_REQUIRE_MSG(sym->st_value >= *last, "%s is out of order", name);
	*last = sym->st_value;
	return 0;
}

TEST(absolute_symbols_take_their_place_in_address_order)
{
	sample_build("alpha", "gcc -Wl,--defsym=low=0x7000000,--defsym=high=0x7000000000000000");
	struct scene scene = scene_start("./libalpha.so");
	uint64_t last = 0;
	REQUIRE_OK(proc_iter_symbyaddr(scene.handle, "libalpha", PR_SYMTAB, EVERYTHING,
				       require_ascending, &last));
	REQUIRE_HEX(0x7000000000000000, last);
	scene_end(&scene);
}

static int unload_and_refresh(void *arg, const GElf_Sym *sym, const char *name)
{
	struct scene *scene = arg;
	const char *copy = format("%s", name);
	if (proc_name2map(scene->handle, "libkinds") != NULL) {
		target_ask_addr(&scene->puppet, "dlclose");
		proc_updatesyms(scene->handle);
	}
	ATF_REQUIRE_STREQ(copy, name);
	return strcmp(name, "global_data") == 0 ? (int)sym->st_size : 0;
}

TEST(walk_survives_its_object_being_unloaded_by_the_callback)
{
	proc_set_cache_limit(0);
	struct scene scene = scene_with_kinds();
	REQUIRE_HEX(8 * sizeof(int), proc_iter_symbyaddr(scene.handle, "libkinds", PR_SYMTAB,
							 EVERYTHING, unload_and_refresh, &scene));
	ATF_REQUIRE(proc_name2map(scene.handle, "libkinds") == NULL);
	scene_end(&scene);
}

static int append_versioned(void *arg, const struct proc_symbol *symbol)
{
	const char *name = symbol->name;
	if (symbol->version != NULL)
		name = format("%s%s%s", name, symbol->obsolete ? "@" : "@@", symbol->version);
	return append_name(arg, &symbol->sym, name);
}

static char *visit_kinds(struct proc_handle *handle, enum proc_order order)
{
	char *names = " ";
	REQUIRE_OK(proc_visit_symbols(handle, proc_find_object(handle, "libkinds"), order,
				      append_versioned, &names));
	return names;
}

TEST(visit_by_address_gives_each_symbol_once_with_its_version)
{
	struct scene scene = scene_with_kinds();
	const char *names = visit_kinds(scene.handle, PROC_BY_ADDR);
	REQUIRE_CONTAINS(names, " ticket@KINDS_1 ticket@@KINDS_2 current_name old@KINDS_1 ");
	REQUIRE_HEX(1, occurrences(names, "global_function"));
	REQUIRE_HEX(1, occurrences(names, "local_function"));
	REQUIRE_HEX(1, occurrences(names, "thread_variable"));
	scene_end(&scene);
}

TEST(visit_as_stored_gives_a_symbol_once_for_each_table)
{
	struct scene scene = scene_with_kinds();
	const char *names = visit_kinds(scene.handle, PROC_AS_STORED);
	REQUIRE_HEX(2, occurrences(names, "global_function"));
	REQUIRE_HEX(1, occurrences(names, "local_function"));
	REQUIRE_CONTAINS(names, " ticket@KINDS_1 ");
	REQUIRE_CONTAINS(names, " ticket@@KINDS_2 ");
	scene_end(&scene);
}

struct search {
	const char *name;
	uint64_t addr;
	long resident_kib; /* at the moment it was found */
};

static long resident_kib(void)
{
	return host_figure("/proc/self/status", "RssAnon:");
}

static int stop_at_name(void *arg, const struct proc_symbol *symbol)
{
	struct search *search = arg;
	if (strcmp(symbol->name, search->name) != 0)
		return 0;
	search->addr = symbol->sym.st_value;
	search->resident_kib = resident_kib();
	return 1;
}

TEST(lazy_handle_finds_one_static_among_a_million_in_a_mebibyte)
{
	const size_t wanted = 999990;
	struct target puppet = plain_puppet();
	uint64_t addr = fake_symtab_load_many(&puppet, "million.so", 1000000) + 2 * wanted;
	char name[FAKE_NAME_SIZE];
	struct search search = { .name = fake_symtab_name(wanted, name) };
	malloc_trim(0);
	long before = resident_kib();

	struct proc_handle *handle = attach(puppet.pid, LAZY);
	REQUIRE_HEX(1, proc_visit_symbols(handle, proc_find_object(handle, "million.so"),
					  PROC_AS_STORED, stop_at_name, &search));
	REQUIRE_HEX(addr, search.addr);
	REQUIRE_HEX(addr, addr_of(handle, "million.so", name));
	REQUIRE_NAME(handle, addr + 1, name);

	long during = search.resident_kib - before;
	long after = resident_kib() - before;
	ATF_REQUIRE_MSG(host_is_sanitized() || (during < 1024 && after < 1024),
			"took %ld KiB during the visit, and kept %ld", during, after);
	proc_free(handle);
	target_stop(&puppet);
}
