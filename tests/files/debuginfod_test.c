/* SPDX-License-Identifier: BSD-2-Clause */
/* Downloads of debug files. Each case has a network of its own, with nothing but loopback. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <net/if.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <time.h>

#include "environments/deployments.h"
#include "support/cores.h"
#include "support/forks.h"

#define PORT 8002

static void write_own(const char *name, const char *text)
{
	FILE *file = fopen(format("/proc/self/%s", name), "we");
	ATF_REQUIRE(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
}

/* debuginfod listens on every interface, and cannot be told otherwise. */
static void enter_private_network(void)
{
	const char *uid_map = format("%d %d 1", getuid(), getuid());
	const char *gid_map = format("%d %d 1", getgid(), getgid());
	bool ordinary = geteuid() != 0;
	if (ordinary)
		unshared("");
	ATF_REQUIRE(unshare(CLONE_NEWNET | (ordinary ? CLONE_NEWUSER : 0)) == 0);
	if (ordinary) {
		write_own("setgroups", "deny");
		write_own("uid_map", uid_map);
		write_own("gid_map", gid_map);
	}

	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	ATF_REQUIRE(ioctl(fd, SIOCSIFFLAGS, &loopback) == 0);
	close(fd);
	setenv("no_proxy", "*", 1);
	setenv("DEBUGINFOD_CACHE_PATH", path_here("cache"), 1);
	setenv("DEBUGINFOD_URLS", format("http://127.0.0.1:%d", PORT), 1);
}

/* Returns a socket that takes connections and never answers. */
static int start_silent_server(void)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_in addr = { .sin_family = AF_INET,
				    .sin_port = htons(PORT),
				    .sin_addr = { htonl(INADDR_LOOPBACK) } };
	ATF_REQUIRE(bind(fd, (struct sockaddr *)&addr, sizeof(addr)) == 0 && listen(fd, 64) == 0);
	return fd;
}

static bool was_called(int server)
{
	return poll(&(struct pollfd){ .fd = server, .events = POLLIN }, 1, 0) == 1;
}

static struct target start_debuginfod(void)
{
	struct target server = target_start(
		"env -u DEBUGINFOD_URLS debuginfod -p %d -d index -F served >server.log 2>&1",
		PORT);
	sh("until DEBUGINFOD_CACHE_PATH=$PWD/probe debuginfod-find debuginfo libalpha.so 2>&1; do "
	   "kill -0 %d || exit; rm -rf probe; sleep 0.05; done",
	   server.pid);
	return server;
}

struct deployment {
	struct target puppet;
	struct sample alpha;
};

static struct deployment deploy(void)
{
	enter_private_network();
	sample_build("alpha", "gcc -g -Wl,--build-id");
	split_debug("libalpha.so", "served/alpha.debug");
	struct deployment deployment = { .puppet = trickster_start() };
	deployment.alpha = sample_load(&deployment.puppet, "alpha", NULL);
	return deployment;
}

static struct proc_handle *attach_for(pid_t pid, unsigned seconds, proc_progress_f *progress,
				      void *arg)
{
	const struct proc_options options = { .size = sizeof(options),
					      .flags = PATTACH_RDONLY,
					      .debuginfod_seconds = seconds,
					      .progress = progress,
					      .progress_arg = arg };
	struct proc_handle *handle = proc_open_pid(pid, &options);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	return handle;
}

TEST(no_server_is_asked_unless_the_caller_turns_it_on)
{
	struct deployment site = deploy();
	int server = start_silent_server();
	struct proc_handle *handle = attach(site.puppet.pid, PATTACH_RDONLY);
	REQUIRE_NAME(handle, site.alpha.hidden, "");
	proc_free(handle);
	handle = attach_for(site.puppet.pid, 0, NULL, NULL);
	REQUIRE_NAME(handle, site.alpha.hidden, "");
	ATF_REQUIRE(!was_called(server));
	sh("! grep libdebuginfod /proc/%d/maps", getpid());
	finish(handle, &site.puppet);
}

