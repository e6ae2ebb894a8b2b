/* SPDX-License-Identifier: BSD-2-Clause */
/* A target that has spoilt the loader's lists. Its mappings still tell the truth. */
#include "environments/deployments.h"

static void require_names_despite(const char *damage, const char *argument, const char *logged)
{
	sample_build("alpha", "gcc");
	struct target puppet = trickster_start();
	struct proc_handle *before = attach(puppet.pid, PATTACH_RDONLY);
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	trick(&puppet, damage, argument);

	host_cap(64, 20);
	host_collect_log();
	struct proc_handle *handles[] = { before, attach(puppet.pid, PATTACH_RDONLY) };
	for (size_t i = 0; i < COUNT(handles); i++) {
		sample_require_all(handles[i], alpha);
		require_puppet_names(handles[i], &puppet);
		REQUIRE_NAME(handles[i], target_ask_addr(&puppet, "own getpid"), "getpid");
		REQUIRE_HEX(1, count_objects(handles[i], "libc.so.6"));
		REQUIRE_HEX(1, count_objects(handles[i], "libalpha.so"));
		proc_free(handles[i]);
	}
	if (logged != NULL)
		REQUIRE_CONTAINS(host_log(), logged);
	target_stop(&puppet);
}

TEST(cyclic_link_map_costs_no_name)
{
	require_names_despite("loop_link_map", "", "link map");
}

TEST(wild_link_costs_no_name)
{
	require_names_despite("break_link_map", "0xfffffffffffffff8", "link map");
}

TEST(link_map_that_ends_early_costs_no_name)
{
	require_names_despite("break_link_map", "0", NULL);
}

TEST(link_map_beyond_the_limit_costs_no_name)
{
	require_names_despite("lengthen_link_map", "70000", "link map");
}

TEST(wild_and_endless_names_cost_no_name)
{
	require_names_despite("spoil_link_names", "", NULL);
}

TEST(false_bias_gives_no_wrong_name)
{
	require_names_despite("shift_last_link", "11", NULL);
}

TEST(cyclic_namespaces_cost_no_name)
{
	require_names_despite("loop_namespaces", "", "link map");
}

TEST(loader_that_never_finishes_costs_no_name)
{
	require_names_despite("stall_loader", "", NULL);
}

TEST(wild_r_debug_costs_no_name)
{
	require_names_despite("misplace_r_debug", "0x1000", NULL);
}

/* So it looks when one library takes another's place between our reading the maps and the list. */
TEST(name_of_another_library_is_not_adopted)
{
	sample_build("alpha", "gcc");
	sample_build("bravo", "gcc");
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	const char *names[] = { "./libbravo.so", path_here("libbravo.so"), "./libgone.so" };
	for (size_t i = 0; i < COUNT(names); i++) {
		trick(&puppet, "rename_last_link", names[i]);
		struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
		sample_require_all(handle, alpha);
		ATF_REQUIRE(proc_find_object(handle, names[i]) == NULL);
		ATF_REQUIRE(proc_find_object(handle, strrchr(names[i], '/') + 1) == NULL);
		proc_free(handle);
	}
	target_stop(&puppet);
}

TEST(link_through_which_a_library_was_loaded_names_it)
{
	sample_build("alpha", "gcc");
	sh("ln -s libalpha.so relative.so && ln -s libalpha.so absolute.so");
	const char *names[] = { "./relative.so", path_here("absolute.so") };
	for (size_t i = 0; i < COUNT(names); i++) {
		struct target puppet = trickster_start();
		struct sample alpha = sample_load(&puppet, "alpha", names[i]);
		struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
		REQUIRE_HEX(alpha.hidden, addr_of(handle, names[i], "alpha_hidden"));
		REQUIRE_HEX(alpha.hidden,
			    addr_of(handle, strrchr(names[i], '/') + 1, "alpha_hidden"));
		finish(handle, &puppet);
	}
}
