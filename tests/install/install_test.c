/* SPDX-License-Identifier: BSD-2-Clause */
/* Installation, and clients of what is installed. Only one case builds the library again. */
#include "prefix.h"

#define CLIENT	   "\"$FIXTURES/install/client.c\""
#define FILES_ONLY "! -type d -printf '%%P\\n' | sort"

static void require_client_works(void)
{
	const char *name = sh("./client");
	ATF_REQUIRE_STREQ("main", name);
}

TEST_WITH(archive_installs_without_git_and_runs_without_its_source, "timeout", "600")
{
	sh(MAKE "dist ARCHIVE=\"$PWD/dist.tar.gz\" && tar -xf dist.tar.gz");
	sh("! tar -tf dist.tar.gz | grep -E '^[^/]*/(build|\\.git)/'");
	sh("mkdir no-git && ln -s /bin/false no-git/git");
	sh("PATH=\"$PWD/no-git:$PATH\" make -s -j2 -C libproc-*/ install BUILD=build CFLAGS=-O0 "
	   "LDCONFIG=: PREFIX=\"$PWD/prefix\"");
	sh("rm -r libproc-*/");

	use_prefix();
	sh("cc -o client " CLIENT " $(pkg-config --cflags --libs libproc)");
	require_client_works();
	REQUIRE_CONTAINS(sh("env -i prefix/bin/proctool symbols -f client a.out"), "client`main");
}

TEST(each_header_stands_alone_in_c99_and_cxx)
{
	static const char *const compilers[] = { "gcc -std=c99 -xc", "clang -std=c99 -xc",
						 "g++ -std=c++11 -xc++",
						 "clang++ -std=c++17 -xc++" };
	install();
	const char *flags = sh("pkg-config --cflags libproc-compat");
	char *headers = format("%s", sh("cd prefix/include && echo *.h libproc/*.h"));
	REQUIRE_CONTAINS(headers, "libproc/stacks.h");
	for (const char *header; (header = strsep(&headers, " ")) != NULL;) {
		sh("printf '#define Lmid_t long\\n#include <%s>\\n#include <%s>\\n' >alone.c",
		   header, header);
		for (size_t j = 0; j < COUNT(compilers); j++)
			sh("%s " STRICT " -fsyntax-only %s alone.c", compilers[j], flags);
	}
}

TEST(freebsd_link_line_works_with_each_linker)
{
	static const char *const linkers[] = { "bfd", "gold", "lld", "mold" };
	install();
	for (size_t i = 0; i < COUNT(linkers); i++) {
		sh("cc -fuse-ld=%s -std=c99 " STRICT " -Iprefix/include -o client " CLIENT
		   " -Lprefix/lib -lproc -lrtld_db",
		   linkers[i]);
		require_client_works();
	}
	REQUIRE_CONTAINS(sh("readelf -d client"), "[libproc.so.1]");
}

TEST(program_in_the_readme_names_an_address)
{
	install();
	sh("sed -n '/^```c$/,/^```$/{/```/!p}' \"$SOURCE_DIR/README.md\" >name.c");
	sh("cc " STRICT " name.c $(pkg-config --cflags --libs libproc)");

	puppet_build("cc");
	struct target puppet = puppet_start("./puppet");
	uint64_t addr = target_ask_addr(&puppet, "dlsym malloc");
	const char *name = sh("./a.out %d %" PRIx64, puppet.pid, addr + 4);
	ATF_REQUIRE_STREQ("malloc", name);
}

/* The manual's page has a whole program. */
TEST(thread_db_finds_the_service_with_each_linker_and_in_the_archive)
{
	static const char *const linkers[] = { "bfd", "gold", "lld", "mold" };
	install();
	sh("sed -n '/^.Sh EXAMPLES/,/^.Ed/{/^[.A-Z]/!p}' prefix/share/man/man3/libproc_service.3 | "
	   "sed 's/\\\\e/\\\\/' >threads.c");
	puppet_build("cc -pthread");
	struct target puppet = puppet_start("./puppet");
	for (size_t i = 0; i <= COUNT(linkers); i++) {
		if (i == COUNT(linkers))
			sh("rm prefix/lib/libproc_service.so*");
		sh("cc -fuse-ld=%s -Wl,--as-needed " STRICT
		   " threads.c $(pkg-config --cflags --libs libproc-service)",
		   linkers[i % COUNT(linkers)]);
		REQUIRE_CONTAINS(sh("./a.out %d", puppet.pid), format("thread %d is", puppet.pid));
	}
}

