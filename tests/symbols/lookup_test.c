/* SPDX-License-Identifier: BSD-2-Clause */
/* proc_addr2sym() and proc_name2sym(). */
#include "fake_symtab.h"
#include "listing.h"

static GElf_Sym symbol_named(struct proc_handle *handle, const char *object, const char *name)
{
	GElf_Sym sym;
	REQUIRE_OK(proc_name2sym(handle, object, name, &sym, NULL));
	return sym;
}

TEST(values_are_run_time_addresses)
{
	struct scene scene = scene_start(NULL);
	static const char *const names[] = { "main", "puppet_static", "puppet_data" };
	for (size_t i = 0; i < COUNT(names); i++) {
		uint64_t addr = target_ask_addr(&scene.puppet, "own %s", names[i]);
		REQUIRE_HEX(addr, addr_of(scene.handle, "a.out", names[i]));
		REQUIRE_NAME(scene.handle, addr + 3, names[i]);
	}
	scene_end(&scene);
}

TEST(tls_and_absolute_values_are_left_as_they_are)
{
	struct scene scene = scene_with_kinds();
	GElf_Sym tls = symbol_named(scene.handle, "libkinds", "thread_variable");
	REQUIRE_HEX(nm_vaddr("libkinds.so", "thread_variable"), tls.st_value);
	REQUIRE_HEX(STT_TLS, GELF_ST_TYPE(tls.st_info));
	GElf_Sym absolute = symbol_named(scene.handle, "libkinds", "absolute_value");
	REQUIRE_HEX(0x10, absolute.st_value);
	REQUIRE_HEX(SHN_ABS, absolute.st_shndx);
	scene_end(&scene);
}

TEST(tls_and_absolute_symbols_name_no_address)
{
	struct scene scene = scene_with_kinds();
	uint64_t header = maps_start(scene.puppet.pid, "libkinds.so");
	for (uint64_t offset = 0; offset < 0x40; offset += 4)
		REQUIRE_NAME(scene.handle, header + offset, "");
	scene_end(&scene);
}

TEST(name_and_address_give_identical_symbols)
{
	struct scene scene = scene_with_kinds();
	static const char *const names[] = { "global_function", "local_function", "weak_function",
					     "global_data",	"local_data",	  "ticket" };
	for (size_t i = 0; i < COUNT(names); i++) {
		GElf_Sym by_name = symbol_named(scene.handle, "libkinds", names[i]);
		GElf_Sym by_addr;
		REQUIRE_OK(proc_addr2sym(scene.handle, by_name.st_value, NULL, 0, &by_addr));
		ATF_REQUIRE_MSG(memcmp(&by_name, &by_addr, sizeof(by_name)) == 0, "%s", names[i]);
	}
	scene_end(&scene);
}

TEST(id_is_the_row_in_dynsym_wherever_the_symbol_is_there)
{
	struct scene scene = scene_with_kinds();
	struct listing listing = listing_read("libkinds.so");
	size_t checked = 0;
	for (const struct listed *s = listing.symbols; s < listing.symbols + listing.count; s++) {
		if (strcmp(s->name, s->dynamic ? "global_function" : "local_function") != 0)
			continue;
		GElf_Sym sym;
		prsyminfo_t info;
		REQUIRE_OK(proc_name2sym(scene.handle, "libkinds", s->name, &sym, &info));
		REQUIRE_HEX(s->row, info.prs_id);
		REQUIRE_HEX(0, info.prs_lmid);
		checked++;
	}
	REQUIRE_HEX(2, checked);
	free(listing.symbols);
	scene_end(&scene);
}

TEST(name_means_the_default_version_and_carries_no_suffix)
{
	struct scene scene = scene_with_kinds();
	uint64_t obsolete = target_ask_addr(&scene.puppet, "dlsym ticket@KINDS_1");
	uint64_t current = target_ask_addr(&scene.puppet, "dlsym ticket@KINDS_2");
	REQUIRE_HEX(current, addr_of(scene.handle, "libkinds", "ticket"));
	REQUIRE_NAME(scene.handle, obsolete, "ticket");
	REQUIRE_NAME(scene.handle, current, "ticket");
	scene_end(&scene);
}

