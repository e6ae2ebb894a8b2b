/* SPDX-License-Identifier: BSD-2-Clause */
/* Warm source lines in libc's debug file, against llvm-symbolizer on the same addresses. */
#include "bench/bench.h"

#define ADDRS	  5000
#define PASSES	  10
#define MAX_CHAIN 64

struct sample {
	const char *libc;
	const char *debug_file;
	uint64_t addrs[ADDRS];
};

static void choose_addrs(struct sample *sample)
{
	char *end;
	uint64_t start = strtoull(sh("readelf -SW %s | sed -n 's/.* \\.text *PROGBITS//p' | "
				     "awk '{ print $1, $3 }'",
				     sample->libc),
				  &end, 16);
	uint64_t size = strtoull(end, NULL, 16);
	FILE *file = fopen("addrs", "we");
	ENSURE(file != NULL && size > 0, "cannot choose addresses");

	uint64_t seed = 1;
	for (size_t i = 0; i < ADDRS; i++) {
		sample->addrs[i] = start + next_random(&seed) % size;
		fprintf(file, "%#" PRIx64 "\n", sample->addrs[i]);
	}
	ENSURE(fclose(file) == 0, "cannot write the addresses: %m");
	sh("for i in $(seq %d); do cat addrs; done >more-addrs", PASSES + 1);
}

static struct proc_handle *open_libc(const struct sample *sample)
{
	struct proc_handle *handle = proc_open_file(sample->libc, NULL);
	ENSURE(handle != NULL, "%s", proc_errmsg());
	return handle;
}

static size_t find_chain(struct proc_handle *handle, uint64_t addr, struct proc_source *chain)
{
	ssize_t length = proc_addr2source(handle, (struct proc_addr){ .addr = addr }, chain,
					  MAX_CHAIN, sizeof(*chain));
	ENSURE(length >= 0 && length <= MAX_CHAIN, "%#" PRIx64 ": %s", addr, proc_errmsg());
	return (size_t)length;
}

static char *symbolizer(const struct sample *sample, const char *redirections)
{
	return format("llvm-symbolizer --basenames --functions=short --obj=%s %s",
		      sample->debug_file, redirections);
}

/* Each side's first pass warms it, and is left out. Ours prints its answers too. */
static void measure_source(const void *arg, double *figures)
{
	const struct sample *sample = arg;
	struct proc_handle *handle = open_libc(sample);
	FILE *sink = fopen("/dev/null", "we");
	ENSURE(sink != NULL, "/dev/null: %m");
	double start = 0;
	for (size_t i = 0; i < (PASSES + 1) * ADDRS; i++) {
		struct proc_source chain[MAX_CHAIN];
		start = i == ADDRS ? now() : start;
		size_t length = find_chain(handle, sample->addrs[i % ADDRS], chain);
		for (const struct proc_source *at = chain; at < chain + length; at++)
			fprintf(sink, "%s\n%s:%u:%u\n", at->function != NULL ? at->function : "??",
				at->file != NULL ? at->file : "??", at->line, at->column);
		fflush(sink);
	}
	figures[0] = (now() - start) / (PASSES * ADDRS);
	figures[1] = (time_command(symbolizer(sample, "<more-addrs >/dev/null")) -
		      time_command(symbolizer(sample, "<addrs >/dev/null"))) /
		     (PASSES * ADDRS);
}

/* Compares the innermost FILE:LINE wherever llvm-symbolizer has one. Returns how many those are. */
static size_t check_answers(const struct sample *sample)
{
	struct proc_handle *handle = open_libc(sample);
	char *answers = sh("%s | awk -v RS= -F '\\n' '{ sub(/:[0-9]*$/, \"\", $2); print $2 }'",
			   symbolizer(sample, "<addrs"));
	size_t compared = 0;
	for (size_t i = 0; i < ADDRS; i++) {
		const char *theirs = strsep(&answers, "\n");
		ENSURE(theirs != NULL, "llvm-symbolizer gave too few answers");
		if (strstr(theirs, ":0") != NULL)
			continue;

		struct proc_source chain[MAX_CHAIN];
		bool known = find_chain(handle, sample->addrs[i], chain) > 0 && chain->file != NULL;
		const char *ours = known ? format("%s:%u", basename(chain->file), chain->line) : "";
		ENSURE(strcmp(ours, theirs) == 0, "%#" PRIx64 " is at %s, not at '%s'",
		       sample->addrs[i], theirs, ours);
		compared++;
	}
	proc_free(handle);
	ENSURE(compared > ADDRS / 2, "only %zu addresses have a line", compared);
	return compared;
}

void bench_source(void)
{
	static struct sample sample;
	sample.libc = sh("cc -print-file-name=libc.so.6");
	const char *id = sh("readelf -n %s | sed -n 's/.*Build ID: //p'", sample.libc);
	sample.debug_file = format("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);
	choose_addrs(&sample);

	double seconds[2];
	in_turn(measure_source, &sample, sizeof(sample), 1, seconds, COUNT(seconds));
	heading(format("Warm source lines and inlined calls in libc (%zu lines compared)",
		       check_answers(&sample)));
	show("proc_addr2source", show_time(seconds[0]));
	show("llvm-symbolizer", show_time(seconds[1]));
	at_most("proc_addr2source over llvm-symbolizer", seconds[0] / seconds[1], 1);
}
