/* SPDX-License-Identifier: BSD-2-Clause */
/* The Solaris lookups: link-map ids, PR_OBJ_* and indirect functions. The truth is dlsym's. */
#include <libproc_compat.h>

#include "scene.h"

#define FUNCTIONS (BIND_ANY | TYPE_FUNC)

static GElf_Sym lookup(struct ps_prochandle *P, Lmid_t lmid, const char *object, const char *name)
{
	GElf_Sym sym;
	REQUIRE_OK(Pxlookup_by_name(P, lmid, object, name, &sym, NULL));
	return sym;
}

static int failure_of(struct ps_prochandle *P, Lmid_t lmid, const char *object, const char *name)
{
	GElf_Sym sym = { .st_value = 1 };
	int result = Pxlookup_by_name(P, lmid, object, name, &sym, NULL);
	REQUIRE_HEX(ENOENT, errno);
	REQUIRE_HEX(1, sym.st_value);
	return result;
}

/* What a walk showed. It must go in address order, and have no STT_GNU_IFUNC. */
struct walk_result {
	const char *name;
	unsigned count;
	GElf_Sym sym;
	const char *preferred; /* the first name at its address */

	uint64_t last_addr;
	char run_name[256];
};

static int watch(void *arg, const GElf_Sym *sym, const char *name)
{
	struct walk_result *seen = arg;
	ATF_REQUIRE_MSG(sym->st_value >= seen->last_addr, "%s is out of order", name);
	REQUIRE_HEX(STT_FUNC, GELF_ST_TYPE(sym->st_info));
	if (sym->st_value != seen->last_addr)
		snprintf(seen->run_name, sizeof(seen->run_name), "%s", name);
	seen->last_addr = sym->st_value;
	if (strcmp(name, seen->name) == 0) {
		seen->count++;
		seen->sym = *sym;
		seen->preferred = format("%s", seen->run_name);
	}
	return 0;
}

static struct walk_result walk(struct ps_prochandle *P, Lmid_t lmid, const char *object, int table,
			       const char *name)
{
	struct walk_result seen = { .name = name };
	REQUIRE_OK(lmid == 0
			   ? Psymbol_iter_by_addr(P, object, table, FUNCTIONS, watch, &seen)
			   : Psymbol_iter_by_lmid(P, lmid, object, table, FUNCTIONS, watch, &seen));
	return seen;
}

static uint64_t dlsym_of(struct target *puppet, const char *name)
{
	return target_ask_addr(puppet, "dlsym %s", name);
}

TEST(link_map_id_chooses_the_copy)
{
	struct scene scene = scene_start("libm.so.6");
	struct ps_prochandle *P = scene.handle;
	uint64_t copies[3] = { dlsym_of(&scene.puppet, "cbrt") };
	for (Lmid_t lmid = 1; lmid <= 2; lmid++) {
		target_ask_addr(&scene.puppet, "dlmopen libm.so.6");
		copies[lmid] = dlsym_of(&scene.puppet, "cbrt");
	}

	for (Lmid_t lmid = 0; lmid <= 2; lmid++) {
		const char *full_name = format("LM%lx`libm.so.6", lmid);
		REQUIRE_HEX(copies[lmid], lookup(P, lmid, "libm", "cbrt").st_value);
		REQUIRE_HEX(copies[lmid], lookup(P, lmid, PR_OBJ_EVERY, "cbrt").st_value);
		REQUIRE_HEX(copies[lmid], lookup(P, lmid, full_name, "cbrt").st_value);
		REQUIRE_HEX(copies[lmid], addr_of(P, full_name, "cbrt"));
		REQUIRE_HEX(copies[lmid], walk(P, lmid, "libm", PR_DYNSYM, "cbrt").sym.st_value);
		REQUIRE_HEX(copies[lmid], walk(P, 0, full_name, PR_DYNSYM, "cbrt").sym.st_value);

		const prmap_t *code = Paddr_to_map(P, copies[lmid]);
		REQUIRE_HEX(code->pr_vaddr - code->pr_offset,
			    Plmid_to_map(P, lmid, code->pr_mapname)->pr_vaddr);
		ATF_REQUIRE(Plmid_to_map(P, lmid, "libm.so") == Pname_to_map(P, full_name));

		prsyminfo_t by_name;
		prsyminfo_t by_addr;
		char name[64];
		REQUIRE_OK(Pxlookup_by_addr(P, copies[lmid], name, sizeof(name), NULL, &by_addr));
		REQUIRE_OK(Pxlookup_by_name(P, lmid, "libm", name, NULL, &by_name));
		REQUIRE_HEX(lmid, by_addr.prs_lmid);
		REQUIRE_HEX(lmid, by_name.prs_lmid);
		REQUIRE_HEX(by_name.prs_id, by_addr.prs_id);
	}
	REQUIRE_HEX(copies[0], lookup(P, -1, "libm", "cbrt").st_value);
	REQUIRE_HEX(copies[0], lookup(P, 0x7ffc00000001, "libm", "cbrt").st_value);
	REQUIRE_HEX(3, walk(P, 0, PR_OBJ_EVERY, PR_DYNSYM, "cbrt").count);
	REQUIRE_HEX(1, walk(P, 2, PR_OBJ_EVERY, PR_DYNSYM, "cbrt").count);
	scene_end(&scene);
}

