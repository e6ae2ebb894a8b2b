/* SPDX-License-Identifier: BSD-2-Clause */
/* The host forks at awkward moments. Its child frees what it inherited, and opens new handles. */
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "support/forks.h"
#include "support/host.h"

struct scene {
	struct target puppet;
	struct sample alpha;
	struct proc_handle *handle;
	size_t descriptors; /* before the handle was opened */
};

static struct scene scene_start(int flags)
{
	sample_build("alpha", "gcc -g");
	sample_build("bravo", "gcc -g");
	puppet_build("gcc");
	struct scene scene = { .puppet = puppet_start("./puppet") };
	scene.alpha = sample_load(&scene.puppet, "alpha", NULL);
	scene.descriptors = open_descriptors();
	scene.handle = attach(scene.puppet.pid, flags);
	return scene;
}

static void scene_end(struct scene *scene)
{
	proc_free(scene->handle);
	target_stop(&scene->puppet);
}

static bool has_line(struct proc_handle *handle, uint64_t addr)
{
	struct proc_source source;
	return proc_addr2source(handle, (struct proc_addr){ .addr = addr }, &source, 1,
				sizeof(source)) > 0;
}

static void child_open_and_ask(const struct scene *scene)
{
	struct proc_handle *handle;
	CHILD_REQUIRE(proc_attach(scene->puppet.pid, PATTACH_RDONLY, &handle) == 0);
	child_require_name(handle, scene->alpha.hidden, "alpha_hidden");
	CHILD_REQUIRE(proc_name2sym(handle, "libalpha", "alpha_exported", NULL, NULL) == 0);
	CHILD_REQUIRE(has_line(handle, scene->alpha.hidden));
	CHILD_REQUIRE(proc_name2ctf(handle, "libalpha") == NULL);
	proc_free(handle);
}

static _Noreturn void child_start_afresh(const struct scene *scene)
{
	proc_set_log(NULL, NULL);
	child_open_and_ask(scene);
	proc_free(scene->handle);
	proc_set_cache_limit(0);
	child_open_and_ask(scene);
	_exit(0);
}

static void require_fresh_start(const struct scene *scene)
{
	pid_t child = child_start();
	if (child == 0)
		child_start_afresh(scene);
	child_require_success(child);
}

TEST(child_of_a_quiet_host_goes_on_with_a_read_only_handle)
{
	struct scene scene = scene_start(PATTACH_RDONLY);
	struct sample bravo = sample_load(&scene.puppet, "bravo", NULL);
	const char *shared_name = location_of(scene.handle, scene.alpha.hidden).name;
	pid_t child = child_start();
	if (child == 0) {
		child_require_name(scene.handle, bravo.hidden, "bravo_hidden");
		struct proc_handle *other = attach(scene.puppet.pid, PATTACH_RDONLY);
		CHILD_REQUIRE(location_of(other, scene.alpha.hidden).name == shared_name);
		proc_free(other);
		proc_free(scene.handle);
		CHILD_REQUIRE(open_descriptors() == scene.descriptors);
		_exit(0);
	}
	child_require_success(child);
	scene_end(&scene);
}

#define CHILD_REQUIRE_REFUSED(call, result)                                                        \
	CHILD_REQUIRE((call) == (result) && errno == EPERM && strstr(proc_errmsg(), "inherited"))

TEST(inherited_handle_does_not_control_the_parents_target)
{
	struct scene scene = scene_start(0);
	struct proc_handle *handle = scene.handle;
	uint64_t addr = scene.alpha.exported;
	unsigned long saved;
	REQUIRE_OK(proc_bkptset(handle, addr, &saved));
	pid_t child = child_start();
	if (child == 0) {
		unsigned long word;
		CHILD_REQUIRE_REFUSED(proc_bkptdel(handle, addr, saved), -1);
		CHILD_REQUIRE_REFUSED(proc_continue(handle), -1);
		CHILD_REQUIRE_REFUSED(proc_wstatus(handle), -1);
		CHILD_REQUIRE_REFUSED(proc_stop(handle), -1);
		CHILD_REQUIRE_REFUSED(proc_regget(handle, REG_PC, &word), -1);
		CHILD_REQUIRE_REFUSED(proc_read(handle, &word, sizeof(word), addr), -1);
		CHILD_REQUIRE_REFUSED(proc_write(handle, &word, 1, addr), -1);
		CHILD_REQUIRE(proc_state(handle) == PS_LOST);
		child_require_name(handle, addr, "alpha_exported");
		CHILD_REQUIRE(proc_detach(handle, PRELEASE_KILL) == 0);
		CHILD_REQUIRE(open_descriptors() == scene.descriptors);
		_exit(0);
	}
	child_require_success(child);

	REQUIRE_OK(proc_continue(handle));
	fprintf(scene.puppet.input, "call %" PRIx64 "\n", addr);
	fflush(scene.puppet.input);
	REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
	REQUIRE_HEX(PR_FAULTED, proc_getlwpstatus(handle)->pr_why);
	scene_end(&scene);
}

