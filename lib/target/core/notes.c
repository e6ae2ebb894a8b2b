/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/core/notes.h"

#include <libproc_ext.h>
#include <signal.h>
#include <string.h>

#include "base/error.h"

/* The kernel leaves NT_FILE out beyond 4 MiB, or 16 at most; gdb has no limit. */
#define MAX_NOTE_SIZE (256 * MIB)

/* Notes are aligned so in a core, whatever its class. */
#define NOTE_ALIGNMENT 4

struct note_reader {
	struct core_notes *notes;
	const struct core_file *core;
	const struct core_regs *layout;
	uint64_t last_offset; /* where the previous area of notes ended */
	uint64_t note_offset; /* where the data of the current note starts */
};

static int fail_damaged(const struct note_reader *reader, const char *problem)
{
	return core_file_fail_damaged(reader->core, problem);
}

static bool dumps_core(int signal)
{
	static const int signals[] = { SIGQUIT, SIGILL,	 SIGTRAP, SIGABRT, SIGBUS,
				       SIGFPE,	SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS };
	for (size_t i = 0; i < ARRAY_LEN(signals); i++)
		if (signals[i] == signal)
			return true;
	return false;
}

/* A thread's other sets follow the note that has its id. */
static int add_regset(struct core_notes *notes, struct core_regset regset)
{
	if (notes->threads.count == 0)
		return 0;
	if (regset.type == SHARED_REGSET) {
		notes->shared_regset = regset;
		return 0;
	}
	int error = VECTOR_PUSH(&notes->regsets, regset);
	if (error == 0)
		notes->threads.items[notes->threads.count - 1].regset_count++;
	return error;
}

/* struct elf_prstatus */
static int parse_thread(struct note_reader *reader, struct cursor *note)
{
	struct core_notes *notes = reader->notes;
	size_t word = reader->core->word_size;
	cursor_bytes(note, 3 * sizeof(int32_t)); /* pr_info */
	int signal = (int)cursor_int(note, sizeof(int16_t));
	cursor_bytes(note, sizeof(int16_t) + 2 * word); /* padding, pr_sigpend, pr_sighold */
	struct core_thread thread = { .tid = (pid_t)cursor_int(note, sizeof(int32_t)),
				      .first_reg = notes->regs.count,
				      .first_regset = notes->regsets.count };
	cursor_bytes(note, 3 * sizeof(int32_t) + 8 * word); /* three more ids, four times */

	size_t count = reader->layout != NULL ? reader->layout->count : 0;
	const struct core_regset general = { reader->note_offset + note->position,
					     (uint32_t)(count * word), NT_PRSTATUS };
	int error = 0;
	for (size_t i = 0; error == 0 && i < count; i++)
		error = VECTOR_PUSH(&notes->regs, cursor_uint(note, word));
	if (error == 0 && (note->failed || thread.tid <= 0))
		return fail_damaged(reader, "the note of a thread is invalid");

	/* Under a debugger, SIGTRAP is only a breakpoint or a step. */
	if (notes->tids.count == 0 && dumps_core(signal) &&
	    !(notes->by_debugger && signal == SIGTRAP))
		notes->signal.number = signal;
	if (error == 0)
		error = VECTOR_PUSH(&notes->threads, thread);
	if (error == 0)
		error = add_regset(notes, general);
	return error != 0 ? error : VECTOR_PUSH(&notes->tids, thread.tid);
}

/* The start of struct elf_prpsinfo differs between processors, so this reads its end. */
static int parse_process(struct note_reader *reader, struct cursor *note)
{
	struct core_notes *notes = reader->notes;
	const size_t ids_size = 4 * sizeof(int32_t);
	if (note->size < ids_size + COMMAND_SIZE + ARGS_SIZE)
		return fail_damaged(reader, "the note of its process is too short");

	cursor_seek(note, note->size - ids_size - COMMAND_SIZE - ARGS_SIZE);
	pid_t pid = (pid_t)cursor_int(note, sizeof(int32_t));
	notes->pid = MAX(pid, 0);
	cursor_bytes(note, ids_size - sizeof(int32_t));
	memcpy(notes->command, cursor_bytes(note, COMMAND_SIZE), COMMAND_SIZE);
	memcpy(notes->args, cursor_bytes(note, ARGS_SIZE), ARGS_SIZE);

	/* The kernel turns the terminator of each argument into a space, that of the last too. */
	size_t length = strlen(notes->args);
	if (length > 0 && notes->args[length - 1] == ' ')
		notes->args[length - 1] = '\0';

	/* gdb writes this note before the first thread's, and the kernel after it. */
	notes->by_debugger |= notes->tids.count == 0;
	return 0;
}

