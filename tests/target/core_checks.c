/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/core_checks.h"

#include <fcntl.h>

#include "support/elf_edit.h"

#define MAX_FRAMES 256

struct proc_handle *open_core(const char *path, const char *sysroot)
{
	const struct proc_options options = {
		.size = sizeof(options),
		.flags = PATTACH_LAZY,
		.debug_dirs = (const char *const[]){ format("%s/debug", sh("pwd")), NULL },
		.sysroot = sysroot
	};
	struct proc_handle *handle = proc_open_core(path, &options);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	return handle;
}

struct proc_core_info info_of(struct proc_handle *handle)
{
	struct proc_core_info info = { .size = sizeof(info) };
	REQUIRE_OK(proc_get_core_info(handle, &info));
	return info;
}

char *string_at(struct proc_handle *handle, uint64_t addr)
{
	char text[32] = "";
	return proc_read(handle, text, sizeof(text) - 1, addr) > 0 ? format("%s", text) : NULL;
}

static size_t walk(struct proc_handle *handle, pid_t tid, struct proc_addr frames[MAX_FRAMES])
{
	ssize_t count = proc_unwind(handle, tid, frames, MAX_FRAMES, NULL);
	ATF_REQUIRE_MSG(count > 0, "%s", proc_errmsg());
	return (size_t)count;
}

char *stack_names(struct proc_handle *handle, pid_t tid)
{
	struct proc_addr frames[MAX_FRAMES];
	size_t count = walk(handle, tid, frames);
	char *names = format("%s", "");
	for (size_t i = 0; i < count; i++)
		names = format("%s%s ", names,
			       name_at(handle, frames[i].addr - frames[i].is_return));
	return names;
}

void require_whole_crash(struct proc_handle *handle, const struct crash *crash)
{
	REQUIRE_HEX(crash->inner_addr, addr_of(handle, "a.out", "crash_inner"));
	REQUIRE_CONTAINS(string_at(handle, crash->constant_addr) ?: proc_errmsg(),
			 "read-only text");
	REQUIRE_CONTAINS(string_at(handle, crash->variable_addr) ?: proc_errmsg(), "as changed");
	REQUIRE_CONTAINS(string_at(handle, crash->heap_addr) ?: proc_errmsg(), "on the heap");
	ATF_REQUIRE_EQ(2, proc_threads(handle, NULL, 0));
	ATF_REQUIRE_EQ(crash->process.pid, proc_getpid(handle));

	/* Debian's musl has no unwind data, so only a thread outside it can be walked. */
	if (info_of(handle).signal != 0 || proc_find_object(handle, "libc.so.6") != NULL)
		REQUIRE_CONTAINS(stack_names(handle, crash->worker), "crash_inner crash_outer ");
}

void require_stacks_of_eu_stack(struct proc_handle *handle, const char *path, const char *program)
{
	pid_t tids[64];
	ssize_t count = proc_threads(handle, tids, COUNT(tids));
	ATF_REQUIRE(count > 0 && (size_t)count <= COUNT(tids));
	FILE *ours = fopen("ours", "we");
	for (ssize_t i = 0; i < count; i++) {
		struct proc_addr frames[MAX_FRAMES];
		for (size_t depth = walk(handle, tids[i], frames), j = 0; j < depth; j++)
			fprintf(ours, "%d %" PRIx64 "\n", tids[i], frames[j].addr);
	}
	fclose(ours);
	sh("eu-stack -q --core %s -e %s | awk '/^TID/ { tid = $2 + 0 } /^#/ { sub(/0x0*/, \"\", "
	   "$2); print tid, $2 }' | diff - ours >&2",
	   path, program);
}

size_t note_offset(const char *path, uint32_t type)
{
	struct edit core = edit_open(path);
	const Elf64_Phdr *notes = edit_segment(&core, PT_NOTE);
	for (size_t at = notes->p_offset; at < notes->p_offset + notes->p_filesz;) {
		Elf64_Nhdr note;
		memcpy(&note, core.bytes + at, sizeof(note));
		at += sizeof(note) + (note.n_namesz + 3) / 4 * 4;
		if (note.n_type == type) {
			free(core.bytes);
			return at;
		}
		at += (note.n_descsz + 3) / 4 * 4;
	}
	give_up("there is no such note");
}

void patch_file(const char *path, size_t offset, const void *bytes, size_t size)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	ATF_REQUIRE(pwrite(fd, bytes, size, (off_t)offset) == (ssize_t)size);
	close(fd);
}
