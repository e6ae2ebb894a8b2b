/* SPDX-License-Identifier: BSD-2-Clause */
/* What libdtrace needs of the installed headers and libraries. */
#include "prefix.h"

#define COMPAT_FLAGS " $(pkg-config --cflags libproc-compat) "

static const char *const compilers[] = { "gcc -std=c99 -xc", "clang -std=c99 -xc",
					 "g++ -std=c++11 -xc++", "clang++ -std=c++17 -xc++" };

static void require_compiles(const char *source)
{
	sh("printf '%s' >source", source);
	for (size_t i = 0; i < COUNT(compilers); i++) {
		sh("%s " STRICT COMPAT_FLAGS "-fsyntax-only -D_GNU_SOURCE source", compilers[i]);
		sh("%s " STRICT COMPAT_FLAGS "-fsyntax-only -U_GNU_SOURCE source", compilers[i]);
	}
}

#define LOADER_HEADERS "#include <dlfcn.h>\n#include <link.h>\n"
#define DECLARATION    "#include <libproc.h>\nint f(struct ps_prochandle *, Lmid_t *);\n"
#define DEFINITION                                                                                 \
	"#include <libproc_compat.h>\n"                                                            \
	"int f(struct ps_prochandle *P, Lmid_t *id) { return Plmid(P, 0, id) + "                   \
	"Pxlookup_by_name(P, *id, PR_OBJ_EVERY, \"f\", NULL, NULL) + LM_ID_BASE; }\n"

TEST(libproc_h_has_the_solaris_types_in_any_order_of_headers)
{
	install();
	require_compiles(DECLARATION DEFINITION);
	require_compiles(LOADER_HEADERS DECLARATION DEFINITION);
	require_compiles(DECLARATION LOADER_HEADERS DEFINITION);
	require_compiles(DECLARATION DEFINITION LOADER_HEADERS);
}

TEST(consumer_may_define_the_solaris_types_itself)
{
	install();
	require_compiles("#define Lmid_t int\n#define ps_prochandle proc_handle\n"
			 "#define PR_RLC 0x0001\n" DECLARATION DEFINITION);
	require_compiles(LOADER_HEADERS "#define Lmid_t unsigned long\n" DECLARATION DEFINITION);
	require_compiles(
		"#include <libproc_compat.h>\n#define Lmid_t int\n" DECLARATION DEFINITION);
}

TEST(plain_flags_leave_the_solaris_names_free)
{
	install();
	sh("printf '#include <libproc_ext.h>\\nchar Lmid_t, ps_prochandle, proc_handle, PR_RLC;' | "
	   "gcc " STRICT " $(pkg-config --cflags libproc) -fsyntax-only -xc -");
}

#ifdef WITH_CTF

#define SHARED_LIBPROC " $(pkg-config --libs libproc)"
#define STATIC_LIBPROC " $(pkg-config --static --libs libproc | sed s/-lproc/-l:libproc.a/)"
#define SUN_SOURCE     " -I. \"$FIXTURES/install/sun_libctf.c\" "

/* Builds and runs types_client.c, and returns what it says. */
static char *run_client(const char *compiler, const char *rest)
{
	return sh("%s -gctf " STRICT COMPAT_FLAGS "-o client \"$FIXTURES/install/types_client.c\" "
		  "-xnone %s && ./client",
		  compiler, rest);
}

#define REQUIRE_SAYS(expected, compiler, rest)                                                     \
	do {                                                                                       \
		const char *said = run_client(compiler, rest);                                     \
		ATF_REQUIRE_STREQ(expected, said);                                                 \
	} while (0)

/* Has the stand-in for Sun's libctf define those functions of GNU's that match. */
static void choose_names(const char *pattern)
{
	sh("nm -DP --defined-only $(gcc -print-file-name=libctf-nobfd.so) | "
	   "sed -n 's/^\\(%s\\)@.*/OWN(\\1)/p' | sort -u | grep . >names",
	   pattern);
}

