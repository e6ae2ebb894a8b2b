/* SPDX-License-Identifier: BSD-2-Clause */
#include "files/file_search.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/log.h"

int file_search_consider(const struct file_search *quest, int error, struct image *candidate)
{
	if (error < 0) {
		log_line("%s: %s", quest->label, error_message());
		return error_is_shortage(error) ? error : -ENOENT;
	}
	error = quest->consider(quest->arg, candidate);
	if (error == 0)
		log_line("%s: using %s", quest->label, candidate->pinned.path);
	else
		log_line("%s: passing over %s: %s", quest->label, candidate->pinned.path,
			 error_message());
	image_release(candidate);
	return error == 0 || error_is_shortage(error) ? error : -ENOENT;
}

static int try_in(const struct file_search *quest, const struct root *root, const char *path)
{
	struct image *candidate = NULL;
	int error = root_image(root, path, &candidate);
	return file_search_consider(quest, error, candidate);
}

int file_search_try(const struct file_search *quest, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	va_start(args, format);
	int length = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (length >= (int)sizeof(path))
		return -ENOENT;

	int error = try_in(quest, quest->root, path);
	return error == -ENOENT && quest->root->fd >= 0 ? try_in(quest, HOST_ROOT, path) : error;
}
