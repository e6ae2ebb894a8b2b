/* SPDX-License-Identifier: BSD-2-Clause */
/* Clocks, memory, and running a measurement apart from the others. */
#include <fcntl.h>
#include <malloc.h>
#include <sys/wait.h>
#include <time.h>

#include "bench/bench.h"

size_t round_count = ROUNDS;

double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double read_kibibytes(const char *path, const char *key)
{
	char text[4096] = "";
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ENSURE(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0, "%s: %m", path);
	close(fd);
	const char *line = strstr(text, key);
	ENSURE(line != NULL, "%s has no line for %s", path, key);
	return strtod(line + strlen(key), NULL);
}

/* smaps_rollup counts pages; the figure in `status` is an estimate. */
double private_memory(void)
{
	return read_kibibytes("/proc/self/smaps_rollup", "Anonymous:") * 1024;
}

/* getrusage() would count the program that ran here before the exec. */
double peak_memory(void)
{
	return read_kibibytes("/proc/self/status", "VmHWM:") * 1024;
}

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left;
	double b = *(const double *)right;
	return (a > b) - (a < b);
}

double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return values[count / 2];
}

/* Uses up the holes in our heap, where a child could grow unseen. malloc() takes its top last. */
static void fill_heap(void)
{
	static void *filling;
	for (size_t top = mallinfo2().keepcost; mallinfo2().keepcost == top;) {
		for (int i = 0; i < 64; i++) {
			void **block = malloc(sizeof(*block));
			ENSURE(block != NULL, "out of memory");
			*block = filling;
			filling = (void *)block;
		}
	}
	malloc_trim(0);
}

struct measurement measurement_start(void (*measure)(const void *arg, double *figures),
				     const void *arg, double *figures, size_t count)
{
	int results[2];
	ENSURE(pipe2(results, O_CLOEXEC) == 0, "pipe: %m");
	size_t size = count * sizeof(*figures);
	memset(figures, 0, size);

	fill_heap();
	pid_t child = fork();
	ENSURE(child >= 0, "fork: %m");
	if (child == 0) {
		measure(arg, figures);
		_exit(write(results[1], figures, size) != (ssize_t)size);
	}
	close(results[1]);
	return (struct measurement){ child, results[0], figures, size };
}

void measurement_finish(struct measurement measurement)
{
	ENSURE(read(measurement.fd, measurement.figures, measurement.size) ==
		       (ssize_t)measurement.size,
	       "a measurement failed");
	close(measurement.fd);
	waitpid(measurement.pid, NULL, 0);
}

void isolated(void (*measure)(const void *arg, double *figures), const void *arg, double *figures,
	      size_t count)
{
	measurement_finish(measurement_start(measure, arg, figures, count));
}

void in_turn(void (*measure)(const void *arg, double *figures), const void *args, size_t arg_size,
	     size_t arg_count, double *figures, size_t count)
{
	size_t total = arg_count * count;
	double(*rounds)[ROUNDS] = calloc(total, sizeof(*rounds));
	ENSURE(rounds != NULL, "out of memory");
	for (size_t round = 0; round < round_count; round++) {
		for (size_t i = 0; i < arg_count; i++)
			isolated(measure, (const char *)args + i * arg_size, figures + i * count,
				 count);
		for (size_t i = 0; i < total; i++)
			rounds[i][round] = figures[i];
	}
	for (size_t i = 0; i < total; i++)
		figures[i] = median(rounds[i], round_count);
	free(rounds);
}

struct proc_handle *open_read_only(pid_t pid, int flags)
{
	struct proc_handle *handle;
	ENSURE(proc_attach(pid, PATTACH_RDONLY | flags, &handle) == 0, "%s", proc_errmsg());
	return handle;
}

double time_command(const char *command)
{
	double start = now();
	sh("%s", command);
	return now() - start;
}

void measure_short_command(const void *arg, double *figures)
{
	const int runs = 5;
	const char *command = *(const char *const *)arg;
	figures[0] =
		time_command(format("for i in $(seq %d); do %s >/dev/null; done", runs, command)) /
		runs;
}

const char *frame_addrs(const char *command)
{
	return sh("%s | sed -n 's/^[# 0-9]* \\(0x[0-9a-f]\\{16\\}\\).*/\\1/p' | sort", command);
}
