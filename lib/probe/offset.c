/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/offset.h"

#include <inttypes.h>

#include "base/error.h"
#include "code/function.h"

static int check(const struct candidates *candidates, const struct candidate *candidate,
		 uint64_t offset)
{
	if (candidate->kind == PROC_SITE_UNRESOLVED)
		return fail(ENOEXEC,
			    "it is an indirect function whose implementation is not known");
	if (offset == 0)
		return 0;

	CLEANUP(function_deinit) struct function function;
	int error = function_init(&function, space_target(candidates->view->space),
				  candidate->module, candidate->symbol.elf.st_value);
	return error < 0 ? error : function_check_offset(&function, offset);
}

static int move(struct candidates *candidates, struct candidate *candidate, uint64_t offset)
{
	int error = check(candidates, candidate, offset);
	if (error == 0 && !candidates_move(candidates, candidate, candidate->module,
					   candidate->symbol.elf.st_value + offset))
		error = fail(EILSEQ, "it lies outside the object's code");
	if (error_is_shortage(error))
		return error;
	if (error < 0)
		return fail(-error, "%s %s`%.200s%s%s+0x%" PRIx64 ": %s",
			    error == -EILSEQ ? "no instruction starts at"
					     : "cannot tell whether an instruction starts at",
			    candidate->module->info.name, candidate->symbol.name,
			    candidate->version != NULL ? "@" : "",
			    candidate->version != NULL ? candidate->version : "", offset,
			    error_message());
	candidate->kind = PROC_SITE_OFFSET;
	candidate->offset = offset;
	return 0;
}

static void drop_kind(struct candidates *candidates, enum proc_site_kind kind)
{
	size_t kept = 0;
	VECTOR_FOR(candidate, &candidates->all)
		if (candidate->kind != kind)
			candidates->all.items[kept++] = *candidate;
	candidates->all.count = kept;
}

/* An offset is read off the disassembly of one symbol, so it says nothing of other copies. */
int offset_apply(struct candidates *candidates, const struct probe *probe)
{
	drop_kind(candidates, PROC_SITE_INLINE);
	if (candidates->all.count == 0)
		return fail(ENOENT,
			    "'%.200s' is always inlined, so it has no offsets; use FILE:LINE",
			    probe->name.text);

	bool has_original = false;
	VECTOR_FOR(candidate, &candidates->all)
		has_original |= candidate->kind != PROC_SITE_CLONE;
	if (has_original && probe->name.glob == NULL)
		drop_kind(candidates, PROC_SITE_CLONE);

	int error = 0;
	VECTOR_FOR(candidate, &candidates->all)
		if (error == 0)
			error = move(candidates, candidate, probe->offset);
	return error;
}
