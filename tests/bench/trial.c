/* SPDX-License-Identifier: BSD-2-Clause */
#include "bench/trial.h"

/* Both libraries have one soname, so the loader's path chooses. */
static const char *client_of(const char *folder)
{
	if (access(format("%s/libproc.so.1", folder), F_OK) < 0)
		return NULL;
	return format("env LD_LIBRARY_PATH='%s' ../tests/bench/client/client", folder);
}

const char *entrant_command(enum entrant entrant)
{
	if (entrant == PEER)
		return getenv("BENCH_CLIENT");
	return client_of(entrant == PRESENT ? ".." : "release/build");
}

struct trial trial_open(size_t number)
{
	struct trial trial = { fopen(format("steps.%zu", number), "we"),
			       fopen(format("answers.%zu", number), "we") };
	ENSURE(trial.steps != NULL && trial.answers != NULL, "cannot create a trial: %m");
	return trial;
}

void trial_close(struct trial *trial)
{
	ENSURE(fclose(trial->steps) == 0 && fclose(trial->answers) == 0,
	       "cannot write a trial: %m");
}

/* A peer may spell names in its own way, so only the number of each of its answers counts. */
static void check_answers(enum entrant entrant, size_t number)
{
	const char *difference =
		entrant == PEER ? sh("cut -d ' ' -f 1 answers.%zu >numbers; "
				     "sed '$d; s/ .*//' output | diff numbers - | head -5",
				     number)
				: sh("sed '$d' output | diff answers.%zu - | head -5", number);
	if (difference[0] == '\0')
		return;

	const char *message = format("%s gave other answers to steps.%zu:\n%s",
				     entrant_command(entrant), number, difference);
	ENSURE(entrant == PEER, "%s", message);
	puts(message);
}

static void run_trial(enum entrant entrant, size_t number, bool check, double costs[COSTS])
{
	char *figures =
		sh("%s <steps.%zu >output && tail -1 output", entrant_command(entrant), number);
	for (size_t i = 0; i < COSTS; i++)
		costs[i] = strtod(figures, &figures);
	if (entrant != PEER || (check && costs[SECONDS] > 0))
		check_answers(entrant, number);
}

static struct outcome run_trials(size_t count, size_t rounds, enum entrant entrant_count)
{
	ENSURE(count <= MAX_TRIALS && rounds <= ROUNDS, "too many trials");
	double figures[COSTS][ENTRANTS][MAX_TRIALS][ROUNDS] = { 0 };
	for (size_t turn = 0; turn < rounds * count * entrant_count; turn++) {
		/* Who comes first rotates, as a process gets the pages that the last one has freed.
		 */
		enum entrant entrant = (turn + turn / entrant_count) % entrant_count;
		size_t number = turn / entrant_count % count;
		size_t round = turn / entrant_count / count;
		double costs[COSTS] = { 0 };
		if (entrant_command(entrant) != NULL)
			run_trial(entrant, number, round == 0, costs);
		for (size_t cost = 0; cost < COSTS; cost++)
			figures[cost][entrant][number][round] = costs[cost];
	}

	struct outcome outcome;
	for (size_t cost = 0; cost < COSTS; cost++) {
		for (size_t entrant = 0; entrant < ENTRANTS; entrant++) {
			double trials[MAX_TRIALS];
			for (size_t i = 0; i < count; i++)
				trials[i] = median(figures[cost][entrant][i], rounds);
			outcome.median[cost][entrant] = median(trials, count);
			outcome.worst[cost][entrant] = trials[count - 1];
		}
	}
	return outcome;
}

struct outcome trials_run(size_t count, size_t rounds)
{
	return run_trials(count, rounds, ENTRANTS);
}

struct outcome trials_run_alone(size_t count, size_t rounds)
{
	return run_trials(count, rounds, PRESENT + 1);
}