TEST(namespace_has_its_own_objects_and_the_loader)
{
	struct scene scene = scene_start(NULL);
	struct ps_prochandle *P = scene.handle;
	target_ask_addr(&scene.puppet, "dlmopen libm.so.6");
	uint64_t cbrt = dlsym_of(&scene.puppet, "cbrt");
	REQUIRE_HEX(cbrt, lookup(P, PR_LMID_EVERY, PR_OBJ_EVERY, "cbrt").st_value);
	REQUIRE_HEX(dlsym_of(&scene.puppet, "__tls_get_addr"),
		    lookup(P, 1, PR_OBJ_LDSO, "__tls_get_addr").st_value);
	ATF_REQUIRE(Plmid_to_map(P, 1, "LM1`ld-elf.so.1") == Plmid_to_map(P, 1, PR_OBJ_LDSO));
	REQUIRE_HEX(dlsym_of(&scene.puppet, "strlen"), lookup(P, 1, "libc", "strlen").st_value);

	ATF_REQUIRE_EQ(ENOENT, failure_of(P, 1, PR_OBJ_EVERY, "main"));
	ATF_REQUIRE_EQ(-1, failure_of(P, 1, PR_OBJ_EXEC, "main"));
	ATF_REQUIRE_EQ(-1, failure_of(P, 1, "a.out", "main"));
	ATF_REQUIRE_EQ(-1, failure_of(P, 0, "LM0`libm", "cbrt"));
	ATF_REQUIRE_EQ(-1, failure_of(P, 1, "LM0`libc", "malloc"));
	ATF_REQUIRE_EQ(-1, failure_of(P, 2, "libm", "cbrt"));
	ATF_REQUIRE_EQ(-1, failure_of(P, 2, PR_OBJ_LDSO, "__tls_get_addr"));
	ATF_REQUIRE_EQ(-1, failure_of(P, 2, PR_OBJ_EVERY, "cbrt"));
	ATF_REQUIRE_EQ(-1, failure_of(P, UINT16_MAX, "libm", "cbrt"));
	static const char *const malformed[] = { "LM`libm", "LM1`", "LM1libm", "LMx`libm",
						 "LMffffffffffffffff`libm" };
	for (size_t i = 0; i < COUNT(malformed); i++)
		ATF_REQUIRE_MSG(Pname_to_map(P, malformed[i]) == NULL, "%s", malformed[i]);

	struct proc_lookup_options base = { sizeof(base), 0, PROC_LOOKUP_IN_NAMESPACE };
	ATF_REQUIRE(proc_name2map_opts(P, "libm", &base) == NULL);
	ATF_REQUIRE(proc_name2map_opts(P, "libc", &base) == Pname_to_map(P, "libc"));
	base.flags = 0x80;
	ATF_REQUIRE_ERRNO(ENOTSUP, proc_name2map_opts(P, "libc", &base) == NULL);
	scene_end(&scene);
}

