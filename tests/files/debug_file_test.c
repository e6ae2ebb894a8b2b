/* SPDX-License-Identifier: BSD-2-Clause */
/* Separate debug files: where they are looked for, and which are refused. */
#include <sys/syscall.h>

#include "environments/deployments.h"
#include "support/elf_edit.h"

#define WITH_ID	   "gcc -g -Wl,--build-id"
#define WITHOUT_ID "gcc -g -Wl,--build-id=none"

/* Leaves a stripped ./libNAME.so that links to ./NAME.debug. */
static void build_linked(const char *name, const char *compiler)
{
	sample_build(name, compiler);
	split_debug(format("lib%s.so", name), format("%s.debug", name));
	sh("objcopy --add-gnu-debuglink=%s.debug lib%s.so", name, name);
}

/* `debug_path` is how the chosen file's path ends, or NULL if none may be chosen. */
static void require_debug_file(pid_t pid, struct sample sample, const char *debug_path)
{
	host_collect_log();
	struct proc_handle *handle = attach_with_folder(pid, path_here("debug"));
	const struct proc_object *object = owner_of(handle, sample.exported);
	if (debug_path != NULL) {
		sample_require_all(handle, sample);
		REQUIRE_CONTAINS(object->debug_path, debug_path);
		REQUIRE_CONTAINS(object->symbols_from, "debug-file");
		REQUIRE_CONTAINS(host_log(), debug_path);
	} else {
		sample_require_exported(handle, sample);
		REQUIRE_NAME(handle, sample.hidden, "");
		ATF_REQUIRE(object->debug_path == NULL);
	}
	proc_free(handle);
}

static void require_here(const char *debug_path)
{
	struct target puppet = trickster_start();
	require_debug_file(puppet.pid, sample_load(&puppet, "alpha", NULL), debug_path);
	target_stop(&puppet);
}

TEST(libc_gets_its_static_names_from_the_distributions_debug_file)
{
	struct target puppet = trickster_start();
	const char *libc = sh("grep -m1 -o '/.*/libc\\.so.*' /proc/%d/maps", puppet.pid);
	const char *debug_path = build_id_path("/usr/lib/debug", libc);
	uint64_t addr = maps_start(puppet.pid, libc) + nm_vaddr(debug_path, "_int_malloc");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	REQUIRE_NAME(handle, addr, "_int_malloc");
	ATF_REQUIRE_STREQ(debug_path, owner_of(handle, addr)->debug_path);
	ATF_REQUIRE_STREQ("dynsym,debug-file", owner_of(handle, addr)->symbols_from);
	finish(handle, &puppet);
}

TEST(build_id_is_tried_before_the_link)
{
	build_linked("alpha", WITH_ID);
	const char *path = build_id_path("debug", "libalpha.so");
	sh("install -D alpha.debug %s", path);
	require_here(path);
}

TEST(link_is_followed_to_each_usual_place)
{
	build_linked("alpha", WITHOUT_ID);
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	const char *const places[] = { "alpha.debug", ".debug/alpha.debug",
				       format("debug%s", path_here("alpha.debug")) };
	sh("mv alpha.debug kept");
	for (size_t i = 0; i < COUNT(places); i++) {
		sh("install -D kept %s", places[i]);
		require_debug_file(puppet.pid, alpha, path_here(places[i]));
		sh("rm %s", places[i]);
	}
	target_stop(&puppet);
}

TEST(link_with_the_librarys_own_name_passes_over_the_library)
{
	sample_build("alpha", WITH_ID);
	split_debug("libalpha.so", ".debug/libalpha.so");
	sh("objcopy --add-gnu-debuglink=.debug/libalpha.so libalpha.so");
	require_here(".debug/libalpha.so");
}

TEST(file_of_another_build_is_passed_over)
{
	build_linked("alpha", WITH_ID);
	build_linked("bravo", WITH_ID);
	const char *by_id = build_id_path("debug", "libalpha.so");
	sh("install -D bravo.debug %s && mkdir .debug && mv alpha.debug .debug && "
	   "mv bravo.debug alpha.debug",
	   by_id);
	require_here(".debug/alpha.debug");
	REQUIRE_CONTAINS(host_log(), by_id);
	REQUIRE_CONTAINS(host_log(), "build ID");
}

TEST(file_with_the_build_id_and_nothing_more_is_passed_over)
{
	build_linked("alpha", WITH_ID);
	sh("install -D libalpha.so %s", build_id_path("debug", "libalpha.so"));
	require_here("/alpha.debug");
}

TEST(wrong_checksum_is_refused_without_build_ids)
{
	build_linked("alpha", WITHOUT_ID);
	sh("echo >>alpha.debug");
	require_here(NULL);
	REQUIRE_CONTAINS(host_log(), "alpha.debug");
}

TEST(checksum_is_skipped_where_build_ids_agree)
{
	build_linked("alpha", WITH_ID);
	sh("objcopy --compress-debug-sections alpha.debug && echo >>alpha.debug");
	require_here("alpha.debug");
}

TEST(debug_file_from_eu_strip_serves_a_32_bit_library)
{
	sample_build("alpha", WITH_ID " -m32");
	sh("eu-strip -f alpha.debug libalpha.so");
	puppet_build("gcc -m32");
	struct target puppet = puppet_start("./puppet");
	require_debug_file(puppet.pid, sample_load(&puppet, "alpha", NULL), "alpha.debug");
	target_stop(&puppet);
}

