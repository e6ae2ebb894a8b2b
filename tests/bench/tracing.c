/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool's stack and trace, against eu-stack and ltrace. */
#include "bench/caller.h"

#define TRACE(options)                                                                             \
	"proctool trace -c " options " -o log a.out:work -- ./caller $CALLS && "                   \
	"awk '{ print $1 }' log >count"

static void compare_counts(void)
{
	const struct counter counters[] = {
		ltrace_counter,
		{ "trace -c --ptrace", TRACE("--ptrace"), 10000 },
		{ "trace -c", TRACE(""), geteuid() == 0 ? 200000 : 10000 },
	};
	double rates[COUNT(counters)];
	in_turn(measure_counter, counters, sizeof(*counters), COUNT(counters), rates, 1);

	heading("Calls counted a second");
	for (size_t i = 0; i < COUNT(counters); i++)
		show(counters[i].name, format("%.0f", rates[i]));
	at_least("trace -c --ptrace over ltrace -c", rates[1] / rates[0], 1.5);
	if (geteuid() == 0)
		at_least("trace -c over ltrace -c", rates[2] / rates[0], 15);
	else
		show("trace -c over ltrace -c", "needs root");
}

static void compare_stacks(void)
{
	struct target node =
		target_start("node -e 'console.log(\"ready\"); process.stdin.resume()'");
	target_line(&node);
	const char *commands[] = { format("proctool stack -p %d", node.pid),
				   format("eu-stack -p %d", node.pid) };
	double seconds[COUNT(commands)];
	in_turn(measure_short_command, commands, sizeof(*commands), COUNT(commands), seconds, 1);

	/* By now node has long been idle. */
	const char *ours = frame_addrs(commands[0]);
	ENSURE(*ours != '\0' && strcmp(ours, frame_addrs(commands[1])) == 0,
	       "the frames differ from eu-stack's");
	target_stop(&node);

	heading("The stacks of all threads of node");
	show("proctool stack", show_time(seconds[0]));
	show("eu-stack", show_time(seconds[1]));
	at_most("proctool stack over eu-stack", seconds[0] / seconds[1], 0.5);
}

void bench_tracing(void)
{
	caller_build();
	compare_stacks();
	compare_counts();
}
