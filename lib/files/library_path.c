/* SPDX-License-Identifier: BSD-2-Clause */
#include "files/library_path.h"

#include <stdio.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

/* Thousands of libraries, each sought in a hundred folders, stay below this. */
#define MAX_ATTEMPTS ((size_t)1000000)

/* The search for one library. Its steps give -ENOENT for the next step to be tried. */
struct library_lookup {
	struct library_path *search;
	const char *name;
	struct found_library *found;
	char refusal[512]; /* why the first file of that name would not do, or "" */
};

static const char *why_incompatible(const GElf_Ehdr *program, const GElf_Ehdr *library)
{
	if (library->e_ident[EI_CLASS] != program->e_ident[EI_CLASS])
		return "it has another word size";
	if (library->e_machine != program->e_machine ||
	    library->e_ident[EI_DATA] != program->e_ident[EI_DATA])
		return "it is for another processor";
	return library->e_type != ET_DYN ? "it is not a shared library" : NULL;
}

/* Tries the file at `found->path`. */
static int try_file(struct library_lookup *lookup)
{
	const char *path = lookup->found->path;
	AUTO_IMAGE struct image *image = NULL;
	int error = sysroot_image(lookup->search->sysroot, path, &image);
	if (error_is_shortage(error))
		return error;
	if (error == -ENOENT || error == -ENOTDIR)
		return -ENOENT;

	const char *why = error < 0 ? error_message()
				    : why_incompatible(&lookup->search->program->image->header,
						       &image->header);
	if (why == NULL) {
		lookup->found->image = TAKE(image);
		return 0;
	}
	log_line("%s: passing over %s: %s", lookup->name, path, why);
	if (lookup->refusal[0] == '\0')
		snprintf(lookup->refusal, sizeof(lookup->refusal), "; passed over %.250s: %.200s",
			 path, why);
	return -ENOENT;
}

static int try_folder(struct library_lookup *lookup, const char *folder)
{
	char *path = lookup->found->path;
	int error = -ENOENT;
	for (const char *const *level = lookup->search->levels;
	     error == -ENOENT && level != NULL && *level != NULL; level++)
		if (snprintf(path, PATH_MAX, "%s/glibc-hwcaps/%s/%s", folder, *level,
			     lookup->name) < PATH_MAX)
			error = try_file(lookup);
	if (error == -ENOENT && snprintf(path, PATH_MAX, "%s/%s", folder, lookup->name) < PATH_MAX)
		error = try_file(lookup);
	return error;
}

static int count_attempt(struct library_path *search)
{
	if (++search->attempts <= MAX_ATTEMPTS)
		return 0;
	return fail(E2BIG, "%s has too many libraries and folders to search",
		    search->program->path);
}

/* Returns the length of $NAME or ${NAME} at `at`, or 0. */
static size_t token_length(const char *at, const char *name)
{
	if (*at != '$')
		return 0;
	bool braced = at[1] == '{';
	if (!text_starts_with(at + 1 + braced, name))
		return 0;
	size_t length = 1 + (size_t)braced + strlen(name);
	char next = at[length];
	if (braced)
		return next == '}' ? length + 1 : 0;
	bool goes_on = next == '_' || (next >= '0' && next <= '9') ||
		       (next >= 'A' && next <= 'Z') || (next >= 'a' && next <= 'z');
	return goes_on ? 0 : length;
}

struct piece {
	const char *text; /* NULL for a token whose value is not known */
	size_t length;
};

/* Moves past one token, or one plain character, and returns what it stands for. */
static struct piece next_piece(const struct library_path *search, const struct loaded_file *owner,
			       const char **at)
{
	const char *start = *at;
	if ((*at += token_length(start, "ORIGIN")) != start) {
		size_t length = (size_t)(text_base_name(owner->path) - owner->path);
		return (struct piece){ owner->path, length > 1 ? length - 1 : length };
	}
	if (!search->musl && (*at += token_length(start, "LIB")) != start)
		return (struct piece){ search->lib, strlen(search->lib) };
	if (!search->musl && (*at += token_length(start, "PLATFORM")) != start) {
		const char *platform = search->abi.platform;
		return (struct piece){ platform, platform != NULL ? strlen(platform) : 0 };
	}
	return (struct piece){ (*at)++, 1 };
}

