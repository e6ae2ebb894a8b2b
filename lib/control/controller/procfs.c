/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/controller/procfs.h"

#include <fcntl.h>

#include "arch/freestanding.h"

/* Fields of /proc/TID/stat, numbered as in proc(5) */
enum {
	STAT_STATE = 3,
	STAT_FLAGS = 9,
	STAT_ARG_START = 48,
	STAT_ARG_END,
	STAT_ENV_START,
	STAT_ENV_END
};

#define STAT_SIZE (2 * KIB)

#define PF_SIGNALED 0x400 /* among the flags */

static char *append_text(char *to, const char *text)
{
	while (*text != '\0')
		*to++ = *text++;
	return to;
}

static char *append_number(char *to, unsigned number)
{
	unsigned scale = 1;
	while (number / scale >= 10)
		scale *= 10;
	for (; scale > 0; scale /= 10)
		*to++ = (char)('0' + number / scale % 10);
	return to;
}

int proc_file_open(pid_t tid, const char *name, int flags)
{
	char path[64];
	char *end = append_number(append_text(path, "/proc/"), (unsigned)tid);
	*append_text(append_text(end, "/"), name) = '\0';
	return (int)SYS(openat, AT_FDCWD, path, flags);
}

/* Takes a number, and the character that ends it. */
static uint64_t take_number(const char **text, unsigned base)
{
	uint64_t number = 0;
	for (char digit; (digit = **text) != '\0';) {
		++*text;
		if (digit >= '0' && digit <= '9')
			number = base * number + (uint64_t)(digit - '0');
		else if (digit >= 'a' && digit <= 'f')
			number = base * number + (uint64_t)(digit - 'a' + 10);
		else
			break;
	}
	return number;
}

/* Returns what follows `prefix`, or NULL if the text starts otherwise. */
static const char *after_prefix(const char *text, const char *prefix)
{
	for (; *prefix != '\0'; text++, prefix++)
		if (*text != *prefix)
			return NULL;
	return text;
}

/* "PID (NAME) STATE NUMBERS...", where the name may hold anything. */
static const char *stat_field(const char *line, unsigned number)
{
	const char *field = "";
	for (; *line != '\0'; line++)
		if (*line == ')')
			field = line;
	for (unsigned at = 2; at < number && *field != '\0'; field++)
		at += *field == ' ';
	return field;
}

uint64_t proc_parse_stat_field(const char *line, unsigned number)
{
	const char *field = stat_field(line, number);
	return take_number(&field, 10);
}

static void read_stat(pid_t tid, char line[STAT_SIZE])
{
	int fd = proc_file_open(tid, "stat", O_RDONLY);
	long size = fd >= 0 ? SYS(read, fd, line, STAT_SIZE - 1) : 0;
	line[MAX(size, 0)] = '\0';
	SYS(close, fd);
}

char proc_state_letter(pid_t tid)
{
	char line[STAT_SIZE] = "";
	read_stat(tid, line);
	const char *state = stat_field(line, STAT_STATE);
	return *(*state != '\0' ? state : "X");
}

bool proc_visit_children(pid_t tid, void (*visit)(void *arg, pid_t child), void *arg)
{
	char name[32];
	*append_text(append_number(append_text(name, "task/"), (unsigned)tid), "/children") = '\0';
	int fd = proc_file_open(tid, name, O_RDONLY);
	if (fd < 0)
		return false;

	/* A space follows each id. */
	char text[KIB] = "";
	unsigned child = 0;
	for (long size; (size = SYS(read, fd, text, sizeof(text))) > 0;) {
		for (long i = 0; i < size; i++) {
			if (text[i] == ' ')
				visit(arg, (pid_t)child);
			child = text[i] == ' ' ? 0 : 10 * child + (unsigned)(text[i] - '0');
		}
	}
	SYS(close, fd);
	return true;
}

bool proc_was_killed(pid_t tid)
{
	char line[STAT_SIZE] = "";
	read_stat(tid, line);
	return (proc_parse_stat_field(line, STAT_FLAGS) & PF_SIGNALED) != 0;
}

