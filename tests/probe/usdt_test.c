/* SPDX-License-Identifier: BSD-2-Clause */
/* USDT notes. */
#include "probe/sites.h"

static const char *note_field(const char *file, const char *name, const char *field)
{
	return sh("readelf -n %s | sed -n '/Name: %s$/,/Arguments/s/.*%s: \\(.*\\)/\\1/p' | "
		  "sed 's/, Base.*//'",
		  file, name, field);
}

TEST(notes_are_those_of_readelf)
{
	static const char *const builds[] = { "gcc",
					      "gcc -m32 -idirafter /usr/include/x86_64-linux-gnu",
					      "clang -fuse-ld=lld" };
	for (size_t i = 0; i < COUNT(builds); i++) {
		puppet_build(format("%s -O2 -rdynamic " FIXTURE("marks.c"), builds[i]));
		struct target puppet = puppet_start("./puppet");
		struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);

		struct proc_site site = site_of(handle, "usdt:shop:sale");
		ATF_REQUIRE_EQ(PROC_SITE_USDT, site.kind);
		ATF_REQUIRE_STREQ("shop", site.provider);
		ATF_REQUIRE_STREQ("sale", site.name);
		ATF_REQUIRE_STREQ(note_field("puppet", "sale", "Arguments"), site.args);
		REQUIRE_HEX(strtoull(note_field("puppet", "sale", "Location"), NULL, 16),
			    site.addr - site.object->bias);
		REQUIRE_HEX(target_ask_addr(&puppet, "dlsym shop_sale_semaphore"),
			    site.semaphore_addr);
		ATF_REQUIRE_STREQ(" 90",
				  sh("od -An -tx1 -j%" PRIu64 " -N1 puppet", site.file_offset));

		ATF_REQUIRE_EQ(2, sites_of(handle, "usdt:a.out:shop:open").count);
		ATF_REQUIRE_STREQ("sale; stock", names_of(handle, "usdt:pup*:s?op:s*"));
		REQUIRE_CONTAINS(refusal(handle, NULL, "usdt:shop:sail", ENOENT), "no USDT probe");
		REQUIRE_CONTAINS(refusal(handle, NULL, "usdt:ship:sale", ENOENT), "mean shop:sale");
		proc_free(handle);
		target_stop(&puppet);
	}
}

/* As prelink would, this leaves the notes of one link in a file that lies elsewhere. */
TEST(notes_follow_a_file_that_was_moved)
{
	sh("for at in 400000 900000; do gcc -O2 -DALONE -no-pie -Wl,-Ttext-segment=0x$at -o "
	   "at$at " FIXTURE("marks.c") "; done");
	sh("objcopy --dump-section .note.stapsdt=notes at400000 copy && "
	   "objcopy --update-section .note.stapsdt=notes at900000 moved");
	struct proc_handle *handle = open_file("moved");
	struct proc_site site = site_of(handle, "usdt:shop:sale");
	REQUIRE_HEX(strtoull(note_field("at900000", "sale", "Location"), NULL, 16), site.addr);
	REQUIRE_HEX(nm_value("at900000", "shop_sale_semaphore"), site.semaphore_addr);
	proc_free(handle);
}

TEST(notes_before_damage_are_kept)
{
	sh("gcc -O2 -DALONE -o marks " FIXTURE("marks.c"));
	sh("objcopy --dump-section .note.stapsdt=notes marks copy && truncate -s -9 notes && "
	   "objcopy --update-section .note.stapsdt=notes marks cut");
	struct proc_handle *handle = open_file("cut");
	ATF_REQUIRE_EQ(3, sites_of(handle, "usdt:shop:*").count);
	proc_free(handle);
}
