/* SPDX-License-Identifier: BSD-2-Clause */
/* An object's types, through GNU libctf. A dictionary has state, so each handle opens its own. */
#include "api/api.h"

#ifdef WITH_CTF

#include <ctf-api.h>

#include "object/type_data.h"

enum {
	TYPES,
	SYMBOLS,
	STRINGS,
	SECTION_COUNT
};

struct type_dict {
	struct type_dict *next;
	struct object *object;
	ctf_sect_t sections[SECTION_COUNT]; /* libctf borrows their bytes */
	void *bytes[SECTION_COUNT];
	ctf_dict_t *dict;
};

/* libctf also keeps lists and settings for the whole process, with no lock of its own. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void type_dict_destroy(struct type_dict *types)
{
	if (types->dict != NULL)
		ctf_dict_close(types->dict);
	for (size_t i = 0; i < SECTION_COUNT; i++)
		free(types->bytes[i]);
	object_release(types->object);
	free(types);
}

void type_dicts_destroy(struct type_dict *dicts)
{
	if (dicts == NULL)
		return;
	SCOPED_LOCK(&lock);
	for (struct type_dict *next; dicts != NULL; dicts = next) {
		next = dicts->next;
		type_dict_destroy(dicts);
	}
}

static int load(struct type_dict *types, size_t which, const struct image *image,
		const GElf_Shdr *section)
{
	int error = pin_read_new(&image->pin, section->sh_offset, section->sh_size,
				 &types->bytes[which]);
	types->sections[which] = (ctf_sect_t){ .cts_name = image_section_name(image, section),
					       .cts_data = types->bytes[which],
					       .cts_size = section->sh_size,
					       .cts_entsize = section->sh_entsize };
	return error;
}

/* The linker describes the symbols of .dynsym, and takes their names from its string table. */
static int load_symbols(struct type_dict *types, const struct image *image)
{
	const GElf_Shdr *symbols = image_section_of_type(image, SHT_DYNSYM);
	if (symbols == NULL || symbols->sh_link >= image->sections.count)
		return 0;
	int error = load(types, SYMBOLS, image, symbols);
	return error < 0 ? error
			 : load(types, STRINGS, image, &image->sections.items[symbols->sh_link]);
}

static int load_types(struct type_dict *types, const char *path)
{
	const struct image *images[] = { object_image(types->object),
					 object_debug_image(types->object) };
	for (size_t i = 0; i < ARRAY_LEN(images) && images[i] != NULL; i++) {
		const GElf_Shdr *section = image_section_named(images[i], ".ctf");
		if (section != NULL)
			return load(types, TYPES, images[i], section);
	}
	return fail(ENOENT, "%s has no CTF data; build it with gcc -gctf", path);
}

/* Replaces the section's bytes with the one dictionary that libctf is to see. */
static int extract_types(struct type_dict *types)
{
	ctf_sect_t *section = &types->sections[TYPES];
	struct type_data data;
	int error = type_data_extract(section->cts_data, section->cts_size,
				      types->sections[STRINGS].cts_size, &data);
	if (error < 0)
		return error;
	free(types->bytes[TYPES]);
	section->cts_data = types->bytes[TYPES] = data.bytes;
	section->cts_size = data.size;
	return 0;
}

static int open_sections(struct type_dict *types, const GElf_Ehdr *header)
{
	const ctf_sect_t *sections = types->sections;
	bool has_symbols = types->bytes[SYMBOLS] != NULL;
	int error = 0;
	types->dict = ctf_bufopen(&sections[TYPES], has_symbols ? &sections[SYMBOLS] : NULL,
				  has_symbols ? &sections[STRINGS] : NULL, &error);
	if (types->dict == NULL)
		return fail(error == ENOMEM ? ENOMEM : ENOEXEC, "%s", ctf_errmsg(error));

	bool is_wide = header->e_ident[EI_CLASS] == ELFCLASS64;
	ctf_setmodel(types->dict, is_wide ? CTF_MODEL_LP64 : CTF_MODEL_ILP32);
	ctf_symsect_endianness(types->dict, header->e_ident[EI_DATA] == ELFDATA2LSB);
	return 0;
}

static int open_dict(struct type_dict *types, const char *path)
{
	const struct image *image = object_image(types->object);
	int error = load_types(types, path);
	if (error < 0)
		return error;

	error = load_symbols(types, image);
	if (error == 0)
		error = extract_types(types);
	if (error == 0)
		error = open_sections(types, &image->header);
	if (error < 0)
		return fail(-error, "cannot read the CTF data of %s: %s", path, error_message());
	return 0;
}

static int find_dict(struct proc_handle *handle, const struct module *module, ctf_dict_t **dict)
{
	if (module->object == NULL)
		return fail(ENOENT, "%s cannot be read: %s", module->info.path,
			    module->info.problem);

	SCOPED_LOCK(&lock);
	struct type_dict *types = handle->type_dicts;
	while (types != NULL && types->object != module->object)
		types = types->next;
	if (types != NULL) {
		*dict = types->dict;
		return 0;
	}

	types = calloc(1, sizeof(*types));
	if (types == NULL)
		return fail_memory();
	types->object = object_hold(module->object);
	int error = open_dict(types, module->info.path);
	if (error < 0) {
		type_dict_destroy(types);
		return error;
	}
	types->next = handle->type_dicts;
	handle->type_dicts = types;
	*dict = types->dict;
	return 0;
}

#else

void type_dicts_destroy(struct type_dict *dicts)
{
	(void)dicts;
}

static int find_dict(struct proc_handle *handle, const struct module *module,
		     struct ctf_dict **dict)
{
	(void)handle;
	(void)module;
	(void)dict;
	return fail(ENOTSUP, "this libproc was built with WITH_CTF=no");
}

#endif

EXPORT struct ctf_dict *proc_name2ctf(struct proc_handle *handle, const char *object)
{
	if (handle == NULL || object == NULL)
		return api_null(fail_null());

	SCOPED_VIEW(view, handle->space);
	struct module *module;
	struct ctf_dict *dict = NULL;
	int error = view_module_named(&view, object, &module);
	if (error == 0)
		error = find_dict(handle, module, &dict);
	return error < 0 ? api_null(error) : dict;
}
