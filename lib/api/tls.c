/* SPDX-License-Identifier: BSD-2-Clause */
/* The thread pointer, and thread-local variables. */
#include "space/tls.h"

#include "api/ifunc_choices.h"
#include "api/object_query.h"

EXPORT int proc_get_thread_pointer(struct proc_handle *handle, pid_t tid, uint64_t *addr)
{
	int error = addr != NULL ? need_memory(handle) : fail_null();
	if (error != 0)
		return api_result(error);
	SCOPED_VIEW(view, handle->space);
	return api_result(tls_thread_pointer(&view, tid, addr));
}

EXPORT int proc_set_thread_pointer(struct proc_handle *handle, pid_t tid, uint64_t addr)
{
	int error = need_control(handle);
	if (error != 0)
		return api_result(error);

	SCOPED_VIEW(view, handle->space);
	const struct regset_access access = handle_regsets(handle, tid);
	const struct tls_abi *abi;
	error = tls_abi_of(&view, &abi);
	return api_result(error != 0 ? error : abi->set_pointer(&access, addr));
}

EXPORT int proc_tls_addr(struct proc_handle *handle, pid_t tid, const struct proc_object *object,
			 uint64_t offset, uint64_t *addr)
{
	int error = object != NULL && addr != NULL ? need_memory(handle) : fail_null();
	if (error != 0)
		return api_result(error);
	SCOPED_VIEW(view, handle->space);
	return api_result(tls_addr(&view, tid, module_from_proc_object(object), offset, addr));
}

EXPORT int proc_name2tls(struct proc_handle *handle, pid_t tid, const char *object,
			 const char *name, GElf_Sym *sym)
{
	int error =
		object != NULL && name != NULL && sym != NULL ? need_memory(handle) : fail_null();
	if (error != 0)
		return api_result(error);

	SCOPED_VIEW(view, handle->space);
	struct definition found;
	if (api_find_definition(&view, PLAIN_QUERY(object), name, &found) != 0)
		return -1;
	GElf_Sym variable = found.symbol.elf;
	if (GELF_ST_TYPE(variable.st_info) != STT_TLS)
		return api_result(fail(EINVAL, "%s in %s is not thread-local", name,
				       found.module->info.path));
	error = tls_addr(&view, tid, found.module, variable.st_value, &variable.st_value);
	if (error == 0)
		*sym = variable;
	return api_result(error);
}

EXPORT const struct proc_object *proc_link_map_object(struct proc_handle *handle,
						      uint64_t link_map_addr)
{
	int error = need_memory(handle);
	if (error != 0)
		return api_null(error);

	SCOPED_VIEW(view, handle->space);
	struct module *module;
	error = tls_module_of_link(&view, link_map_addr, &module);
	return error != 0 ? api_null(error) : module_to_proc_object(module);
}
