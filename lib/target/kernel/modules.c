/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/kernel/modules.h"

#include <stdio.h>

#include "base/error.h"
#include "base/text.h"

/* A line is "name size users used-by state 0xaddress", perhaps with flags after it. */
enum field {
	FIELD_NAME,
	FIELD_SIZE,
	FIELD_STATE = 4,
	FIELD_ADDR,
	FIELD_COUNT
};

static bool parse_line(char *line, struct kernel_module *module)
{
	const char *fields[FIELD_COUNT];
	for (size_t i = 0; i < FIELD_COUNT; i++) {
		fields[i] = strsep(&line, " ");
		if (fields[i] == NULL)
			return false;
	}
	memset(module, 0, sizeof(*module));
	text_copy(module->name, sizeof(module->name), fields[FIELD_NAME]);
	module->size = strtoull(fields[FIELD_SIZE], NULL, 10);
	module->addr = strtoull(fields[FIELD_ADDR], NULL, 16);
	return strcmp(fields[FIELD_STATE], "Live") == 0;
}

int module_list_read(const struct root *root, struct module_list *list)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	int error = kernel_file_read(root, "/proc/modules", &text, &size);
	if (error < 0)
		return error_is_shortage(error) ? error : 0;

	list->is_known = true;
	for (char *rest = text, *line; (line = strsep(&rest, "\n")) != NULL;) {
		struct kernel_module module;
		if (parse_line(line, &module) && VECTOR_PUSH(&list->all, module) < 0)
			return -ENOMEM;
	}
	if (list->all.count > 0)
		list->signature =
			text_hash(list->all.items, list->all.count * sizeof(*list->all.items));
	return 0;
}

void module_list_deinit(struct module_list *list)
{
	free(list->all.items);
	*list = (struct module_list){ 0 };
}

int module_list_identify(const struct root *root, struct module_list *list)
{
	VECTOR_FOR(module, &list->all) {
		int error = module_instance(root, module->name, &module->instance);
		if (error < 0)
			return error;
	}
	return 0;
}

const struct kernel_module *module_list_find(const struct module_list *list, const char *name)
{
	VECTOR_FOR(module, &list->all) {
		if (strcmp(module->name, name) == 0)
			return module;
	}
	return NULL;
}

/* Each load makes a new folder, and sysfs does not reuse inode numbers. */
int module_instance(const struct root *root, const char *name, uint64_t *instance)
{
	char path[sizeof("/sys/module/") + OWNER_TEXT];
	snprintf(path, sizeof(path), "/sys/module/%s", name);
	AUTO_CLOSE int fd = root_find(root, path);
	struct stat status;
	*instance = fd >= 0 && fstat(fd, &status) == 0 ? status.st_ino : 0;
	return error_is_shortage(fd) ? fd : 0;
}

int module_build_id(const struct root *root, const char *name, char hex[BUILD_ID_TEXT])
{
	char path[64 + OWNER_TEXT];
	snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", name);
	return kernel_build_id(root, path, hex);
}
