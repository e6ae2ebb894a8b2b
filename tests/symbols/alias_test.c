/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Which of several names for one address is given. Each case tests one rule, with a loser that all
 * later rules would prefer.
 */
#include "fake_symtab.h"

static int keep_first(void *arg, const GElf_Sym *sym, const char *name)
{
	(void)sym;
	*(char **)arg = format("%s", name);
	return 1;
}

static void require_choice(pid_t pid, int flags, const char *path, uint64_t addr, const char *name)
{
	struct proc_handle *handle = attach(pid, flags);
	REQUIRE_NAME(handle, addr, name);

	GElf_Sym by_addr;
	GElf_Sym by_name;
	REQUIRE_OK(proc_addr2sym(handle, addr, NULL, 0, &by_addr));
	REQUIRE_OK(proc_name2sym(handle, path, name, &by_name, NULL));
	ATF_REQUIRE(memcmp(&by_addr, &by_name, sizeof(by_addr)) == 0);

	char *first = "";
	ATF_REQUIRE_EQ(1, proc_iter_symbyaddr(handle, path, PR_SYMTAB, BIND_ANY | TYPE_ANY,
					      keep_first, &first));
	ATF_REQUIRE_STREQ(name, first);
	proc_free(handle);
}

/* Tries both orders in the table, each with and without an index. */
static void require_wins(struct fake_symbol winner, struct fake_symbol loser)
{
	static unsigned libraries;
	struct target puppet = libraries == 0 ? plain_puppet() : puppet_start("./puppet");
	const struct fake_symbol fakes[] = { winner, loser, winner };
	for (size_t first = 0; first < 2; first++) {
		const char *path = format("contest%u.so", libraries++);
		uint64_t addr = fake_symtab_load(&puppet, path, &fakes[first], 2);
		require_choice(puppet.pid, LAZY, path, addr, winner.name);
		require_choice(puppet.pid, PATTACH_RDONLY, path, addr, winner.name);
		target_ask_addr(&puppet, "dlclose");
	}
	target_stop(&puppet);
}

#define ALIAS(name, info, size) ((struct fake_symbol){ name, info, 0, size })

TEST(function_beats_data_which_beats_untyped)
{
	require_wins(ALIAS("$_zz", LOCAL(FUNC), 16), ALIAS("a", GLOBAL(OBJECT), 8));
	require_wins(ALIAS("$_zz", LOCAL(GNU_IFUNC), 16), ALIAS("a", GLOBAL(OBJECT), 8));
	require_wins(ALIAS("$_zz", LOCAL(OBJECT), 16), ALIAS("a", GLOBAL(NOTYPE), 8));
}

TEST(weak_alias_beats_local_name)
{
	require_wins(ALIAS("_go", WEAK(FUNC), 16), ALIAS("go", LOCAL(FUNC), 8));
}

TEST(weak_and_global_are_equal)
{
	require_wins(ALIAS("go", GLOBAL(FUNC), 8), ALIAS("_go", WEAK(FUNC), 8));
	require_wins(ALIAS("go", WEAK(FUNC), 8), ALIAS("_go", GLOBAL(FUNC), 8));
}

TEST(current_version_beats_obsolete_one)
{
	struct scene scene = scene_with_kinds();
	uint64_t addr = target_ask_addr(&scene.puppet, "dlsym old@KINDS_1");
	REQUIRE_NAME(scene.handle, addr, "current_name");
	REQUIRE_HEX(addr, addr_of(scene.handle, "libkinds", "old"));
	scene_end(&scene);
}

TEST(leading_dollar_loses)
{
	require_wins(ALIAS("__zz", GLOBAL(FUNC), 16), ALIAS("$a", GLOBAL(FUNC), 8));
}

TEST(fewer_leading_underscores_win)
{
	require_wins(ALIAS("_z_z_z_", GLOBAL(FUNC), 16), ALIAS("__a", GLOBAL(FUNC), 8));
	require_wins(ALIAS("_________zzzz", GLOBAL(FUNC), 16),
		     ALIAS("__________a", GLOBAL(FUNC), 8));
}

TEST(smaller_size_wins_unless_it_is_zero)
{
	require_wins(ALIAS("zz", GLOBAL(FUNC), 8), ALIAS("a", GLOBAL(FUNC), 16));
	require_wins(ALIAS("zz", GLOBAL(FUNC), 8), ALIAS("a", GLOBAL(FUNC), 0));
}

TEST(shorter_name_wins)
{
	require_wins(ALIAS("z", GLOBAL(FUNC), 8), ALIAS("aa", GLOBAL(FUNC), 8));
}

TEST(unsigned_byte_order_decides_last)
{
	require_wins(ALIAS("aZ", GLOBAL(FUNC), 8), ALIAS("aa", GLOBAL(FUNC), 8));
	require_wins(ALIAS("zz", GLOBAL(FUNC), 8), ALIAS("\xc3\xa9", GLOBAL(FUNC), 8));
}

static int count_symbol(void *arg, const GElf_Sym *sym, const char *name)
{
	(void)sym;
	(void)name;
	++*(size_t *)arg;
	return 0;
}

static size_t count_functions(struct proc_handle *handle, const char *object, int table)
{
	size_t count = 0;
	REQUIRE_OK(proc_iter_symbyaddr(handle, object, table, BIND_ANY | TYPE_FUNC, count_symbol,
				       &count));
	return count;
}

/* objcopy renames a symbol in .symtab only. Its address, size and type stay those in .dynsym. */
TEST(renamed_symbol_is_not_taken_for_a_duplicate_in_a_large_library)
{
	/* The names add up to over 8 MiB, above which the index does not keep them. */
	const size_t count = 70000;
	const char *old_name = format("fn%0120d", 54321);
	const char *new_name = format("an%0120d", 54321);
	sh("seq -f 'fn%%0120g' %zu | sed 's/.*/.globl &; .type &,@function; &: .skip 2; .size "
	   "&,2/' | "
	   "gcc -shared -nostdlib -Wl,-z,noexecstack -o liblarge.so -x assembler - && "
	   "objcopy --redefine-sym %s=%s liblarge.so",
	   count, old_name, new_name);
	struct scene scene = scene_start("./liblarge.so");
	uint64_t addr = target_ask_addr(&scene.puppet, "dlsym %s", old_name);

	REQUIRE_NAME(scene.handle, addr, new_name);
	REQUIRE_HEX(addr, addr_of(scene.handle, "liblarge", new_name));
	REQUIRE_HEX(addr, addr_of(scene.handle, "liblarge", old_name));
	REQUIRE_HEX(count, count_functions(scene.handle, "liblarge", PR_SYMTAB));
	REQUIRE_HEX(count, count_functions(scene.handle, "liblarge", PR_DYNSYM));
	scene_end(&scene);
}

TEST(glibc_functions_get_their_everyday_names)
{
	static const char *const names[] = { "malloc", "free", "open", "fork", "read", "printf" };
	proc_set_cache_limit(0);
	struct target puppet = plain_puppet();
	const int modes[] = { LAZY, PATTACH_RDONLY };
	for (size_t mode = 0; mode < COUNT(modes); mode++) {
		struct proc_handle *handle = attach(puppet.pid, modes[mode]);
		for (size_t i = 0; i < COUNT(names); i++)
			REQUIRE_NAME(handle, target_ask_addr(&puppet, "dlsym %s", names[i]),
				     names[i]);
		proc_free(handle);
	}
	target_stop(&puppet);
}
