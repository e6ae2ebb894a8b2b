/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/truss/counts.h"

#include "commands/truss/result.h"

#include <inttypes.h>
#include <string.h>

struct tally {
	uint64_t count;
	uint64_t errors;
	uint64_t elapsed;
	char name[CALL_NAME_SIZE]; /* set for printing */
};

void counts_init(struct counts *counts, const struct catalog *catalog)
{
	*counts = (struct counts){ catalog, must(calloc(catalog->count, sizeof(struct tally))) };
}

void counts_deinit(struct counts *counts)
{
	free(counts->tallies);
}

void counts_add(struct counts *counts, const struct call *call, const struct proc_record *record)
{
	struct tally *tally = &counts->tallies[call - counts->catalog->calls];
	tally->count++;
	tally->errors += result_error(record) != 0;
	tally->elapsed += record->elapsed;
}

static void add_tally(struct tally *sum, const struct tally *tally)
{
	sum->count += tally->count;
	sum->errors += tally->errors;
	sum->elapsed += tally->elapsed;
}

/* Moves the tallies that are in use to the front, one for each name. Returns how many they are. */
static size_t gather(struct counts *counts)
{
	size_t gathered = 0;
	for (size_t i = 0; i < counts->catalog->count; i++) {
		const struct call *call = &counts->catalog->calls[i];
		struct tally tally = counts->tallies[i];
		char buffer[CALL_NAME_SIZE];
		if (tally.count == 0)
			continue;
		snprintf(tally.name, sizeof(tally.name), "%s",
			 call->id.number < PROC_MAX_SYSCALLS
				 ? call_name(call, call->id.number, buffer)
				 : "invalid");

		size_t same = 0;
		while (same < gathered && strcmp(counts->tallies[same].name, tally.name) != 0)
			same++;
		if (same < gathered)
			add_tally(&counts->tallies[same], &tally);
		else
			counts->tallies[gathered++] = tally;
	}
	return gathered;
}

static int compare_tallies(const void *left, const void *right)
{
	const struct tally *a = left;
	const struct tally *b = right;
	return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->name, b->name);
}

static void print_tally(struct output *out, const struct tally *tally)
{
	if (out->json) {
		json_begin_object(out, NULL);
		json_string(out, "syscall", tally->name);
		json_unsigned(out, "count", tally->count);
		json_unsigned(out, "errors", tally->errors);
		json_unsigned(out, "elapsed", tally->elapsed);
		json_end_object(out);
	} else {
		text_printf(out, "%10" PRIu64 " %10" PRIu64 " %12.6f  %s", tally->count,
			    tally->errors, (double)tally->elapsed / 1e9, tally->name);
	}
	output_end_line(out);
}

void counts_print(struct counts *counts, struct output *out)
{
	size_t count = gather(counts);
	qsort(counts->tallies, count, sizeof(*counts->tallies), compare_tallies);

	if (!out->json) {
		text_printf(out, "%10s %10s %12s  %s", "COUNT", "ERRORS", "SECONDS", "CALL");
		output_end_line(out);
	}
	struct tally total = { .name = "total" };
	for (size_t i = 0; i < count; i++) {
		print_tally(out, &counts->tallies[i]);
		add_tally(&total, &counts->tallies[i]);
	}
	if (!out->json)
		print_tally(out, &total);
}
