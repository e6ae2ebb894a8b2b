/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the one file of a build by its build ID alone. */

#include <string.h>

#include "base/error.h"
#include "elf/offsets.h"
#include "files/debug_file.h"
#include "target/file/file.h"
#include "target/file/file_target.h"

static int normalise(const char *hex, char build_id[2 * MAX_BUILD_ID + 1])
{
	size_t length = strspn(hex, "0123456789abcdefABCDEF");
	if (hex[length] != '\0' || length % 2 != 0 || length < 4 || length / 2 > MAX_BUILD_ID)
		return fail(EINVAL, "'%.140s' is not a build ID: 2 to %d bytes in hexadecimal", hex,
			    MAX_BUILD_ID);

	/* This bit makes a letter lower case in every locale, and digits have it already. */
	for (size_t i = 0; i < length; i++)
		build_id[i] = (char)(hex[i] | 0x20);
	build_id[length] = '\0';
	return 0;
}

static int find_part(struct debug_search *search, const char *build_id, enum build_part part,
		     struct image **image)
{
	int error = debug_search_build_id(search, build_id, part, image);
	if (error < 0)
		*image = NULL;
	return error_is_shortage(error) ? error : 0;
}

/* The real file has what a debug file lacks: true offsets, unwind data and the PLT. */
static int find_object(const struct settings *settings, const char *build_id,
		       struct object_file **object)
{
	struct debug_search search = { .settings = settings, .root = HOST_ROOT };
	AUTO_IMAGE struct image *debug = NULL;
	AUTO_IMAGE struct image *real = NULL;
	int error = find_part(&search, build_id, BUILD_DEBUG_FILE, &debug);
	if (error == 0 && (debug == NULL || offsets_is_debug_only(debug)))
		error = find_part(&search, build_id, BUILD_EXECUTABLE, &real);
	if (error < 0)
		return error;
	if (real == NULL && debug == NULL)
		return fail(ENOENT, "no file with the build ID %s is in the debug folders%s",
			    build_id,
			    settings->debuginfod_seconds > 0 ? " or on a debuginfod server" : "");
	return real != NULL ? object_get(real, debug, object) : object_get(debug, NULL, object);
}

static int create_target(struct object_file *object, const char *sysroot, struct target **target)
{
	CLEANUP(file_list_deinit) struct file_list list = { 0 };
	struct listed_file file = { .object = object, .path = object_image(object)->pinned.path };
	int error = file_list_add(&list, file);
	return error < 0 ? error : file_list_into_target(&list, sysroot, target);
}

int file_target_create_by_build_id(const char *hex, const struct proc_options *options,
				   struct target **target)
{
	char build_id[2 * MAX_BUILD_ID + 1];
	struct settings settings;
	int error = normalise(hex, build_id);
	if (error == 0)
		error = settings_init(&settings, options);
	if (error != 0)
		return error;

	struct object_file *object = NULL;
	error = find_object(&settings, build_id, &object);
	if (error == 0 && !settings.lazy)
		error = object_index(object);
	if (error == 0)
		error = create_target(object, options->sysroot, target);
	object_release(object);
	settings_deinit(&settings);
	return error;
}
