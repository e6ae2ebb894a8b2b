/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A sampling profiler. It follows a process, its threads and its children until they end, and
 * prints the stack of each sample by name, as flame graphs want it.
 *
 *	cc -o fold fold.c -lproc
 *	./fold PID | sort | uniq -c
 */
#include <inttypes.h>
#include <libproc_ext.h>
#include <stdio.h>
#include <stdlib.h>

/* A name comes from the target, and may hold anything. */
static void print_name(const char *name)
{
	for (; *name != '\0'; name++)
		putchar((unsigned char)*name < ' ' || *name == ';' ? '?' : *name);
}

static void print_frames(struct proc_handle *handle, const struct proc_addr *frames, size_t count)
{
	while (count-- > 0) {
		struct proc_location frame;
		if (proc_symbolize(handle, &frames[count], 1, &frame, sizeof(frame)) != 0 ||
		    frame.object == NULL) {
			printf(";[unknown]");
			continue;
		}
		putchar(';');
		print_name(frame.object->name);
		putchar('`');

		/* In a stripped object, the samples of one function still fall together. */
		if (frame.reason == PROC_NAMED)
			print_name(frame.demangled);
		else if (frame.start != PROC_UNKNOWN)
			printf("%#" PRIx64, frame.start - frame.object->bias);
		else
			printf("[unknown]");
	}
}

static int print_sample(void *arg, const struct proc_sample *sample)
{
	(void)arg;
	print_name(sample->thread_name);
	if (sample->stack_end != PROC_STACK_COMPLETE)
		printf(";[incomplete]");
	print_frames(sample->handle, sample->frames, sample->frame_count);
	print_frames(sample->kernel, sample->kernel_frames, sample->kernel_frame_count);
	return putchar('\n') == EOF;
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fprintf(stderr, "usage: fold PID\n");
		return 2;
	}

	struct proc_sampler *sampler = proc_sampler_create(NULL);
	pid_t pid = (pid_t)strtol(argv[1], NULL, 10);
	int result = sampler != NULL && proc_sampler_add_process(sampler, pid, 0) == 0 ? 1 : -1;
	while (result > 0)
		result = proc_sampler_read(sampler, -1, print_sample, NULL);
	if (result < 0)
		fprintf(stderr, "fold: %s\n", proc_errmsg());
	proc_sampler_destroy(sampler);
	return result < 0;
}
