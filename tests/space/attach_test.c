/* SPDX-License-Identifier: BSD-2-Clause */
/* What an attach costs, in system calls, and that a file which is pinned already is still checked.
 */
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include "environments/deployments.h"
#include "support/elf_edit.h"
#include "support/forks.h"

#define LIBRARIES 40

static void attach_lazily(const void *pid)
{
	struct proc_handle *handle;
	CHILD_REQUIRE(proc_attach(*(const pid_t *)pid, LAZY, &handle) == 0);
}

/* With `warm`, another handle has all the files open. */
static unsigned cost_of_attach(pid_t pid, bool warm)
{
	struct proc_handle *earlier = warm ? attach(pid, LAZY) : NULL;
	unsigned count = count_system_calls(attach_lazily, &pid);
	proc_free(earlier);
	return count;
}

/* Returns their folder. It is a tmpfs, since a file on overlayfs or btrfs takes more calls to
 * verify. */
static char *make_libraries(void)
{
	sample_build("alpha", "gcc -Wl,--build-id");
	sh("mkdir app");
	ATF_REQUIRE(unshare(CLONE_NEWNS) == 0);
	ATF_REQUIRE(mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) == 0);
	ATF_REQUIRE(mount("none", "app", "tmpfs", 0, NULL) == 0);
	sh("tee $(seq -f app/%%g.so %d) <libalpha.so >/dev/null", LIBRARIES);
	return path_here("app");
}

static unsigned cost_of_a_library(const char *folder, bool warm)
{
	struct target puppet = trickster_start();
	unsigned without = cost_of_attach(puppet.pid, warm);
	for (int i = 1; i <= LIBRARIES; i++)
		target_ask_addr(&puppet, "dlopen %s/%d.so", folder, i);
	unsigned with = cost_of_attach(puppet.pid, warm);
	target_stop(&puppet);
	return (with - without) / LIBRARIES;
}

ROOT_TEST(new_library_takes_twenty_calls_at_most)
{
	const char *folder = make_libraries();
	REQUIRE_AT_MOST(20, cost_of_a_library(folder, false), "a new library");
}

/* They are its status, its headers in memory, its debug file, and a share of the link map. */
ROOT_TEST(pinned_library_takes_four_calls_at_most)
{
	const char *folder = make_libraries();
	REQUIRE_AT_MOST(4, cost_of_a_library(folder, true), "a pinned library");
}

ROOT_TEST(pinned_library_takes_as_few_calls_without_map_files)
{
	const char *folder = make_libraries();
	host_lose_map_files();
	REQUIRE_AT_MOST(4, cost_of_a_library(folder, true), "a pinned library");
}

/* The two differ only in a static name, so the headers in memory cannot tell them apart. */
FINDING_TEST(pinned_file_at_the_path_is_not_taken_for_the_mapped_one)
{
	sample_build("alpha", "gcc -Wl,--build-id=none");
	sh("sed s/alpha_hidden/wrong_hidden/ libalpha.so >impostor.so && mkdir app");
	struct proc_handle *impostor = proc_open_file("impostor.so", NULL);
	ATF_REQUIRE(impostor != NULL);

	trickster_build();
	struct target puppet = puppet_start(format("%s ./puppet", unshared("-m")));
	trick(&puppet, "run_shell", "mount -t tmpfs none app && cp libalpha.so app/lib.so");
	struct sample alpha = sample_load(&puppet, "alpha", "./app/lib.so");
	trick(&puppet, "run_shell", "mount --bind impostor.so app/lib.so");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	REQUIRE_NAME(handle, alpha.hidden, map_files ? "alpha_hidden" : "");
	proc_free(impostor);
	finish(handle, &puppet);
}

/* Changes the build ID in the target's own copy of the page, which the file then contradicts. */
static void require_build_id_is_compared(const char *compiler, uint64_t least_offset)
{
	sample_build("alpha", format("%s -Wl,--build-id", compiler));
	struct edit edit = edit_open("libalpha.so");
	const Elf64_Shdr *note = edit_section(&edit, ".note.gnu.build-id");
	ATF_REQUIRE(note->sh_offset >= least_offset);
	uint64_t last_vaddr = note->sh_addr + note->sh_size - sizeof(uint32_t);
	edit_close(&edit);

	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	struct proc_handle *earlier = attach(puppet.pid, PATTACH_RDONLY);
	sample_require_all(earlier, alpha);

	int memory = open(format("/proc/%d/mem", puppet.pid), O_WRONLY | O_CLOEXEC);
	off_t addr = (off_t)(maps_start(puppet.pid, "libalpha.so") + last_vaddr);
	ATF_REQUIRE(pwrite(memory, "else", sizeof(uint32_t), addr) == sizeof(uint32_t));
	close(memory);

	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	REQUIRE_SOURCE(handle, alpha.exported, "memory");
	REQUIRE_NAME(handle, alpha.hidden, "");
	proc_free(earlier);
	finish(handle, &puppet);
}

TEST(pinned_file_is_compared_with_memory)
{
	require_build_id_is_compared("gcc", 0);
}

TEST(build_id_beyond_the_first_kib_is_compared_too)
{
	require_build_id_is_compared("gcc -Wl,--section-start=.note.gnu.build-id=0x500", 1024);
}
