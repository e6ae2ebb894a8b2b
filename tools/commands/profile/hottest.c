/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/profile/formats.h"
#include "common/escape.h"

#include <inttypes.h>
#include <string.h>

#define MAX_ROWS	 20
#define MAX_OBJECT_WIDTH 28

struct share {
	const struct profile_function *function;
	uint64_t self;
	uint64_t total;
	uint32_t last_row; /* that was added to the total, so that a recursion counts once */
};

static void add_row(const struct profile *profile, struct share *shares, uint32_t row_id)
{
	const struct profile_row *row = profile_row(profile, row_id);
	uint64_t self = row->samples;
	for (uint32_t frame_id = row->key.frame; frame_id != 0;) {
		const struct profile_frame *frame = profile_frame(profile, frame_id);
		for (uint32_t id = profile_location(profile, frame->key.location)->line; id != 0;) {
			const struct profile_line *line = profile_line(profile, id);
			struct share *share = &shares[line->key.function - 1];
			share->self += self;
			share->total += share->last_row != row_id ? row->samples : 0;
			share->last_row = row_id;
			self = 0;
			id = line->key.caller;
		}
		frame_id = frame->key.caller;
	}
}

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = left;
	const struct share *b = right;
	int order = COMPARE(b->self, a->self) ?: COMPARE(b->total, a->total);
	return order != 0 ? order : COMPARE(a->function, b->function);
}

/* A mark is shown however far down it is. */
static bool is_shown(const struct share *shares, size_t rank)
{
	const struct share *share = &shares[rank];
	return share->total > 0 && (rank < MAX_ROWS || share->function->key.kind == CODE_MARK);
}

/* Cuts a name such as _json.cpython-313-x86_64-linux-gnu.so, which would push its row aside. */
static char *object_of(const struct profile *profile, const struct share *share)
{
	AUTO_FREE char *name =
		escape_to_string(profile_string(profile, share->function->key.object_name));
	if (strlen(name) <= MAX_OBJECT_WIDTH)
		return must_format("%s", name);
	int kept = MAX_OBJECT_WIDTH - (int)strlen("...");
	while ((name[kept] & 0xc0) == 0x80) /* within a character of UTF-8 */
		kept--;
	return must_format("%.*s...", kept, name);
}

static int object_width(const struct profile *profile, const struct share *shares)
{
	size_t width = strlen("Object");
	for (size_t i = 0; i < profile->functions.count; i++) {
		AUTO_FREE char *object =
			is_shown(shares, i) ? object_of(profile, &shares[i]) : NULL;
		if (object != NULL && strlen(object) > width)
			width = strlen(object);
	}
	return (int)width;
}

static void write_share(const struct profile *profile, FILE *stream, const struct share *share,
			int width)
{
	const struct profile_function *function = share->function;
	AUTO_FREE char *object = object_of(profile, share);
	double percent = 100.0 / (double)profile->samples;
	fprintf(stream, "%5.1f%% %6.1f%% %8" PRIu64 "  %-*s  ", (double)share->self * percent,
		(double)share->total * percent, share->self, width, object);
	escape_text(stream, profile_string(profile, function->key.name));
	fputc('\n', stream);
}

void hottest_write(const struct profile *profile, FILE *stream)
{
	uint32_t count = profile->functions.count;
	if (count == 0)
		return;
	AUTO_FREE struct share *shares = must(calloc(count, sizeof(*shares)));
	for (uint32_t id = 1; id <= count; id++)
		shares[id - 1].function = profile_function(profile, id);
	for (uint32_t id = 1; id <= profile->rows.count; id++)
		add_row(profile, shares, id);
	qsort(shares, count, sizeof(*shares), compare_shares);

	int width = object_width(profile, shares);
	fprintf(stream, "%6s %7s %8s  %-*s  %s\n", "Self", "Total", "Samples", width, "Object",
		"Function");
	for (size_t i = 0; i < count; i++)
		if (is_shown(shares, i))
			write_share(profile, stream, &shares[i], width);
}
