/* SPDX-License-Identifier: BSD-2-Clause */
/* Which functions a name or a glob means. */
#include "probe/sites.h"

TEST(function_lies_where_dlsym_and_objdump_say)
{
	static const char *const builds[] = { "gcc", "gcc -no-pie", "gcc -m32",
					      "clang -fuse-ld=lld", "musl-gcc" };
	for (size_t i = 0; i < COUNT(builds); i++) {
		puppet_build(builds[i]);
		struct target puppet = puppet_start("./puppet");
		struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);

		struct proc_site site = site_of(handle, "a.out:puppet_static");
		REQUIRE_HEX(target_ask_addr(&puppet, "own puppet_static"), site.addr);
		REQUIRE_HEX(
			hex_from("objdump -dF puppet | "
				 "sed -n 's/.*<puppet_static> (File Offset: \\(.*\\)):$/\\1/p'"),
			site.file_offset);
		ATF_REQUIRE_EQ(PROC_SITE_FUNCTION, site.kind);
		ATF_REQUIRE(!site.is_return && site.no_return == NULL);
		sh("cmp puppet '%s'", site.path);

		site = site_of(handle, "libc:getppid:return");
		REQUIRE_HEX(target_ask_addr(&puppet, "dlsym getppid"), site.addr);
		ATF_REQUIRE_STREQ("getppid", site.name);
		ATF_REQUIRE(site.is_return);
		proc_free(handle);
		target_stop(&puppet);
	}
}

TEST(aliases_come_once_under_the_best_name_that_matched)
{
	struct proc_handle *handle = open_file("/bin/true");
	struct proc_site site = site_of(handle, "libc:malloc");
	ATF_REQUIRE_STREQ("malloc", site_at(sites_of(handle, "libc:*malloc"), site.addr)->name);
	ATF_REQUIRE_STREQ("__libc_malloc",
			  site_at(sites_of(handle, "libc:__*malloc"), site.addr)->name);
	proc_free(handle);
}

TEST(static_functions_of_one_name_are_all_found)
{
	sh("for n in one two; do gcc -c -fPIE -DGETTER=$n -o $n.o " FIXTURE("namesake.c") "; done");
	puppet_build("gcc -rdynamic one.o two.o");
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);

	struct sites sites = sites_of(handle, "puppet:twin");
	ATF_REQUIRE_EQ(2, sites.count);
	ATF_REQUIRE(site_at(sites,
			    target_ask_addr(&puppet, "call %s", target_ask(&puppet, "dlsym one"))));
	ATF_REQUIRE(site_at(sites,
			    target_ask_addr(&puppet, "call %s", target_ask(&puppet, "dlsym two"))));
	proc_free(handle);
}

TEST(cxx_names_match_with_and_without_parameters)
{
	static const char *const cases[][2] = {
		{ "_ZN3geo4drawEc", "geo::draw(char)" },
		{ "geo::draw(char)", "geo::draw(char)" },
		{ "geo::draw(char*)", "geo::draw(char*)" },
		{ "geo::draw(char **):return", "geo::draw(char**)" },
		{ "geo::draw(char,int)", "geo::draw(char, int)" },
		{ "geo::draw(char, *)", "geo::draw(char, int)" },
		{ "geo::draw(void (*)(int))", "geo::draw(void (*)(int))" },
		{ "geo::draw(int (&) [3])", "geo::draw(int (&) [3])" },
		{ "geo::Vec::operator*", "geo::Vec::operator*(int) const" },
		{ "*::operator*", "geo::Vec::operator*(int) const" },
		{ "geo::Vec::operator*=", "geo::Vec::operator*=(int)" },
		{ "geo::Vec::operator[]", "geo::Vec::operator[](int) const" },
		{ "geo::Vec::operator()", "geo::Vec::operator()(int) const" },
		{ "geo::Vec::operator<", "geo::Vec::operator<(geo::Vec const&) const" },
		{ "geo::Vec::operator[+]", "geo::Vec::operator+(int) const" },
		{ "geo::Vec::label", "geo::Vec::label[abi:cxx11]() const" },
		{ "geo::Vec::label[abi:cxx11]() const", "geo::Vec::label[abi:cxx11]() const" },
		{ "geo::same<int*>", "int* geo::same<int*>(int*)" },
		{ "geo::same<int>(int)", "int geo::same<int>(int)" },
		{ "int geo::same<int>(int)", "int geo::same<int>(int)" },
		{ "geo::same(int)", "int geo::same<int>(int)" },
		{ "geo::Box::put", "geo::Box<geo::Box<int> >::put(geo::Box<geo::Box<int> >)" },
		{ "geo::Box::put(geo::Box<geo::Box<int>>)",
		  "geo::Box<geo::Box<int> >::put(geo::Box<geo::Box<int> >)" },
		{ "geo::Box::operator<<", "geo::Box<geo::Box<int> >::operator<<(geo::Box<int>)" },
		{ "geo::secret", "geo::(anonymous namespace)::secret()" },
	};
	for (int debug = 0; debug <= 2; debug += 2) {
		sh("g++ -g%d -shared -fPIC -o libgeo.so " FIXTURE("shapes.cc"), debug);
		struct proc_handle *handle = open_file("libgeo.so");
		for (size_t i = 0; i < COUNT(cases); i++)
			ATF_REQUIRE_STREQ(cases[i][1],
					  names_of(handle, format("libgeo:%s", cases[i][0])));

		REQUIRE_HEX(nm_value("libgeo.so", "_ZN3geo4drawEPc"),
			    site_of(handle, "libgeo:geo::draw(char*)").addr);
		ATF_REQUIRE_EQ(6, sites_of(handle, "libgeo:geo::draw").count);
		ATF_REQUIRE_EQ(6, sites_of(handle, "libgeo:geo::draw(*)").count);
		ATF_REQUIRE_EQ(6, sites_of(handle, "libgeo:geo::Vec::operator?*").count);
		ATF_REQUIRE_EQ(7, sites_of(handle, "libgeo:geo::Vec::*").count);
		ATF_REQUIRE_EQ(3, sites_of(handle, "libgeo:geo::same").count);
		REQUIRE_CONTAINS(refusal(handle, NULL, "libgeo:draw", ENOENT), "mean geo::draw?");
		REQUIRE_CONTAINS(refusal(handle, NULL, "libgeo:geo::same<int>(long)", ENOENT),
				 "geo::same<int>(int)");
		proc_free(handle);
		sh("rm libgeo.so");
	}
}

