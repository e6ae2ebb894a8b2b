/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/source_lines.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "files/debug_file.h"
#include "files/file_search.h"
#include "object/source_chain.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug/"

/*
 * After a download has timed out, start no other for this long. One call may want a file for each
 * of many objects, and must not wait for a silent server each time.
 */
#define PAUSE_AFTER_TIMEOUT (60 * NANOSECONDS)

struct module_finder {
	struct dwarf_finder finder;
	struct space *space;
	const struct module *module;
};

/* The search for one file that DWARF names. */
struct dwarf_file_search {
	struct file_search candidates;
	const struct wanted_file *wanted;
	const struct module *module;
	struct debug_search search;
};

static int try_as_recorded(const struct dwarf_file_search *search)
{
	const struct wanted_file *wanted = search->wanted;
	if (wanted->name[0] == '/')
		return file_search_try(&search->candidates, "%s", wanted->name);
	if (wanted->folder != NULL && wanted->folder[0] == '/')
		return file_search_try(&search->candidates, "%s/%s", wanted->folder, wanted->name);
	return -ENOENT;
}

static int try_beside(const struct dwarf_file_search *search, const char *path)
{
	if (path == NULL)
		return -ENOENT;

	const char *name = search->wanted->name;
	int folder = (int)(text_base_name(path) - path); /* with its last slash */
	int error =
		file_search_try(&search->candidates, "%.*s%s", folder, path, text_base_name(name));
	if (error == -ENOENT && name[0] != '/' && name != text_base_name(name))
		error = file_search_try(&search->candidates, "%.*s%s", folder, path, name);
	return error;
}

/* A debug package that was unpacked elsewhere still names its files as if it were installed. */
static int try_debug_dirs(const struct dwarf_file_search *search)
{
	const char *name = search->wanted->name;
	name = text_starts_with(name, SYSTEM_DEBUG_DIR) ? name + strlen(SYSTEM_DEBUG_DIR)
							: text_base_name(name);
	VECTOR_FOR(dir, &search->search.settings->debug_dirs) {
		int error = file_search_try(&search->candidates, "%s/%s", *dir, name);
		if (error != -ENOENT)
			return error;
	}
	return -ENOENT;
}

static int try_build_id(struct dwarf_file_search *search)
{
	if (search->wanted->build_id == NULL)
		return -ENOENT;
	struct image *image = NULL;
	int error = debug_search_build_id(&search->search, search->wanted->build_id,
					  BUILD_DEBUG_FILE, &image);
	return file_search_consider(&search->candidates, error, image);
}

static int try_everywhere(struct dwarf_file_search *search)
{
	int error = try_as_recorded(search);
	if (error == -ENOENT)
		error = try_beside(search, search->module->info.debug_path);
	if (error == -ENOENT)
		error = try_beside(search, search->module->info.path);
	if (error == -ENOENT)
		error = try_debug_dirs(search);
	return error == -ENOENT ? try_build_id(search) : error;
}

static int find(const struct dwarf_finder *finder, const struct wanted_file *wanted)
{
	const struct module_finder *self = (const struct module_finder *)finder;
	CLEANUP(owned_root_deinit) struct owned_root root;
	int error = target_open_root(space_target(self->space), &root);
	if (error_is_shortage(error))
		return error;

	/* A process that has exited no longer has a root, but the host may have the file. */
	if (error < 0)
		root.root = *HOST_ROOT;

	struct dwarf_file_search search = {
		.candidates = { &root.root, self->module->info.path, wanted->consider,
				wanted->arg },
		.wanted = wanted,
		.module = self->module,
		.search = { .settings = space_settings(self->space), .root = &root.root },
	};
	_Atomic uint64_t *timed_out_at = space_timed_out_at(self->space);
	uint64_t last = *timed_out_at;
	if (last != 0 && clock_now() < last + PAUSE_AFTER_TIMEOUT)
		search.search.deadline = last;

	error = try_everywhere(&search);
	if (search.search.deadline != 0 && clock_now() >= search.search.deadline)
		*timed_out_at = search.search.deadline;
	return error;
}

static struct module_finder finder_for(struct space *space, const struct module *module)
{
	return (struct module_finder){ { find, space_serial(space) }, space, module };
}

int space_source_functions(struct space *space, const struct module *module,
			   source_name_filter *wanted, source_function_visitor *visit, void *arg)
{
	if (module->object == NULL)
		return 0;
	const struct module_finder self = finder_for(space, module);
	return source_functions_each(module->object, &self.finder, wanted, visit, arg);
}

ssize_t space_source_chain(struct space *space, const struct module *module, uint64_t addr,
			   struct proc_source *chain, size_t max)
{
	if (module->object == NULL)
		return 0;
	const struct module_finder self = finder_for(space, module);
	return source_chain_at(module->object, &self.finder, addr - module->info.bias, chain, max);
}

int space_source_statements(struct space *space, const struct module *module,
			    struct statement_search *search)
{
	const struct module_finder self = finder_for(space, module);
	return object_statements(module->object, &self.finder, search);
}

int space_source_prototype(struct space *space, const struct module *module, uint64_t vaddr,
			   enum prototype_of of, struct prototype *prototype)
{
	const struct module_finder self = finder_for(space, module);
	return source_prototype_at(module->object, &self.finder, vaddr, of, prototype);
}

int space_source_declaration(struct space *space, const struct module *module, const char *name,
			     struct prototype *prototype)
{
	const struct module_finder self = finder_for(space, module);
	return source_prototype_declared(module->object, &self.finder, name, prototype);
}
