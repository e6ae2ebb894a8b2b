/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/warnings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

/* How many are remembered after they have been given. */
#define MAX_REMEMBERED 256

static void forget_all(struct warnings *warnings)
{
	VECTOR_FOR(warning, &warnings->all)
		free(warning->text);
	warnings->all.count = warnings->given = 0;
}

void warnings_deinit(struct warnings *warnings)
{
	forget_all(warnings);
	free(warnings->all.items);
}

static bool is_known(const struct warnings *warnings, const char *text)
{
	VECTOR_FOR(warning, &warnings->all)
		if (strcmp(warning->text, text) == 0)
			return true;
	return false;
}

void warn_of(struct warnings *warnings, enum proc_warning kind, const char *format, ...)
{
	char *text;
	va_list args;
	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0) {
		warnings->one_was_lost = true;
		return;
	}

	if (warnings->given == warnings->all.count && warnings->given > MAX_REMEMBERED)
		forget_all(warnings);
	bool is_new = !is_known(warnings, text);
	if (is_new && VECTOR_PUSH(&warnings->all, (struct warning){ kind, text }) == 0)
		return;
	warnings->one_was_lost |= is_new;
	free(text);
}

struct proc_record warnings_take(struct warnings *warnings)
{
	struct proc_record record = { .kind = PROC_RECORD_WARNING,
				      .time = clock_now(),
				      .warning = PROC_WARNING_LOSS,
				      .message = "a warning was lost for lack of memory" };
	if (warnings->given == warnings->all.count) {
		warnings->one_was_lost = false;
		return record;
	}
	const struct warning *warning = &warnings->all.items[warnings->given++];
	record.warning = warning->kind;
	record.message = warning->text;
	return record;
}
