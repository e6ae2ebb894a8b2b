/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/family.h"

#include "common/options.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

struct relatives {
	pid_t process;
	pid_t parent;
	bool has_ended;
};

bool pid_list_has(const struct pid_list *list, pid_t pid)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->pids[i] == pid)
			return true;
	return false;
}

void pid_list_add(struct pid_list *list, pid_t pid)
{
	if (pid_list_has(list, pid))
		return;
	list->pids = must(reallocarray(list->pids, list->count + 1, sizeof(pid)));
	list->pids[list->count++] = pid;
}

static bool read_relatives(pid_t id, struct relatives *relatives)
{
	AUTO_FREE char *path = must_format("/proc/%d/status", id);
	FILE *file = fopen(path, "re");
	if (file == NULL)
		return false;

	/* The kernel escapes a newline in the command's name, so no line can be forged. */
	AUTO_FREE char *line = NULL;
	size_t size = 0;
	*relatives = (struct relatives){ 0 };
	while (getline(&line, &size, file) > 0) {
		char *value = line;
		const char *key = strsep(&value, "\t");
		if (value == NULL)
			continue;
		if (strcmp(key, "State:") == 0)
			relatives->has_ended = *value == 'Z' || *value == 'X';
		else if (strcmp(key, "Tgid:") == 0)
			relatives->process = (pid_t)strtol(value, NULL, 10);
		else if (strcmp(key, "PPid:") == 0)
			relatives->parent = (pid_t)strtol(value, NULL, 10);
		else if (strcmp(key, "Threads:") == 0 && strtol(value, NULL, 10) > 1)
			relatives->has_ended = false; /* only the main thread has */
	}
	fclose(file);
	return relatives->process != 0;
}

pid_t parse_process_id(const char *text)
{
	/* If there is no such process, the library will say so. */
	pid_t id = (pid_t)parse_positive(text, INT_MAX, "a process id");
	struct relatives relatives;
	return read_relatives(id, &relatives) ? relatives.process : id;
}

void pid_list_parse(struct pid_list *list, const char *text)
{
	static const char separators[] = ", \t\r\n";
	if (text[strspn(text, separators)] == '\0')
		usage_error("'%s' is not a process id", text);

	AUTO_FREE char *words = must(strdup(text));
	char *rest = words;
	for (const char *word; (word = strsep(&rest, separators)) != NULL;)
		if (*word != '\0')
			pid_list_add(list, parse_process_id(word));
}

/* A kernel need not have /proc/PID/task/TID/children, so we ask every process for its parent. */
void family_visit(family_f *visit, void *arg)
{
	DIR *folder = opendir("/proc");
	if (folder == NULL)
		return;
	for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		struct relatives relatives;
		if (pid > 0 && read_relatives(pid, &relatives) && !relatives.has_ended)
			visit(arg, pid, relatives.parent);
	}
	closedir(folder);
}
