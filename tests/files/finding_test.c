/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finding the file behind a mapping. The impostor in each case is libbravo.so, which has the size
 * and layout of libalpha.so.
 */
#include <sys/stat.h>

#include "environments/deployments.h"

static void build_samples(const char *compiler)
{
	sample_build("alpha", compiler);
	sample_build("bravo", compiler);
}

static void require_everything(struct target *puppet, struct sample sample)
{
	struct proc_handle *handle = attach(puppet->pid, PATTACH_RDONLY);
	sample_require_all(handle, sample);
	require_puppet_names(handle, puppet);
	REQUIRE_NAME(handle, target_ask_addr(puppet, "own getpid"), "getpid");
	REQUIRE_HEX(0, owner_of(handle, sample.hidden)->flags);
	finish(handle, puppet);
}

/* With no path to the file, only map_files has its static names; memory has the others. */
static struct proc_handle *require_what_is_left(pid_t pid, struct sample sample, bool map_files)
{
	host_collect_log();
	struct proc_handle *handle = attach(pid, PATTACH_RDONLY);
	if (map_files) {
		sample_require_all(handle, sample);
	} else {
		sample_require_exported(handle, sample);
		REQUIRE_SOURCE(handle, sample.exported, "memory");
		require_explained(owner_of(handle, sample.exported));
	}
	return handle;
}

FINDING_TEST(plain_file_is_found)
{
	sample_build("alpha", "gcc");
	struct target puppet = trickster_start();
	require_everything(&puppet, sample_load(&puppet, "alpha", NULL));
}

FINDING_TEST(containers_file_is_used_not_the_hosts)
{
	build_samples("gcc");
	trickster_build();
	sh("mkdir app && cp libbravo.so app/lib.so");
	struct target puppet = puppet_start(format("%s ./puppet", unshared("-m")));
	trick(&puppet, "run_shell", "mount -t tmpfs none app && cp libalpha.so app/lib.so");
	require_everything(&puppet, sample_load(&puppet, "alpha", "./app/lib.so"));
}

FINDING_TEST(container_with_its_own_root_resolves)
{
	build_samples("gcc");
	jail_build();
	sh("install -D libalpha.so jail%s", path_here("libbravo.so"));
	struct target puppet = container_start("");
	require_everything(&puppet, sample_load(&puppet, "alpha", path_here("libbravo.so")));
}

FINDING_TEST(file_hidden_by_a_later_mount_is_not_confused)
{
	build_samples("gcc -Wl,--build-id=none");
	trickster_build();
	sh("mkdir app && mv libalpha.so app/lib.so");
	struct target puppet = puppet_start(format("%s ./puppet", unshared("-m")));
	trick(&puppet, "run_shell", "cp app/lib.so . && mount -t tmpfs none app && cp lib.so app");
	struct sample alpha = sample_load(&puppet, "alpha", "./app/lib.so");
	/* Each tmpfs numbers its inodes afresh, so the impostor has the same number. */
	trick(&puppet, "run_shell", "mount -t tmpfs none app && cp libbravo.so app/lib.so");
	finish(require_what_is_left(puppet.pid, alpha, map_files), &puppet);
}

FINDING_TEST(impostor_that_differs_only_in_static_names_is_refused)
{
	sample_build("alpha", "gcc -Wl,--build-id=none");
	sh("sed s/alpha_hidden/wrong_hidden/ libalpha.so >impostor.so && mkdir app");
	trickster_build();
	struct target puppet = puppet_start(format("%s ./puppet", unshared("-m")));
	trick(&puppet, "run_shell", "mount -t tmpfs none app && cp libalpha.so app/lib.so");
	struct sample alpha = sample_load(&puppet, "alpha", "./app/lib.so");
	trick(&puppet, "run_shell", "mount --bind impostor.so app/lib.so");
	finish(require_what_is_left(puppet.pid, alpha, map_files), &puppet);
}

