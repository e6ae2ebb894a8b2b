/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/site.h"

#include "base/error.h"
#include "elf/offsets.h"
#include "object/plt.h"
#include "probe/returns.h"
#include "symbols/demangle.h"

void site_maker_deinit(struct site_maker *maker)
{
	free(maker->demangled);
}

/* A separate debug file gets no path, since it has no code for the kernel to probe. */
static int enter_module(struct site_maker *maker, const struct module *module)
{
	int error = offsets_is_debug_only(object_image(module->object))
			    ? -ENOENT
			    : space_file_path(maker->space, module, maker->path);
	if (error_is_shortage(error))
		return error;
	if (error < 0)
		maker->path[0] = '\0';
	maker->module = module;
	maker->is_go = image_is_go(object_image(module->object));
	return 0;
}

static int demangle_site(struct site_maker *maker, const struct candidate *candidate,
			 struct proc_site *site)
{
	if (candidate->kind == PROC_SITE_USDT || !demangle_applies(site->name))
		return 0;
	if (candidate->kind == PROC_SITE_PLT) {
		const struct plt_stub *stub;
		int error = plt_stub_at(candidate->module->object, candidate->symbol.elf.st_value,
					&stub);
		if (error == 0)
			site->demangled = stub->demangled;
		return error_is_shortage(error) ? error : 0;
	}

	free(TAKE(maker->demangled));
	int error = demangle(site->name, DEMANGLE_FULL, &maker->demangled);
	if (maker->demangled != NULL)
		site->demangled = maker->demangled;
	return error;
}

static uint64_t file_offset_of(const struct module *module, uint64_t vaddr, uint64_t otherwise)
{
	uint64_t file_offset;
	return offsets_from_vaddr(object_image(module->object), vaddr, &file_offset) ? file_offset
										     : otherwise;
}

/* Clients write to semaphores, so one that a note places outside writable data is ignored. */
static bool is_writable(const struct module *module, uint64_t vaddr)
{
	VECTOR_FOR(segment, &object_image(module->object)->segments)
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) != 0 &&
		    fits(vaddr - segment->p_vaddr, sizeof(uint16_t), segment->p_memsz))
			return true;
	return false;
}

static void describe_note(const struct candidate *candidate, struct proc_site *site)
{
	uint64_t vaddr = candidate->note->semaphore_vaddr;
	site->provider = candidate->note->provider;
	site->args = candidate->note->args;
	if (vaddr != 0 && is_writable(candidate->module, vaddr)) {
		site->semaphore_addr = vaddr + candidate->module->info.bias;
		site->semaphore_file_offset = file_offset_of(candidate->module, vaddr, 0);
	}
}

int site_make(struct site_maker *maker, const struct candidate *candidate, struct proc_site *site)
{
	int error = candidate->module != maker->module ? enter_module(maker, candidate->module) : 0;
	if (error < 0)
		return error;

	uint64_t vaddr = candidate->symbol.elf.st_value;
	bool placed = candidate->kind != PROC_SITE_UNRESOLVED;
	*site = (struct proc_site){
		.object = module_to_proc_object(candidate->module),
		.path = maker->path[0] != '\0' ? maker->path : NULL,
		.name = candidate->symbol.name,
		.demangled = candidate->symbol.name,
		.version = candidate->version,
		.addr = placed ? vaddr + candidate->module->info.bias : PROC_UNKNOWN,
		.file_offset = placed ? file_offset_of(candidate->module, vaddr, PROC_UNKNOWN)
				      : PROC_UNKNOWN,
		.kind = candidate->kind,
		.is_return = maker->is_return,
		.resolver_addr = placed ? 0 : vaddr + candidate->module->info.bias,
		.presumed_addr = placed ? 0 : candidate->presumed_addr,
		.offset = candidate->offset,
		.file = candidate->file,
		.line = candidate->line,
	};
	if (candidate->note != NULL)
		describe_note(candidate, site);
	error = demangle_site(maker, candidate, site);
	return error < 0 ? error : why_no_return(candidate, maker->is_go, &site->no_return);
}
