/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/source_path.h"

#include <fnmatch.h>

#include "base/error.h"
#include "base/text.h"

/*
 * Drops each `.`, repeated slash and `..` with the component before it. The files need not exist
 * here, so links are not followed. `path` must fit.
 */
static void simplify(char simple[PATH_MAX], const char *path)
{
	size_t root = path[0] == '/';
	size_t used = root;
	simple[0] = '/';
	for (size_t length; *(path += strspn(path, "/")) != '\0'; path += length) {
		length = strcspn(path, "/");
		if (length == 2 && text_starts_with(path, "..")) {
			while (used > root && simple[--used] != '/')
				continue;
		} else if (length > 1 || *path != '.') {
			if (used > root)
				simple[used++] = '/';
			memcpy(simple + used, path, length);
			used += length;
		}
	}
	simple[used] = '\0';
}

int source_path_init(struct source_path *wanted, const struct pattern *pattern)
{
	const char *text = pattern->glob != NULL ? pattern->glob : pattern->text;
	if (strlen(text) >= PATH_MAX)
		return fail(EINVAL, "the path '%.100s...' is too long", text);
	wanted->is_glob = pattern->glob != NULL;
	simplify(wanted->text, text);
	return 0;
}

bool source_path_matches(const struct source_path *wanted, const char *path)
{
	char simple[PATH_MAX];
	if (strlen(path) >= sizeof(simple))
		return false;
	simplify(simple, path);

	for (const char *rest = simple;; rest++) {
		if (wanted->is_glob ? fnmatch(wanted->text, rest, FNM_PATHNAME) == 0
				    : strcmp(wanted->text, rest) == 0)
			return true;
		rest = strchr(rest, '/');
		if (rest == NULL)
			return false;
	}
}
