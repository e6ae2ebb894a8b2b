/* SPDX-License-Identifier: BSD-2-Clause */
/* Gathers a file and the libraries that it would load, in the order of the loader. */

#include <stdio.h>

#include "base/error.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "files/debug_file.h"
#include "files/library_path.h"
#include "target/file/file.h"
#include "target/file/file_target.h"

enum {
	MAX_NAMES = 8192
};

struct name {
	const char *text;
	bool missing; /* so far: each file has search paths of its own */
};

struct load {
	struct file_list list;
	struct sysroot sysroot;
	struct settings settings;
	struct debug_search debug_search;
	struct library_path search;

	VECTOR(struct loaded_file *) files; /* the program first */
	size_t finished;		    /* files whose needs are loaded */
	VECTOR(struct name) names;	    /* that have been asked for, or are sonames */
	struct arena strings;

	/* The interpreter is there from the start, but takes its place when it is first needed. */
	char *interpreter;
	struct found_library loader; /* its image is NULL once it is listed, or if it is missing */
};

static void load_deinit(struct load *load)
{
	VECTOR_FOR(file, &load->files) {
		image_release((*file)->image);
		free((*file)->path);
		free((*file)->rpath);
		free((*file)->runpath);
		free(*file);
	}
	free(load->files.items);
	file_list_deinit(&load->list);
	free(load->names.items);
	free(load->interpreter);
	image_release(load->loader.image);
	arena_deinit(&load->strings);
	library_path_deinit(&load->search);
	settings_deinit(&load->settings);
	sysroot_deinit(&load->sysroot);
}

static struct name *known_name(const struct load *load, const char *text)
{
	VECTOR_FOR(name, &load->names)
		if (strcmp(name->text, text) == 0)
			return name;
	return NULL;
}

static int note_name(struct load *load, const char *text, bool missing)
{
	struct name *known = known_name(load, text);
	if (known != NULL) {
		known->missing = missing;
		return 0;
	}
	if (load->names.count == MAX_NAMES)
		return fail(E2BIG, "%s needs too many libraries", load->files.items[0]->path);
	struct name name = { arena_copy(&load->strings, text, strlen(text)), missing };
	return name.text != NULL ? VECTOR_PUSH(&load->names, name) : fail_memory();
}

/* A damaged string is left NULL. */
static int read_string(const struct image *image, uint64_t offset, char **text)
{
	int error = image_dynamic_string(image, offset, text);
	if (error < 0 && !error_is_shortage(error))
		log_line("passing over a dynamic entry: %s", error_message());
	return error_is_shortage(error) ? error : 0;
}

static int read_search_path(struct loaded_file *file)
{
	const GElf_Dyn *chosen = NULL;
	VECTOR_FOR(entry, &file->image->dynamic)
		if (entry->d_tag == DT_RUNPATH || (entry->d_tag == DT_RPATH && chosen == NULL))
			chosen = entry;
	if (chosen == NULL)
		return 0;
	return read_string(file->image, chosen->d_un.d_val,
			   chosen->d_tag == DT_RUNPATH ? &file->runpath : &file->rpath);
}

static int list_file(struct load *load, struct image *image, const char *path)
{
	char real[PATH_MAX];
	int error = sysroot_real_path(&load->sysroot, path, real);
	if (error < 0)
		return error;

	const char *inner = real;
	AUTO_OBJECT struct object_file *object = NULL;
	load->debug_search.root = sysroot_locate(&load->sysroot, &inner);
	error = debug_search_object(&load->debug_search, image, inner, &object);
	if (error < 0)
		return error;
	struct listed_file file = { .object = object,
				    .path = real,
				    .loaded_as = load->list.all.count > 0 ? path : NULL };
	return file_list_add(&load->list, file);
}

static int add_file(struct load *load, struct image *image, const char *path,
		    const struct loaded_file *parent)
{
	VECTOR_FOR(file, &load->files)
		if ((*file)->image == image)
			return 0;

	int error = VECTOR_RESERVE(&load->files, 1);
	struct loaded_file *file = error == 0 ? calloc(1, sizeof(*file)) : NULL;
	if (file == NULL)
		return fail_memory();
	*file = (struct loaded_file){ .image = image_hold(image),
				      .parent = parent,
				      .path = strdup(path) };
	load->files.items[load->files.count++] = file;

	error = file->path != NULL ? read_search_path(file) : fail_memory();
	if (error == 0 && image->soname != NULL)
		error = note_name(load, image->soname, false);
	return error < 0 ? error : list_file(load, image, path);
}

static int add_missing(struct load *load, const char *name)
{
	log_line("%s: %s", name, error_message());
	int error = file_list_add(&load->list,
				  (struct listed_file){ .path = name, .problem = error_message() });
	return error < 0 ? error : note_name(load, name, true);
}

