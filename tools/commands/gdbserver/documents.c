/* SPDX-License-Identifier: BSD-2-Clause */
/* The documents that list what a process has: its program, libraries, threads and auxiliary vector.
 */
#include "commands/gdbserver/documents.h"

#include "common/xml.h"

#include <inttypes.h>

/* `size` is 4 or 8. */
static void write_word(FILE *out, uint64_t value, size_t size)
{
	if (size == sizeof(uint64_t))
		fwrite(&value, size, 1, out);
	else
		fwrite(&(uint32_t){ (uint32_t)value }, size, 1, out);
}

int write_auxv(FILE *out, const struct server *server, struct request *annex)
{
	(void)annex;
	const struct inferior *inferior = server->selected.inferior;
	ssize_t count = proc_get_auxv(inferior->handle, NULL, 0);
	if (count < 0)
		return errno;

	/* The entry after those is AT_NULL. */
	AUTO_FREE GElf_auxv_t *entries = must(calloc((size_t)count + 1, sizeof(*entries)));
	if (proc_get_auxv(inferior->handle, entries, (size_t)count) < 0)
		return errno;
	for (ssize_t i = 0; i <= count; i++) {
		write_word(out, entries[i].a_type, inferior_word_size(inferior));
		write_word(out, entries[i].a_un.a_val, inferior_word_size(inferior));
	}
	return 0;
}

int write_exec_file(FILE *out, const struct server *server, struct request *annex)
{
	pid_t pid = request_has_more(annex) ? (pid_t)request_number(annex, INT_MAX) : ID_ANY;
	const struct inferior *inferior = server_find(server, pid);
	char path[PATH_MAX];
	if (inferior == NULL)
		return ESRCH;
	if (!inferior_exec_path(inferior, path))
		return errno;
	fputs(path, out);
	return 0;
}

struct library_list {
	FILE *out;
	struct proc_handle *handle;
	bool begun;
};

static int write_library(void *arg, const struct proc_link *link)
{
	struct library_list *list = arg;
	if (!list->begun) {
		list->begun = true;
		fprintf(list->out, "<library-list-svr4 version='1.0' main-lm='%#" PRIx64 "'>",
			link->addr);
		return 0;
	}

	char name[PATH_MAX];
	if (proc_read_string(list->handle, name, sizeof(name), link->name_addr, NULL) <= 0)
		return 0;
	fputs("<library name='", list->out);
	bool exact = xml_write_text(list->out, name);
	fprintf(list->out,
		"' lm='0x%" PRIx64 "' l_addr='0x%" PRIx64 "' l_ld='0x%" PRIx64 "' lmid='0x%" PRIx64
		"'/>",
		link->addr, link->bias, link->dynamic_addr, link->r_debug_addr);
	return exact ? 0 : EILSEQ;
}

/* After an error, such as a name that XML cannot hold, gdb reads the loader's list itself. */
int write_libraries(FILE *out, const struct server *server, struct request *annex)
{
	(void)annex;
	struct library_list list = { .out = out, .handle = server->selected.inferior->handle };
	int result = proc_visit_link_map(list.handle, write_library, &list);
	if (result != 0)
		return result < 0 ? errno : result;
	fputs("</library-list-svr4>", out);
	return 0;
}

static void write_thread(FILE *out, const struct server *server, const struct inferior *inferior,
			 pid_t tid)
{
	char id[THREAD_ID_SIZE];
	char name[PROC_THREAD_NAME_MAX];
	fprintf(out, "<thread id='%s", format_thread_id(server, inferior->pid, tid, id));
	if (proc_get_thread_name(inferior->handle, tid, name, sizeof(name)) == 0) {
		fputs("' name='", out);
		xml_write_text(out, name);
	}
	fputs("'/>", out);
}

int write_threads(FILE *out, const struct server *server, struct request *annex)
{
	(void)annex;
	fputs("<threads>", out);
	for (struct inferior *each = server->inferiors; each != NULL; each = each->next) {
		inferior_list_threads(each);
		for (size_t i = 0; i < each->threads.count; i++)
			write_thread(out, server, each, each->threads.tids[i]);
	}
	fputs("</threads>", out);
	return 0;
}