TEST(lazy_handle_finds_the_default_version_in_libc)
{
	struct target puppet = plain_puppet();
	struct proc_handle *handle = attach(puppet.pid, LAZY);
	static const char *const names[] = { "realpath", "pthread_cond_wait", "glob", "fmemopen" };
	for (size_t i = 0; i < 2 * LAZY_SCANS; i++) {
		const char *name = names[i % COUNT(names)];
		REQUIRE_HEX(target_ask_addr(&puppet, "dlsym %s", name),
			    addr_of(handle, "libc", name));
	}
	proc_free(handle);
	target_stop(&puppet);
}

TEST(name_means_the_global_before_a_static_of_that_name)
{
	struct target puppet = plain_puppet();
	const struct fake_symbol fakes[] = { { "twin", LOCAL(FUNC), 0, 8 },
					     { "twin", WEAK(OBJECT), 16, 8 },
					     { "twin", LOCAL(FUNC), 32, 8 } };
	uint64_t addr = fake_symtab_load(&puppet, "twins.so", fakes, COUNT(fakes));
	struct proc_handle *handle = attach(puppet.pid, LAZY);
	for (size_t i = 0; i < 2 * LAZY_SCANS; i++)
		REQUIRE_HEX(addr + 16, addr_of(handle, "twins", "twin"));
	REQUIRE_NAME(handle, addr + 32, "twin");
	proc_free(handle);
	target_stop(&puppet);
}

TEST(only_whole_names_of_definitions_are_found)
{
	struct scene scene = scene_with_kinds();
	static const char *const names[] = { "getpid", "global_", "global_function2", "function",
					     "" };
	for (size_t i = 0; i < COUNT(names); i++) {
		GElf_Sym sym;
		ATF_REQUIRE_MSG(proc_name2sym(scene.handle, "libkinds", names[i], &sym, NULL) ==
					ENOENT,
				"\"%s\" was found", names[i]);
	}
	scene_end(&scene);
}

TEST(variable_copied_into_the_program_is_defined_there)
{
	struct scene scene = scene_start(NULL);
	uint64_t addr = target_ask_addr(&scene.puppet, "dlsym stdout");
	REQUIRE_HEX(addr, addr_of(scene.handle, "a.out", "stdout"));
	REQUIRE_NAME(scene.handle, addr, "stdout");
	scene_end(&scene);
}

TEST(import_with_a_fixed_plt_address_is_no_definition)
{
	puppet_build("gcc -fno-pic -no-pie");
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	GElf_Sym sym;
	REQUIRE_HEX(ENOENT, proc_name2sym(handle, "a.out", "getpid", &sym, NULL));
	REQUIRE_HEX(ENOENT,
		    proc_addr2sym(handle, target_ask_addr(&puppet, "own getpid"), NULL, 0, &sym));
	proc_free(handle);
	target_stop(&puppet);
}

TEST(indirect_function_keeps_its_type)
{
	struct scene scene = scene_with_kinds();
	GElf_Sym sym = symbol_named(scene.handle, "libkinds", "indirect_function");
	REQUIRE_HEX(STT_GNU_IFUNC, GELF_ST_TYPE(sym.st_info));
	REQUIRE_HEX(addr_of(scene.handle, "libkinds", "choose"), sym.st_value);
	REQUIRE_NAME(scene.handle, sym.st_value, "indirect_function");
	scene_end(&scene);
}

TEST(outer_symbol_resumes_after_any_number_of_inner_ones)
{
	enum {
		INNER = 5000
	};
	static struct fake_symbol fakes[INNER + 1];
	for (size_t i = 0; i < INNER; i++)
		fakes[i] = (struct fake_symbol){ format("inner%zu", i), LOCAL(FUNC), 4 + 4 * i, 2 };
	fakes[INNER] = (struct fake_symbol){ "outer", GLOBAL(FUNC), 0, 4 * INNER + 8 };
	struct target puppet = plain_puppet();
	uint64_t addr = fake_symtab_load(&puppet, "nest.so", fakes, COUNT(fakes));
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	for (size_t i = 0; i < INNER; i += 7) {
		REQUIRE_NAME(handle, addr + fakes[i].offset + 1, fakes[i].name);
		REQUIRE_NAME(handle, addr + fakes[i].offset + 2, "outer");
	}
	REQUIRE_NAME(handle, addr + fakes[INNER].size, "");
	proc_free(handle);
	target_stop(&puppet);
}

