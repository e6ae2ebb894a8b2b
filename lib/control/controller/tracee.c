/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * /proc/TID/mem is the first choice: it needs no stop, and an open descriptor never reaches the new
 * program after an exec. But its mode admits only the owner, and whether it overrides a page's
 * protection is the kernel's choice (proc_mem.force_override): always; never; or, as by default
 * from Linux 7.1, only while that very thread is alive and traced. ptrace's own requests always
 * override it, but need a held task.
 */
#include <fcntl.h>
#include <sys/uio.h>

#include "control/controller/controller.h"

struct tracee tracee_open(pid_t held_tid)
{
	return (struct tracee){ proc_file_open(held_tid, "mem", O_RDWR), held_tid, true };
}

void tracee_close(struct tracee tracee)
{
	if (tracee.fd >= 0)
		SYS(close, tracee.fd);
}

struct tracee tracee_of(const struct traced_process *p)
{
	const struct task *task = tasks_any_held(p);
	if (task != NULL)
		return (struct tracee){ p->memory_fd, task->tid, true };
	task = tasks_any_unheld(p);
	return (struct tracee){ p->memory_fd, task != NULL ? task->tid : 0, false };
}

static long through_file(long call, int fd, uint64_t addr, const void *bytes, size_t size)
{
	long done =
		fd >= 0 ? freestanding_syscall(call, fd, (long)bytes, (long)size, (long)addr, 0, 0)
			: -EIO;
	return done == 0 ? -ESRCH : done;
}

static long through_id(long call, pid_t tid, uint64_t addr, const void *bytes, size_t size)
{
	struct iovec ours = { (void *)(uintptr_t)bytes, size };
	struct iovec theirs = { (void *)addr, size };
	return freestanding_syscall(call, tid, (long)&ours, 1, (long)&theirs, 1, 0);
}

/* Copies `from` into the process, or else from the process `to`. An aligned word is in one page. */
static long through_ptrace(struct tracee tracee, uint64_t addr, const unsigned char *from,
			   unsigned char *to, size_t size)
{
	if (!tracee.held)
		return tracee.tid != 0 ? -EAGAIN : -ESRCH;

	long error = 0;
	size_t done = 0;
	while (error == 0 && done < size) {
		unsigned char word[sizeof(long)] = { 0 };
		size_t offset = (addr + done) % sizeof(word);
		size_t count = MIN(sizeof(word) - offset, size - done);
		error = PTRACE(PEEKDATA, tracee.tid, addr + done - offset, word);
		if (error == 0 && from != NULL) {
			long changed;
			freestanding_copy(word + offset, from + done, count);
			freestanding_copy(&changed, word, sizeof(word));
			error = PTRACE(POKEDATA, tracee.tid, addr + done - offset, changed);
		} else if (error == 0) {
			freestanding_copy(to + done, word + offset, count);
		}
		done += error == 0 ? count : 0;
	}
	if (done > 0)
		return (long)done;
	return error == -ESRCH ? -ESRCH : -EFAULT;
}

long tracee_read(struct tracee tracee, uint64_t addr, void *bytes, size_t size)
{
	long done = through_file(SYS_pread64, tracee.fd, addr, bytes, size);
	if (done > 0 || done == -ESRCH)
		return done;
	done = tracee.fd < 0 ? through_id(SYS_process_vm_readv, tracee.tid, addr, bytes, size) : 0;
	return done > 0 ? done : through_ptrace(tracee, addr, NULL, bytes, size);
}

/*
 * process_vm_writev() is used only with a held task, which cannot be in an exec. It comes before
 * ptrace, which rewrites whole words and so could undo a change to the neighbouring bytes.
 */
long tracee_write(struct tracee tracee, uint64_t addr, const void *bytes, size_t size)
{
	long done = through_file(SYS_pwrite64, tracee.fd, addr, bytes, size);
	if (done > 0 || done == -ESRCH)
		return done;
	done = tracee.held ? through_id(SYS_process_vm_writev, tracee.tid, addr, bytes, size) : 0;
	return done > 0 ? done : through_ptrace(tracee, addr, bytes, NULL, size);
}

int64_t tracee_peek(struct tracee tracee, uint64_t addr)
{
	code_unit unit = 0;
	long done = tracee_read(tracee, addr, &unit, sizeof(unit));
	return done < 0 ? done : unit;
}

int tracee_poke(struct tracee tracee, uint64_t addr, code_unit unit)
{
	return (int)MIN(tracee_write(tracee, addr, &unit, sizeof(unit)), 0);
}

int tracee_sample(struct tracee tracee, uint64_t addr, struct code_sample *code)
{
	*code = (struct code_sample){ .first = 0 };
	if (tracee_read(tracee, addr - BYTES_BEFORE, code, sizeof(*code)) > BYTES_BEFORE)
		return 0;
	unsigned char *rest = (unsigned char *)code + BYTES_BEFORE;
	return (int)MIN(tracee_read(tracee, addr, rest, sizeof(*code) - BYTES_BEFORE), 0);
}

long read_hiding_traps(struct traced_process *p, uint64_t addr, unsigned char *bytes, size_t size)
{
	long done = tracee_read(tracee_of(p), addr, bytes, size);
	trap_table_hide(&p->traps, trap_table_clock(&p->traps), addr, bytes, (size_t)MAX(done, 0));
	return done;
}

/* Returns how many bytes from `addr` on have no trap of ours, up to `size`. */
static size_t clear_run(const struct traced_process *p, uint64_t addr, size_t size)
{
	size_t run = 0;
	while (run < size &&
	       !breakpoint_has_trap(breakpoint_find(p, align_down(addr + run, TRAP_SIZE))))
		run++;
	return run;
}

/* Changes the code that the trap over `addr` stands for. Returns how many bytes that took. */
static long write_under_trap(struct traced_process *p, uint64_t addr, const unsigned char *bytes,
			     size_t size)
{
	size_t offset = addr % TRAP_SIZE;
	size_t count = MIN(TRAP_SIZE - offset, size);
	struct breakpoint *breakpoint = breakpoint_find(p, addr - offset);
	code_unit original = breakpoint->code.first;
	freestanding_copy((unsigned char *)&original + offset, bytes, count);

	int error = tracee_poke(tracee_of(p), breakpoint->addr,
				p->vm->breakpoints.traps_out ? original : TRAP_INSTRUCTION);
	if (error < 0)
		return error;
	if (original != breakpoint->code.first)
		breakpoint->movable = (struct movable){ 0 };
	breakpoint->code.first = original;
	vm_publish_trap(p, breakpoint->addr, original);
	return (long)count;
}

long write_keeping_traps(struct traced_process *p, uint64_t addr, const unsigned char *bytes,
			 size_t size)
{
	size_t done = 0;
	while (done < size) {
		size_t run = clear_run(p, addr + done, size - done);
		long moved = run > 0 ? tracee_write(tracee_of(p), addr + done, bytes + done, run)
				     : write_under_trap(p, addr + done, bytes + done, size - done);
		if (moved < 0)
			return done > 0 ? (long)done : moved;
		done += (size_t)moved;
	}
	return (long)done;
}
