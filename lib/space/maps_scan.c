/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/maps_scan.h"

#include "base/error.h"
#include "base/log.h"
#include "space/generated/jitdump.h"
#include "space/listed_files.h"
#include "space/r_debug.h"
#include "target/link_map.h"

struct maps_scan {
	struct snapshot *snapshot;
	struct module_matcher matcher;
	struct layout *layout;
	pid_t pid;
	struct module *loader; /* that the kernel loaded beside the program, or NULL */
	link_vector links;
	bool past_loader;    /* later links may be from dlopen() */
	module_vector order; /* as far as it is known; a module may come twice */
};

static void scan_deinit(struct maps_scan *scan)
{
	module_matcher_deinit(&scan->matcher);
	snapshot_destroy(scan->snapshot);
	layout_release(scan->layout);
	free(scan->links.items);
	free(scan->order.items);
}

static void take_auxv(struct layout *layout, const struct auxv *auxv)
{
	layout->auxv = *auxv;
	layout->word_size = auxv->word_size;
	layout->entry_addr = auxv->entry_addr;
	layout->loader_addr = auxv->loader_bias != 0 ? auxv->loader_bias : auxv->entry_addr;
}

/*
 * Returns the file mapping at `addr`, or NULL. Some programs move their text to anonymous huge
 * pages; then the next mapping is the rest of their file.
 */
static const struct mapping *file_mapping_from(const struct layout *layout, uint64_t addr)
{
	const struct mapping *mapping = layout_mapping_at(layout, addr);
	if (mapping == NULL)
		return NULL;
	const struct mapping *end = layout->mappings.items + layout->mappings.count;
	if (mapping->inode == 0 && (mapping->flags & MA_EXEC))
		mapping++;
	return mapping < end && mapping->inode != 0 ? mapping : NULL;
}

static int match_at(struct maps_scan *scan, const struct mapping *mapping,
		    const struct module_hint *hint, struct module **module)
{
	*module = NULL;
	return mapping != NULL ? module_match(&scan->matcher, mapping, hint, module) : 0;
}

static int match_what_the_kernel_loaded(struct maps_scan *scan, struct module **started)
{
	const struct auxv *auxv = &scan->snapshot->auxv;
	const struct layout *layout = scan->layout;
	const struct mapping *program = file_mapping_from(layout, auxv->headers_addr);
	if (program == NULL)
		program = file_mapping_from(layout, auxv->entry_addr);

	struct module_hint hint = { BY_ENTRY, auxv->entry_addr, auxv->name_addr,
				    .flags = PROC_OBJECT_PROGRAM };
	if (scan->snapshot->program_code != NULL) {
		program = scan->snapshot->program_code;
		hint.kind = BY_MAPS;
	}
	int error = match_at(scan, program, &hint, started);
	if (error == 0 && module_is_program(*started))
		error = VECTOR_PUSH(&scan->order, *started);

	hint = (struct module_hint){ BY_BIAS, auxv->loader_bias,
				     .name_addr = module_segment_addr(*started, PT_INTERP) };
	if (error == 0 && auxv->loader_bias != 0)
		error = match_at(scan, file_mapping_from(layout, auxv->loader_bias), &hint,
				 &scan->loader);

	/* A process can move its vDSO, and the auxiliary vector does not follow. */
	struct module *module;
	VECTOR_FOR(mapping, &layout->mappings) {
		if (error == 0 && mapping_is_vdso(mapping))
			error = match_at(scan, mapping, &(struct module_hint){ .kind = BY_VDSO },
					 &module);
	}
	return error;
}

static int match_link(struct maps_scan *scan, const struct link *link, unsigned flags)
{
	struct module_hint hint = { BY_BIAS,	link->bias, link->name_addr,
				    link->lmid, flags,	    scan->past_loader };
	const struct mapping *mapping = layout_mapping_at(scan->layout, link->dynamic_addr);
	if (mapping != NULL && mapping->inode == 0 && !mapping_is_vdso(mapping))
		mapping = NULL;

	struct module *module;
	int error = match_at(scan, mapping, &hint, &module);
	if (error < 0)
		return error;
	if (module != NULL) {
		scan->past_loader |= module_covers(module, scan->layout->loader_addr);
		return VECTOR_PUSH(&scan->order, module);
	}

	/*
	 * A link that has no mapping was loaded after the mappings were read. A static program's
	 * link has no dynamic section to look for.
	 */
	scan->layout->loader_busy |= link->dynamic_addr != 0;
	return 0;
}

static int match_what_the_loader_lists(struct maps_scan *scan, const struct module *started)
{
	struct layout *layout = scan->layout;
	const struct memory *memory = &scan->snapshot->memory;
	layout->r_debug_addr =
		r_debug_find(started, scan->loader != NULL ? scan->loader : started, memory);
	int error = link_map_read(memory, layout->r_debug_addr, &scan->links);
	if (error == -ENOENT) {
		layout->loader_busy =
			started == NULL || module_segment_addr(started, PT_DYNAMIC) != 0;
		return 0;
	}
	if (error == -EAGAIN || error == -ENOEXEC) {
		log_line("process %d: %s; going by its maps", scan->pid, error_message());
		layout->loader_busy = true;
		return 0;
	}
	for (size_t i = 0; error == 0 && i < scan->links.count; i++) {
		unsigned flags = i == 0 && !module_is_program(started) ? PROC_OBJECT_PROGRAM : 0;
		error = match_link(scan, &scan->links.items[i], flags);
	}
	return error;
}