TEST(addresses_and_sizes_may_exceed_4_gib)
{
	sh("gcc -shared -nostdlib -o libfar.so \"$FIXTURES/symbols/far.s\" "
	   "-Wl,--section-start=.far=0x180000000");
	struct target puppet = plain_puppet();
	target_ask_addr(&puppet, "dlopen ./libfar.so");
	uint64_t wide = target_ask_addr(&puppet, "dlsym wide");
	uint64_t far = target_ask_addr(&puppet, "dlsym far");
	ATF_REQUIRE(far - wide > UINT32_MAX);

	struct proc_handle *handle = attach(puppet.pid, LAZY);
	for (size_t i = 0; i < LAZY_SCANS; i++) {
		REQUIRE_NAME(handle, wide, "wide");
		REQUIRE_NAME(handle, far + 7, "far");
		REQUIRE_NAME(handle, far + 8, "wide");
		REQUIRE_HEX(far, addr_of(handle, "libfar", "far"));
		REQUIRE_HEX(0x180000010, symbol_named(handle, "libfar", "wide").st_size);
	}
	proc_free(handle);
	target_stop(&puppet);
}

TEST(short_buffer_gets_a_cut_terminated_name)
{
	struct scene scene = scene_start(NULL);
	uint64_t addr = target_ask_addr(&scene.puppet, "own puppet_static");
	for (size_t size = 1; size <= sizeof("puppet_static") + 1; size++) {
		char name[32];
		memset(name, '#', sizeof(name));
		GElf_Sym sym;
		REQUIRE_OK(proc_addr2sym(scene.handle, addr, name, size, &sym));
		ATF_REQUIRE_STREQ(format("%.*s", (int)size - 1, "puppet_static"), name);
		ATF_REQUIRE_EQ('#', name[size]);
	}
	scene_end(&scene);
}

TEST(names_of_every_length_are_copied_exactly_however_warm)
{
	enum {
		LONGEST = 150
	};
	sh("for name in $(seq %d | awk '{ printf \"%%s \", name = name \"x\" }'); do "
	   "echo \".globl $name; .type $name, @function; $name: ret\"; done | "
	   "gcc -shared -nostdlib -o libnames.so -xassembler -",
	   LONGEST);
	struct proc_handle *handle = proc_open_file("libnames.so", NULL);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	uint64_t first = strtoull(sh("nm libnames.so | grep ' x$'"), NULL, 16);

	for (size_t length = 1; length <= LONGEST; length++) {
		for (size_t size = 1; size <= LONGEST + 2; size++) {
			char name[LONGEST + 32] = "";
			memset(name, '#', sizeof(name) - 1);
			size_t kept = length < size ? length : size - 1;
			REQUIRE_OK(proc_addr2sym(handle, first + length - 1, name, size, NULL));
			ATF_REQUIRE(strspn(name, "x") == kept && name[kept] == '\0');
			ATF_REQUIRE_EQ(sizeof(name) - kept - 2, strspn(name + kept + 1, "#"));
		}
	}
	proc_free(handle);
}

TEST(failure_says_which_part_is_missing_and_touches_no_output)
{
	struct scene scene = scene_start(NULL);
	const struct {
		uint64_t addr;
		const char *object;
		int result;
	} misses[] = {
		{ maps_start(scene.puppet.pid, "/puppet"), "puppet", ENOENT },
		{ target_ask_addr(&scene.puppet, "heap"), "no such object", -1 },
		{ 0, "", -1 },
		{ UINT64_MAX, "/", -1 },
	};
	for (size_t i = 0; i < COUNT(misses); i++) {
		struct {
			char name[16];
			GElf_Sym sym;
			prsyminfo_t info;
		} before, out;
		memset(&before, 0x5a, sizeof(before));
		out = before;
		errno = 0;
		REQUIRE_HEX(misses[i].result, proc_addr2sym(scene.handle, misses[i].addr, out.name,
							    sizeof(out.name), &out.sym));
		ATF_REQUIRE(errno != 0);
		errno = 0;
		REQUIRE_HEX(misses[i].result, proc_name2sym(scene.handle, misses[i].object,
							    "absent", &out.sym, &out.info));
		ATF_REQUIRE(errno != 0);
		ATF_REQUIRE(memcmp(&before, &out, sizeof(out)) == 0);
	}
	scene_end(&scene);
}