static bool is_fault(const struct core_signal *signal)
{
	bool has_addr = signal->number == SIGSEGV || signal->number == SIGBUS ||
			signal->number == SIGILL || signal->number == SIGFPE ||
			signal->number == SIGTRAP;
	return has_addr && signal->code > 0 && signal->code != SI_KERNEL;
}

/* siginfo_t. gdb writes one for each thread. */
static int parse_signal(struct note_reader *reader, struct cursor *note)
{
	struct core_signal *signal = &reader->notes->signal;
	size_t word = reader->core->word_size;
	if (reader->notes->tids.count > 1 || signal->number == 0 ||
	    cursor_int(note, sizeof(int32_t)) != signal->number)
		return 0;

	cursor_bytes(note, sizeof(int32_t)); /* si_errno */
	signal->code = (int)cursor_int(note, sizeof(int32_t));
	cursor_seek(note, align_up(note->position, word));
	if (is_fault(signal))
		signal->fault_addr = cursor_uint(note, word);
	else if (signal->code == SI_USER || signal->code == SI_TKILL || signal->code == SI_QUEUE)
		signal->sender = (pid_t)cursor_int(note, sizeof(int32_t));
	return note->failed ? fail_damaged(reader, "the note of its signal is too short") : 0;
}

static int parse_auxv(struct note_reader *reader, struct cursor *note)
{
	struct auxv *auxv = &reader->notes->auxv;
	auxv_parse(note->bytes, note->size, auxv);
	if (auxv->word_size != reader->core->word_size)
		*auxv = (struct auxv){ 0 };
	return 0;
}

static int compare_files(const void *a, const void *b)
{
	return COMPARE(((const struct mapping *)a)->start, ((const struct mapping *)b)->start);
}

/* They come in the order of the segments, which need not be that of their addresses. */
static int sort_files(const struct note_reader *reader, struct mappings *files)
{
	VECTOR_SORT(files, compare_files);
	for (size_t i = 1; i < files->count; i++)
		if (files->items[i].start < files->items[i - 1].end)
			return fail_damaged(reader, "its mapped files overlap");
	return 0;
}

/* A count, a unit for offsets, then three words for each mapping, and then a path for each. */
static int parse_files(struct note_reader *reader, struct cursor *note)
{
	struct mappings *files = &reader->notes->files;
	size_t word = reader->core->word_size;
	uint64_t count = cursor_uint(note, word);
	uint64_t unit = cursor_uint(note, word);
	struct cursor paths = *note;
	cursor_bytes(&paths, MIN(count, note->size) * 3 * word);

	int error = 0;
	for (uint64_t i = 0; error == 0 && i < count; i++) {
		struct mapping file = { .path = cursor_string(&paths) };
		file.start = cursor_uint(note, word);
		file.end = cursor_uint(note, word);
		file.file_offset = cursor_uint(note, word) * unit;
		if (paths.failed || file.start >= file.end)
			return fail_damaged(reader, "its list of mapped files is invalid");
		error = mappings_append(files, file, strlen(file.path));
	}
	return error != 0 ? error : sort_files(reader, files);
}

typedef int note_parser(struct note_reader *reader, struct cursor *note);

static note_parser *parser_for(uint32_t type)
{
	switch (type) {
	case NT_PRSTATUS:
		return parse_thread;
	case NT_PRPSINFO:
		return parse_process;
	case NT_SIGINFO:
		return parse_signal;
	case NT_AUXV:
		return parse_auxv;
	case NT_FILE:
		return parse_files;
	default:
		return NULL;
	}
}

static int read_note(struct note_reader *reader, note_parser *parse, uint64_t core_offset,
		     size_t size)
{
	if (size > MAX_NOTE_SIZE)
		return fail_damaged(reader, "a note is impossibly large");
	if (!fits(core_offset, size, (uint64_t)reader->core->status.st_size))
		return 0;

	AUTO_FREE void *bytes = malloc(size + 1);
	ssize_t got = bytes != NULL ? core_file_read(reader->core, core_offset, bytes, size)
				    : fail_memory();
	if (got < 0)
		return (int)got;
	struct cursor note = cursor_native(bytes, (size_t)got);
	reader->note_offset = core_offset;
	return parse(reader, &note);
}