/*
 * While the link map is changing or damaged, objects that are still mapped keep the order and
 * namespace that they had in the previous layout.
 */
static int match_as_before(struct maps_scan *scan, const struct layout *previous)
{
	if (!scan->layout->loader_busy || previous == NULL ||
	    previous->auxv.hash != scan->layout->auxv.hash)
		return 0;

	VECTOR_FOR(old, &previous->modules) {
		const struct proc_object *info = &(*old)->info;
		const struct mapping *mapping = layout_mapping_at(scan->layout, info->addr);
		if (mapping == NULL || mapping->start != info->addr ||
		    !mapping_same_file(mapping, &(*old)->lowest))
			continue;

		struct module *module;
		struct module_hint hint = { BY_BIAS, info->bias, .lmid = info->lmid,
					    .flags = info->flags & PROC_OBJECT_PROGRAM };
		int error = match_at(scan, mapping, &hint, &module);
		if (error == 0 && module != NULL)
			error = VECTOR_PUSH(&scan->order, module);
		if (error < 0)
			return error;
	}
	return 0;
}

static int match_the_rest(struct maps_scan *scan)
{
	const struct mapping *refused = NULL;
	VECTOR_FOR(mapping, &scan->layout->mappings) {
		if (mapping->inode == 0 ||
		    (mapping->flags & (MA_EXEC | MA_COW)) != (MA_EXEC | MA_COW) ||
		    jitdump_writer(mapping) > 0)
			continue;

		/*
		 * A JIT can map one file thousands of times. Once a mapping of it has proved to be
		 * no object, skip the higher offsets that follow.
		 */
		if (refused != NULL && mapping_same_file(mapping, refused) &&
		    mapping->file_offset > refused->file_offset && refused->file_offset != 0)
			continue;

		struct module *module;
		int error =
			match_at(scan, mapping, &(struct module_hint){ .kind = BY_MAPS }, &module);
		if (error < 0)
			return error;
		refused = module == NULL ? mapping : NULL;
	}
	return 0;
}

/* Puts the modules in the order that was gathered, and then any others in the order found. */
static int apply_order(struct maps_scan *scan)
{
	struct layout *layout = scan->layout;
	VECTOR_FOR(module, &layout->modules) {
		(*module)->unordered = true;
		if (VECTOR_PUSH(&scan->order, *module) < 0)
			return -ENOMEM;
	}
	size_t count = 0;
	VECTOR_FOR(module, &scan->order) {
		if ((*module)->unordered)
			layout->modules.items[count++] = *module;
		(*module)->unordered = false;
	}
	return layout_index(layout);
}

static int find_modules(struct maps_scan *scan, const struct settings *settings,
			module_vector *known, const struct layout *previous)
{
	take_auxv(scan->layout, &scan->snapshot->auxv);
	struct module *started;
	int error =
		module_matcher_init(&scan->matcher, scan->snapshot, settings, scan->layout, known);
	if (error == 0)
		error = match_what_the_kernel_loaded(scan, &started);
	if (error == 0)
		error = match_what_the_loader_lists(scan, started);
	if (error == 0)
		error = match_as_before(scan, previous);
	if (error == 0)
		error = match_the_rest(scan);
	return error != 0 ? error : apply_order(scan);
}

/* The header may come from the target's memory, so it must agree with what else is known. */
static void take_arch_from_program(struct layout *layout)
{
	const struct module *program = layout_program(layout);
	if (program == NULL || program->object == NULL)
		return;
	const struct arch *arch = image_arch(object_image(program->object));
	if (arch_runs_on_host(arch) &&
	    (layout->word_size == 0 || layout->word_size == arch->word_size))
		layout->arch = arch;
}

static bool have_same_modules(const struct layout *a, const struct layout *b)
{
	if (a->modules.count != b->modules.count)
		return false;
	for (size_t i = 0; i < a->modules.count; i++) {
		if (a->modules.items[i] != b->modules.items[i])
			return false;
	}
	return true;
}

int maps_scan_run(struct target *target, const struct settings *settings, module_vector *known,
		  const struct layout *previous, struct layout **layout)
{
	CLEANUP(scan_deinit) struct maps_scan scan = { .pid = target->pid };
	int error = layout_create(&scan.layout);
	if (error == 0)
		error = target_open_snapshot(target, &scan.layout->mappings, &scan.snapshot);
	if (error != 0)
		return error;

	scan.layout->arch = scan.snapshot->arch;
	error = scan.snapshot->listed_count > 0
			? listed_files_add(scan.snapshot, known, scan.layout)
			: find_modules(&scan, settings, known, previous);
	if (error < 0)
		return error;
	if (scan.snapshot->arch_is_guess)
		take_arch_from_program(scan.layout);

	bool changed = previous != NULL && !have_same_modules(scan.layout, previous);
	error = snapshot_finish(scan.snapshot, changed, &scan.layout->checks);
	if (error == 0)
		*layout = TAKE(scan.layout);
	return error;
}