TEST(file_offsets_come_from_the_real_file)
{
	sample_build("alpha", WITH_ID " -fuse-ld=lld");
	const char *line = sh("objdump -dF libalpha.so | grep '<alpha_hidden> (File.*:$'");
	split_debug("libalpha.so", build_id_path("debug", "libalpha.so"));
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	struct proc_handle *handle = attach_with_folder(puppet.pid, path_here("debug"));
	sample_require_all(handle, alpha);
	REQUIRE_HEX(strtoull(strstr(line, "0x"), NULL, 16),
		    location_of(handle, alpha.hidden).file_offset);
	finish(handle, &puppet);
}

TEST(debug_file_installed_later_serves_the_next_handle)
{
	sample_build("alpha", WITH_ID);
	split_debug("libalpha.so", "kept");
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	require_debug_file(puppet.pid, alpha, NULL);
	const char *path = build_id_path("debug", "libalpha.so");
	sh("install -D kept %s", path);
	require_debug_file(puppet.pid, alpha, path);

	/* A handle without that folder must not inherit the choice through the cache. */
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	REQUIRE_NAME(handle, alpha.hidden, "");
	finish(handle, &puppet);
}

TEST(folders_are_copied_and_serve_libraries_loaded_later)
{
	sample_build("alpha", WITH_ID);
	split_debug("libalpha.so", build_id_path("debug", "libalpha.so"));
	struct target puppet = trickster_start();
	char *folder = path_here("debug");
	struct proc_handle *handle = attach_with_folder(puppet.pid, folder);
	memset(folder, 'x', strlen(folder));
	sample_require_all(handle, sample_load(&puppet, "alpha", NULL));
	finish(handle, &puppet);
}

FINDING_TEST(containers_debug_files_are_found_in_its_root_and_on_the_host)
{
	build_linked("alpha", WITH_ID);
	jail_build();
	sh("cp libalpha.so jail");
	struct target puppet = container_start("");
	struct sample alpha = sample_load(&puppet, "alpha", "/libalpha.so");
	const struct {
		const char *root;
		const char *path;
	} places[] = { { "jail", build_id_path("/usr/lib/debug", "libalpha.so") },
		       { "jail", "/.debug/alpha.debug" },
		       { "", build_id_path(path_here("debug"), "libalpha.so") } };
	for (size_t i = 0; i < COUNT(places); i++) {
		sh("install -D alpha.debug %s%s", places[i].root, places[i].path);
		require_debug_file(puppet.pid, alpha, places[i].path);
		sh("rm %s%s", places[i].root, places[i].path);
	}
	target_stop(&puppet);
}

FINDING_TEST(jails_debug_link_is_found_under_the_jails_own_paths)
{
	build_linked("alpha", WITHOUT_ID);
	jail_build();
	sh("install -D libalpha.so jail/app/libalpha.so && "
	   "install -D alpha.debug jail/usr/lib/debug/app/alpha.debug");
	struct target puppet = puppet_start(format("%s chroot jail /puppet", unshared("")));
	require_debug_file(puppet.pid, sample_load(&puppet, "alpha", "/app/libalpha.so"),
			   "/usr/lib/debug/app/alpha.debug");
	target_stop(&puppet);
}

/* The right debug file lies just outside the root, so following any of these would show. */
static void require_links_stay_inside(void)
{
	build_linked("alpha", WITH_ID);
	jail_build();
	sh("cp libalpha.so jail");
	struct target puppet = container_start("");
	struct sample alpha = sample_load(&puppet, "alpha", "/libalpha.so");
	const char *const plants[] = {
		"ln -s \"$(realpath ..)/alpha.debug\" alpha.debug",
		"ln -s ../alpha.debug alpha.debug",
		"ln -s \"$(realpath ..)\" .debug",
		"ln -s alpha.debug alpha.debug",
		"ln -s /old/proc/self/cwd/alpha.debug alpha.debug",
		"mkfifo alpha.debug",
		"mkdir alpha.debug",
	};
	for (size_t i = 0; i < COUNT(plants); i++) {
		sh("cd jail && %s", plants[i]);
		require_debug_file(puppet.pid, alpha, NULL);
		sh("rm -rf jail/alpha.debug jail/.debug");
	}

	sh("install -D alpha.debug jail/store/real && ln -s /store/hop jail/alpha.debug && "
	   "ln -s ../../../store/real jail/store/hop");
	require_debug_file(puppet.pid, alpha, "/");
	target_stop(&puppet);
}

FINDING_TEST(links_and_fifos_in_a_container_lead_nowhere_outside)
{
	require_links_stay_inside();
}

TEST(links_lead_nowhere_outside_on_a_kernel_without_openat2)
{
	host_become_ordinary();
	host_refuse_syscall(SYS_openat2, ENOSYS);
	require_links_stay_inside();
}

TEST(link_that_is_a_path_cannot_climb_out_of_a_container)
{
	build_linked("alpha", WITH_ID);
	jail_build();
	struct edit edit = edit_open("libalpha.so");
	char link[PATH_MAX + 4] = "";
	snprintf(link, PATH_MAX, "../../..%s", path_here("alpha.debug"));
	edit_replace(&edit, ".gnu_debuglink", link, (strlen(link) + 4) / 4 * 4 + 4);
	edit.path = "jail/libalpha.so";
	edit_close(&edit);
	struct target puppet = container_start("");
	require_debug_file(puppet.pid, sample_load(&puppet, "alpha", "/libalpha.so"), NULL);
	target_stop(&puppet);
}
