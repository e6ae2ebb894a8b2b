/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/unwinder.h"

#include <elfutils/libdwfl.h>

#include "base/error.h"
#include "base/lock.h"
#include "base/log.h"
#include "dwarf/libdw_guard.h"
#include "elf/memory_elf.h"
#include "unwind/cfi_sections.h"
#include "unwind/screen.h"

/* libdwfl wants an id for the process and the thread that it thinks it is looking at. */
#define SOME_ID 1

/*
 * libdwfl takes a pc of 0 for the end of the stack, but that is also where a signal finds a call
 * through a null pointer. So it is shown this, which is no address, in place of each 0 that it
 * reads.
 */
#define ZERO_IN_DISGUISE 0xfffff0a5

struct request {
	uint64_t vaddr;
	const struct frame_abi *abi;
	struct frame_memory *memory;
	const struct proc_regs *callee;
	struct proc_regs caller;
	unsigned frames_seen;
	bool read_failed;
};

struct unwinder {
	struct memory_elf elf_copy;
	struct screen screen;

	struct lock lock;
	Elf *elf; /* until libdwfl takes it */
	Dwfl *dwfl;
	Dwfl_Module *module;
	Dwarf_CFI *tables[2]; /* .eh_frame and .debug_frame; either may be NULL */
	struct request *request;
};

static int find_elf(Dwfl_Module *module, void **unwinder, const char *name, Dwarf_Addr base,
		    char **path, Elf **elf)
{
	(void)module, (void)name, (void)base, (void)path;
	*elf = TAKE(((struct unwinder *)*unwinder)->elf);
	return -1;
}

static int find_no_debug_file(Dwfl_Module *module, void **unwinder, const char *name,
			      Dwarf_Addr base, const char *path, const char *link, GElf_Word crc,
			      char **found)
{
	(void)module, (void)unwinder, (void)name, (void)base;
	(void)path, (void)link, (void)crc, (void)found;
	return -1;
}

static pid_t next_thread(Dwfl *dwfl, void *unwinder, void **request)
{
	(void)dwfl;
	if (*request != NULL)
		return 0;
	*request = ((struct unwinder *)unwinder)->request;
	return SOME_ID;
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr addr, Dwarf_Word *word, void *unwinder)
{
	(void)dwfl;
	struct request *request = ((struct unwinder *)unwinder)->request;
	int libdw_errno = errno;
	bool read = request->memory->read_word(request->memory, addr, word);
	errno = libdw_errno;
	request->read_failed |= !read;
	if (read && *word == 0)
		*word = ZERO_IN_DISGUISE;
	return read;
}

static bool set_registers(Dwfl_Thread *thread, void *arg)
{
	const struct request *request = arg;
	for (unsigned i = 0; i < request->abi->registers; i++)
		if (frame_knows(request->callee, i) &&
		    !dwfl_thread_state_registers(thread, (int)i, 1, &request->callee->dwarf[i]))
			return false;
	dwfl_thread_state_register_pc(thread, request->vaddr);
	return true;
}

static const Dwfl_Callbacks file_callbacks = { .find_elf = find_elf,
					       .find_debuginfo = find_no_debug_file };

static const Dwfl_Thread_Callbacks thread_callbacks = { .next_thread = next_thread,
							.memory_read = read_memory,
							.set_initial_registers = set_registers };

static int open_debug_frame(void *arg)
{
	struct unwinder *unwinder = arg;
	Dwarf_Addr bias;
	Dwarf *dwarf = dwfl_module_getdwarf(unwinder->module, &bias);
	if (dwarf != NULL) {
		libdw_guard(dwarf);
		unwinder->tables[1] = dwfl_module_dwarf_cfi(unwinder->module, &bias);
	}
	return 0;
}

static void end_session(struct unwinder *unwinder)
{
	dwfl_end(TAKE(unwinder->dwfl));
	elf_end(TAKE(unwinder->elf));
	unwinder->tables[0] = unwinder->tables[1] = NULL;
}