TEST(link_map_id_in_a_name_is_hexadecimal)
{
	sh("echo 'int lone;' | gcc -shared -nostdlib -xc - -o liblone.so");
	struct scene scene = scene_start(NULL);
	for (int lmid = 1; lmid <= 11; lmid++)
		target_ask_addr(&scene.puppet, "dlmopen ./liblone.so");
	REQUIRE_HEX(dlsym_of(&scene.puppet, "lone"), addr_of(scene.handle, "LMb`liblone", "lone"));
	ATF_REQUIRE(Pname_to_map(scene.handle, "LM11`liblone") == NULL);
	scene_end(&scene);
}

static void require_loader(struct ps_prochandle *P, const char *interpreter)
{
	const char *path = sh("realpath %s", interpreter);
	static const char *const names[] = { PR_OBJ_LDSO, "ld-elf", "ld-elf.so", "ld-elf.so.1" };
	for (size_t i = 0; i < COUNT(names); i++) {
		const prmap_t *map = Pname_to_map(P, names[i]);
		ATF_REQUIRE_MSG(map != NULL, "%s", proc_errmsg());
		ATF_REQUIRE_STREQ(path, map->pr_mapname);
		ATF_REQUIRE_STREQ(path, proc_find_object(P, names[i])->path);
		REQUIRE_HEX(addr_of(P, path, "_dl_debug_state"),
			    addr_of(P, names[i], "_dl_debug_state"));
		REQUIRE_HEX(1, walk(P, 0, names[i], PR_DYNSYM, "_dl_debug_state").count);
	}
	ATF_REQUIRE(Pname_to_map(P, "ld-elf.so.2") == NULL);
}

TEST(program_and_loader_are_found_however_they_were_started)
{
	static const char *const compilers[] = { "gcc", "gcc -m32", "musl-gcc" };
	for (size_t i = 0; i < COUNT(compilers); i++) {
		puppet_build(compilers[i]);
		const char *loader = sh("readelf -p .interp puppet | grep -o '/.*'");
		const char *commands[] = { "./puppet", format("%s ./puppet", loader) };
		for (size_t j = 0; j < COUNT(commands); j++) {
			struct scene scene = { .puppet = puppet_start(commands[j]) };
			scene.handle = attach(scene.puppet.pid, PATTACH_RDONLY);
			require_loader(scene.handle, loader);
			uint64_t main_addr = target_ask_addr(&scene.puppet, "own main");
			REQUIRE_HEX(main_addr,
				    lookup(scene.handle, 0, PR_OBJ_EXEC, "main").st_value);
			REQUIRE_HEX(
				main_addr,
				walk(scene.handle, 0, PR_OBJ_EXEC, PR_SYMTAB, "main").sym.st_value);
			scene_end(&scene);
		}
		struct proc_handle *file = proc_open_file("puppet", NULL);
		require_loader(file, loader);
		proc_free(file);
	}
}

TEST(static_program_has_no_loader)
{
	puppet_build("musl-gcc -static");
	struct scene scene = { .puppet = puppet_start("./puppet") };
	scene.handle = attach(scene.puppet.pid, PATTACH_RDONLY);
	ATF_REQUIRE_ERRNO(ENOENT, Pname_to_map(scene.handle, PR_OBJ_LDSO) == NULL);
	ATF_REQUIRE_ERRNO(ENOENT, Pname_to_map(scene.handle, "ld-elf.so.1") == NULL);
	REQUIRE_CONTAINS(Pname_to_map(scene.handle, PR_OBJ_EXEC)->pr_mapname, "/puppet");
	scene_end(&scene);
}

static int note_site(void *addr, const struct proc_site *site)
{
	*(uint64_t *)addr = site->addr;
	return 0;
}

