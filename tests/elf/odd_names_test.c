/* SPDX-License-Identifier: BSD-2-Clause */
/* Symbols that no compiler would write, and their harmless neighbours. */
#include "support/sample.h"

static const char *shown(const char *raw)
{
	sh("printf '.globl %%s; .type %%s, @function; %%s: ret\\n' %s %s %s | "
	   "gcc -shared -nostdlib -o libodd.so -xassembler -",
	   raw, raw, raw);
	struct proc_handle *handle = proc_open_file("libodd.so", NULL);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	const char *name = name_at(handle, nm_vaddr("libodd.so", raw));
	proc_free(handle);
	REQUIRE_OK(unlink("libodd.so"));
	return name;
}

static void require_raw(const char *raw)
{
	const char *name = shown(raw);
	ATF_REQUIRE_STREQ(raw, name);
}

static void require_as_binutils(const char *raw)
{
	const char *expected = sh("c++filt --no-verbose %s", raw);
	const char *name = shown(raw);
	ATF_REQUIRE(strcmp(expected, raw) != 0);
	ATF_REQUIRE_STREQ(expected, name);
}

TEST(empty_rust_identifier_is_demangled)
{
	require_as_binutils("_RNvC04shop");
}

/* A<A<int, int>, A<int, int>> and so on, in which each level doubles the one before. */
static const char *doubling_type(int levels)
{
	const char *type = "iiE";
	for (int level = 1; level < levels; level++) {
		const char *digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
		int number = level - 1;
		type = format("S_I%sS%.*s%c_E", type, number / 36, "1", digits[number % 36]);
	}
	return format("1AI%s", type);
}

TEST_WITH(pack_expansion_of_an_immense_type_stays_raw, "timeout", "30")
{
	require_raw(format("_Z1fDp%s", doubling_type(60)));
	require_raw(format("_Z1fDTsZcv%sLi0EE", doubling_type(60)));
}

/* c++filt 2.40 crashes on the first two. */
TEST(size_of_a_pack_stays_raw_only_among_the_parameters_of_a_lambda)
{
	require_raw("_ZZ1fIJiEEvvENKUlDTsZT_EE_clEv");
	require_raw("_ZZ1fIJiEEvvENKUlDTsPDpT_EEE_clEv");
	require_as_binutils("_ZZ1fIJiEEvDTsZT_EENKUliE_clEv");
}

TEST(pack_expansion_of_a_large_type_is_demangled)
{
	require_as_binutils(format("_Z1fDp%s", doubling_type(8)));
}

/* The first lookups of a lazy handle scan, and the later ones use the index. */
static void require_found_alike(const char *stored, const char *name, int result)
{
	sh("echo 'static void f(void) {}' | gcc -shared -nostdlib -o libodd.so -xc - && "
	   "objcopy --redefine-sym 'f=%s' libodd.so",
	   stored);
	const struct proc_options options = { .size = sizeof(options), .flags = PATTACH_LAZY };
	struct proc_handle *handle = proc_open_file("libodd.so", &options);
	GElf_Sym sym;
	for (int i = 0; i < 20; i++)
		ATF_REQUIRE_MSG(proc_name2sym(handle, "libodd", name, &sym, NULL) == result,
				"\"%s\" as \"%s\", at lookup %d", stored, name, i);
	proc_free(handle);
	REQUIRE_OK(unlink("libodd.so"));
}

TEST(name_with_at_signs_is_found_with_and_without_an_index)
{
	require_found_alike("f@a@V1", "f@a", 0);
	require_found_alike("f@", "f@", 0);
	require_found_alike("f@V1", "f@V1", ENOENT);
	require_found_alike("f@@V1", "f@", ENOENT);
	require_found_alike("@V1", "", ENOENT);
}
