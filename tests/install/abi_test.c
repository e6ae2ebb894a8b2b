/* SPDX-License-Identifier: BSD-2-Clause */
/* What `make abi-check` lets pass, seen on a small library that each case edits. */
#include "support/support.h"

#define BUILD_AND(action)                                                                          \
	"cc -g -shared -fPIC -Iinclude -o library.so library.c && "                                \
	"{ \"$SOURCE_DIR/scripts/abi\" " action " library.so include record >&2; echo $?; }"

static bool passes(const char *edit)
{
	sh("mkdir -p include && cat \"$FIXTURES/install/abi/interface.h\" >include/interface.h && "
	   "cat \"$FIXTURES/install/abi/library.c\" >library.c");
	const char *recorded = sh(BUILD_AND("record"));
	ATF_REQUIRE_STREQ("0", recorded);

	const char *before = sh("cat include/interface.h library.c");
	sh("sed -i '%s' include/interface.h library.c", edit);
	ATF_REQUIRE(strcmp(before, sh("cat include/interface.h library.c")) != 0);
	return strcmp(sh(BUILD_AND("check")), "0") == 0;
}

TEST(additions_pass)
{
	ATF_CHECK(passes("s/^struct proc_handle {/int third(void) { return 3; } &/"));
	ATF_CHECK(passes("s/SECOND/SECOND, THIRD/"));
	ATF_CHECK(passes("s/#define FLAG 1/&\\n#define MORE 2/"));
}

TEST(growth_at_the_end_of_a_growable_structure_passes)
{
	ATF_CHECK(passes("s/char last;/& long more; struct fixed *yet_more;/"));
	ATF_CHECK(passes("s/enum kind kind;/& long more;/"));
}

TEST(change_behind_an_opaque_pointer_passes)
{
	ATF_CHECK(passes("s/int secret;/long first; char secret;/"));
}

TEST(lost_or_changed_calls_and_constants_are_refused)
{
	ATF_CHECK(!passes("s/second/other/"));
	ATF_CHECK(!passes("s/^int second/long second/"));
	ATF_CHECK(!passes("s/FLAG 1/FLAG 2/"));
	ATF_CHECK(!passes("s/FIRST,/NEW, FIRST,/"));
}

TEST(other_changes_to_structures_are_refused)
{
	ATF_CHECK(!passes("s/long value;/& long more;/"));
	ATF_CHECK(!passes("s/int flags;/long early; &/"));
	ATF_CHECK(!passes("s/char last;//"));
	ATF_CHECK(!passes("s/int seconds;/float seconds;/; s/char last;/& long more;/"));
}