static void stop_in_log(void *gate, const char *line)
{
	(void)line;
	gate_pass(gate);
}

/* A fork that waited for the library's thread would never return here. */
TEST(fork_while_the_library_follows_the_loader)
{
	struct scene scene = scene_start(PATTACH_NOSTOP);
	struct gate gate;
	gate_init(&gate);
	proc_set_log(stop_in_log, &gate);
	fputs("dlopen ./libbravo.so\n", scene.puppet.input);
	fflush(scene.puppet.input);
	gate_await(&gate);

	pid_t child = child_start();
	if (child == 0) {
		child_require_name(scene.handle, scene.alpha.hidden, "alpha_hidden");
		proc_updatesyms(scene.handle);
		CHILD_REQUIRE(errno == ENOTRECOVERABLE && strstr(proc_errmsg(), "fork") != NULL);
		child_start_afresh(&scene);
	}
	child_require_success(child);

	gate_open(&gate);
	target_line(&scene.puppet);
	sample_require_all(scene.handle, sample_find(&scene.puppet, "bravo"));
	scene_end(&scene);
}

static void *ask_for_line(void *arg)
{
	struct scene *scene = arg;
	return has_line(scene->handle, scene->alpha.hidden) ? scene : NULL;
}

/* The search for a .dwo file is logged under a lock of the object, which all handles share. */
TEST(fork_while_another_thread_reads_a_shared_object)
{
	struct scene scene = scene_start(PATTACH_RDONLY);
	target_ask_addr(&scene.puppet, "dlclose");
	sh("rm libalpha.so");
	sample_build("alpha", "gcc -g -gsplit-dwarf");
	scene.alpha = sample_load(&scene.puppet, "alpha", NULL);
	proc_updatesyms(scene.handle);

	struct gate gate;
	gate_init(&gate);
	proc_set_log(stop_in_log, &gate);
	pthread_t thread;
	REQUIRE_OK(pthread_create(&thread, NULL, ask_for_line, &scene));
	gate_await(&gate);

	pid_t child = child_start();
	if (child == 0) {
		CHILD_REQUIRE(!has_line(scene.handle, scene.alpha.hidden) &&
			      errno == ENOTRECOVERABLE);
		child_start_afresh(&scene);
	}
	child_require_success(child);

	gate_open(&gate);
	void *answered;
	REQUIRE_OK(pthread_join(thread, &answered));
	ATF_REQUIRE(answered != NULL);
	scene_end(&scene);
}

static int stop_in_walk(struct dl_phdr_info *object, size_t size, void *gate)
{
	(void)object, (void)size;
	gate_pass(gate);
	return 1;
}

static void *walk_own_objects(void *gate)
{
	dl_iterate_phdr(stop_in_walk, gate);
	return NULL;
}

TEST(child_takes_control_although_a_thread_held_the_loaders_lock)
{
	struct scene scene = scene_start(PATTACH_RDONLY);
	struct gate gate;
	gate_init(&gate);
	pthread_t thread;
	REQUIRE_OK(pthread_create(&thread, NULL, walk_own_objects, &gate));
	gate_await(&gate);

	pid_t child = child_start();
	if (child == 0) {
		struct proc_handle *handle;
		CHILD_REQUIRE(proc_attach(scene.puppet.pid, 0, &handle) == 0);
		_exit(proc_detach(handle, 0));
	}
	child_require_success(child);
	gate_open(&gate);
	REQUIRE_OK(pthread_join(thread, NULL));
	scene_end(&scene);
}

static atomic_int forks_made;

static void fork_in_log(void *scene, const char *line)
{
	(void)line;
	require_fresh_start(scene);
	forks_made++;
}

TEST(log_may_fork_on_the_callers_thread_and_on_the_librarys)
{
	const int modes[] = { PATTACH_RDONLY, PATTACH_NOSTOP };
	for (size_t i = 0; i < COUNT(modes); i++) {
		struct scene scene = scene_start(modes[i]);
		forks_made = 0;
		proc_set_log(fork_in_log, &scene);
		sample_require_all(scene.handle, sample_load(&scene.puppet, "bravo", NULL));
		proc_set_log(NULL, NULL);
		ATF_REQUIRE(forks_made > 0);
		scene_end(&scene);
	}
}

static int fork_in_visit(void *scene, const struct proc_symbol *symbol)
{
	(void)symbol;
	require_fresh_start(scene);
	return 7;
}

TEST(visitor_may_fork)
{
	struct scene scene = scene_start(LAZY);
	const struct proc_object *alpha = proc_find_object(scene.handle, "libalpha");
	REQUIRE_HEX(7,
		    proc_visit_symbols(scene.handle, alpha, PROC_AS_STORED, fork_in_visit, &scene));
	REQUIRE_HEX(7,
		    proc_visit_symbols(scene.handle, alpha, PROC_BY_ADDR, fork_in_visit, &scene));
	scene_end(&scene);
}

/* The parent goes on only when the child has done all that it will do. */
static void fork_and_return(void *arg, const char *line)
{
	(void)line;
	pid_t *child = arg;
	if (*child >= 0)
		return;
	*child = child_start();
	if (*child != 0)
		child_require_success(*child);
}

