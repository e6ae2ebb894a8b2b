/* SPDX-License-Identifier: BSD-2-Clause */
/* Big processes, scarce descriptors, old kernels and sandboxes. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "environments/deployments.h"

static long bytes_read(void)
{
	return host_figure("/proc/self/io", "rchar:");
}

static void require_cheap_misses(void)
{
	sample_build("alpha", "gcc");
	struct target puppet = trickster_start();
	uint64_t block = trick(&puppet, "make_mappings", "60000");
	long maps_size = strtol(sh("wc -c </proc/%d/maps", puppet.pid), NULL, 10);
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	require_puppet_names(handle, &puppet);

	long before = bytes_read();
	for (uint64_t i = 0; i < 500; i++) {
		REQUIRE_NAME(handle, 0x10000 + 4096 * i, "");
		REQUIRE_NAME(handle, block + 4096 * 100 * i, "");
		REQUIRE_HEX(block + 4096 * (i + 1),
			    proc_addr2map(handle, block + 4096 * (i + 1))->pr_vaddr);
	}
	long rereads = (bytes_read() - before) / maps_size;
	ATF_REQUIRE_MSG(rereads < 20, "1,000 misses read the maps %ld times", rereads);
	sample_require_all(handle, sample_load(&puppet, "alpha", NULL));
	finish(handle, &puppet);
}

TEST(miss_does_not_reread_many_mappings)
{
	require_cheap_misses();
}

TEST(miss_does_not_reread_them_on_a_kernel_without_procmap_query)
{
	host_refuse_maps_query();
	require_cheap_misses();
}

/* Returns the old limit. */
static rlim_t limit_descriptors(rlim_t count)
{
	struct rlimit limit;
	ATF_REQUIRE(getrlimit(RLIMIT_NOFILE, &limit) == 0);
	ATF_REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ count, limit.rlim_max }) == 0);
	return limit.rlim_cur;
}

FINDING_TEST(more_objects_than_descriptors_all_resolve)
{
	static struct sample copies[200];
	sample_build("alpha", "gcc");
	sh("tee $(seq -f copy%%g.so 0 %zu) <libalpha.so >/dev/null", COUNT(copies));
	struct target puppet = trickster_start();
	for (size_t i = 0; i < COUNT(copies); i++)
		copies[i] = sample_load(&puppet, "alpha", format("./copy%zu.so", i));

	limit_descriptors(32);
	const int modes[] = { LAZY, PATTACH_RDONLY };
	for (size_t mode = 0; mode < COUNT(modes); mode++) {
		struct proc_handle *handle = attach(puppet.pid, modes[mode]);
		for (size_t i = 0; i < COUNT(copies); i++)
			sample_require_all(handle, copies[i]);
		proc_free(handle);
	}
	target_stop(&puppet);
}

/* Descriptors taken so that only a few are left. */
struct hoard {
	int fds[64];
	size_t count;
};

static struct hoard hoard_all_but(size_t spare)
{
	struct hoard hoard = { .count = 0 };
	limit_descriptors(COUNT(hoard.fds));
	for (int fd; (fd = dup(STDERR_FILENO)) >= 0;)
		hoard.fds[hoard.count++] = fd;
	while (spare-- > 0)
		close(hoard.fds[--hoard.count]);
	return hoard;
}

static void hoard_release(struct hoard *hoard)
{
	while (hoard->count > 0)
		close(hoard->fds[--hoard->count]);
}