FINDING_TEST(both_layers_of_an_overlay_resolve)
{
	build_samples("gcc -Wl,--build-id=none");
	trickster_build();
	sh("mkdir lower top app && mv libalpha.so lower");
	struct target puppet = puppet_start(format("%s ./puppet", unshared("-m")));
	trick(&puppet, "run_shell",
	      "mount -t tmpfs none top && mkdir top/upper top/work && mount -t overlay none app "
	      "-o lowerdir=lower,upperdir=top/upper,workdir=top/work && cp libbravo.so app");
	struct sample alpha = sample_load(&puppet, "alpha", "./app/libalpha.so");
	struct sample bravo = sample_load(&puppet, "bravo", "./app/libbravo.so");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	sample_require_all(handle, alpha);
	sample_require_all(handle, bravo);
	finish(handle, &puppet);
}

FINDING_TEST(jailed_process_resolves)
{
	build_samples("gcc");
	jail_build();
	sh("mv libalpha.so jail && install -D libbravo.so jail%s", path_here("jail/libalpha.so"));
	struct target puppet = puppet_start(format("%s chroot jail /puppet", unshared("")));
	require_everything(&puppet, sample_load(&puppet, "alpha", "/libalpha.so"));
}

FINDING_TEST(jail_inside_a_container_resolves)
{
	sample_build("alpha", "gcc");
	jail_build();
	sh("mv libalpha.so jail && mkdir inner");
	struct target puppet =
		puppet_start(format("%s sh -c 'mount -t tmpfs none inner && cp -r jail/. inner && "
				    "exec chroot inner /puppet'",
				    unshared("-m")));
	require_everything(&puppet, sample_load(&puppet, "alpha", "/libalpha.so"));
}

FINDING_TEST(library_loaded_before_chroot_resolves)
{
	build_samples("gcc");
	trickster_build();
	sh("install -D libbravo.so jail%s", path_here("libalpha.so"));
	struct target puppet = puppet_start(format("%s ./puppet", unshared("")));
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	trick(&puppet, "enter_jail", "jail");
	require_everything(&puppet, alpha);
}

static void require_after_removal(const char *compiler, const char *removal, bool map_files)
{
	build_samples(compiler);
	puppet_build(compiler);
	struct target puppet = puppet_start("./puppet");
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	sh("%s", removal);
	struct proc_handle *handle = require_what_is_left(puppet.pid, alpha, map_files);
	ATF_REQUIRE(strstr(host_log(), "damaged") == NULL);
	const struct proc_object *object = owner_of(handle, alpha.exported);
	ATF_REQUIRE_STREQ(path_here("libalpha.so"), object->path);
	REQUIRE_HEX(PROC_OBJECT_DELETED, object->flags);
	finish(handle, &puppet);
}

FINDING_TEST(deleted_library_resolves)
{
	require_after_removal("gcc", "rm libalpha.so", map_files);
}

FINDING_TEST(deleted_library_with_a_sysv_hash_resolves)
{
	require_after_removal("gcc -m32 -Wl,--hash-style=sysv", "rm libalpha.so", map_files);
}

/* Unlike glibc, musl leaves the addresses in a dynamic section as they were linked. */
FINDING_TEST(deleted_musl_library_resolves)
{
	require_after_removal("musl-gcc", "rm libalpha.so", map_files);
}

FINDING_TEST(upgraded_library_is_never_its_successor)
{
	require_after_removal(
		"gcc -Wl,--build-id=none",
		"cp libbravo.so 'libalpha.so (deleted)' && mv libbravo.so libalpha.so", map_files);
}

FINDING_TEST(fifo_in_place_of_a_library_does_not_block)
{
	require_after_removal("gcc", "rm libalpha.so && mkfifo libalpha.so 'libalpha.so (deleted)'",
			      map_files);
}

FINDING_TEST(old_and_new_versions_at_one_path_both_resolve)
{
	build_samples("gcc");
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	sh("mv libbravo.so libalpha.so");
	struct sample bravo = sample_load(&puppet, "bravo", "././libalpha.so");
	struct proc_handle *handle = require_what_is_left(puppet.pid, alpha, map_files);
	sample_require_all(handle, bravo);
	finish(handle, &puppet);
}

