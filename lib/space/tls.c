/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/tls.h"

#include <inttypes.h>

#include "base/error.h"
#include "space/r_debug.h"
#include "target/link_map.h"
#include "target/loader_tls.h"

int tls_abi_of(const struct view *view, const struct tls_abi **abi)
{
	const struct arch *arch = view->layout->arch;
	*abi = arch != NULL ? arch->tls : NULL;
	return *abi != NULL
		       ? 0
		       : fail(ENOTSUP, "the thread pointer of %s is not known", arch_label(arch));
}

static ssize_t get_regset(const struct regset_access *access, unsigned type, void *buffer,
			  size_t size)
{
	return target_get_regset(access->owner, access->tid, type, buffer, size);
}

int tls_thread_pointer(const struct view *view, pid_t tid, uint64_t *pointer)
{
	const struct regset_access access = { .get = get_regset,
					      .owner = space_target(view->space),
					      .tid = tid };
	const struct tls_abi *abi;
	int error = tls_abi_of(view, &abi);
	return error != 0 ? error : abi->get_pointer(&access, pointer);
}

static struct memory memory_of(const struct view *view)
{
	return target_memory(space_target(view->space), view->layout->word_size);
}

static void links_deinit(link_vector *links)
{
	free(links->items);
}

/* A link map that is damaged further on still has the links before the damage. */
static int read_links(const struct view *view, link_vector *links)
{
	struct memory memory = memory_of(view);
	uint64_t r_debug_addr =
		r_debug_of_layout(view->layout, &memory) ?: r_debug_of_static_program(view->layout);
	int error = link_map_read_as_is(&memory, r_debug_addr, links);
	return error_is_shortage(error) ? error : 0;
}

static bool is_link_of(const struct link *link, const struct module *module)
{
	return link->bias == module->info.bias && module_covers(module, link->dynamic_addr);
}

static int find_link(const struct view *view, const struct module *module, uint64_t *link_addr)
{
	CLEANUP(links_deinit) link_vector links = { 0 };
	int error = read_links(view, &links);
	VECTOR_FOR(link, &links) {
		*link_addr = link->addr;
		if (is_link_of(link, module))
			return 0;
	}
	return error != 0 ? error : fail(ENOEXEC, "the loader does not list %s", module->info.path);
}

int tls_module_of_link(struct view *view, uint64_t link_addr, struct module **module)
{
	*module = layout_program(view->layout);
	if (link_addr == 0)
		return *module != NULL ? 0 : fail(ENOENT, "the program is not known");

	CLEANUP(links_deinit) link_vector links = { 0 };
	int error = read_links(view, &links);
	VECTOR_FOR(link, &links) {
		if (error != 0 || link->addr != link_addr)
			continue;

		/* The first is the program's, which need have no dynamic section. */
		if (link == links.items && *module != NULL)
			return 0;
		error = view_module_at(view, link->dynamic_addr, module);
		if (error == 0 && is_link_of(link, *module))
			return 0;
	}
	return error_is_shortage(error)
		       ? error
		       : fail(ENOENT, "no object has its link map at %#" PRIx64, link_addr);
}

/* Tells the loaders apart by their symbols. `*globals` is for glibc_tls_block(), and empty for
 * musl. */
static int identify_loader(const struct module *loader, struct addr_range *globals)
{
	static const char *const glibc_names[] = { "_rtld_global", "_dl_tls_dtv_slotinfo_list" };
	if (loader == NULL || loader->object == NULL)
		return fail(ENOEXEC, "the loader's symbols cannot be read");

	struct symbol symbol;
	int error = -ENOENT;
	for (size_t i = 0; error == -ENOENT && i < ARRAY_LEN(glibc_names); i++)
		error = object_symbol_named(loader->object, glibc_names[i], &symbol);
	if (error == 0) {
		uint64_t addr = module_symbol_addr(loader, &symbol);
		*globals = (struct addr_range){ addr, addr + MAX(symbol.elf.st_size, 1) };
	} else if (error == -ENOENT) {
		*globals = (struct addr_range){ 0 };
		error = object_symbol_named(loader->object, "_dl_debug_addr", &symbol);
	}
	return error == -ENOENT ? fail(ENOTSUP, "%s has no symbols of the loader of glibc or musl",
				       loader->info.path)
				: error;
}

static int library_block(const struct view *view, const struct module *module,
			 struct tls_query *query, uint64_t *block)
{
	struct addr_range globals;
	int error = identify_loader(layout_module_at(view->layout, view->layout->loader_addr),
				    &globals);
	if (error == 0)
		error = find_link(view, module, &query->link_addr);
	if (error != 0)
		return error;
	return globals.start != globals.end ? glibc_tls_block(query, globals, block)
					    : musl_tls_block(query, block);
}

static int find_segment(const struct view *view, const struct module *module, uint64_t offset,
			const GElf_Phdr **segment)
{
	const char *path = module->info.path;
	if (layout_module_at(view->layout, module->info.addr) != module)
		return fail(ENOENT, "%s is not loaded in this handle", path);
	if (module->object == NULL)
		return fail(ENOEXEC, "%s cannot be read: %s", path, module->info.problem);

	*segment = image_segment_of_type(object_image(module->object), PT_TLS);
	if (*segment == NULL || (*segment)->p_memsz == 0)
		return fail(EINVAL, "%s has no thread-local storage", path);
	if (!powerof2((*segment)->p_align))
		return fail(ENOEXEC, "the TLS segment of %s is damaged", path);
	if (offset > (*segment)->p_memsz)
		return fail(EINVAL, "%s has only %#" PRIx64 " bytes of thread-local storage", path,
			    (*segment)->p_memsz);
	return 0;
}

/* The linker has placed the program's block, whatever the C library is. */
static uint64_t program_block(const struct tls_abi *abi, const GElf_Phdr *segment,
			      uint64_t thread_pointer)
{
	uint64_t offset =
		abi->program_offset(segment->p_vaddr, segment->p_memsz, MAX(segment->p_align, 1));
	return abi->static_block(thread_pointer, offset);
}

int tls_offset_from_pointer(const struct view *view, const struct module *module, uint64_t offset,
			    uint64_t *from_pointer)
{
	if (!module_is_program(module))
		return fail(ENOTSUP, "only the loader knows where the variables of %s lie",
			    module->info.path);
	const struct tls_abi *abi;
	const GElf_Phdr *segment;
	int error = tls_abi_of(view, &abi);
	if (error == 0)
		error = find_segment(view, module, offset, &segment);
	if (error == 0)
		*from_pointer = program_block(abi, segment, 0) + offset;
	return error;
}

int tls_addr(const struct view *view, pid_t tid, const struct module *module, uint64_t offset,
	     uint64_t *addr)
{
	struct tls_query query = { .memory = memory_of(view),
				   .bias = module->info.bias,
				   .name = module->info.path };
	int error = find_segment(view, module, offset, &query.segment);
	if (error == 0)
		error = tls_thread_pointer(view, tid, &query.thread_pointer);
	if (error != 0)
		return error;
	if (query.thread_pointer == 0)
		return fail(ENXIO, "the thread has no thread-local storage yet");

	query.abi = view->layout->arch->tls;
	uint64_t block;
	if (module_is_program(module))
		block = program_block(query.abi, query.segment, query.thread_pointer);
	else
		error = library_block(view, module, &query, &block);
	if (error == 0)
		*addr = block + offset;
	return error;
}
