/* SPDX-License-Identifier: BSD-2-Clause */
/* proc_release_borrowed() on a live handle. */
#include "recorded/recordings.h"

TEST(an_unloaded_object_stays_until_it_is_given_up)
{
	proc_set_cache_limit(0);
	puppet_build("gcc");
	sample_build("alpha", "gcc -gctf");
	struct target puppet = puppet_start("./puppet");
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	uint64_t main_addr = target_ask_addr(&puppet, "own main");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	const struct proc_object *program = owner_of(handle, main_addr);
	struct proc_location lent = location_of(handle, alpha.hidden);
	const prmap_t *map = proc_addr2map(handle, alpha.hidden);
	ATF_REQUIRE((proc_name2ctf(handle, "libalpha.so") != NULL) == (errno != ENOTSUP));

	target_ask_addr(&puppet, "dlclose");
	proc_updatesyms(handle);
	ATF_REQUIRE_STREQ("alpha_hidden", lent.name);
	ATF_REQUIRE_STREQ(lent.object->path, map->pr_mapname);
	ATF_REQUIRE(is_pinned("libalpha.so"));

	REQUIRE_OK(proc_release_borrowed(handle));
	ATF_REQUIRE(!is_pinned("libalpha.so"));
	ATF_REQUIRE(owner_of(handle, main_addr) == program);
	ATF_REQUIRE_STREQ(path_here("puppet"), proc_addr2map(handle, main_addr)->pr_mapname);
	proc_free(handle);
}

TEST(what_is_borrowed_again_stays_again)
{
	proc_set_cache_limit(0);
	puppet_build("gcc");
	sample_build("alpha", "gcc");
	struct target puppet = puppet_start("./puppet");
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	location_of(handle, alpha.hidden);
	REQUIRE_OK(proc_release_borrowed(handle));
	struct proc_location lent = location_of(handle, alpha.hidden);

	target_ask_addr(&puppet, "dlclose");
	proc_updatesyms(handle);
	ATF_REQUIRE(is_pinned("libalpha.so"));
	ATF_REQUIRE_STREQ("alpha_hidden", lent.name);
	proc_free(handle);
}
