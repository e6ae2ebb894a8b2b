/* SPDX-License-Identifier: BSD-2-Clause */
/* Opening and closing each kind of handle, while memory or descriptors run short. */
#include "fault_injection/scene.h"
#include "support/host.h"

static struct sample sample;
static int attach_flags;

static int look_at_sample(void)
{
	if (handle == NULL && proc_attach(puppet.pid, attach_flags, &handle) != 0)
		return -1;
	return say_objects() != 0 ? -1 : say_name_at(sample.exported + 1);
}

/* A handle that was opened short is kept for the retry, so that what it lacks shows. */
static void sweep_attach(int flags, const char *truth)
{
	attach_flags = flags;
	sweep((struct sweep){ .work = look_at_sample,
			      .truths = TRUTHS(truth, "one_exported+1"),
			      .after = scene_close,
			      .check = scene_require_unharmed });
}

static void start_with_sample(const char *preparation)
{
	scene_start();
	sample_build("one", "gcc -g -Wl,--build-id");
	sh("%s", preparation);
	sample = sample_load(&puppet, "one", NULL);
}

TEST(eager_attach_finds_a_debug_file)
{
	start_with_sample("objcopy --only-keep-debug libone.so one.debug && "
			  "objcopy --strip-all --add-gnu-debuglink=one.debug libone.so");
	sweep_attach(PATTACH_RDONLY, "/one.debug, problem -");
}

TEST(lazy_attach_unpacks_minidebuginfo)
{
	start_with_sample("sh \"$FIXTURES/deployments/mini_debug_info.sh\" libone.so");
	sweep_attach(LAZY, "libone.so from dynsym,minidebuginfo");
}

TEST(attach_rebuilds_a_deleted_file_from_memory)
{
	host_become_ordinary();
	start_with_sample("true");
	REQUIRE_OK(unlink("libone.so"));
	sweep_attach(PATTACH_RDONLY, "libone.so from memory");
}

static int break_and_detach(void)
{
	unsigned long saved;
	if (look_at_sample() != 0 || proc_bkptset(handle, sample.exported, &saved) != 0)
		return -1;
	say("state %d\n", proc_state(handle));
	int error = proc_detach(handle, 0);
	handle = NULL;
	return error;
}

static void require_breakpoint_gone(void)
{
	REQUIRE_HEX(sample.hidden, target_ask_addr(&puppet, "call %" PRIx64, sample.exported));
	scene_require_unharmed();
}

TEST(controlling_attach_and_detach_leave_the_target_whole)
{
	start_with_sample("true");
	sweep((struct sweep){ .work = break_and_detach,
			      .truths = TRUTHS("one_exported+1", format("state %d", PS_STOP)),
			      .check = require_breakpoint_gone });
}

static int create_and_kill(void)
{
	static char *const argv[] = { "./puppet", NULL };
	if (handle == NULL && proc_create(argv[0], argv, NULL, NULL, NULL, &handle) != 0)
		return -1;
	if (say_objects() != 0 || say_symbol("a.out", "puppet_static") != 0)
		return -1;
	int error = proc_detach(handle, PRELEASE_KILL);
	handle = NULL;
	return error;
}

TEST(creating_a_process_leaves_none_behind)
{
	scene_hold_libc();
	puppet_build("gcc");
	sweep((struct sweep){ .work = create_and_kill, .truths = TRUTHS("puppet_static+0") });
}

static struct proc_options options = { .size = sizeof(options) };

static int open_file(void)
{
	if (handle == NULL && (handle = proc_open_file("root/program", &options)) == NULL)
		return -1;
	if (say_objects() != 0 || say_sites("libone:one_hidden", NULL) != 0)
		return -1;
	return say_sites("two_exported", NULL);
}

TEST(offline_handle_finds_its_libraries)
{
	sample_build("one", "gcc -nostdlib");
	sample_build("two", "gcc -nostdlib");
	sh("mkdir -p root/etc/more root/near root/far && "
	   "echo 'include more/*.conf' >root/etc/ld.so.conf && echo /far >root/etc/more/far.conf "
	   "&& "
	   "gcc -shared -nostdlib -o root/program -L. -Wl,--no-as-needed,-rpath,'$ORIGIN/near' "
	   "-lone -ltwo && mv libone.so root/near && mv libtwo.so root/far");
	options.sysroot = "root";
	sweep((struct sweep){ .work = open_file,
			      .truths = TRUTHS("/near/libone.so\n", "/far/libtwo.so\n"),
			      .after = scene_close });
}

static const char *build_id;

static int open_build(void)
{
	if (handle == NULL && (handle = proc_open_build_id(build_id, &options)) == NULL)
		return -1;
	return say_objects() != 0 ? -1 : say_symbol("a.out", "one_hidden");
}

TEST(build_id_leads_to_its_debug_file)
{
	sample_build("one", "gcc -g -Wl,--build-id");
	build_id = readelf_build_id("libone.so");
	sh("mkdir -p .build-id/%.2s && objcopy --only-keep-debug libone.so .build-id/%.2s/%s.debug",
	   build_id, build_id, build_id + 2);
	options.debug_dirs = (const char *const[]){ path_here("."), NULL };
	sweep((struct sweep){
		.work = open_build, .truths = TRUTHS("one_hidden+0"), .after = scene_close });
}
