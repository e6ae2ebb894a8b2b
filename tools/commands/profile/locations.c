/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/profile/locations.h"

#include <inttypes.h>
#include <string.h>

#define MAX_INLINE_DEPTH 256

static uint32_t add_string(struct profile *profile, const char *text)
{
	return table_add_string(&profile->strings, text);
}

uint32_t function_of_label(struct profile *profile, const char *label, enum code_kind kind)
{
	const struct profile_function function = { .key = { add_string(profile, label), 0, kind } };
	return table_add(&profile->functions, &function.key);
}

uint32_t location_of_label(struct profile *profile, const char *label, enum code_kind kind)
{
	const struct profile_line line = { .key.function =
						   function_of_label(profile, label, kind) };
	const struct profile_location location = { .key.line =
							   table_add(&profile->lines, &line.key) };
	uint32_t id = table_add(&profile->locations, &location.key);
	profile_location(profile, id)->line = location.key.line;
	return id;
}

static enum code_kind kind_of(const struct locator *locator, const struct proc_object *object)
{
	if (locator->is_kernel)
		return CODE_KERNEL;
	if (object->flags & PROC_OBJECT_JIT)
		return CODE_GENERATED;
	return object->flags & PROC_OBJECT_PROGRAM ? CODE_PROGRAM : CODE_LIBRARY;
}

/* The path of a perf map or a jitdump holds a pid, so all generated code is one object here. */
static uint32_t add_object(const struct locator *locator, const struct proc_object *borrowed)
{
	struct profile *profile = locator->profile;
	enum code_kind kind = kind_of(locator, borrowed);
	const char *path = kind == CODE_GENERATED ? "[jit]" : borrowed->path;
	const char *name = kind == CODE_GENERATED ? path : borrowed->name;
	const struct profile_object wanted = {
		.key = { add_string(profile, path), add_string(profile, borrowed->build_id), kind }
	};
	uint32_t id = table_add(&profile->objects, &wanted.key);
	struct profile_object *object = profile_object(profile, id);
	if (object->name == 0)
		object->name = add_string(profile, name);
	if (object->problem == 0 && (borrowed->flags & PROC_OBJECT_NO_FILE))
		object->problem = add_string(profile, borrowed->problem);
	return id;
}

static uint32_t add_function(const struct locator *locator, const char *name, const char *raw_name)
{
	struct profile *profile = locator->profile;
	const struct profile_object *object = profile_object(profile, locator->object);
	const struct profile_function wanted = { .key = { add_string(profile, name), object->name,
							  object->key.kind } };
	uint32_t id = table_add(&profile->functions, &wanted.key);
	struct profile_function *function = profile_function(profile, id);
	if (function->raw_name == 0)
		function->raw_name = add_string(profile, raw_name);
	return id;
}

static bool is_stripped(const struct proc_object *object)
{
	return object->debug_path == NULL && strstr(object->symbols_from ?: "", "symtab") == NULL;
}

/* A symbol without a size names one byte, but unwind data may show that a function starts there. */
static bool find_first_byte(const struct locator *locator, const struct proc_location *where,
			    struct proc_location *first)
{
	const struct proc_addr start = { .addr = where->start };
	return where->name == NULL && where->start != PROC_UNKNOWN && !is_stripped(where->object) &&
	       proc_symbolize(locator->handle, &start, 1, first, sizeof(*first)) == 0 &&
	       first->name != NULL && first->start == where->start && first->size == 0;
}

/* A function without a name goes by its link-time address, on which all processes agree. */
static uint32_t add_symbol(const struct locator *locator, const struct proc_location *where)
{
	struct proc_location first;
	if (find_first_byte(locator, where, &first))
		where = &first;
	if (where->name != NULL && where->demangled[0] != '\0')
		return add_function(locator, where->demangled, where->name);

	const struct proc_object *object = where->object;
	const struct profile *profile = locator->profile;
	const char *name = profile_string(profile, profile_object(profile, locator->object)->name);
	AUTO_FREE char *label = NULL;
	if (where->start != PROC_UNKNOWN &&
	    !(object->flags & (PROC_OBJECT_JIT | PROC_OBJECT_NO_BIAS)))
		label = must_format("%s`0x%" PRIx64, name, where->start - object->bias);
	else
		label = must_format(name[0] == '[' ? "%s" : "[%s]", name);
	return add_function(locator, label, NULL);
}

/* The outermost function keeps its symbol's name, so that source adds frames and renames none. */
static uint32_t add_lines(const struct locator *locator, struct proc_addr addr,
			  const struct proc_location *where)
{
	struct profile *profile = locator->profile;
	struct profile_line line = { .key.function = add_symbol(locator, where) };
	struct proc_source chain[MAX_INLINE_DEPTH];
	ssize_t depth = 0;
	if (profile->with_source)
		depth = proc_addr2source(locator->handle, addr, chain, ARRAY_LEN(chain),
					 sizeof(*chain));
	if (depth <= 0 || depth > MAX_INLINE_DEPTH)
		return table_add(&profile->lines, &line.key);

	uint32_t id = 0;
	while (depth-- > 0) {
		const struct proc_source *source = &chain[depth];
		if (id != 0)
			line.key.function =
				add_function(locator, source->function ?: "[inlined]", NULL);
		line.key.file = add_string(profile, source->file);
		line.key.number = source->line;
		line.key.caller = id;
		id = table_add(&profile->lines, &line.key);
	}
	return id;
}

