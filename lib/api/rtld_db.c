/* SPDX-License-Identifier: BSD-2-Clause */
/* rtld_db.h. An agent has no state of its own: its handle follows the loader in any case. */
#include <inttypes.h>

#include "api/api.h"
#include "base/log.h"
#include "base/text.h"
#include "control/client/control.h"
#include "object/plt.h"
#include "space/loader.h"

/* Turns a negative errno into errno and `failure`. */
static rd_err_e rd_result(int error, rd_err_e failure)
{
	return api_result(error) < 0 ? failure : RD_OK;
}

EXPORT rd_err_e rd_init(int version)
{
	if (version == RD_VERSION)
		return RD_OK;
	return rd_result(fail(ENOTSUP, "rtld_db has no version %d", version), RD_NOCAPAB);
}

EXPORT rd_agent_t *proc_rdagent(struct proc_handle *handle)
{
	return handle != NULL ? &handle->agent : api_null(fail_null());
}

EXPORT rd_agent_t *rd_new(struct proc_handle *handle)
{
	if (handle == NULL)
		return api_null(fail_null());
	rd_agent_t *agent = malloc(sizeof(*agent));
	if (agent == NULL)
		return api_null(fail_memory());
	*agent = (rd_agent_t){ .handle = handle, .on_heap = true };
	return agent;
}

EXPORT void rd_delete(rd_agent_t *agent)
{
	if (agent != NULL && agent->on_heap)
		free(agent);
}

/* The tables of a target that is gone are as current as they can be. */
static int refresh(const rd_agent_t *agent)
{
	int error = space_refresh(agent->handle->space);
	return error == -ESRCH ? 0 : error;
}

EXPORT rd_err_e rd_reset(rd_agent_t *agent)
{
	return rd_result(agent != NULL ? refresh(agent) : fail_null(), RD_ERR);
}

EXPORT const char *rd_errstr(rd_err_e error)
{
	static const char *const texts[] = {
		[RD_OK] = "no error",
		[RD_ERR] = "the call failed",
		[RD_DBERR] = "the target could not be read",
		[RD_NOCAPAB] = "not supported",
		[RD_NODYNAM] = "the program has no run-time loader",
		[RD_NOBASE] = "the program's address is not known",
		[RD_NOMAPS] = "the mappings are not available",
	};
	return (unsigned)error < ARRAY_LEN(texts) ? texts[error] : "unknown error";
}

/* Turning off a log that this call never turned on would silence proc_set_log()'s. */
EXPORT void rd_log(int on)
{
	static atomic_bool is_on;
	if (atomic_exchange(&is_on, on != 0) || on != 0)
		log_set_sink(on != 0 ? log_to_stderr : NULL, NULL);
}

/* Linux loaders call their hook whether or not anyone listens. */
EXPORT rd_err_e rd_event_enable(rd_agent_t *agent, int on)
{
	(void)on;
	return rd_result(agent != NULL ? 0 : fail_null(), RD_ERR);
}

static rd_err_e find_event(struct space *space, rd_event_e event, uint64_t *addr)
{
	if (event == RD_PREINIT || event == RD_DLACTIVITY) {
		int error = loader_hook(space, addr);
		return rd_result(error, error == -ENOENT ? RD_NODYNAM : RD_ERR);
	}
	if (event != RD_POSTINIT)
		return rd_result(fail(EINVAL, "%d is not an event", (int)event), RD_ERR);

	SCOPED_VIEW(view, space);
	*addr = view.layout->entry_addr;
	return *addr != 0 ? RD_OK : rd_result(fail(ENOENT, "there is no entry point"), RD_NOBASE);
}

EXPORT rd_err_e rd_event_addr(rd_agent_t *agent, rd_event_e event, rd_notify_t *notify)
{
	int error = agent == NULL || notify == NULL ? fail_null() : need_process(agent->handle);
	if (error < 0)
		return rd_result(error, RD_ERR);

	uint64_t addr = 0;
	rd_err_e result = find_event(agent->handle->space, event, &addr);
	if (result == RD_OK)
		*notify = (rd_notify_t){ .type = RD_NOTIFY_BPT, .u.bptaddr = addr };
	return result;
}