FINDING_TEST(deleted_library_is_named_from_its_debug_file)
{
	sample_build("alpha", "gcc -Wl,--build-id");
	split_debug("libalpha.so", build_id_path("debug", "libalpha.so"));
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	sh("rm libalpha.so");
	struct proc_handle *handle = attach_with_folder(puppet.pid, path_here("debug"));
	sample_require_all(handle, alpha);
	finish(handle, &puppet);
}

FINDING_TEST(upgraded_program_keeps_all_its_names)
{
	struct target puppet = trickster_start();
	sh("rm puppet && cp /bin/true puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	require_puppet_names(handle, &puppet);
	REQUIRE_HEX(PROC_OBJECT_PROGRAM | PROC_OBJECT_DELETED,
		    proc_find_object(handle, "puppet")->flags);
	finish(handle, &puppet);
}

FINDING_TEST(library_in_a_memfd_resolves)
{
	build_samples("gcc");
	struct target puppet = trickster_start();
	uint64_t fds[] = { trick(&puppet, "copy_to_memfd", "libalpha.so"),
			   trick(&puppet, "copy_to_memfd", "libbravo.so") };
	struct sample alpha =
		sample_load(&puppet, "alpha", format("/proc/self/fd/%" PRIu64, fds[0]));
	struct sample bravo =
		sample_load(&puppet, "bravo", format("/proc/self/fd/%" PRIu64, fds[1]));
	for (size_t i = 0; i < COUNT(fds); i++)
		trick(&puppet, "close_descriptor", format("%" PRIu64, fds[i]));
	proc_free(require_what_is_left(puppet.pid, alpha, map_files));
	finish(require_what_is_left(puppet.pid, bravo, map_files), &puppet);
}

FINDING_TEST(odd_bytes_in_a_path_are_kept)
{
	static const char *const names[] = {
		"two  spaces.so ",    "line\nbreak.so",
		"back\\012slash.so",  "not gone (deleted)",
		"tab\t\xff\x01%s.so", "x\n00400000-7fffffff0000 r-xp 00000000 00:00 0",
	};
	sample_build("alpha", "gcc");
	struct target puppet = trickster_start();
	struct sample samples[COUNT(names)];
	for (size_t i = 0; i < COUNT(names); i++) {
		const char *plain = format("./lib%zu.so", i);
		sh("cp libalpha.so %s", plain);
		samples[i] = sample_load(&puppet, "alpha", plain);
		ATF_REQUIRE(rename(plain, names[i]) == 0);
	}
	ATF_REQUIRE(rename("puppet", "a) b\n(c") == 0);

	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	require_puppet_names(handle, &puppet);
	for (size_t i = 0; i < COUNT(names); i++) {
		sample_require_all(handle, samples[i]);
		ATF_REQUIRE_STREQ(path_here(names[i]), owner_of(handle, samples[i].hidden)->path);
		REQUIRE_HEX(0, owner_of(handle, samples[i].hidden)->flags);
	}
	finish(handle, &puppet);
}

FINDING_TEST(path_longer_than_path_max_spoils_nothing)
{
	sample_build("alpha", "gcc");
	struct target puppet = trickster_start();
	sh("mkdir nest && mv libalpha.so nest");
	struct sample alpha = sample_load(&puppet, "alpha", "./nest/libalpha.so");
	const char *wrap = "mkdir outer && mv nest outer/$(printf %0250d 0) && mv outer nest";
	sh("for i in $(seq 20); do %s; done", wrap);

	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	sh("rm -r nest");
	sample_require_exported(handle, alpha);
	ATF_REQUIRE(strlen(proc_addr2map(handle, alpha.exported)->pr_mapname) < PATH_MAX);
	require_puppet_names(handle, &puppet);
	finish(handle, &puppet);
}

TEST(library_that_we_may_not_open_is_named_from_memory)
{
	host_become_ordinary();
	sample_build("alpha", "gcc");
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	ATF_REQUIRE(chmod("libalpha.so", 0) == 0);
	struct proc_handle *handle = require_what_is_left(puppet.pid, alpha, false);
	REQUIRE_CONTAINS(host_log(), strerror(EACCES));
	finish(handle, &puppet);
}