/* The kernel's objects have no mappings, so one stands for the whole of each. */
static struct proc_mapping find_mapping(const struct locator *locator, uint64_t addr)
{
	const struct proc_object *object = locator->borrowed;
	struct proc_mapping mapping = { .size = sizeof(mapping) };
	if (locator->is_kernel || proc_get_mapping(locator->handle, addr, &mapping) != 0)
		return (struct proc_mapping){ .addr = object->addr, .length = object->size };
	if (mapping.file_offset == PROC_UNKNOWN)
		mapping.file_offset = 0;
	return mapping;
}

/* Moves the address to where the first process had the same mapping. */
static void place(const struct locator *locator, struct profile_location *location, uint64_t addr,
		  const struct proc_location *where)
{
	struct profile *profile = locator->profile;
	struct proc_mapping found = find_mapping(locator, addr);
	if (addr - found.addr >= found.length)
		return;

	const struct profile_mapping wanted = { .key = { found.file_offset, found.length,
							 locator->object } };
	uint32_t known = profile->mappings.count;
	location->mapping = table_add(&profile->mappings, &wanted.key);
	struct profile_mapping *mapping = profile_mapping(profile, location->mapping);
	if (location->mapping > known)
		mapping->addr = found.addr;
	mapping->lacks_names |= where->name == NULL && is_stripped(where->object);
	mapping->has_lines |= profile_line(profile, location->line)->key.number != 0;
	location->addr = mapping->addr + (addr - found.addr);
}

/* Generated code lies elsewhere in each process and has no file, so its address is of no use. */
static uint64_t offset_of(struct proc_addr addr, const struct proc_location *where)
{
	if (where->object->flags & PROC_OBJECT_JIT)
		return 0;
	if (where->file_offset != PROC_UNKNOWN)
		return where->file_offset - addr.is_return;
	return addr.addr - addr.is_return - where->object->addr;
}

/* GNU ld gives one build ID to two programs that differ only in the names of their functions. */
static bool has_other_symbol(const struct profile *profile, uint32_t id, const char *name)
{
	const struct profile_location *location = profile_location(profile, id);
	return location->line != 0 &&
	       strcmp(profile_string(profile, location->symbol), name ?: "") != 0;
}

static uint32_t add_location(struct locator *locator, struct proc_addr addr,
			     const struct proc_location *where)
{
	struct profile *profile = locator->profile;
	const struct proc_object *object = where->object;
	if (object == NULL)
		return location_of_label(profile, "[unknown]",
					 locator->is_kernel ? CODE_KERNEL : CODE_UNKNOWN);
	if (object != locator->borrowed) {
		locator->borrowed = object;
		locator->object = add_object(locator, object);
	}

	bool is_generated = object->flags & PROC_OBJECT_JIT;
	bool is_constant =
		object->build_id != NULL && where->start != PROC_UNKNOWN && !is_generated;
	struct profile_location wanted = { .key = { offset_of(addr, where), locator->object, 0 } };
	uint32_t id = is_constant ? table_add(&profile->locations, &wanted.key) : 0;
	if (id == 0 || has_other_symbol(profile, id, where->name)) {
		wanted.key.line = add_lines(locator, addr, where);
		id = table_add(&profile->locations, &wanted.key);
	}
	struct profile_location *location = profile_location(profile, id);
	if (location->line != 0)
		return id;

	location->line = wanted.key.line ?: add_lines(locator, addr, where);
	location->symbol = add_string(profile, where->name);
	if (!is_generated)
		place(locator, location, addr.addr - addr.is_return, where);
	return id;
}

/* Generated code, and the kernel's modules and BPF programs, change within a generation. */
static bool may_be_cached(const struct locator *locator, const struct proc_object *object)
{
	return object != NULL && !(object->flags & PROC_OBJECT_JIT) &&
	       (!locator->is_kernel || (object->flags & PROC_OBJECT_PROGRAM));
}

uint32_t location_of_code(struct locator *locator, struct proc_addr addr)
{
	if (locator->generation == 0)
		proc_get_generation(locator->handle, &locator->generation);
	uint64_t hash = (addr.addr + (locator->generation << 32)) * UINT64_C(0x9e3779b97f4a7c15);
	struct recent_addr *recent = &locator->profile->recent[hash >> (64 - RECENT_ADDR_BITS)];
	if (recent->generation == locator->generation && recent->addr == addr.addr &&
	    recent->is_return == addr.is_return && recent->location != 0)
		return recent->location;

	struct proc_location where;
	if (proc_symbolize(locator->handle, &addr, 1, &where, sizeof(where)) != 0)
		where = (struct proc_location){ 0 };
	uint32_t location = add_location(locator, addr, &where);
	if (may_be_cached(locator, where.object))
		*recent = (struct recent_addr){ locator->generation, addr.addr, addr.is_return,
						location };
	return location;
}
