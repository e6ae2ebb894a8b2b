/* SPDX-License-Identifier: BSD-2-Clause */
/* Set-ups that the tests of real deployments share. */
#ifndef TESTS_ENVIRONMENTS_DEPLOYMENTS_H
#define TESTS_ENVIRONMENTS_DEPLOYMENTS_H

#include "support/host.h"
#include "support/sample.h"

/* Defines three cases with one body, which is told whether it can open /proc/PID/map_files. */
#define FINDING_TEST(name)                                                                         \
	static void name(bool map_files);                                                          \
	ROOT_TEST(name##_as_root)                                                                  \
	{                                                                                          \
		name(require_map_files(true));                                                     \
	}                                                                                          \
	ROOT_TEST(name##_without_map_files)                                                        \
	{                                                                                          \
		host_lose_map_files();                                                             \
		name(require_map_files(false));                                                    \
	}                                                                                          \
	TEST(name##_as_ordinary_user)                                                              \
	{                                                                                          \
		host_become_ordinary();                                                            \
		name(require_map_files(false));                                                    \
	}                                                                                          \
	static void name(__attribute__((unused)) bool map_files)

/* Requires that map_files does or does not open, and returns its argument. */
bool require_map_files(bool opens);

/* Builds ./puppet with the tricks of fixtures/deployments/tricks.c. */
void trickster_build(void);

/* Builds and starts it. */
struct target trickster_start(void);

/* Has it perform a trick, which must succeed, and returns the result. */
uint64_t trick(struct target *puppet, const char *name, const char *argument);

/* Returns the line that asks for a trick. */
char *trick_request(struct target *puppet, const char *name, const char *argument);

/* Returns a command's prefix for new namespaces; it adds a user namespace for an ordinary user. */
char *unshared(const char *options);

/* Makes ./jail, with the trickster, its libraries and an empty /tmp. */
void jail_build(void);

/* Starts the jail's puppet with the jail as the root of a new mount namespace. */
struct target container_start(const char *unshare_options);

/* Moves a file's symbols and debug data to `debug_path`, and leaves no link to it. */
void split_debug(const char *path, const char *debug_path);

/* Returns where a debug folder keeps the debug file of `path`. */
char *build_id_path(const char *folder, const char *path);

/* Attaches read-only, with one more folder of debug files. */
struct proc_handle *attach_with_folder(pid_t pid, const char *folder);

/* Requires the right names for a puppet's own functions and data. */
void require_puppet_names(struct proc_handle *handle, struct target *puppet);

/* Requires that a source of names is among an object's. */
#define REQUIRE_SOURCE(handle, addr, source)                                                       \
	REQUIRE_CONTAINS(owner_of(handle, addr)->symbols_from, source)

/* Requires that an object says why it lacks names, and that the log says the same. */
void require_explained(const struct proc_object *object);

size_t count_objects(struct proc_handle *handle, const char *name);

/* Frees the handle and ends the target. */
void finish(struct proc_handle *handle, struct target *target);

#endif
