/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/plt.h"

#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/log.h"
#include "elf/plt_area.h"
#include "symbols/demangle.h"

#define MAX_PLT_SIZE   (64 * MIB)
#define MAX_NAMES_SIZE (256 * MIB)

struct plt {
	VECTOR(struct plt_stub) stubs;
	struct arena names;
};

struct decoded {
	uint64_t vaddr;
	struct plt_code code;
};

struct builder {
	struct object_file *object;
	const struct image *image;
	VECTOR(struct decoded) decoded;
	VECTOR(struct relocation) slots; /* by vaddr */
	VECTOR(struct relocation) lazy;	 /* by position in the PLT's table */
	uint64_t got_pointer;		 /* 0 if it is not known */
	uint64_t decoded_size;
	bool among_other_code;
};

static int decode_area(void *arg, struct plt_area area)
{
	struct builder *builder = arg;
	if (area.size > MAX_PLT_SIZE - builder->decoded_size)
		return fail(ENOEXEC, "its PLT is too large");
	builder->decoded_size += area.size;
	builder->among_other_code |= !area.exact;

	AUTO_FREE unsigned char *bytes = NULL;
	int error =
		pinned_file_read_new(&builder->image->pinned, area.file_offset, area.size, &bytes);
	for (size_t done = 0; error == 0 && done < area.size;) {
		struct decoded decoded = { .vaddr = area.vaddr + done };
		decoded.code = arch_decode_plt(image_arch(builder->image), bytes + done,
					       area.size - done, decoded.vaddr);
		if (decoded.code.kind != PLT_NONE)
			error = VECTOR_PUSH(&builder->decoded, decoded);
		done += decoded.code.size;
	}
	return error;
}

static int keep_relocation(void *arg, const struct relocation *relocation)
{
	struct builder *builder = arg;
	if (!relocation_fills_got(relocation->kind))
		return 0;
	int error = VECTOR_PUSH(&builder->slots, *relocation);
	if (error == 0 && relocation->in_plt_table)
		error = VECTOR_PUSH(&builder->lazy, *relocation);
	return error;
}

static int compare_vaddrs(const void *a, const void *b)
{
	return COMPARE(((const struct relocation *)a)->vaddr,
		       ((const struct relocation *)b)->vaddr);
}

static int compare_positions(const void *a, const void *b)
{
	return COMPARE(((const struct relocation *)a)->position,
		       ((const struct relocation *)b)->position);
}

static const struct relocation *slot_at(const struct builder *builder, uint64_t vaddr)
{
	const struct relocation key = { .vaddr = vaddr };
	return VECTOR_SEARCH(&builder->slots, &key, compare_vaddrs);
}

static const struct relocation *lazy_at(const struct builder *builder, uint64_t position)
{
	const struct relocation key = { .position = position };
	return VECTOR_SEARCH(&builder->lazy, &key, compare_positions);
}

/*
 * Scores a candidate for the GOT pointer: 0 if some stub would miss every slot. A slot from
 * DT_JMPREL counts double, since each of those must have a stub.
 */
static size_t score_got_pointer(const struct builder *builder, uint64_t got_pointer)
{
	size_t score = 0;
	VECTOR_FOR(decoded, &builder->decoded) {
		if (decoded->code.kind != PLT_GOT_OFFSET)
			continue;
		const struct relocation *slot =
			slot_at(builder, got_pointer + decoded->code.operand);
		if (slot == NULL)
			return 0;
		score += slot->in_plt_table ? 2 : 1;
	}
	return score;
}

/* No header gives the GOT pointer's value. Most linkers choose .got.plt, and mold chooses .got. */
static uint64_t choose_got_pointer(const struct builder *builder)
{
	/*
	 * Without sections, only DT_PLTGOT can be tried. It scores 0 in a file from mold, whose
	 * offsets would lead beyond the last slot.
	 */
	if (builder->among_other_code) {
		uint64_t got_plt_vaddr = image_dynamic(builder->image, DT_PLTGOT);
		return score_got_pointer(builder, got_plt_vaddr) > 0 ? got_plt_vaddr : 0;
	}

	const GElf_Shdr *got_plt = image_section_named(builder->image, ".got.plt");
	const GElf_Shdr *got = image_section_named(builder->image, ".got");
	size_t got_plt_score = got_plt != NULL ? score_got_pointer(builder, got_plt->sh_addr) : 0;
	size_t got_score = got != NULL ? score_got_pointer(builder, got->sh_addr) : 0;
	if (got_plt_score == got_score)
		return 0;
	return got_plt_score > got_score ? got_plt->sh_addr : got->sh_addr;
}

static const struct relocation *relocation_of(const struct builder *builder,
					      const struct plt_code *code)
{
	switch (code->kind) {
	case PLT_SLOT:
		return slot_at(builder, code->operand);
	case PLT_GOT_OFFSET:
		if (builder->got_pointer == 0)
			return NULL;
		return slot_at(builder, builder->got_pointer + code->operand);
	case PLT_LAZY_INDEX:
		return lazy_at(builder, code->operand * 3 * image_word_size(builder->image));
	case PLT_LAZY_OFFSET:
		return lazy_at(builder, code->operand);
	default:
		return NULL;
	}
}

static bool is_lazy_entry(const struct decoded *decoded)
{
	return decoded->code.kind == PLT_LAZY_INDEX || decoded->code.kind == PLT_LAZY_OFFSET;
}

/*
 * Where the PLT's place is only estimated, an ordinary function that jumps through the GOT can look
 * like a stub. Only real stubs jump through the slots of DT_JMPREL.
 */