EXPORT rd_err_e rd_event_getmsg(rd_agent_t *agent, rd_event_msg_t *message)
{
	int error = agent == NULL || message == NULL ? fail_null() : need_control(agent->handle);
	if (error == 0)
		error = control_loader_event(agent->handle->control, message);
	return rd_result(error, RD_ERR);
}

static void describe(const struct layout *layout, const struct mapping *mapping,
		     rd_loadobj_t *object)
{
	prmap_t map;
	prmap_describe(layout, mapping, &map);

	*object = (rd_loadobj_t){
		.rdl_saddr = mapping->start,
		.rdl_eaddr = mapping->end,
		.rdl_offset = (uint32_t)map.pr_offset,
		.rdl_prot = (uint8_t)(((mapping->flags & MA_READ) != 0 ? RD_RDL_R : 0) |
				      ((mapping->flags & MA_WRITE) != 0 ? RD_RDL_W : 0) |
				      ((mapping->flags & MA_EXEC) != 0 ? RD_RDL_X : 0)),
		.rdl_type = mapping->inode != 0 ? RDL_TYPE_VNODE : RDL_TYPE_DEF,
	};
	if (mapping->inode != 0)
		text_copy((char *)object->rdl_path, sizeof(object->rdl_path), map.pr_mapname);
}

EXPORT rd_err_e rd_loadobj_iter(rd_agent_t *agent, rl_iter_f *visit, void *arg)
{
	int error = agent == NULL || visit == NULL ? fail_null() : refresh(agent);
	if (error < 0)
		return rd_result(error, RD_ERR);

	SCOPED_VIEW(view, agent->handle->space);
	VECTOR_FOR(mapping, &view.layout->mappings) {
		rd_loadobj_t object;
		describe(view.layout, mapping, &object);
		if (visit(&object, arg) != 0)
			return rd_result(fail(ECANCELED, "the callback ended the walk"), RD_ERR);
	}
	return RD_OK;
}

EXPORT rd_err_e rd_objpad_enable(rd_agent_t *agent, size_t padding)
{
	(void)padding;
	if (agent == NULL)
		return rd_result(fail_null(), RD_ERR);
	return rd_result(fail(ENOTSUP, "no Linux loader pads objects"), RD_NOCAPAB);
}

/*
 * Until the loader binds a lazy slot, it leads back into its own object's PLT; and before the
 * loader has relocated the object, it holds what the file does, which is no run-time address.
 */
static bool is_bound(struct view *view, const struct module *module, const struct plt_stub *stub,
		     uint64_t target)
{
	const struct image *image = object_image(module->object);
	uint64_t stored = 0;
	image_read_vaddr(image, stub->slot_vaddr, &stored, image_word_size(image));
	struct module *owner;
	return target != stored && target != stored + module->info.bias &&
	       view_memory_at(view, target, &owner) == 0;
}

static int resolve_stub(struct space *space, uint64_t pc, rd_plt_info_t *info)
{
	SCOPED_VIEW(view, space);
	struct module *module = NULL;
	const struct plt_stub *stub = NULL;
	int error = view_module_at(&view, pc, &module);
	if (error == 0)
		error = module->object != NULL
				? plt_stub_at(module->object, pc - module->info.bias, &stub)
				: -ENOENT;
	if (error != 0)
		return error != -ENOENT ? error
					: fail(ENOENT, "%#" PRIx64 " is not in a PLT stub", pc);

	uint64_t target = 0;
	ssize_t got = target_read(space_target(space), stub->slot_vaddr + module->info.bias,
				  &target, view.layout->word_size);
	if (got < 0)
		return (int)got;
	if (is_bound(&view, module, stub, target))
		*info = (rd_plt_info_t){ .pi_skip_method = RD_RESOLVE_TARGET,
					 .pi_target = target,
					 .pi_baddr = target,
					 .pi_flags = RD_FLG_PI_PLTBOUND };
	else
		*info = (rd_plt_info_t){ .pi_skip_method = RD_RESOLVE_STEP, .pi_nstep = 1 };
	return 0;
}

EXPORT rd_err_e rd_plt_resolution(rd_agent_t *agent, uintptr_t pc, struct proc *thread,
				  uintptr_t plt_base, rd_plt_info_t *info)
{
	(void)thread;
	(void)plt_base;
	int error = agent == NULL || info == NULL ? fail_null() : need_process(agent->handle);
	return rd_result(error < 0 ? error : resolve_stub(agent->handle->space, pc, info), RD_ERR);
}
