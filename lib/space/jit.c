/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/jit.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "space/generated/function_list.h"
#include "space/generated/jitdump.h"
#include "space/generated/jitdump_frames.h"
#include "space/generated/lent_names.h"
#include "space/generated/perf_map.h"
#include "symbols/providers/perf_map.h"

/* A process has one for each JIT compiler in it, and maybe those of its ancestors. */
#define MAX_DUMPS 8

struct jit {
	struct target *target;
	struct lock lock;
	struct perf_map map;
	VECTOR(struct jitdump *) dumps; /* an unused one is kept for its module's sake */
	atomic_uint used_dumps;
	struct lent_names names;
};

/* Holds the lock until the end of the scope, and then closes the files that may not stay open. */
#define USE_FILES(jit)                                                                             \
	LOCK_OR_FAIL(&(jit)->lock);                                                                \
	CLEANUP(rest_files) __attribute__((unused)) struct jit *in_use = (jit)

static void rest_files(struct jit *const *jit)
{
	if (target_shows_present((*jit)->target))
		return;
	followed_file_rest(&(*jit)->map.file);
	VECTOR_FOR(dump, &(*jit)->dumps)
		followed_file_rest(&(*dump)->file);
}

int jit_create(struct target *target, struct jit **jit)
{
	*jit = calloc(1, sizeof(**jit));
	if (*jit == NULL)
		return fail_memory();
	(*jit)->target = target;
	perf_map_init(&(*jit)->map, target);
	return 0;
}

void jit_destroy(struct jit *jit)
{
	if (jit == NULL)
		return;
	followed_file_close(&jit->map.file);
	if (lock_is_held(&jit->lock))
		return;

	perf_map_deinit(&jit->map);
	VECTOR_FOR(dump, &jit->dumps)
		jitdump_destroy(*dump);
	free(jit->dumps.items);
	lent_names_clear(&jit->names);
	free(jit);
}

static int find_unused_dump(struct jit *jit, const struct mapping *mapping, struct jitdump **result)
{
	VECTOR_FOR(dump, &jit->dumps) {
		*result = *dump;
		if (!(*dump)->is_used && jitdump_has_path_of(*dump, mapping))
			return 0;
	}
	int error = VECTOR_RESERVE(&jit->dumps, 1);
	if (error == 0)
		error = jitdump_create(jit->target, mapping, result);
	if (error == 0)
		jit->dumps.items[jit->dumps.count++] = *result;
	return error;
}

static int use_dump(struct jit *jit, const struct mapping *mapping)
{
	VECTOR_FOR(dump, &jit->dumps) {
		if ((*dump)->is_used && mapping_same_file(&(*dump)->mapping, mapping))
			return 0;
	}
	if (jit->used_dumps == MAX_DUMPS) {
		log_line("%s: not used: the process has more than %d jitdumps", mapping->path,
			 MAX_DUMPS);
		return 0;
	}

	struct jitdump *dump;
	int error = find_unused_dump(jit, mapping, &dump);
	if (error == 0)
		error = jitdump_use(dump, mapping);
	jit->used_dumps += error == 0;
	return error;
}

int jit_open_files(struct jit *jit, const struct layout *layout)
{
	USE_FILES(jit);
	bool has_room_for_code = false;
	VECTOR_FOR(mapping, &layout->mappings) {
		if (!(mapping->flags & MA_EXEC) || mapping->path[0] == '[')
			continue;
		int error = jitdump_writer(mapping) > 0 && target_can_open_files(jit->target)
				    ? use_dump(jit, mapping)
				    : 0;
		if (error < 0)
			return error;
		has_room_for_code |= layout_module_at(layout, mapping->start) == NULL;
	}

	/* A recorded target goes from layout to layout with the times that it is asked about. */
	if (target_shows_present(jit->target))
		perf_map_search_reset(&jit->map.search);
	else if (jit->map.search.failed_at != 0)
		return 0;
	int error = has_room_for_code ? perf_map_find(&jit->map) : 0;
	return error == -ENOENT ? 0 : error;
}

static void forget_dumps(struct jit *jit)
{
	VECTOR_FOR(dump, &jit->dumps)
		jitdump_forget(*dump);
	jit->used_dumps = 0;
}

int jit_reset(struct jit *jit)
{
	LOCK_OR_FAIL(&jit->lock);
	perf_map_skip_lines(&jit->map);
	forget_dumps(jit);
	return 0;
}

int jit_close_files(struct jit *jit)
{
	LOCK_OR_FAIL(&jit->lock);
	perf_map_forget(&jit->map);
	forget_dumps(jit);
	return 0;
}