TEST(child_that_returns_into_proc_create_leaves_the_command_alone)
{
	pid_t child = -1;
	proc_set_log(fork_and_return, &child);
	struct proc_handle *handle;
	int error = proc_create("sh", (char *[]){ "sh", "-c", "exit 5", NULL }, NULL, NULL, NULL,
				&handle);
	if (child == 0)
		_exit(error != EPERM);

	REQUIRE_OK(error);
	ATF_REQUIRE(child > 0);
	REQUIRE_OK(proc_continue(handle));
	REQUIRE_HEX(PS_UNDEAD, proc_wstatus(handle));
	REQUIRE_HEX(W_EXITCODE(5, 0), proc_getwstat(handle));
	proc_free(handle);
}

static void free_before_exec(void *arg)
{
	struct scene *scene = arg;
	proc_free(scene->handle);
	child_open_and_ask(scene);
}

TEST(child_of_proc_create_may_use_the_library_before_its_exec)
{
	struct scene scene = scene_start(PATTACH_NOSTOP);
	struct proc_handle *handle = proc_open_command("true", (char *[]){ "true", NULL }, NULL,
						       free_before_exec, &scene, NULL);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
	REQUIRE_HEX(PS_RUN, proc_state(scene.handle));
	sample_require_all(scene.handle, sample_load(&scene.puppet, "bravo", NULL));
	scene_end(&scene);
}

static atomic_bool finished;

/* Each round builds the library's indexes anew, and takes every lock that a lookup has. */
static void *keep_busy(void *arg)
{
	const struct scene *scene = arg;
	for (unsigned round = 0; !finished; round++) {
		struct proc_handle *file = proc_open_file("./libbravo.so", NULL);
		proc_name2sym(file, "libbravo", "bravo_exported", NULL, NULL);
		proc_free(file);
		proc_updatesyms(scene->handle);
		for (unsigned i = 0; i < 200; i++) {
			has_line(scene->handle, scene->alpha.hidden);
			proc_addr2map(scene->handle, scene->alpha.hidden);
			proc_name2ctf(scene->handle, "libalpha");
			proc_set_cache_limit(round % 2 << 20);
			proc_set_log(NULL, NULL);
		}
	}
	return NULL;
}

TEST(fork_at_any_moment_of_other_threads)
{
	struct scene scene = scene_start(PATTACH_NOSTOP);
	pthread_t threads[3];
	/* A sanitizer's allocator does not survive a fork beside busy threads. */
	size_t busy = host_is_sanitized() ? 0 : COUNT(threads);
	for (size_t i = 0; i < busy; i++)
		REQUIRE_OK(pthread_create(&threads[i], NULL, keep_busy, &scene));
	for (unsigned round = 0; round < 40; round++)
		require_fresh_start(&scene);

	finished = true;
	for (size_t i = 0; i < busy; i++)
		REQUIRE_OK(pthread_join(threads[i], NULL));
	sample_require_all(scene.handle, scene.alpha);
	scene_end(&scene);
}

/* It loads the library late, so its own handlers run after the library's, and wait for a call. */
TEST(host_may_lock_its_calls_against_a_fork)
{
	sh("gcc -pthread -I \"$SOURCE_DIR/include\" ${SANITIZE:+-fsanitize=$SANITIZE} "
	   "-o guarded \"$FIXTURES/environments/guarded.c\"");
	ATF_REQUIRE_STREQ("done", sh("./guarded \"$BUILD_DIR/libproc.so\""));
}

TEST(hosts_fork_handler_may_wait_for_the_first_download)
{
	sh("gcc -s -pthread -I \"$SOURCE_DIR/include\" ${SANITIZE:+-fsanitize=$SANITIZE} "
	   "-o first_download \"$FIXTURES/environments/first_download.c\"");
	const char *said = sh("DEBUGINFOD_URLS=file://$PWD/none DEBUGINFOD_CACHE_PATH=$PWD/cache "
			      "./first_download \"$BUILD_DIR/libproc.so\"");
	ATF_REQUIRE_STREQ("loaded", said);
}

static void fork_in_handler(int signal)
{
	(void)signal;
	/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c) */
	int saved_errno = errno;
	pid_t child = fork();
	if (child == 0)
		_exit(0);
	forks_made += waitpid(child, NULL, 0) == child;
	errno = saved_errno;
	/* NOLINTEND(bugprone-signal-handler,cert-sig30-c) */
}

TEST(signal_handler_may_fork_while_its_thread_is_in_the_library)
{
	signal(SIGVTALRM, fork_in_handler);
	const struct timeval often = { .tv_usec = 1000 };
	REQUIRE_OK(setitimer(ITIMER_VIRTUAL, &(struct itimerval){ often, often }, NULL));
	proc_set_cache_limit(1);
	while (forks_made < 30)
		ATF_REQUIRE(proc_set_cache_limit(1) == 1);
	REQUIRE_OK(setitimer(ITIMER_VIRTUAL, &(struct itimerval){ 0 }, NULL));
}
