/* SPDX-License-Identifier: BSD-2-Clause */
/* The first answers and what they cost in memory, against release 1.0. */
#include "bench/questions.h"

#define COLD_ROUNDS    3
#define WARM_QUESTIONS 200000
#define WARM_LINES     20000
#define NO_SLOWER      0.95 /* the margin is for noise */
#define MIB	       (1024.0 * 1024)

#define COLUMNS "%-29s %10s %10s %10s"

static void table_heading(const char *title)
{
	heading(title);
	show(format(COLUMNS, "", entrant_command(PEER) != NULL ? "peer" : "", "1.0", "now"),
	     "1.0 over now");
}

/* A target of 0 is none. */
static void row(const char *what, const double values[ENTRANTS], char *(*text_of)(double),
		double target)
{
	const char *texts[ENTRANTS];
	for (size_t i = 0; i < ENTRANTS; i++)
		texts[i] = values[i] > 0 ? text_of(values[i]) : "";
	const char *columns = format(COLUMNS, what, texts[PEER], texts[RELEASE], texts[PRESENT]);
	double ratio = values[RELEASE] / values[PRESENT];
	if (values[RELEASE] == 0)
		show(columns, "");
	else if (target == 0)
		show(columns, format("%.2f", ratio));
	else
		at_least(columns, ratio, target);
}

static void time_rows(const char *what, const struct outcome *outcome, double target)
{
	row(what, outcome->median[SECONDS], show_time, target);
	row("  at worst", outcome->worst[SECONDS], show_time, 0);
}

static void judge_cold(const char *what, double time_target, double memory_target)
{
	struct outcome outcome = trials_run(MAX_TRIALS, COLD_ROUNDS);
	time_rows(what, &outcome, time_target);
	row("  private memory", outcome.median[PRIVATE_BYTES], show_bytes, memory_target);
	row("    at worst", outcome.worst[PRIVATE_BYTES], show_bytes, 0);
}

static void judge_peak(const char *what, size_t count, double time_target, double mebibytes)
{
	struct outcome outcome = trials_run(count, COLD_ROUNDS);
	time_rows(what, &outcome, time_target);
	row("  peak resident size", outcome.median[PEAK_BYTES], show_bytes, 0);
	row("    at worst", outcome.worst[PEAK_BYTES], show_bytes, 0);
	at_most("    the same, in MiB", outcome.worst[PEAK_BYTES][PRESENT] / MIB, mebibytes);
}

static void judge_warm(const char *what, size_t questions)
{
	struct outcome outcome = trials_run(1, ROUNDS);
	for (size_t i = 0; i < ENTRANTS; i++)
		outcome.median[SECONDS][i] /= (double)questions;
	row(what, outcome.median[SECONDS], show_time, NO_SLOWER);
	row("  private memory", outcome.median[PRIVATE_BYTES], show_bytes, 0);
}

static void judge_warm_symbols(const struct subject *subject)
{
	write_warm_addrs(subject, WARM_QUESTIONS);
	judge_warm("warm, by address", WARM_QUESTIONS);
	write_warm_names(subject, WARM_QUESTIONS);
	judge_warm("warm, by name", WARM_QUESTIONS);
}

static void on_node(void)
{
	struct subject subject = subject_node();
	table_heading(subject.title);
	write_first_answers(&subject, "attach", 1);
	judge_cold("attach and first answer", 3, 3);
	write_first_answers(&subject, "lazy", 100);
	judge_cold("lazy attach and 100 answers", 4, 0);
	write_second_process(&subject);
	judge_cold("a second process", 2, 0);
	judge_warm_symbols(&subject);
	subject_end(&subject);
}

static void on_llvm(void)
{
	struct subject subject = subject_llvm();
	table_heading(subject.title);
	write_first_answers(&subject, "lazy", 100);
	judge_cold("lazy attach and 100 answers", 3, 0);
	subject_end(&subject);
}

static void on_lines(struct subject subject, double target)
{
	struct debuggee debuggee = { format("lazy %d", subject.processes[0].pid),
				     subject.debug_path, ".text", subject.bias[0] };
	table_heading(subject.title);
	write_first_lines(&debuggee);
	judge_cold("lazy attach and first line", target, target);
	write_warm_lines(&debuggee, WARM_LINES);
	judge_warm("warm, a line", WARM_LINES);
	subject_end(&subject);
}

