/* SPDX-License-Identifier: BSD-2-Clause */
/* The snapshot of a core. It passes on the files that were found when the core was opened. */
#include "base/error.h"
#include "base/text.h"
#include "target/core/core_private.h"

struct core_snapshot {
	struct snapshot snapshot;
	const struct core_objects *objects;
};

static const struct core_object *object_of(const struct snapshot *snapshot,
					   const struct mapping *mapping)
{
	return core_objects_of(((const struct core_snapshot *)snapshot)->objects, mapping);
}

static void destroy_snapshot(struct snapshot *snapshot)
{
	free(snapshot);
}

static void name_file(const struct snapshot *snapshot, struct mapped_file *file)
{
	const struct core_object *object =
		file->mapping->inode != 0 ? object_of(snapshot, file->mapping) : NULL;
	text_copy(file->path, sizeof(file->path),
		  object != NULL ? object->path : file->mapping->path);
	file->inner_path = file->path;
	file->deleted = object != NULL && object->deleted;
}

static int find_image(struct snapshot *snapshot, struct mapped_file *file, struct image **image)
{
	const struct core_object *object =
		file->mapping->inode != 0 ? object_of(snapshot, file->mapping) : NULL;
	if (object == NULL || (object->image == NULL && object->problem == NULL))
		return fail(ENOEXEC, "the core does not show it as a loaded ELF file");

	file->flags = object->flags;
	if (object->image == NULL)
		return fail(ENOENT, "%s", object->problem);
	if (object->problem != NULL)
		text_copy(file->file_problem, sizeof(file->file_problem), object->problem);
	*image = image_hold(object->image);
	return 0;
}

/* The link map of a dead process cannot have changed since its mappings were read. */
static bool name_leads_to(const struct snapshot *snapshot, const char *name,
			  const struct image *image)
{
	(void)snapshot;
	(void)name;
	(void)image;
	return true;
}

/* Without the auxiliary vector, the program is the lowest file that can be run. */
static const struct mapping *guess_program_code(const struct core_target *core,
						const struct mappings *mappings)
{
	VECTOR_FOR(mapping, mappings) {
		const struct image *image =
			mapping->inode != 0 && (mapping->flags & MA_EXEC)
				? core_objects_of(&core->objects, mapping)->image
				: NULL;
		if (image != NULL && image->soname == NULL &&
		    (image->header.e_type == ET_EXEC ||
		     image_segment_of_type(image, PT_INTERP) != NULL))
			return mapping;
	}
	return NULL;
}

/* The kernel's data for the vDSO lies just below that, from Linux 6.13 in two mappings. */
static bool is_vdso_data(const region_vector *regions, const struct region *region,
			 uint64_t vdso_addr)
{
	for (int i = 0; i < 2 && region != NULL; i++) {
		const struct mapping *mapping = &region->mapping;
		if (mapping->inode != 0 || mapping->flags != (MA_READ | MA_COW))
			break;
		if (mapping->end == vdso_addr)
			return true;
		region = regions_at(regions, mapping->end);
	}
	return false;
}

/* Returns what /proc/PID/maps had called anonymous memory, as far as the auxiliary vector tells. */
static const char *label_of(const struct core_target *core, const struct region *region)
{
	const struct mapping *mapping = &region->mapping;
	uint64_t vdso_addr = auxv_value(&core->notes.auxv, AT_SYSINFO_EHDR);
	uint64_t stack_addr = auxv_value(&core->notes.auxv, AT_RANDOM);
	if (vdso_addr != 0 && mapping->start == vdso_addr)
		return VDSO_PATH;
	if (is_vdso_data(&core->regions, region, vdso_addr))
		return "[vvar]";
	if (stack_addr != 0 && stack_addr >= mapping->start && stack_addr < mapping->end)
		return STACK_PATH;

	/* It lies in the kernel's half of the address space. */
	return mapping->start > INT64_MAX && stack_addr != 0 && stack_addr <= INT64_MAX
		       ? "[vsyscall]"
		       : "";
}

static int copy_mappings(const struct core_target *core, struct mappings *mappings)
{
	mappings->lacks_details = true;
	mappings->page_size = core->notes.files.page_size;
	int error = VECTOR_RESERVE(mappings, core->regions.count);
	for (size_t i = 0; error == 0 && i < core->regions.count; i++) {
		struct mapping mapping = core->regions.items[i].mapping;
		if (mapping.inode == 0)
			mapping.path = label_of(core, &core->regions.items[i]);
		error = mappings_append(mappings, mapping, strlen(mapping.path));
	}
	return error;
}

int core_open_snapshot(struct target *target, struct mappings *mappings, struct snapshot **snapshot)
{
	static const struct snapshot_ops ops = { .destroy = destroy_snapshot,
						 .name_file = name_file,
						 .find_image = find_image,
						 .name_leads_to = name_leads_to };

	const struct core_target *core = core_of(target);
	int error = copy_mappings(core, mappings);
	if (error < 0)
		return error;
	struct core_snapshot *created = malloc(sizeof(*created));
	if (created == NULL)
		return fail_memory();

	created->objects = &core->objects;
	created->snapshot = (struct snapshot){
		.ops = &ops,
		.mappings = mappings,
		.arch = core->arch,
		.auxv = core->notes.auxv,
		.program_code =
			core->notes.auxv.count == 0 ? guess_program_code(core, mappings) : NULL,
		.memory = target_memory(target, core->file.word_size),
		.root = &core->sysroot.root,
		.download_deadline = core->download_deadline,
	};
	created->snapshot.auxv.word_size = core->file.word_size;
	*snapshot = &created->snapshot;
	return 0;
}
