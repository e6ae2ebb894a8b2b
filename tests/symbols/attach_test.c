/* SPDX-License-Identifier: BSD-2-Clause */
/* Read-only handles: opening, state, memory, and refusals. */
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "scene.h"

/* Returns the errno. */
static int refusal(pid_t pid, int flags)
{
	size_t descriptors = open_descriptors();
	struct proc_handle *handle = (struct proc_handle *)&handle;
	errno = 0;
	int error = proc_attach(pid, flags, &handle);
	ATF_REQUIRE(error > 0 && errno == error && handle == NULL);
	REQUIRE_HEX(descriptors, open_descriptors());
	return error;
}

TEST(pid_zero_is_invalid)
{
	REQUIRE_HEX(EINVAL, refusal(0, PATTACH_RDONLY));
	REQUIRE_HEX(EINVAL, refusal(-1, PATTACH_RDONLY));
}

TEST(own_pid_is_allowed_only_read_only)
{
	REQUIRE_HEX(EINVAL, refusal(getpid(), 0));
	struct proc_handle *handle = attach(getpid(), PATTACH_RDONLY);
	REQUIRE_NAME(handle, (uintptr_t)refusal, "refusal");
	proc_updatesyms(handle);
	REQUIRE_HEX((uintptr_t)getppid, addr_of(handle, "libc", "getppid"));
	proc_free(handle);
}

TEST(missing_pid_is_named_in_the_error)
{
	REQUIRE_HEX(ESRCH, refusal(INT_MAX, PATTACH_RDONLY));
	REQUIRE_CONTAINS(proc_errmsg(), "2147483647");
	errno = 0;
	ATF_REQUIRE(proc_open_pid(INT_MAX, NULL) == NULL && errno == ESRCH);
}

TEST(options_from_a_newer_header_are_refused_only_if_set)
{
	struct {
		struct proc_options known;
		uint64_t newer;
	} options = { { .size = sizeof(options), .flags = PATTACH_RDONLY }, 0 };
	struct proc_handle *handle = proc_open_pid(getpid(), &options.known);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	proc_free(handle);

	options.newer = 1;
	ATF_REQUIRE_ERRNO(ENOTSUP, proc_open_pid(getpid(), &options.known) == NULL);
	options.newer = 0;
	options.known.flags |= 0x4000;
	ATF_REQUIRE_ERRNO(ENOTSUP, proc_open_pid(getpid(), &options.known) == NULL);
	ATF_REQUIRE_ERRNO(ENOTSUP, proc_open_file("/bin/sh", &options.known) == NULL);
	REQUIRE_CONTAINS(proc_errmsg(), "0x4000");
	options.known.size = 0;
	ATF_REQUIRE_ERRNO(EINVAL, proc_open_pid(getpid(), &options.known) == NULL);
}

TEST(kernel_thread_is_refused_as_such)
{
	if (strcmp(sh("cat /proc/2/comm || true"), "kthreadd") != 0)
		atf_tc_skip("this pid namespace shows no kernel thread");
	refusal(2, PATTACH_RDONLY);
	REQUIRE_CONTAINS(proc_errmsg(), "kernel thread");
}

TEST(zombie_is_refused_as_gone)
{
	struct target child = target_start("true");
	siginfo_t info;
	ATF_REQUIRE(waitid(P_PID, child.pid, &info, WEXITED | WNOWAIT) == 0);
	REQUIRE_HEX(ESRCH, refusal(child.pid, PATTACH_RDONLY));
	REQUIRE_CONTAINS(proc_errmsg(), "exited");
	target_stop(&child);
}

TEST(process_that_we_may_not_read_is_refused_as_such)
{
	host_become_ordinary();
	puppet_build("gcc");
	/* The kernel shields a process whose program its user may run but not read. */
	sh("chmod 111 puppet");
	struct target puppet = puppet_start("./puppet");
	int error = refusal(puppet.pid, PATTACH_RDONLY);
	ATF_REQUIRE_MSG(error == EACCES || error == EPERM, "%s", proc_errmsg());
	REQUIRE_CONTAINS(proc_errmsg(), format("%d", puppet.pid));
	target_stop(&puppet);
}

