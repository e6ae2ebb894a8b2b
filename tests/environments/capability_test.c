/* SPDX-License-Identifier: BSD-2-Clause */
/* CAP_SYS_PTRACE alone opens neither mem nor auxv, fd or map_files of another user's process. */
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "environments/users.h"
#include "support/host.h"

#define OBJECTS "./proctool objects --json -p $PID"

/* Root, who may open everything, gives the right answer. */
static void require_objects_as_for_root(const char *command)
{
	struct target target = start_ready(format(OWNER "%s", command));
	REQUIRE_PRINTS(sh(OBJECTS), CAPABLE OBJECTS);
	REQUIRE_PRINTS(sh("./proctool resolve -p $PID a.out:doze"),
		       CAPABLE "./proctool resolve -p $PID a.out:doze");
	target_stop(&target);
}

static void keep_only_the_capability(void)
{
	ATF_REQUIRE(prctl(PR_SET_KEEPCAPS, 1) == 0);
	host_become_ordinary();
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { { 0 } };
	sets[0].effective = sets[0].permitted = CAP_TO_MASK(CAP_SYS_PTRACE);
	ATF_REQUIRE(syscall(SYS_capset, &header, sets) == 0);
}

ROOT_TEST(objects_are_those_that_root_sees)
{
	prepare_programs("");
	require_objects_as_for_root("./sleeper edited");
	require_objects_as_for_root("./sleeper leaderless");
	require_objects_as_for_root("./sleeper undumpable");
	require_objects_as_for_root("./sleeper $(seq 20000)");
	require_objects_as_for_root("/lib64/ld-linux-x86-64.so.2 ./sleeper");
	sh("cp sleeper 'two\nlines'");
	require_objects_as_for_root("'./two\nlines'");
}

ROOT_TEST(static_and_32_bit_programs_are_seen_alike)
{
	prepare_programs("-static");
	require_objects_as_for_root("./sleeper edited");
	prepare_programs("-m32");
	require_objects_as_for_root("./sleeper edited");
}

ROOT_TEST(program_and_model_are_known_without_the_auxiliary_vector)
{
	prepare_programs("-m32");
	struct target target = start_ready(OWNER "./sleeper scrubbed");
	keep_only_the_capability();
	struct proc_handle *handle = attach(target.pid, PATTACH_RDONLY);
	REQUIRE_HEX(PR_MODEL_ILP32, proc_getmodel(handle));
	REQUIRE_HEX(addr_of(handle, "sleeper", "doze"), addr_of(handle, "a.out", "doze"));
	proc_free(handle);
}

ROOT_TEST(library_that_comes_during_a_trace_is_probed)
{
	prepare_programs("");
	puppet_build("gcc");
	struct target puppet = start_ready(OWNER "./puppet");
	struct target tracer =
		target_start(CAPABLE "./proctool trace libm:fegetround:return -p $PID 2>&1");
	REQUIRE_CONTAINS(target_line(&tracer), "waiting for");
	target_ask_addr(&puppet, "dlopen libm.so.6");
	target_ask(&puppet, "call %" PRIx64, target_ask_addr(&puppet, "dlsym fegetround"));
	REQUIRE_CONTAINS(target_line(&tracer), "fegetround:return = 0x0");
	target_stop(&tracer);
	target_ask_addr(&puppet, "own main");
	target_stop(&puppet);
}

ROOT_TEST(memory_is_read_until_the_target_is_gone)
{
	puppet_build("gcc");
	sh("chmod 755 . puppet && cp -L \"$(gcc -print-file-name=libm.so.6)\" libgone.so");
	struct target puppet = puppet_start(OWNER "./puppet");
	uint64_t data = target_ask_addr(&puppet, "own puppet_data");
	target_ask_addr(&puppet, "dlmopen ./libgone.so");
	uint64_t function = target_ask_addr(&puppet, "dlsym frexp");
	sh("rm libgone.so");
	keep_only_the_capability();

	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	int values[4];
	REQUIRE_HEX(sizeof(values), proc_read(handle, values, sizeof(values), data));
	ATF_REQUIRE(values[0] == 1 && values[3] == 4);
	ATF_REQUIRE(proc_read(handle, values, 1, 0) == -1 && errno == EFAULT);
	REQUIRE_HEX(function, addr_of(handle, "libgone", "frexp"));
	const struct proc_object *gone = proc_find_object(handle, "libgone");
	REQUIRE_HEX(1, gone->lmid);

	siginfo_t info;
	fclose(puppet.input);
	ATF_REQUIRE(waitid(P_PID, (id_t)puppet.pid, &info, WEXITED) == 0);
	ATF_REQUIRE(proc_read(handle, values, 1, data) == -1 && errno == ESRCH);
	proc_free(handle);
}

ROOT_TEST(generated_code_is_named)
{
	prepare_programs("");
	struct target target = start_ready(OWNER "./sleeper");
	const char *addr = sh("sed -n 's/-.*\\[stack\\]//p' /proc/$PID/maps");
	sh("echo '%s 10 generated' | " OWNER "tee /tmp/perf-$PID.map", addr);
	const char *answer =
		sh(CAPABLE "./proctool addr -p $PID 0x%s; rm /tmp/perf-$PID.map", addr);
	REQUIRE_CONTAINS(answer, "generated");
	target_stop(&target);
}