static int note_progress(void *arg, const char *path, uint64_t done, uint64_t total)
{
	ATF_REQUIRE(total == 0 || done <= total);
	if (strstr(path, "libalpha.so") != NULL)
		++*(int *)arg;
	return 0;
}

TEST(program_of_a_core_is_downloaded)
{
	enter_private_network();
	sample_build("alpha", "gcc -g -Wl,--build-id");
	split_debug("libalpha.so", "served/alpha.debug");
	crash_build("gcc", "crash");
	struct crash crash = crash_start("./crash");
	core_by_death(&crash.process, 0, "dump");
	sh("mv crash served");
	const struct proc_options options = { .size = sizeof(options), .debuginfod_seconds = 60 };
	struct proc_handle *handle = proc_open_core("dump", &options);
	REQUIRE_CONTAINS(proc_find_object(handle, "a.out")->problem, "; debuginfod");
	proc_free(handle);

	struct target server = start_debuginfod();
	sh("until DEBUGINFOD_CACHE_PATH=$PWD/probe debuginfod-find executable served/crash 2>&1; "
	   "do "
	   "rm -rf probe; sleep 0.05; done");

	handle = proc_open_core("dump", &options);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	REQUIRE_NAME(handle, crash.inner_addr, "crash_inner");
	char text[sizeof("read-only text")];
	ATF_REQUIRE_EQ(sizeof(text), proc_read(handle, text, sizeof(text), crash.constant_addr));
	ATF_REQUIRE_STREQ("read-only text", text);
	finish(handle, &server);
}

TEST(debug_file_is_downloaded_with_progress_and_kept)
{
	struct deployment site = deploy();
	struct target server = start_debuginfod();
	int reports = 0;
	struct proc_handle *handle = attach_for(site.puppet.pid, 60, note_progress, &reports);
	sample_require_all(handle, site.alpha);
	REQUIRE_SOURCE(handle, site.alpha.hidden, "debug-file");
	REQUIRE_CONTAINS(owner_of(handle, site.alpha.hidden)->debug_path, path_here("cache"));
	ATF_REQUIRE(reports > 0);
	proc_free(handle);

	target_stop(&server);
	proc_set_cache_limit(0);
	handle = attach_for(site.puppet.pid, 60, NULL, NULL);
	sample_require_all(handle, site.alpha);
	finish(handle, &site.puppet);
}

TEST(download_of_another_build_is_refused)
{
	struct deployment site = deploy();
	sample_build("bravo", "gcc -g -Wl,--build-id");
	split_debug("libbravo.so", format("cache/%s/debuginfo", readelf_build_id("libalpha.so")));
	struct proc_handle *handle = attach_for(site.puppet.pid, 60, NULL, NULL);
	REQUIRE_NAME(handle, site.alpha.hidden, "");
	finish(handle, &site.puppet);
}

static int cancel(void *arg, const char *path, uint64_t done, uint64_t total)
{
	note_progress(arg, path, done, total);
	return 1;
}

TEST(progress_callback_may_give_a_download_up)
{
	struct deployment site = deploy();
	start_silent_server();
	int reports = 0;
	struct proc_handle *handle = attach_for(site.puppet.pid, 3600, cancel, &reports);
	ATF_REQUIRE_EQ(1, reports);
	sample_require_exported(handle, site.alpha);
	finish(handle, &site.puppet);
}

