/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/unwinder.h"

#include "arch/arch.h"
#include "base/error.h"
#include "object/clone_suffix.h"
#include "object/function_extents.h"
#include "unwind/cfi_program.h"
#include "unwind/conventions.h"
#include "unwind/epilogue.h"

static const struct frame_abi *abi_of(const struct image *image)
{
	const struct arch *arch = image_arch(image);
	return arch != NULL ? arch->frames : NULL;
}

static uint64_t code_size_of(const struct image *image)
{
	uint64_t size = 0;
	VECTOR_FOR(segment, &image->segments) {
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) != 0)
			size += segment->p_memsz;
	}
	return size;
}

static int unwinder_create(struct object_file *object, void **data)
{
	AUTO_FREE struct unwinder *unwinder = malloc(sizeof(*unwinder));
	if (unwinder == NULL)
		return fail_memory();

	const struct image *image = object_image(object);
	*unwinder = (struct unwinder){ .object = object,
				       .abi = abi_of(image),
				       .is_go = image_is_go(image) };
	int error = object_cfi_index(object, &unwinder->index);
	if (error == 0)
		error = rule_cache_init(&unwinder->cache, code_size_of(image));
	if (error == 0)
		*data = TAKE(unwinder);
	return error;
}

static void unwinder_destroy(void *data)
{
	struct unwinder *unwinder = data;
	rule_cache_deinit(&unwinder->cache);
	free(unwinder);
}

static size_t unwinder_memory(const void *data)
{
	return ((const struct unwinder *)data)->cache.pages.size;
}

static const struct lazy_part unwinder_part = { unwinder_create, unwinder_destroy,
						unwinder_memory };

int object_unwinder(struct object_file *object, const struct frame_abi *abi,
		    struct unwinder **unwinder)
{
	const struct image *image = object_image(object);
	void *data = NULL;
	int error = image != NULL && abi_of(image) == abi
			    ? object_lazy_part(object, &unwinder_part, &data)
			    : 0;
	*unwinder = data;
	return error;
}

/* Fails with -ENOENT if the unwind data has no usable rule for the address. */
static int rule_from_cfi(const struct unwinder *unwinder, uint64_t vaddr, union rule_buffer *buffer)
{
	struct cfi_match match;
	struct unwind_row row;
	int error = cfi_index_find(unwinder->index, vaddr, &match);
	if (error == 0)
		error = cfi_row_at(unwinder->abi, &match, vaddr, &row);
	if (error != 0)
		return error;

	/* Go describes its code in .debug_frame, and has no callee-saved registers. */
	if (unwinder->is_go && match.in_debug_frame)
		row.preserved = 0;
	return rule_from_row(unwinder->abi, &row, buffer) ? 0 : -ENOENT;
}

static int read_code(const struct image *image, uint64_t pc_vaddr, struct nearby_code *nearby)
{
	const GElf_Phdr *segment = image_segment_at(image, pc_vaddr);
	if (segment == NULL || !image_has_code(image))
		return -ENOENT;
	uint64_t vaddr = nearby_code_init(nearby, pc_vaddr, segment->p_vaddr,
					  segment->p_vaddr + segment->p_filesz);
	return image_read_vaddr(image, vaddr, nearby->bytes, nearby->size);
}

/* A function's .cold part does not count: it is jumped to, with the function's frame in place. */
static int check_function_entry(struct object_file *object, uint64_t vaddr)
{
	struct symbol symbol;
	int error = object_symbol_at(object, vaddr, &symbol);
	if (error < 0)
		return error;
	if (symbol.elf.st_value != vaddr ||
	    !symbol_type_is_function(GELF_ST_TYPE(symbol.elf.st_info)))
		return -ENOENT;

	enum suffix_kind suffix;
	error = suffix_kind_in(object, symbol.name, &suffix);
	return error == 0 && suffix == SUFFIX_COLD ? -ENOENT : error;
}

static int function_covers(void *object, uint64_t vaddr, uint64_t later_vaddr)
{
	struct symbol symbol;
	int error = object_symbol_at(object, vaddr, &symbol);
	if (error < 0)
		return error_is_shortage(error) ? error : 0;
	return later_vaddr - symbol.elf.st_value < symbol.elf.st_size;
}

/* Go always keeps a frame pointer, and has calls that return on another stack. */
static int rule_from_epilogue(const struct unwinder *unwinder, uint64_t pc_vaddr, bool is_return,
			      union rule_buffer *buffer)
{
	if (unwinder->is_go || unwinder->abi->pushes_arguments)
		return -ENOENT;
	const struct epilogue_query query = { object_image(unwinder->object), pc_vaddr, is_return,
					      function_covers, unwinder->object };
	return epilogue_rule(unwinder->abi, &query, buffer);
}

static int rule_from_conventions(const struct unwinder *unwinder, uint64_t pc_vaddr, bool is_return,
				 union rule_buffer *buffer)
{
	const struct frame_abi *abi = unwinder->abi;
	struct nearby_code nearby;
	int error = read_code(object_image(unwinder->object), pc_vaddr, &nearby);
	if (error_is_shortage(error))
		return error;
	bool has_code = error == 0;
	const struct frame_layout *layout =
		has_code ? nearby_code_match(&nearby, abi, is_return) : NULL;

	error = layout == NULL && !is_return ? check_function_entry(unwinder->object, pc_vaddr)
					     : -ENOENT;
	if (error_is_shortage(error))
		return error;
	if (error == 0 || layout != NULL) {
		rule_from_layout(abi, error == 0 ? &abi->at_entry : layout, buffer);
		return 0;
	}

	error = has_code ? rule_from_epilogue(unwinder, pc_vaddr, is_return, buffer) : -ENOENT;
	if (error != -ENOENT)
		return error;
	rule_from_layout(abi, &abi->by_pointer, buffer);
	if (!has_code)
		buffer->rule.kind = FRAME_UNKNOWN;
	return 0;
}

int unwinder_build_rule(struct unwinder *unwinder, uint64_t pc_vaddr, bool is_return,
			union rule_buffer *buffer)
{
	/* A call can end its function, so look at the byte before a return address. */
	int error = rule_from_cfi(unwinder, pc_vaddr - is_return, buffer);
	if (error == -ENOENT)
		error = rule_from_conventions(unwinder, pc_vaddr, is_return, buffer);
	if (error == 0)
		rule_cache_add(&unwinder->cache, unwinder_key(pc_vaddr, is_return), &buffer->rule);
	return error;
}
