/* SPDX-License-Identifier: BSD-2-Clause */
#include "files/debug_file.h"

#include "base/error.h"
#include "base/text.h"
#include "files/debuginfod.h"
#include "files/file_search.h"

/* The search for one debug file or executable. */
struct wanted {
	struct file_search candidates;
	struct debug_search *search;
	const char *build_id; /* or "" */
	enum build_part part;
	const struct image *of; /* the file whose debug file this is, or NULL */
	struct image **found;
};

static bool has_debug_data(const struct image *image)
{
	return image_section_of_type(image, SHT_SYMTAB) != NULL ||
	       image_section_named(image, ".debug_info") != NULL ||
	       image_section_named(image, ".zdebug_info") != NULL ||
	       image_section_named(image, ".debug_str") != NULL;
}

static int verify(const struct wanted *wanted, struct image *candidate)
{
	if (candidate == wanted->of)
		return fail(ENOENT, "it is the file itself");
	if (wanted->part == BUILD_DEBUG_FILE && !has_debug_data(candidate))
		return fail(ENOENT, "it has neither symbols nor debug data");

	bool has_crc = wanted->of != NULL && wanted->of->debug_link != NULL;
	if (!has_crc || (wanted->build_id[0] != '\0' && candidate->build_id[0] != '\0')) {
		bool same = strcmp(wanted->build_id, candidate->build_id) == 0;
		return same ? 0 : fail(ESTALE, "its build ID does not match");
	}
	uint32_t crc;
	int error = image_crc(candidate, &crc);
	if (error == 0 && crc != wanted->of->debug_link_crc)
		return fail(ESTALE, "its CRC does not match");
	return error;
}

static int consider(void *arg, struct image *candidate)
{
	const struct wanted *wanted = arg;
	int error = verify(wanted, candidate);
	if (error == 0)
		*wanted->found = image_hold(candidate);
	return error;
}

static int try_build_id(const struct wanted *wanted)
{
	if (strlen(wanted->build_id) <= 2)
		return -ENOENT;

	VECTOR_FOR(dir, &wanted->search->settings->debug_dirs) {
		int error = file_search_try(&wanted->candidates, "%s/.build-id/%.2s/%s%s", *dir,
					    wanted->build_id, wanted->build_id + 2,
					    wanted->part == BUILD_DEBUG_FILE ? ".debug" : "");
		if (error != -ENOENT)
			return error;
	}
	return -ENOENT;
}

static int try_debug_link(const struct wanted *wanted, const char *path)
{
	const char *link = wanted->of->debug_link;
	if (link == NULL)
		return -ENOENT;

	int folder = (int)(text_base_name(path) - path); /* with its last slash */
	int error = file_search_try(&wanted->candidates, "%.*s%s", folder, path, link);
	if (error == -ENOENT)
		error = file_search_try(&wanted->candidates, "%.*s.debug/%s", folder, path, link);

	VECTOR_FOR(dir, &wanted->search->settings->debug_dirs) {
		if (error == -ENOENT && path[0] == '/')
			error = file_search_try(&wanted->candidates, "%s%.*s%s", *dir, folder, path,
						link);
		if (error == -ENOENT)
			error = file_search_try(&wanted->candidates, "%s/%s", *dir, link);
	}
	return error;
}

static int try_debuginfod(const struct wanted *wanted)
{
	if (wanted->search->settings->debuginfod_seconds == 0 || wanted->build_id[0] == '\0')
		return -ENOENT;

	struct image *candidate = NULL;
	int error = debuginfod_fetch(wanted->search, wanted->build_id, wanted->candidates.label,
				     wanted->part, &candidate);
	return file_search_consider(&wanted->candidates, error, candidate);
}

int debug_search_build_id(struct debug_search *search, const char *build_id, enum build_part part,
			  struct image **found)
{
	struct wanted wanted = {
		{ search->root, build_id, consider, &wanted }, search, build_id, part, NULL, found
	};
	int error = try_build_id(&wanted);
	if (error == -ENOENT && search->settings->debuginfod_seconds == 0)
		return fail(ENOENT, "no file has the build ID %s", build_id);
	return error == -ENOENT ? try_debuginfod(&wanted) : error;
}

static int find_debug_file(struct debug_search *search, const struct image *image, const char *path,
			   struct image **found)
{
	if (image_section_of_type(image, SHT_SYMTAB) != NULL &&
	    image_section_named(image, ".debug_info") != NULL)
		return 0;

	struct wanted wanted = { { search->root, path, consider, &wanted },
				 search,
				 image->build_id,
				 BUILD_DEBUG_FILE,
				 image,
				 found };
	int error = try_build_id(&wanted);
	if (error == -ENOENT)
		error = try_debug_link(&wanted, path);
	if (error == -ENOENT)
		error = try_debuginfod(&wanted);
	return error == -ENOENT ? 0 : error;
}

int debug_search_object(struct debug_search *search, struct image *image, const char *path,
			struct object_file **result)
{
	AUTO_IMAGE struct image *debug = NULL;
	AUTO_OBJECT struct object_file *object = NULL;
	int error = find_debug_file(search, image, path, &debug);
	if (error == 0)
		error = object_get(image, debug, &object);
	if (error == 0 && !search->settings->lazy)
		error = object_index(object);
	if (error == 0)
		*result = TAKE(object);
	return error;
}
