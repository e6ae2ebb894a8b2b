/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/progress.h"

#include "common/escape.h"
#include "common/tool.h"

#include <inttypes.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#define REDRAW_MS      100
#define FIRST_CLOCK_MS 2000
#define NAME_WIDTH     40

#define ERASE_TO_END   "\033[K"
#define SAVE_CURSOR    "\0337"
#define RESTORE_CURSOR "\0338"
#define TO_MARGIN      "\033[999C"
#define MOVE_LEFT      "\033[%zuD"

/* What erases the line, or NULL if there is none. */
static const char *eraser;

static void draw(const char *text)
{
	dprintf(STDERR_FILENO, "\r%s" ERASE_TO_END, text);
	eraser = "\r" ERASE_TO_END;
}

static void draw_at_margin(const char *text)
{
	dprintf(STDERR_FILENO, SAVE_CURSOR ERASE_TO_END TO_MARGIN MOVE_LEFT "%s" RESTORE_CURSOR,
		strlen(text), text);
	eraser = ERASE_TO_END;
}

int progress_show(void *arg, const char *path, uint64_t done, uint64_t total)
{
	static int64_t shown_at;
	(void)arg;
	int64_t now = now_ms() / REDRAW_MS;
	if (eraser != NULL && now == shown_at)
		return 0;
	shown_at = now;

	char name[NAME_WIDTH + 1];
	snprintf(name, sizeof(name), "%s", basename(path));
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *line = must(open_memstream(&text, &size));
	fputs("Downloading debug data for ", line);
	escape_text(line, name);
	if (total > 0)
		fprintf(line, ": %" PRIu64 "%%", done * 100 / total);
	if (fclose(line) == 0)
		draw(text);
	return 0;
}

/* An editor, a pager or a shell's prompt turns off the terminal's own line editing. */
static bool may_draw(void)
{
	struct termios modes;
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	return tcgetattr(STDERR_FILENO, &modes) == 0 && (modes.c_lflag & ICANON) != 0 &&
	       (foreground <= 0 || foreground == getpgrp());
}

void progress_clock_init(struct progress_clock *clock, const char *activity, const char *unit,
			 bool shares_terminal)
{
	int64_t now = now_ms();
	int64_t due = isatty(STDERR_FILENO) ? now + FIRST_CLOCK_MS : INT64_MAX;
	*clock = (struct progress_clock){ activity, unit, shares_terminal, now, due };
}

void progress_clock_show(struct progress_clock *clock, uint64_t count)
{
	int64_t now = now_ms();
	if (now < clock->due)
		return;
	int64_t seconds = (now - clock->started_at) / 1000;
	clock->due = clock->started_at + (seconds + 1) * 1000;

	AUTO_FREE char *text =
		must_format("%s for %" PRId64 ":%02" PRId64 ", %" PRIu64 " %s%s", clock->activity,
			    seconds / 60, seconds % 60, count, clock->unit, count == 1 ? "" : "s");
	if (!may_draw())
		eraser = NULL;
	else if (clock->shares_terminal)
		draw_at_margin(text);
	else
		draw(text);
}

void progress_erase(void)
{
	if (eraser != NULL)
		dprintf(STDERR_FILENO, "%s", eraser);
	eraser = NULL;
}