TEST(program_is_not_a_library_called_a_out)
{
	sh("echo 'int main;' | gcc -w -shared -xc - -o a.out");
	struct scene scene = scene_start("./a.out");
	REQUIRE_HEX(dlsym_of(&scene.puppet, "main"), addr_of(scene.handle, "a.out", "main"));
	REQUIRE_HEX(target_ask_addr(&scene.puppet, "own main"),
		    addr_of(scene.handle, PR_OBJ_EXEC, "main"));

	uint64_t addr = 0;
	struct proc_resolve_options options = { .size = sizeof(options), .from = PR_OBJ_EXEC };
	REQUIRE_OK(proc_resolve(scene.handle, "getpid", &options, note_site, &addr));
	REQUIRE_HEX(target_ask_addr(&scene.puppet, "own getpid"), addr);
	scene_end(&scene);
}

TEST(every_object_gives_what_the_loader_would_and_then_local_names)
{
	struct scene scene = scene_start(NULL);
	struct ps_prochandle *P = scene.handle;
	/* The vDSO defines the second too, and comes before libc. */
	static const char *const names[] = { "malloc", "clock_gettime", "strlen", "memcpy" };
	for (size_t i = 0; i < COUNT(names); i++)
		REQUIRE_HEX(dlsym_of(&scene.puppet, names[i]),
			    lookup(P, 0, PR_OBJ_EVERY, names[i]).st_value);
	REQUIRE_HEX(target_ask_addr(&scene.puppet, "own puppet_static"),
		    addr_of(P, PR_OBJ_EVERY, "puppet_static"));
	ATF_REQUIRE_EQ(ENOENT, failure_of(P, 0, PR_OBJ_EVERY, "no_such_name"));
	ATF_REQUIRE(Pname_to_map(P, PR_OBJ_EVERY) == Pname_to_map(P, "puppet"));

	sh("echo 'void puppet_static(void) {}' | gcc -shared -xc - -o libglobal.so");
	target_ask_addr(&scene.puppet, "dlopen ./libglobal.so");
	REQUIRE_HEX(2, walk(P, 0, PR_OBJ_EVERY, PR_SYMTAB, "puppet_static").count);
	REQUIRE_HEX(dlsym_of(&scene.puppet, "puppet_static"),
		    addr_of(P, PR_OBJ_EVERY, "puppet_static"));
	scene_end(&scene);
}

/* The library is linked in, since the puppet's dlopen() would bind everything at once. */
static struct scene scene_with_choices(const char *compiler, bool stripped)
{
	sh("%s -shared -fPIC -Wl,-z,lazy -o full.so \"$FIXTURES/symbols/choices.c\" && "
	   "objcopy %s full.so libchoices.so",
	   compiler, stripped ? "--strip-all" : "");
	puppet_build(format("%s -Wl,--no-as-needed ./libchoices.so", compiler));
	struct target puppet = puppet_start("./puppet");
	return (struct scene){ puppet, attach(puppet.pid, PATTACH_RDONLY) };
}

static void require_choice(struct scene *scene, const char *name, const char *implementation)
{
	GElf_Sym sym = lookup(scene->handle, 0, "libchoices", name);
	REQUIRE_HEX(GELF_ST_INFO(STB_GLOBAL, STT_FUNC), sym.st_info);
	REQUIRE_HEX(dlsym_of(&scene->puppet, name), sym.st_value);
	const char *size = sh("nm -S full.so | awk '$4 == \"%s\" { print $2 }'", implementation);
	REQUIRE_HEX(strtoull(size, NULL, 16), sym.st_size);

	struct walk_result seen = walk(scene->handle, 0, "libchoices", PR_DYNSYM, name);
	REQUIRE_HEX(1, seen.count);
	ATF_REQUIRE(memcmp(&sym, &seen.sym, sizeof(sym)) == 0);
}

