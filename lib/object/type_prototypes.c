/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/type_prototypes.h"

#include "base/error.h"

#ifdef WITH_CTF

#include "base/log.h"
#include "ctf/ctf_types.h"
#include "object/type_symbols.h"

struct typed_function {
	uint64_t vaddr;
	uint64_t type;
};

struct type_prototypes {
	struct ctf_checked_dict dict;
	struct type_symbols symbols;
	struct ctf_types types;
	VECTOR(struct typed_function) functions; /* by vaddr */
};

static int add_function(struct type_prototypes *prototypes, const Elf64_Sym *sym, uint64_t type)
{
	if (type == 0)
		return 0;
	return VECTOR_PUSH(&prototypes->functions, (struct typed_function){ sym->st_value, type });
}

static int list_by_position(struct type_prototypes *prototypes)
{
	struct cursor slots = prototypes->dict.function_types;
	int error = 0;
	VECTOR_FOR(sym, &prototypes->symbols.rows)
		if (error == 0 && type_symbols_has_function_slot(&prototypes->symbols, sym))
			error = add_function(prototypes, sym, cursor_uint(&slots, 4));
	return error;
}

static int list_by_name(struct type_prototypes *prototypes, struct object_file *object)
{
	struct cursor slots = prototypes->dict.function_types;
	int error = 0;
	for (struct cursor names = prototypes->dict.function_names;
	     !error_is_shortage(error) && cursor_left(&names) > 0;) {
		const char *name = ctf_types_name(&prototypes->types, cursor_uint(&names, 4));
		uint64_t type = cursor_uint(&slots, 4);
		struct symbol symbol;
		error = object_symbol_named(object, name, &symbol);
		if (error == 0 && symbol.dynamic && GELF_ST_TYPE(symbol.elf.st_info) == STT_FUNC)
			error = add_function(prototypes, &symbol.elf, type);
	}
	return error_is_shortage(error) ? error : 0;
}

static int compare_functions(const void *a, const void *b)
{
	return COMPARE(((const struct typed_function *)a)->vaddr,
		       ((const struct typed_function *)b)->vaddr);
}

static int load(struct type_prototypes *prototypes, struct object_file *object)
{
	int error = type_symbols_load(&prototypes->symbols, object, &prototypes->dict);
	if (error == 0)
		error = ctf_types_init(&prototypes->types, &prototypes->dict,
				       image_word_size(object_image(object)));
	if (error == 0)
		error = prototypes->dict.function_names.size > 0 ? list_by_name(prototypes, object)
								 : list_by_position(prototypes);
	VECTOR_SORT(&prototypes->functions, compare_functions);
	return error;
}

static void destroy(void *data)
{
	struct type_prototypes *prototypes = data;
	free(prototypes->functions.items);
	ctf_types_deinit(&prototypes->types);
	type_symbols_deinit(&prototypes->symbols);
	free(prototypes->dict.bytes);
	free(prototypes);
}

static int create(struct object_file *object, void **data)
{
	struct type_prototypes *prototypes = calloc(1, sizeof(*prototypes));
	if (prototypes == NULL)
		return fail_memory();
	int error = load(prototypes, object);
	if (error_is_shortage(error)) {
		destroy(prototypes);
		return error;
	}
	if (error < 0)
		log_line("%s: its CTF is skipped: %s", image_label(object_image(object)),
			 error_message());
	*data = prototypes;
	return 0;
}

static size_t memory(const void *data)
{
	const struct type_prototypes *prototypes = data;
	return prototypes->dict.size + prototypes->symbols.strings_size +
	       prototypes->symbols.rows.capacity * sizeof(Elf64_Sym) +
	       prototypes->types.offsets.capacity * sizeof(uint32_t) +
	       prototypes->functions.capacity * sizeof(struct typed_function);
}

static const struct lazy_part prototypes_part = { create, destroy, memory };

int type_prototype_at(struct object_file *object, uint64_t vaddr, struct prototype *prototype)
{
	if (object_types_image(object) == NULL)
		return -ENOENT;
	void *data;
	int error = object_lazy_part(object, &prototypes_part, &data);
	if (error < 0)
		return error;

	const struct type_prototypes *prototypes = data;
	const struct typed_function key = { .vaddr = vaddr };
	const struct typed_function *function =
		VECTOR_SEARCH(&prototypes->functions, &key, compare_functions);
	return function != NULL &&
			       ctf_types_prototype(&prototypes->types, function->type, prototype)
		       ? 0
		       : -ENOENT;
}

#else

int type_prototype_at(struct object_file *object, uint64_t vaddr, struct prototype *prototype)
{
	(void)object;
	(void)vaddr;
	(void)prototype;
	return -ENOENT;
}

#endif
