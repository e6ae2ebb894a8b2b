/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/type_dict.h"

#include "base/error.h"

#ifdef WITH_CTF

#include "base/fork.h"
#include "ctf/libctf.h"
#include "object/type_symbols.h"

struct type_dict {
	struct type_dict *next;
	struct object_file *object;
	struct ctf_checked_dict data; /* libctf borrows these two */
	struct type_symbols symbols;
	struct libctf libctf; /* the copy that opened it */
	ctf_dict_t *dict;
};

/* libctf also keeps lists and settings for the whole process, with no lock of its own. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/*
 * A forked child may find the lock held by a thread that it does not have. Resetting it is safe: at
 * worst, that thread has left one message unlinked in libctf's list of errors.
 */
static void reset_lock(void)
{
	pthread_mutex_init(&lock, NULL);
}

AT_LOAD void install_fork_handler(void)
{
	pthread_atfork(NULL, NULL, reset_lock);
}

static void type_dict_destroy(struct type_dict *types)
{
	if (types->dict != NULL)
		types->libctf.dict_close(types->dict);
	free(types->data.bytes);
	type_symbols_deinit(&types->symbols);
	object_release(types->object);
	free(types);
}

void type_dicts_deinit(struct type_dicts *dicts)
{
	if (dicts->first == NULL)
		return;
	SCOPED_LOCK(&lock);
	for (struct type_dict *types = dicts->first, *next; types != NULL; types = next) {
		next = types->next;
		type_dict_destroy(types);
	}
}

static int open_loaded(struct type_dict *types)
{
	const struct type_symbols *symbols = &types->symbols;
	const ctf_sect_t ctf = { ".ctf", types->data.bytes, types->data.size, 1 };
	const ctf_sect_t dynsym = { ".dynsym", symbols->rows.items,
				    symbols->rows.count * sizeof(Elf64_Sym), sizeof(Elf64_Sym) };
	const ctf_sect_t dynstr = { ".dynstr", symbols->strings, symbols->strings_size, 1 };
	int error = 0;
	types->dict = types->libctf.bufopen(&ctf, symbols->rows.count > 0 ? &dynsym : NULL,
					    symbols->strings != NULL ? &dynstr : NULL, &error);
	if (types->dict == NULL)
		return fail(error == ENOMEM ? ENOMEM : ENOEXEC, "%s", types->libctf.errmsg(error));

	bool is_wide = image_word_size(object_image(types->object)) == 8;
	types->libctf.setmodel(types->dict, is_wide ? CTF_MODEL_LP64 : CTF_MODEL_ILP32);
	return 0;
}

static int open_dict(struct type_dict *types, const char *path)
{
	int error = type_symbols_load(&types->symbols, types->object, &types->data);
	if (error == 0)
		error = open_loaded(types);
	if (error < 0)
		return fail(-error, "cannot read the CTF data of %s: %s", path, error_message());
	return 0;
}

/* The list only grows at its head, so it can be read without the lock. */
static ctf_dict_t *opened_dict(const struct type_dicts *dicts, const struct object_file *object)
{
	const struct type_dict *types = dicts->first;
	while (types != NULL && types->object != object)
		types = types->next;
	return types != NULL ? types->dict : NULL;
}

static int add_dict(struct type_dicts *dicts, struct object_file *object, const char *path,
		    ctf_dict_t **dict)
{
	struct libctf libctf = libctf_choose();
	SCOPED_LOCK(&lock);
	*dict = opened_dict(dicts, object);
	if (*dict != NULL)
		return 0;

	struct type_dict *types = calloc(1, sizeof(*types));
	if (types == NULL)
		return fail_memory();
	types->libctf = libctf;
	types->object = object_hold(object);
	int error = open_dict(types, path);
	if (error < 0) {
		type_dict_destroy(types);
		return error;
	}
	types->next = dicts->first;
	dicts->first = types;
	*dict = types->dict;
	return 0;
}

int type_dicts_get(struct type_dicts *dicts, struct object_file *object, const char *path,
		   ctf_dict_t **dict)
{
	if (object_types_image(object) == NULL)
		return fail(ENOENT, "%s has no CTF data; build it with gcc -gctf", path);

	*dict = opened_dict(dicts, object);
	return *dict != NULL ? 0 : add_dict(dicts, object, path, dict);
}

#else

void type_dicts_deinit(struct type_dicts *dicts)
{
	(void)dicts;
}

int type_dicts_get(struct type_dicts *dicts, struct object_file *object, const char *path,
		   struct ctf_dict **dict)
{
	(void)dicts;
	(void)object;
	(void)path;
	(void)dict;
	return fail(ENOTSUP, "this libproc was built with WITH_CTF=no");
}

#endif
