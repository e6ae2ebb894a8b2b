/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls on objects and mappings. */
#include "api/object_query.h"
#include "base/text.h"
#include "space/owned_mapping.h"

static int describe_addr(struct proc_handle *handle, uint64_t addr, prmap_t *map)
{
	SCOPED_VIEW(view, handle->space);
	struct owned_mapping found;
	int error = mapping_find(&view, addr, &found);
	if (error < 0)
		return error;
	prmap_describe_in(found.owner, &found.mapping, map);

	struct jit_symbol generated;
	if (found.owner == NULL && view_generated_at(&view, addr, &generated) == 0)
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

static prmap_t *lowest_of(struct proc_handle *handle, const struct object_query *query)
{
	if (handle == NULL || query->name == NULL)
		return api_null(fail_null());

	SCOPED_VIEW(view, handle->space);
	struct module *module;
	int error = object_query_find(query, &view, &module);
	return error < 0 ? api_null(error) : keep_lowest(handle, module);
}

EXPORT prmap_t *proc_name2map(struct proc_handle *handle, const char *object)
{
	return lowest_of(handle, PLAIN_QUERY(object));
}

EXPORT prmap_t *proc_name2map_opts(struct proc_handle *handle, const char *object,
				   const struct proc_lookup_options *options)
{
	struct object_query query;
	int error = object_query_init(&query, object, options);
	return error < 0 ? api_null(error) : lowest_of(handle, &query);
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
		int result = visit(arg, module_to_proc_object(*module));
		if (result != 0)
			return result;
	}
	for (size_t number = 0;; number++) {
		struct module *generated;
		int error = jit_module(space_jit(handle->space), number, &generated);
		if (error < 0)
			return error == -ENOENT ? 0 : api_result(error);
		int result = visit(arg, module_to_proc_object(generated));
		if (result != 0)
			return result;
	}
}

EXPORT const struct proc_object *proc_find_object(struct proc_handle *handle, const char *name)
{
	if (handle == NULL || name == NULL)
		return api_null(fail_null());

	SCOPED_VIEW(view, handle->space);
	struct module *module;
	int error = object_query_find_any(PLAIN_QUERY(name), &view, &module);
	return error < 0 ? api_null(error) : module_to_proc_object(module);
}
