/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The symbolizer of a sampling profiler. Each line of input is one sample: a stack in hexadecimal,
 * innermost frame first. Each line of output is that stack by name, as flame graphs want it.
 *
 *	cc -o fold fold.c -lproc
 *	./fold PID < samples | sort | uniq -c
 */
#include <inttypes.h>
#include <libproc_ext.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	MAX_FRAMES = 256
};

static size_t parse_stack(const char *line, struct proc_addr frames[MAX_FRAMES])
{
	size_t count = 0;
	for (char *end; count < MAX_FRAMES; line = end, count++) {
		/* Every frame but the first is a return address, which lies after its call. */
		frames[count] = (struct proc_addr){ strtoull(line, &end, 16), count > 0 };
		if (end == line)
			break;
	}
	return count;
}

/* A name comes from the target, and may hold anything. */
static void print_name(const char *name)
{
	for (; *name != '\0'; name++)
		putchar((unsigned char)*name < ' ' || *name == ';' ? '?' : *name);
}

static void print_frame(const struct proc_location *frame)
{
	if (frame->object == NULL) {
		printf("[unknown]");
		return;
	}
	print_name(frame->object->name);
	putchar('`');

	/* In a stripped object, the samples of one function still fall together. */
	if (frame->reason == PROC_NAMED)
		print_name(frame->demangled);
	else if (frame->start != PROC_UNKNOWN)
		printf("%#" PRIx64, frame->start - frame->object->bias);
	else
		printf("[unknown]");
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fprintf(stderr, "usage: fold PID < SAMPLES\n");
		return 2;
	}

	/* The handle never stops the target, and still answers after it has exited. */
	struct proc_options options = { .size = sizeof(options), .flags = PATTACH_RDONLY };
	struct proc_handle *handle = proc_open_pid((pid_t)strtol(argv[1], NULL, 10), &options);
	int result = handle != NULL ? 0 : -1;

	char line[MAX_FRAMES * 20];
	while (result == 0 && fgets(line, sizeof(line), stdin) != NULL) {
		struct proc_addr frames[MAX_FRAMES];
		struct proc_location found[MAX_FRAMES];
		size_t count = parse_stack(line, frames);
		result = proc_symbolize(handle, frames, count, found, sizeof(*found));
		while (result == 0 && count-- > 0) {
			print_frame(&found[count]);
			putchar(count > 0 ? ';' : '\n');
		}
	}
	if (result != 0)
		fprintf(stderr, "fold: %s\n", proc_errmsg());
	proc_free(handle);
	return result != 0;
}
