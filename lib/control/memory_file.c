/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/memory_file.h"

#include <errno.h>
#include <sys/mman.h>

#include "arch/freestanding.h"

/* Since Linux 6.3, which warns of a memfd without it. */
#ifndef MFD_NOEXEC_SEAL
#define MFD_NOEXEC_SEAL 8U
#endif

int memory_file_create(const char *name)
{
	long fd = SYS(memfd_create, name, MFD_CLOEXEC | MFD_NOEXEC_SEAL);
	return (int)(fd == -EINVAL ? SYS(memfd_create, name, MFD_CLOEXEC) : fd);
}
