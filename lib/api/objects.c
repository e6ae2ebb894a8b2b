/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls on objects and mappings. */
#include <inttypes.h>

#include "api/api.h"
#include "base/text.h"

/* The kernel merges the end of .bss with anonymous memory after it. They are two things to us. */
static struct mapping part_at(const struct layout *layout, struct mapping mapping, uint64_t addr)
{
	const struct module *owner = layout_module_at(layout, mapping.start);
	uint64_t end = owner != NULL ? owner->info.addr + owner->info.size : 0;
	if (end > mapping.start && end < mapping.end)
		*(addr < end ? &mapping.end : &mapping.start) = end;
	return mapping;
}

static int describe_addr(struct proc_handle *handle, uint64_t addr, prmap_t *map)
{
	SCOPED_VIEW(view, handle->space);
	struct module *module;
	int error = view_module_at(&view, addr, &module);
	if (error_is_shortage(error))
		return error;

	/* An object owns what its program headers cover, even a page that was unmapped later. */
	const struct mapping *mapping = layout_mapping_at(view.layout, addr);
	uint64_t page = align_down(addr, (uint64_t)getpagesize());
	struct mapping part = { .start = page, .end = page + (uint64_t)getpagesize() };
	if (mapping != NULL)
		part = part_at(view.layout, *mapping, addr);
	else if (module == NULL)
		return fail(ENOENT, "nothing is mapped at %#" PRIx64, addr);

	if (module != NULL)
		part.start = MAX(part.start, module->info.addr);
	prmap_describe_in(module != NULL ? module : layout_owner(view.layout, &part), &part, map);

	struct jit_symbol generated;
	if (module == NULL && view_generated_at(&view, addr, &generated) == 0)
		text_copy(map->pr_mapname, sizeof(map->pr_mapname), generated.module->info.path);
	return 0;
}

static prmap_t *keep(struct proc_handle *handle, const prmap_t *map)
{
	prmap_t *kept;
	int error = prmaps_intern(&handle->prmaps, map, &kept);
	return error < 0 ? api_null(error) : kept;
}

static prmap_t *keep_lowest(struct proc_handle *handle, const struct module *module)
{
	prmap_t map;
	prmap_describe_in(module, &module->lowest, &map);
	return keep(handle, &map);
}

EXPORT prmap_t *proc_addr2map(struct proc_handle *handle, uintptr_t addr)
{
	prmap_t map;
	int error = handle != NULL ? describe_addr(handle, addr, &map) : fail_null();
	return error < 0 ? api_null(error) : keep(handle, &map);
}

EXPORT char *proc_objname(struct proc_handle *handle, uintptr_t addr, char *path, size_t size)
{
	prmap_t map;
	int error =
		handle != NULL && path != NULL ? describe_addr(handle, addr, &map) : fail_null();
	if (error < 0)
		return api_null(error);

	text_copy(path, size, map.pr_mapname);
	return path;
}

EXPORT prmap_t *proc_name2map(struct proc_handle *handle, const char *object)
{
	if (handle == NULL || object == NULL)
		return api_null(fail_null());

	SCOPED_VIEW(view, handle->space);
	struct module *module;
	int error = view_module_named(&view, object, &module);
	return error < 0 ? api_null(error) : keep_lowest(handle, module);
}

EXPORT int proc_iter_objs(struct proc_handle *handle, proc_map_f *visit, void *arg)
{
	if (handle == NULL || visit == NULL)
		return api_result(fail_null());

	SCOPED_VIEW(view, handle->space);
	VECTOR_FOR(module, &view.layout->modules) {
		if ((*module)->info.flags & PROC_OBJECT_MISSING)
			continue;
		const prmap_t *map = keep_lowest(handle, *module);
		int result = map != NULL ? visit(arg, map, text_base_name(map->pr_mapname)) : -1;
		if (result != 0)
			return result;
	}
	return 0;
}

EXPORT void proc_updatesyms(struct proc_handle *handle)
{
	/* errno is its only result. */
	int before = errno;
	int error = handle != NULL ? space_refresh(handle->space) : fail_null();
	errno = error < 0 ? -error : before;
}

EXPORT int proc_visit_objects(struct proc_handle *handle, proc_object_f *visit, void *arg)
{
	if (handle == NULL || visit == NULL)
		return api_result(fail_null());

	SCOPED_VIEW(view, handle->space);
	VECTOR_FOR(module, &view.layout->modules) {
		int result = visit(arg, module_lend(*module));
		if (result != 0)
			return result;
	}
	struct jit *jit = space_jit(handle->space);
	struct module *generated;
	int error = jit != NULL ? jit_module(jit, &generated) : -ENOENT;
	if (error < 0)
		return error == -ENOENT ? 0 : api_result(error);
	return visit(arg, module_lend(generated));
}

EXPORT const struct proc_object *proc_find_object(struct proc_handle *handle, const char *name)
{
	if (handle == NULL || name == NULL)
		return api_null(fail_null());

	SCOPED_VIEW(view, handle->space);
	struct module *module;
	int error = view_any_module_named(&view, name, &module);
	return error < 0 ? api_null(error) : module_lend(module);
}
