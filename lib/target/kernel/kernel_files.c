/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/kernel/kernel_files.h"

#include <stdio.h>

#include "base/error.h"
#include "base/io.h"
#include "base/text.h"
#include "elf/structures.h"

#define MAX_FILE   (16 * MIB)
#define NOTE_ALIGN 4
#define OR_BE_ROOT ", or have CAP_SYSLOG, as root does outside a container"

int kernel_file_open(const struct root *root, const char *path)
{
	struct stat status;
	AUTO_CLOSE int found = root_find(root, path);
	int error = found >= 0 ? root_check_regular(found, path, &status) : found;
	if (error < 0)
		return error;
	int fd = io_reopen(found);
	return fd >= 0 ? fd : fail_errno("cannot open %s%s", root->prefix, path);
}

int kernel_file_read(const struct root *root, const char *path, char **text, size_t *size)
{
	AUTO_CLOSE int fd = kernel_file_open(root, path);
	return fd < 0 ? fd : io_read_all(fd, MAX_FILE, text, size);
}

int kernel_setting(const struct root *root, const char *name, char value[SETTING_TEXT])
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
	AUTO_FREE char *text = NULL;
	size_t size;
	int error = kernel_file_read(root, path, &text, &size);
	text_copy(value, SETTING_TEXT, text != NULL ? text : "");
	value[strcspn(value, "\n")] = '\0';
	return error_is_shortage(error) ? error : 0;
}

int kernel_build_id(const struct root *root, const char *notes_path, char hex[BUILD_ID_TEXT])
{
	AUTO_FREE char *notes = NULL;
	size_t size = 0;
	int error = kernel_file_read(root, notes_path, &notes, &size);
	hex[0] = '\0';
	struct note note;
	if (error == 0 && parse_build_id(cursor_native(notes, size), NOTE_ALIGN, &note))
		text_format_hex(hex, note.value, note.value_size);
	return error_is_shortage(error) ? error : 0;
}

/*
 * With kptr_restrict at 2 nobody sees addresses. Below that, CAP_SYSLOG in the first user namespace
 * does. At 0, so does everyone if perf_event_paranoid is at most 1.
 */
static const char *remedy(long restriction, long paranoia)
{
	if (restriction >= 2)
		return "kernel.kptr_restrict is 2, which hides them even from root; set it to 1 or "
		       "0";
	if (restriction == 1 && paranoia <= 1)
		return "set kernel.kptr_restrict to 0" OR_BE_ROOT;
	if (restriction == 0 && paranoia > 1)
		return "set kernel.perf_event_paranoid to 1" OR_BE_ROOT;
	return "set kernel.kptr_restrict to 0 and kernel.perf_event_paranoid to 1" OR_BE_ROOT;
}

int kernel_fail_hidden(const struct root *root)
{
	char restriction[SETTING_TEXT];
	char paranoia[SETTING_TEXT];
	int error = kernel_setting(root, "kptr_restrict", restriction);
	if (error == 0)
		error = kernel_setting(root, "perf_event_paranoid", paranoia);
	if (error != 0)
		return error;
	return fail(EPERM, "%s/proc/kallsyms hides the kernel's addresses from this user: %s",
		    root->prefix,
		    remedy(strtol(restriction, NULL, 10), strtol(paranoia, NULL, 10)));
}
