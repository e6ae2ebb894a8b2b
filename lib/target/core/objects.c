/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/core/objects.h"

#include "base/error.h"
#include "base/text.h"

/* How often the file of one path is looked for without an ELF header to go by. */
#define MAX_BLIND_SEARCHES 4

struct object_scan {
	struct core_objects *objects;
	struct finder *finder;
	struct core_file *core;
	const struct auxv *auxv;
	region_vector *regions;
	uint64_t page_size;
	VECTOR(struct region *) by_path; /* the regions of files; then by address */
	region_vector bss;		 /* which gcore may have left out */
};

/* The regions that have one path. */
struct same_path {
	struct region **first;
	struct region **end;
	bool may_be_code;
	unsigned blind_searches;
	uint64_t loaded_end; /* of the last loaded copy so far */
};

static void object_scan_deinit(struct object_scan *scan)
{
	free(scan->by_path.items);
	free(scan->bss.items);
}

static struct core_object *newest_object(const struct object_scan *scan)
{
	return &scan->objects->all.items[scan->objects->all.count - 1];
}

/*
 * The kernel adds " (deleted)" to a path, and gcore copies its paths from /proc/PID/maps, which
 * writes a newline as \012. A real name may have either, so a file of that very name comes first.
 */
static int decode_path(const struct finder *finder, char *path, bool *deleted)
{
	if (!text_ends_with(path, DELETED_SUFFIX) && strstr(path, ESCAPED_NEWLINE) == NULL)
		return 0;
	AUTO_CLOSE int fd = root_find(finder->search.root, path);
	if (fd >= 0 || error_is_shortage(fd))
		return MIN(fd, 0);

	mapping_restore_newlines(path);
	*deleted = text_ends_with(path, DELETED_SUFFIX);
	if (*deleted)
		path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
	return 0;
}

static int add_object(struct object_scan *scan, const char *mapped_path)
{
	char *path = arena_copy(&scan->objects->paths, mapped_path, strlen(mapped_path));
	struct core_object object = { .path = path };
	int error = path != NULL ? decode_path(scan->finder, path, &object.deleted) : fail_memory();
	return error < 0 ? error : VECTOR_PUSH(&scan->objects->all, object);
}

/* Returns the pages of a segment, at run time. */
static struct addr_range pages_of(const struct object_scan *scan, const GElf_Phdr *segment,
				  uint64_t bias)
{
	uint64_t addr = bias + segment->p_vaddr;
	return (struct addr_range){ align_down(addr, scan->page_size),
				    align_up(addr + segment->p_memsz, scan->page_size) };
}

/* Completes one region of a loaded copy. A gap between its segments has no permissions. */
static void describe_region(const struct object_scan *scan, struct region *region,
			    const struct image *image, uint64_t bias)
{
	struct mapping *mapping = &region->mapping;
	uint8_t flags = 0;
	VECTOR_FOR(segment, &image->segments) {
		struct addr_range pages = pages_of(scan, segment, bias);
		if (segment->p_type == PT_LOAD && pages.start < mapping->end &&
		    mapping->start < pages.end)
			flags |= mapping_flags_of(segment);
	}
	region->is_unchanged = flags != 0 && !((flags | mapping->flags) & MA_WRITE) &&
			       !verify_has_text_relocations(image);
	if (!region->has_flags)
		mapping->flags = image_is_relro(image, mapping->end - 1 - bias) ? MA_READ : flags;
	mapping->flags |= MA_COW;
	region->has_flags = true;
}

static int note_bss(struct object_scan *scan, const GElf_Phdr *segment, uint64_t bias)
{
	struct region bss = { .mapping = { .start = align_up(bias + segment->p_vaddr +
								     segment->p_filesz,
							     scan->page_size),
					   .end = pages_of(scan, segment, bias).end,
					   .path = "",
					   .flags = mapping_flags_of(segment) | MA_COW },
			      .has_flags = true };
	return bss.mapping.start < bss.mapping.end ? VECTOR_PUSH(&scan->bss, bss) : 0;
}

/* Completes the regions of the copy of `image` that starts at `*header`. */
static int describe_copy(struct object_scan *scan, struct same_path *group, struct region **header,
			 const struct image *image)
{
	uint64_t bias = regions_bias_of(image, (*header)->mapping.start);
	VECTOR_FOR(segment, &image->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		group->loaded_end = MAX(group->loaded_end, pages_of(scan, segment, bias).end);
		int error = note_bss(scan, segment, bias);
		if (error < 0)
			return error;
	}
	for (struct region **at = header;
	     at < group->end && (*at)->mapping.start < group->loaded_end; at++)
		describe_region(scan, *at, image, bias);
	return 0;
}

/* One path can stand for several files, each deleted in turn or hidden by a mount. */
static bool is_other_file(const struct core_object *object, const struct loaded_copy *copy)
{
	return object->image != NULL &&
	       (object->deleted ||
		(copy->headers != NULL &&
		 strcmp(object->image->build_id, loaded_copy_build_id(copy)) != 0));
}

