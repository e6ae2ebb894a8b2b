/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel's files through the public calls: kallsyms, modules and notes, with form feeds
 * between. */
#include <fcntl.h>
#include <libproc_ext.h>
#include <sys/stat.h>

#include "fuzz/fuzz.h"

#define MAX_CHECKED 256

static char root[] = "kernel-root.XXXXXX";
static int root_fd;

static const char *const folders[] = { "proc", "sys", "sys/kernel" };
static const char *const files[] = { "proc/kallsyms", "proc/modules", "sys/kernel/notes" };

static void remove_root(void)
{
	for (size_t i = 0; i < ARRAY_LEN(files); i++)
		unlinkat(root_fd, files[i], 0);
	for (size_t i = ARRAY_LEN(folders); i-- > 0;)
		unlinkat(root_fd, folders[i], AT_REMOVEDIR);
	rmdir(root);
}

static void make_root(void)
{
	REQUIRE(mkdtemp(root) != NULL);
	root_fd = open(root, O_PATH);
	for (size_t i = 0; i < ARRAY_LEN(folders); i++)
		REQUIRE(mkdirat(root_fd, folders[i], 0700) == 0);
	atexit(remove_root);
}

static void write_files(const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < ARRAY_LEN(files); i++) {
		const uint8_t *end = memchr(data, '\f', size);
		size_t length = end != NULL ? (size_t)(end - data) : size;
		unlinkat(root_fd, files[i], 0);
		if (length > 0) {
			AUTO_CLOSE int fd = openat(root_fd, files[i], O_WRONLY | O_CREAT, 0600);
			REQUIRE(write(fd, data, length) == (ssize_t)length);
		}
		data += length + (end != NULL);
		size -= length + (end != NULL);
	}
}

struct visit {
	struct proc_handle *handle;
	const char *kallsyms;
	size_t count;
};

/* A name's symbol holds the address, and kallsyms has a line for it at that start. */
static void check_at(const struct visit *visit, uint64_t addr)
{
	struct proc_location at;
	REQUIRE(proc_symbolize(visit->handle, &(struct proc_addr){ addr, false }, 1, &at,
			       sizeof(at)) == 0);
	if (at.name == NULL)
		return;
	REQUIRE(addr - at.start < MAX(at.size, 1));

	bool is_listed = false;
	for (const char *line = visit->kallsyms; !is_listed && *line != '\0';
	     line += strcspn(line, "\n"), line += *line == '\n') {
		char *rest;
		is_listed = strtoull(line, &rest, 16) == at.start &&
			    strncmp(rest + strlen(" T "), at.name, strlen(at.name)) == 0;
	}
	REQUIRE(is_listed);
}

static int check_symbol(void *arg, const struct proc_symbol *symbol)
{
	struct visit *visit = arg;
	fuzz_touch(symbol->name);
	check_at(visit, symbol->sym.st_value - 1);
	check_at(visit, symbol->sym.st_value);
	check_at(visit, symbol->sym.st_value + symbol->sym.st_size);
	return ++visit->count >= MAX_CHECKED;
}

static int check_object(void *arg, const struct proc_object *object)
{
	struct visit *visit = arg;
	fuzz_touch(object->path);
	fuzz_touch(object->build_id);
	REQUIRE(proc_visit_symbols(visit->handle, object, PROC_BY_ADDR, check_symbol, visit) >= 0);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (root_fd == 0)
		make_root();
	write_files(data, size);
	const struct proc_options options = { .size = sizeof(options), .sysroot = root };
	struct proc_handle *handle = proc_open_kernel(NULL, &options);
	if (handle == NULL) {
		REQUIRE(errno == ENOEXEC || errno == EPERM || errno == ENOENT);
		return 0;
	}
	AUTO_FREE char *text = calloc(size + 1, 1);
	REQUIRE(text != NULL);
	for (size_t i = 0; i < size; i++) /* the lines after a zero byte count too */
		text[i] = (char)(data[i] != 0 ? data[i] : ' ');
	text[strcspn(text, "\f")] = '\0';
	REQUIRE(proc_visit_objects(handle, check_object, &(struct visit){ handle, text, 0 }) == 0);
	proc_free(handle);
	return 0;
}
