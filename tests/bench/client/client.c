/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The program that the section `cold` runs afresh for each measurement. It uses only the calls of
 * release 1.0, so that it runs against either library. It reads these steps, one to a line:
 *
 *	attach PID		lazy PID		open FILE
 *	addr HEX		gives the function's start and demangled name
 *	name OBJECT NAME	gives the function's start
 *	line HEX		gives the line, then FILE:LINE for it and for each inlined call
 *	probe TEXT		gives the address of each site, on a line of its own
 *	start			only what follows is measured
 *	repeat			asks all questions again and again; the time is the fastest pass's
 *
 * Each answer begins with a hexadecimal number. The last line has the seconds, the growth of
 *private memory, and the peak resident size. Another client may print "unsupported" there instead.
 */
#include <float.h>

#include "bench/bench.h"
#include "bench/resolver.h"

#define MAX_CHAIN	   64
#define SECONDS_OF_REPEATS 0.15

struct step {
	uint64_t (*run)(const struct step *step);
	uint64_t number;
	const char *object;
	const char *text;
	bool is_question;
	uint64_t answer;
};

static struct step *steps;
static struct proc_handle *handle;
static bool repeating;
static double start_time;
static double start_memory;
static double fastest_pass = DBL_MAX;

void give_up(const char *reason)
{
	fprintf(stderr, "client: %s\n", reason);
	exit(1);
}

static uint64_t attach(const struct step *step)
{
	handle = open_read_only((pid_t)step->number, 0);
	return 0;
}

static uint64_t attach_lazily(const struct step *step)
{
	handle = open_read_only((pid_t)step->number, PATTACH_LAZY);
	return 0;
}

static uint64_t open_file(const struct step *step)
{
	struct proc_options options = { .size = sizeof(options), .flags = PATTACH_LAZY };
	handle = proc_open_file(step->text, &options);
	ENSURE(handle != NULL, "%s", proc_errmsg());
	return 0;
}

static uint64_t ask_addr(const struct step *step)
{
	static char name[ANSWER_SIZE];
	GElf_Sym sym;
	ENSURE(proc_addr2sym(handle, step->number, name, sizeof(name), &sym) == 0, "%s",
	       proc_errmsg());
	if (!repeating)
		printf("%" PRIx64 " %s\n", sym.st_value, name);
	return sym.st_value;
}

static uint64_t ask_name(const struct step *step)
{
	GElf_Sym sym;
	ENSURE(proc_name2sym(handle, step->object, step->text, &sym, NULL) == 0, "%s",
	       proc_errmsg());
	if (!repeating)
		printf("%" PRIx64 "\n", sym.st_value);
	return sym.st_value;
}

static uint64_t ask_line(const struct step *step)
{
	struct proc_source chain[MAX_CHAIN];
	ssize_t length = proc_addr2source(handle, (struct proc_addr){ .addr = step->number }, chain,
					  MAX_CHAIN, sizeof(*chain));
	ENSURE(length > 0 && length <= MAX_CHAIN, "%#" PRIx64 " has no line", step->number);
	if (!repeating) {
		printf("%x", chain->line);
		for (const struct proc_source *at = chain; at < chain + length; at++)
			printf(" %s:%u", at->file != NULL ? basename(at->file) : "??", at->line);
		putchar('\n');
	}
	return chain->line;
}

static int print_site(void *arg, const struct proc_site *site)
{
	(void)arg;
	printf("%" PRIx64 "\n", site->addr);
	return 0;
}

static uint64_t ask_probe(const struct step *step)
{
	ENSURE(proc_resolve(handle, step->text, NULL, print_site, NULL) == 0, "%s", proc_errmsg());
	return 0;
}

static uint64_t start(const struct step *step)
{
	(void)step;
	start_memory = private_memory();
	start_time = now();
	return 0;
}

static uint64_t repeat(const struct step *step)
{
	repeating = true;
	double end = now() + SECONDS_OF_REPEATS;
	do {
		double begun = now();
		for (const struct step *at = steps; at < step; at++)
			ENSURE(!at->is_question || at->run(at) == at->answer,
			       "an answer has changed");
		double seconds = now() - begun;
		fastest_pass = seconds < fastest_pass ? seconds : fastest_pass;
	} while (now() < end);
	return 0;
}

static struct step parse_step(char *line)
{
	static const struct {
		const char *word;
		uint64_t (*run)(const struct step *step);
		bool is_question;
	} kinds[] = {
		{ "addr", ask_addr, true },	  { "name", ask_name, true },
		{ "line", ask_line, true },	  { "probe", ask_probe, false },
		{ "attach", attach, false },	  { "open", open_file, false },
		{ "lazy", attach_lazily, false }, { "start", start, false },
		{ "repeat", repeat, false },
	};
	const char *word = strsep(&line, " ");
	for (size_t i = 0; i < COUNT(kinds); i++) {
		if (strcmp(word, kinds[i].word) != 0)
			continue;

		struct step step = { .run = kinds[i].run, .is_question = kinds[i].is_question };
		if (step.run == ask_name)
			step.object = strsep(&line, " ");
		step.text = line;
		step.number = line != NULL ? strtoull(line, NULL, step.is_question ? 16 : 10) : 0;
		return step;
	}
	give_up(format("there is no step named %s", word));
}

/* Frees nothing, so that the heap has no holes in which the library could grow unseen. */
static size_t read_steps(void)
{
	size_t size = (size_t)lseek(STDIN_FILENO, 0, SEEK_END);
	char *text = calloc(size + 1, 1);
	ENSURE(text != NULL && pread(STDIN_FILENO, text, size, 0) == (ssize_t)size,
	       "cannot read the steps from a file");
	size_t count = 0;
	for (size_t i = 0; i < size; i++)
		count += text[i] == '\n';
	steps = calloc(count + 1, sizeof(*steps));
	ENSURE(steps != NULL, "out of memory");
	for (size_t i = 0; i < count; i++)
		steps[i] = parse_step(strsep(&text, "\n"));
	return count;
}

int main(void)
{
	/* Holds all answers that are timed, and is faulted in before they are. */
	static char output[64 * 1024];
	explicit_bzero(output, sizeof(output));
	setvbuf(stdout, output, _IOFBF, sizeof(output));

	size_t count = read_steps();
	start(NULL);
	for (struct step *step = steps; step < steps + count; step++)
		step->answer = step->run(step);
	double seconds = repeating ? fastest_pass : now() - start_time;
	double memory = private_memory() - start_memory;
	printf("%.9f %.0f %.0f\n", seconds, memory, peak_memory());
	return 0;
}