/* Turns one of `owner`'s paths into the host's. False if the loader would drop it. */
static bool expand(const struct library_path *search, const struct loaded_file *owner,
		   struct piece entry, char path[PATH_MAX])
{
	char inner[PATH_MAX];
	size_t used = 0;
	for (const char *at = entry.text; at < entry.text + entry.length;) {
		struct piece piece = next_piece(search, owner, &at);
		if (piece.text == NULL || piece.length >= PATH_MAX - used)
			return false;
		memcpy(inner + used, piece.text, piece.length);
		used += piece.length;
	}
	inner[used] = '\0';

	/* $ORIGIN is a path of the host's already. */
	if (token_length(entry.text, "ORIGIN") == 0)
		return sysroot_enter(search->sysroot, inner, path);
	text_copy(path, PATH_MAX, inner);
	return true;
}

/* To glibc an empty entry is the working folder. */
static int try_list(struct library_lookup *lookup, const struct loaded_file *owner,
		    const char *list, const char *separators)
{
	if (list == NULL || *list == '\0')
		return -ENOENT;
	for (const char *at = list;; at++) {
		struct piece entry = { at, strcspn(at, separators) };
		char folder[PATH_MAX];
		int error = count_attempt(lookup->search);
		if (error < 0)
			return error;
		bool usable = (entry.length > 0 || !lookup->search->musl) &&
			      expand(lookup->search, owner, entry, folder);
		error = usable ? try_folder(lookup, folder) : -ENOENT;
		at += entry.length;
		if (error != -ENOENT || *at == '\0')
			return error;
	}
}

static bool lies_in(const struct folders *folders, const char *path)
{
	VECTOR_FOR(folder, &folders->paths)
		if (text_starts_with(path, *folder) && strchr("/", path[strlen(*folder)]) != NULL)
			return true;
	return false;
}

static int try_folders(struct library_lookup *lookup, const struct folders *folders,
		       const struct folders *excluded)
{
	VECTOR_FOR(inner, &folders->paths) {
		char folder[PATH_MAX];
		if ((excluded != NULL && lies_in(excluded, *inner)) ||
		    !sysroot_enter(lookup->search->sysroot, *inner, folder))
			continue;
		int error = count_attempt(lookup->search);
		if (error == 0)
			error = try_folder(lookup, folder);
		if (error != -ENOENT)
			return error;
	}
	return -ENOENT;
}

/*
 * In glibc, the RPATH of a file and of those that loaded it comes before LD_LIBRARY_PATH. A RUNPATH
 * comes after it, applies to its own file alone, and turns every RPATH off.
 */
static int find_as_glibc(struct library_lookup *lookup, const struct loaded_file *needed_by)
{
	const struct library_path *search = lookup->search;
	int error = -ENOENT;
	for (const struct loaded_file *file = needed_by;
	     error == -ENOENT && needed_by->runpath == NULL && file != NULL; file = file->parent)
		error = try_list(lookup, file, file->rpath, ":");
	if (error == -ENOENT)
		error = try_list(lookup, search->program, search->user_path, ":;");
	if (error == -ENOENT)
		error = try_list(lookup, needed_by, needed_by->runpath, ":");

	bool no_defaults = (image_dynamic(needed_by->image, DT_FLAGS_1) & DF_1_NODEFLIB) != 0;
	if (error == -ENOENT)
		error = try_folders(lookup, &search->configured,
				    no_defaults ? &search->defaults : NULL);
	if (error == -ENOENT && !no_defaults)
		error = try_folders(lookup, &search->defaults, NULL);
	return error;
}

/* In musl, LD_LIBRARY_PATH comes first. RPATH and RUNPATH mean the same, and are inherited. */
static int find_as_musl(struct library_lookup *lookup, const struct loaded_file *needed_by)
{
	const struct library_path *search = lookup->search;
	int error = try_list(lookup, search->program, search->user_path, ":\n");
	for (const struct loaded_file *file = needed_by; error == -ENOENT && file != NULL;
	     file = file->parent)
		error = try_list(lookup, file, file->runpath != NULL ? file->runpath : file->rpath,
				 ":\n");
	return error == -ENOENT ? try_folders(lookup, &search->defaults, NULL) : error;
}

