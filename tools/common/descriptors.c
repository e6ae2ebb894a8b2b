/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

void descriptors_reserve_standard(void)
{
	int fd;
	do
		fd = open("/", O_PATH | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

void descriptors_close_inherited(void)
{
	DIR *folder = opendir("/proc/self/fd");
	if (folder == NULL)
		return;
	for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
		char *end;
		int fd = (int)strtol(entry->d_name, &end, 10);
		if (*end == '\0' && fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
			close(fd);
	}
	closedir(folder);
	descriptors_reserve_standard();
}

struct rlimit descriptors_raise_limit(void)
{
	struct rlimit old = { RLIM_INFINITY, RLIM_INFINITY };
	if (getrlimit(RLIMIT_NOFILE, &old) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ old.rlim_max, old.rlim_max });
	return old;
}
