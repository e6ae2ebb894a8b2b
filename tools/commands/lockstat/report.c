/* SPDX-License-Identifier: BSD-2-Clause */
/* The text has plockstat's tables, one for each kind of row. JSON has one list of all rows. */
#include "commands/lockstat/lockstat.h"
#include "common/frame.h"

#include <inttypes.h>
#include <string.h>

#define RULE_WIDTH     79
#define MIN_LOCK_WIDTH 28
#define MAX_LOCK_WIDTH 60

static const struct {
	const char *key;
	const char *title;
} kinds[ROW_KINDS] = {
	[MUTEX_BLOCK] = { "mutex-block", "Mutex block" },
	[READ_BLOCK] = { "read-block", "R/W reader block" },
	[WRITE_BLOCK] = { "write-block", "R/W writer block" },
	[MUTEX_HOLD] = { "mutex-hold", "Mutex hold" },
	[READ_HOLD] = { "read-hold", "R/W reader hold" },
	[WRITE_HOLD] = { "write-hold", "R/W writer hold" },
};

/* The rows of one kind that are shown. */
struct table {
	struct output *out;
	const struct row **rows;
	size_t count;
	bool has_pids;
	int count_width;
	int time_width;
	int lock_width;
};

static bool is_hold(enum row_kind kind)
{
	return kind >= MUTEX_HOLD;
}

static uint64_t average(const struct row *row)
{
	return row->times.total / row->times.count;
}

static void widen(int *width, int needed)
{
	if (needed > *width)
		*width = needed;
}

static int digits(uint64_t number)
{
	return snprintf(NULL, 0, "%" PRIu64, number);
}

static void add_to_table(struct table *table, const struct row *row)
{
	table->rows[table->count++] = row;
	widen(&table->count_width, digits(row->times.count));
	widen(&table->time_width, digits(average(row)));
	widen(&table->lock_width, (int)strnlen(row->lock.label, MAX_LOCK_WIDTH));
}

static void print_rule(struct output *out)
{
	char rule[RULE_WIDTH + 1] = "";
	text_printf(out, "%s", (char *)memset(rule, '-', RULE_WIDTH));
	output_end_line(out);
}

static void print_heading(const struct table *table)
{
	if (table->has_pids)
		text_printf(table->out, "%7s ", "PID");
	text_printf(table->out, "%*s %*s %-*s Caller", table->count_width, "Count",
		    table->time_width, "nsec", table->lock_width, "Lock");
	output_end_line(table->out);
}

static void print_line(const struct table *table, const struct row *row)
{
	struct output *out = table->out;
	if (table->has_pids)
		text_printf(out, "%7.0d ", row->key.pid);
	text_printf(out, "%*" PRIu64 " %*" PRIu64 " ", table->count_width, row->times.count,
		    table->time_width, average(row));
	text_name(out, row->lock.label);
	text_printf(out, "%*s ",
		    table->lock_width - (int)strnlen(row->lock.label, (size_t)table->lock_width),
		    "");
	if (row->key.depth > 0)
		frame_print_name(out, row->key.frames[0].addr, &row->locations[0]);
	else
		text_printf(out, "(unknown)");
	if (row->unfinished > 0)
		text_printf(out, "  (%" PRIu64 " still %s)", row->unfinished,
			    is_hold(row->key.kind) ? "held" : "waiting");
	output_end_line(out);
}

static void print_histogram_and_stack(struct output *out, const struct row *row)
{
	output_end_line(out);
	histogram_print_heading(out);
	text_printf(out, " Stack");
	output_end_line(out);
	for (size_t i = 0; i < histogram_rows(&row->times) || i < row->key.depth; i++) {
		histogram_print_row(out, &row->times, i);
		if (i < row->key.depth) {
			text_printf(out, " ");
			frame_print_name(out, row->key.frames[i].addr, &row->locations[i]);
		}
		output_end_line(out);
	}
}

static void print_table(const struct table *table, const char *title, bool shows_stacks)
{
	struct output *out = table->out;
	output_end_line(out);
	text_printf(out, "%s", title);
	output_end_line(out);
	output_end_line(out);
	if (!shows_stacks) {
		print_heading(table);
		print_rule(out);
	}
	for (size_t i = 0; i < table->count && out->error == 0; i++) {
		if (shows_stacks) {
			print_rule(out);
			print_heading(table);
		}
		print_line(table, table->rows[i]);
		if (shows_stacks)
			print_histogram_and_stack(out, table->rows[i]);
	}
}

