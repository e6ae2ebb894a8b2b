/* SPDX-License-Identifier: BSD-2-Clause */
/* Symbol versions, what a reference binds to, and indirect functions. */
#include "probe/sites.h"

static void build(const char *name, const char *flags)
{
	sh("gcc -shared -fPIC -Wl,--no-as-needed,-rpath,'$ORIGIN' -L. -o lib%s.so " FIXTURE(
		   "answer.c") " %s",
	   name, flags);
}

static void build_versions(void)
{
	sh("gcc -shared -fPIC -o libv.so " FIXTURE("versions.c") " -Wl,--version-script=" FIXTURE(
		"versions.map"));
}

static uint64_t call(struct target *puppet, const char *function)
{
	return target_ask_addr(puppet, "call %" PRIx64,
			       target_ask_addr(puppet, "dlsym %s", function));
}

/*
 * The first call binds a lazy slot. Before it the loader's rules give the answer; after, the slot.
 */
static void require_binding(struct target *puppet, const char *from, const char *definer)
{
	struct proc_handle *handle = attach(puppet->pid, PATTACH_RDONLY);
	struct proc_site before = site_from(handle, from, "answer");
	uint64_t truth = call(puppet, "ask");
	REQUIRE_HEX(truth, before.addr);
	REQUIRE_HEX(truth, site_from(handle, from, "answer").addr);
	ATF_REQUIRE_STREQ(definer, before.object->name);
	proc_free(handle);
}

#define LINK "gcc -Wl,--no-as-needed,-rpath,'$ORIGIN' -L. "

TEST(versions_are_those_of_dlvsym)
{
	build_versions();
	puppet_build(LINK "-lv");
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	for (int i = 1; i <= 3; i++) {
		struct proc_site site = site_of(handle, format("libv:answer@V%d", i));
		REQUIRE_HEX(target_ask_addr(&puppet, "dlsym answer@V%d", i), site.addr);
		ATF_REQUIRE_STREQ(format("V%d", i), site.version);
		ATF_REQUIRE_STREQ("answer", site.name);
	}

	uint64_t current = target_ask_addr(&puppet, "dlsym answer");
	REQUIRE_HEX(current, site_of(handle, "libv:answer@@*").addr);
	struct sites all = sites_of(handle, "libv:answer");
	ATF_REQUIRE_EQ(3, all.count);
	REQUIRE_HEX(current, all.at[0].addr);
	ATF_REQUIRE_EQ(2, sites_of(handle, "libv:ans*@V[12]").count);
	REQUIRE_CONTAINS(refusal(handle, NULL, "libv:answer@@V1", ENOENT),
			 "answer@@V3, answer@V1 or answer@V2");
	proc_free(handle);
}

TEST(reference_binds_to_the_version_that_it_needs)
{
	build("v", "-DDEFINE");
	build("ancient", "-DASK=ask_ancient -lv");
	build_versions();
	build("old", "-DASK=ask_old -DVERSION='\"V2\"' -lv");
	build("new", "-DASK=ask_new -lv");
	puppet_build(LINK "-lancient -lold -lnew");
	struct target puppet = puppet_start("./puppet");

	static const char *const askers[] = { "ancient", "old", "new" };
	struct proc_handle *handles[] = { attach(puppet.pid, PATTACH_RDONLY), open_file("puppet") };
	for (size_t i = 0; i < COUNT(askers); i++) {
		const char *from = format("lib%s", askers[i]);
		const char *live = site_from(handles[0], from, "answer").version;
		const char *truth = format("V%" PRIu64, call(&puppet, format("ask_%s", askers[i])));
		ATF_REQUIRE_STREQ(truth, live);
		ATF_REQUIRE_STREQ(truth, site_from(handles[1], from, "answer").version);
	}
	proc_free(handles[0]);
	proc_free(handles[1]);
}

