/* SPDX-License-Identifier: BSD-2-Clause */
/* Attaching and looking up, against the baseline and the peers. */
#include "bench/resolver.h"
#include "bench/subject.h"

/*
 * A contestant answers as many questions as it can in a pass, and then those again. A peer that is
 * slow enough to be searching linearly gets a shorter pass, as no target rests on that figure.
 */
#define SECONDS_A_PASS	    0.5
#define SECONDS_A_SLOW_PASS 0.1
#define SLOW_QUESTIONS	    5000
#define MIN_QUESTIONS	    3

#define COLUMNS "  %-14s %12s %12s %14s %12s %12s  %s\n"

enum figure {
	FIRST_ANSWER,
	MEMORY,
	SECOND_PROCESS,
	WARM_ADDR,
	WARM_NAME,
	WRONG, /* answers by a peer; one of ours ends the run */
	FIGURES
};

enum contestant {
	OURS,
	LAZY,
	PLAIN,
	LIBDWFL,
	BCC,
	CONTESTANTS
};

static const struct resolver *const resolvers[CONTESTANTS] = {
	&resolver_libproc, &resolver_libproc_lazy, &resolver_plain,
	&resolver_libdwfl, &resolver_bcc,
};

struct contest {
	const struct resolver *resolver;
	const struct subject *subject;
	void *state;
	size_t wrong;
};

static void score(struct contest *contest, const struct question *question, bool right)
{
	ENSURE(right || !contest->resolver->demangles, "%s is wrong about %s",
	       contest->resolver->name, question->name);
	contest->wrong += !right;
}

static void check_addr(struct contest *contest, const struct question *question, uint64_t shift)
{
	char name[ANSWER_SIZE];
	uint64_t start = contest->resolver->by_addr(contest->state, question->addr + shift, name);
	const char *expected = contest->resolver->demangles ? question->demangled : question->name;
	score(contest, question, start == question->start + shift && strcmp(name, expected) == 0);
}

static void ask_addr_fully(struct contest *contest, const struct question *question)
{
	check_addr(contest, question, 0);
}

static void ask_addr(struct contest *contest, const struct question *question)
{
	char name[ANSWER_SIZE];
	score(contest, question,
	      contest->resolver->by_addr(contest->state, question->addr, name) == question->start);
}

static void ask_name(struct contest *contest, const struct question *question)
{
	uint64_t addr =
		contest->resolver->by_name(contest->state, contest->subject->path, question->name);
	score(contest, question, addr == question->start);
}

typedef void asker(struct contest *contest, const struct question *question);

static double pass_seconds(const struct contest *contest, size_t answered)
{
	bool is_peer = contest->resolver == &resolver_libdwfl || contest->resolver == &resolver_bcc;
	return is_peer && answered < SLOW_QUESTIONS ? SECONDS_A_SLOW_PASS : SECONDS_A_PASS;
}

/* The first pass warms the contestant and checks its names; the second is timed. */
static double time_warm(struct contest *contest, asker *first_pass, asker *second_pass)
{
	const struct question *questions = contest->subject->questions;
	size_t count = 0;
	while (count < MIN_QUESTIONS)
		first_pass(contest, &questions[count++]);
	for (double begun = now(); count < contest->subject->question_count &&
				   now() < begun + pass_seconds(contest, count);)
		first_pass(contest, &questions[count++]);

	double start = now();
	for (size_t i = 0; i < count; i++)
		second_pass(contest, &questions[i]);
	return (now() - start) / (double)count;
}

static double time_first_answer(struct contest *contest, size_t process)
{
	const struct subject *subject = contest->subject;
	double start = now();
	contest->state = contest->resolver->attach(subject->processes[process].pid);
	check_addr(contest, &subject->questions[process],
		   subject->bias[process] - subject->bias[0]);
	return now() - start;
}