TEST(cxx_client_links)
{
	install();
	sh("g++ -o client -xc++ " CLIENT " $(pkg-config --cflags --libs libproc-compat)");
	require_client_works();
}

TEST(client_of_the_static_library_needs_no_shared_libproc)
{
	install();
	sh("rm prefix/lib/*.so* && cc -o client " CLIENT
	   " -lrtld_db $(pkg-config --static --cflags --libs libproc)");
	sh("rm -r prefix");
	require_client_works();
}

TEST(static_library_decodes_if_the_client_links_the_decoder)
{
	install();
	sh("cat >exits.c <<'END'\n"
	   "#include <libproc_ext.h>\n#include <stdio.h>\n"
	   "static int stop(void *arg, const struct proc_exit *exit) { return 1; }\n"
	   "int main(int argc, char **argv) {\n"
	   "struct proc_handle *self = proc_open_file(argv[0], NULL); GElf_Sym sym;\n"
	   "proc_name2sym(self, \"a.out\", \"main\", &sym, NULL);\n"
	   "puts(proc_visit_exits(self, NULL, sym.st_value, stop, NULL) == 1 ? \"found\" : "
	   "proc_errmsg()); }\nEND");
	const char *link = "cc -o exits exits.c $(pkg-config --static --cflags --libs libproc)";
	sh("rm prefix/lib/*.so*");
	REQUIRE_CONTAINS(sh("%s && ./exits", link), "linked without Zydis");
	ATF_REQUIRE_STREQ("found",
			  sh("%s $(pkg-config --variable=decoder_libs libproc) && ./exits", link));
}

TEST(static_client_needs_no_shared_library)
{
	skip_unless_libelf_links_statically();
	install();
	sh("cc -static -o client " CLIENT
	   " -lrtld_db $(pkg-config --static --cflags --libs libproc)");
	sh("rm -r prefix");
	REQUIRE_CONTAINS(sh("readelf -d client"), "no dynamic section");
	require_client_works();
}

TEST(static_library_keeps_its_internal_names_to_itself)
{
	install();
	sh("nm -g --defined-only prefix/lib/libproc.a | awk 'NF == 3 { print $3 }' >names");
	sh("grep -qx proc_attach names");
	const char *strays = sh("sed -E '/^(proc|rd)_/d' names");
	ATF_REQUIRE_STREQ("", strays);
}

TEST(destdir_stages_all_files_and_leaves_no_trace_in_them)
{
	sh(MAKE "install DESTDIR=\"$PWD/stage\" PREFIX=/opt/p LIBDIR=/opt/p/lib64");
	sh("cd stage/opt/p && ls -L bin/proctool lib64/libproc.so lib64/libproc.so.1 "
	   "lib64/libproc.a lib64/librtld_db.so lib64/librtld_db.a include/libproc_compat.h "
	   "share/man/man1/proctool.1 share/man/man3/proc_get_usdt_args.3 "
	   "share/bash-completion/completions/proctool");
	sh("! grep -r stage stage/opt/p/lib64/pkgconfig");
	REQUIRE_CONTAINS(
		sh("PKG_CONFIG_PATH=stage/opt/p/lib64/pkgconfig pkg-config --libs libproc"),
		"-L/opt/p/lib64 -lproc");
	const char *bad_links = sh("find stage -xtype l -o -lname '/*'");
	ATF_REQUIRE_STREQ("", bad_links);
}

TEST(prefix_may_hold_spaces_and_umask_hides_nothing)
{
	sh("umask 077 && " MAKE "install PREFIX=\"$PWD/my prefix\"");
	sh("eval \"set -- $(PKG_CONFIG_PATH='my prefix/lib/pkgconfig' pkg-config --cflags --libs "
	   "libproc)\" && cc -o client " CLIENT " \"$@\"");
	const char *hidden = sh("find 'my prefix' -mindepth 1 ! -perm -o=r");
	ATF_REQUIRE_STREQ("", hidden);
}

TEST(uninstall_removes_our_files_and_no_others)
{
	sh("mkdir -p prefix/lib && touch prefix/lib/libproc2.so");
	install();
	sh(MAKE "uninstall PREFIX=\"$PWD/prefix\"");
	const char *left = sh("find prefix " FILES_ONLY);
	ATF_REQUIRE_STREQ("lib/libproc2.so", left);
}
