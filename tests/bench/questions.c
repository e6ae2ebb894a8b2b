/* SPDX-License-Identifier: BSD-2-Clause */
#include "bench/questions.h"

static void add_addrs(struct trial *trial, const struct question *questions, size_t count,
		      uint64_t shift)
{
	for (const struct question *at = questions; at < questions + count; at++) {
		fprintf(trial->steps, "addr %" PRIx64 "\n", at->addr + shift);
		fprintf(trial->answers, "%" PRIx64 " %s\n", at->start + shift, at->demangled);
	}
}

void write_first_answers(const struct subject *subject, const char *attach, size_t count)
{
	for (size_t i = 0; i < MAX_TRIALS; i++) {
		struct trial trial = trial_open(i);
		fprintf(trial.steps, "start\n%s %d\n", attach, subject->processes[0].pid);
		add_addrs(&trial, subject->questions + i * count, count, 0);
		trial_close(&trial);
	}
}

void write_second_process(const struct subject *subject)
{
	for (size_t i = 0; i < MAX_TRIALS; i++) {
		struct trial trial = trial_open(i);
		fprintf(trial.steps, "attach %d\n", subject->processes[0].pid);
		add_addrs(&trial, subject->questions + 2 * i, 1, 0);
		fprintf(trial.steps, "start\nattach %d\n", subject->processes[1].pid);
		add_addrs(&trial, subject->questions + 2 * i + 1, 1,
			  subject->bias[1] - subject->bias[0]);
		trial_close(&trial);
	}
}

void write_warm_addrs(const struct subject *subject, size_t count)
{
	struct trial trial = trial_open(0);
	fprintf(trial.steps, "attach %d\n", subject->processes[0].pid);
	add_addrs(&trial, subject->questions, count, 0);
	fputs("repeat\n", trial.steps);
	trial_close(&trial);
}

void write_warm_names(const struct subject *subject, size_t count)
{
	struct trial trial = trial_open(0);
	fprintf(trial.steps, "attach %d\n", subject->processes[0].pid);
	for (const struct question *at = subject->questions; at < subject->questions + count;
	     at++) {
		fprintf(trial.steps, "name %s %s\n", subject->path, at->name);
		fprintf(trial.answers, "%" PRIx64 "\n", at->start);
	}
	fputs("repeat\n", trial.steps);
	trial_close(&trial);
}

/* Writes ./addrs, with a random address in each of `count` random functions. */
static void choose_addrs(const struct debuggee *debuggee, size_t count)
{
	struct range {
		uint64_t vaddr;
		uint64_t size;
	};
	char *rest = sh(
		"objdump -t %s | sed -n 's/^\\([0-9a-f]*\\) .*F %s\\t\\([0-9a-f]*\\) .*/\\1 \\2/p'",
		debuggee->debug_path, debuggee->section);
	struct range *functions = reallocarray(NULL, strlen(rest) / 4 + 1, sizeof(*functions));
	FILE *file = fopen("addrs", "we");
	ENSURE(functions != NULL && file != NULL, "cannot choose addresses: %m");
	size_t function_count = 0;
	while (rest[0] != '\0') {
		uint64_t vaddr = strtoull(rest, &rest, 16);
		uint64_t size = strtoull(rest, &rest, 16);
		if (size > 0)
			functions[function_count++] = (struct range){ vaddr, size };
	}
	ENSURE(function_count > 0, "%s has no functions", debuggee->debug_path);

	uint64_t seed = 1;
	for (size_t i = 0; i < count; i++) {
		const struct range *function = &functions[next_random(&seed) % function_count];
		fprintf(file, "%#" PRIx64 "\n",
			function->vaddr + next_random(&seed) % function->size);
	}
	ENSURE(fclose(file) == 0, "cannot write the addresses: %m");
	free(functions);
}

/* Returns `count` lines or more of "VADDR LINE FILE:LINE...", by llvm-symbolizer. */
static char *choose_lines(const struct debuggee *debuggee, size_t count)
{
	choose_addrs(debuggee, 2 * count);
	return sh(
		"llvm-symbolizer --addresses --basenames --obj=%s <addrs | awk -v RS= -F '\\n' '{ "
		"chain = \"\"; "
		"for (i = 3; i <= NF; i += 2) { sub(/:[0-9]*$/, \"\", $i); chain = chain \" \" $i "
		"} "
		"sub(/.*:/, \"\", $3); "
		"if ($3 != \"0\") printf \"%%s %%x%%s\\n\", $1, $3, chain }'",
		debuggee->debug_path);
}

static void add_lines(struct trial *trial, char **lines, size_t count, uint64_t bias)
{
	for (size_t i = 0; i < count; i++) {
		char *line = strsep(lines, "\n");
		ENSURE(line != NULL && line[0] != '\0', "too few addresses have a line");
		uint64_t vaddr = strtoull(strsep(&line, " "), NULL, 16);
		fprintf(trial->steps, "line %" PRIx64 "\n", vaddr + bias);
		fprintf(trial->answers, "%s\n", line);
	}
}

void write_first_lines(const struct debuggee *debuggee)
{
	char *lines = choose_lines(debuggee, MAX_TRIALS);
	for (size_t i = 0; i < MAX_TRIALS; i++) {
		struct trial trial = trial_open(i);
		fprintf(trial.steps, "start\n%s\n", debuggee->opening);
		add_lines(&trial, &lines, 1, debuggee->bias);
		trial_close(&trial);
	}
}

void write_warm_lines(const struct debuggee *debuggee, size_t count)
{
	char *lines = choose_lines(debuggee, count);
	struct trial trial = trial_open(0);
	fprintf(trial.steps, "%s\n", debuggee->opening);
	add_lines(&trial, &lines, count, debuggee->bias);
	fputs("repeat\n", trial.steps);
	trial_close(&trial);
}

/* The sites are the function and its clones by nm, and each inlined call by llvm-dwarfdump. */
void write_probes(const struct debuggee *debuggee, const char *const *names, size_t count)
{
	const char *options = "";
	for (size_t i = 0; i < count; i++)
		options = format("%s --name=%s", options, names[i]);
	sh("llvm-dwarfdump %s %s >entries; nm %s >symbols", options, debuggee->debug_path,
	   debuggee->debug_path);

	for (size_t i = 0; i < count; i++) {
		struct trial trial = trial_open(i);
		fprintf(trial.steps, "start\n%s\nprobe %s\n", debuggee->opening, names[i]);
		fprintf(trial.answers, "%s\n",
			sh("{ awk '$3 ~ /^%s([.](constprop|isra)[.][0-9]+)*$/ { print $1 }' "
			   "symbols; "
			   "awk -v RS= '/DW_TAG_inlined_subroutine/ && /\"%s\"/ && "
			   "(match($0, /entry_pc..0x/) || match($0, /low_pc..0x|\\[0x/)) "
			   "{ print substr($0, RSTART + RLENGTH, 16) }' entries; } | sort -u",
			   names[i], names[i]));
		trial_close(&trial);
	}
}
