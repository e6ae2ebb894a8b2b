/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/kernel/extents.h"

#include "base/error.h"
#include "base/text.h"
#include "target/kernel/markers.h"

/* The largest functions have some 50 KiB. */
#define MAX_FUNCTION (256 * KIB)

static bool holds(uint64_t start, uint64_t end, uint64_t addr)
{
	return start <= addr && addr < end;
}

static uint64_t page_end(uint64_t addr)
{
	uint64_t last = addr | ((uint64_t)getpagesize() - 1);
	return last + (last != UINT64_MAX);
}

/* The kernel has the upper half of the addresses, except on a processor with two address spaces. */
static bool is_user_addr(const struct kernel_bounds *bounds, uint64_t addr)
{
	return (bounds->stext >> 63) > (addr >> 63);
}

bool may_hold_loaded_code(const struct kernel_bounds *bounds, uint64_t addr)
{
	return !is_user_addr(bounds, addr) &&
	       !holds(bounds->stext, MAX(bounds->etext, bounds->end), addr);
}

/* Segments come in ascending order. One that touches the last, and is of its kind, extends it. */
static int add_segment(struct symbol_group *group, uint64_t start, uint64_t end, GElf_Word flags)
{
	if (group->segments.count > 0) {
		GElf_Phdr *last = &group->segments.items[group->segments.count - 1];
		start = MAX(start, last->p_vaddr + last->p_memsz);
		if (start < end && start == last->p_vaddr + last->p_memsz &&
		    flags == last->p_flags) {
			last->p_memsz = end - last->p_vaddr;
			return 0;
		}
	}
	if (start >= end)
		return 0;
	return VECTOR_PUSH(&group->segments, (GElf_Phdr){ .p_type = PT_LOAD,
							  .p_flags = flags,
							  .p_vaddr = start,
							  .p_memsz = end - start });
}

static GElf_Word flags_of(const Elf64_Sym *sym)
{
	return PF_R | (sym->st_shndx == KALLSYMS_CODE	     ? PF_X
		       : sym->st_shndx == KALLSYMS_VARIABLES ? PF_W
							     : 0);
}

/* Returns the first symbol above `sym`, or NULL. `known` is an earlier result. */
static const Elf64_Sym *successor(const struct symbol_group *group, const Elf64_Sym *sym,
				  const Elf64_Sym *known)
{
	const Elf64_Sym *end = group->symbols.items + group->symbols.count;
	while (known != NULL && (known->st_value <= sym->st_value || known->st_shndx == SHN_ABS))
		known = known + 1 < end ? known + 1 : NULL;
	return known;
}

/* Strings and jump tables have no symbols, and lie between the constants that have. */
static uint64_t size_up_to(const Elf64_Sym *sym, uint64_t end)
{
	return sym->st_shndx == KALLSYMS_CONSTANTS ? 1 : end - sym->st_value;
}

/*
 * The linker script aligns some sections to huge pages. Of the hole that this leaves after a
 * symbol, nothing is known but that the symbol starts in its first page.
 */
static bool is_before_hole(const Elf64_Sym *sym, uint64_t next_addr)
{
	return sym->st_shndx == KALLSYMS_CODE ? next_addr - sym->st_value > MAX_FUNCTION
					      : next_addr % MIB == 0;
}

static void set_type(Elf64_Sym *sym, unsigned type)
{
	sym->st_info = (unsigned char)ELF64_ST_INFO(ELF64_ST_BIND(sym->st_info), type);
}

static void note_bound(struct kernel_bounds *bounds, const char *name, uint64_t addr)
{
	const struct {
		const char *name;
		uint64_t *addr;
	} wanted[] = {
		{ "_stext", &bounds->stext },
		{ "_etext", &bounds->etext },
		{ "__start_rodata", &bounds->start_rodata },
		{ "__end_rodata", &bounds->end_rodata },
		{ "__init_begin", &bounds->init_begin },
		{ "__init_end", &bounds->init_end },
		{ "_end", &bounds->end },
	};
	for (size_t i = 0; i < ARRAY_LEN(wanted); i++)
		if (strcmp(name, wanted[i].name) == 0)
			*wanted[i].addr = addr;
}

static void find_markers(struct symbol_group *group, struct kernel_bounds *bounds)
{
	*bounds = (struct kernel_bounds){ 0 };
	VECTOR_FOR(sym, &group->symbols) {
		const char *name = group_name_of(group, sym);
		if (is_marker(name, sym, bounds->etext == 0 && sym->st_shndx == KALLSYMS_CODE)) {
			set_type(sym, STT_NOTYPE);
			note_bound(bounds, name, sym->st_value);
		}
	}
}

/* The init sections are freed after the boot, and their pages go to any use. */
static int add_kernel_segments(struct symbol_group *group, const struct kernel_bounds *bounds)
{
	int error = add_segment(group, bounds->stext, bounds->etext, PF_R | PF_X);
	if (error < 0 || bounds->end == 0 || bounds->init_end == 0)
		return error;

	error = add_segment(group, bounds->start_rodata, bounds->end_rodata, PF_R);
	if (error == 0)
		error = add_segment(group, bounds->etext, bounds->init_begin, PF_R | PF_W);
	return error < 0 ? error : add_segment(group, bounds->init_end, bounds->end, PF_R | PF_W);
}

static const GElf_Phdr *segment_at(const struct symbol_group *group, uint64_t addr)
{
	VECTOR_FOR(segment, &group->segments) {
		if (addr - segment->p_vaddr < segment->p_memsz)
			return segment;
	}
	return NULL;
}

