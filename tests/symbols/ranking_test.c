/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Names are read at the first question about an address, long after the attach. The library here is
 * large enough for that, and for the coarse index of a lazy handle. nm says what it holds.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "scene.h"

#define FUNCTIONS 6000
#define THREADS	  4

/*
 * Each function is the best name of its address. Every second has an alias that is exported too,
 * every third a local one, and every fifth a longer one, which also covers the gap after it.
 */
static const char generator[] =
	"function def(name, binding, size) { print \".\" binding, name; "
	"print \".type\", name \",@function; .size\", name \",\" size \";\", name \":\" } "
	"{ n = sprintf(\"%080d\", $1); "
	"if ($1 % 2 == 0) def(\"_alias\" n, \"weak\", 4); "
	"if ($1 % 5 == 0) def(\"wide\" n, \"globl\", 8); "
	"def(\"fn\" n, \"globl\", 4); "
	"if ($1 % 3 == 0) def(\"a\" n, \"local\", 4); "
	"print \".skip 8\" }";

struct function {
	uint64_t addr;
	const char *name;
	const char *wide_name; /* or NULL */
};

struct library {
	struct target puppet;
	struct proc_handle *handle;
	struct function functions[FUNCTIONS];
	atomic_uint seeds;
	size_t questions; /* for each thread */
	pthread_barrier_t start;
};

static struct library library;

static const char *numbered(const char *prefix, size_t number)
{
	return format("%s%080zu", prefix, number);
}

/* `objcopy_options` change .symtab only. */
static void library_load(const char *objcopy_options)
{
	proc_set_cache_limit(0);
	sh("seq 0 %d | awk '%s' | gcc -shared -nostdlib -Wl,-z,noexecstack -o libmany.so "
	   "-x assembler - && objcopy %s libmany.so",
	   FUNCTIONS - 1, generator, objcopy_options);
	library.puppet = plain_puppet();
	target_ask_addr(&library.puppet, "dlopen ./libmany.so");

	char *rest =
		sh("nm -D --defined-only libmany.so | awk '$3 ~ /^(fn|wide)/ { print $1, $3 }'");
	for (char *line; (line = strsep(&rest, "\n")) != NULL && line[0] != '\0';) {
		uint64_t vaddr = strtoull(strsep(&line, " "), NULL, 16);
		size_t number = strtoul(line + strcspn(line, "0"), NULL, 10);
		ATF_REQUIRE(number < FUNCTIONS);
		struct function *function = &library.functions[number];
		function->addr = vaddr;
		*(line[0] == 'f' ? &function->name : &function->wide_name) = line;
	}
	uint64_t bias = target_ask_addr(&library.puppet, "dlsym %s", library.functions[0].name) -
			library.functions[0].addr;
	for (size_t i = 0; i < FUNCTIONS; i++)
		library.functions[i].addr += bias;
}

/* A NULL name is a miss. */
static void require_answer(uint64_t addr, const char *expected)
{
	char name[128] = "";
	GElf_Sym sym;
	int result = proc_addr2sym(library.handle, addr, name, sizeof(name), &sym);
	ATF_REQUIRE_EQ(expected != NULL ? 0 : ENOENT, result);
	ATF_REQUIRE_STREQ(expected != NULL ? expected : "", name);
}

/* It asks about no gap, since that soon makes a lazy handle sort. */
static void require_function(size_t number)
{
	const struct function *function = &library.functions[number];
	if (function->wide_name != NULL)
		require_answer(function->addr + 4, function->wide_name);
	require_answer(function->addr + 3, function->name);
}

static void require_everything(void)
{
	for (size_t i = 0; i < FUNCTIONS; i++) {
		require_answer(library.functions[i].addr + 7, library.functions[i].wide_name);
		require_function(i);
	}
}

/* The threads keep to a few hundred neighbours, so that they meet. */
static void *ask_at_random(void *arg)
{
	uint64_t random = library.seeds++;
	pthread_barrier_wait(&library.start);
	for (size_t i = 0; i < library.questions; i++)
		require_function(next_random(&random) % (2 * library.questions));
	return arg;
}

