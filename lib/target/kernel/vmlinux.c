/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/kernel/vmlinux.h"

#include <string.h>

#include "base/error.h"
#include "files/file_search.h"
#include "symbols/providers/provider.h"
#include "symbols/scan.h"

static int verify(const struct image *image, const char *build_id)
{
	const char *path = image->pinned.path;
	if (build_id[0] == '\0')
		return fail(ESTALE, "%s cannot be verified: /sys/kernel/notes shows no build ID",
			    path);
	if (strcmp(image->build_id, build_id) != 0)
		return fail(ESTALE, "%s is not the running kernel: its build ID is %s, not %s",
			    path, image->build_id[0] != '\0' ? image->build_id : "missing",
			    build_id);
	if (image_section_of_type(image, SHT_SYMTAB) == NULL)
		return fail(ENOEXEC, "%s has no symbol table; it takes an unstripped vmlinux",
			    path);
	return 0;
}

int vmlinux_open(const char *path, const char *build_id, struct image **result)
{
	AUTO_IMAGE struct image *image = NULL;
	int error = root_image(HOST_ROOT, path, &image);
	if (error == -ENOEXEC)
		return fail(ENOEXEC, "%s; it takes a vmlinux, not a compressed vmlinuz",
			    error_message());
	if (error == 0)
		error = verify(image, build_id);
	if (error == 0)
		*result = TAKE(image);
	return error;
}

struct wanted {
	const char *build_id;
	struct image **found;
};

static int consider(void *arg, struct image *candidate)
{
	const struct wanted *wanted = arg;
	int error = verify(candidate, wanted->build_id);
	if (error == 0)
		*wanted->found = image_hold(candidate);
	return error;
}

/* Debian's place is the first and Fedora's the second. The last two are for one's own build. */
static int try_by_release(const struct debug_search *search, const struct file_search *candidates)
{
	char release[SETTING_TEXT];
	int error = kernel_setting(search->root, "osrelease", release);
	if (error < 0)
		return error;

	error = -ENOENT;
	VECTOR_FOR(dir, &search->settings->debug_dirs) {
		if (error == -ENOENT)
			error = file_search_try(candidates, "%s/boot/vmlinux-%s", *dir, release);
		if (error == -ENOENT)
			error = file_search_try(candidates, "%s/lib/modules/%s/vmlinux", *dir,
						release);
	}
	if (error == -ENOENT)
		error = file_search_try(candidates, "/lib/modules/%s/build/vmlinux", release);
	return error == -ENOENT ? file_search_try(candidates, "/boot/vmlinux-%s", release) : error;
}

int vmlinux_find(struct debug_search *search, const char *build_id, struct image **image)
{
	if (build_id[0] == '\0')
		return -ENOENT;

	struct wanted wanted = { build_id, image };
	const struct file_search candidates = { search->root, "the kernel", consider, &wanted };
	int error = try_by_release(search, &candidates);
	if (error != -ENOENT)
		return error;

	struct image *candidate = NULL;
	error = debug_search_build_id(search, build_id, BUILD_DEBUG_FILE, &candidate);
	return file_search_consider(&candidates, error, candidate);
}

static int keep_value(void *value, const struct symbol *symbol)
{
	*(uint64_t *)value = symbol->elf.st_value;
	return 0;
}

static int find_bias(struct table *table, const struct kernel_bounds *bounds, uint64_t *bias)
{
	uint64_t stext = 0;
	uint64_t etext = 0;
	int error = scan_for_name(table, 1, "_stext", keep_value, &stext);
	if (error == 0)
		error = scan_for_name(table, 1, "_etext", keep_value, &etext);
	if (error == 0 && etext - stext != bounds->etext - bounds->stext)
		return fail(ESTALE, "%s does not agree with /proc/kallsyms on _stext and _etext",
			    image_label(table->image));
	*bias = bounds->stext - stext;
	return error;
}

/* A function in assembly has labels in it, and each of those names the code up to the next. */
static void take_size(struct symbol_group *group, size_t first, uint64_t addr, uint64_t size)
{
	const struct {
		Elf64_Sym *items;
		size_t count;
	} sorted = { group->symbols.items + first, group->symbols.count - first };

	size_t start = VECTOR_BOUNDARY(&sorted, sym, sym->st_value < addr);
	size_t end = start;
	while (end < sorted.count && sorted.items[end].st_value == addr)
		end++;
	for (Elf64_Sym *sym = sorted.items + start; sym < sorted.items + end; sym++) {
		if (sym->st_size != 0 && end < sorted.count)
			sym->st_size = MIN(size, sorted.items[end].st_value - addr);
	}
}

static int take_sizes(const struct table *table, uint64_t bias, struct symbol_group *group)
{
	size_t first = 0;
	while (first < group->symbols.count && group->symbols.items[first].st_shndx == SHN_ABS)
		first++;

	AUTO_ROWS struct rows rows;
	int status = rows_init(&rows, table);
	while (status >= 0 && (status = rows_next(&rows)) > 0) {
		for (const Elf64_Sym *sym = rows.syms; sym < rows.syms + rows.count; sym++) {
			if (sym->st_size != 0 && rows_is_definition(&rows, sym))
				take_size(group, first, sym->st_value + bias, sym->st_size);
		}
	}
	return status;
}

int vmlinux_apply(struct image *image, const struct kernel_bounds *bounds,
		  struct symbol_group *group, uint64_t *bias)
{
	CLEANUP(table_deinit) struct table table = { .kind = TABLE_FULL };
	int error = provider_symtab.open(&(struct provider_input){ .image = image }, &table);
	if (error < 0 && !error_is_shortage(error))
		return fail(ENOEXEC, "%s is unusable: %s", image_label(image), error_message());
	if (error == 0)
		error = find_bias(&table, bounds, bias);
	return error < 0 ? error : take_sizes(&table, *bias, group);
}
