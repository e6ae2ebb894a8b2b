/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/module.h"

#include "base/error.h"
#include "base/text.h"

static int copy_string(struct module *module, const char *text, const char **copy)
{
	*copy = text != NULL ? arena_copy(&module->strings, text, strlen(text)) : NULL;
	return text != NULL && *copy == NULL ? fail_memory() : 0;
}

static int add_span(struct module *module, uint64_t start, uint64_t end)
{
	start = MAX(start, module->info.addr);
	end = MIN(end, module->info.addr + module->info.size);
	if (start >= end)
		return 0;

	struct addr_range *last =
		module->spans.count > 0 ? &module->spans.items[module->spans.count - 1] : NULL;
	if (last == NULL || start < last->start || start > last->end)
		return VECTOR_PUSH(&module->spans, (struct addr_range){ start, end });
	last->end = MAX(last->end, end);
	return 0;
}

static int find_spans(struct module *module, uint64_t page)
{
	if (module->object == NULL)
		return add_span(module, 0, UINT64_MAX);

	VECTOR_FOR(segment, &object_image(module->object)->segments) {
		uint64_t start = module->info.bias + segment->p_vaddr;
		if (segment->p_type == PT_LOAD && segment->p_memsz > 0 &&
		    add_span(module, align_down(start, page),
			     align_up(start + segment->p_memsz, page)) < 0)
			return -ENOMEM;
	}
	return 0;
}

static void describe_object(struct proc_object *info, const struct object_file *object)
{
	const struct image *image = object_image(object);
	const struct image *debug = object_debug_image(object);
	info->soname = image->soname;
	info->build_id = image->build_id[0] != '\0' ? image->build_id : NULL;
	info->debug_path = debug != NULL ? debug->pinned.path : NULL;
	info->symbols_from = object_providers(object);
	if (info->problem == NULL)
		info->problem = object_problem(object);
}

static int fill(struct module *module, const struct module_spec *spec)
{
	int error = copy_string(module, spec->path, &module->info.path);
	if (error == 0)
		error = copy_string(module, spec->problem, &module->info.problem);
	if (error == 0 && module->object == NULL)
		error = copy_string(module, spec->build_id, &module->info.build_id);
	if (error == 0)
		error = module_learn_name(module, spec->loaded_as);
	if (error < 0)
		return error;

	module->info.name = text_base_name(module->info.path);
	module->lowest.path = module->info.path;
	if (module->object != NULL)
		describe_object(&module->info, module->object);
	return find_spans(module, spec->page_size);
}

int module_create(const struct module_spec *spec, struct module **result)
{
	struct module *module = malloc(sizeof(*module));
	if (module == NULL)
		return fail_memory();

	*module = (struct module){
		.info = { .addr = spec->lowest.start,
			  .size = spec->end - spec->lowest.start,
			  .bias = spec->bias,
			  .lmid = spec->lmid,
			  .flags = spec->flags },
		.object = object_hold(spec->object),
		.lowest = spec->lowest,
		.refs = 1,
	};
	int error = fill(module, spec);
	if (error < 0)
		module_release(module);
	else
		*result = module;
	return error;
}

struct module *module_hold(struct module *module)
{
	module->refs++;
	return module;
}

void module_release(struct module *module)
{
	if (module == NULL || --module->refs > 0)
		return;
	object_release(module->object);
	free(module->spans.items);
	arena_deinit(&module->strings);
	free(module);
}

int module_learn_name(struct module *module, const char *loaded_as)
{
	if (module->loaded_as != NULL || loaded_as == NULL || loaded_as[0] == '\0')
		return 0;

	const char *copy;
	int error = copy_string(module, loaded_as, &copy);
	module->loaded_as = copy;
	return error;
}

uint64_t module_segment_addr(const struct module *module, uint32_t type)
{
	const GElf_Phdr *segment =
		module != NULL && module->object != NULL
			? image_segment_of_type(object_image(module->object), type)
			: NULL;
	return segment != NULL ? module->info.bias + segment->p_vaddr : 0;
}

static enum name_rank rank_against(const char *own, const char *name, size_t length,
				   enum name_rank whole, enum name_rank start)
{
	if (own == NULL || strncmp(own, name, length) != 0)
		return RANK_NONE;
	if (own[length] == '\0')
		return whole;
	return own[length] == '.' ? RANK_UP_TO_DOT : start;
}

uint64_t module_name_take_lmid(const char **name)
{
	if (LIKELY((*name)[0] != 'L' || (*name)[1] != 'M'))
		return ANY_NAMESPACE;

	const char *rest = *name + strlen("LM");
	uint64_t lmid;
	if (!text_parse_hex(&rest, &lmid) || *rest != '`' || lmid == ANY_NAMESPACE)
		return ANY_NAMESPACE;
	*name = rest + 1;
	return lmid;
}

enum name_rank module_name_rank(const struct module *module, const char *name)
{
	const struct proc_object *info = &module->info;
	uint64_t lmid = module_name_take_lmid(&name);
	if (lmid != ANY_NAMESPACE && lmid != info->lmid)
		return RANK_NONE;

	const char *loaded_as = module->loaded_as;
	if (strcmp(name, info->name) == 0)
		return RANK_BASE_NAME;
	if (strchr(name, '/') != NULL) {
		bool same = strcmp(name, info->path) == 0 ||
			    (loaded_as != NULL && strcmp(name, loaded_as) == 0);
		return same ? RANK_PATH : RANK_NONE;
	}
	size_t length = strlen(name);
	if (length == 0)
		return RANK_NONE;

	/* If the loader opened it through a symbolic link, the link's name ranks like a soname. */
	const char *link_name = loaded_as != NULL ? text_base_name(loaded_as) : NULL;
	const enum name_rank ranks[] = {
		rank_against(info->name, name, length, RANK_BASE_NAME, RANK_PREFIX),
		rank_against(info->soname, name, length, RANK_SONAME, RANK_NONE),
		rank_against(link_name, name, length, RANK_SONAME, RANK_NONE),
		(info->flags & PROC_OBJECT_PROGRAM) && strcmp(name, "a.out") == 0 ? RANK_ALIAS
										  : RANK_NONE,
	};
	return MIN(MIN(ranks[0], ranks[1]), MIN(ranks[2], ranks[3]));
}
