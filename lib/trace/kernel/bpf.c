/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/kernel/bpf.h"

#include <linux/btf.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/log.h"

/* The helpers that read memory serve only programs whose licence is compatible with the GPL. */
#define LICENCE "Dual BSD/GPL"

#define VERIFIER_LOG_SIZE (4 * MIB)
#define LOGGED_TAIL	  400

/* A signal makes the verifier give up. */
#define LOAD_ATTEMPTS 100

#define KERNEL_ENOTSUPP 524

enum {
	TYPE_INT = 1,
	TYPE_PROTOTYPE,
	TYPE_FUNCTION,
	TYPE_GLOBAL_PROTOTYPE,
	TYPE_GLOBAL_FUNCTION,
	TYPE_TASK_STORAGE
};

/* The kernel wants all other bytes of the union zero, which an initializer does not promise. */
#define REQUEST(name)                                                                              \
	union bpf_attr name;                                                                       \
	memset(&(name), 0, sizeof(name))

static int bpf(enum bpf_cmd command, const void *request, size_t size)
{
	return (int)syscall(SYS_bpf, command, request, size);
}

static int submit(enum bpf_cmd command, const union bpf_attr *request, const char *action)
{
	int result = bpf(command, request, sizeof(*request));
	return result >= 0 ? result : fail_errno("cannot %s", action);
}

int load_types(size_t task_storage_size)
{
	struct types {
		struct btf_type integer;
		uint32_t bits;
		struct btf_type prototype;
		struct btf_type function;
		struct btf_type global_prototype;
		struct btf_param parameter;
		struct btf_type global_function;
		struct btf_type storage;
		struct btf_array elements;
	};
	const struct {
		struct btf_header header;
		struct types types;
		char names[12];
	} btf = {
		{ BTF_MAGIC, BTF_VERSION, .hdr_len = sizeof(btf.header),
		  .type_len = sizeof(btf.types), .str_off = sizeof(btf.types),
		  .str_len = sizeof(btf.names) },
		{
			.integer = { 1, BTF_KIND_INT << 24, .size = sizeof(int) },
			.bits = 8 * sizeof(int),
			.prototype = { 0, BTF_KIND_FUNC_PROTO << 24, .type = TYPE_INT },
			.function = { 1, BTF_KIND_FUNC << 24, .type = TYPE_PROTOTYPE },
			.global_prototype = { 0, BTF_KIND_FUNC_PROTO << 24 | 1, .type = TYPE_INT },
			.parameter = { 1, TYPE_INT },
			.global_function = { 1, BTF_KIND_FUNC << 24 | BTF_FUNC_GLOBAL,
					     .type = TYPE_GLOBAL_PROTOTYPE },
			.storage = { .info = BTF_KIND_ARRAY << 24 },
			.elements = { TYPE_INT, TYPE_INT,
				      (uint32_t)(task_storage_size / sizeof(int)) },
		},
		"\0libproc",
	};
	REQUEST(request);
	request.btf = (uintptr_t)&btf;
	request.btf_size = sizeof(btf);
	return submit(BPF_BTF_LOAD, &request, "use BPF");
}

int create_map(enum bpf_map_type type, size_t key_size, size_t value_size, size_t count,
	       uint32_t flags)
{
	REQUEST(request);
	request.map_type = type;
	request.key_size = (uint32_t)key_size;
	request.value_size = (uint32_t)value_size;
	request.max_entries = (uint32_t)count;
	request.map_flags = flags;
	return submit(BPF_MAP_CREATE, &request, "create a BPF map");
}

int create_task_storage(int types, size_t size)
{
	REQUEST(request);
	request.map_type = BPF_MAP_TYPE_TASK_STORAGE;
	request.key_size = sizeof(int);
	request.value_size = (uint32_t)size;
	request.map_flags = BPF_F_NO_PREALLOC;
	request.btf_fd = (uint32_t)types;
	request.btf_key_type_id = TYPE_INT;
	request.btf_value_type_id = TYPE_TASK_STORAGE;
	return submit(BPF_MAP_CREATE, &request, "create BPF's task storage");
}

int update_map(int map, const void *key, const void *value)
{
	REQUEST(request);
	request.map_fd = (uint32_t)map;
	request.key = (uintptr_t)key;
	request.value = (uintptr_t)value;
	return submit(BPF_MAP_UPDATE_ELEM, &request, "add to a BPF map");
}

void delete_from_map(int map, const void *key)
{
	REQUEST(request);
	request.map_fd = (uint32_t)map;
	request.key = (uintptr_t)key;
	bpf(BPF_MAP_DELETE_ELEM, &request, sizeof(request));
}

int shared_array_init(struct shared_array *array, size_t value_size, size_t count)
{
	AUTO_CLOSE int fd =
		create_map(BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), value_size, count, BPF_F_MMAPABLE);
	if (fd < 0)
		return fd;
	void *values = mmap(NULL, value_size * count, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (values == MAP_FAILED)
		return fail_errno("cannot map a BPF array");
	*array = (struct shared_array){ take_fd(&fd), values, value_size * count };
	return 0;
}

void shared_array_deinit(struct shared_array *array)
{
	if (array->values == NULL)
		return;
	munmap(array->values, array->size);
	close(array->fd);
}

