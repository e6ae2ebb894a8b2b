/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/maps_scan.h"

#include <fcntl.h>
#include <string.h>

#include "base/error.h"
#include "base/io.h"
#include "base/log.h"
#include "space/link_map.h"
#include "space/load_bias.h"
#include "target/auxv.h"
#include "target/live/maps.h"
#include "target/live/status.h"

struct survey {
	struct locator locator;
	struct claims claims;
	struct layout *layout;
	int maps;
	struct auxv auxv;
	const struct mapping *program_code; /* if there is no vector to tell; or NULL */
	struct module *loader;		    /* that the kernel loaded beside the program, or NULL */
	link_vector links;
	bool past_loader;    /* in `links`; dlopen() adds only after it */
	module_vector order; /* as far as it is known; a module may come twice */
};

static void survey_deinit(struct survey *survey)
{
	claims_deinit(&survey->claims);
	locator_deinit(&survey->locator);
	layout_destroy(survey->layout);
	cleanup_close(&survey->maps);
	free(survey->links.items);
	free(survey->order.items);
}

/*
 * Makes up for a vector that is not the kernel's own copy. There may be none. And `ld.so PROGRAM`
 * rewrites the one on the stack to describe the program, except for AT_BASE: the loader is then
 * what the kernel took for the program's code.
 */
static void complete_auxv(struct survey *survey)
{
	struct auxv *auxv = &survey->auxv;
	char line[STAT_LINE_SIZE];
	process_read_file(survey->locator.folder, "stat", line, sizeof(line));
	uint64_t start = stat_number(line, STAT_START_CODE);
	const struct mapping *code = layout_mapping_at(survey->layout, start);
	if (code == NULL || auxv->entry_addr - start < stat_number(line, STAT_END_CODE) - start)
		return;

	const struct mapping *header = load_bias_header(survey->layout, code);
	if (auxv->entry_addr != 0) {
		auxv->loader_bias = header != NULL ? header->start : 0;
	} else {
		auxv->word_size = stat_word_size(line);
		survey->program_code = code->inode != 0 ? code : NULL;
	}
}

static int read_kernel_facts(struct survey *survey)
{
	struct locator *locator = &survey->locator;
	struct layout *layout = survey->layout;
	struct auxv *auxv = &survey->auxv;
	survey->maps = openat(locator->folder, "maps", O_RDONLY | O_CLOEXEC);
	if (survey->maps < 0)
		return fail_errno("cannot read the maps of process %d", locator->tid);

	unsigned char bytes[AUXV_MAX_SIZE];
	ssize_t size = auxv_read(locator->folder, &locator->memory, bytes);
	int error = size < 0 ? (int)size : maps_read(survey->maps, layout);
	if (error < 0)
		return error;
	auxv_parse(bytes, (size_t)size, auxv);
	if (auxv->entry_addr == 0 || (locator->memory.tid != 0 && auxv->loader_bias == 0))
		complete_auxv(survey);

	layout->word_size = locator->memory.word_size = auxv->word_size;
	layout->entry_addr = auxv->entry_addr;
	layout->auxv = *auxv;
	layout->loader_addr = auxv->loader_bias != 0 ? auxv->loader_bias : auxv->entry_addr;
	return 0;
}

/* Text that was moved to anonymous huge pages is followed by the rest of its file. */
static const struct mapping *file_mapping_from(const struct layout *layout, uint64_t addr)
{
	const struct mapping *mapping = layout_mapping_at(layout, addr);
	const struct mapping *end = layout->mappings.items + layout->mappings.count;
	if (mapping != NULL && mapping->inode == 0 && (mapping->flags & MA_EXEC))
		mapping++;
	return mapping != NULL && mapping < end && mapping->inode != 0 ? mapping : NULL;
}

static int claim_at(struct survey *survey, const struct mapping *mapping, const struct claim *claim,
		    struct module **module)
{
	*module = NULL;
	return mapping != NULL ? claim_mapping(&survey->claims, mapping, claim, module) : 0;
}

static uint64_t segment_addr(const struct module *module, uint32_t type)
{
	const GElf_Phdr *segment =
		module != NULL && module->object != NULL
			? image_segment_of_type(object_image(module->object), type)
			: NULL;
	return segment != NULL ? module->info.bias + segment->p_vaddr : 0;
}

/* `ld.so PROGRAM` starts the loader as the program. Only the link map then names the real one. */
static bool is_program(const struct module *started)
{
	return started != NULL && (started->info.flags & PROC_OBJECT_PROGRAM);
}