#define REQUIRE_FAILS(failure, call)                                                               \
	do {                                                                                       \
		errno = 0;                                                                         \
		ATF_REQUIRE_MSG((call) == (failure) && errno != 0, "%s", #call);                   \
	} while (0)

TEST(null_handle_is_a_failure)
{
	char text[16];
	GElf_Sym sym;
	struct proc_location location;
	REQUIRE_FAILS(EINVAL, proc_detach(NULL, 0));
	REQUIRE_FAILS(EINVAL, proc_setflags(NULL, 1));
	REQUIRE_FAILS(EINVAL, proc_clearflags(NULL, 1));
	REQUIRE_FAILS(-1, proc_getpid(NULL));
	REQUIRE_FAILS(-1, proc_getflags(NULL));
	REQUIRE_FAILS(-1, proc_getmodel(NULL));
	REQUIRE_FAILS(-1, proc_state(NULL));
	REQUIRE_FAILS(-1, proc_read(NULL, text, sizeof(text), 0x1000));
	REQUIRE_FAILS(NULL, proc_addr2map(NULL, 0x1000));
	REQUIRE_FAILS(NULL, proc_name2map(NULL, "libc"));
	REQUIRE_FAILS(NULL, proc_objname(NULL, 0x1000, text, sizeof(text)));
	REQUIRE_FAILS(-1, proc_iter_objs(NULL, NULL, NULL));
	REQUIRE_FAILS(-1, proc_addr2sym(NULL, 0x1000, text, sizeof(text), &sym));
	REQUIRE_FAILS(-1, proc_name2sym(NULL, "libc", "open", &sym, NULL));
	REQUIRE_FAILS(-1, proc_iter_symbyaddr(NULL, "libc", PR_SYMTAB, BIND_ANY, NULL, NULL));
	REQUIRE_FAILS(-1, proc_visit_objects(NULL, NULL, NULL));
	REQUIRE_FAILS(NULL, proc_find_object(NULL, "libc"));
	REQUIRE_FAILS(-1, proc_visit_symbols(NULL, NULL, PROC_BY_ADDR, NULL, NULL));
	REQUIRE_FAILS(
		-1, proc_symbolize(NULL, &(struct proc_addr){ 0 }, 1, &location, sizeof(location)));
	proc_updatesyms(NULL);
	proc_free(NULL);
}

TEST(null_argument_is_a_failure)
{
	struct scene scene = scene_start(NULL);
	struct proc_handle *handle = scene.handle;
	GElf_Sym sym;
	REQUIRE_FAILS(EINVAL, proc_attach(scene.puppet.pid, PATTACH_RDONLY, NULL));
	REQUIRE_FAILS(NULL, proc_name2map(handle, NULL));
	REQUIRE_FAILS(NULL, proc_find_object(handle, NULL));
	REQUIRE_FAILS(-1, proc_name2sym(handle, NULL, "main", &sym, NULL));
	REQUIRE_FAILS(-1, proc_name2sym(handle, "a.out", NULL, &sym, NULL));
	REQUIRE_FAILS(-1, proc_iter_objs(handle, NULL, NULL));
	REQUIRE_FAILS(-1, proc_iter_symbyaddr(handle, "libc", PR_SYMTAB, BIND_ANY, NULL, NULL));
	REQUIRE_FAILS(-1, proc_visit_objects(handle, NULL, NULL));
	REQUIRE_FAILS(-1, proc_symbolize(handle, NULL, 1, NULL, sizeof(struct proc_location)));
	scene_end(&scene);
}

TEST(options_may_come_from_an_older_or_a_newer_header)
{
	struct {
		struct proc_options known;
		uint64_t future;
	} options = { .known = { .size = sizeof(options), .flags = PATTACH_RDONLY } };
	struct proc_handle *newer = proc_open_pid(getpid(), &options.known);
	REQUIRE_HEX(PATTACH_RDONLY, proc_getflags(newer));
	proc_free(newer);
	options.future = 1;
	REQUIRE_FAILS(NULL, proc_open_pid(getpid(), &options.known));

	options.known.size = offsetof(struct proc_options, debug_dirs);
	options.known.debug_dirs = (const char *const *)8;
	struct proc_handle *older = proc_open_pid(getpid(), &options.known);
	REQUIRE_HEX(PATTACH_RDONLY, proc_getflags(older));
	proc_free(older);
}

TEST(read_only_handle_neither_stops_nor_traces)
{
	struct scene scene = scene_start(NULL);
	REQUIRE_HEX(PS_RUN, proc_state(scene.handle));
	REQUIRE_HEX(scene.puppet.pid, proc_getpid(scene.handle));
	REQUIRE_HEX(PR_MODEL_LP64, proc_getmodel(scene.handle));
	REQUIRE_HEX(0, host_figure(format("/proc/%d/status", scene.puppet.pid), "TracerPid:"));
	target_ask_addr(&scene.puppet, "own main");
	REQUIRE_OK(proc_detach(scene.handle, 0));
	target_ask_addr(&scene.puppet, "own main");
	target_stop(&scene.puppet);
}

TEST(flags_are_the_callers_and_never_change_the_mode)
{
	struct scene scene = scene_start(NULL);
	REQUIRE_HEX(PATTACH_RDONLY, proc_getflags(scene.handle));
	REQUIRE_OK(proc_setflags(scene.handle, 1));
	REQUIRE_HEX(PATTACH_RDONLY | 1, proc_getflags(scene.handle));
	REQUIRE_OK(proc_clearflags(scene.handle, PATTACH_RDONLY));
	REQUIRE_HEX(1, proc_getflags(scene.handle));

	unsigned long saved;
	REQUIRE_FAILS(-1,
		      proc_bkptset(scene.handle, addr_of(scene.handle, "a.out", "main"), &saved));
	target_ask_addr(&scene.puppet, "dlopen libm.so.6");
	ATF_REQUIRE(proc_name2map(scene.handle, "libm.so.6") != NULL);
	scene_end(&scene);
}

TEST(read_sees_the_targets_memory_as_it_is_now)
{
	struct scene scene = scene_start(NULL);
	uint64_t addr = target_ask_addr(&scene.puppet, "own puppet_data");
	target_ask(&scene.puppet, "call %s", target_ask(&scene.puppet, "own puppet_static"));
	int data[4];
	REQUIRE_HEX(sizeof(data), proc_read(scene.handle, data, sizeof(data), addr));
	ATF_REQUIRE(memcmp(data, (int[]){ 2, 2, 3, 4 }, sizeof(data)) == 0);
	REQUIRE_HEX(0, proc_read(scene.handle, data, 0, addr));
	REQUIRE_FAILS(-1, proc_read(scene.handle, data, sizeof(data), 0x1000));
	REQUIRE_FAILS(-1, proc_read(scene.handle, data, sizeof(data), SIZE_MAX - 4));
	scene_end(&scene);
}

TEST(read_stops_where_the_mapping_does)
{
	struct proc_handle *handle = attach(getpid(), PATTACH_RDONLY);
	size_t page = getpagesize();
	char *block = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ATF_REQUIRE(block != MAP_FAILED && munmap(block + page, page) == 0);
	char bytes[64];
	REQUIRE_HEX(10, proc_read(handle, bytes, sizeof(bytes), (uintptr_t)block + page - 10));
	proc_free(handle);
}

TEST(signal_name_is_strsignals_text_cut_to_fit)
{
	char name[64];
	ATF_REQUIRE(proc_signame(SIGSEGV, name, sizeof(name)) == name);
	ATF_REQUIRE_STREQ(strsignal(SIGSEGV), name);
	ATF_REQUIRE_STREQ("Segment", proc_signame(SIGSEGV, name, SIG2STR_MAX));
}

TEST(descriptors_do_not_cross_exec_or_outlast_the_handle)
{
	struct target puppet = plain_puppet();
	const char *inherited = sh("ls /proc/self/fd");
	size_t descriptors = open_descriptors();
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	char byte;
	REQUIRE_HEX(1, proc_read(handle, &byte, 1, addr_of(handle, "libc", "open")));
	ATF_REQUIRE(proc_addr2map(handle, 0x1000) == NULL);
	const char *inherited_now = sh("ls /proc/self/fd");
	ATF_REQUIRE_STREQ(inherited, inherited_now);
	proc_free(handle);
	REQUIRE_HEX(descriptors, open_descriptors());
	target_stop(&puppet);
}