TEST(rust_paths_match_in_both_manglings)
{
	static const char *const flags[] = { "", "-C symbol-mangling-version=v0" };
	for (size_t i = 0; i < COUNT(flags); i++) {
		sh("rustc --crate-type lib --emit obj %s " FIXTURE(
			   "mill.rs") " && gcc -shared -o mill%zu.so mill.o",
		   flags[i], i);
		const char *file = format("mill%zu.so", i);
		struct proc_handle *handle = open_file(file);
		REQUIRE_HEX(nm_value(file, ".*grind.*"),
			    site_of(handle, "a.out:mill::tools::grind").addr);
		REQUIRE_HEX(nm_value(file, ".*grind.*"),
			    site_of(handle, "a.out:mill::*::grind").addr);
		REQUIRE_HEX(nm_value(file, ".*turn.*"),
			    site_of(handle, "a.out:mill::tools::Wheel::turn").addr);
		REQUIRE_HEX(
			nm_value(file, ".*Drop.*"),
			site_of(handle, "a.out:<mill::tools::Wheel as core::ops::drop::Drop>::drop")
				.addr);
		REQUIRE_HEX(nm_value(file, ".*weigh.*"),
			    site_of(handle, "a.out:mill::tools::Sack::weigh").addr);
		proc_free(handle);
	}
}

TEST(go_names_match_and_have_no_return)
{
	sh("GOCACHE=$PWD/cache go build -o hello " FIXTURE("hello.go"));
	struct proc_handle *handle = open_file("hello");
	struct proc_site site = site_of(handle, "main.(*T).Get");
	REQUIRE_HEX(nm_value("hello", "main...T..Get"), site.addr);
	REQUIRE_CONTAINS(site.no_return, "Go");

	site = site_of(handle, "main.cold");
	REQUIRE_HEX(nm_value("hello", "main.cold"), site.addr);
	ATF_REQUIRE_EQ(PROC_SITE_FUNCTION, site.kind);
	proc_free(handle);
}

TEST(module_globs_match_names_and_paths)
{
	sh("for n in a1 a2 b1; do gcc -shared -fPIC -DDEFINE -o lib$n.so " FIXTURE(
		"answer.c") "; done");
	puppet_build("gcc");
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	target_ask_addr(&puppet, "dlopen ./liba1.so");
	uint64_t first = target_ask_addr(&puppet, "dlsym answer");
	target_ask_addr(&puppet, "dlopen ./liba2.so");
	target_ask_addr(&puppet, "dlopen ./libb1.so");

	ATF_REQUIRE_EQ(3, sites_of(handle, "answer").count);
	ATF_REQUIRE_EQ(2, sites_of(handle, "liba*:answer").count);
	ATF_REQUIRE_EQ(2, sites_of(handle, "lib[[:alpha:]]1:ans?er").count);
	ATF_REQUIRE_EQ(1, sites_of(handle, "/*/libb1.so:answer").count);
	REQUIRE_HEX(first, site_of(handle, "liba:answer").addr);
	ATF_REQUIRE(site_of(handle, "[vdso]:__vdso_getcpu").path == NULL);

	target_ask_addr(&puppet, "dlclose");
	ATF_REQUIRE_EQ(2, sites_of(handle, "answer").count);
	proc_free(handle);
}

static int count_and_stop(void *arg, const struct proc_site *site)
{
	(void)site;
	return ++*(int *)arg == 2 ? -7 : 0;
}

