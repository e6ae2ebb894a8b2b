/* SPDX-License-Identifier: BSD-2-Clause */
/* Objects are indexed once, shared between handles, and kept within a budget. */
#include "fake_symtab.h"

#define FUNCTIONS 50000

/* Names are borrowed from the object, so two handles that share it give one pointer. */
static const char *borrowed_name(struct proc_handle *handle, uint64_t addr)
{
	const char *name = location_of(handle, addr).name;
	ATF_REQUIRE(name != NULL);
	return name;
}

/* A file is pinned by a mapping, so the kernel can tell which ones the library still holds. */
static long pinned(const char *part)
{
	return strtol(sh("grep -o '/.*%s.*' /proc/%d/maps | sort -u | wc -l", part, getpid()), NULL,
		      10);
}

TEST(handles_on_two_processes_share_one_object)
{
	struct scene first = scene_start(NULL);
	sh("ln puppet other_name");
	struct target second = puppet_start("./other_name");
	struct proc_handle *handle = attach(second.pid, PATTACH_RDONLY);
	ATF_REQUIRE(borrowed_name(first.handle, target_ask_addr(&first.puppet, "own getpid")) ==
		    borrowed_name(handle, target_ask_addr(&second, "own getpid")));
	ATF_REQUIRE_STREQ(path_here("other_name"), proc_find_object(handle, "a.out")->path);

	proc_set_cache_limit(0);
	scene_end(&first);
	REQUIRE_NAME(handle, target_ask_addr(&second, "own puppet_static"), "puppet_static");
	REQUIRE_NAME(handle, target_ask_addr(&second, "dlsym qsort"), "qsort");
	proc_free(handle);
	target_stop(&second);
}

TEST(unused_object_stays_until_the_limit_is_lowered)
{
	sample_build("alpha", "gcc");
	struct scene scene = scene_start("./libalpha.so");
	scene_end(&scene);
	REQUIRE_HEX(1, pinned("libalpha"));
	ATF_REQUIRE(proc_set_cache_limit(0) > 0);
	REQUIRE_HEX(0, pinned("libalpha"));
	REQUIRE_HEX(0, proc_set_cache_limit(12345));
	REQUIRE_HEX(12345, proc_set_cache_limit(0));
}

TEST(unused_objects_stay_within_the_limit)
{
	const size_t limit = 4 << 20;
	proc_set_cache_limit(limit);
	struct target puppet = plain_puppet();
	for (size_t i = 0; i < 24; i++) {
		uint64_t addr = fake_symtab_load_many(&puppet, format("big%zu.so", i), FUNCTIONS);
		struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
		REQUIRE_NAME(handle, addr + 14, "generated_function_7");
		proc_free(handle);
		target_ask_addr(&puppet, "dlclose");
	}
	/* No index can take less than eight bytes a function. */
	ATF_REQUIRE((size_t)pinned("/big") <= limit / (8 * FUNCTIONS));
	REQUIRE_HEX(1, pinned("/big23"));
	target_stop(&puppet);
}

TEST(file_rewritten_in_place_is_not_taken_from_the_cache)
{
	sample_build("alpha", "gcc -Wl,--build-id=0x12345678");
	sample_build("bravo", "gcc -Wl,--build-id=0x12345678");
	struct scene scene = scene_start("./libalpha.so");
	sample_require_all(scene.handle, sample_find(&scene.puppet, "alpha"));
	proc_free(scene.handle);
	target_ask_addr(&scene.puppet, "dlclose");

	/* The path, inode, size, build ID and time of modification all stay the same. */
	sh("touch -r libalpha.so libbravo.so && cp -p libbravo.so libalpha.so");
	struct sample bravo = sample_load(&scene.puppet, "bravo", "./libalpha.so");
	scene.handle = attach(scene.puppet.pid, PATTACH_RDONLY);
	sample_require_all(scene.handle, bravo);
	scene_end(&scene);
}

TEST(stripped_and_full_copies_of_one_build_stay_apart)
{
	sample_build("alpha", "gcc -Wl,--build-id");
	sh("strip -o libbare.so libalpha.so");
	struct scene scene = scene_start(NULL);
	sample_require_exported(scene.handle, sample_load(&scene.puppet, "alpha", "./libbare.so"));
	sample_require_all(scene.handle, sample_load(&scene.puppet, "alpha", NULL));
	scene_end(&scene);
}
