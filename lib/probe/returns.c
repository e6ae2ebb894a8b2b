/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/returns.h"

#include "base/error.h"
#include "base/text.h"
#include "object/function_extents.h"

static const char returns_twice[] = "it returns more than once";
static const char switches_stacks[] = "it returns on another stack";
static const char not_called[] = "it is not entered by a call, so it has no return address";

/*
 * These match after leading underscores and prefixes such as `GI_` are dropped. `*` is any ending.
 */
static const struct {
	const char *name;
	const char *why;
} special_functions[] = {
	{ "setjmp", returns_twice },
	{ "sigsetjmp", returns_twice },
	{ "sigsetjmp_cancel", returns_twice },
	{ "savectx", returns_twice },
	{ "vfork", returns_twice },
	{ "getcontext", returns_twice },
	{ "swapcontext", switches_stacks },
	{ "setcontext", switches_stacks },
	{ "jump_fcontext", switches_stacks },
	{ "ontop_fcontext", switches_stacks },
	{ "morestack", switches_stacks },
	{ "dl_runtime_resolve*", not_called },
	{ "dl_runtime_profile*", not_called },
	{ "dl_start_user", not_called },
	{ "kernel_sigreturn", not_called },
	{ "kernel_rt_sigreturn", not_called },
};

/* Entry points that are not called. They match exactly, since `start` is an ordinary name. */
static const char *const uncalled_entries[] = { "_start", "_dlstart", "__restore", "__restore_rt",
						"__start_context" };

static bool name_is(const char *name, const char *wanted)
{
	if (*name != *wanted)
		return false;
	size_t length = strcspn(wanted, "*");
	return strncmp(name, wanted, length) == 0 &&
	       (wanted[length] == '*' || name[length] == '\0' || name[length] == '@');
}

static const char *skip_prefix(const char *name, const char *prefix)
{
	name += strspn(name, "_");
	return text_starts_with(name, prefix) ? name + strlen(prefix) : name;
}

static bool is_jump_thunk(const struct arch *arch, const char *name)
{
	const char *const *thunk =
		arch != NULL && arch->calls != NULL ? arch->calls->jump_thunks : NULL;
	for (; thunk != NULL && *thunk != NULL; thunk++)
		if (name_is(name, *thunk))
			return true;
	return false;
}

static const char *reason_by_name(const struct arch *arch, const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(uncalled_entries); i++)
		if (name_is(name, uncalled_entries[i]))
			return not_called;

	name = skip_prefix(skip_prefix(skip_prefix(name, "GI_"), "libc_"), "interceptor_");
	for (size_t i = 0; i < ARRAY_LEN(special_functions); i++)
		if (name_is(name, special_functions[i].name))
			return special_functions[i].why;
	return is_jump_thunk(arch, name) ? not_called : NULL;
}

/* Old linkers give every library an entry point: whichever function comes first. */
static bool is_program_entry(const struct image *image, uint64_t vaddr)
{
	return vaddr == image->header.e_entry &&
	       (image->header.e_type == ET_EXEC ||
		(image_dynamic(image, DT_FLAGS_1) & DF_1_PIE) != 0 ||
		image_segment_of_type(image, PT_INTERP) != NULL);
}

/* Unwind data shows where functions start. At a later label, the stack may hold a frame already. */
static int reason_by_frame(const struct candidate *candidate, const char **why)
{
	uint64_t vaddr = candidate->symbol.elf.st_value;
	uint64_t start_vaddr;
	uint64_t size;
	int error = frames_function_at(candidate->module->object, vaddr, &start_vaddr, &size);
	if (error == 0 && start_vaddr != vaddr)
		*why = "it lies inside another function, so its return address is not known";
	return error_ends_search(error) ? error : 0;
}

int why_no_return(const struct candidate *candidate, bool is_go, const char **why)
{
	const struct image *image = object_image(candidate->module->object);
	if (candidate->kind == PROC_SITE_INLINE)
		*why = "it was inlined here, and has no return of its own";
	else if (candidate->kind == PROC_SITE_USDT)
		*why = "a USDT probe marks a place, not a call";
	else if (candidate->kind == PROC_SITE_LINE || candidate->kind == PROC_SITE_OFFSET)
		*why = "a line or an offset marks a place, not a call";
	else if (is_go)
		*why = "Go moves its stacks, so a return cannot be matched with its call";
	else if (is_program_entry(image, candidate->symbol.elf.st_value))
		*why = not_called;
	else
		*why = reason_by_name(image_arch(image), candidate->symbol.name);

	if (*why != NULL || candidate->kind == PROC_SITE_PLT ||
	    candidate->kind == PROC_SITE_UNRESOLVED)
		return 0;
	return reason_by_frame(candidate, why);
}
