/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/debug_data.h"

#include "base/error.h"
#include "dwarf/libdw_guard.h"

static const char *const section_names[][DEBUG_SECTIONS] = {
	[DEBUG_WHOLE] = { ".debug_info", ".debug_abbrev", ".debug_str", ".debug_str_offsets",
			  ".debug_rnglists", ".debug_ranges", ".debug_addr", ".debug_line",
			  ".debug_line_str" },
	[DEBUG_LOCATIONS] = { [DEBUG_LOCLISTS] = ".debug_loclists", ".debug_loc" },
	[DEBUG_SPLIT] = { ".debug_info.dwo", ".debug_abbrev.dwo", ".debug_str.dwo",
			  ".debug_str_offsets.dwo",
			  ".debug_rnglists.dwo", [DEBUG_LOCLISTS] = ".debug_loclists.dwo",
			  ".debug_loc.dwo" },
};

int debug_data_init(struct debug_data *data, const struct image *image, enum debug_kind kind)
{
	*data = (struct debug_data){ 0 };
	struct memory_elf_section sections[DEBUG_SECTIONS] = { 0 };
	for (size_t i = 0; i < DEBUG_SECTIONS; i++) {
		const char *name = section_names[kind][i];
		sections[i].name = name ?: "";
		int error = name != NULL ? section_data_find(image, name, &sections[i].data) : 0;
		if (error < 0)
			return error;
	}
	if (kind != DEBUG_LOCATIONS && sections[DEBUG_INFO].data.size == 0)
		return -ENOENT;

	int error = memory_elf_init(&data->copy, image, sections, DEBUG_SECTIONS);
	for (size_t i = 0; error == 0 && i < DEBUG_SECTIONS; i++)
		data->sections[i] = sections[i].copy;
	return error;
}

static void end_session(struct debug_data *data)
{
	dwarf_end(TAKE(data->dwarf));
	elf_end(TAKE(data->elf));
	data->shared = false;
}

void debug_data_deinit(struct debug_data *data)
{
	end_session(data);
	memory_elf_deinit(&data->copy);
	*data = (struct debug_data){ 0 };
}

int debug_data_begin(struct debug_data *data)
{
	if (data->dwarf != NULL) {
		data->shared |= !pthread_equal(data->first_thread, pthread_self());
		return 0;
	}

	errno = 0;
	data->elf = memory_elf_open(&data->copy);
	if (data->elf != NULL)
		data->dwarf = dwarf_begin_elf(data->elf, DWARF_C_READ, NULL);
	if (data->dwarf == NULL) {
		int error = errno == ENOMEM ? fail_memory()
					    : fail(ENOEXEC, "libdw says: %s", dwarf_errmsg(-1));
		end_session(data);
		return error;
	}
	libdw_guard(data->dwarf);
	data->first_thread = pthread_self();
	return 0;
}

void debug_data_abandon(struct debug_data *data)
{
	/*
	 * libdw keeps a table of pools, one for each thread. If it fails to grow that table it
	 * loses it, and dwarf_end() would follow a null pointer. A leak is the lesser harm.
	 */
	if (data->shared)
		data->dwarf = NULL;
	end_session(data);
}
