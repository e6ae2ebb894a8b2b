/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/kernel/kernel.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "target/kernel/objects.h"
#include "target/kernel/staleness.h"

struct kernel_target {
	struct target target;
	struct settings settings;
	struct owned_root root;
	char *vmlinux; /* or NULL */
	struct reread_budget budget;

	/* From the last snapshot, under the space's lock */
	struct kernel_objects objects;
	struct kernel_bounds bounds;
};

struct kernel_snapshot {
	struct snapshot snapshot;
	struct scan_checks *checks; /* until finish() hands them over */
};

static void destroy(struct target *target)
{
	struct kernel_target *kernel = (struct kernel_target *)target;
	kernel_objects_deinit(&kernel->objects);
	owned_root_deinit(&kernel->root);
	settings_deinit(&kernel->settings);
	free(kernel->vmlinux);
	free(kernel);
}

static int update_objects(struct kernel_target *kernel, struct scan_checks **checks)
{
	const struct root *root = &kernel->root.root;
	bool is_first = kernel->objects.files.all.count == 0;
	CLEANUP(kernel_listing_deinit) struct kernel_listing listing = { 0 };
	int error = kernel_listing_read(root, is_first ? NULL : &kernel->bounds, &listing);
	if (error < 0)
		return error;

	struct debug_search search = { .settings = &kernel->settings, .root = root };
	CLEANUP(kernel_objects_deinit) struct kernel_objects objects = { 0 };
	error = is_first ? kernel_objects_add_kernel(&objects, &search, kernel->vmlinux, &listing)
			 : kernel_objects_keep_kernel(&objects, &kernel->objects);
	if (error == 0)
		error = kernel_objects_add_loaded(&objects, &kernel->objects, root, &listing);
	if (error == 0)
		error = kernel_checks_create(&listing, checks);
	if (error != 0)
		return error;

	struct kernel_objects earlier = kernel->objects;
	kernel->objects = objects;
	kernel->bounds = listing.bounds;
	objects = earlier;
	return 0;
}

static void destroy_snapshot(struct snapshot *snapshot)
{
	free(((struct kernel_snapshot *)snapshot)->checks);
	free(snapshot);
}

static int finish(struct snapshot *snapshot, bool modules_changed, struct scan_checks **checks)
{
	(void)modules_changed;
	*checks = TAKE(((struct kernel_snapshot *)snapshot)->checks);
	return 0;
}

static int open_snapshot(struct target *target, struct mappings *mappings, struct snapshot **result)
{
	static const struct snapshot_ops ops = { .destroy = destroy_snapshot, .finish = finish };

	struct kernel_target *kernel = (struct kernel_target *)target;
	struct kernel_snapshot *snapshot = calloc(1, sizeof(*snapshot));
	if (snapshot == NULL)
		return fail_memory();

	uint64_t started_at = clock_thread_time();
	int error = update_objects(kernel, &snapshot->checks);
	reread_budget_spend(&kernel->budget, clock_thread_time() - started_at);

	const struct file_list *files = &kernel->objects.files;
	if (error == 0)
		error = file_list_map(files, mappings);
	if (error != 0) {
		destroy_snapshot(&snapshot->snapshot);
		return error;
	}
	snapshot->snapshot = (struct snapshot){ .ops = &ops,
						.mappings = mappings,
						.listed = files->all.items,
						.listed_count = files->all.count };
	*result = &snapshot->snapshot;
	return 0;
}

static int open_root(struct target *target, struct owned_root *root)
{
	return owned_root_init_folder(root, ((struct kernel_target *)target)->settings.sysroot);
}

static bool may_have_changed(struct target *target, const struct last_scan *scan,
			     const struct miss *miss, struct misses *misses)
{
	const struct kernel_target *kernel = (struct kernel_target *)target;
	return kernel_may_have_changed(&kernel->root.root, &kernel->budget, scan->checks, miss,
				       misses);
}

static bool has_unloaded(struct target *target, struct scan_checks *checks, uint64_t addr,
			 struct misses *misses)
{
	return kernel_has_unloaded(&((struct kernel_target *)target)->root.root, checks, addr,
				   misses);
}

int kernel_target_create(const char *vmlinux, const struct proc_options *options,
			 struct target **target)
{
	static const struct target_ops ops = {
		.destroy = destroy,
		.open_snapshot = open_snapshot,
		.open_root = open_root,
		.may_have_changed = may_have_changed,
		.has_unloaded = has_unloaded,
		.lack = "a handle on the kernel has names, but no memory and no threads"
	};

	struct kernel_target *kernel = malloc(sizeof(*kernel));
	if (kernel == NULL)
		return fail_memory();
	*kernel = (struct kernel_target){ .target = { .ops = &ops, .state = PS_IDLE },
					  .root.root = *HOST_ROOT };

	int error = settings_init(&kernel->settings, options);
	if (error == 0)
		error = open_root(&kernel->target, &kernel->root);
	if (error == 0 && vmlinux != NULL && (kernel->vmlinux = strdup(vmlinux)) == NULL)
		error = fail_memory();
	if (error < 0)
		destroy(&kernel->target);
	else
		*target = &kernel->target;
	return error;
}