TEST(silent_server_costs_one_time_limit_for_all_objects)
{
	struct deployment site = deploy();
	for (int i = 0; i < 30; i++) {
		sh("gcc -shared -nostdlib -s -z noexecstack -Wl,--build-id=0x%016x -o lib%d.so "
		   "-x assembler /dev/null",
		   i + 1, i);
		target_ask_addr(&site.puppet, "dlopen ./lib%d.so", i);
	}
	int server = start_silent_server();
	host_collect_log();
	time_t start = time(NULL);
	struct proc_handle *handle = attach_for(site.puppet.pid, 1, NULL, NULL);
	ATF_REQUIRE(time(NULL) - start < 20);
	ATF_REQUIRE(was_called(server));
	REQUIRE_CONTAINS(host_log(), "debuginfod");
	sample_require_exported(handle, site.alpha);
	proc_free(handle);

	/* Running out of time says nothing about whether the file exists. */
	close(server);
	struct target debuginfod = start_debuginfod();
	handle = attach_for(site.puppet.pid, 60, NULL, NULL);
	sample_require_all(handle, site.alpha);
	target_stop(&debuginfod);
	finish(handle, &site.puppet);
}

/* The loader gives a library that is loaded already to whoever asks for its soname. */
static void use_deaf_client(void)
{
	sh("gcc -shared -fPIC -Wl,-soname,libdebuginfod.so.1 -o deaf.so "
	   "\"$FIXTURES/deployments/deaf_debuginfod.c\"");
	ATF_REQUIRE(dlopen("./deaf.so", RTLD_NOW) != NULL);
}

static void await_last_thread(void)
{
	sh("until grep -q '^Threads:.1$' /proc/%d/status; do sleep 0.01; done", getpid());
}

TEST(time_limit_holds_although_libdebuginfod_cannot_be_stopped)
{
	struct deployment site = deploy();
	use_deaf_client();
	host_collect_log();
	struct proc_handle *handle = attach_for(site.puppet.pid, 1, NULL, NULL);
	REQUIRE_CONTAINS(host_log(), "the time limit of 1 s has run out");
	sample_require_exported(handle, site.alpha);
	proc_free(handle);

	int reports = 0;
	handle = attach_for(site.puppet.pid, 3600, cancel, &reports);
	ATF_REQUIRE_EQ(1, reports);
	finish(handle, &site.puppet);

	sh("touch hang-up");
	await_last_thread();
}

/* Answers the first request with a long file, a byte at a time, until the client hangs up. */
static void *trickle(void *server)
{
	int fd = accept4(*(int *)server, NULL, NULL, SOCK_CLOEXEC);
	const char *text = "HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n";
	for (; send(fd, text, strlen(text), MSG_NOSIGNAL) > 0; text = "x")
		usleep(10000);
	close(fd);
	return NULL;
}

static struct proc_handle *open_alpha(unsigned seconds, proc_progress_f *progress, void *arg)
{
	const struct proc_options options = { .size = sizeof(options),
					      .debuginfod_seconds = seconds,
					      .progress = progress,
					      .progress_arg = arg };
	return proc_open_build_id(readelf_build_id("libalpha.so"), &options);
}

TEST(download_that_trickles_is_ended_and_can_be_tried_again)
{
	struct deployment site = deploy();
	int server = start_silent_server();
	pthread_t thread;
	REQUIRE_OK(pthread_create(&thread, NULL, trickle, &server));
	ATF_REQUIRE(open_alpha(1, NULL, NULL) == NULL);
	REQUIRE_OK(pthread_join(thread, NULL));
	close(server);
	await_last_thread();

	struct target debuginfod = start_debuginfod();
	struct proc_handle *handle = attach_for(site.puppet.pid, 60, NULL, NULL);
	sample_require_all(handle, site.alpha);
	target_stop(&debuginfod);
	finish(handle, &site.puppet);
}

static int stop_at_gate(void *gate, const char *path, uint64_t done, uint64_t total)
{
	(void)path, (void)done, (void)total;
	gate_pass(gate);
	return 1;
}

static void *ask_for_main(void *handle)
{
	struct proc_source source;
	struct proc_addr addr = { .addr = nm_vaddr("program", "main") };
	return proc_addr2source(handle, addr, &source, 1, sizeof(source)) > 0 ? handle : NULL;
}

