/* SPDX-License-Identifier: BSD-2-Clause */
/* Opening the kernel's names and asking about them, while memory or descriptors run short. */
#include "fault_injection/scene.h"

static int look_at_kernel(void)
{
	const struct proc_options options = { .size = sizeof(options), .sysroot = "root" };
	if (handle == NULL && (handle = proc_open_kernel(NULL, &options)) == NULL)
		return -1;
	if (say_objects() != 0 || say_name_at(0xffffffffa1000001) != 0)
		return -1;
	return say_symbol("alpha", "alpha_read");
}

TEST(kernel_opens_with_a_module_and_a_vmlinux)
{
	sh("$FIXTURES/kernel/make-root && install -D vmlinux root/boot/vmlinux-6.1.0-test && "
	   "install -D root/sys/kernel/notes root/sys/module/alpha/notes/.note.gnu.build-id && "
	   "printf 'ffffffffc0000000 t alpha_read\\t[alpha]\\n' >>root/proc/kallsyms && "
	   "echo 'alpha 4096 0 - Live 0xffffffffc0000000' >root/proc/modules");
	sweep((struct sweep){ .work = look_at_kernel,
			      .truths = TRUTHS("[alpha]", "schedule+1"),
			      .after = scene_close });
}