static void race(int flags, size_t questions)
{
	library.handle = attach(library.puppet.pid, flags);
	library.questions = questions;
	pthread_t threads[THREADS];
	pthread_barrier_init(&library.start, NULL, THREADS);
	for (size_t i = 0; i < THREADS; i++)
		ATF_REQUIRE(pthread_create(&threads[i], NULL, ask_at_random, NULL) == 0);
	for (size_t i = 0; i < THREADS; i++)
		ATF_REQUIRE(pthread_join(threads[i], NULL) == 0);
	pthread_barrier_destroy(&library.start);
	proc_free(library.handle);
}

static void race_in_every_way(void)
{
	for (size_t questions = 10; questions <= 640; questions *= 2) {
		race(PATTACH_RDONLY, questions);
		race(LAZY, questions);
	}
	target_stop(&library.puppet);
}

TEST(threads_may_race_to_rank_aliases)
{
	library_load("");
	race_in_every_way();
}

TEST(threads_may_race_to_find_that_a_symbol_was_renamed)
{
	library_load(format("--redefine-sym %s=%s", numbered("fn", 7), numbered("an", 7)));
	library.functions[7].name = numbered("an", 7);
	race_in_every_way();
}

static int count_symbol(void *count, const GElf_Sym *sym, const char *name)
{
	(void)sym, (void)name;
	++*(size_t *)count;
	return 0;
}

static void require_counts(void)
{
	static const char *const options[] = { [PR_SYMTAB] = "", [PR_DYNSYM] = "-D" };
	for (int table = PR_SYMTAB; table <= PR_DYNSYM; table++) {
		size_t count = 0;
		REQUIRE_OK(proc_iter_symbyaddr(library.handle, "libmany", table,
					       BIND_ANY | TYPE_FUNC, count_symbol, &count));
		ATF_REQUIRE_STREQ(sh("nm %s libmany.so | grep -c ' [TtW] '", options[table]),
				  format("%zu", count));
	}
}

static void require_everything_after(const char *objcopy_options)
{
	library_load(objcopy_options);
	library.handle = attach(library.puppet.pid, PATTACH_RDONLY);
	require_everything();
	require_counts();
	proc_free(library.handle);
	target_stop(&library.puppet);
}

TEST(a_few_symbols_that_only_dynsym_has_are_found)
{
	require_everything_after(format("-N %s -N %s -N %s", numbered("fn", 7),
					numbered("wide", 3005), numbered("fn", FUNCTIONS - 1)));
}

TEST(many_symbols_that_only_dynsym_has_are_found)
{
	require_everything_after("-w -N 'fn*1' -N 'wide*5'");
}

/* The name in .dynsym then shares an entry with a local alias, which turns out to differ. */
TEST(local_alias_is_not_taken_for_a_duplicate)
{
	require_everything_after(format("-N %s", numbered("fn", 3)));
}

TEST(names_are_first_read_after_the_target_and_its_file_have_gone)
{
	const int modes[] = { PATTACH_RDONLY, LAZY };
	for (size_t mode = 0; mode < COUNT(modes); mode++) {
		library_load("");
		library.handle = attach(library.puppet.pid, modes[mode]);
		target_stop(&library.puppet);
		sh("rm libmany.so");
		for (size_t i = 0; i < 40; i++)
			require_function(i * 101);
		require_everything();
		proc_free(library.handle);
	}
}

/* Attaches, asks about the first `known` functions, and has `command` change the file. */
static void change_after_questions(int flags, size_t known, const char *command)
{
	library_load("");
	library.handle = attach(library.puppet.pid, flags);
	for (size_t i = 0; i < known; i++)
		require_function(i);
	target_stop(&library.puppet);
	sh("%s", command);
	for (size_t i = known; i < FUNCTIONS; i += 37)
		require_answer(library.functions[i].addr, NULL);
	REQUIRE_CONTAINS(proc_errmsg(), "has changed");
}

