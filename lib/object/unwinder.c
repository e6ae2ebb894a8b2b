/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/unwinder.h"

#include "arch/arch.h"
#include "base/error.h"
#include "object/code_cache.h"
#include "object/function_extents.h"
#include "unwind/cfi_program.h"
#include "unwind/conventions.h"
#include "unwind/epilogue.h"
#include "unwind/linker_code.h"
#include "unwind/lookahead.h"

/* An FDE is padded with this many DW_CFA_nop at most. */
#define MAX_PADDING 7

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
				       .is_go = image_is_go(image),
				       .functions = { .object = object, .abi = abi_of(image) } };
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
	function_frames_deinit(&unwinder->functions);
	free(unwinder);
}

static size_t unwinder_memory(const void *data)
{
	const struct unwinder *unwinder = data;
	return unwinder->cache.pages.size + unwinder->functions.memory;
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

/* An address whose rule is being worked out. */
struct site {
	struct unwinder *unwinder;
	const struct image *image;
	uint64_t pc_vaddr;
	bool is_return;
	bool has_code;
	struct nearby_code nearby;
	const struct frame_layout *pattern; /* that the code matches, or NULL */
};

/* A call can end its function, so a return address stands for the byte before it. */
static uint64_t vaddr_of(const struct site *site)
{
	return site->pc_vaddr - site->is_return;
}

static int read_code(struct site *site)
{
	const GElf_Phdr *segment = image_segment_at(site->image, vaddr_of(site));
	if (segment == NULL || !image_has_code(site->image))
		return 0;
	struct nearby_code *nearby = &site->nearby;
	uint64_t vaddr = nearby_code_init(nearby, site->pc_vaddr, segment->p_vaddr,
					  segment->p_vaddr + segment->p_filesz);
	int error = object_read_code(site->unwinder->object, vaddr, nearby->bytes, nearby->size);
	site->has_code = error == 0;
	if (site->has_code)
		site->pattern = nearby_code_match(nearby, site->unwinder->abi, site->is_return);
	return error_is_shortage(error) ? error : 0;
}

static int function_covers(void *object, uint64_t vaddr, uint64_t later_vaddr)
{
	struct symbol symbol;
	int error = object_symbol_at(object, vaddr, &symbol);
	if (error < 0)
		return error_is_shortage(error) ? error : 0;
	return later_vaddr - symbol.elf.st_value < symbol.elf.st_size;
}

static int rule_from_epilogue(const struct site *site, union rule_buffer *buffer)
{
	const struct epilogue_query query = { site->image, site->pc_vaddr, site->is_return,
					      function_covers, site->unwinder->object };
	return epilogue_rule(site->unwinder->abi, &query, buffer);
}

/*
 * An assembly function may have an entry with no instructions, and push registers all the same, as
 * glibc's multiplications for printf() do. Returns 1 and the rule of its epilogue in that case.
 */
static int check_empty_entry(const struct site *site, const struct cfi_function *function,
			     const struct unwind_row *row, union rule_buffer *buffer)
{
	const struct frame_abi *abi = site->unwinder->abi;
	if (site->is_return || site->pc_vaddr == function->start_vaddr ||
	    function->of_fde.size > MAX_PADDING || row->cfa.kind != LOCATION_REGISTER ||
	    row->cfa.base != abi->sp || row->cfa.offset != abi->word_size ||
	    row->registers[abi->return_register].kind != LOCATION_SAVED)
		return 0;
	int error = rule_from_epilogue(site, buffer);
	if (error < 0)
		return error_is_shortage(error) ? error : 0;
	return buffer->rule.cfa.base == abi->sp &&
	       buffer->rule.cfa.offset > (int32_t)abi->word_size;
}

/* glibc's memset() for the i386 loader counts its pushes with the wrong sign. */
static bool has_return_below_stack(const struct frame_abi *abi, const struct unwind_row *row)
{
	const struct row_location *slot = &row->registers[abi->return_register];
	return row->kind == FRAME_CALL && row->cfa.kind == LOCATION_REGISTER &&
	       row->cfa.base == abi->sp && slot->kind == LOCATION_SAVED &&
	       (int64_t)(row->cfa.offset + slot->offset) < 0;
}

/* Fails with -ENOENT if the unwind data has no usable rule for the address. */
static int rule_from_cfi(const struct site *site, union rule_buffer *buffer)
{
	const struct frame_abi *abi = site->unwinder->abi;
	struct cfi_match match;
	struct unwind_row row;
	int error = cfi_index_find(site->unwinder->index, vaddr_of(site), &match);
	if (error == 0)
		error = cfi_row_at(abi, &match, vaddr_of(site), &row);
	if (error != 0)
		return error;

	/* Go's .debug_frame knows neither of its switches of stacks, nor of its frame pointer. */
	if (site->unwinder->is_go && match.in_debug_frame)
		return -ENOENT;

	int replaced = check_empty_entry(site, &match.function, &row, buffer);
	if (replaced != 0)
		return MIN(replaced, 0);

	bool holds = !site->has_code ||
		     (!lookahead_installs_handler(&site->nearby, abi, &row) &&
		      (site->is_return || lookahead_mend_row(&site->nearby, abi, &row)));
	if (has_return_below_stack(abi, &row)) {
		error = rule_from_epilogue(site, buffer);
		if (error != -ENOENT)
			return error;
		holds = false;
	}
	if (!rule_from_row(abi, &row, buffer))
		return -ENOENT;
	rule_add_flags(&buffer->rule, holds ? 0 : RULE_IS_GUESS);
	return 0;
}

/* Go and V8 have calls that return with another stack pointer, so their epilogues tell nothing. */
static int rule_from_code(const struct site *site, union rule_buffer *buffer)
{
	const struct frame_abi *abi = site->unwinder->abi;
	enum runtime runtime = RUNTIME_NONE;
	int error = entry_point_rule(abi, site->image, vaddr_of(site), buffer);
	if (error == -ENOENT && !site->is_return)
		error = plt_rule(abi, site->image, site->pc_vaddr, buffer);
	if (error == -ENOENT)
		error = function_frames_rule(&site->unwinder->functions, vaddr_of(site), buffer,
					     &runtime);
	if (error == -ENOENT && runtime == RUNTIME_NONE)
		error = rule_from_epilogue(site, buffer);
	if (error == -ENOENT && runtime == RUNTIME_NONE && site->pattern != NULL) {
		rule_from_layout(abi, site->pattern, buffer);
		return 0;
	}
	if (error == -ENOENT) {
		rule_from_layout(abi, &abi->by_pointer, buffer);
		buffer->rule.kind = site->has_code ? FRAME_POINTER : FRAME_UNKNOWN;

		/* Such Go code switches stacks, and such code of V8's moves its arguments. */
		bool is_guess =
			runtime == RUNTIME_GO || (runtime == RUNTIME_V8 && !site->is_return);
		rule_add_flags(&buffer->rule, is_guess ? RULE_IS_GUESS : 0);
		error = 0;
	}
	if (error == 0 && runtime == RUNTIME_V8)
		rule_add_flags(&buffer->rule, RULE_IN_V8);
	return error;
}

static int choose_rule(const struct site *site, union rule_buffer *buffer)
{
	bool overrules_cfi = site->pattern != NULL && (site->pattern->kind == FRAME_OUTERMOST ||
						       site->pattern->kind == FRAME_CALL);
	int error = overrules_cfi ? -ENOENT : rule_from_cfi(site, buffer);
	if (error != -ENOENT)
		return error;
	if (site->pattern == NULL || site->pattern->kind == FRAME_ENTRY)
		return rule_from_code(site, buffer);
	rule_from_layout(site->unwinder->abi, site->pattern, buffer);
	return 0;
}

int unwinder_build_rule(struct unwinder *unwinder, uint64_t pc_vaddr, bool is_return,
			union rule_buffer *buffer)
{
	struct site site = { .unwinder = unwinder,
			     .image = object_image(unwinder->object),
			     .pc_vaddr = pc_vaddr,
			     .is_return = is_return };
	int error = read_code(&site);
	if (error == 0)
		error = choose_rule(&site, buffer);
	if (error != 0)
		return error;

	if (is_return && site.has_code && buffer->rule.kind != FRAME_SIGNAL &&
	    !unwinder->abi->ends_with_call(site.nearby.bytes, site.nearby.pc_offset))
		rule_add_flags(&buffer->rule, RULE_FOLLOWS_NO_CALL);
	rule_cache_add(&unwinder->cache, unwinder_key(pc_vaddr, is_return), &buffer->rule);
	return 0;
}