static bool is_surely_stub(const struct builder *builder, const struct decoded *decoded,
			   const struct relocation *relocation)
{
	return !builder->among_other_code || (relocation->in_plt_table && !is_lazy_entry(decoded));
}

/* An IRELATIVE relocation has no symbol, but the indirect function's value is its resolver. */
static int target_name(struct object_file *object, const struct relocation *relocation,
		       const char **name)
{
	if (relocation->kind != RELOCATION_IRELATIVE)
		return object_dynamic_name(object, relocation->row, name);

	struct symbol symbol;
	int error = object_symbol_at(object, relocation->addend, &symbol);
	if (error < 0)
		return error;
	if (symbol.elf.st_value != relocation->addend ||
	    GELF_ST_TYPE(symbol.elf.st_info) != STT_GNU_IFUNC)
		return -ENOENT;
	*name = symbol.name;
	return 0;
}

static const char *keep_name(struct plt *plt, const char *name)
{
	AUTO_FREE char *joined = NULL;
	int length = asprintf(&joined, "%s@plt", name);
	if (length >= 0)
		return arena_copy(&plt->names, joined, (size_t)length);
	joined = NULL;
	return NULL;
}

static int add_stub(struct plt *plt, const struct builder *builder, const struct decoded *decoded)
{
	if (plt->names.size > MAX_NAMES_SIZE)
		return fail(ENOEXEC, "their names are too long");

	const struct relocation *relocation = relocation_of(builder, &decoded->code);
	if (relocation == NULL || !is_surely_stub(builder, decoded, relocation))
		return 0;
	const char *name = NULL;
	int error = target_name(builder->object, relocation, &name);
	if (error < 0 || name[0] == '\0')
		return error_ends_search(error) ? error : 0;

	AUTO_FREE char *demangled = NULL;
	error = demangle_applies(name) ? demangle(name, DEMANGLE_FULL, &demangled) : 0;
	if (error < 0)
		return error;

	struct plt_stub stub = {
		.vaddr = decoded->vaddr,
		.size = decoded->code.size,
		.slot_vaddr = relocation->vaddr,
		.name = keep_name(plt, name),
		.lazy_entry = is_lazy_entry(decoded),
	};
	stub.demangled = demangled != NULL ? keep_name(plt, demangled) : stub.name;
	if (stub.name == NULL || stub.demangled == NULL)
		return fail_memory();
	return VECTOR_PUSH(&plt->stubs, stub);
}

static int compare_stubs(const void *a, const void *b)
{
	return COMPARE(((const struct plt_stub *)a)->vaddr, ((const struct plt_stub *)b)->vaddr);
}

static void builder_deinit(struct builder *builder)
{
	free(builder->decoded.items);
	free(builder->slots.items);
	free(builder->lazy.items);
}

static int find_stubs(struct plt *plt, struct object_file *object)
{
	CLEANUP(builder_deinit)
	struct builder builder = { .object = object, .image = object_image(object) };
	int error = plt_area_each(builder.image, decode_area, &builder);
	if (error < 0 || builder.decoded.count == 0)
		return error;
	error = relocations_each(builder.image, keep_relocation, &builder);
	if (error < 0)
		return error;

	VECTOR_SORT(&builder.slots, compare_vaddrs);
	builder.got_pointer = choose_got_pointer(&builder);
	for (size_t i = 0; error == 0 && i < builder.decoded.count; i++)
		error = add_stub(plt, &builder, &builder.decoded.items[i]);
	VECTOR_SORT(&plt->stubs, compare_stubs);
	return error;
}

static void plt_destroy(void *data)
{
	struct plt *plt = data;
	free(plt->stubs.items);
	arena_deinit(&plt->names);
	free(plt);
}

static int plt_create(struct object_file *object, void **data)
{
	struct plt *plt = calloc(1, sizeof(*plt));
	if (plt == NULL)
		return fail_memory();

	int error = find_stubs(plt, object);
	if (error_ends_search(error)) {
		plt_destroy(plt);
		return error;
	}
	if (error < 0)
		log_line("some PLT stubs are left unnamed: %s", error_message());
	*data = plt;
	return 0;
}

static size_t plt_memory(const void *data)
{
	const struct plt *plt = data;
	return plt->stubs.capacity * sizeof(struct plt_stub) + plt->names.size;
}

static const struct lazy_part plt_part = { plt_create, plt_destroy, plt_memory };

int plt_stubs(struct object_file *object, const struct plt_stub **stubs, size_t *count)
{
	void *data;
	int error = object_lazy_part(object, &plt_part, &data);
	if (error < 0)
		return error;
	const struct plt *plt = data;
	*stubs = plt->stubs.items;
	*count = plt->stubs.count;
	return 0;
}

static int compare_with_stub(const void *key, const void *item)
{
	uint64_t vaddr = *(const uint64_t *)key;
	const struct plt_stub *stub = item;
	return vaddr < stub->vaddr ? -1 : vaddr - stub->vaddr >= stub->size;
}

int plt_stub_at(struct object_file *object, uint64_t vaddr, const struct plt_stub **stub)
{
	/* Most unnamed addresses are not stubs, and should not pay for reading relocations. */
	if (!plt_area_may_hold(object_image(object), vaddr))
		return -ENOENT;

	const struct plt_stub *stubs;
	size_t count;
	int error = plt_stubs(object, &stubs, &count);
	if (error < 0)
		return error;
	*stub = count > 0 ? bsearch(&vaddr, stubs, count, sizeof(*stubs), compare_with_stub) : NULL;
	return *stub != NULL ? 0 : -ENOENT;
}