static int claim_what_the_kernel_loaded(struct survey *survey, struct module **started)
{
	const struct auxv *auxv = &survey->auxv;
	const struct layout *layout = survey->layout;
	const struct mapping *program = file_mapping_from(layout, auxv->headers_addr);
	if (program == NULL)
		program = file_mapping_from(layout, auxv->entry_addr);

	struct claim claim = { BY_ENTRY, auxv->entry_addr, auxv->name_addr,
			       .flags = PROC_OBJECT_PROGRAM };
	if (survey->program_code != NULL) {
		program = survey->program_code;
		claim.kind = BY_MAPS;
	}
	int error = claim_at(survey, program, &claim, started);
	if (error == 0 && is_program(*started))
		error = VECTOR_PUSH(&survey->order, *started);

	claim = (struct claim){ BY_BIAS, auxv->loader_bias,
				.name_addr = segment_addr(*started, PT_INTERP) };
	if (error == 0 && auxv->loader_bias != 0)
		error = claim_at(survey, file_mapping_from(layout, auxv->loader_bias), &claim,
				 &survey->loader);

	/* A process can move its vDSO, and the auxiliary vector does not follow. */
	struct module *module;
	VECTOR_FOR(mapping, &layout->mappings) {
		if (error == 0 && mapping->inode == 0 && strcmp(mapping->path, "[vdso]") == 0)
			error = claim_at(survey, mapping, &(struct claim){ .kind = BY_VDSO },
					 &module);
	}
	return error;
}

static uint64_t symbol_addr(const struct module *module, const char *name)
{
	struct symbol symbol;
	if (object_symbol_named(module->object, name, &symbol) < 0)
		return 0;
	return module_symbol_addr(module, &symbol);
}

static uint64_t r_debug_by_dynamic_entry(const struct module *started, const struct memory *memory)
{
	uint64_t entry_addr = segment_addr(started, PT_DYNAMIC);
	uint64_t addr = 0;
	VECTOR_FOR(entry, &object_image(started->object)->dynamic) {
		if (entry->d_tag == DT_DEBUG)
			return memory_read_words(memory, entry_addr + memory->word_size, &addr, 1)
				       ? addr
				       : 0;
		entry_addr += 2 * memory->word_size;
	}
	return 0;
}

/* glibc's loader exports the structure, and musl's a pointer, which it has to relocate first. */
static uint64_t r_debug_by_symbol(const struct module *loader, const struct memory *memory)
{
	uint64_t addr;
	uint64_t pointer = symbol_addr(loader, "_dl_debug_addr");
	if (pointer == 0)
		return symbol_addr(loader, "_r_debug");
	return memory_read_words(memory, pointer, &addr, 1) && module_covers(loader, addr) ? addr
											   : 0;
}

/* The loader itself has no DT_DEBUG, and glibc fills the program's only after loading auditors. */
static uint64_t r_debug_of(const struct module *started, const struct module *loader,
			   const struct memory *memory)
{
	if (segment_addr(started, PT_DYNAMIC) == 0 || memory->fd < 0)
		return 0;
	uint64_t addr = r_debug_by_dynamic_entry(started, memory);
	if (addr != 0 || loader == NULL || loader->object == NULL ||
	    (loader == started && is_program(started)))
		return addr;
	return r_debug_by_symbol(loader, memory);
}

uint64_t survey_r_debug(const struct layout *layout, const struct memory *memory)
{
	if (layout->r_debug_addr != 0)
		return layout->r_debug_addr;
	return r_debug_of(layout_module_at(layout, layout->entry_addr),
			  layout_module_at(layout, layout->loader_addr), memory);
}

static int claim_link(struct survey *survey, const struct link *link, unsigned flags)
{
	struct claim claim = { BY_BIAS,	   link->bias, link->name_addr,
			       link->lmid, flags,      survey->past_loader };
	const struct mapping *mapping = layout_mapping_at(survey->layout, link->dynamic_addr);
	if (mapping != NULL && mapping->inode == 0 && strcmp(mapping->path, "[vdso]") != 0)
		mapping = NULL;

	struct module *module;
	int error = claim_at(survey, mapping, &claim, &module);
	if (error < 0)
		return error;
	if (module != NULL) {
		survey->past_loader |= module_covers(module, survey->layout->loader_addr);
		return VECTOR_PUSH(&survey->order, module);
	}

	/*
	 * It may have been loaded since we read the maps. A static program has no dynamic section.
	 */
	survey->layout->unsettled |= link->dynamic_addr != 0;
	return 0;
}