static int list_loader(struct load *load)
{
	AUTO_IMAGE struct image *image = TAKE(load->loader.image);
	if (image == NULL)
		return 0;

	size_t position = load->list.all.count;
	int error = add_file(load, image, load->loader.path, load->files.items[0]);
	if (position < load->list.all.count)
		load->list.all.items[position].is_loader = true;
	return error;
}

/* musl's loader is its C library, and stands in for the libraries that glibc splits off. */
static bool names_loader(const struct load *load, const char *name)
{
	static const char *const in_musl[] = { "libc.",	 "libpthread.", "librt.",  "libm.",
					       "libdl.", "libutil.",	"libxnet." };
	if (load->interpreter == NULL)
		return false;
	for (size_t i = 0; load->search.musl && i < ARRAY_LEN(in_musl); i++)
		if (text_starts_with(name, in_musl[i]))
			return true;

	const char *soname = load->loader.image != NULL ? load->loader.image->soname : NULL;
	return strcmp(name, soname != NULL ? soname : text_base_name(load->interpreter)) == 0;
}

static int load_library(struct load *load, const struct loaded_file *needed_by, const char *name)
{
	if (names_loader(load, name))
		return list_loader(load);

	/* A path may hold $ORIGIN, and so mean another file to each library that needs it. */
	const struct name *known = known_name(load, name);
	if (known != NULL && !known->missing && strchr(name, '$') == NULL)
		return 0;

	struct found_library found = { 0 };
	int error = library_path_find(&load->search, needed_by, name, &found);
	if (error == -ENOENT)
		return known != NULL && known->missing ? 0 : add_missing(load, name);
	if (error == 0)
		error = note_name(load, name, false);
	if (error == 0)
		error = add_file(load, found.image, found.path, needed_by);
	image_release(found.image);
	return error;
}

static int load_needs(struct load *load, const struct loaded_file *file)
{
	VECTOR_FOR(entry, &file->image->dynamic) {
		AUTO_FREE char *name = NULL;
		int error = entry->d_tag == DT_NEEDED
				    ? read_string(file->image, entry->d_un.d_val, &name)
				    : 0;
		if (name != NULL && *name != '\0')
			error = load_library(load, file, name);
		if (error < 0)
			return error;
	}
	return 0;
}

static int load_breadth_first(struct load *load)
{
	int error = 0;
	while (error == 0 && load->finished < load->files.count)
		error = load_needs(load, load->files.items[load->finished++]);
	return error;
}

static int load_each(struct load *load, char *list)
{
	int error = 0;
	for (const char *name; error == 0 && (name = strsep(&list, ": \t\n")) != NULL;)
		if (*name != '\0')
			error = load_library(load, load->files.items[0], name);
	return error;
}

/* LD_PRELOAD names the host's files, and a caller who sets the path wants no environment. */
static int load_preloads(struct load *load, const struct proc_options *options)
{
	bool inherits = options->library_path == NULL && load->sysroot.root.fd < 0;
	const char *variable = inherits ? secure_getenv("LD_PRELOAD") : NULL;
	AUTO_FREE char *from_user = strdup(variable != NULL ? variable : "");
	int error = from_user != NULL ? load_each(load, from_user) : fail_memory();

	AUTO_FREE char *from_system = NULL;
	if (error == 0 && !load->search.musl)
		error = ld_conf_text(&load->sysroot.root, "/etc/ld.so.preload", &from_system);
	for (char *at = from_system; at != NULL && (at = strchr(at, '#')) != NULL;)
		memset(at, ' ', strcspn(at, "\n"));
	return error < 0 ? error : load_each(load, from_system);
}

static int read_interpreter(struct load *load, const struct image *image)
{
	const GElf_Phdr *segment = image_segment_of_type(image, PT_INTERP);
	if (segment == NULL || segment->p_filesz < 2 || segment->p_filesz > PATH_MAX)
		return 0;
	int error = pinned_file_read_new(&image->pinned, segment->p_offset, segment->p_filesz,
					 &load->interpreter);
	return error_is_shortage(error) ? error : 0;
}

/* A library names no interpreter, but does name its C library. */
static int detect_musl(struct load *load, const struct image *image)
{
	if (load->interpreter != NULL) {
		load->search.musl = text_starts_with(text_base_name(load->interpreter), "ld-musl-");
		return 0;
	}
	VECTOR_FOR(entry, &image->dynamic) {
		AUTO_FREE char *name = NULL;
		int error = entry->d_tag == DT_NEEDED ? read_string(image, entry->d_un.d_val, &name)
						      : 0;
		if (error < 0)
			return error;
		if (name != NULL &&
		    (strcmp(name, "libc.so") == 0 || text_starts_with(name, "libc.musl-")))
			load->search.musl = true;
	}
	return 0;
}