int jit_release_names(struct jit *jit)
{
	LOCK_OR_FAIL(&jit->lock);
	lent_names_clear(&jit->names);

	size_t kept = 0;
	VECTOR_FOR(dump, &jit->dumps) {
		if ((*dump)->is_used)
			jit->dumps.items[kept++] = *dump;
		else
			jitdump_destroy(*dump);
	}
	jit->dumps.count = kept;
	return 0;
}

int jit_module(struct jit *jit, size_t number, struct module **module)
{
	USE_FILES(jit);
	VECTOR_FOR(dump, &jit->dumps) {
		if ((*dump)->is_used && number-- == 0) {
			*module = (*dump)->module;
			return jitdump_update(*dump); /* for its `problem` */
		}
	}
	int error = number == 0 ? perf_map_find(&jit->map) : -ENOENT;
	*module = jit->map.module;
	return error;
}

int jit_module_named(struct jit *jit, const char *name, struct module **module)
{
	const char *base = text_base_name(name);
	if (!text_starts_with(base, PERF_MAP_PREFIX) && !text_starts_with(base, JITDUMP_PREFIX))
		return -ENOENT;
	for (size_t number = 0;; number++) {
		int error = jit_module(jit, number, module);
		if (error < 0 || module_name_rank(*module, name) <= RANK_UP_TO_DOT)
			return error;
	}
}

bool jit_has_dump(const struct jit *jit)
{
	return jit->used_dumps > 0;
}

bool jit_is_likely_absent(const struct jit *jit)
{
	return !jit_has_dump(jit) && jit->map.file.fd < 0 &&
	       perf_map_search_failed_lately(&jit->map.search);
}

static int update_dumps(struct jit *jit)
{
	VECTOR_FOR(dump, &jit->dumps) {
		int error = (*dump)->is_used ? jitdump_update(*dump) : 0;
		if (error < 0)
			return error;
	}
	return 0;
}

int jit_update(struct jit *jit)
{
	USE_FILES(jit);
	int error = perf_map_update(&jit->map);
	return error_is_shortage(error) ? error : update_dumps(jit);
}

int jit_update_dumps(struct jit *jit)
{
	USE_FILES(jit);
	return update_dumps(jit);
}

int jit_dump_time(struct jit *jit, uint64_t *time)
{
	*time = PROC_UNKNOWN;
	if (!jit_has_dump(jit) || jit->target->has_ended || target_has_exited(jit->target))
		return 0;

	USE_FILES(jit);
	int error = update_dumps(jit);
	VECTOR_FOR(dump, &jit->dumps)
		*time = MIN(*time, jitdump_time(*dump));
	return error;
}

static int list_dump(struct jitdump *dump, struct function_list *list)
{
	int error = jitdump_update(dump);
	VECTOR_FOR(function, &dump->index.history.functions) {
		struct dumped_function found;
		if (error == 0)
			error = jitdump_function_at(dump, function->start, &found);
		if (error == 0 && found.function == function)
			error = function_list_add(list, function);
		if (error == -ENOENT)
			error = 0;
	}
	return error;
}

static int list_past_map(const struct perf_map *map, struct function_list *list)
{
	int error = 0;
	VECTOR_FOR(function, &map->history.functions) {
		if (error == 0 &&
		    code_history_at(&map->history, function->start, map->target->time) == function)
			error = function_list_add(list, function);
	}
	return error;
}

int jit_snapshot(struct jit *jit, const struct module *module, struct object_file **object)
{
	USE_FILES(jit);
	CLEANUP(function_list_deinit) struct function_list list = { 0 };
	int error = 0;
	if (module == jit->map.module) {
		error = perf_map_update(&jit->map);
		if (error == 0 && target_shows_present(jit->target))
			return perf_map_snapshot(&jit->map, object);
		if (error == 0)
			error = list_past_map(&jit->map, &list);
	}
	VECTOR_FOR(dump, &jit->dumps) {
		if ((*dump)->is_used && (*dump)->module == module)
			error = list_dump(*dump, &list);
	}
	return error_is_shortage(error) ? error : function_list_to_object(&list, object);
}

/* Of several dumps that name an address, the one with the latest record is right. */
static int find_in_dumps(struct jit *jit, uint64_t addr, struct dumped_function *latest)
{
	latest->function = NULL;
	VECTOR_FOR(dump, &jit->dumps) {
		struct dumped_function found;
		int error = jitdump_function_at(*dump, addr, &found);
		if (error == 0 && (latest->function == NULL ||
				   found.function->made.earliest > latest->function->made.earliest))
			*latest = found;
		else if (error_is_shortage(error))
			return error;
	}
	return latest->function != NULL ? 0 : -ENOENT;
}

