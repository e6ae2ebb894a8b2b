/* SPDX-License-Identifier: BSD-2-Clause */
#include "files/ld_conf.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "base/error.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"

#define BLANKS " \t\r"

enum {
	MAX_TEXT = 256 * KIB,
	MAX_DEPTH = 16, /* of includes, and of wildcard folders within them */
	MAX_OPENS = 1024,
	MAX_FOLDERS = 1024
};

static bool starts_with_word(const char *line, const char *word)
{
	size_t length = strlen(word);
	return strncmp(line, word, length) == 0 && (line[length] == ' ' || line[length] == '\t');
}

static int parse_includes(char *globs, ld_conf_visitor *visit, void *arg)
{
	int result = 0;
	for (const char *glob; result == 0 && (glob = strsep(&globs, BLANKS)) != NULL;)
		if (*glob != '\0')
			result = visit(arg, LD_CONF_INCLUDE, glob);
	return result;
}

/* A line names one folder, which may hold spaces, and may end in an obsolete "=TYPE". */
static int parse_line(char *line, ld_conf_visitor *visit, void *arg)
{
	line[strcspn(line, "#")] = '\0';
	line += strspn(line, BLANKS);
	if (starts_with_word(line, "include"))
		return parse_includes(line + strlen("include"), visit, arg);
	if (starts_with_word(line, "hwcap"))
		return 0;

	size_t length = strcspn(line, "=");
	while (length > 1 && strchr(BLANKS "/", line[length - 1]) != NULL)
		length--;
	line[length] = '\0';
	return length > 0 ? visit(arg, LD_CONF_FOLDER, line) : 0;
}

int ld_conf_parse(char *text, ld_conf_visitor *visit, void *arg)
{
	int result = 0;
	for (char *line; result == 0 && (line = strsep(&text, "\n")) != NULL;)
		result = parse_line(line, visit, arg);
	return result;
}

int folders_add(struct folders *folders, const char *path)
{
	if (folders->paths.count == MAX_FOLDERS)
		return 0;
	VECTOR_FOR(listed, &folders->paths)
		if (strcmp(*listed, path) == 0)
			return 0;
	const char *copy = arena_copy(&folders->strings, path, strlen(path));
	return copy != NULL ? VECTOR_PUSH(&folders->paths, copy) : fail_memory();
}

void folders_deinit(struct folders *folders)
{
	free(folders->paths.items);
	arena_deinit(&folders->strings);
}

int ld_conf_text(const struct root *root, const char *path, char **text)
{
	struct stat status;
	size_t size;
	*text = NULL;
	AUTO_CLOSE int fd = root_open(root, path, &status);
	int error = fd < 0 ? fd : io_read_all(fd, MAX_TEXT, text, &size);
	if (error_is_shortage(error))
		return error;
	if (error < 0 && error != -ENOENT)
		log_line("passing over %s%s: %s", root->prefix, path, error_message());
	return 0;
}

struct reader {
	const struct root *root;
	struct folders *folders;
	const char *path; /* of the file that is being parsed */
	unsigned depth;
	unsigned opens;
};

static int include(struct reader *reader, const char *glob, size_t done);

static int take_item(void *arg, enum ld_conf_item item, const char *path)
{
	struct reader *reader = arg;
	if (item == LD_CONF_FOLDER)
		return *path == '/' ? folders_add(reader->folders, path) : 0;

	int folder_length = *path == '/' ? 0 : (int)(text_base_name(reader->path) - reader->path);
	AUTO_FREE char *glob = NULL;
	if (asprintf(&glob, "%.*s%s", folder_length, reader->path, path) < 0) {
		glob = NULL;
		return fail_memory();
	}
	return include(reader, glob, (size_t)folder_length);
}

static int read_file(struct reader *reader, const char *path)
{
	AUTO_FREE char *text = NULL;
	int error = ld_conf_text(reader->root, path, &text);
	if (text == NULL)
		return error;

	const char *outer = reader->path;
	reader->path = path;
	error = ld_conf_parse(text, take_item, reader);
	reader->path = outer;
	return error;
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

/* Returns the number of entries, in order; 0 for a folder that cannot be listed. */
static int list_folder(const struct root *root, const char *path, struct dirent ***entries)
{
	AUTO_CLOSE int fd = root_find(root, path);
	int count = fd < 0 ? fd : scandirat(fd, ".", entries, NULL, compare_names);
	if (fd >= 0 && count < 0)
		count = fail_errno("cannot list %s", path);
	return error_is_shortage(count) ? count : MAX(count, 0);
}

static int include_entry(struct reader *reader, const char *folder, const char *name,
			 const char *rest)
{
	AUTO_FREE char *glob = malloc(strlen(folder) + strlen(name) + strlen(rest) + 1);
	if (glob == NULL)
		return fail_memory();
	char *end = stpcpy(stpcpy(glob, folder), name);
	stpcpy(end, rest);
	return include(reader, glob, (size_t)(end - glob));
}

/* glob() cannot be confined to a root, so this expands the part of a path that has `wildcard`. */
static int expand(struct reader *reader, const char *glob, const char *wildcard)
{
	const char *slash = memrchr(glob, '/', (size_t)(wildcard - glob));
	const char *part = slash != NULL ? slash + 1 : glob;
	const char *rest = strchrnul(wildcard, '/');
	AUTO_FREE char *folder = strndup(glob, (size_t)(part - glob));
	AUTO_FREE char *pattern = strndup(part, (size_t)(rest - part));
	if (folder == NULL || pattern == NULL)
		return fail_memory();

	AUTO_FREE struct dirent **entries = NULL;
	int count = list_folder(reader->root, folder, &entries);
	int error = MIN(count, 0);
	for (int i = 0; i < count; i++) {
		if (error == 0 && fnmatch(pattern, entries[i]->d_name, FNM_PERIOD) == 0)
			error = include_entry(reader, folder, entries[i]->d_name, rest);
		free(entries[i]);
	}
	return error;
}

/* The first `done` bytes of `glob` are a plain path. */
static int include(struct reader *reader, const char *glob, size_t done)
{
	if (reader->depth == MAX_DEPTH || reader->opens == MAX_OPENS) {
		log_line("passing over %s: ld.so.conf includes too much", glob);
		return 0;
	}
	reader->opens++;
	reader->depth++;
	const char *wildcard = strpbrk(glob + done, "*?[");
	int error = wildcard != NULL ? expand(reader, glob, wildcard) : read_file(reader, glob);
	reader->depth--;
	return error;
}

int ld_conf_read(const struct root *root, struct folders *folders)
{
	struct reader reader = { .root = root, .folders = folders };
	return read_file(&reader, "/etc/ld.so.conf");
}