static int claim_what_the_loader_lists(struct survey *survey, const struct module *started)
{
	struct layout *layout = survey->layout;
	const struct memory *memory = &survey->locator.memory;
	layout->r_debug_addr =
		r_debug_of(started, survey->loader != NULL ? survey->loader : started, memory);
	int error = link_map_read(memory, layout->r_debug_addr, &survey->links);
	if (error == -ENOENT) {
		layout->unsettled = started == NULL || segment_addr(started, PT_DYNAMIC) != 0;
		return 0;
	}
	if (error == -EAGAIN || error == -ENOEXEC) {
		log_line("process %d: %s; going by its maps", survey->locator.tid, error_message());
		layout->unsettled = true;
		return 0;
	}
	for (size_t i = 0; error == 0 && i < survey->links.count; i++) {
		unsigned flags = i == 0 && !is_program(started) ? PROC_OBJECT_PROGRAM : 0;
		error = claim_link(survey, &survey->links.items[i], flags);
	}
	return error;
}

/* While the link map is of no use, what it said before still holds for whatever is still there. */
static int claim_as_before(struct survey *survey, const struct layout *previous)
{
	if (!survey->layout->unsettled || previous == NULL ||
	    previous->auxv.hash != survey->auxv.hash)
		return 0;

	VECTOR_FOR(old, &previous->modules) {
		const struct proc_object *info = &(*old)->info;
		const struct mapping *mapping = layout_mapping_at(survey->layout, info->addr);
		if (mapping == NULL || mapping->start != info->addr ||
		    !mapping_same_file(mapping, &(*old)->lowest))
			continue;

		struct module *module;
		struct claim claim = { BY_BIAS, info->bias, .lmid = info->lmid,
				       .flags = info->flags & PROC_OBJECT_PROGRAM };
		int error = claim_at(survey, mapping, &claim, &module);
		if (error == 0 && module != NULL)
			error = VECTOR_PUSH(&survey->order, module);
		if (error < 0)
			return error;
	}
	return 0;
}

static int claim_the_rest(struct survey *survey)
{
	const struct mapping *refused = NULL;
	VECTOR_FOR(mapping, &survey->layout->mappings) {
		if (mapping->inode == 0 ||
		    (mapping->flags & (MA_EXEC | MA_COW)) != (MA_EXEC | MA_COW))
			continue;

		/*
		 * A file of generated code can have thousands of mappings. One refusal does for a
		 * run.
		 */
		if (refused != NULL && mapping_same_file(mapping, refused) &&
		    mapping->file_offset > refused->file_offset && refused->file_offset != 0)
			continue;

		struct module *module;
		int error = claim_at(survey, mapping, &(struct claim){ .kind = BY_MAPS }, &module);
		if (error < 0)
			return error;
		refused = module == NULL ? mapping : NULL;
	}
	return 0;
}

/* Puts the modules in the order that was gathered, and then any others in the order found. */
static int apply_order(struct survey *survey)
{
	struct layout *layout = survey->layout;
	VECTOR_FOR(module, &layout->modules) {
		(*module)->awaits_place = true;
		if (VECTOR_PUSH(&survey->order, *module) < 0)
			return -ENOMEM;
	}
	size_t count = 0;
	VECTOR_FOR(module, &survey->order) {
		if ((*module)->awaits_place)
			layout->modules.items[count++] = *module;
		(*module)->awaits_place = false;
	}
	return layout_index(layout);
}

/* Once an address space is gone, its files read as empty, which must not pass for the truth. */
static int check_still_there(const struct survey *survey)
{
	char first;
	const struct memory *memory = &survey->locator.memory;
	ssize_t got = memory->fd >= 0 ? memory_read_some(memory, 0, &first, 1)
				      : io_read_at(survey->maps, &first, 1, 0);
	if (got == 0 || got == -ESRCH || survey->layout->mappings.count == 0)
		return fail(ESRCH, "process %d has exited, or is starting another program",
			    survey->locator.tid);
	return 0;
}

static int claim_all(struct survey *survey, const struct layout *previous)
{
	struct module *started;
	int error = claim_what_the_kernel_loaded(survey, &started);
	if (error == 0)
		error = claim_what_the_loader_lists(survey, started);
	if (error == 0)
		error = claim_as_before(survey, previous);
	if (error == 0)
		error = claim_the_rest(survey);
	return error < 0 ? error : apply_order(survey);
}

int survey_process(const struct process *process, const struct settings *settings,
		   module_vector *known, const struct layout *previous, struct layout **layout)
{
	CLEANUP(survey_deinit) struct survey survey = { .maps = -1 };
	int error = locator_init(&survey.locator, process);
	if (error == 0)
		error = layout_create(&survey.layout);
	if (error == 0)
		error = read_kernel_facts(&survey);
	if (error == 0)
		error = claims_init(&survey.claims, &survey.locator, settings, survey.layout,
				    known);
	if (error == 0)
		error = claim_all(&survey, previous);
	if (error == 0)
		error = check_still_there(&survey);
	if (error == 0)
		*layout = TAKE(survey.layout);
	return error;
}
