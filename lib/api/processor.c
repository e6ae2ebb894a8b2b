/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of libproc/processor.h, and the names of system calls. */
#include <inttypes.h>

#include "api/api.h"
#include "arch/syscall_names.h"

static const struct arch *handle_arch(struct proc_handle *handle)
{
	SCOPED_VIEW(view, handle->space);
	return view.layout->arch;
}

static void describe_arch(const struct arch *arch, struct proc_processor *processor)
{
	processor->name = arch->name;
	processor->machine = arch->machine;
	processor->elf_class = arch->elf_class;
	if (arch->syscalls != NULL) {
		processor->syscall_abi = arch->syscalls->usual;
		processor->syscall_abis = arch->syscalls->all;
	}
	if (arch->named_regs != NULL)
		processor->gdb_architecture = arch->named_regs->gdb_architecture;
	if (arch->calls != NULL) {
		processor->sp_reg = arch->calls->sp;
		processor->pc_reg = arch->calls->pc;
		processor->result_reg = arch->calls->result;
		processor->max_callee_pop = (unsigned)arch->calls->max_callee_pop;
	}
}

/* The program's header describes even a processor that has no table. */
static void describe_program(const struct module *program, struct proc_processor *processor)
{
	if (program == NULL || program->object == NULL)
		return;
	const GElf_Ehdr *header = &object_image(program->object)->header;
	processor->machine = header->e_machine;
	processor->elf_class = header->e_ident[EI_CLASS];
	processor->byte_order = header->e_ident[EI_DATA];
}

EXPORT int proc_get_processor(struct proc_handle *handle, struct proc_processor *processor,
			      size_t processor_size)
{
	if (handle == NULL || processor == NULL)
		return api_result(fail_null());
	if (processor_size < offsetof(struct proc_processor, sp_reg))
		return api_result(fail(EINVAL,
				       "processor_size is %zu; pass sizeof(struct proc_processor)",
				       processor_size));

	SCOPED_VIEW(view, handle->space);
	uint64_t page_size = mappings_page_size(&view.layout->mappings);
	struct proc_processor whole = {
		.byte_order = BYTE_ORDER == BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB,
		.syscall_abi = PROC_ABI_UNKNOWN,
		.page_size = target_has_memory(handle->target) ? page_size : 0,
		.sp_reg = PROC_NO_REG,
		.pc_reg = PROC_NO_REG,
		.result_reg = PROC_NO_REG,
	};
	describe_program(layout_program(view.layout), &whole);
	if (view.layout->arch != NULL)
		describe_arch(view.layout->arch, &whole);
	api_copy_results(processor, processor_size, &whole, sizeof(whole), 1);
	return 0;
}

static int read_exactly(struct target *target, uint64_t addr, void *buffer, size_t size)
{
	ssize_t got = target_read(target, addr, buffer, size);
	if (got < 0)
		return (int)got;
	return (size_t)got == size ? 0
				   : fail(EFAULT, "cannot read %zu bytes at %#" PRIx64, size, addr);
}

EXPORT int proc_classify_uprobe_site(struct proc_handle *handle, uint64_t addr)
{
	unsigned char code[UPROBE_CODE_SIZE];
	int error = need_process(handle);
	if (error == 0)
		error = read_exactly(handle->target, addr, code, sizeof(code));
	if (error != 0)
		return api_result(error);

	const struct arch *arch = handle_arch(handle);
	if (arch == NULL || arch->classify_uprobe_site == NULL)
		return PROC_UPROBE_UNSAFE;
	return (int)arch->classify_uprobe_site(code);
}

EXPORT int proc_may_have_returned(struct proc_handle *handle, uint64_t return_addr, uint64_t sp)
{
	int error = need_process(handle);
	if (error != 0)
		return api_result(error);

	const struct arch *arch = handle_arch(handle);
	size_t size = arch != NULL && arch->calls != NULL ? arch->calls->popped_return_size : 0;
	unsigned char popped[sizeof(uint64_t)];
	if (size == 0 || read_exactly(handle->target, sp - size, popped, size) != 0)
		return 1;
	struct cursor cursor = cursor_native(popped, size);
	return cursor_uint(&cursor, size) == return_addr;
}

EXPORT const char *proc_abi_name(enum proc_abi abi)
{
	const char *name = syscall_abi_name(abi);
	return name != NULL ? name : api_null(fail(ENOENT, "there is no such ABI"));
}

EXPORT const char *proc_abi_syscall_name(enum proc_abi abi, long number)
{
	const char *name = syscall_name(abi, number);
	if (name != NULL)
		return name;
	error_set("no system call is known by that number");
	return api_null(-ENOENT);
}

EXPORT const char *proc_syscall_name(struct proc_handle *handle, long number)
{
	if (handle == NULL)
		return api_null(fail_null());
	struct proc_syscall_id id;
	if (handle->control != NULL && control_at_syscall(handle->control, number, &id))
		return proc_abi_syscall_name(id.abi, id.number);

	const struct arch *arch = handle_arch(handle);
	if (arch == NULL || arch->syscalls == NULL)
		return api_null(
			fail(ENOTSUP, "the system calls of %s are not known", arch_label(arch)));
	return proc_abi_syscall_name(arch->syscalls->usual, number);
}
