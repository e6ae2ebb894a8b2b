/* SPDX-License-Identifier: BSD-2-Clause */
/* The library against itself: batches, threads, demangling, and ten times the symbols. */
#include <pthread.h>

#include "bench/resolver.h"
#include "bench/subject.h"

#define BATCH 1024

struct run {
	struct proc_handle *handle;
	const struct question *questions;
	size_t count;
};

static void *ask_singly(void *arg)
{
	const struct run *run = arg;
	for (const struct question *at = run->questions; at < run->questions + run->count; at++) {
		char name[ANSWER_SIZE];
		GElf_Sym sym;
		ENSURE(proc_addr2sym(run->handle, at->addr, name, sizeof(name), &sym) == 0 &&
			       sym.st_value == at->start,
		       "wrong about %s", at->name);
	}
	return NULL;
}

static void ask_batches(const struct run *run, bool check_names)
{
	static struct proc_addr addrs[BATCH];
	static struct proc_location locations[BATCH];
	for (size_t done = 0; done < run->count; done += BATCH) {
		const struct question *questions = run->questions + done;
		size_t count = run->count - done < BATCH ? run->count - done : BATCH;
		for (size_t i = 0; i < count; i++)
			addrs[i].addr = questions[i].addr;
		ENSURE(proc_symbolize(run->handle, addrs, count, locations, sizeof(*locations)) ==
			       0,
		       "%s", proc_errmsg());
		for (size_t i = 0; i < count; i++)
			ENSURE(locations[i].start == questions[i].start &&
				       (!check_names || strcmp(locations[i].demangled,
							       questions[i].demangled) == 0),
			       "wrong about %s", questions[i].name);
	}
}

static struct run warm_up(const struct subject *subject)
{
	struct run run = { open_read_only(subject->processes[0].pid, 0), subject->questions,
			   subject->question_count };
	ask_batches(&run, true);
	return run;
}

static double time_singly(struct run *run)
{
	double start = now();
	ask_singly(run);
	return (now() - start) / (double)run->count;
}

static void measure_batches(const void *subject, double *figures)
{
	struct run run = warm_up(subject);
	figures[0] = time_singly(&run);
	double start = now();
	ask_batches(&run, false);
	figures[1] = (now() - start) / (double)run.count;
}

static double time_threads(const struct run *run, size_t thread_count)
{
	enum {
		REPEATS = 4
	};
	struct run shares[2];
	pthread_t threads[2];
	double start = now();
	for (int repeat = 0; repeat < REPEATS; repeat++) {
		size_t share = run->count / thread_count;
		for (size_t i = 0; i < thread_count; i++) {
			shares[i] = (struct run){ run->handle, run->questions + i * share, share };
			ENSURE(pthread_create(&threads[i], NULL, ask_singly, &shares[i]) == 0,
			       "no thread");
		}
		for (size_t i = 0; i < thread_count; i++)
			pthread_join(threads[i], NULL);
	}
	return now() - start;
}

static void measure_threads(const void *subject, double *figures)
{
	struct run run = warm_up(subject);
	figures[0] = time_threads(&run, 1) / time_threads(&run, 2);
}

static double time_language(const struct run *all, bool mangled)
{
	struct question *chosen = calloc(all->count, sizeof(*chosen));
	ENSURE(chosen != NULL, "out of memory");
	struct run run = { all->handle, chosen, 0 };
	for (const struct question *at = all->questions; at < all->questions + all->count; at++) {
		if ((at->name != at->demangled) == mangled)
			chosen[run.count++] = *at;
	}
	ENSURE(run.count > 0, "no such names");
	time_singly(&run);
	double seconds = time_singly(&run);
	free(chosen);
	return seconds;
}

static void measure_languages(const void *subject, double *figures)
{
	struct run run = warm_up(subject);
	figures[0] = time_language(&run, false);
	figures[1] = time_language(&run, true);
}

static void on_real_program(struct subject subject, bool has_both_languages)
{
	double figures[2];
	heading(subject.title);
	in_turn(measure_threads, &subject, 0, 1, figures, 1);
	at_least("two threads on one handle, over one", figures[0], 1.8);
	if (has_both_languages) {
		in_turn(measure_languages, &subject, 0, 1, figures, 2);
		at_most(format("a C++ name (%s), over a C name (%s)", show_time(figures[1]),
			       show_time(figures[0])),
			figures[1] / figures[0], 2);
	}
	subject_end(&subject);
}

static void on_generated(void)
{
	struct subject subject = subject_generated(1000000);
	double figures[2];
	heading(subject.title);
	in_turn(measure_batches, &subject, 0, 1, figures, 2);
	at_most(format("an address in a batch (%s), over a single one (%s)", show_time(figures[1]),
		       show_time(figures[0])),
		figures[1] / figures[0], 0.5);
	subject_end(&subject);
}

void bench_throughput(void)
{
	on_real_program(subject_libc(), false);
	on_real_program(subject_node(), true);
	on_real_program(subject_llvm(), true);
	on_generated();
}

static void measure_attach(const void *arg, double *figures)
{
	const struct subject *subject = arg;
	double before = private_memory();
	double start = now();
	ask_singly(&(struct run){ open_read_only(subject->processes[0].pid, 0), subject->questions,
				  1 });
	figures[0] = now() - start;
	figures[1] = private_memory() - before;
}

void bench_growth(void)
{
	struct subject subjects[] = { subject_written(1000000), subject_written(10000000) };
	double figures[2][2];
	heading(subjects[1].title);
	in_turn(measure_attach, subjects, sizeof(*subjects), 2, figures[0], 2);
	linear(format("first answer (%s)", show_time(figures[1][0])), figures[1][0], figures[0][0]);
	linear(format("memory (%s)", show_bytes(figures[1][1])), figures[1][1], figures[0][1]);
	subject_end(&subjects[0]);
	subject_end(&subjects[1]);
}