/* `shown` counts the rows of each kind so far. */
static bool is_shown(const struct lockstat *lockstat, const struct row *row,
		     size_t shown[ROW_KINDS])
{
	return row->times.count > 0 &&
	       (++shown[row->key.kind] <= lockstat->max_rows || lockstat->max_rows == 0);
}

static void print_text(struct lockstat *lockstat)
{
	const struct rows *rows = &lockstat->rows;
	AUTO_FREE const struct row **chosen = must(calloc(rows->count + 1, sizeof(struct row *)));
	size_t shown[ROW_KINDS] = { 0 };
	for (enum row_kind kind = 0; kind < ROW_KINDS; kind++) {
		struct table table = { .out = &lockstat->session.out,
				       .rows = chosen,
				       .has_pids = session_has_many_processes(&lockstat->session),
				       .count_width = 5,
				       .time_width = 8,
				       .lock_width = MIN_LOCK_WIDTH };
		for (size_t i = 0; i < rows->count; i++)
			if (rows->items[i]->key.kind == kind &&
			    is_shown(lockstat, rows->items[i], shown))
				add_to_table(&table, rows->items[i]);
		if (table.count > 0)
			print_table(&table, kinds[kind].title, lockstat->shows_stacks);
	}
}

static void print_row_json(struct output *out, const struct row *row, bool with_histogram)
{
	const struct frame_printer printer = { .out = out };
	json_begin_object(out, NULL);
	json_string(out, "kind", kinds[row->key.kind].key);
	if (row->key.pid != 0)
		json_number(out, "pid", row->key.pid);
	else
		json_null(out, "pid");
	json_string(out, "lock", row->lock.symbol);
	json_addr(out, "address", row->lock.addr);
	json_number(out, "count", (int64_t)row->times.count);
	json_number(out, "elapsed", (int64_t)row->times.total);
	json_number(out, "longest", (int64_t)row->times.longest);
	json_number(out, "unfinished", (int64_t)row->unfinished);
	if (with_histogram)
		json_histogram(out, "histogram", &row->times);
	json_begin_array(out, "frames");
	for (size_t i = 0; i < row->key.depth; i++)
		frame_print(&printer, row->key.frames[i], &row->locations[i], 0);
	json_end_array(out);
	json_end_object(out);
	output_end_line(out);
}

static void print_json(struct lockstat *lockstat)
{
	struct output *out = &lockstat->session.out;
	size_t shown[ROW_KINDS] = { 0 };
	for (size_t i = 0; i < lockstat->rows.count && out->error == 0; i++)
		if (is_shown(lockstat, lockstat->rows.items[i], shown))
			print_row_json(out, lockstat->rows.items[i], lockstat->shows_stacks);
}

static bool has_rows(const struct rows *rows, bool of_holds)
{
	for (size_t i = 0; i < rows->count; i++)
		if (is_hold(rows->items[i]->key.kind) == of_holds)
			return true;
	return false;
}

static void explain_gaps(struct lockstat *lockstat)
{
	struct session *session = &lockstat->session;
	const struct unknown_waits *unknown = &lockstat->unknown;
	if (lockstat->wants_blocks && !has_rows(&lockstat->rows, false))
		session_advise(session, "no thread was seen to wait for a pthread lock");
	if (lockstat->wants_holds && !has_rows(&lockstat->rows, true))
		session_advise(session,
			       "no thread was seen to take a pthread lock; Go and Rust have "
			       "their own, and a stripped static program names none");
	if (unknown->count > 0)
		session_advise(session,
			       "%" PRIu64
			       " futex wait%s by no known function of glibc or musl, and "
			       "may or may not be for locks; the first was in %s",
			       unknown->count, unknown->count == 1 ? " was" : "s were",
			       unknown->example != NULL ? unknown->example : "unknown code");
	if (lockstat->rows.has_overflowed)
		session_advise(session, "there were too many locks to keep apart; the later ones "
					"are shown together as (others)");
}

void report_print(struct lockstat *lockstat)
{
	rows_sort(&lockstat->rows);
	if (lockstat->session.out.json)
		print_json(lockstat);
	else
		print_text(lockstat);
	output_flush(&lockstat->session.out);
	explain_gaps(lockstat);
}
