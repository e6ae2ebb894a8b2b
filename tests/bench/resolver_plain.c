/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The baseline, as one would write it in an afternoon: libelf, qsort, binary search by address and
 * linear search by name, with tables for each process. It loads only the object that is asked
 * about, and only its fullest table.
 */
#include <elfutils/libdwelf.h>
#include <fcntl.h>

#include "bench/resolver.h"

struct plain_object {
	struct plain_object *next;
	char *path;
	uint64_t start;
	uint64_t end;
	uint64_t bias;

	Elf *elf;
	Elf_Data *symbols;
	size_t strings;
	int *order;
	size_t count;
};

static void *attach(pid_t pid)
{
	char line[PATH_MAX + 128];
	snprintf(line, sizeof(line), "/proc/%d/maps", pid);
	FILE *maps = fopen(line, "re");
	ENSURE(maps != NULL, "%s: %m", line);

	struct plain_object *objects = NULL;
	while (fgets(line, sizeof(line), maps) != NULL) {
		line[strcspn(line, "\n")] = '\0';
		const char *path = strchr(line, '/');
		if (path == NULL)
			continue;
		char *dash;
		uint64_t start = strtoull(line, &dash, 16);
		if (objects == NULL || strcmp(objects->path, path) != 0) {
			struct plain_object *object = malloc(sizeof(*object));
			ENSURE(object != NULL, "out of memory");
			*object = (struct plain_object){ .next = objects,
							 .path = strdup(path),
							 .start = start };
			objects = object;
		}
		objects->end = strtoull(dash + 1, NULL, 16);
	}
	fclose(maps);
	return objects;
}

static bool use_table(struct plain_object *object, Elf *elf, uint32_t type)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) != NULL;) {
		if (gelf_getshdr(section, &header) == NULL || header.sh_type != type)
			continue;
		object->elf = elf;
		object->symbols = elf_getdata(section, NULL);
		object->strings = header.sh_link;
		object->count = header.sh_size / header.sh_entsize;
		return true;
	}
	return false;
}

static Elf *open_elf(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
}

static Elf *open_debug_file(Elf *elf)
{
	const unsigned char *id;
	ssize_t length = dwelf_elf_gnu_build_id(elf, (const void **)&id);
	char path[256] = "/usr/lib/debug/.build-id/";
	for (ssize_t i = 0; i < length && i < 64; i++)
		snprintf(path + strlen(path), 4, i == 0 ? "%02x/" : "%02x", id[i]);
	snprintf(path + strlen(path), 7, ".debug");
	return open_elf(path);
}

static GElf_Sym symbol_number(const struct plain_object *object, int number)
{
	GElf_Sym sym;
	gelf_getsym(object->symbols, number, &sym);
	return sym;
}

static int compare_symbols(const void *left, const void *right, void *object)
{
	uint64_t a = symbol_number(object, *(const int *)left).st_value;
	uint64_t b = symbol_number(object, *(const int *)right).st_value;
	return (a > b) - (a < b);
}

static void load(struct plain_object *object)
{
	elf_version(EV_CURRENT);
	Elf *elf = open_elf(object->path);
	GElf_Ehdr header;
	ENSURE(gelf_getehdr(elf, &header) != NULL, "%s is not ELF", object->path);
	object->bias = header.e_type == ET_DYN ? object->start : 0;
	ENSURE(use_table(object, elf, SHT_SYMTAB) ||
		       use_table(object, open_debug_file(elf), SHT_SYMTAB) ||
		       use_table(object, elf, SHT_DYNSYM),
	       "%s has no symbols", object->path);

	size_t all = object->count;
	object->order = calloc(all + 1, sizeof(int));
	ENSURE(object->order != NULL, "out of memory");
	object->count = 0;
	for (int i = 0; i < (int)all; i++) {
		GElf_Sym sym = symbol_number(object, i);
		if (sym.st_size > 0 && sym.st_shndx != SHN_UNDEF)
			object->order[object->count++] = i;
	}
	qsort_r(object->order, object->count, sizeof(int), compare_symbols, object);
}

static uint64_t by_addr(void *objects, uint64_t addr, char name[ANSWER_SIZE])
{
	struct plain_object *object = objects;
	while (object != NULL && (addr < object->start || addr >= object->end))
		object = object->next;
	if (object == NULL)
		return 0;
	if (object->elf == NULL)
		load(object);

	for (size_t low = 0, high = object->count; low < high;) {
		size_t middle = (low + high) / 2;
		GElf_Sym sym = symbol_number(object, object->order[middle]);
		if (addr - object->bias < sym.st_value) {
			high = middle;
		} else if (addr - object->bias >= sym.st_value + sym.st_size) {
			low = middle + 1;
		} else {
			copy_answer(name, elf_strptr(object->elf, object->strings, sym.st_name));
			return sym.st_value + object->bias;
		}
	}
	return 0;
}

static uint64_t by_name(void *objects, const char *path, const char *name)
{
	struct plain_object *object = objects;
	while (object != NULL && strcmp(object->path, path) != 0)
		object = object->next;
	if (object == NULL)
		return 0;
	if (object->elf == NULL)
		load(object);

	GElf_Sym sym;
	for (int i = 0; gelf_getsym(object->symbols, i, &sym) != NULL; i++) {
		if (strcmp(elf_strptr(object->elf, object->strings, sym.st_name), name) == 0)
			return sym.st_value + object->bias;
	}
	return 0;
}

const struct resolver resolver_plain = { "plain", false, NULL, attach, by_addr, by_name };
