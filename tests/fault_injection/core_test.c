/* SPDX-License-Identifier: BSD-2-Clause */
/* Opening a core file and asking about it, while memory or descriptors run short. */
#include "fault_injection/scene.h"
#include "support/cores.h"

static struct crash crash;
static struct proc_options options = { .size = sizeof(options), .flags = PATTACH_LAZY };

static int look_at_core(void)
{
	if (handle == NULL && (handle = proc_open_core("dump", &options)) == NULL)
		return -1;
	char text[16] = "";
	if (say_objects() != 0 ||
	    proc_read(handle, text, sizeof(text) - 1, crash.variable_addr) < 0)
		return -1;
	say("%s\n", text);
	return say_name_at(crash.inner_addr);
}

static void sweep_core(const char *truth)
{
	sweep((struct sweep){ .work = look_at_core,
			      .truths = TRUTHS(truth, "as changed", "crash_inner+0"),
			      .after = scene_close });
}

static void dump(const char *compiler)
{
	crash_build(compiler, "crash");
	crash = crash_start("./crash");
	core_by_death(&crash.process, 0, "dump");
}

TEST(file_without_a_build_id_is_verified_in_a_sysroot)
{
	dump("musl-gcc -Wl,--build-id=none");
	sh("mkdir -p \"root$PWD\" && mv crash \"root$PWD\"");
	options.sysroot = "root";
	sweep_core("has no build ID");
}

TEST(missing_program_is_named_by_its_debug_file)
{
	dump("musl-gcc -static -Wl,--build-id");
	const char *id = readelf_build_id("crash");
	sh("mkdir -p .build-id/%.2s && objcopy --only-keep-debug crash .build-id/%.2s/%s.debug && "
	   "rm crash",
	   id, id, id + 2);
	options.debug_dirs = (const char *const[]){ path_here("."), NULL };
	sweep_core("is missing");
}

TEST(files_are_recovered_when_the_notes_are_lost)
{
	crash_build("musl-gcc", "crash");
	crash = crash_start("./crash");
	core_by_gcore(crash.process.pid, "dump");
	target_stop(&crash.process);
	sh("truncate -s $(($(readelf -lW dump | awk '$1 == \"NOTE\" { print $2 }'))) dump");
	sweep_core("ld-musl");
}
