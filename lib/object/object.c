/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes an object from the providers of names, and keeps its lazy parts. */
#include <stdio.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "object/internal.h"

/* The order matters: .dynsym comes first, and a symbol that two tables have is the first one's. */
static const struct provider *const providers[] = {
	&provider_dynsym,	 &provider_memory,    &provider_symtab,	  &provider_debug_file,
	&provider_minidebuginfo, &provider_gopclntab, &provider_perf_map,
};

_Static_assert(ARRAY_LEN(providers) <= MAX_TABLES, "an entry has too few bits for its table");

struct built_part {
	const struct lazy_part *part;
	void *data;
	struct built_part *next;
};

/* Appends `item` to the string `*list`, which may be NULL. The result is in the object's arena. */
static int append(struct object_file *object, const char **list, const char *separator,
		  const char *item)
{
	AUTO_FREE char *longer = NULL;
	if (*list != NULL && asprintf(&longer, "%s%s%s", *list, separator, item) < 0) {
		longer = NULL;
		return fail_memory();
	}
	const char *text = longer != NULL ? longer : item;
	*list = arena_copy(&object->strings, text, strlen(text));
	return *list != NULL ? 0 : fail_memory();
}

static int note_damage(struct object_file *object, const struct provider *provider)
{
	error_record(0, "%s is unusable: %s", provider->name, error_message());
	log_line("%s: %s", image_label(object->image), error_message());
	return append(object, &object->problem, "; ", error_message());
}

/* A table points into itself, so the array is sized first and never moves. */
static int open_providers(struct object_file *object, struct provider_input input)
{
	static const struct provider *const of_kernel[] = { &provider_kallsyms };
	const struct provider *const *wanted = input.rows != NULL ? of_kernel : providers;
	size_t count = input.rows != NULL ? ARRAY_LEN(of_kernel) : ARRAY_LEN(providers);
	object->tables = calloc(count, sizeof(*object->tables));
	if (object->tables == NULL)
		return fail_memory();

	for (size_t i = 0; i < count; i++) {
		struct table *table = &object->tables[object->table_count];
		int error = wanted[i]->open(&input, table);
		if (error == 0) {
			table->number = (uint8_t)object->table_count++;
			input.has_full_table |= table->kind == TABLE_FULL;
			error = append(object, &object->providers, ",", wanted[i]->name);
		} else {
			table_deinit(table);
			if (!error_is_shortage(error))
				error = error == -ENOENT ? 0 : note_damage(object, wanted[i]);
		}
		if (error < 0)
			return error;
	}
	if (object->table_count == 0 && object->problem == NULL)
		object->problem = "it has no symbol table, and no debug file was found";
	return 0;
}

static struct image *if_has_ctf(struct image *image)
{
	return image != NULL && image_section_named(image, ".ctf") != NULL ? image : NULL;
}

int object_create(const struct provider_input *input, struct object_file **result)
{
	struct object_file *object = malloc(sizeof(*object));
	if (object == NULL)
		return fail_memory();

	*object = (struct object_file){
		.image = image_hold(input->image),
		.debug = image_hold(input->debug),
		.types = if_has_ctf(input->image) ?: if_has_ctf(input->debug),
	};
	int error = open_providers(object, *input);
	if (error < 0)
		object_destroy(object);
	else
		*result = object;
	return error;
}

void object_destroy(struct object_file *object)
{
	/* Destroy the newest lazy part first, since it may use the older ones. */
	for (struct built_part *built = object->lazy_parts, *next; built != NULL; built = next) {
		next = built->next;
		built->part->destroy(built->data);
		free(built);
	}
	name_index_destroy(object->by_name);
	addr_index_destroy(object->by_addr);
	coarse_index_destroy(object->coarse);
	for (size_t i = 0; i < object->table_count; i++)
		table_deinit(&object->tables[i]);
	free(object->tables);
	arena_deinit(&object->strings);
	image_release(object->image);
	image_release(object->debug);
	free(object);
}

static size_t image_memory(const struct image *image)
{
	if (image == NULL)
		return 0;
	return sizeof(*image) + image->pinned.buffer.size +
	       image->sections.count * sizeof(GElf_Shdr);
}

size_t object_memory(const struct object_file *object)
{
	size_t total = sizeof(*object) + ARRAY_LEN(providers) * sizeof(struct table) +
		       image_memory(object->image) + image_memory(object->debug) +
		       addr_index_memory(object->by_addr) + name_index_memory(object->by_name) +
		       coarse_index_memory(object->coarse) + object->strings.size;

	for (const struct table *table = object->tables;
	     table < object->tables + object->table_count; table++) {
		total += strtab_memory(&table->strings) + table->made_rows.size;
		if (table->image != object->image && table->image != object->debug)
			total += image_memory(table->image);
	}
	for (const struct built_part *built = object->lazy_parts; built != NULL;
	     built = built->next)
		total += built->part->memory(built->data);
	return total;
}

struct image *object_image(const struct object_file *object)
{
	return object->image;
}

struct image *object_debug_image(const struct object_file *object)
{
	return object->debug;
}

struct image *object_types_image(const struct object_file *object)
{
	return object->types;
}

const char *object_providers(const struct object_file *object)
{
	return object->providers;
}

const char *object_problem(const struct object_file *object)
{
	return object->problem;
}

bool object_has_table(const struct object_file *object, enum table_kind kind)
{
	for (size_t i = 0; i < object->table_count; i++) {
		if (object->tables[i].kind == kind)
			return true;
	}
	return false;
}

bool object_has_lazy_part(const struct object_file *object, const struct lazy_part *part,
			  void **data)
{
	for (const struct built_part *built = object->lazy_parts; built != NULL;
	     built = built->next) {
		if (built->part == part) {
			*data = built->data;
			return true;
		}
	}
	return false;
}

static int build_part(struct object_file *object, const struct lazy_part *part, void **data)
{
	AUTO_FREE struct built_part *built = malloc(sizeof(*built));
	int error = built != NULL ? part->create(object, data) : fail_memory();
	if (error < 0)
		return error;

	*built = (struct built_part){ part, *data, object->lazy_parts };
	object->lazy_parts = TAKE(built);
	return 0;
}

int object_lazy_part(struct object_file *object, const struct lazy_part *part, void **data)
{
	/*
	 * The object whose `lazy_parts_lock` this thread holds. One `create` may ask for another
	 * part, and must not take the lock again.
	 */
	static _Thread_local const struct object_file *building;

	if (object_has_lazy_part(object, part, data))
		return 0;
	if (building != NULL && building == object)
		return build_part(object, part, data);

	LOCK_OR_FAIL(&object->lazy_parts_lock);
	const struct object_file *outer = building;
	building = object;
	int error = object_has_lazy_part(object, part, data) ? 0 : build_part(object, part, data);
	building = outer;
	return error;
}
