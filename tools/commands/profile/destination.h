/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Where a profile goes, and so in which format. It is checked before the sampling, and a file is
 * left as it was until there is a whole profile to take its place.
 */
#ifndef TOOLS_PROFILE_DESTINATION_H
#define TOOLS_PROFILE_DESTINATION_H

#include "commands/profile/formats.h"

struct destination {
	const char *path; /* NULL for standard output */
	profile_write_f *write;
	int fd;	       /* -1 if the file does not exist yet, or was written */
	bool had_name; /* when it was opened; a memfd, as /dev/fd/N, has none */
};

/* `path` may be NULL, or "-" for the same. Each of these returns an exit status. */
int destination_init(struct destination *destination, const char *path);
int destination_write(struct destination *destination, const struct profile *profile);

void destination_deinit(struct destination *destination);

#endif