static void measure(const void *arg, double *figures)
{
	struct contest contest = *(const struct contest *)arg;
	if (contest.resolver->prepare != NULL)
		contest.resolver->prepare();

	double before = private_memory();
	figures[FIRST_ANSWER] = time_first_answer(&contest, 0);
	figures[MEMORY] = private_memory() - before;

	struct contest second = contest;
	figures[SECOND_PROCESS] = time_first_answer(&second, 1);
	figures[WARM_ADDR] = time_warm(&contest, ask_addr_fully, ask_addr);
	figures[WARM_NAME] = time_warm(&contest, ask_name, ask_name);
	figures[WRONG] = (double)(contest.wrong + second.wrong);
}

static void compete(struct subject subject, double figures[CONTESTANTS][FIGURES])
{
	struct contest contests[CONTESTANTS];
	for (size_t i = 0; i < CONTESTANTS; i++)
		contests[i] = (struct contest){ .resolver = resolvers[i], .subject = &subject };
	in_turn(measure, contests, sizeof(*contests), CONTESTANTS, figures[0], FIGURES);

	heading(format("%s: %zu symbols", subject.title, subject.symbol_count));
	printf(COLUMNS, "", "first answer", "memory", "second process", "by address", "by name",
	       "");
	for (size_t i = 0; i < CONTESTANTS; i++) {
		const double *row = figures[i];
		printf(COLUMNS, resolvers[i]->name, show_time(row[FIRST_ANSWER]),
		       show_bytes(row[MEMORY]), show_time(row[SECOND_PROCESS]),
		       show_time(row[WARM_ADDR]), show_time(row[WARM_NAME]),
		       row[WRONG] > 0 ? format("%.0f wrong or missing", row[WRONG]) : "");
	}
}

static void on_real_program(struct subject subject)
{
	double figures[CONTESTANTS][FIGURES];
	compete(subject, figures);
	at_most("lazy first answer, over libdwfl's",
		figures[LAZY][FIRST_ANSWER] / figures[LIBDWFL][FIRST_ANSWER], 0.5);
	subject_end(&subject);
}

/* The same program without the library comes first, so that libc and its names do not count. */
static void measure_index(const void *arg, double *figures)
{
	const struct subject *subject = arg;
	struct target bare = puppet_start("./puppet");
	open_read_only(bare.pid, 0);
	double before = private_memory();
	open_read_only(subject->processes[0].pid, 0);
	figures[0] = private_memory() - before;
	target_stop(&bare);
}

/* A target of 0 is none. */
static void on_generated(size_t count, const double targets[WRONG])
{
	static const char *const labels[WRONG] = {
		"first answer, times faster than plain",   "memory, times less than plain",
		"second process, times faster than plain", "by address, times faster than plain",
		"by name, times faster than plain",
	};
	double figures[CONTESTANTS][FIGURES];
	double index_memory;
	struct subject subject = subject_generated(count);
	compete(subject, figures);
	isolated(measure_index, &subject, &index_memory, 1);
	for (size_t i = 0; i < WRONG; i++) {
		if (targets[i] > 0)
			at_least(labels[i], figures[PLAIN][i] / figures[OURS][i], targets[i]);
	}
	at_most("bytes a symbol", index_memory / (double)count, 28);
	subject_end(&subject);
}

void bench_programs(void)
{
	on_real_program(subject_libc());
	on_real_program(subject_node());
	on_real_program(subject_llvm());
}

void bench_generated(void)
{
	on_generated(200000, (double[WRONG]){ [FIRST_ANSWER] = 3,
					      [WARM_ADDR] = 2,
					      [WARM_NAME] = 1000,
					      [SECOND_PROCESS] = 100 });
	on_generated(1000000, (double[WRONG]){ [FIRST_ANSWER] = 10,
					       [WARM_ADDR] = 5,
					       [WARM_NAME] = 10000,
					       [SECOND_PROCESS] = 3000,
					       [MEMORY] = 3 });
}
