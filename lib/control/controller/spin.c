/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/controller/spin.h"

#include "base/macros.h"
#include "control/controller/system.h"

#define SPIN_NS	  100000
#define MAX_SKIPS 64

/* A yield that takes this long has given the processor to other work, for a whole time slice. */
#define BUSY_NS	   500000
#define BUSY_SKIPS 2048

bool spin_for(struct spin *spin, bool (*has_come)(void *arg), void *arg)
{
	if (spin->skips > 0) {
		spin->skips--;
		return false;
	}

	uint64_t start = clock_ns();
	uint64_t spent = 0;
	bool came;
	while (!(came = has_come(arg)) && spent < SPIN_NS) {
		SYS(sched_yield);
		spent = clock_ns() - start;
	}
	spin->backoff = came ? 0 : MIN(2 * spin->backoff + 1, MAX_SKIPS);
	spin->skips = spent >= BUSY_NS ? BUSY_SKIPS : spin->backoff;
	return came;
}