FINDING_TEST(shortage_of_descriptors_is_never_remembered)
{
	sample_build("alpha", "gcc");
	split_debug("libalpha.so", "alpha.debug");
	sh("objcopy --add-gnu-debuglink=alpha.debug libalpha.so");
	struct target puppet = trickster_start();
	for (size_t spare = 0; spare < 10; spare++) {
		struct proc_handle *early = attach(puppet.pid, PATTACH_RDONLY);
		sh("cp libalpha.so copy%zu.so && cp alpha.debug new && mv new alpha.debug", spare);
		struct sample alpha = sample_load(&puppet, "alpha", format("./copy%zu.so", spare));

		struct hoard hoard = hoard_all_but(spare);
		sample_require_nothing_wrong(early, alpha);
		struct proc_handle *late;
		int error = proc_attach(puppet.pid, PATTACH_RDONLY, &late);
		hoard_release(&hoard);

		ATF_REQUIRE_MSG(error == 0 || error == EMFILE, "%s", proc_errmsg());
		sample_require_all(early, alpha);
		if (error == 0)
			sample_require_all(late, alpha);
		proc_free(late);
		proc_free(early);
	}
	target_stop(&puppet);
}

static void require_usual_service(struct target *puppet)
{
	sample_build("alpha", "gcc");
	struct proc_handle *handle = attach(puppet->pid, PATTACH_RDONLY);
	require_puppet_names(handle, puppet);
	sample_require_all(handle, sample_load(puppet, "alpha", NULL));
	char magic[SELFMAG];
	REQUIRE_HEX(SELFMAG,
		    proc_read(handle, magic, SELFMAG, proc_name2map(handle, "libc")->pr_vaddr));
	ATF_REQUIRE(memcmp(magic, ELFMAG, SELFMAG) == 0);
	finish(handle, puppet);
}

FINDING_TEST(old_kernel_gives_the_same_names)
{
	struct target puppet = trickster_start();
	host_refuse_maps_query();
	host_refuse_syscall(SYS_openat2, ENOSYS);
	host_refuse_syscall(SYS_pidfd_open, ENOSYS);
	require_usual_service(&puppet);
}

/* Container run-times have answered EPERM to the calls that they did not know or trust. */
FINDING_TEST(sandbox_that_refuses_newer_calls_gives_the_same_names)
{
	struct target puppet = trickster_start();
	host_refuse_syscall(SYS_openat2, EPERM);
	host_refuse_syscall(SYS_process_vm_readv, EPERM);
	require_usual_service(&puppet);
}

/* As Yama does to a process that is no ancestor: the maps may be read, but not the memory. */
static void shield_memory(pid_t pid)
{
	sh("install -m 600 /dev/null shield");
	ATF_REQUIRE(unshare(CLONE_NEWNS) == 0);
	ATF_REQUIRE(mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) == 0);
	sh("mount --bind shield /proc/%d/mem && mount --bind shield /proc/%d/task/%d/mem", pid, pid,
	   pid);
	host_become_ordinary();
	host_refuse_syscall_if(SYS_process_vm_readv, 0, pid, EPERM);
}

ROOT_TEST(host_that_may_not_read_memory_still_names_from_files)
{
	trickster_build();
	sample_build("alpha", "gcc -fuse-ld=lld");
	sample_build("bravo", "gcc");
	sample_build("gone", "gcc");
	struct target puppet = puppet_start(
		format("setpriv --reuid=%d --regid=%d --clear-groups ./puppet", NOBODY, NOBODY));
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	struct sample gone = sample_load(&puppet, "gone", NULL);
	uint64_t data = trick(&puppet, "map_as_data", "libalpha.so") + 0x600;
	sh("cp libbravo.so new && mv new libgone.so");
	shield_memory(puppet.pid);

	host_collect_log();
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	char byte;
	REQUIRE_HEX(-1, proc_read(handle, &byte, 1, alpha.hidden));
	require_puppet_names(handle, &puppet);
	sample_require_all(handle, alpha);
	sample_require_all(handle, sample_load(&puppet, "bravo", NULL));
	ATF_REQUIRE(location_of(handle, data).object == NULL);
	REQUIRE_HEX(PROC_UNREADABLE, location_of(handle, gone.exported).reason);
	require_explained(owner_of(handle, gone.exported));
	finish(handle, &puppet);
}