static void require_no_choice(struct ps_prochandle *P, const char *name)
{
	ATF_REQUIRE_EQ(ENOENT, failure_of(P, 0, "libchoices", name));
	REQUIRE_CONTAINS(proc_errmsg(), "indirect");
	REQUIRE_HEX(0, walk(P, 0, "libchoices", PR_DYNSYM, name).count);
}

TEST(indirect_function_is_its_implementation_once_that_is_chosen)
{
	static const char *const compilers[] = { "gcc", "gcc -m32" };
	for (size_t i = 0; i < 2 * COUNT(compilers); i++) {
		struct scene scene = scene_with_choices(compilers[i / 2], i % 2);
		require_choice(&scene, "early", "first_choice");
		require_choice(&scene, "early_twin", "first_choice");
		require_no_choice(scene.handle, "late");

		target_ask_addr(&scene.puppet, "call %" PRIx64,
				dlsym_of(&scene.puppet, "call_late"));
		require_choice(&scene, "late", "second_choice");
		require_no_choice(scene.handle, "never");

		GElf_Sym sym;
		REQUIRE_OK(proc_name2sym(scene.handle, "libchoices", "early", &sym, NULL));
		REQUIRE_HEX(STT_GNU_IFUNC, GELF_ST_TYPE(sym.st_info));
		scene_end(&scene);
	}
}

TEST(indirect_function_takes_its_place_among_the_aliases)
{
	struct scene scene = scene_with_choices("gcc", false);
	static const char *const aliases[] = { "early", "early_twin", "first_choice" };
	for (size_t i = 0; i < COUNT(aliases); i++)
		ATF_REQUIRE_STREQ(
			"early",
			walk(scene.handle, 0, "libchoices", PR_SYMTAB, aliases[i]).preferred);
	scene_end(&scene);
}

TEST(implementation_may_lie_in_the_vdso)
{
	struct scene scene = scene_with_choices("gcc", false);
	uint64_t addr = dlsym_of(&scene.puppet, "time");
	ATF_REQUIRE_STREQ("[vdso]", Paddr_to_map(scene.handle, addr)->pr_mapname);

	GElf_Sym sym = lookup(scene.handle, 0, "libc", "time");
	REQUIRE_HEX(addr, sym.st_value);
	REQUIRE_HEX(lookup(scene.handle, 0, "[vdso]", "__vdso_time").st_size, sym.st_size);
	REQUIRE_HEX(addr, walk(scene.handle, 0, "libc", PR_DYNSYM, "time").sym.st_value);
	scene_end(&scene);
}

TEST(choice_is_found_in_a_library_that_was_loaded_since)
{
	struct scene scene = scene_with_choices("gcc", false);
	require_no_choice(scene.handle, "never");
	sh("echo 'long never(void); long f(void) { return never(); }' | "
	   "gcc -shared -fPIC -xc - -o libuser.so -Wl,--no-as-needed -xnone ./libchoices.so");
	target_ask_addr(&scene.puppet, "dlopen ./libuser.so");
	require_choice(&scene, "never", "second_choice");
	scene_end(&scene);
}

TEST(choice_outlasts_the_process)
{
	struct scene scene = scene_with_choices("gcc", false);
	uint64_t addr = dlsym_of(&scene.puppet, "early");
	walk(scene.handle, 0, "libchoices", PR_DYNSYM, "early");
	target_stop(&scene.puppet);
	REQUIRE_HEX(addr, lookup(scene.handle, 0, "libchoices", "early").st_value);
	require_no_choice(scene.handle, "late");
	proc_free(scene.handle);
}

static int stop_at_once(void *visits, const GElf_Sym *sym, const char *name)
{
	(void)sym;
	(void)name;
	++*(int *)visits;
	return -7;
}

TEST(visitor_ends_a_sorted_walk)
{
	struct scene scene = scene_start(NULL);
	int visits = 0;
	ATF_REQUIRE_EQ(-7, Psymbol_iter_by_addr(scene.handle, PR_OBJ_EVERY, PR_DYNSYM, FUNCTIONS,
						stop_at_once, &visits));
	ATF_REQUIRE_EQ(1, visits);
	scene_end(&scene);
}