/* The start of a note, with room for the longest name that matters here. */
struct note_start {
	Elf32_Nhdr header;
	char name[sizeof("VMCOREINFO")];
};

static bool is_named(const struct note_start *start, const char *name)
{
	return start->header.n_namesz == strlen(name) + 1 &&
	       memcmp(start->name, name, strlen(name) + 1) == 0;
}

/* Most of a thread's notes are its vector registers, which are not read here. */
static int take_note(struct note_reader *reader, const struct note_start *start,
		     uint64_t core_offset)
{
	const Elf32_Nhdr *header = &start->header;
	bool is_generic = is_named(start, "CORE");
	if (is_generic ? header->n_type == NT_FPREGSET : is_named(start, "LINUX"))
		return add_regset(
			reader->notes,
			(struct core_regset){ core_offset, header->n_descsz, header->n_type });

	note_parser *parse = is_generic ? parser_for(header->n_type) : NULL;
	return parse != NULL ? read_note(reader, parse, core_offset, header->n_descsz) : 0;
}

static int read_area(struct note_reader *reader, const struct core_notes_area *area)
{
	if (area->core_offset < reader->last_offset)
		return fail_damaged(reader, "its notes overlap");
	uint64_t end = area->core_offset + area->size;
	reader->last_offset = end;

	for (uint64_t at = area->core_offset; fits(at, sizeof(Elf32_Nhdr), end);) {
		struct note_start start = { 0 };
		ssize_t got = core_file_read(reader->core, at, &start, sizeof(start));
		if (got < (ssize_t)sizeof(start.header))
			return (int)MIN(got, 0);
		if (start.header.n_namesz == 0)
			return fail_damaged(reader, "a note has no name");

		at += sizeof(start.header) + align_up(start.header.n_namesz, NOTE_ALIGNMENT);
		if (!fits(at, start.header.n_descsz, end))
			return fail_damaged(reader, "a note runs past the end of the notes");
		if (is_named(&start, "VMCOREINFO"))
			return fail(
				ENOEXEC,
				"%s is the dump of a kernel, not of a process; try drgn or crash",
				reader->core->path);

		int error = take_note(reader, &start, at);
		if (error < 0)
			return error;
		at += align_up(start.header.n_descsz, NOTE_ALIGNMENT);
	}
	return 0;
}

static int compare_threads(const void *a, const void *b)
{
	return COMPARE(((const struct core_thread *)a)->tid, ((const struct core_thread *)b)->tid);
}

int core_notes_init(struct core_notes *notes, const struct core_file *core,
		    const struct core_regs *layout)
{
	*notes = (struct core_notes){ .signal.fault_addr = PROC_UNKNOWN,
				      .by_debugger = core->has_section_names };
	struct note_reader reader = { .notes = notes, .core = core, .layout = layout };
	VECTOR_FOR(area, &core->notes) {
		int error = read_area(&reader, area);
		if (error < 0)
			return error;
	}
	if (notes->tids.count == 0 && reader.last_offset <= (uint64_t)core->status.st_size)
		return fail_damaged(&reader, "it records no thread of a Linux process");
	VECTOR_SORT(&notes->threads, compare_threads);
	return 0;
}

void core_notes_deinit(struct core_notes *notes)
{
	free(notes->tids.items);
	free(notes->threads.items);
	free(notes->regs.items);
	free(notes->regsets.items);
	mappings_deinit(&notes->files);
}

const struct core_thread *core_notes_thread(const struct core_notes *notes, pid_t tid)
{
	const struct core_thread key = { .tid = tid };
	return VECTOR_SEARCH(&notes->threads, &key, compare_threads);
}

const struct core_regset *core_notes_regset(const struct core_notes *notes,
					    const struct core_thread *thread, unsigned type)
{
	for (size_t i = 0; i < thread->regset_count; i++) {
		const struct core_regset *regset = &notes->regsets.items[thread->first_regset + i];
		if (regset->type == type)
			return regset;
	}
	return type == SHARED_REGSET && notes->shared_regset.size != 0 ? &notes->shared_regset
								       : NULL;
}
