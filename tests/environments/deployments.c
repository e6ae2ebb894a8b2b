/* SPDX-License-Identifier: BSD-2-Clause */
#include "environments/deployments.h"

#include <fcntl.h>
#include <glob.h>

bool require_map_files(bool opens)
{
	glob_t links;
	ATF_REQUIRE(glob("/proc/self/map_files/*", 0, NULL, &links) == 0);
	int fd = open(links.gl_pathv[0], O_RDONLY | O_CLOEXEC);
	globfree(&links);
	if (opens && fd < 0)
		atf_tc_skip("needs a root that may open map_files");
	ATF_REQUIRE_EQ(opens, fd >= 0);
	if (fd >= 0)
		close(fd);
	return opens;
}

void trickster_build(void)
{
	/* Bound at once, so that it needs nothing of a loader whose lists it has spoilt. */
	puppet_build("gcc -Wl,-z,now \"$FIXTURES/deployments/tricks.c\"");
}

struct target trickster_start(void)
{
	trickster_build();
	return puppet_start("./puppet");
}

char *trick_request(struct target *puppet, const char *name, const char *argument)
{
	uint64_t bias = target_ask_addr(puppet, "own main") - nm_vaddr("puppet", "main");
	return format("call %" PRIx64 "\n%s", bias + nm_vaddr("puppet", name), argument);
}

uint64_t trick(struct target *puppet, const char *name, const char *argument)
{
	return target_ask_addr(puppet, "%s", trick_request(puppet, name, argument));
}

char *unshared(const char *options)
{
	if (geteuid() == 0)
		return format("unshare %s", options);
	if (*sh("unshare -Urm mount -t tmpfs none /tmp || echo refused") != '\0')
		atf_tc_skip("this system gives ordinary users no namespaces");
	return format("unshare -Ur %s", options);
}

void jail_build(void)
{
	trickster_build();
	sh("mkdir -p jail/tmp jail/old && cp puppet jail && "
	   "cp --parents $(ldd puppet | grep -o '/[^ ]*') jail");
}

struct target container_start(const char *unshare_options)
{
	return puppet_start(format("%s sh -c 'mount --bind jail jail && cd jail && "
				   "pivot_root . old && exec /puppet'",
				   unshared(format("-m %s", unshare_options))));
}

void split_debug(const char *path, const char *debug_path)
{
	sh("mkdir -p $(dirname %s) && objcopy --only-keep-debug %s %s && strip %s", debug_path,
	   path, debug_path, path);
}

char *build_id_path(const char *folder, const char *path)
{
	const char *id = readelf_build_id(path);
	return format("%s/.build-id/%.2s/%s.debug", folder, id, id + 2);
}

struct proc_handle *attach_with_folder(pid_t pid, const char *folder)
{
	const struct proc_options options = { .size = sizeof(options),
					      .flags = PATTACH_RDONLY,
					      .debug_dirs = (const char *[]){ folder, NULL } };
	struct proc_handle *handle = proc_open_pid(pid, &options);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	return handle;
}

void require_puppet_names(struct proc_handle *handle, struct target *puppet)
{
	static const char *const names[] = { "main", "puppet_static", "puppet_data" };
	for (size_t i = 0; i < COUNT(names); i++) {
		uint64_t addr = target_ask_addr(puppet, "own %s", names[i]);
		REQUIRE_NAME(handle, addr + 1, names[i]);
		REQUIRE_HEX(addr, addr_of(handle, "a.out", names[i]));
	}
	REQUIRE_NAME(handle, target_ask_addr(puppet, "own puppet_bss_end"), "puppet_bss");
}

void require_explained(const struct proc_object *object)
{
	fputs(host_log(), stdout);
	ATF_REQUIRE_MSG(object->problem != NULL, "%s has no problem", object->path);
	REQUIRE_CONTAINS(host_log(), object->problem);
}

struct census {
	const char *name;
	size_t count;
};

static int count_object(void *arg, const struct proc_object *object)
{
	struct census *census = arg;
	census->count += strcmp(object->name, census->name) == 0;
	return 0;
}

size_t count_objects(struct proc_handle *handle, const char *name)
{
	struct census census = { name, 0 };
	REQUIRE_OK(proc_visit_objects(handle, count_object, &census));
	return census.count;
}

void finish(struct proc_handle *handle, struct target *target)
{
	proc_free(handle);
	target_stop(target);
}
