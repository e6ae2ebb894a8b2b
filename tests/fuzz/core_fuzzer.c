/* SPDX-License-Identifier: BSD-2-Clause */
/* A core file through the public calls. The files that the seeds name lie in seeds/core-root. */
#include <libproc_ext.h>

#include "fuzz/fuzz.h"

#define MAX_VISITED 32

struct visit {
	struct proc_handle *handle;
	uint64_t previous_end;
	size_t count;
};

/* Moving bytes would break every offset, so most mutations change a few bytes in place. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	if (seed % 16 == 0 || size < 2 * KIB)
		return LLVMFuzzerMutate(data, size, max_size);
	size_t span = seed % 2 != 0 ? 2 * KIB : size;
	LLVMFuzzerMutate(data + seed / 16 % (span - 8), 8, 8);
	return size;
}

static void look_at(struct proc_handle *handle, struct proc_addr addr)
{
	struct proc_location at;
	REQUIRE(proc_symbolize(handle, &addr, 1, &at, sizeof(at)) == 0);
	fuzz_touch(at.demangled);

	char bytes[64];
	int got = proc_read(handle, bytes, sizeof(bytes), addr.addr);
	REQUIRE(got > 0 ? (size_t)got <= sizeof(bytes) : got == -1 && !error_is_shortage(-errno));
}

static int check_object(void *handle, const struct proc_object *object)
{
	fuzz_touch(object->path);
	fuzz_touch(object->build_id);
	fuzz_touch(object->problem);
	REQUIRE(object->problem != NULL ||
		!(object->flags & (PROC_OBJECT_NO_FILE | PROC_OBJECT_UNVERIFIED)));
	look_at(handle, (struct proc_addr){ object->addr + object->size / 2, false });
	return 0;
}

static int check_mapping(const rd_loadobj_t *mapping, void *arg)
{
	struct visit *visit = arg;
	REQUIRE(mapping->rdl_saddr >= visit->previous_end &&
		mapping->rdl_saddr < mapping->rdl_eaddr);
	visit->previous_end = mapping->rdl_eaddr;
	look_at(visit->handle, (struct proc_addr){ mapping->rdl_saddr, false });
	look_at(visit->handle, (struct proc_addr){ mapping->rdl_eaddr - 1, false });
	return ++visit->count == MAX_VISITED;
}

static int check_kind(void *arg, const struct proc_mapping *mapping, const char *name)
{
	struct visit *visit = arg;
	REQUIRE(mapping->addr >= visit->previous_end && mapping->length > 0);
	visit->previous_end = mapping->addr + mapping->length;
	fuzz_touch(name);
	return ++visit->count == MAX_VISITED;
}

static int touch_string(void *arg, const char *string)
{
	(void)arg;
	fuzz_touch(string);
	return 0;
}

static void require_sound(ssize_t result)
{
	REQUIRE(result >= 0 || !error_is_shortage(-errno));
}

static void look_at_thread(struct proc_handle *handle, pid_t tid)
{
	char bytes[64];
	require_sound(proc_get_regset(handle, tid, NT_FPREGSET, bytes, sizeof(bytes)));
	require_sound(proc_get_thread_name(handle, tid, bytes, sizeof(bytes)));
	require_sound(proc_get_thread_pointer(handle, tid, &(uint64_t){ 0 }));
}

static void look_at_wait(struct proc_handle *handle, pid_t tid, const struct proc_addr *frames,
			 size_t depth)
{
	struct proc_thread_syscall call;
	struct proc_wait wait;
	int found = proc_get_thread_syscall(handle, tid, &call, sizeof(call));
	require_sound(found);
	if (found != 1)
		return;
	fuzz_touch(call.resumes);
	REQUIRE(proc_identify_wait(handle, call.name, call.args, frames, depth, &wait,
				   sizeof(wait)) == 0);
	REQUIRE(wait.caller <= depth);
	require_sound(proc_get_lock_owner(handle, &wait));
}

static void walk_threads(struct proc_handle *handle)
{
	pid_t tids[MAX_VISITED];
	ssize_t count = proc_threads(handle, tids, ARRAY_LEN(tids));
	for (ssize_t i = 0; i < MIN(count, MAX_VISITED); i++) {
		struct proc_addr frames[MAX_VISITED];
		ssize_t depth = proc_unwind(handle, tids[i], frames, ARRAY_LEN(frames), NULL);
		REQUIRE(depth >= 0 || errno == ENOTSUP);
		for (ssize_t j = 0; j < depth; j++)
			look_at(handle, frames[j]);
		look_at_thread(handle, tids[i]);
		look_at_wait(handle, tids[i], frames, (size_t)MAX(depth, 0));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_file(data, size, 0);
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	const struct proc_options options = { .size = sizeof(options),
					      .flags = PATTACH_LAZY,
					      .sysroot = "seeds/core-root" };
	struct proc_handle *handle = proc_open_core(path, &options);
	REQUIRE(handle != NULL || (errno != ENOENT && !error_is_shortage(-errno)));
	if (handle == NULL)
		return 0;

	struct proc_core_info info = { .size = sizeof(info) };
	REQUIRE(proc_get_core_info(handle, &info) == 0 && info.file_size == size &&
		info.full_size >= size);
	fuzz_touch(info.command);
	fuzz_touch(info.args);
	REQUIRE(proc_visit_objects(handle, check_object, handle) == 0);
	rd_loadobj_iter(proc_rdagent(handle), check_mapping, &(struct visit){ .handle = handle });
	require_sound(proc_visit_mappings(handle, check_kind, &(struct visit){ 0 }));
	require_sound(proc_visit_args(handle, touch_string, NULL));
	require_sound(proc_visit_env(handle, PROC_ENV_INITIAL, touch_string, NULL));
	require_sound(proc_visit_env(handle, PROC_ENV_CURRENT, touch_string, NULL));
	walk_threads(handle);
	proc_free(handle);
	return 0;
}
