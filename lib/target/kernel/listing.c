/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/kernel/listing.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/error.h"

#define KALLSYMS_PATH "/proc/kallsyms"
#define ATTEMPTS      3

void kernel_listing_deinit(struct kernel_listing *listing)
{
	kallsyms_deinit(&listing->kallsyms);
	module_list_deinit(&listing->modules);
	bpf_programs_deinit(&listing->programs);
}

static int explain(const struct root *root, int error)
{
	if (error == -EPERM)
		return kernel_fail_hidden(root);
	if (error == 0 || error_is_shortage(error))
		return error;
	return fail(-error, "%s" KALLSYMS_PATH " is unusable: %s", root->prefix, error_message());
}

static bool is_live(int fd)
{
	struct statfs filesystem;
	return fstatfs(fd, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC;
}

/*
 * The lists come before kallsyms, so that code which is replaced meanwhile will be found to have
 * gone, and its successor to be new.
 */
static int read_once(const struct root *root, bool wants_kernel, struct kernel_listing *listing)
{
	AUTO_CLOSE int fd = kernel_file_open(root, KALLSYMS_PATH);
	int error = fd < 0 ? fd : module_list_read(root, &listing->modules);
	if (error == 0)
		error = module_list_identify(root, &listing->modules);
	listing->is_copy = error == 0 && !is_live(fd);
	if (error == 0 && !listing->is_copy)
		error = bpf_programs_read(&listing->programs);
	return error < 0 ? error
			 : explain(root, kallsyms_read(fd, wants_kernel, &listing->kallsyms));
}

/*
 * The kernel finds its place in the file by counting symbols, so it skips or repeats some if a
 * module comes or goes between two reads. If that keeps happening, no module is trusted.
 */
static int read_steadily(const struct root *root, bool wants_kernel, struct kernel_listing *listing)
{
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		CLEANUP(module_list_deinit) struct module_list after = { 0 };
		kernel_listing_deinit(listing);
		int error = read_once(root, wants_kernel, listing);
		if (error == 0)
			error = module_list_read(root, &after);
		if (error < 0 || after.signature == listing->modules.signature)
			return error;
	}
	module_list_deinit(&listing->modules);
	listing->modules.is_known = true;
	return 0;
}

/* kallsyms has the modules in the order of their list, so its last shows if more were due. */
static bool may_be_cut_short(const struct kernel_listing *listing, const struct symbol_group *group,
			     const struct kernel_module *module)
{
	return listing->is_copy &&
	       group + 1 == listing->kallsyms.groups.items + listing->kallsyms.groups.count &&
	       module + 1 != listing->modules.all.items + listing->modules.all.count;
}

static int find_extents(const struct kernel_listing *listing, struct symbol_group *group)
{
	if (is_generated(group))
		return extents_of_generated(group, &listing->bounds, &listing->programs);
	const struct kernel_module *module = module_list_find(&listing->modules, group->owner);
	if (module != NULL ? may_be_cut_short(listing, group, module) : listing->modules.is_known)
		return 0;
	return extents_of_module(group, &listing->bounds, module);
}

int kernel_listing_read(const struct root *root, const struct kernel_bounds *known,
			struct kernel_listing *listing)
{
	int error = read_steadily(root, known == NULL, listing);
	if (error != 0)
		return error;

	struct symbol_group *groups = listing->kallsyms.groups.items;
	if (known != NULL)
		listing->bounds = *known;
	else
		error = explain(root, extents_of_kernel(&groups[0], &listing->bounds));
	for (size_t i = 1; error == 0 && i < listing->kallsyms.groups.count; i++)
		error = find_extents(listing, &groups[i]);
	return error;
}