void proc_find_strings(pid_t tid, struct extent *arguments, struct extent *environment)
{
	char line[STAT_SIZE] = "";
	read_stat(tid, line);
	*arguments = (struct extent){ proc_parse_stat_field(line, STAT_ARG_START),
				      proc_parse_stat_field(line, STAT_ARG_END) };
	*environment = (struct extent){ proc_parse_stat_field(line, STAT_ENV_START),
					proc_parse_stat_field(line, STAT_ENV_END) };
}

static void open_lines(struct line_reader *reader, pid_t tid, const char *name)
{
	*reader = (struct line_reader){ .fd = proc_file_open(tid, name, O_RDONLY) };
}

/* Closes the file at its end. */
static bool next_line(struct line_reader *reader)
{
	for (size_t length = 0;;) {
		if (reader->next == reader->end) {
			long size = SYS(read, reader->fd, reader->chunk, sizeof(reader->chunk));
			if (size <= 0) {
				SYS(close, take_fd(&reader->fd));
				return false;
			}
			reader->next = 0;
			reader->end = (size_t)size;
		}
		char letter = reader->chunk[reader->next++];
		if (letter == '\n') {
			reader->line[length] = '\0';
			return true;
		}
		if (length < sizeof(reader->line) - 1)
			reader->line[length++] = letter;
	}
}

static void take_field(const char *line, const char *label, unsigned base, uint64_t *number)
{
	const char *value = after_prefix(line, label);
	if (value != NULL)
		*number = take_number(&value, base);
}

void proc_parse_status_line(const char *line, struct proc_status *status)
{
	take_field(line, "FDSize:\t", 10, &status->descriptor_slots);
	take_field(line, "SigIgn:\t", 16, &status->ignored);
	take_field(line, "SigCgt:\t", 16, &status->caught);
	take_field(line, "Seccomp:\t", 10, &status->seccomp_mode);
	take_field(line, "Seccomp_filters:\t", 10, &status->seccomp_filters);
	status->complete |= after_prefix(line, "Cpus_allowed:") != NULL;
}

struct proc_status proc_status_read(pid_t tid)
{
	struct proc_status status = { 0 };
	struct line_reader reader;
	for (open_lines(&reader, tid, "status"); next_line(&reader);)
		proc_parse_status_line(reader.line, &status);
	return status;
}

static bool take_flag(const char **text, char letter)
{
	return **text != '\0' && *(*text)++ == letter;
}

/* "START-END rwxs OFFSET MAJOR:MINOR INODE   PATH" */
void proc_parse_maps_line(const char *line, struct map_entry *entry)
{
	entry->start = take_number(&line, 16);
	entry->end = take_number(&line, 16);
	entry->readable = take_flag(&line, 'r');
	entry->writable = take_flag(&line, 'w');
	entry->executable = take_flag(&line, 'x');
	entry->shared = take_flag(&line, 's');
	take_flag(&line, ' ');
	entry->file_offset = take_number(&line, 16);
	entry->device = take_number(&line, 16) << 32;
	entry->device |= take_number(&line, 16);
	entry->inode = take_number(&line, 10);
	while (*line == ' ')
		line++;
	entry->is_vdso = after_prefix(line, "[vdso]") != NULL;
}

void maps_file_open(struct maps_file *maps, pid_t tid)
{
	open_lines(&maps->reader, tid, "maps");
}

bool maps_file_next(struct maps_file *maps, struct map_entry *entry)
{
	if (!next_line(&maps->reader))
		return false;
	proc_parse_maps_line(maps->reader.line, entry);
	return true;
}

bool maps_file_find(pid_t tid, uint64_t addr, struct map_entry *found)
{
	*found = (struct map_entry){ 0 };
	struct maps_file maps;
	struct map_entry entry;
	for (maps_file_open(&maps, tid); maps_file_next(&maps, &entry);)
		if (entry.start <= addr && addr < entry.end)
			*found = entry;
	return found->end != 0;
}

void pagemap_read(int fd, uint64_t first_page, uint64_t *pages, size_t count)
{
	SYS(pread64, fd, pages, count * sizeof(*pages), first_page * sizeof(*pages));
}

struct extent proc_find_vdso(pid_t tid)
{
	struct extent vdso = { 0 };
	struct maps_file maps;
	struct map_entry entry;
	for (maps_file_open(&maps, tid); maps_file_next(&maps, &entry);)
		if (entry.is_vdso)
			vdso = (struct extent){ entry.start, entry.end };
	return vdso;
}