static void on_python(void)
{
	on_lines(subject_python(), 8);
}

static void on_libc(void)
{
	on_lines(subject_libc(), 0);
}

/* Release 1.0 takes all of a vmlinux but its last segment for unmapped. So we ask about that one.
 */
static void on_vmlinux(void)
{
	static const char *const names[] = { "rw_verify_area", "fdget_pos", "kzalloc" };
	const char *path = getenv("BENCH_VMLINUX");
	if (path == NULL)
		path = "vmlinux";
	if (access(path, R_OK) < 0) {
		heading("vmlinux is skipped, as there is none. BENCH_VMLINUX=PATH names one");
		return;
	}
	struct debuggee debuggee = { format("open %s", path), path, ".init.text", 0 };
	table_heading(sh("basename \"$(realpath %s)\"", path));
	write_first_lines(&debuggee);
	judge_peak("open and first line", MAX_TRIALS, 10, 32);
	write_probes(&debuggee, names, COUNT(names));
	judge_peak("open and a probe by name", COUNT(names), 2, 128);
}

static void on_generated(void)
{
	struct subject subject = subject_generated(1000000);
	table_heading(subject.title);
	judge_warm_symbols(&subject);
	subject_end(&subject);
}

static void judge_growth(const char *what, const struct outcome *full, const struct outcome *tenth)
{
	double seconds = full->median[SECONDS][PRESENT];
	double bytes = full->median[PRIVATE_BYTES][PRESENT];
	linear(format("%s (%s)", what, show_time(seconds)), seconds,
	       tenth->median[SECONDS][PRESENT]);
	linear(format("  private memory (%s)", show_bytes(bytes)), bytes,
	       tenth->median[PRIVATE_BYTES][PRESENT]);
}

static void grow_symbols(size_t count)
{
	struct outcome eager[2];
	struct outcome lazy[2];
	for (size_t i = 0; i < 2; i++) {
		struct subject subject = subject_generated(i == 0 ? count : count / 10);
		write_first_answers(&subject, "attach", 1);
		eager[i] = trials_run_alone(MAX_TRIALS, 1);
		write_first_answers(&subject, "lazy", 100);
		lazy[i] = trials_run_alone(MAX_TRIALS, 1);
		subject_end(&subject);
	}
	heading(format("Growth to %zu generated functions", count));
	judge_growth("attach and first answer", &eager[0], &eager[1]);
	judge_growth("lazy attach and 100 answers", &lazy[0], &lazy[1]);
}

/* The library is one unit, linked many times over. It has about as much DWARF as one of Python's.
 */
static struct outcome time_units(size_t count)
{
	const char *path = format("units%zu.so", count);
	if (access(path, F_OK) < 0)
		sh("cc -O2 -g -fPIC -c -o unit.o \"$FIXTURES/bench/unit.c\" && "
		   "cc -shared -nostdlib -o unfinished.so $(yes unit.o | head -%zu) && "
		   "mv unfinished.so %s",
		   count, path);
	write_first_lines(&(struct debuggee){ format("open %s", path), path, ".text", 0 });
	return trials_run_alone(MAX_TRIALS, COLD_ROUNDS);
}

static void grow_units(size_t count)
{
	struct outcome full = time_units(count);
	struct outcome tenth = time_units(count / 10);
	heading(format("Growth to %zu generated units, in a file of %s", count,
		       show_bytes(strtod(sh("stat -c %%s units%zu.so", count), NULL))));
	judge_growth("open and first line", &full, &tenth);
}

static void on_growth(void)
{
	grow_symbols(1000000);
	grow_units(2000);
}

void bench_cold(void)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} parts[] = {
		{ "node", on_node },	 { "llvm", on_llvm },	    { "python", on_python },
		{ "libc", on_libc },	 { "vmlinux", on_vmlinux }, { "generated", on_generated },
		{ "growth", on_growth },
	};
	if (entrant_command(RELEASE) == NULL)
		heading("Release 1.0 is not in this copy's history, so nothing is compared with "
			"it");
	const char *chosen = getenv("BENCH_COLD");
	for (size_t i = 0; i < COUNT(parts); i++) {
		if (chosen == NULL || strstr(chosen, parts[i].name) != NULL)
			parts[i].run();
	}
}
