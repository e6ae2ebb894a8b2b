/* SPDX-License-Identifier: BSD-2-Clause */
/* Names of any length, and the limits of demangling. */
#include <sys/syscall.h>

#include "fake_symtab.h"
#include "support/host.h"

static char *repeat(const char *part, size_t times)
{
	size_t length = strlen(part);
	char *text = format("%*s", (int)(length * times), "");
	for (size_t i = 0; i < length * times; i++)
		text[i] = part[i % length];
	return text;
}

/* Asks often enough to see both the scan and the index. */
static void require_shown_as(const char *raw, const char *shown)
{
	struct target puppet = plain_puppet();
	const struct fake_symbol fakes[] = { { "before", LOCAL(FUNC), 0, 8 },
					     { raw, LOCAL(FUNC), 8, 8 },
					     { "after", LOCAL(FUNC), 16, 8 } };
	uint64_t addr = fake_symtab_load(&puppet, "long.so", fakes, COUNT(fakes));
	size_t size = 4 << 20;
	char *name = malloc(size);
	struct proc_handle *handle = attach(puppet.pid, LAZY);
	for (size_t i = 0; i < LAZY_SCANS; i++) {
		GElf_Sym sym;
		REQUIRE_OK(proc_addr2sym(handle, addr + 8, name, size, &sym));
		ATF_REQUIRE_MSG(strcmp(shown, name) == 0, "got %zu bytes, not %zu: %.60s",
				strlen(name), strlen(shown), name);
		ATF_REQUIRE(strcmp(raw, location_of(handle, addr + 8).name) == 0);
		REQUIRE_HEX(addr + 8, addr_of(handle, "long.so", raw));
		REQUIRE_NAME(handle, addr + 16, "after");
	}
	free(name);
	proc_free(handle);
	target_stop(&puppet);
}

TEST(c_name_of_three_megabytes_is_whole)
{
	const char *name = repeat("abcdefghij", 300000);
	require_shown_as(name, name);
}

TEST(long_cxx_identifier_is_demangled)
{
	const char *word = repeat("x", 50000);
	require_shown_as(format("_ZN2ns50000%sEi", word), format("ns::%s(int)", word));
}

TEST(cxx_name_with_many_parts_is_demangled)
{
	require_shown_as(format("_Z1f%s", repeat("N5space5thingE", 400)),
			 format("f(%sspace::thing)", repeat("space::thing, ", 399)));
}

TEST(mangled_name_over_64_kib_stays_raw)
{
	const char *name = format("_Z70000%sv", repeat("x", 70000));
	require_shown_as(name, name);
}

TEST(name_that_demangles_to_over_a_mebibyte_stays_raw)
{
	/* Each argument is a pair of the one before, so the text doubles thirty times. */
	const char *name = "_Z1f1pIiiE";
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRST"; *digit != '\0'; digit++)
		name = format("%sS_IS%c_S%c_E", name, *digit, *digit);
	host_cap(256, 20);
	require_shown_as(name, name);
}

TEST(name_that_only_looks_mangled_stays_raw)
{
	require_shown_as("_Zebra", "_Zebra");
}

TEST(c_name_that_spells_a_mangled_type_stays_raw)
{
	require_shown_as("i", "i");
}

TEST(deeply_nested_name_does_not_exhaust_the_stack)
{
	struct target puppet = plain_puppet();
	const struct fake_symbol fake = { format("_Z1f%si", repeat("P", 60000)), LOCAL(FUNC), 0,
					  8 };
	uint64_t addr = fake_symtab_load(&puppet, "deep.so", &fake, 1);
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	const char *shown = location_of(handle, addr).demangled;
	ATF_REQUIRE(strcmp(shown, fake.name) == 0 ||
		    strcmp(shown, format("f(int%s)", repeat("*", 60000))) == 0);
	proc_free(handle);
	target_stop(&puppet);
}

TEST(rust_name_that_would_take_years_stays_raw)
{
	require_shown_as("_RNvC1a1bINvC1a1bFGzzzzzzzzzz_EuE", "_RNvC1a1bINvC1a1bFGzzzzzzzzzz_EuE");
}

TEST(rust_identifier_that_looks_like_a_binder_is_demangled)
{
	require_shown_as("_RNvC4llvm11CFGuard_run", "llvm::CFGuard_run");
}

TEST(long_name_is_demangled_where_no_thread_can_start)
{
	const char *word = repeat("x", 500);
	struct target puppet = plain_puppet();
	const struct fake_symbol fake = { format("_Z500%sv", word), LOCAL(FUNC), 0, 8 };
	uint64_t addr = fake_symtab_load(&puppet, "long.so", &fake, 1);
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);

	host_refuse_syscall(SYS_clone3, EAGAIN);
	REQUIRE_NAME(handle, addr, format("%s()", word));
	proc_free(handle);
	target_stop(&puppet);
}

TEST(at_sign_that_starts_no_version_is_part_of_the_name)
{
	require_shown_as("main.F[json:@type]", "main.F[json:@type]");
}
