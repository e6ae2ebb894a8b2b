/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/progress.h"

#include "common/escape.h"
#include "common/tool.h"

#include <inttypes.h>
#include <string.h>

#define REDRAW_MS    100
#define NAME_WIDTH   40
#define ERASE_TO_END "\033[K"

/* When the line was drawn, in units of REDRAW_MS, or 0 if there is none. */
static int64_t shown_at;

int progress_show(void *arg, const char *path, uint64_t done, uint64_t total)
{
	(void)arg;
	int64_t now = now_ms() / REDRAW_MS;
	if (now == shown_at)
		return 0;
	shown_at = now;

	char name[NAME_WIDTH + 1];
	snprintf(name, sizeof(name), "%s", basename(path));
	fputs("\rDownloading debug data for ", stderr);
	escape_text(stderr, name);
	if (total > 0)
		fprintf(stderr, ": %" PRIu64 "%%", done * 100 / total);
	fputs(ERASE_TO_END, stderr);
	fflush(stderr);
	return 0;
}

void progress_erase(void)
{
	if (shown_at == 0)
		return;
	shown_at = 0;
	fputs("\r" ERASE_TO_END, stderr);
	fflush(stderr);
}
