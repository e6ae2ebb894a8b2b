/* SPDX-License-Identifier: BSD-2-Clause */
/* Watches and restricts the test's own process, which is the library's host. Nothing is undone. */
#ifndef TESTS_HOST_H
#define TESTS_HOST_H

#include "support/support.h"

#define NOBODY 65534

/* Starts collecting the library's log afresh; host_log() returns all its lines since. */
void host_collect_log(void);
char *host_log(void);

/* Whether a sanitizer is built in, whose own use of memory swamps the library's. */
bool host_is_sanitized(void);

/* Returns a number from a file such as /proc/self/status; `key` includes the colon. */
long host_figure(const char *file, const char *key);

/* Limits the memory that may be allocated from now on, and the processor time. */
void host_cap(size_t mebibytes, unsigned seconds);

/* Makes a system call fail, as an old kernel or a sandbox would: always, or for one argument. */
void host_refuse_syscall(int number, int error);
void host_refuse_syscall_if(int number, unsigned argument, uint32_t value, int error);

/* Makes PROCMAP_QUERY fail, as it does before Linux 6.11. */
void host_refuse_maps_query(void);

/* Kills the process at its next system call other than exit_group. */
void host_forbid_syscalls(void);

/* Gives up the two capabilities that open /proc/PID/map_files. Children of root regain them. */
void host_lose_map_files(void);

/* If root, becomes an ordinary user, in a new folder and with a copy of the fixtures. */
void host_become_ordinary(void);

#endif