/* Looks at a region that has the start of its file, and so may be the start of a loaded copy. */
static int examine_start(struct object_scan *scan, struct same_path *group, struct region **header)
{
	/* Thousands of mappings of data, none of them dumped, are common. */
	if (!group->may_be_code && core_file_size_at(scan->core, (*header)->mapping.start) == 0)
		return 0;

	AUTO_IMAGE struct image *headers = NULL;
	int error = core_file_headers_at(scan->core, (*header)->mapping.start, &headers);
	if (error_is_shortage(error))
		return error;
	bool may_be_loaded = error == 0 ? regions_have_loaded(scan->regions, *header, headers)
					: error == -ENODATA && group->may_be_code;
	if (!may_be_loaded)
		return 0;

	const struct loaded_copy copy = { scan->core, scan->auxv, scan->regions, *header, headers };
	error = is_other_file(newest_object(scan), &copy)
			? add_object(scan, (*header)->mapping.path)
			: 0;
	struct core_object *object = newest_object(scan);
	if (error == 0 && object->image == NULL &&
	    (headers != NULL || group->blind_searches++ < MAX_BLIND_SEARCHES))
		error = finder_find(scan->finder, &copy, object);
	if (error < 0 || object->image == NULL ||
	    !regions_have_loaded(scan->regions, *header, object->image))
		return error;
	return describe_copy(scan, group, header, object->image);
}

/* V8 maps a part of its own text again, near its generated code. */
static void describe_remapped_code(const struct object_scan *scan, struct region *region)
{
	struct mapping *mapping = &region->mapping;
	const struct image *image = core_objects_of(scan->objects, mapping)->image;
	if (image == NULL ||
	    (region->has_flags && (mapping->flags & (MA_EXEC | MA_WRITE | MA_COW)) != MA_EXEC) ||
	    mapping->file_offset == 0)
		return;

	VECTOR_FOR(segment, &image->segments) {
		struct addr_range pages =
			pages_of(scan, segment, segment->p_offset - segment->p_vaddr);
		if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_X | PF_W)) == PF_X &&
		    mapping->file_offset >= pages.start &&
		    fits(mapping->file_offset, mapping->end - mapping->start, pages.end)) {
			mapping->flags |= MA_EXEC;
			region->is_unchanged = true;
		}
	}
}

static int add_group(struct object_scan *scan, struct same_path *group)
{
	int error = add_object(scan, (*group->first)->mapping.path);
	for (struct region **at = group->first; error == 0 && at < group->end; at++) {
		struct mapping *mapping = &(*at)->mapping;
		if (mapping->file_offset == 0 && mapping->start >= group->loaded_end)
			error = examine_start(scan, group, at);
		mapping->device = UNKNOWN_DEVICE;
		mapping->inode = scan->objects->all.count;
	}

	/* A core does not say which mappings were shared. Code nearly always is private. */
	for (struct region **at = group->first; error == 0 && at < group->end; at++) {
		describe_remapped_code(scan, *at);
		if ((*at)->mapping.flags & MA_EXEC)
			(*at)->mapping.flags |= MA_COW;
	}
	return error;
}

static int compare_paths(const struct region *a, const struct region *b)
{
	return a->mapping.path != b->mapping.path ? strcmp(a->mapping.path, b->mapping.path) : 0;
}

static int compare_by_path(const void *left, const void *right)
{
	const struct region *const *a = left;
	const struct region *const *b = right;
	return compare_paths(*a, *b) ?: COMPARE((*a)->mapping.start, (*b)->mapping.start);
}

static struct same_path group_from(const struct object_scan *scan, struct region **first)
{
	struct region **end = scan->by_path.items + scan->by_path.count;
	struct same_path group = { .first = first, .end = first };
	for (; group.end < end && compare_paths(*first, *group.end) == 0; group.end++)
		group.may_be_code |=
			!(*group.end)->has_flags || ((*group.end)->mapping.flags & MA_EXEC);
	return group;
}

int core_objects_find(struct core_objects *objects, struct finder *finder, struct core_file *core,
		      const struct auxv *auxv, region_vector *regions, uint64_t page_size)
{
	CLEANUP(object_scan_deinit)
	struct object_scan scan = { .objects = objects,
				    .finder = finder,
				    .core = core,
				    .auxv = auxv,
				    .regions = regions,
				    .page_size = page_size };
	int error = 0;
	VECTOR_FOR(region, regions)
		if (error == 0 && region->mapping.path[0] != '\0')
			error = VECTOR_PUSH(&scan.by_path, region);
	VECTOR_SORT(&scan.by_path, compare_by_path);

	for (size_t done = 0; error == 0 && done < scan.by_path.count;) {
		struct same_path group = group_from(&scan, &scan.by_path.items[done]);
		error = add_group(&scan, &group);
		done += (size_t)(group.end - group.first);
	}
	return error < 0 ? error : regions_add_missing(regions, &scan.bss);
}

void core_objects_deinit(struct core_objects *objects)
{
	VECTOR_FOR(object, &objects->all) {
		image_release(object->image);
		free(object->problem);
	}
	free(objects->all.items);
	arena_deinit(&objects->paths);
}