TEST(only_narrows_the_search_and_a_visitor_ends_it)
{
	struct proc_handle *handle = open_file("/bin/true");
	struct proc_resolve_options options = { .size = sizeof(options),
						.only = proc_find_object(handle, "libc") };
	int calls = 0;
	ATF_REQUIRE_EQ(-7, proc_resolve(handle, "get*", &options, count_and_stop, &calls));
	ATF_REQUIRE_EQ(2, calls);

	refusal(handle, &options, "ld-linux:*", ENXIO);
	ATF_REQUIRE(strstr(refusal(handle, &options, "mallco", ENOENT), "mean") == NULL);
	options.only = proc_find_object(handle, "a.out");
	refusal(handle, &options, "getppid", ENOENT);
	proc_free(handle);
}

TEST(plt_stubs_lie_where_objdump_says)
{
	static const char *const builds[] = { "gcc", "gcc -fcf-protection -Wl,-z,ibtplt,-z,now",
					      "gcc -m32" };
	for (size_t i = 0; i < COUNT(builds); i++) {
		sh("rm -f puppet");
		puppet_build(builds[i]);
		struct proc_handle *handle = open_file("puppet");
		struct proc_site site = site_of(handle, "a.out:fgets@plt");
		REQUIRE_HEX(hex_from("objdump -d puppet | sed -n 's/ <fgets@plt>:$//p'"),
			    site.addr);
		ATF_REQUIRE_EQ(PROC_SITE_PLT, site.kind);
		ATF_REQUIRE_STREQ("dlmopen@plt; dlopen@plt", names_of(handle, "a.out:dl*open@plt"));
		refusal(handle, NULL, "a.out:fget*", ENOENT);
		REQUIRE_CONTAINS(refusal(handle, NULL, "a.out:fgetz@plt", ENOENT),
				 "mean fgets@plt");
		proc_free(handle);
	}
}

TEST(only_code_is_a_site)
{
	sh("gcc -shared -Wl,-z,noseparate-code -o labels.so " FIXTURE("labels.s"));
	struct proc_handle *handle = open_file("labels.so");
	REQUIRE_HEX(nm_value("labels.so", "untyped"), site_of(handle, "a.out:untyped").addr);
	refusal(handle, NULL, "a.out:unty*", ENOENT);
	refusal(handle, NULL, "a.out:not_code", ENOENT);
	ATF_REQUIRE(site_at(sites_of(handle, "a.out:*"), nm_value("labels.so", "not_code")) ==
		    NULL);
	ATF_REQUIRE(site_of(handle, "a.out:outer").no_return == NULL);
	REQUIRE_CONTAINS(site_of(handle, "a.out:inner").no_return, "inside another");
	proc_free(handle);
}

TEST(functions_that_return_oddly_say_so)
{
	puppet_build("gcc");
	struct proc_handle *handle = open_file("puppet");
	static const char *const odd[] = {
		"libc:_setjmp",	     "libc:__sigsetjmp",
		"libc:vfork",	     "libc:__vfork",
		"libc:getcontext",   "libc:swapcontext",
		"libc:__restore_rt", "a.out:_start",
		"ld-linux:_start",   "ld-linux:_dl_runtime_resolve_xsave"
	};
	for (size_t i = 0; i < COUNT(odd); i++)
		ATF_REQUIRE_MSG(site_of(handle, odd[i]).no_return != NULL, "%s", odd[i]);
	static const char *const plain[] = { "libc:malloc", "libc:fork", "libc:read",
					     "a.out:main" };
	for (size_t i = 0; i < COUNT(plain); i++)
		ATF_REQUIRE_MSG(site_of(handle, plain[i]).no_return == NULL, "%s", plain[i]);
	proc_free(handle);
}

static int compare_words(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

TEST(every_site_in_libc_starts_an_instruction)
{
	puppet_build("gcc");
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	const struct proc_object *libc = proc_find_object(handle, "libc");

	static uint64_t starts[1 << 20];
	size_t count = 0;
	char *at =
		sh("objdump -d --no-show-raw-insn '%s' | sed -n 's/^ *\\([0-9a-f]*\\):\t.*/\\1/p'",
		   libc->path);
	while (*at != '\0' && count < COUNT(starts))
		starts[count++] = strtoull(at, &at, 16) + libc->bias;

	/* The second glob also takes every inlined place that libc6-dbg knows. */
	struct sites functions = sites_of(handle, "libc:*");
	struct sites all = sites_of(handle, "libc:?*");
	ATF_REQUIRE(functions.count > 2000 && all.count > functions.count + 2000);
	for (size_t i = 0; i < functions.count; i++)
		ATF_REQUIRE(functions.at[i].kind != PROC_SITE_INLINE &&
			    !strstr(functions.at[i].name, ".cold"));
	for (const struct proc_site *site = all.at; site < all.at + all.count; site++) {
		if (site->kind == PROC_SITE_UNRESOLVED || site->object != libc)
			continue;
		ATF_REQUIRE_MSG(bsearch(&site->addr, starts, count, sizeof(*starts), compare_words),
				"%s at %#" PRIx64, site->name, site->addr - libc->bias);
		ATF_REQUIRE(site == all.at || site[-1].addr != site->addr);
	}
	proc_free(handle);
}
