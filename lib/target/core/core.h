/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A core file as a target. It is opened in these steps, and never changes afterwards, so any thread
 * may use it without a lock:
 *
 *   core_file.h    the ELF header and the segments, which say what memory the core holds
 *   notes.h        threads, the signal, the auxiliary vector, and the list of mapped files
 *   recovery.h     rebuilds that vector and that list, if the core lacks them
 *   regions.h      merges the segments and that list into the process's mappings
 *   objects.h      finds the file behind each loaded object; verify.h checks each candidate
 *
 * Memory is read from the core on demand, so the cost of opening one does not grow with its size.
 */
#ifndef TARGET_CORE_CORE_H
#define TARGET_CORE_CORE_H

#include "target/target.h"

/* Fails with -ENOEXEC, and says what to do, for a file that is damaged, compressed or no core. */
int core_target_create(const char *path, const struct proc_options *options,
		       struct target **target);

#endif
