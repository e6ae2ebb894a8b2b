/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/builds.h"

#include <search.h>
#include <string.h>

static int compare_builds(const void *a, const void *b)
{
	return strcmp(((const struct build *)a)->id, ((const struct build *)b)->id);
}

static void destroy_build(void *arg)
{
	struct build *build = arg;
	if (build->owns_handle)
		proc_free(build->handle);
	free(build->id);
	free(build);
}

static int match_object(void *arg, const struct proc_object *object)
{
	struct build *build = arg;
	if (object->build_id == NULL || strcmp(object->build_id, build->id) != 0)
		return 0;
	build->object = object;
	return 1;
}

static void locate(struct build *build, struct target *target)
{
	build->handle = target->handle;
	if (build->handle != NULL && proc_visit_objects(build->handle, match_object, build) > 0)
		return;

	struct proc_options options = target_options(target, PATTACH_LAZY);
	build->handle = proc_open_build_id(build->id, &options);
	build->owns_handle = build->handle != NULL;
	if (build->handle == NULL || proc_visit_objects(build->handle, match_object, build) < 0)
		complain_of_library();
}

const struct build *builds_find(struct builds *builds, const char *id)
{
	struct build *build = must(calloc(1, sizeof(*build)));
	build->id = must(strdup(id));

	struct build **known = must(tsearch(build, &builds->tree, compare_builds));
	if (*known == build)
		locate(build, builds->target);
	else
		destroy_build(build);
	return *known;
}

void builds_deinit(struct builds *builds)
{
	tdestroy(builds->tree, destroy_build);
}