static int prepare_search(struct load *load, const struct proc_options *options)
{
	const struct loaded_file *program = load->files.items[0];
	load->search.sysroot = &load->sysroot;
	load->search.program = program;
	load->search.user_path = options->library_path != NULL ? options->library_path
							       : secure_getenv("LD_LIBRARY_PATH");

	int error = read_interpreter(load, program->image);
	if (error == 0)
		error = detect_musl(load, program->image);
	return error < 0 ? error : library_path_init(&load->search, load->interpreter);
}

static int find_loader(struct load *load)
{
	if (load->interpreter == NULL)
		return 0;
	return library_path_find(&load->search, load->files.items[0], load->interpreter,
				 &load->loader);
}

/* A static program has no loader to preload anything. */
static bool is_dynamic(const struct load *load)
{
	VECTOR_FOR(entry, &load->files.items[0]->image->dynamic)
		if (entry->d_tag == DT_NEEDED)
			return true;
	return load->interpreter != NULL;
}

static int load_at_start(struct load *load, const struct proc_options *options)
{
	int error = find_loader(load);
	if (error == -ENOENT)
		error = add_missing(load, load->interpreter);
	if (error == 0 && is_dynamic(load))
		error = load_preloads(load, options);
	if (error == 0)
		error = load_breadth_first(load);
	return error < 0 ? error : list_loader(load);
}

static int load_extras(struct load *load, const char *const *names)
{
	int error = 0;
	for (; error == 0 && names != NULL && *names != NULL; names++) {
		error = **names != '\0' ? load_library(load, load->files.items[0], *names) : 0;
		if (error == 0)
			error = load_breadth_first(load);
	}
	return error;
}

/* Its folder is resolved on the host; the file itself may be a link within the sysroot. */
static int locate_program(const struct load *load, const char *path, char real[PATH_MAX])
{
	if (strlen(path) >= PATH_MAX)
		return fail(ENAMETOOLONG, "the path %.100s... is too long", path);
	const char *inner = path;
	if (load->sysroot.root.fd < 0 || sysroot_locate(&load->sysroot, &inner)->fd >= 0)
		return sysroot_real_path(&load->sysroot, path, real);

	const char *name = text_base_name(path);
	char joined[2 * PATH_MAX];
	snprintf(joined, sizeof(joined), "%.*s.", (int)(name - path), path);
	if (realpath(joined, real) == NULL)
		return fail_errno("cannot open %s", path);
	snprintf(joined, sizeof(joined), "%s/%s", real, name);
	return sysroot_real_path(&load->sysroot, joined, real);
}

/* A core may be too large to map, or have too many segments, to open as an image. */
static bool is_core(const struct load *load, const char *path)
{
	struct stat status;
	const struct root *root = sysroot_locate(&load->sysroot, &path);
	AUTO_CLOSE int fd = root_open(root, path, &status);
	unsigned char start[EI_NIDENT + sizeof(GElf_Half)];
	if (fd < 0 || io_read_at(fd, start, sizeof(start), 0) != sizeof(start) ||
	    memcmp(start, ELFMAG, SELFMAG) != 0)
		return false;
	struct cursor type = { .bytes = start + EI_NIDENT,
			       .size = sizeof(GElf_Half),
			       .big_endian = start[EI_DATA] == ELFDATA2MSB };
	return cursor_uint(&type, type.size) == ET_CORE;
}

static int load_program(struct load *load, const char *path)
{
	char real[PATH_MAX];
	AUTO_IMAGE struct image *image = NULL;
	int error = locate_program(load, path, real);
	if (error != 0)
		return error;

	error = sysroot_image(&load->sysroot, real, &image);
	if (error == 0 ? image->header.e_type == ET_CORE : is_core(load, real))
		return fail(
			ENOEXEC,
			"%s is a core file; open it with proc_open_core(), or proctool's --core",
			path);
	return error != 0 ? error : add_file(load, image, real, NULL);
}

int file_target_create(const char *path, const struct proc_options *options, struct target **target)
{
	CLEANUP(load_deinit) struct load load = { 0 };
	load.debug_search.settings = &load.settings;
	int error = sysroot_init(&load.sysroot, options->sysroot);
	if (error == 0)
		error = settings_init(&load.settings, options);
	if (error == 0)
		error = load_program(&load, path);
	if (error == 0)
		error = prepare_search(&load, options);
	if (error == 0)
		error = load_at_start(&load, options);
	if (error == 0)
		error = load_extras(&load, options->extra_libraries);
	return error < 0 ? error : file_list_into_target(&load.list, options->sysroot, target);
}
