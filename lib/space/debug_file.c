/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/debug_file.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "space/debuginfod.h"

/* One file that is being looked for. The functions below give 0, -ENOENT or a shortage. */
struct quest {
	struct search *search;
	const char *build_id;	/* or "" */
	const struct image *of; /* the file whose debug file this is, or NULL */
	const char *label;	/* for the log */
	struct image **found;
	enum build_part part;
};

static bool has_debug_data(const struct image *image)
{
	return image_section_of_type(image, SHT_SYMTAB) != NULL ||
	       image_section_named(image, ".debug_info") != NULL ||
	       image_section_named(image, ".zdebug_info") != NULL ||
	       image_section_named(image, ".debug_str") != NULL;
}

static int verify(const struct quest *quest, struct image *candidate)
{
	if (candidate == quest->of)
		return fail(ENOENT, "%s is the file itself", candidate->pin.path);
	if (quest->part == BUILD_DEBUG_FILE && !has_debug_data(candidate))
		return fail(ENOENT, "%s has neither symbols nor debug data", candidate->pin.path);
	if (quest->of == NULL || quest->of->debug_link == NULL ||
	    (quest->build_id[0] != '\0' && candidate->build_id[0] != '\0')) {
		if (strcmp(quest->build_id, candidate->build_id) == 0)
			return 0;
		return fail(ESTALE, "%s does not match: its build ID differs", candidate->pin.path);
	}
	uint32_t crc;
	int error = image_crc(candidate, &crc);
	if (error == 0 && crc != quest->of->debug_link_crc)
		return fail(ESTALE, "%s does not match: its CRC differs", candidate->pin.path);
	return error;
}

/* Takes `candidate`, which an attempt with the result `error` gave. */
static int judge(const struct quest *quest, int error, struct image *candidate)
{
	if (error == 0)
		error = verify(quest, candidate);
	if (error == 0) {
		log_line("%s: using %s", quest->label, candidate->pin.path);
		*quest->found = candidate;
		return 0;
	}
	image_release(candidate);
	if (error_is_shortage(error))
		return error;
	log_line("%s: %s", quest->label, error_message());
	return -ENOENT;
}

static int try_in(const struct quest *quest, const struct root *root, const char *path)
{
	struct image *candidate = NULL;
	int error = root_image(root, path, &candidate);
	return judge(quest, error, candidate);
}

static PRINTF_LIKE(2, 3) int try_path(const struct quest *quest, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	va_start(args, format);
	int length = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (length >= (int)sizeof(path))
		return -ENOENT;

	const struct root *root = quest->search->root;
	int error = try_in(quest, root, path);
	return error == -ENOENT && root->fd >= 0 ? try_in(quest, HOST_ROOT, path) : error;
}

static int try_build_id(const struct quest *quest)
{
	if (strlen(quest->build_id) <= 2)
		return -ENOENT;

	VECTOR_FOR(dir, &quest->search->settings->debug_dirs) {
		int error = try_path(quest, "%s/.build-id/%.2s/%s%s", *dir, quest->build_id,
				     quest->build_id + 2,
				     quest->part == BUILD_DEBUG_FILE ? ".debug" : "");
		if (error != -ENOENT)
			return error;
	}
	return -ENOENT;
}

static int try_debug_link(const struct quest *quest, const char *path)
{
	const char *link = quest->of->debug_link;
	if (link == NULL)
		return -ENOENT;

	int folder = (int)(text_base_name(path) - path); /* with its last slash */
	int error = try_path(quest, "%.*s%s", folder, path, link);
	if (error == -ENOENT)
		error = try_path(quest, "%.*s.debug/%s", folder, path, link);

	VECTOR_FOR(dir, &quest->search->settings->debug_dirs) {
		if (error == -ENOENT && path[0] == '/')
			error = try_path(quest, "%s%.*s%s", *dir, folder, path, link);
		if (error == -ENOENT)
			error = try_path(quest, "%s/%s", *dir, link);
	}
	return error;
}

static int try_debuginfod(const struct quest *quest)
{
	if (quest->search->settings->debuginfod_seconds == 0 || quest->build_id[0] == '\0')
		return -ENOENT;

	struct image *candidate = NULL;
	int error = debuginfod_fetch(quest->search, quest->build_id, quest->label, quest->part,
				     &candidate);
	return judge(quest, error, candidate);
}

int search_build_id(struct search *search, const char *build_id, enum build_part part,
		    struct image **found)
{
	struct quest quest = { search, build_id, NULL, build_id, found, part };
	int error = try_build_id(&quest);
	if (error == -ENOENT)
		error = try_debuginfod(&quest);
	return error == -ENOENT ? fail(ENOENT, "no file has the build ID %s", build_id) : error;
}

static int find_debug_file(struct search *search, const struct image *image, const char *path,
			   struct image **found)
{
	if (image_section_of_type(image, SHT_SYMTAB) != NULL &&
	    image_section_named(image, ".debug_info") != NULL)
		return 0;

	struct quest quest = { search, image->build_id, image, path, found, BUILD_DEBUG_FILE };
	int error = try_build_id(&quest);
	if (error == -ENOENT)
		error = try_debug_link(&quest, path);
	if (error == -ENOENT)
		error = try_debuginfod(&quest);
	return error == -ENOENT ? 0 : error;
}

int search_object(struct search *search, struct image *image, const char *path,
		  struct object **result)
{
	AUTO_IMAGE struct image *debug = NULL;
	AUTO_OBJECT struct object *object = NULL;
	int error = find_debug_file(search, image, path, &debug);
	if (error == 0)
		error = object_get(image, debug, &object);
	if (error == 0 && !search->settings->lazy)
		error = object_index(object);
	if (error == 0)
		*result = TAKE(object);
	return error;
}