static void log_refusal(union bpf_attr *request)
{
	AUTO_FREE char *text = calloc(1, VERIFIER_LOG_SIZE);
	if (text == NULL)
		return;
	request->log_level = 1;
	request->log_buf = (uintptr_t)text;
	request->log_size = VERIFIER_LOG_SIZE;
	int program = bpf(BPF_PROG_LOAD, request, sizeof(*request));
	cleanup_close(&program);

	char *rest = text + MAX(strlen(text), LOGGED_TAIL) - LOGGED_TAIL;
	for (const char *line; (line = strsep(&rest, "\n")) != NULL && line[0] != '\0';)
		log_line("verifier: %s", line);
}

int load_code(const struct assembler *a, struct program_type type, int types)
{
	AUTO_FREE struct bpf_func_info *functions = calloc(a->functions.count, sizeof(*functions));
	if (functions == NULL)
		return fail_memory();
	for (size_t i = 0; i < a->functions.count; i++) {
		const struct function *function = &a->functions.items[i];
		functions[i].insn_off = (uint32_t)a->labels.items[function->label.index];
		functions[i].type_id = function->is_global ? TYPE_GLOBAL_FUNCTION : TYPE_FUNCTION;
	}

	REQUEST(request);
	request.prog_type = type.type;
	request.expected_attach_type = type.attach_type;
	request.attach_btf_id = type.attach_btf_id;
	request.prog_flags = type.may_sleep ? BPF_F_SLEEPABLE : 0;
	request.insns = (uintptr_t)a->code.items;
	request.insn_cnt = (uint32_t)a->code.count;
	request.license = (uintptr_t)LICENCE;
	request.prog_btf_fd = (uint32_t)types;
	request.func_info = (uintptr_t)functions;
	request.func_info_cnt = (uint32_t)a->functions.count;
	request.func_info_rec_size = sizeof(*functions);
	strcpy(request.prog_name, "libproc");

	int program = -EAGAIN;
	for (int i = 0; i < LOAD_ATTEMPTS && program == -EAGAIN; i++)
		program = submit(BPF_PROG_LOAD, &request, "load a BPF program");
	if (program < 0 && program != -EPERM && !error_is_shortage(program))
		log_refusal(&request);
	return program;
}

int run_program(int program)
{
	REQUEST(request);
	request.test.prog_fd = (uint32_t)program;
	return submit(BPF_PROG_TEST_RUN, &request, "run a BPF program");
}

int attach_tracepoint(int program, const char *name)
{
	REQUEST(request);
	request.raw_tracepoint.name = (uintptr_t)name;
	request.raw_tracepoint.prog_fd = (uint32_t)program;
	return submit(BPF_RAW_TRACEPOINT_OPEN, &request, "attach a BPF program to the kernel");
}

static int fail_uprobe(const struct uprobe_request *request)
{
	if (errno == KERNEL_ENOTSUPP || errno == ENOEXEC)
		return fail(EILSEQ, "the kernel refuses a uprobe's instruction in %s",
			    request->path);
	return fail_errno("cannot place a uprobe in %s", request->path);
}

int attach_uprobes(const struct uprobe_request *request)
{
	/* Headers before Linux 6.6 lack this part of `union bpf_attr`. */
	const struct {
		uint32_t program;
		uint32_t target;
		uint32_t attach_type;
		uint32_t link_flags;
		uint64_t path;
		uint64_t file_offsets;
		uint64_t semaphore_file_offsets;
		uint64_t cookies;
		uint32_t count;
		uint32_t flags;
		uint32_t pid;
		uint32_t unused;
	} link_request = {
		.program = (uint32_t)request->program,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)request->path,
		.file_offsets = (uintptr_t)request->file_offsets,
		.cookies = (uintptr_t)request->cookies,
		.count = (uint32_t)request->count,
		.pid = (uint32_t)request->pid,
	};
	int link = bpf(BPF_LINK_CREATE, &link_request, sizeof(link_request));
	return link >= 0 ? link : fail_uprobe(request);
}

/* The link keeps the event alive. */
int attach_perf_uprobe(const struct uprobe_request *request, uint32_t perf_type)
{
	struct perf_event_attr attributes = { .type = perf_type,
					      .size = sizeof(attributes),
					      .uprobe_path = (uintptr_t)request->path,
					      .probe_offset = request->file_offsets[0] };
	AUTO_CLOSE int event = (int)syscall(SYS_perf_event_open, &attributes, request->pid, -1, -1,
					    PERF_FLAG_FD_CLOEXEC);
	if (event < 0)
		return fail_uprobe(request);

	REQUEST(link);
	link.link_create.prog_fd = (uint32_t)request->program;
	link.link_create.target_fd = (uint32_t)event;
	link.link_create.attach_type = BPF_PERF_EVENT;
	link.link_create.perf_event.bpf_cookie = request->cookies[0];
	return submit(BPF_LINK_CREATE, &link, "attach a BPF program to a uprobe");
}

uint32_t next_link_id(uint32_t id)
{
	REQUEST(request);
	request.start_id = id;
	return syscall(SYS_bpf, BPF_LINK_GET_NEXT_ID, &request, sizeof(request)) == 0
		       ? request.next_id
		       : 0;
}

int open_link(uint32_t id)
{
	REQUEST(request);
	request.link_id = id;
	return bpf(BPF_LINK_GET_FD_BY_ID, &request, sizeof(request));
}

bool describe_link(int link, void *info, size_t size)
{
	REQUEST(request);
	request.info.bpf_fd = (uint32_t)link;
	request.info.info_len = (uint32_t)size;
	request.info.info = (uintptr_t)info;
	return bpf(BPF_OBJ_GET_INFO_BY_FD, &request, sizeof(request)) == 0;
}
