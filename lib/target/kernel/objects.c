/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/kernel/objects.h"

#include <stdio.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "symbols/providers/provider.h"
#include "target/kernel/vmlinux.h"

void kernel_objects_deinit(struct kernel_objects *objects)
{
	file_list_deinit(&objects->files);
	free(objects->hashes.items);
	*objects = (struct kernel_objects){ 0 };
}

static int add(struct kernel_objects *objects, struct listed_file file, uint64_t hash)
{
	int error = VECTOR_PUSH(&objects->hashes, hash);
	return error < 0 ? error : file_list_add(&objects->files, file);
}

/* Turns run-time addresses into link-time ones. */
static void remove_bias(struct symbol_group *group, uint64_t bias)
{
	VECTOR_FOR(sym, &group->symbols)
		sym->st_value -= sym->st_shndx != SHN_ABS ? bias : 0;
	VECTOR_FOR(segment, &group->segments)
		segment->p_vaddr -= bias;
}

static int make_object(const struct symbol_group *group, const char *build_id,
		       struct image *vmlinux, struct object_file **object)
{
	AUTO_IMAGE struct image *image = NULL;
	int error =
		image_from_segments(group->segments.items, group->segments.count, build_id, &image);
	if (error < 0)
		return error;

	const struct provider_input input = { .image = image,
					      .debug = vmlinux,
					      .rows = group->symbols.items,
					      .row_count = group->symbols.count,
					      .text = group->names.items,
					      .text_size = group->names.count };
	return object_from_kallsyms(&input, object);
}

/* A vmlinux that the caller did not ask for is left out if it is of no use. */
static int use_vmlinux(struct debug_search *search, const char *path, const char *build_id,
		       struct kernel_listing *listing, struct image **result, uint64_t *bias)
{
	AUTO_IMAGE struct image *image = NULL;
	int error = path != NULL ? vmlinux_open(path, build_id, &image)
				 : vmlinux_find(search, build_id, &image);
	if (error == 0)
		error = vmlinux_apply(image, &listing->bounds, listing->kallsyms.groups.items,
				      bias);
	if (error == 0)
		*result = TAKE(image);
	if (error == 0 || path != NULL || error_is_shortage(error))
		return error;

	log_line("the kernel: %s", image != NULL ? error_message() : "no vmlinux was found");
	*bias = 0;
	return 0;
}

int kernel_objects_add_kernel(struct kernel_objects *objects, struct debug_search *search,
			      const char *vmlinux_path, struct kernel_listing *listing)
{
	char build_id[BUILD_ID_TEXT];
	AUTO_IMAGE struct image *vmlinux = NULL;
	uint64_t bias = 0;
	int error = kernel_build_id(search->root, "/sys/kernel/notes", build_id);
	if (error == 0)
		error = use_vmlinux(search, vmlinux_path, build_id, listing, &vmlinux, &bias);
	if (error != 0)
		return error;

	struct symbol_group *group = listing->kallsyms.groups.items;
	AUTO_OBJECT struct object_file *object = NULL;
	if (bias != 0)
		remove_bias(group, bias);
	error = make_object(group, build_id, vmlinux, &object);
	if (error == 0 && !search->settings->lazy)
		error = object_index(object);
	const struct listed_file file = { .object = object,
					  .path = "[kernel]",
					  .loaded_as = "kernel",
					  .is_loaded = true,
					  .bias = bias,
					  .flags = vmlinux == NULL ? PROC_OBJECT_NO_BIAS : 0 };
	return error < 0 ? error : add(objects, file, 0);
}

int kernel_objects_keep_kernel(struct kernel_objects *objects, const struct kernel_objects *earlier)
{
	return add(objects, earlier->files.all.items[0], 0);
}

static uint64_t hash_of(const struct symbol_group *group, const char *build_id)
{
	const uint64_t parts[] = {
		text_hash(group->symbols.items, group->symbols.count * sizeof(Elf64_Sym)),
		text_hash(group->names.items, group->names.count),
		text_hash(group->owner, strlen(group->owner)),
		text_hash(build_id, strlen(build_id)),
	};
	return text_hash(parts, sizeof(parts));
}

static const char *problem_of(const struct symbol_group *group,
			      const struct kernel_listing *listing)
{
	if (strcmp(group->owner, "bpf") == 0 && !listing->programs.is_known)
		return "only the first byte of each program is named: their sizes take "
		       "CAP_SYS_ADMIN";
	return NULL;
}

static int add_group(struct kernel_objects *objects, const struct kernel_objects *earlier,
		     const struct root *root, const struct kernel_listing *listing,
		     const struct symbol_group *group)
{
	char build_id[BUILD_ID_TEXT] = "";
	int error = is_generated(group) ? 0 : module_build_id(root, group->owner, build_id);
	if (error < 0)
		return error;

	uint64_t hash = hash_of(group, build_id);
	for (size_t i = 1; i < earlier->files.all.count; i++) {
		if (earlier->hashes.items[i] == hash)
			return add(objects, earlier->files.all.items[i], hash);
	}
	char path[OWNER_TEXT + 2];
	snprintf(path, sizeof(path), "[%s]", group->owner);
	AUTO_OBJECT struct object_file *object = NULL;
	error = make_object(group, build_id, NULL, &object);
	const struct listed_file file = { .object = object,
					  .path = path,
					  .loaded_as = group->owner,
					  .problem = problem_of(group, listing),
					  .is_loaded = true,
					  .is_transient = true,
					  .flags = PROC_OBJECT_NO_BIAS };
	return error < 0 ? error : add(objects, file, hash);
}

int kernel_objects_add_loaded(struct kernel_objects *objects, const struct kernel_objects *earlier,
			      const struct root *root, const struct kernel_listing *listing)
{
	int error = 0;
	for (size_t i = 1; error == 0 && i < listing->kallsyms.groups.count; i++) {
		const struct symbol_group *group = &listing->kallsyms.groups.items[i];
		if (group->segments.count > 0)
			error = add_group(objects, earlier, root, listing, group);
	}
	return error;
}
