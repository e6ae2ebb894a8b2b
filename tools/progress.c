/* SPDX-License-Identifier: BSD-2-Clause */
#include "progress.h"

#include "escape.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#define NAME_WIDTH   40
#define ERASE_TO_END "\033[K"

/*
 * When the line was drawn, or 0 if there is none. There is one terminal, so there is one of this.
 */
static int64_t shown_at;

static int64_t now_in_tenths(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 10 + now.tv_nsec / 100000000;
}

int progress_show(void *arg, const char *path, uint64_t done, uint64_t total)
{
	(void)arg;
	int64_t now = now_in_tenths();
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
