/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The calls that libthread_db expects of a debugger, on libproc's public interface. This is a
 * library of its own because a host may be a debugger that has other calls of these names.
 */
#include <errno.h>
#include <libproc_ext.h>
#include <libproc_service.h>
#include <proc_service.h>
#include <string.h>

struct ps_prochandle *ps_from_handle(struct proc_handle *handle)
{
	return (struct ps_prochandle *)handle;
}

static struct proc_handle *handle_of(struct ps_prochandle *process)
{
	return (struct proc_handle *)process;
}

pid_t ps_getpid(struct ps_prochandle *process)
{
	return proc_getpid(handle_of(process));
}

static ps_err_e transfer_result(ssize_t count, size_t size)
{
	if (count >= 0)
		return (size_t)count == size ? PS_OK : PS_BADADDR;
	if (errno == EFAULT || errno == ENODATA)
		return PS_BADADDR;
	return errno == ESRCH ? PS_BADPID : PS_ERR;
}

ps_err_e ps_pdread(struct ps_prochandle *process, psaddr_t addr, void *buffer, size_t size)
{
	return transfer_result(proc_read(handle_of(process), buffer, size, (uintptr_t)addr), size);
}

ps_err_e ps_pdwrite(struct ps_prochandle *process, psaddr_t addr, const void *buffer, size_t size)
{
	return transfer_result(proc_write(handle_of(process), buffer, size, (uintptr_t)addr), size);
}

ps_err_e ps_ptread(struct ps_prochandle *process, psaddr_t addr, void *buffer, size_t size)
{
	return ps_pdread(process, addr, buffer, size);
}

ps_err_e ps_ptwrite(struct ps_prochandle *process, psaddr_t addr, const void *buffer, size_t size)
{
	return ps_pdwrite(process, addr, buffer, size);
}

static ps_err_e thread_failure(void)
{
	return errno == ESRCH ? PS_BADLID : PS_ERR;
}

/*
 * The types of <proc_service.h> are the host's, but libthread_db takes the offset of a register
 * from the target's C library. So the smaller set of a 32-bit target keeps its own layout.
 */
static ps_err_e get_regset(struct ps_prochandle *process, lwpid_t tid, unsigned type, void *buffer,
			   size_t size)
{
	memset(buffer, 0, size);
	ssize_t actual = proc_get_regset(handle_of(process), tid, type, buffer, size);
	if (actual < 0)
		return errno == ENODATA && type == NT_FPREGSET ? PS_NOFREGS : thread_failure();
	return (size_t)actual <= size ? PS_OK : PS_ERR;
}

static ps_err_e set_regset(struct ps_prochandle *process, lwpid_t tid, unsigned type,
			   const void *buffer, size_t size)
{
	struct proc_handle *handle = handle_of(process);
	ssize_t actual = proc_get_regset(handle, tid, type, NULL, 0);
	if (actual < 0)
		return thread_failure();
	if ((size_t)actual > size)
		return PS_ERR;
	return proc_set_regset(handle, tid, type, buffer, (size_t)actual) == 0 ? PS_OK
									       : thread_failure();
}

ps_err_e ps_lgetregs(struct ps_prochandle *process, lwpid_t tid, prgregset_t regs)
{
	return get_regset(process, tid, NT_PRSTATUS, regs, sizeof(prgregset_t));
}

ps_err_e ps_lsetregs(struct ps_prochandle *process, lwpid_t tid, const prgregset_t regs)
{
	return set_regset(process, tid, NT_PRSTATUS, regs, sizeof(prgregset_t));
}

ps_err_e ps_lgetfpregs(struct ps_prochandle *process, lwpid_t tid, prfpregset_t *regs)
{
	return get_regset(process, tid, NT_FPREGSET, regs, sizeof(*regs));
}

ps_err_e ps_lsetfpregs(struct ps_prochandle *process, lwpid_t tid, const prfpregset_t *regs)
{
	return set_regset(process, tid, NT_FPREGSET, regs, sizeof(*regs));
}

static psaddr_t to_psaddr(uint64_t addr)
{
	return (psaddr_t)(uintptr_t)addr;
}

/* `index` is how the target's C library names the thread pointer. It asks for no other area. */
ps_err_e ps_get_thread_area(struct ps_prochandle *process, lwpid_t tid, int index, psaddr_t *area)
{
	(void)index;
	uint64_t pointer;
	if (proc_get_thread_pointer(handle_of(process), tid, &pointer) != 0)
		return thread_failure();
	*area = to_psaddr(pointer);
	return PS_OK;
}

/* libthread_db names libpthread, also for symbols that are in libc, the loader or a static program.
 */
ps_err_e ps_pglobal_lookup(struct ps_prochandle *process, const char *object, const char *name,
			   psaddr_t *addr)
{
	struct proc_handle *handle = handle_of(process);
	GElf_Sym sym;
	if ((object == NULL || proc_name2sym(handle, object, name, &sym, NULL) != 0) &&
	    proc_name2sym(handle, PROC_EVERY_OBJECT, name, &sym, NULL) != 0)
		return errno == ENOENT ? PS_NOSYM : PS_ERR;

	/* Its value is an offset, and no address. */
	if (GELF_ST_TYPE(sym.st_info) == STT_TLS)
		return PS_NOSYM;
	*addr = to_psaddr(sym.st_value);
	return PS_OK;
}

ps_err_e ps_pstop(struct ps_prochandle *process)
{
	struct proc_handle *handle = handle_of(process);
	int state = proc_state(handle);
	if (state == PS_RUN)
		state = proc_stop(handle) == 0 ? proc_wstatus(handle) : -1;

	/* The threads of a core file stand still too. */
	if (state == PS_STOP || state == PS_DEAD)
		return PS_OK;
	return state == PS_UNDEAD ? PS_BADPID : PS_ERR;
}

ps_err_e ps_pcontinue(struct ps_prochandle *process)
{
	if (proc_continue(handle_of(process)) == 0)
		return PS_OK;
	return errno == ESRCH ? PS_BADPID : PS_ERR;
}

/* libproc stops a thread on request only together with the others. */
ps_err_e ps_lstop(struct ps_prochandle *process, lwpid_t tid)
{
	return proc_get_thread_state(handle_of(process), tid) >= 0 ? ps_pstop(process)
								   : thread_failure();
}

ps_err_e ps_lcontinue(struct ps_prochandle *process, lwpid_t tid)
{
	return proc_resume(handle_of(process), tid, PROC_RESUME_ALONE) == 0 ? PS_OK
									    : thread_failure();
}
