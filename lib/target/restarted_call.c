/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/restarted_call.h"

#include <linux/futex.h>
#include <poll.h>

#include "base/macros.h"

#define NANOSECONDS 1000000000
#define MAX_CLOCK   15

/* How many of a poll's descriptors are looked at. */
#define POLLED_SAMPLE 8

static bool is_timespec(const struct memory *memory, uint64_t addr)
{
	uint64_t words[2];
	return memory_read_words(memory, addr, words, 2) && words[1] < NANOSECONDS;
}

static bool fits_futex(const struct memory *memory, const uint64_t *args)
{
	uint32_t command = (uint32_t)args[1] & (uint32_t)FUTEX_CMD_MASK;
	uint32_t word;
	return (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
	       memory_read(memory, args[0], &word, sizeof(word)) && is_timespec(memory, args[3]);
}

/* The kernel has cleared each `revents`. A timeout of 0 would not have blocked. */
static bool fits_poll(const struct memory *memory, const uint64_t *args)
{
	struct pollfd fds[POLLED_SAMPLE];
	size_t count = MIN(args[1], ARRAY_LEN(fds));
	if (args[1] > MIB || (int32_t)args[2] == 0)
		return false;
	if (count == 0)
		return !is_timespec(memory, args[2]);
	if (!memory_read(memory, args[0], fds, count * sizeof(*fds)))
		return false;

	/* A futex command can pass for a large count, so ask more of a large array. */
	bool may_be_idle = count < ARRAY_LEN(fds);
	for (size_t i = 0; i < count; i++)
		if (fds[i].revents != 0 || (!may_be_idle && fds[i].fd >= 0 && fds[i].events == 0))
			return false;
	return true;
}

static bool fits_nanosleep(const struct memory *memory, const uint64_t *args)
{
	char byte;
	return is_timespec(memory, args[0]) &&
	       (args[1] == 0 || memory_read(memory, args[1], &byte, 1));
}

/* A sleep until an absolute time is started anew, and not resumed. */
static bool fits_clock_nanosleep(const struct memory *memory, const uint64_t *args)
{
	return args[0] <= MAX_CLOCK && (uint32_t)args[1] == 0 && is_timespec(memory, args[2]);
}

const char *restarted_call_name(const struct memory *memory, const uint64_t args[PROC_MAX_ARGS])
{
	static const struct {
		const char *name;
		bool (*fits)(const struct memory *memory, const uint64_t *args);
	} calls[] = {
		{ "futex", fits_futex },
		{ "poll", fits_poll },
		{ "nanosleep", fits_nanosleep },
		{ "clock_nanosleep", fits_clock_nanosleep },
	};

	const char *name = NULL;
	for (size_t i = 0; i < ARRAY_LEN(calls); i++) {
		if (!calls[i].fits(memory, args))
			continue;
		if (name != NULL)
			return NULL;
		name = calls[i].name;
	}
	return name;
}
