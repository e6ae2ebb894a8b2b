/* SPDX-License-Identifier: BSD-2-Clause */
/* The build's own checks, and the installer of packages, which meets a stand-in for apt. */
#include "support/support.h"

#define MAKE "make --no-print-directory -C \"$SOURCE_DIR\" BUILD=\"$PWD/build\" "

static bool recompiles(const char *settings)
{
	const char *log = sh(MAKE "CFLAGS=-O0 %s \"$PWD/build/lib/base/vector.o\"", settings);
	return strstr(log, "vector.c") != NULL;
}

TEST(other_settings_rebuild_and_the_same_ones_do_not)
{
	ATF_REQUIRE(recompiles("CC=gcc WITH_CTF=yes"));
	ATF_REQUIRE(!recompiles("CC=gcc WITH_CTF=yes"));
	ATF_REQUIRE(recompiles("CC=gcc WITH_CTF=no"));
	ATF_REQUIRE(recompiles("CC=clang WITH_CTF=no"));
}

TEST(plain_make_names_each_missing_library)
{
	sh("mkdir broken && echo '#error' | tee broken/lzma.h >broken/ctf-api.h");
	const char *log = sh("! " MAKE "WITH_CTF=yes CPPFLAGS=-I\"$PWD/broken\" 2>&1");
	REQUIRE_CONTAINS(log, "<lzma.h> and -llzma");
	REQUIRE_CONTAINS(log, "WITH_CTF=no");
	ATF_REQUIRE(strstr(log, "libelf") == NULL);
}

/* Makes ./scripts/packages see this list, and a machine on which the user has this id. */
static void pretend(const char *list, int uid)
{
	sh("mkdir scripts bin && cp \"$SOURCE_DIR/scripts/packages\" scripts && touch log");
	sh("printf '%s' >packages.txt", list);
	sh("for name in apt-cache apt-get dpkg-query id sudo; do "
	   "ln -s \"$FIXTURES/install/fake-apt\" bin/$name; done");
	setenv("FAKE_UID", format("%d", uid), 1);
	setenv("PATH", sh("echo \"$PWD/bin:$PATH\""), 1);
}

static void require_log(const char *expected)
{
	const char *log = sh("cat log");
	ATF_REQUIRE_STREQ(expected, log);
}

TEST(installed_provided_and_alternative_packages_are_left_alone)
{
	pretend("[a]\\npresent provided # absent\\nabsent|present\\n[b]\\nabsent\\n", 0);
	const char *said = sh("scripts/packages install a");
	ATF_REQUIRE_STREQ("", said);
	require_log("");
}

TEST(lacking_packages_are_announced_and_installed)
{
	pretend("[a]\\npresent removed\\n[b]\\nunknown|absent virtual\\n", 0);
	sh("touch lists");
	REQUIRE_CONTAINS(sh("scripts/packages install b"), "removed absent provider");
	require_log("install removed absent provider");
}

TEST(group_that_stands_alone_needs_none_above_it)
{
	pretend("[a]\\nremoved\\n[b] alone\\nabsent\\n", 0);
	sh("touch lists && scripts/packages install b");
	require_log("install absent");
}

TEST(ordinary_user_on_a_new_machine_updates_through_sudo)
{
	pretend("[a]\\nabsent\\n", 1000);
	sh("scripts/packages install a");
	require_log("sudo\nupdate\nsudo\ninstall absent");
}

TEST(unknown_package_or_group_is_named)
{
	pretend("[a]\\nabsent unknown\\n", 0);
	REQUIRE_CONTAINS(sh("! scripts/packages install a 2>&1"), "has no package unknown");
	REQUIRE_CONTAINS(sh("! scripts/packages install z 2>&1"), "no group [z]");
	require_log("update");
}
