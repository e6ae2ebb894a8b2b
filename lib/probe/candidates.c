/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/candidates.h"

#include <string.h>

#include "base/error.h"
#include "object/clone_suffix.h"

void candidates_deinit(struct candidates *candidates)
{
	free(candidates->all.items);
	arena_deinit(&candidates->names);
}

static bool in_code_segment(const struct image *image, uint64_t vaddr)
{
	VECTOR_FOR(segment, &image->segments)
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) != 0 &&
		    vaddr - segment->p_vaddr < segment->p_memsz)
			return true;
	return false;
}

/* An executable segment may hold constants too, which only the sections tell apart. */
static bool is_code(const struct module *module, uint64_t vaddr)
{
	const struct image *image = object_image(module->object);
	if (!in_code_segment(image, vaddr))
		return false;

	bool has_code_sections = false;
	VECTOR_FOR(section, &image->sections) {
		if ((section->sh_flags & SHF_EXECINSTR) == 0)
			continue;
		if (vaddr - section->sh_addr < section->sh_size)
			return true;
		has_code_sections = true;
	}
	return !has_code_sections;
}

/* Candidates are added module by module, so start at the module that was found last. */
static unsigned position_of(struct candidates *candidates, const struct module *module)
{
	size_t count = candidates->view->layout->modules.count;
	for (size_t i = 0; i < count; i++) {
		size_t position = (candidates->last_position + i) % count;
		if (candidates->view->layout->modules.items[position] == module) {
			candidates->last_position = position;
			return (unsigned)position;
		}
	}
	return (unsigned)count;
}

bool candidates_move(struct candidates *candidates, struct candidate *candidate,
		     struct module *module, uint64_t vaddr)
{
	if (module->object == NULL || !is_code(module, vaddr))
		return false;
	candidate->module = module;
	candidate->position = position_of(candidates, module);
	candidate->symbol.elf.st_value = vaddr;
	return true;
}

int candidates_add(struct candidates *candidates, struct candidate candidate)
{
	if (!candidates_move(candidates, &candidate, candidate.module,
			     candidate.symbol.elf.st_value))
		return 0;
	candidate.symbol.name = arena_copy(&candidates->names, candidate.symbol.name,
					   strlen(candidate.symbol.name));
	return candidate.symbol.name != NULL ? VECTOR_PUSH(&candidates->all, candidate)
					     : fail_memory();
}

int candidates_add_symbol(struct candidates *candidates, struct module *module,
			  const struct symbol *symbol, const char *version)
{
	enum suffix_kind suffix;
	int error = suffix_kind_in(module->object, symbol->name, &suffix);
	if (error < 0 || symbol->unbiased || suffix == SUFFIX_COLD)
		return error;

	struct candidate candidate = {
		.module = module,
		.symbol = *symbol,
		.version = version,
		.kind = suffix == SUFFIX_WHOLE ? PROC_SITE_FUNCTION : PROC_SITE_CLONE,
	};
	candidate.symbol.elf.st_value =
		arch_entry_vaddr(image_arch(object_image(module->object)), symbol->elf.st_value);
	if (GELF_ST_TYPE(symbol->elf.st_info) == STT_GNU_IFUNC)
		candidate.kind = PROC_SITE_UNRESOLVED;
	return candidates_add(candidates, candidate);
}

/* An unresolved function has its resolver's vaddr, but the resolver may be a separate site. */
static int compare_places(const struct candidate *a, const struct candidate *b)
{
	int order = COMPARE(a->position, b->position);
	if (order == 0)
		order = COMPARE(a->kind == PROC_SITE_UNRESOLVED, b->kind == PROC_SITE_UNRESOLVED);
	return order != 0 ? order : COMPARE(a->symbol.elf.st_value, b->symbol.elf.st_value);
}

static int compare_by_preference(const void *left, const void *right)
{
	const struct candidate *a = left;
	const struct candidate *b = right;
	int order = compare_places(a, b);
	if (order == 0)
		order = COMPARE(a->kind == PROC_SITE_INLINE, b->kind == PROC_SITE_INLINE);
	return order != 0 ? order : symbol_compare_aliases(&a->symbol, &b->symbol);
}

static int compare_for_client(const void *left, const void *right)
{
	const struct candidate *a = left;
	const struct candidate *b = right;
	if (a->position == b->position && a->symbol.obsolete != b->symbol.obsolete)
		return COMPARE(a->symbol.obsolete, b->symbol.obsolete);
	return compare_places(a, b);
}

void candidates_sort_unique(struct candidates *candidates)
{
	VECTOR_SORT(&candidates->all, compare_by_preference);
	size_t kept = 0;
	bool any_obsolete = false;
	VECTOR_FOR(candidate, &candidates->all) {
		if (kept == 0 || compare_places(candidate, &candidates->all.items[kept - 1]) != 0)
			candidates->all.items[kept++] = *candidate;
		any_obsolete |= candidate->symbol.obsolete;
	}
	candidates->all.count = kept;
	if (any_obsolete)
		VECTOR_SORT(&candidates->all, compare_for_client);
}