static int report_module(struct unwinder *unwinder)
{
	Dwfl_Module *module = dwfl_report_module(unwinder->dwfl, "", 0, INT64_MAX);
	if (module == NULL || dwfl_report_end(unwinder->dwfl, NULL, NULL) != 0)
		return fail_memory();

	/* The first search builds a table, and libdwfl's unwinder does not check that it could. */
	unwinder->module = NULL;
	dwfl_addrsegment(unwinder->dwfl, 0, &unwinder->module);
	if (unwinder->module == NULL)
		return fail_memory();

	void **user_data;
	dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL);
	*user_data = unwinder;
	return 0;
}

/* Short of memory, this fails. If libdwfl refuses the object, the session just has no tables. */
static int begin_session(struct unwinder *unwinder)
{
	unwinder->elf = memory_elf_open(&unwinder->elf_copy);
	unwinder->dwfl = unwinder->elf != NULL ? dwfl_begin(&file_callbacks) : NULL;
	int error = unwinder->dwfl != NULL ? report_module(unwinder) : fail_memory();
	if (error < 0 ||
	    !dwfl_attach_state(unwinder->dwfl, NULL, SOME_ID, &thread_callbacks, unwinder))
		return error;

	Dwarf_Addr bias;
	unwinder->tables[0] = dwfl_module_eh_cfi(unwinder->module, &bias);
	if (errno == ENOMEM)
		return fail_memory();

	/* Even if there is none: libdwfl would look for it during a step, and clear errno. */
	return libdw_guarded(open_debug_frame, unwinder);
}

static uint64_t undisguise(uint64_t value)
{
	return value != ZERO_IN_DISGUISE ? value : 0;
}

static int take_second_frame(Dwfl_Frame *frame, void *arg)
{
	struct request *request = arg;
	if (request->frames_seen++ == 0)
		return DWARF_CB_OK;

	const struct frame_abi *abi = request->abi;
	for (unsigned i = 0; i < abi->registers; i++) {
		Dwarf_Word value;
		if (dwfl_frame_reg(frame, i, &value) == 0)
			frame_set(&request->caller, i, undisguise(value));
		else if ((abi->preserved >> i & 1) != 0 && frame_knows(request->callee, i) &&
			 !request->read_failed)
			/* libdw forgets x86-64's %rbx unless the unwind data mentions it. */
			frame_set(&request->caller, i, request->callee->dwarf[i]);
	}

	Dwarf_Addr pc = 0;
	dwfl_frame_pc(frame, &pc, NULL);
	request->caller.pc = undisguise(pc);
	return DWARF_CB_ABORT;
}

static enum frame_step kind_of_step(Dwarf_Frame *rules)
{
	bool is_signal;
	Dwarf_Op room[3];
	Dwarf_Op *operations;
	size_t count;
	int return_column = dwarf_frame_info(rules, NULL, NULL, &is_signal);
	if (dwarf_frame_register(rules, return_column, room, &operations, &count) != 0)
		return FRAME_NO_RULE;
	if (count == 0 && operations == room) /* it is undefined */
		return FRAME_OUTERMOST;
	return is_signal ? FRAME_INTERRUPTED : FRAME_CALLER;
}

/* The first table that has rules decides, but libdwfl goes on to the other if those fail. */
static int classify(const struct unwinder *unwinder, const struct request *request,
		    enum frame_step *step)
{
	int error = -ENOENT;
	screen_at(&unwinder->screen, request->vaddr);
	for (size_t i = 0; i < ARRAY_LEN(unwinder->tables); i++) {
		Dwarf_Frame *found;
		if (dwarf_cfi_addrframe(unwinder->tables[i], request->vaddr, &found) != 0)
			continue;
		AUTO_FREE Dwarf_Frame *rules = found;
		if (!screen_expressions(rules, request->abi->registers))
			return -ENOENT;
		if (error < 0)
			*step = kind_of_step(rules);
		error = 0;
	}
	return error;
}