TEST(rewritten_file_gives_no_new_name_and_takes_no_old_one)
{
	static const char *const commands[] = {
		"sed s/fn0/no0/g libmany.so >other && cat other >libmany.so && touch -d @1 "
		"libmany.so",
		"truncate -s 4096 libmany.so",
	};
	for (size_t i = 0; i < COUNT(commands); i++) {
		change_after_questions(PATTACH_RDONLY, 10, commands[i]);
		for (size_t known = 0; known < 10; known++)
			require_function(known);
		proc_free(library.handle);

		change_after_questions(LAZY, 10, commands[i]);
		proc_free(library.handle);
	}
}

/* An address with one symbol needs no read once the strings are there, however many reads failed.
 */
TEST(failed_reads_cost_no_name_that_is_in_memory)
{
	sh("seq 3000 | sed 's/.*/.type f&,@function; .size f&,1; f&: .skip 1/; "
	   "1,100s/^.type \\(f[0-9]*\\)/.globl \\1; &/' | "
	   "gcc -shared -nostdlib -Wl,-z,noexecstack -o libfew.so -x assembler -");
	struct scene scene = scene_start("./libfew.so");
	uint64_t start = target_ask_addr(&scene.puppet, "dlsym f1");
	for (size_t i = 200; i < 205; i++)
		REQUIRE_NAME(scene.handle, start + i, format("f%zu", i + 1));

	target_stop(&scene.puppet);
	sh("touch -d @1 libfew.so");
	for (size_t i = 0; i < 100; i++) {
		ATF_REQUIRE_STREQ("", name_at(scene.handle, start + i));
		REQUIRE_NAME(scene.handle, start + 1000 + i, format("f%zu", 1000 + i + 1));
	}
	proc_free(scene.handle);
}

TEST(small_library_keeps_all_its_names_when_it_is_rewritten)
{
	sh("seq 500 | sed 's/.*/.globl f&; .type f&,@function; .size f&,1; f&: .skip 1/' | "
	   "gcc -shared -nostdlib -Wl,-z,noexecstack -o libfew.so -x assembler -");
	struct scene scene = scene_start("./libfew.so");
	uint64_t start = target_ask_addr(&scene.puppet, "dlsym f1");
	target_stop(&scene.puppet);
	sh("truncate -s 0 libfew.so");
	for (size_t i = 0; i < 500; i++)
		REQUIRE_NAME(scene.handle, start + i, format("f%zu", i + 1));
	proc_free(scene.handle);
}

/* So many are ranked at the attach, unlike the symbols around them. */
TEST(each_of_hundreds_of_nested_aliases_names_its_own_last_byte)
{
	const size_t count = 300;
	sh("seq %zu | sed 's/.*/.globl size&; .type size&,@function; .size size&,&; size&:/; "
	   "$s/$/ .skip %zu/' | gcc -shared -nostdlib -Wl,-z,noexecstack -o libnest.so -x "
	   "assembler -",
	   count, count);
	struct scene scene = scene_start("./libnest.so");
	uint64_t start = target_ask_addr(&scene.puppet, "dlsym size1");
	for (size_t size = count; size > 0; size--)
		REQUIRE_NAME(scene.handle, start + size - 1, format("size%zu", size));
	scene_end(&scene);
}

/* The index and the hash table of such a file lie in huge pages. */
TEST(every_symbol_of_a_very_large_dynsym_is_listed_once)
{
	const size_t count = 270000;
	sh("seq %zu | sed 's/.*/.globl f&; .type f&,@function; .size f&,1; f&: .skip 1/' | "
	   "gcc -shared -nostdlib -Wl,-z,noexecstack -o libmany.so -x assembler -",
	   count);
	struct scene scene = scene_start("./libmany.so");
	library.handle = scene.handle;
	uint64_t start = target_ask_addr(&scene.puppet, "dlsym f1");
	for (size_t i = 0; i < count; i += 997)
		require_answer(start + i, format("f%zu", i + 1));
	require_counts();
	scene_end(&scene);
}