TEST(download_of_a_dwz_file_holds_up_no_other_handle_and_no_fork)
{
	enter_private_network();
	use_deaf_client();
	sh("gcc -O2 -g -o program \"$FIXTURES\"/dwarf/first.c \"$FIXTURES\"/dwarf/second.c && "
	   "cp program twin && dwz -m common program twin && rm common");
	struct gate gate;
	gate_init(&gate);
	const struct proc_options options = { .size = sizeof(options),
					      .debuginfod_seconds = 3600,
					      .progress = stop_at_gate,
					      .progress_arg = &gate };
	struct proc_handle *downloading = proc_open_file("./program", &options);
	struct proc_handle *other = proc_open_file("./program", NULL);
	pthread_t thread;
	REQUIRE_OK(pthread_create(&thread, NULL, ask_for_main, downloading));
	gate_await(&gate);

	ATF_REQUIRE(ask_for_main(other) != NULL);
	pid_t child = child_start();
	if (child == 0) {
		proc_free(downloading);
		_exit(ask_for_main(other) == NULL);
	}
	child_require_success(child);

	gate_open(&gate);
	REQUIRE_OK(pthread_join(thread, NULL));
	proc_free(downloading);
	proc_free(other);
	sh("touch hang-up");
	await_last_thread();
}

/* The child lets its first download go on, which has no thread there. */
static int fork_once(void *arg, const char *path, uint64_t done, uint64_t total)
{
	(void)path, (void)done, (void)total;
	pid_t *child = arg;
	if (*child >= 0)
		return 1;
	*child = child_start();
	return *child != 0;
}

TEST(child_of_the_progress_callback_does_not_wait_for_the_parents_download)
{
	struct deployment site = deploy();
	use_deaf_client();
	pid_t child = -1;
	struct proc_handle *handle = open_alpha(3600, fork_once, &child);
	if (child == 0)
		_exit(handle != NULL || errno != ENOENT);
	child_require_success(child);
	target_stop(&site.puppet);
	sh("touch hang-up");
	await_last_thread();
}

/* That is what elfutils' --enable-libdebuginfod=dummy builds. */
TEST(libdebuginfod_that_makes_no_client_costs_only_the_downloads)
{
	struct deployment site = deploy();
	use_deaf_client();
	sh("touch be-a-dummy");
	host_collect_log();
	struct proc_handle *handle = attach_for(site.puppet.pid, 60, NULL, NULL);
	REQUIRE_CONTAINS(host_log(), "dummy");
	sample_require_exported(handle, site.alpha);
	finish(handle, &site.puppet);
}

TEST(silent_server_costs_one_time_limit_for_all_dwz_files)
{
	enter_private_network();
	use_deaf_client();
	struct target puppet = trickster_start();
	const char *const names[] = { "bravo", "alpha" };
	struct sample samples[COUNT(names)];
	for (size_t i = 0; i < COUNT(names); i++) {
		sample_build(names[i], "gcc -g");
		sh("cp lib%s.so twin && dwz -m common lib%s.so twin && rm common", names[i],
		   names[i]);
		samples[i] = sample_load(&puppet, names[i], NULL);
	}
	sh("touch hang-up");
	int reports = 0;
	struct proc_handle *handle = attach_for(puppet.pid, 1, note_progress, &reports);
	sh("rm hang-up");
	host_collect_log();

	for (size_t i = 0; i < COUNT(names); i++) {
		struct proc_addr addr = { .addr = samples[i].hidden };
		ATF_REQUIRE(proc_addr2source(handle, addr, NULL, 0, sizeof(struct proc_source)) >
			    0);
	}
	/* Only libalpha's reports are counted, and it came second. */
	ATF_REQUIRE_EQ(0, reports);
	REQUIRE_CONTAINS(host_log(), "the time limit");
	finish(handle, &puppet);
	sh("touch hang-up");
	await_last_thread();
}
