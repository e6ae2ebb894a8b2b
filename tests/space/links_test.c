/* SPDX-License-Identifier: BSD-2-Clause */
/* proc_visit_link_map(). The handle that dlopen() gives is the address of the object's entry. */
#include "support/sample.h"

struct links {
	struct proc_link items[16];
	size_t count;
};

static int add_link(void *arg, const struct proc_link *link)
{
	struct links *links = arg;
	ATF_REQUIRE(links->count < COUNT(links->items));
	links->items[links->count++] = *link;
	return 0;
}

static const struct proc_link *find_link(const struct links *links, uint64_t addr)
{
	for (size_t i = 0; i < links->count; i++)
		if (links->items[i].addr == addr)
			return &links->items[i];
	atf_tc_fail("no link is at %#" PRIx64, addr);
}

static void check_links(const char *compiler)
{
	puppet_build(compiler);
	sample_build("alpha", compiler);
	struct target puppet = puppet_start("./puppet");
	uint64_t in_base = target_ask_addr(&puppet, "dlopen ./libalpha.so");
	uint64_t function = target_ask_addr(&puppet, "dlsym alpha_exported");
	uint64_t apart = target_ask_addr(&puppet, "dlmopen ./libalpha.so");

	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	struct links links = { 0 };
	REQUIRE_OK(proc_visit_link_map(handle, add_link, &links));
	const struct proc_link *link = find_link(&links, in_base);
	REQUIRE_HEX(function,
		    link->bias + strtoull(sh("nm libalpha.so | grep ' alpha_exported'"), NULL, 16));
	REQUIRE_HEX(link->dynamic_addr,
		    link->bias + strtoull(sh("nm libalpha.so | grep ' _DYNAMIC'"), NULL, 16));
	char name[PATH_MAX];
	ATF_REQUIRE(proc_read_string(handle, name, sizeof(name), link->name_addr, NULL) > 0);
	ATF_REQUIRE_STREQ("./libalpha.so", name);

	REQUIRE_HEX(links.items[0].r_debug_addr, link->r_debug_addr);
	ATF_REQUIRE(find_link(&links, apart)->r_debug_addr != link->r_debug_addr);
	proc_free(handle);
	target_stop(&puppet);
}

TEST(links_are_those_of_dlopen_and_dlmopen)
{
	check_links("gcc");
}

TEST(links_are_those_of_dlopen_and_dlmopen_32)
{
	check_links("gcc -m32");
}

TEST(there_is_no_list_before_the_loader_has_run)
{
	struct proc_handle *handle =
		proc_open_command("true", (char *[]){ "true", NULL }, NULL, NULL, NULL, NULL);
	ATF_REQUIRE(handle != NULL);
	ATF_REQUIRE_ERRNO(ENOENT,
			  proc_visit_link_map(handle, add_link, &(struct links){ 0 }) == -1);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}
