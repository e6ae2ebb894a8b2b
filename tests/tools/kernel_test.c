/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool's --kernel, on the stand-in of tests/fixtures/kernel. */
#include "tools/run.h"

#define KERNEL "--kernel --sysroot root"

/* Returns an address in schedule() that belongs to an inlined call. */
static uint64_t make_root(void)
{
	sh("$FIXTURES/kernel/make-root");
	return strtoull(sh("grep ' schedule$' root/proc/kallsyms"), NULL, 16) + 8;
}

TEST(addr_names_the_kernel_in_text_and_json)
{
	uint64_t addr = make_root();
	REQUIRE_PRINTS(format("%#" PRIx64 "  [kernel]`schedule+0x8", addr),
		       "proctool addr " KERNEL " %" PRIx64, addr);
	ATF_REQUIRE_STREQ(
		format("[kernel] schedule 0x8 %s\nnull null null null", build_id_of("vmlinux")),
		query(format("echo %" PRIx64 " 400000 | proctool addr --json " KERNEL, addr),
		      "\"\\(.object) \\(.symbol) \\(.offset) \\(.build_id)\""));
}

TEST(source_takes_a_vmlinux)
{
	uint64_t addr = make_root();
	const char *command = format("proctool addr --source " KERNEL " %" PRIx64, addr);
	REQUIRE_CONTAINS(sh("%s --vmlinux vmlinux 2>&1", command), "in tick, inlined at ");
	REQUIRE_CONTAINS(sh("%s 2>&1", command), "warning: source lines need");
	require_failure(1, "is not the running kernel", format("%s --vmlinux /bin/sh", command));
}

TEST(objects_and_symbols_list_the_kernel)
{
	make_root();
	ATF_REQUIRE_STREQ("[kernel] kallsyms null",
			  query("proctool objects --json " KERNEL,
				"\"\\(.path) \\(.symbols_from) \\(.bias)\""));
	ATF_REQUIRE_STREQ("0x20000000",
			  query("proctool objects --json --vmlinux vmlinux " KERNEL, ".bias"));
	REQUIRE_PRINTS(sh("cut -d' ' -f3 root/proc/kallsyms | sort"),
		       "proctool symbols " KERNEL " kernel | sed 's/.*[ `]//' | sort");
}

TEST(hidden_addresses_and_wrong_options_are_errors)
{
	make_root();
	sh("sed -i 's/^[0-9a-f]*/0000000000000000/' root/proc/kallsyms");
	require_failure(1, "kernel.kptr_restrict", "proctool addr " KERNEL " 0");
	require_failure(2, "--vmlinux needs --kernel", "proctool addr --vmlinux vmlinux 0");
	require_failure(2, "only one target", "proctool addr --kernel -f vmlinux 0");
	require_failure(2, "--maps needs", "proctool objects --kernel --maps");
}
