/* SPDX-License-Identifier: BSD-2-Clause */
#include "support/host.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define LOAD(member)	   BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define UNLESS(value, hop) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, hop)
#define VERDICT(verdict)   BPF_STMT(BPF_RET | BPF_K, verdict)

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static char log_text[1 << 18];

static void collect(void *arg, const char *line)
{
	char *text = arg;
	pthread_mutex_lock(&log_lock);
	size_t used = strlen(text);
	snprintf(text + used, sizeof(log_text) - used, "%s\n", line);
	pthread_mutex_unlock(&log_lock);
}

void host_collect_log(void)
{
	log_text[0] = '\0';
	proc_set_log(collect, log_text);
}

char *host_log(void)
{
	pthread_mutex_lock(&log_lock);
	char *text = format("%s", log_text);
	pthread_mutex_unlock(&log_lock);
	return text;
}

bool host_is_sanitized(void)
{
	const char *sanitizers = getenv("SANITIZE");
	return sanitizers != NULL && *sanitizers != '\0';
}

long host_figure(const char *file, const char *key)
{
	char text[8192] = "";
	int fd = open(file, O_RDONLY | O_CLOEXEC);
	ATF_REQUIRE(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0);
	close(fd);
	REQUIRE_CONTAINS(text, key);
	return strtol(strstr(text, key) + strlen(key), NULL, 10);
}

void host_cap(size_t mebibytes, unsigned seconds)
{
	struct rusage usage;
	ATF_REQUIRE(getrusage(RUSAGE_SELF, &usage) == 0);
	rlim_t time = usage.ru_utime.tv_sec + usage.ru_stime.tv_sec + seconds;
	ATF_REQUIRE(setrlimit(RLIMIT_CPU, &(struct rlimit){ time, time }) == 0);

	/* A sanitizer reserves its heap in advance, and itself reports an absurd allocation. */
	if (host_is_sanitized())
		return;
	rlim_t bytes =
		((rlim_t)host_figure("/proc/self/status", "VmData:") << 10) + (mebibytes << 20);
	ATF_REQUIRE(setrlimit(RLIMIT_DATA, &(struct rlimit){ bytes, bytes }) == 0);
}

static void install_filter(struct sock_filter *code, size_t count)
{
	ATF_REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	ATF_REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
			  &(struct sock_fprog){ count, code }) == 0);
}

void host_refuse_syscall(int number, int error)
{
	struct sock_filter code[] = {
		LOAD(nr),
		UNLESS(number, 1),
		VERDICT(SECCOMP_RET_ERRNO | error),
		VERDICT(SECCOMP_RET_ALLOW),
	};
	install_filter(code, COUNT(code));
}

void host_refuse_syscall_if(int number, unsigned argument, uint32_t value, int error)
{
	struct sock_filter code[] = {
		LOAD(nr),
		UNLESS(number, 3),
		LOAD(args[argument]),
		UNLESS(value, 1),
		VERDICT(SECCOMP_RET_ERRNO | error),
		VERDICT(SECCOMP_RET_ALLOW),
	};
	install_filter(code, COUNT(code));
}

void host_refuse_maps_query(void)
{
	const uint32_t request = 0xc0686611; /* _IOWR('f', 17, struct procmap_query) */
	host_refuse_syscall_if(SYS_ioctl, 1, request, ENOTTY);
}

void host_forbid_syscalls(void)
{
	struct sock_filter code[] = {
		LOAD(nr),
		UNLESS(SYS_exit_group, 1),
		VERDICT(SECCOMP_RET_ALLOW),
		VERDICT(SECCOMP_RET_KILL_PROCESS),
	};
	install_filter(code, COUNT(code));
}

void host_lose_map_files(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
	ATF_REQUIRE(syscall(SYS_capget, &header, sets) == 0);
	const int lost[] = { CAP_SYS_ADMIN, CAP_CHECKPOINT_RESTORE };
	for (size_t i = 0; i < COUNT(lost); i++) {
		sets[CAP_TO_INDEX(lost[i])].effective &= ~CAP_TO_MASK(lost[i]);
		sets[CAP_TO_INDEX(lost[i])].permitted &= ~CAP_TO_MASK(lost[i]);
	}
	ATF_REQUIRE(syscall(SYS_capset, &header, sets) == 0);
}

/* ATF opens the file named by -r only when the case ends, by which time it could not create it. */
static void hand_over_result_file(void)
{
	const char *path = sh("tr '\\0' '\\n' </proc/%d/cmdline | sed -n 's/^-r//p'", getpid());
	if (*path != '\0')
		sh("touch '%s' && chown %d '%s'", path, NOBODY, path);
}

void host_become_ordinary(void)
{
	if (geteuid() != 0)
		return;
	hand_over_result_file();
	const char *home = sh("mkdir home && cp -r \"$FIXTURES\" home/fixtures && "
			      "chown -R %d:%d home && realpath home",
			      NOBODY, NOBODY);
	ATF_REQUIRE(chdir(home) == 0);
	setenv("HOME", home, 1);
	setenv("TMPDIR", home, 1);
	setenv("FIXTURES", format("%s/fixtures", home), 1);

	ATF_REQUIRE(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
	/* A change of user clears this flag, which a process started by that user would have. */
	ATF_REQUIRE(prctl(PR_SET_DUMPABLE, 1) == 0);
}
