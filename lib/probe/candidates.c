/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/candidates.h"

#include <string.h>

#include "base/error.h"
#include "object/clone_suffix.h"

void hits_deinit(struct hits *hits)
{
	free(hits->all.items);
	arena_deinit(&hits->names);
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

/* Hits come module by module, so the search starts where the last one ended. */
static unsigned position_of(struct hits *hits, const struct module *module)
{
	size_t count = hits->view->layout->modules.count;
	for (size_t i = 0; i < count; i++) {
		size_t position = (hits->last_position + i) % count;
		if (hits->view->layout->modules.items[position] == module) {
			hits->last_position = position;
			return (unsigned)position;
		}
	}
	return (unsigned)count;
}

bool hits_move(struct hits *hits, struct hit *hit, struct module *module, uint64_t vaddr)
{
	if (module->object == NULL || !is_code(module, vaddr))
		return false;
	hit->module = module;
	hit->position = position_of(hits, module);
	hit->symbol.elf.st_value = vaddr;
	return true;
}

int hits_add(struct hits *hits, struct hit hit)
{
	if (!hits_move(hits, &hit, hit.module, hit.symbol.elf.st_value))
		return 0;
	hit.symbol.name = arena_copy(&hits->names, hit.symbol.name, strlen(hit.symbol.name));
	return hit.symbol.name != NULL ? VECTOR_PUSH(&hits->all, hit) : fail_memory();
}

int hits_add_symbol(struct hits *hits, struct module *module, const struct symbol *symbol,
		    const char *version)
{
	enum suffix_kind role;
	int error = suffix_kind_in(module->object, symbol->name, &role);
	if (error < 0 || symbol->unbiased || role == SUFFIX_COLD)
		return error;

	struct hit hit = {
		.module = module,
		.symbol = *symbol,
		.version = version,
		.kind = role == SUFFIX_WHOLE ? PROC_SITE_FUNCTION : PROC_SITE_CLONE,
	};
	hit.symbol.elf.st_value =
		arch_entry_vaddr(image_arch(object_image(module->object)), symbol->elf.st_value);
	if (GELF_ST_TYPE(symbol->elf.st_info) == STT_GNU_IFUNC)
		hit.kind = PROC_SITE_UNRESOLVED;
	return hits_add(hits, hit);
}

/* An unresolved function is not the resolver, which may have matched under a name of its own. */
static int compare_places(const struct hit *a, const struct hit *b)
{
	int order = COMPARE(a->position, b->position);
	if (order == 0)
		order = COMPARE(a->kind == PROC_SITE_UNRESOLVED, b->kind == PROC_SITE_UNRESOLVED);
	return order != 0 ? order : COMPARE(a->symbol.elf.st_value, b->symbol.elf.st_value);
}

static int compare_by_merit(const void *left, const void *right)
{
	const struct hit *a = left;
	const struct hit *b = right;
	int order = compare_places(a, b);
	if (order == 0)
		order = COMPARE(a->kind == PROC_SITE_INLINE, b->kind == PROC_SITE_INLINE);
	return order != 0 ? order : symbol_compare_aliases(&a->symbol, &b->symbol);
}

static int compare_for_client(const void *left, const void *right)
{
	const struct hit *a = left;
	const struct hit *b = right;
	if (a->position == b->position && a->symbol.obsolete != b->symbol.obsolete)
		return COMPARE(a->symbol.obsolete, b->symbol.obsolete);
	return compare_places(a, b);
}

void hits_settle(struct hits *hits)
{
	VECTOR_SORT(&hits->all, compare_by_merit);
	size_t kept = 0;
	bool any_obsolete = false;
	VECTOR_FOR(hit, &hits->all) {
		if (kept == 0 || compare_places(hit, &hits->all.items[kept - 1]) != 0)
			hits->all.items[kept++] = *hit;
		any_obsolete |= hit->symbol.obsolete;
	}
	hits->all.count = kept;
	if (any_obsolete)
		VECTOR_SORT(&hits->all, compare_for_client);
}
