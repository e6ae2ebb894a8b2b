/* SPDX-License-Identifier: BSD-2-Clause */
/* Types, from objects built with gcc -gctf. */
#include "control/subjects.h"

static struct proc_handle *load(struct target *puppet, const char *path)
{
	puppet_build(CC_64);
	*puppet = puppet_start("./puppet");
	target_ask_addr(puppet, "dlopen %s", path);
	return attach(puppet->pid, PATTACH_RDONLY);
}

#ifdef WITH_CTF

#include <ctf-api.h>

static void require_type(ctf_dict_t *dict, ctf_id_t type, const char *expected)
{
	char name[64] = "";
	ctf_type_name(dict, type, name, sizeof(name));
	ATF_REQUIRE_STREQ(expected, name);
}

TEST(types_and_function_signatures_resolve)
{
	struct target puppet;
	char *path = build_plugin(CC_64 " -gctf", "typed", 1);
	struct proc_handle *handle = load(&puppet, path);
	target_stop(&puppet);
	REQUIRE_OK(unlink(path));

	ctf_dict_t *dict = proc_name2ctf(handle, "libtyped");
	ATF_REQUIRE_MSG(dict != NULL, "%s", proc_errmsg());
	ATF_REQUIRE(dict == proc_name2ctf(handle, "libtyped.so"));
	REQUIRE_COUNT(16, ctf_type_size(dict, ctf_lookup_by_name(dict, "struct point")));

	GElf_Sym sym;
	prsyminfo_t info;
	ctf_funcinfo_t function;
	ctf_id_t args[2];
	REQUIRE_OK(proc_name2sym(handle, "libtyped", "typed", &sym, &info));
	REQUIRE_OK(ctf_func_info(dict, info.prs_id, &function));
	REQUIRE_OK(ctf_func_args(dict, info.prs_id, 2, args));
	REQUIRE_COUNT(2, function.ctc_argc);
	require_type(dict, function.ctc_return, "int");
	require_type(dict, args[0], "const struct point *");

	REQUIRE_OK(proc_name2sym(handle, "libtyped", "origin", &sym, &info));
	require_type(dict, ctf_lookup_by_symbol(dict, info.prs_id), "struct point");
	REQUIRE_FAILS(proc_name2ctf(handle, "a.out"), NULL, ENOENT, "-gctf");
	proc_free(handle);
}

TEST(static_program_has_types)
{
	sh("echo 'struct point { int x, y, z; } p; int main(void) { return p.x; }' | "
	   "gcc -gctf -static -xc -o typed -");
	struct proc_handle *handle = create("./typed");
	ctf_dict_t *dict = proc_name2ctf(handle, "a.out");
	ATF_REQUIRE_MSG(dict != NULL, "%s", proc_errmsg());
	REQUIRE_COUNT(12, ctf_type_size(dict, ctf_lookup_by_name(dict, "struct point")));
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

TEST(conflicting_types_leave_the_shared_ones)
{
	sh("echo 'struct odd { int a; } a; struct even { long n; } e; int main(void) {}' > a.c && "
	   "echo 'struct odd { char b; } b;' > b.c && gcc -gctf -o typed a.c b.c");
	struct proc_handle *handle = proc_open_file("typed", NULL);
	ctf_dict_t *dict = proc_name2ctf(handle, "typed");
	ATF_REQUIRE_MSG(dict != NULL, "%s", proc_errmsg());
	REQUIRE_COUNT(8, ctf_type_size(dict, ctf_lookup_by_name(dict, "struct even")));
	proc_free(handle);
}

TEST(damaged_types_are_refused)
{
	/* The last has an archive's magic number, and counts and offsets that lead far away. */
	static const char *const contents[] = {
		"printf x", "seq 100", "printf '\\353\\076\\142\\327\\244\\362\\107\\213'; seq 100"
	};
	char *path = build_plugin(CC_64, "plain", 1);
	for (size_t i = 0; i < COUNT(contents); i++) {
		sh("{ %s; } > junk && objcopy --add-section .ctf=junk %s bad%zu.so", contents[i],
		   path, i);
		struct proc_handle *handle = proc_open_file(format("bad%zu.so", i), NULL);
		REQUIRE_FAILS(proc_name2ctf(handle, "bad"), NULL, ENOEXEC, "CTF data");
		proc_free(handle);
	}
}

#else

TEST(build_without_ctf_says_so)
{
	struct target puppet;
	struct proc_handle *handle = load(&puppet, build_plugin(CC_64 " -gctf", "typed", 1));
	REQUIRE_FAILS(proc_name2ctf(handle, "libtyped"), NULL, ENOTSUP, "WITH_CTF=no");
	proc_free(handle);
	target_stop(&puppet);
}

#endif