TEST(one_module_may_need_two_versions_of_a_name)
{
	build_versions();
	sh("gcc -fPIC -c -DASK=ask_old -DVERSION='\"V2\"' -o old.o " FIXTURE("answer.c"));
	build("both", "-DASK=ask_new old.o -lv");
	puppet_build(LINK "-lboth");
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	struct sites sites = sites_from(handle, "libboth", "answer");
	ATF_REQUIRE_EQ(2, sites.count);
	static const char *const askers[] = { "ask_new", "ask_old" };
	for (size_t i = 0; i < COUNT(askers); i++)
		REQUIRE_HEX(target_ask_addr(&puppet, "dlsym answer@V%" PRIu64,
					    call(&puppet, askers[i])),
			    sites.at[i].addr);
	REQUIRE_HEX(sites.at[1].addr, site_from(handle, "libboth", "answer@V2").addr);
	proc_free(handle);
}

TEST(first_definition_in_load_order_wins)
{
	build("first", "-DDEFINE");
	build("second", "-DDEFINE -DASK=ask");
	build("pre", "-DDEFINE");
	puppet_build(LINK "-lfirst -lsecond");
	struct target plain = puppet_start("./puppet");
	require_binding(&plain, "libsecond", "libfirst.so");
	struct target preloaded = puppet_start("env LD_PRELOAD=./libpre.so ./puppet");
	require_binding(&preloaded, "libsecond", "libpre.so");

	struct proc_handle *handle = attach(plain.pid, PATTACH_RDONLY);
	struct proc_resolve_options options = { .size = sizeof(options), .from = "libsecond" };
	REQUIRE_CONTAINS(refusal(handle, &options, "libsecond:answer", ENOENT), "libfirst.so");
	REQUIRE_CONTAINS(refusal(handle, &options, "getppid", ENOENT), "refers to no");
	refusal(handle, &options, "answer@plt", EINVAL);
	options.from = "libthird";
	refusal(handle, &options, "answer", ENXIO);
	proc_free(handle);
}

TEST(preload_without_versions_meets_a_versioned_need)
{
	build_versions();
	build("user", "-DASK=ask -lv");
	build("pre", "-DDEFINE");
	puppet_build(LINK "-luser");
	struct target puppet = puppet_start("env LD_PRELOAD=./libpre.so ./puppet");
	require_binding(&puppet, "libuser", "libpre.so");
}

TEST(symbolic_and_protected_definitions_bind_within_their_module)
{
	static const char *const flags[] = { "-Wl,-Bsymbolic", "-Wl,-Bsymbolic-functions",
					     "-DPROTECTED" };
	build("first", "-DDEFINE");
	for (size_t i = 0; i < COUNT(flags); i++) {
		build("second", format("-DDEFINE -DASK=ask %s", flags[i]));
		puppet_build(LINK "-lfirst -lsecond");
		struct target puppet = puppet_start("./puppet");
		require_binding(&puppet, "libsecond", "libsecond.so");
		target_stop(&puppet);
	}
}

TEST(plugin_sees_its_own_group_and_namespace)
{
	build("stranger", "-DDEFINE");
	build("friend", "-DDEFINE");
	build("plugin", "-DASK=ask -lfriend");
	puppet_build("gcc");
	struct target puppet = puppet_start("./puppet");
	target_ask_addr(&puppet, "dlopen ./libstranger.so");
	target_ask_addr(&puppet, "dlopen ./libplugin.so");
	require_binding(&puppet, "libplugin", "libfriend.so");

	struct target apart = puppet_start("env LD_PRELOAD=./libstranger.so ./puppet");
	target_ask_addr(&apart, "dlmopen ./libplugin.so");
	require_binding(&apart, "libplugin", "libfriend.so");

	/* A file has no bound slots. */
	const char *const extras[] = { "./libstranger.so", "./libplugin.so", NULL };
	struct proc_options options = { .size = sizeof(options), .extra_libraries = extras };
	struct proc_handle *handle = proc_open_file("puppet", &options);
	ATF_REQUIRE_STREQ("libfriend.so", site_from(handle, "libplugin", "answer").object->name);
	proc_free(handle);
}

