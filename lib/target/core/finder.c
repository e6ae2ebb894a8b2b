/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/core/finder.h"

#include <stdio.h>

#include "base/error.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"

/* The search for one object's file. */
struct attempt {
	struct finder *finder;
	const struct loaded_copy *copy;
	struct core_object *object;
	char refusal[384];	    /* the one that says the most */
	char download_problem[256]; /* or "" */
};

/* A process may have mapped a huge file of data, which image_open() would map too. */
static int open_elf(const struct root *root, const char *path, struct image **image)
{
	struct stat status;
	AUTO_CLOSE int fd = root_open(root, path, &status);
	if (fd < 0)
		return fd;

	char outside[2 * PATH_MAX];
	snprintf(outside, sizeof(outside), "%s%s%s", root->prefix,
		 root->fd >= 0 && path[0] != '/' ? "/" : "", path);
	char magic[SELFMAG];
	if (io_read_at(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return fail(ENOEXEC, "%s is not an ELF file", outside);
	return image_open(fd, outside, image);
}

int finder_open(const struct finder *finder, const char *path, struct image **image)
{
	int error = open_elf(finder->search.root, path, image);
	return error < 0 && !error_is_shortage(error) && finder->search.root->fd >= 0
		       ? open_elf(HOST_ROOT, path, image)
		       : error;
}

static bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/*
 * A rebuild that only renames or reorders functions can leave all that a core has unchanged. So a
 * file without proof is refused if it was plainly replaced. mv(1) and package managers keep a
 * file's time of modification, but not its time of change. A copy in a sysroot is always newer than
 * the original, and there the user has vouched for it.
 */
static int check_not_replaced(const struct attempt *attempt, const struct image *file)
{
	const struct stat *status = &file->pinned.status;
	struct timespec dumped = attempt->copy->core->status.st_mtim;
	if (!attempt->object->deleted && !is_later(status->st_mtim, dumped) &&
	    !is_later(status->st_ctim, dumped))
		return 0;
	return fail(ESTALE,
		    "%s %s, so it may be another build; if it is not, give / as the sysroot",
		    image_label(file),
		    attempt->object->deleted ? "was replaced while the process ran"
					     : "is newer than the core");
}

/* A file that has lost its section headers is used only if no whole one turns up. */
static int consider(struct attempt *attempt, struct image *file, bool is_vouched_for)
{
	bool is_proved;
	int error = verify_file(attempt->copy, file, &is_proved);
	if (error == 0 && !is_proved && !is_vouched_for)
		error = check_not_replaced(attempt, file);
	if (error < 0)
		return error;

	log_line("%s: using %s", attempt->object->path, image_label(file));
	image_release(attempt->object->image);
	attempt->object->image = image_hold(file);
	attempt->object->flags = is_proved ? 0 : PROC_OBJECT_UNVERIFIED;
	return file->sections_damaged
		       ? fail(ENOENT, "%s has damaged section headers", image_label(file))
		       : 0;
}

/* Gives 0 for a file that was accepted, -ENOENT to go on looking, or a shortage. */
static int conclude(struct attempt *attempt, int error)
{
	if (error == 0 || error_is_shortage(error))
		return error;
	log_line("%s: %s", attempt->object->path, error_message());
	if (attempt->refusal[0] == '\0' || error == -ESTALE)
		text_copy(attempt->refusal, sizeof(attempt->refusal), error_message());
	return -ENOENT;
}

static int try_path(struct attempt *attempt, const struct root *root, const char *path,
		    bool is_vouched_for)
{
	AUTO_IMAGE struct image *file = NULL;
	int error = open_elf(root, path, &file);
	if (error == -ENOENT && strchr(path, '/') == NULL)
		error = fail(ENOENT, "the core does not have its path");
	return conclude(attempt, error != 0 ? error : consider(attempt, file, is_vouched_for));
}

static int try_debug_dirs(struct attempt *attempt)
{
	VECTOR_FOR(dir, &attempt->finder->search.settings->debug_dirs) {
		char path[2 * PATH_MAX];
		snprintf(path, sizeof(path), "%s/%s", *dir, text_base_name(attempt->object->path));
		int error = try_path(attempt, HOST_ROOT, path, false);
		if (error != -ENOENT)
			return error;
	}
	return -ENOENT;
}

/* Some keep the whole unstripped file where its debug file would be. */
static int try_build_id(struct attempt *attempt, enum build_part part)
{
	AUTO_IMAGE struct image *file = NULL;
	int error = debug_search_build_id(&attempt->finder->search,
					  loaded_copy_build_id(attempt->copy), part, &file);
	if (error == 0)
		error = consider(attempt, file, false);
	else if (part == BUILD_EXECUTABLE &&
		 attempt->finder->search.settings->debuginfod_seconds > 0)
		snprintf(attempt->download_problem, sizeof(attempt->download_problem), "; %s",
			 error_message());
	return error == 0 || error_is_shortage(error) ? error : -ENOENT;
}

static int search(struct attempt *attempt)
{
	const struct finder *finder = attempt->finder;
	bool has_build_id = loaded_copy_build_id(attempt->copy)[0] != '\0';
	const char *path = attempt->object->path;
	int error = try_path(attempt, finder->search.root, path, finder->has_sysroot);
	if (error == -ENOENT && finder->search.root->fd >= 0)
		error = try_path(attempt, HOST_ROOT, path, false);
	if (error == -ENOENT && has_build_id)
		error = try_debug_dirs(attempt);
	if (error == -ENOENT && has_build_id)
		error = try_build_id(attempt, BUILD_EXECUTABLE);
	if (error == -ENOENT && has_build_id)
		error = try_build_id(attempt, BUILD_DEBUG_FILE);
	return error;
}

static int describe_problem(const struct attempt *attempt)
{
	struct core_object *object = attempt->object;
	const char *build_id = loaded_copy_build_id(attempt->copy);
	char text[sizeof(*attempt) + sizeof(object->image->build_id) + 80];
	if (object->flags & PROC_OBJECT_UNVERIFIED)
		snprintf(text, sizeof(text),
			 "the file may be another build, with other names, since %s",
			 object->image->build_id[0] != '\0' ? "the core lacks its build ID"
							    : "it has no build ID");
	else if (build_id[0] != '\0')
		snprintf(text, sizeof(text), "the file with the build ID %s is missing: %s%s",
			 build_id, attempt->refusal, attempt->download_problem);
	else
		snprintf(text, sizeof(text),
			 "the file is missing, and the core has no build ID for it: %s",
			 attempt->refusal);
	object->problem = strdup(text);
	return object->problem != NULL ? 0 : fail_memory();
}

int finder_find(struct finder *finder, const struct loaded_copy *copy, struct core_object *object)
{
	free(TAKE(object->problem));
	struct attempt attempt = { .finder = finder, .copy = copy, .object = object };
	int error = search(&attempt);
	if (error == -ENOENT && object->image == NULL) {
		object->flags = PROC_OBJECT_NO_FILE;
		error = core_file_image_at(copy->core, copy->header->mapping.start, &object->image);
	}
	if (error_is_shortage(error))
		return error;
	return object->flags != 0 ? describe_problem(&attempt) : 0;
}