static int take_step(struct unwinder *unwinder, struct request *request, enum frame_step *step)
{
	int error = classify(unwinder, request, step);
	if (error < 0 || *step == FRAME_OUTERMOST || *step == FRAME_NO_RULE)
		return error;

	unwinder->request = request;
	dwfl_getthread_frames(unwinder->dwfl, SOME_ID, take_second_frame, request);
	unwinder->request = NULL;
	if (request->frames_seen < 2 || !frame_knows(&request->caller, request->abi->sp))
		*step = request->read_failed ? FRAME_UNREADABLE : FRAME_NO_RULE;
	return 0;
}

/* libdwfl remembers a shortage as missing data, and guesses on. Only errno gives it away. */
static int try_step(struct unwinder *unwinder, struct request request, struct proc_regs *regs,
		    enum frame_step *step)
{
	errno = 0;
	int error = unwinder->dwfl == NULL ? begin_session(unwinder) : 0;
	if (error == 0)
		error = take_step(unwinder, &request, step);
	if (error == -ENOMEM || errno == ENOMEM) {
		end_session(unwinder);
		return fail_memory();
	}

	if (error == 0 && (*step == FRAME_CALLER || *step == FRAME_INTERRUPTED)) {
		*regs = request.caller;
		frame_move(request.abi, regs, regs->pc, regs->dwarf[request.abi->sp]);
	}
	return error;
}

static int copy_unwind_data(struct unwinder *unwinder, const struct object_file *object)
{
	struct memory_elf_section parts[] = { { .name = ".eh_frame_hdr" },
					      { .name = ".eh_frame" },
					      { .name = ".debug_frame" } };
	const struct image *image = object_image(object);
	int error = cfi_find_eh_frame(image, &parts[0].data, &parts[1].data);
	if (error == 0)
		error = cfi_find_debug_frame(object_image(object), object_debug_image(object),
					     &parts[2].data);
	if (error == 0)
		error = memory_elf_init(&unwinder->elf_copy, image, parts, ARRAY_LEN(parts));
	if (error == 0)
		screen_init(&unwinder->screen, &parts[0], &parts[1], &parts[2]);
	return error;
}

static void unwinder_destroy(void *data)
{
	struct unwinder *unwinder = data;
	end_session(unwinder);
	memory_elf_deinit(&unwinder->elf_copy);
	free(unwinder);
}

static int unwinder_create(struct object_file *object, void **data)
{
	AUTO_FREE struct unwinder *unwinder = calloc(1, sizeof(*unwinder));
	if (unwinder == NULL)
		return fail_memory();

	int error = copy_unwind_data(unwinder, object);
	if (error_is_shortage(error))
		return error;
	if (error < 0)
		log_line("passing over unwind data: %s", error_message());
	*data = TAKE(unwinder);
	return 0;
}

static size_t unwinder_memory(const void *data)
{
	return ((const struct unwinder *)data)->elf_copy.file.size;
}

static const struct lazy_part unwinder_part = { unwinder_create, unwinder_destroy,
						unwinder_memory };

int unwinder_step(struct object_file *object, uint64_t vaddr, const struct frame_abi *abi,
		  struct frame_memory *memory, struct proc_regs *regs, enum frame_step *step)
{
	const struct image *image = object_image(object);
	if (image == NULL || image->header.e_machine != abi->machine)
		return -ENOENT;

	void *data;
	int error = object_lazy_part(object, &unwinder_part, &data);
	if (error < 0)
		return error;
	struct unwinder *unwinder = data;
	if (unwinder->elf_copy.file.bytes == NULL)
		return -ENOENT;

	/* malloc() can also leave ENOMEM behind when it succeeds, so once is no proof. */
	LOCK_OR_FAIL(&unwinder->lock);
	const struct request request = {
		.vaddr = vaddr, .abi = abi, .memory = memory, .callee = regs
	};
	error = try_step(unwinder, request, regs, step);
	return error == -ENOMEM ? try_step(unwinder, request, regs, step) : error;
}
