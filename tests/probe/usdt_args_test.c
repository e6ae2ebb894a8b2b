/* SPDX-License-Identifier: BSD-2-Clause */
/* The values of USDT arguments, at a real stop. */
#include "probe/sites.h"

static struct proc_handle *stop_at(const char *probe, const char **args)
{
	char *argv[] = { "./marks", NULL };
	struct proc_handle *handle = proc_open_command(argv[0], argv, NULL, NULL, NULL, NULL);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	struct proc_site site = site_of(handle, probe);
	unsigned long saved;
	REQUIRE_OK(proc_bkptset(handle, site.addr, &saved));
	REQUIRE_OK(proc_continue(handle));
	ATF_REQUIRE_EQ(PS_STOP, proc_wstatus(handle));
	ATF_REQUIRE_EQ(PR_FAULTED, proc_getlwpstatus(handle)->pr_why);
	*args = site.args;
	return handle;
}

static const char *evaluate(struct proc_handle *handle, const char *args)
{
	struct proc_usdt_arg values[12];
	ssize_t count = proc_get_usdt_args(handle, args, values, COUNT(values));
	ATF_REQUIRE_MSG(count >= 0, "%s: %s", args, proc_errmsg());
	const char *text = "";
	for (ssize_t i = 0; i < count; i++)
		text = format("%s%s%s", text, i > 0 ? " " : "",
			      values[i].error != 0 ? strerrorname_np(values[i].error)
						   : format("%" PRId64, values[i].value));
	return text;
}

static void require_values(const char *probe, const char *expected)
{
	const char *args;
	struct proc_handle *handle = stop_at(probe, &args);
	ATF_REQUIRE_STREQ(expected, evaluate(handle, args));
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

TEST(arguments_have_the_values_that_the_program_gave)
{
	static const char *const builds[] = {
		"gcc -O0",	"gcc -O2",	"gcc -O2 -fno-pie -no-pie",	"clang -O2",
		"gcc -m32 -O0", "gcc -m32 -O2", "gcc -m32 -O2 -fno-pie -no-pie"
	};
	for (size_t i = 0; i < COUNT(builds); i++) {
		sh("%s -idirafter /usr/include/x86_64-linux-gnu -DALONE -o marks " FIXTURE(
			   "marks.c"),
		   builds[i]);
		require_values("usdt:a.out:shop:sale", "-2 65001 -69999 -5");
		require_values("usdt:a.out:shop:stock", "30 -40 -20");
	}
}

TEST(operands_of_every_form_are_read)
{
	sh("gcc -O2 -DALONE -o marks " FIXTURE("marks.c"));
	const char *args;
	struct proc_handle *handle = stop_at("usdt:a.out:shop:sale", &args);
	struct proc_regs regs;
	REQUIRE_OK(proc_get_regs(handle, 0, &regs));
	regs.dwarf[0] = 0x1ffff80f1;			     /* rax */
	regs.dwarf[3] = addr_of(handle, "a.out", "shelves"); /* rbx */
	regs.dwarf[9] = 3;
	REQUIRE_OK(proc_set_regs(handle, 0, &regs));

	ATF_REQUIRE_STREQ(
		"8589902065 4294934769 -32527 33009 241 -15 -128 3",
		evaluate(handle, "8@%rax 4@%eax -4@%eax 2@%ax 1@%al -1@%al -1@%ah 1@%r9b"));
	ATF_REQUIRE_STREQ("16 -1 255 3", evaluate(handle, "4@$0x10 -8@$-1 1@$-1 %r9"));
	ATF_REQUIRE_STREQ("10 -20 -40 30 -40 -40",
			  evaluate(handle,
				   "-4@(%rbx) -4@4(%rbx) -4@(%rbx,%r9,4) -4@-4(%rbx, %r9, 4) "
				   "-4@9(%rbx,%r9) -4@shelves(,%r9,4)"));
	ATF_REQUIRE_STREQ("30 30", evaluate(handle, "-4@8+shelves(%rip) -4@shelves+8(%rip)"));
	ATF_REQUIRE_EQ(4, proc_get_usdt_args(handle, args, NULL, 0));

	static const char *const bad[] = { "3@%eax",
					   "4@",
					   "4@%zz",
					   "4@(%rax",
					   "4@(%rax,%rbx,3)",
					   "4@8(%rip)",
					   "8@%gs:8",
					   "8@$99999999999999999999",
					   "4@a+b" };
	for (size_t i = 0; i < COUNT(bad); i++)
		ATF_REQUIRE_STREQ("1 EINVAL 2", evaluate(handle, format("4@$1 %s 4@$2", bad[i])));
	ATF_REQUIRE_STREQ("EFAULT ENOENT 3", evaluate(handle, "4@(%r9) 4@absent(%rip) %r9"));
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

/* The fixture's first thread sets its variables to -99, -98, -97 and -96, cut to their types. */
TEST(thread_local_variables_and_float_registers_are_read)
{
	static const char *const builds[] = { "-fno-pie -no-pie", "-fPIC -mtls-dialect=gnu2",
					      "-m32 -fno-pie -no-pie", "-m32 -fPIC" };
	for (size_t i = 0; i < COUNT(builds); i++) {
		sh("gcc -O2 %s -idirafter /usr/include/x86_64-linux-gnu -DALONE -o marks "
		   "\"$FIXTURES/trace/operands.c\"",
		   builds[i]);
		require_values("usdt:a.out:test:locals", "-99 -98 -97 160");

		/* The bits of the double 1.25 and of the float -2.5 */
		require_values("usdt:a.out:test:reals",
			       format("%" PRId64 " %u", INT64_C(0x3ff4) << 48, 0xc0200000));
	}
}