TEST(hosts_functions_with_libctfs_names_are_never_called)
{
	install();
	choose_names("ctf_[a-z0-9_]*");
	sh("gcc -shared -fPIC -o prefix/lib/libsun.so" SUN_SOURCE);
	REQUIRE_SAYS("types", "gcc -rdynamic", SUN_SOURCE SHARED_LIBPROC);
	REQUIRE_SAYS("types", "gcc -rdynamic", SUN_SOURCE STATIC_LIBPROC);
	REQUIRE_SAYS("types", "gcc -Lprefix/lib -Wl,--no-as-needed", "-lsun" SHARED_LIBPROC);
	REQUIRE_SAYS("types", "gcc -Lprefix/lib -Wl,--no-as-needed", "-lsun" STATIC_LIBPROC);
	REQUIRE_SAYS("types", "gcc -Wl,--no-as-needed", SHARED_LIBPROC " -lsun");
}

/* GNU libctf calls this one from ctf_bufopen(). */
TEST(shared_gnu_libctf_does_not_lead_us_into_the_hosts_function)
{
	install();
	choose_names("ctf_setmodel");
	REQUIRE_SAYS("12", "gcc -DGNU -rdynamic", SUN_SOURCE SHARED_LIBPROC " -lctf-nobfd");
	choose_names("ctf_version");
	REQUIRE_SAYS("12", "gcc -DGNU -rdynamic", SUN_SOURCE SHARED_LIBPROC " -lctf-nobfd");
}

TEST(program_with_gnu_libctf_uses_the_dictionary)
{
	install();
	REQUIRE_SAYS("12", "gcc -DGNU", SHARED_LIBPROC " -lctf-nobfd");
	REQUIRE_SAYS("12", "gcc -DGNU", SHARED_LIBPROC " -lctf");
	REQUIRE_SAYS("12", "gcc -DGNU", STATIC_LIBPROC);
}

TEST(static_program_may_hold_either_libctf)
{
	skip_unless_libelf_links_statically();
	install();
	choose_names("ctf_[a-z0-9_]*");
	REQUIRE_SAYS("types", "gcc -static", SUN_SOURCE STATIC_LIBPROC);
	REQUIRE_SAYS("12", "gcc -DGNU -static", STATIC_LIBPROC);
}

/* Only that copy is sure to lay a dictionary out as the program's calls expect. */
TEST(dictionary_comes_from_the_programs_own_gnu_libctf)
{
	install();
	run_client("gcc -DGNU", SHARED_LIBPROC " -lctf-nobfd");
	REQUIRE_CONTAINS(sh("proctool trace -c libctf-nobfd:ctf_bufopen -- ./client 2>&1"),
			 " 1  libctf-nobfd");
}

TEST(static_library_can_go_into_a_shared_one)
{
	install();
	sh("gcc -shared -Wl,-z,text,-z,defs -u proc_name2ctf -o libwhole.so" STATIC_LIBPROC);
	const char *names = sh("nm -D libwhole.so | awk '/ctf_|name2ctf/ { print $NF }'");
	ATF_REQUIRE_STREQ("proc_name2ctf", names);
}

/* Only gcc writes CTF, and only for C, so the others get the types from an object of gcc's. */
TEST(pname_to_ctf_gives_null_to_a_program_for_suns_libctf)
{
	install();
	sh("echo 'struct triple { int members[3]; } other;' | gcc -gctf -c -xc - -o types.o");
	static const char *const cases[][2] = { { "SUN", "no types" },
						{ "GNU", "12" },
						{ "NEITHER", "types" } };
	for (size_t i = 0; i < COUNT(compilers) * COUNT(cases); i++) {
		const char *const *flavor = cases[i % COUNT(cases)];
		const char *said =
			sh("%s -D%s -D_GNU_SOURCE " STRICT COMPAT_FLAGS
			   "\"$FIXTURES/install/types_client.c\" -xnone types.o" SHARED_LIBPROC
			   " -lctf-nobfd && ./a.out",
			   compilers[i / COUNT(cases)], flavor[0]);
		ATF_REQUIRE_STREQ(flavor[1], said);
	}
}

#endif
