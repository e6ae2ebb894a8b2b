/* SPDX-License-Identifier: BSD-2-Clause */
/* Which includes `make lint` refuses, seen on a tree of one file. */
#include "support/support.h"

/* Returns the checker's complaint, after its exit status. */
static const char *check(const char *file, const char *header)
{
	return sh("rm -rf tree && mkdir -p tree/lib tree/tools && "
		  "echo '#include %s' | install -D -m 644 /dev/stdin tree/%s && "
		  "{ out=$(\"$SOURCE_DIR/scripts/check-layers\" tree 2>&1); echo $? $out; }",
		  header, file);
}

TEST(includes_that_point_down_pass)
{
	ATF_CHECK_STREQ("0", check("lib/space/a.c", "\"elf/image.h\""));
	ATF_CHECK_STREQ("0", check("lib/space/a.c", "\"target/target.h\""));
	ATF_CHECK_STREQ("0", check("lib/target/live/a.c", "\"target/live/maps.h\""));
	ATF_CHECK_STREQ("0", check("lib/base/a.h", "<sys/stat.h>"));
}

TEST(include_that_points_up_or_sideways_is_refused)
{
	REQUIRE_CONTAINS(check("lib/elf/a.h", "\"object/object.h\""),
			 "1 lib/elf/a.h:1: object/object.h: object/ does not lie below elf/");
	REQUIRE_CONTAINS(check("lib/elf/a.c", "<object/object.h>"), "1 lib/elf/a.c:1:");
	REQUIRE_CONTAINS(check("lib/elf/a.c", "\"../object/object.h\""), "1 lib/elf/a.c:1:");
	REQUIRE_CONTAINS(check("lib/dwarf/a.c", "\"ctf/libctf.h\""), "1 lib/dwarf/a.c:1:");
	REQUIRE_CONTAINS(check("lib/misc/a.c", "<stdio.h>"), "1 lib/misc/a.c:1:");
}

TEST(one_kind_of_target_is_hidden_from_its_users)
{
	REQUIRE_CONTAINS(check("lib/space/a.c", "\"target/live/live.h\""), "1 lib/space/a.c:1:");
	REQUIRE_CONTAINS(check("lib/target/core/a.c", "\"target/live/maps.h\""), "1 lib/target/");
}

TEST(proctool_may_not_use_private_headers)
{
	REQUIRE_CONTAINS(check("tools/main.c", "\"base/error.h\""), "1 tools/main.c:1:");
}

static const char *check_names(const char *file, const char *code)
{
	return sh("rm -rf tree && mkdir -p tree/lib tree/tools && "
		  "echo '%s' | install -D -m 644 /dev/stdin tree/%s && "
		  "{ out=$(\"$SOURCE_DIR/scripts/check-processor-names\" tree 2>&1); "
		  "echo $? $out; }",
		  code, file);
}

TEST(only_arch_may_name_a_processor_or_its_registers)
{
	ATF_CHECK_STREQ("1 lib/elf/a.c:1: EM_ARM belongs in lib/arch",
			check_names("lib/elf/a.c", "if (machine == EM_ARM)"));
	REQUIRE_CONTAINS(check_names("lib/control/a.c", "*pc = regs->user.rip;"), "1 lib/control/");
	REQUIRE_CONTAINS(check_names("tools/main.c", "return byte == 0xcc;"), "1 tools/main.c:1:");
	ATF_CHECK_STREQ("0", check_names("lib/arch/x86/a.c", "if (machine == EM_386)"));
	ATF_CHECK_STREQ("0", check_names("lib/elf/a.c", "strip(ITEM_ARM); /* such as rax */"));
}
