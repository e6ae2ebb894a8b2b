/* SPDX-License-Identifier: BSD-2-Clause */
/* Probes that are malformed, or match nothing. */
#include "probe/sites.h"

TEST(malformed_probe_says_where)
{
	static const char *const cases[][2] = {
		{ "", "expected a function at column 1" },
		{ "libc:", "expected a function at column 6" },
		{ ":malloc", "expected a module at column 1" },
		{ "libc:malloc:exit", "expected 'entry' or 'return' at column 13" },
		{ "libc:malloc:entry:x", "one part too many at column 19" },
		{ "a:b:c:d:e", "one part too many at column 9" },
		{ "libc:::malloc", "one colon too many at column 7" },
		{ "libc:m[al", "a '[' is not closed at column 7" },
		{ "f(int", "a '(' is not closed at column 2" },
		{ "f)", "a ')' closes nothing at column 2" },
		{ "malloc\\", "a backslash escapes nothing at column 7" },
		{ "malloc@", "expected a version or 'plt' at column 8" },
		{ "malloc@A@B", "one '@' too many at column 9" },
		{ "@plt", "expected a function at column 1" },
		{ "a.c:0", "lines count from 1, not 0 at column 5" },
		{ "a.c:4294967296", "the number is too large at column 5" },
		{ "a.c:12:5", "a line takes no column at column 8" },
		{ "a.c:12:return", "expected nothing after the line at column 8" },
		{ ":12", "expected a file at column 1" },
		{ "+4", "expected a function at column 1" },
		{ "malloc+4:return", "an offset has no entry or return at column 10" },
		{ "malloc@plt+4", "a PLT stub takes no offset at column 11" },
		{ "usdt:shop", "expected PROVIDER:NAME at column 10" },
		{ "usdt:shop:", "expected a name at column 11" },
		{ "syscall:openat", "a system call can be traced, but not resolved" },
		{ "\033[2J:[", "'\\x1b[2J:['" },
	};
	struct proc_handle *handle = open_file("/bin/true");
	for (size_t i = 0; i < COUNT(cases); i++)
		REQUIRE_CONTAINS(refusal(handle, NULL, cases[i][0], EINVAL), cases[i][1]);
	refusal(handle, NULL, NULL, EINVAL);
	refusal(NULL, NULL, "malloc", EINVAL);
	refusal(handle, &(struct proc_resolve_options){ 0 }, "malloc", EINVAL);
	proc_free(handle);
}

TEST(miss_says_what_is_missing_and_what_is_near)
{
	puppet_build("gcc");
	struct proc_handle *handle = open_file("puppet");
	ATF_REQUIRE_STREQ("no module matches 'lbic'; did you mean libc.so.6?",
			  refusal(handle, NULL, "lbic:malloc", ENXIO));
	REQUIRE_CONTAINS(refusal(handle, NULL, "libz*:malloc", ENXIO), "no module");
	REQUIRE_CONTAINS(refusal(handle, NULL, "libc:mallco", ENOENT),
			 "no function matches 'mallco' in libc.so.6; did you mean malloc");
	REQUIRE_CONTAINS(refusal(handle, NULL, "Puppet_Static", ENOENT), "mean puppet_static");
	REQUIRE_CONTAINS(refusal(handle, NULL, "a.out:getppid", ENOENT), "mean libc.so.6:getppid");
	REQUIRE_CONTAINS(refusal(handle, NULL, "a.out:puppet_data", ENOENT), "not a function");
	ATF_REQUIRE_STREQ("no function matches 'zq*qz' in puppet",
			  refusal(handle, NULL, "a.out:zq*qz", ENOENT));
	proc_free(handle);
}

static int count_site(void *arg, const struct proc_site *site)
{
	(void)site;
	++*(size_t *)arg;
	return 0;
}

TEST(any_text_gives_sites_or_a_clear_error)
{
	static const char *const pieces[] = { ":",    "::",	  "*",	  "?",	 "[",	   "]",
					      "(",    ")",	  "<",	  ">",	 "@",	   "\\",
					      " ",    "{",	  "usdt", "plt", "return", "geo",
					      "draw", "operator", "\xff", "[:" };
	sh("g++ -shared -fPIC -nostdlib -o libgeo.so " FIXTURE("shapes.cc"));
	struct proc_handle *handle = open_file("libgeo.so");
	uint64_t seed = 5;
	for (int round = 0; round < 5000; round++) {
		char probe[128] = "";
		char *end = probe;
		for (uint64_t left = next_random(&seed) % 9; left > 0; left--)
			end = stpcpy(end, pieces[next_random(&seed) % COUNT(pieces)]);

		size_t count = 0;
		int result = proc_resolve(handle, probe, NULL, count_site, &count);
		bool refused =
			result == -1 && (errno == EINVAL || errno == ENXIO || errno == ENOENT);
		ATF_REQUIRE_MSG(count > 0 ? result == 0 : refused, "%s: %s", probe, proc_errmsg());
	}
	proc_free(handle);
}
