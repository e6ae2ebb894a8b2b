/* SPDX-License-Identifier: BSD-2-Clause */
/* The little that the controller would otherwise ask of the C library. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>

#include "control/controller.h"

void *block_create(size_t size)
{
	long addr =
		SYS(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return addr >= 0 ? (void *)addr : NULL;
}

void block_destroy(void *block, size_t size)
{
	if (block != NULL)
		SYS(munmap, block, size);
}

void *block_grow(void *block, size_t *capacity, size_t item_size)
{
	size_t doubled = MAX(2 * *capacity, 16);
	void *grown = block_create(doubled * item_size);
	if (grown == NULL)
		return NULL;
	bare_copy(grown, block, *capacity * item_size);
	block_destroy(block, *capacity * item_size);
	*capacity = doubled;
	return grown;
}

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

char proc_state_letter(pid_t tid)
{
	int fd = proc_file_open(tid, "stat", O_RDONLY);
	if (fd < 0)
		return 'X';
	char line[128] = "";
	long size = SYS(read, fd, line, sizeof(line));
	SYS(close, fd);

	/* "PID (NAME) LETTER NUMBERS...", where the name may hold anything. */
	for (long i = size - 3; i >= 0; i--)
		if (line[i] == ')')
			return line[i + 2];
	return 'X';
}

/* Stores the number after `label`, if the line starts with that. */
static void take_field(const char *line, const char *label, unsigned base, uint64_t *number)
{
	for (; *label != '\0'; line++, label++)
		if (*line != *label)
			return;
	for (*number = 0; *line >= '0'; line++)
		*number =
			base * *number + (uint64_t)(*line <= '9' ? *line - '0' : *line - 'a' + 10);
}

static void take_line(const char *line, struct proc_status *status)
{
	take_field(line, "FDSize:\t", 10, &status->descriptor_slots);
	take_field(line, "SigIgn:\t", 16, &status->ignored);
	take_field(line, "SigCgt:\t", 16, &status->caught);
	take_field(line, "Seccomp:\t", 10, &status->seccomp_mode);
	take_field(line, "Seccomp_filters:\t", 10, &status->seccomp_filters);
}

/* The line of groups can be 700 KiB long, so only the start of each line is kept. */
static void take_lines(int fd, struct proc_status *status)
{
	char chunk[4 * KIB] = "";
	char line[64];
	size_t length = 0;
	for (long size; (size = SYS(read, fd, chunk, sizeof(chunk))) > 0;) {
		for (long i = 0; i < size; i++) {
			if (chunk[i] == '\n') {
				line[length] = '\0';
				take_line(line, status);
				length = 0;
			} else if (length < sizeof(line) - 1) {
				line[length++] = chunk[i];
			}
		}
	}
}

struct proc_status proc_status_read(pid_t tid)
{
	struct proc_status status = { 0 };
	int fd = proc_file_open(tid, "status", O_RDONLY);
	if (fd >= 0) {
		take_lines(fd, &status);
		SYS(close, fd);
	}
	return status;
}

uint64_t clock_ms(void)
{
	struct timespec now = { 0 };
	SYS(clock_gettime, CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* No socket ever holds more than two messages, and the main loop notices a closed one. */
void send_message(int socket, const void *message, size_t size)
{
	SYS(sendto, socket, message, size, MSG_NOSIGNAL, NULL, 0);
}