int library_path_find(struct library_path *search, const struct loaded_file *needed_by,
		      const char *name, struct found_library *found)
{
	struct library_lookup lookup = { .search = search, .name = name, .found = found };
	int error = count_attempt(search);
	if (error < 0)
		return error;

	error = -ENOENT;
	if (strchr(name, '/') == NULL)
		error = search->musl ? find_as_musl(&lookup, needed_by)
				     : find_as_glibc(&lookup, needed_by);
	else if (expand(search, needed_by, (struct piece){ name, strlen(name) }, found->path))
		error = try_file(&lookup);
	if (error != -ENOENT)
		return error;
	return fail(ENOENT, "not found for %s%s", text_base_name(needed_by->path), lookup.refusal);
}

/* Adds /LIB and /usr/LIB. */
static int add_pair(struct folders *folders, const char *lib)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "/usr/%s", lib);
	int error = folders_add(folders, path + strlen("/usr"));
	return error < 0 ? error : folders_add(folders, path);
}

static int holds_libc(struct library_path *search, const char *lib)
{
	CLEANUP(folders_deinit) struct folders folders = { 0 };
	struct found_library found = { 0 };
	struct library_lookup lookup = { .search = search, .name = "libc.so.6", .found = &found };
	int error = add_pair(&folders, lib);
	if (error == 0)
		error = try_folders(&lookup, &folders, NULL);
	image_release(found.image);
	return error;
}

/* $LIB and the default folders are compiled into the loader. We infer them from where libc lies. */
static int init_glibc(struct library_path *search)
{
	char multiarch[sizeof(search->lib)] = "lib";
	if (search->abi.multiarch != NULL)
		snprintf(multiarch, sizeof(multiarch), "lib/%s", search->abi.multiarch);
	const char *const libs[] = { multiarch, search->abi.biarch, "lib" };

	int error = -ENOENT;
	for (size_t i = 0; error == -ENOENT && i < ARRAY_LEN(libs); i++) {
		error = holds_libc(search, libs[i]);
		text_copy(search->lib, sizeof(search->lib), error == 0 ? libs[i] : multiarch);
	}
	if (error == 0 || error == -ENOENT)
		error = add_pair(&search->defaults, search->lib);
	for (size_t i = 0; error == 0 && i < ARRAY_LEN(libs); i++)
		error = add_pair(&search->defaults, libs[i]);

	/* The glibc-hwcaps folders depend on the machine, which for a sysroot is not known. */
	if (search->sysroot->root.fd < 0)
		search->levels = abi_host_levels(&search->program->image->header);
	return error < 0 ? error : ld_conf_read(&search->sysroot->root, &search->configured);
}

/* PREFIX/lib/ld-musl-ARCH.so.1 reads PREFIX/etc/ld-musl-ARCH.path. */
static void name_musl_file(const struct library_path *search, const char *interpreter,
			   char path[PATH_MAX])
{
	if (interpreter == NULL) {
		snprintf(path, PATH_MAX, "/etc/ld-musl-%s.path",
			 search->abi.musl != NULL ? search->abi.musl : "");
		return;
	}
	const char *name = text_base_name(interpreter);
	const char *prefix_end =
		name > interpreter ? memrchr(interpreter, '/', (size_t)(name - interpreter - 1))
				   : NULL;
	snprintf(path, PATH_MAX, "%.*s/etc/%.*s.path",
		 prefix_end != NULL ? (int)(prefix_end - interpreter) : 0, interpreter,
		 (int)strcspn(name, "."), name);
}

static int init_musl(struct library_path *search, const char *interpreter)
{
	char path[PATH_MAX];
	name_musl_file(search, interpreter, path);
	AUTO_FREE char *text = NULL;
	int error = ld_conf_text(&search->sysroot->root, path, &text);

	char built_in[] = "/lib:/usr/local/lib:/usr/lib";
	char *list = text != NULL ? text : built_in;
	for (const char *folder; error == 0 && (folder = strsep(&list, ":\n")) != NULL;)
		if (*folder != '\0')
			error = folders_add(&search->defaults, folder);
	return error;
}

int library_path_init(struct library_path *search, const char *interpreter)
{
	search->abi = abi_names(&search->program->image->header);
	return search->musl ? init_musl(search, interpreter) : init_glibc(search);
}

void library_path_deinit(struct library_path *search)
{
	folders_deinit(&search->configured);
	folders_deinit(&search->defaults);
}