static void size_kernel_symbol(const struct symbol_group *group, Elf64_Sym *sym, uint64_t next_addr)
{
	const GElf_Phdr *segment = segment_at(group, sym->st_value);
	if (segment == NULL || ELF64_ST_TYPE(sym->st_info) == STT_NOTYPE)
		return;

	/* Constants have a variable's letter if their section is writable during the boot. */
	if (!(segment->p_flags & PF_X))
		set_type(sym, STT_OBJECT);
	if (segment->p_flags == PF_R)
		sym->st_shndx = KALLSYMS_CONSTANTS;
	if (is_before_hole(sym, next_addr))
		next_addr = MIN(next_addr, page_end(sym->st_value));
	sym->st_size = size_up_to(sym, MIN(next_addr, segment->p_vaddr + segment->p_memsz));
}

int extents_of_kernel(struct symbol_group *group, struct kernel_bounds *bounds)
{
	find_markers(group, bounds);
	if (bounds->stext == 0 || bounds->etext <= bounds->stext)
		return fail(ENOEXEC, "it is incomplete: it has no %s",
			    bounds->stext == 0 ? "_stext" : "_etext");
	int error = add_kernel_segments(group, bounds);
	if (error < 0)
		return error;

	const Elf64_Sym *next = group->symbols.items;
	VECTOR_FOR(sym, &group->symbols) {
		/* This is a per-CPU variable's offset, which KASLR does not move. */
		if (is_user_addr(bounds, sym->st_value))
			sym->st_shndx = SHN_ABS;
		if (sym->st_shndx == SHN_ABS)
			continue;
		next = successor(group, sym, next);
		size_kernel_symbol(group, sym, next != NULL ? next->st_value : sym->st_value);
	}
	return 0;
}

static int compare_symbols(const void *left, const void *right)
{
	const Elf64_Sym *a = left;
	const Elf64_Sym *b = right;
	return a->st_value != b->st_value ? COMPARE(a->st_value, b->st_value)
					  : COMPARE(a->st_name, b->st_name);
}

/* A module's per-CPU variable is an offset too, or an address relative to the kernel's own. */
static void sort_loaded(struct symbol_group *group, const struct kernel_bounds *bounds)
{
	VECTOR_FOR(sym, &group->symbols) {
		if (!may_hold_loaded_code(bounds, sym->st_value) || sym->st_value == 0)
			sym->st_shndx = SHN_ABS;
	}
	VECTOR_SORT(&group->symbols, compare_symbols);
}

/*
 * A module's code is in one piece, so a function reaches the next. Each other part may lie
 * anywhere, between those of other modules, and is known only to consist of whole pages.
 */
static uint64_t reach_in_module(const Elf64_Sym *sym, const Elf64_Sym *next, uint64_t code_limit)
{
	uint64_t end = page_end(sym->st_value);
	if (next == NULL)
		return end;
	bool is_contiguous = sym->st_shndx == KALLSYMS_CODE && next->st_shndx == KALLSYMS_CODE &&
			     next->st_value < code_limit && !is_before_hole(sym, next->st_value);
	return is_contiguous ? next->st_value : MIN(next->st_value, end);
}

/* module_init() and module_exit() give these second names to a module's own functions. */
static bool is_generic_alias(const char *name)
{
	return strcmp(name, "init_module") == 0 || strcmp(name, "cleanup_module") == 0;
}

int extents_of_module(struct symbol_group *group, const struct kernel_bounds *bounds,
		      const struct kernel_module *module)
{
	uint64_t code_start = module != NULL ? module->addr : 0;
	uint64_t code_limit = module != NULL ? module->addr + module->size : UINT64_MAX;
	sort_loaded(group, bounds);

	const Elf64_Sym *next = group->symbols.items;
	VECTOR_FOR(sym, &group->symbols) {
		if (sym->st_shndx == KALLSYMS_CODE && !holds(code_start, code_limit, sym->st_value))
			sym->st_shndx = SHN_ABS;
		if (sym->st_shndx == SHN_ABS)
			continue;

		const char *name = group_name_of(group, sym);
		next = successor(group, sym, next);
		uint64_t end = reach_in_module(sym, next, code_limit);
		bool marks = sym->st_shndx != KALLSYMS_CODE && is_marker(name, sym, false);
		sym->st_size = marks ? 0 : size_up_to(sym, end);
		if (marks || is_generic_alias(name))
			set_type(sym, STT_NOTYPE);
		int error = add_segment(group, sym->st_value, end, flags_of(sym));
		if (error < 0)
			return error;
	}
	return 0;
}

bool is_generated(const struct symbol_group *group)
{
	return strcmp(group->owner, "bpf") == 0 || text_starts_with(group->owner, "__builtin__");
}

/*
 * Returns 0 if it is not known. BPF's programs and trampolines are packed into shared pages, with
 * holes where others were, so the next symbol tells nothing.
 */
static uint64_t generated_size(const struct symbol_group *group, const Elf64_Sym *sym,
			       const struct bpf_programs *programs)
{
	const char *name = group_name_of(group, sym);
	if (text_starts_with(name, "bpf_prog_")) {
		const struct bpf_function *function = bpf_programs_find(programs, sym->st_value);
		return function != NULL ? function->size : 0;
	}
	bool has_own_page = strcmp(group->owner, "bpf") != 0;
	return has_own_page ? page_end(sym->st_value) - sym->st_value : 0;
}

int extents_of_generated(struct symbol_group *group, const struct kernel_bounds *bounds,
			 const struct bpf_programs *programs)
{
	sort_loaded(group, bounds);
	VECTOR_FOR(sym, &group->symbols) {
		if (sym->st_shndx == SHN_ABS)
			continue;
		sym->st_size = generated_size(group, sym, programs);
		int error = add_segment(group, sym->st_value, sym->st_value + MAX(sym->st_size, 1),
					flags_of(sym));
		if (error < 0)
			return error;
	}
	return 0;
}
