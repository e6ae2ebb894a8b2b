/* SPDX-License-Identifier: BSD-2-Clause */
#include "files/file_search.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"

int file_search_consider(const struct file_search *search, int error, struct image *candidate)
{
	if (error < 0) {
		log_line("%s: %s", search->label, error_message());
		return error_is_shortage(error) ? error : -ENOENT;
	}
	error = search->consider(search->arg, candidate);
	if (error == 0)
		log_line("%s: using %s", search->label, candidate->pinned.path);
	else
		log_line("%s: passing over %s: %s", search->label, candidate->pinned.path,
			 error_message());
	image_release(candidate);
	return error == 0 || error_is_shortage(error) ? error : -ENOENT;
}

/* Most candidates are missing, or pinned already, and a stat() tells both. */
static int try_in(const struct file_search *search, const struct root *root, const char *path)
{
	struct stat status;
	int error = root_stat(root, path, &status);
	if (error == -ENOENT) {
		log_line("%s: cannot open %s%s: %s", search->label, root->prefix, path,
			 strerrordesc_np(ENOENT));
		return error;
	}
	struct image *candidate = error == 0 ? image_find(&status) : NULL;
	if (candidate == NULL)
		error = root_image(root, path, &candidate);
	return file_search_consider(search, error, candidate);
}

int file_search_try(const struct file_search *search, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	va_start(args, format);
	int length = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (length >= (int)sizeof(path))
		return -ENOENT;

	int error = try_in(search, search->root, path);
	return error == -ENOENT && search->root->fd >= 0 ? try_in(search, HOST_ROOT, path) : error;
}