/* The same, unless the perf map has another name, which the dump may yet have to catch up with. */
static int find_undisputed(struct jit *jit, uint64_t addr, struct dumped_function *dumped)
{
	int error = find_in_dumps(jit, addr, dumped);
	if (error < 0 || dumped->is_certain)
		return error;

	struct generated_function line;
	error = perf_map_function_at(&jit->map, addr, &line);
	if (error < 0)
		return error == -ENOENT ? 0 : error;
	return strcmp(line.name, dumped->function->name) == 0 ? 0 : -ESTALE;
}

static int lend_symbol(struct jit *jit, struct module *module,
		       const struct generated_function *function, struct jit_symbol *symbol)
{
	const struct lent_name *name;
	int error = lent_names_add(&jit->names, function->name, strlen(function->name), &name);
	if (error < 0)
		return error;
	*symbol = (struct jit_symbol){ .module = module,
				       .elf = perf_map_symbol(function->start, function->size),
				       .name = name->raw,
				       .demangled = name->demangled };
	return 0;
}

int jit_symbol_at(struct jit *jit, uint64_t addr, struct jit_symbol *symbol)
{
	if (!jit_has_dump(jit) && !jit->map.file.is_known)
		return -ENOENT;

	USE_FILES(jit);
	struct dumped_function dumped;
	int error = find_undisputed(jit, addr, &dumped);
	if (error == 0)
		return lend_symbol(jit, dumped.dump->module, dumped.function, symbol);

	struct generated_function line;
	if (error == -ENOENT)
		error = perf_map_function_at(&jit->map, addr, &line);
	if (error != 0)
		return error == -ESTALE ? -ENOENT : error;
	return lend_symbol(jit, jit->map.module, &line, symbol);
}

int jit_source_at(struct jit *jit, uint64_t addr, size_t word_size, struct proc_source *source)
{
	USE_FILES(jit);
	struct dumped_function dumped;
	struct generated_line line;
	struct jit_symbol symbol;
	const struct lent_name *file = NULL;
	int error = find_undisputed(jit, addr, &dumped);
	if (error == 0)
		error = jitdump_line(&dumped, addr, word_size, &line);
	if (error == 0)
		error = lend_symbol(jit, dumped.dump->module, dumped.function, &symbol);
	if (error == 0 && line.file_length > 0)
		error = lent_names_add(&jit->names, line.file, line.file_length, &file);
	if (error != 0)
		return error == -ESTALE ? -ENOENT : error;

	*source = (struct proc_source){ symbol.demangled, file != NULL ? file->raw : NULL,
					line.line, line.column };
	return 0;
}

/* Finds the function at `addr`, or else one that has the same code. */
static int find_code(struct jit *jit, uint64_t addr, struct dumped_function *found,
		     uint64_t *offset)
{
	int error = find_in_dumps(jit, addr, found);
	if (error == 0)
		*offset = addr - found->function->start;
	VECTOR_FOR(dump, &jit->dumps) {
		if (error != -ENOENT)
			break;
		found->dump = *dump;
		found->function = jitdump_index_twin(&(*dump)->index, addr, offset);
		error = found->function != NULL ? 0 : -ENOENT;
	}
	return error;
}

int jit_rule_at(struct jit *jit, const struct frame_abi *abi, uint64_t addr,
		union rule_buffer *buffer)
{
	USE_FILES(jit);
	struct dumped_function found;
	uint64_t offset = 0;
	struct cursor frames;
	int error = find_code(jit, addr, &found, &offset);
	if (error == 0)
		error = jitdump_part(&found, PART_FRAMES, &frames);
	if (error != 0)
		return error;
	return jitdump_rule_at(abi, frames, found.function->size, offset, buffer) ? 0 : -ENOENT;
}

ssize_t jit_read_code(struct jit *jit, uint64_t addr, uint64_t start, void *buffer, size_t size)
{
	USE_FILES(jit);
	struct dumped_function found;
	uint64_t offset = 0;
	struct cursor code;
	int error = find_code(jit, addr, &found, &offset);
	if (error == 0)
		error = jitdump_part(&found, PART_CODE, &code);
	if (error != 0)
		return error;

	uint64_t code_addr = addr - offset;
	uint64_t first = MAX(start, code_addr);
	size = MIN(size, code_addr + code.size - start);
	size_t before = MIN(first - start, size);
	memset(buffer, 0, before);
	memcpy((char *)buffer + before, code.bytes + (first - code_addr), size - before);
	return (ssize_t)size;
}