TEST(indirect_functions_of_libc_are_those_of_dlsym)
{
	static const char *const builds[] = { "gcc", "gcc -m32" };
	for (size_t i = 0; i < COUNT(builds); i++) {
		puppet_build(builds[i]);
		struct target puppet =
			puppet_start("env GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2,-SSE4_2 ./puppet");
		struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
		struct sites sites = sites_of(handle, "libc:*@@*");
		size_t resolved = 0;
		for (const struct proc_site *site = sites.at; site < sites.at + sites.count;
		     site++) {
			if (site->kind != PROC_SITE_IFUNC)
				continue;
			REQUIRE_HEX(target_ask_addr(&puppet, "dlsym %s", site->name), site->addr);
			resolved++;
		}
		ATF_REQUIRE(resolved > 0);
		REQUIRE_HEX(target_ask_addr(&puppet, "dlsym strcspn"),
			    site_from(handle, "a.out", "strcspn").addr);
		proc_free(handle);
		target_stop(&puppet);
	}
}

static void require_unresolved(struct proc_handle *handle, const char *probe)
{
	struct proc_site site = site_of(handle, probe);
	ATF_REQUIRE_EQ(PROC_SITE_UNRESOLVED, site.kind);
	REQUIRE_HEX(PROC_UNKNOWN, site.addr);
	REQUIRE_HEX(PROC_UNKNOWN, site.file_offset);
}

TEST(indirect_function_is_unresolved_until_a_slot_is_bound)
{
	static const char *const flags[] = { "", "-m32", "-fuse-ld=lld", "-no-pie" };
	for (size_t i = 0; i < COUNT(flags); i++) {
		sh("gcc -g -fPIC %s -shared -o libi.so " FIXTURE("indirect.c"), flags[i]);
		puppet_build(format(
			LINK "%s -rdynamic -Wl,-z,lazy -li -DCALLEE=chosen " FIXTURE("caller.c"),
			flags[i]));
		struct target puppet = puppet_start("./puppet");
		struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
		require_unresolved(handle, "libi:chosen");

		uint64_t truth = call(&puppet, "run");
		struct proc_site site = site_of(handle, "libi:chosen");
		REQUIRE_HEX(truth, site.addr);
		ATF_REQUIRE_EQ(PROC_SITE_IFUNC, site.kind);
		ATF_REQUIRE_STREQ("chosen", site.name);
		proc_free(handle);
		target_stop(&puppet);
	}
	struct proc_handle *handle = open_file("libi.so");
	require_unresolved(handle, "libi:chosen");
	REQUIRE_HEX(nm_value("libi.so", "chosen"), site_of(handle, "libi:chosen").resolver_addr);
	proc_free(handle);
}

TEST(pointer_shows_the_choice_only_if_the_program_cannot_change_it)
{
	static const char *const flags[] = { "", "-m32", "-fuse-ld=lld" };
	for (size_t i = 0; i < 2 * COUNT(flags); i++) {
		bool is_const = i % 2 != 0;
		sh("gcc -fPIC %s -shared -o libi.so " FIXTURE("indirect.c"), flags[i / 2]);
		puppet_build(format(LINK "%s -rdynamic -li -DQUALIFIER=%s " FIXTURE("pointers.c"),
				    flags[i / 2], is_const ? "const" : ""));
		struct target puppet = puppet_start("./puppet");
		struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
		uint64_t truth = call(&puppet, "run");
		struct proc_site site = site_of(handle, "libi:chosen");
		REQUIRE_HEX(is_const ? truth : PROC_UNKNOWN, site.addr);
		REQUIRE_HEX(is_const ? 0 : truth, site.presumed_addr);
		proc_free(handle);
		target_stop(&puppet);
	}
}

TEST(interposed_slot_says_nothing_of_an_indirect_function)
{
	sh("gcc -fPIC -shared -o libi.so " FIXTURE("indirect.c"));
	build("pre", "-DDEFINE -Wl,--defsym=chosen=answer");
	puppet_build(LINK "-Wl,-z,now -li -DCALLEE=chosen " FIXTURE("caller.c"));
	struct target puppet = puppet_start("env LD_PRELOAD=./libpre.so ./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	require_unresolved(handle, "libi:chosen");
	proc_free(handle);
}

TEST(static_program_shows_its_choice)
{
	puppet_build("gcc -static -DCALLEE=chosen " FIXTURE("caller.c") " " FIXTURE("indirect.c"));
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	REQUIRE_HEX(target_ask_addr(&puppet, "call %" PRIx64, nm_value("puppet", "run")),
		    site_of(handle, "chosen").addr);
	proc_free(handle);
}
