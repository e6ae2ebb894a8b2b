/* SPDX-License-Identifier: BSD-2-Clause */
/* The checks of other threads never hide a library that has been loaded. */
#include <pthread.h>
#include <stdatomic.h>

#include "environments/deployments.h"

struct crowd {
	struct proc_handle *handle;
	uint64_t addr;
	atomic_bool finished;
};

static void *keep_missing(void *arg)
{
	struct crowd *crowd = arg;
	while (!crowd->finished) {
		proc_addr2sym(crowd->handle, crowd->addr, NULL, 0, NULL);
		proc_addr2map(crowd->handle, 0x10000);
		proc_name2map(crowd->handle, "libalpha.so");
	}
	return NULL;
}

static void require_each_load_is_seen(void)
{
	sample_build("alpha", "gcc");
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	struct crowd crowd = { .addr = alpha.hidden, .handle = attach(puppet.pid, PATTACH_RDONLY) };
	pthread_t threads[2];
	for (size_t i = 0; i < COUNT(threads); i++)
		REQUIRE_OK(pthread_create(&threads[i], NULL, keep_missing, &crowd));

	for (unsigned round = 0; round < 40; round++) {
		target_ask_addr(&puppet, "dlclose");
		proc_updatesyms(crowd.handle);
		REQUIRE_NAME(crowd.handle, crowd.addr, "");
		target_ask_addr(&puppet, "dlopen ./libalpha.so");
		if (round % 2 == 0)
			REQUIRE_NAME(crowd.handle, crowd.addr, "alpha_hidden");
		else
			REQUIRE_HEX(crowd.addr,
				    addr_of(crowd.handle, "libalpha.so", "alpha_hidden"));
	}
	crowd.finished = true;
	for (size_t i = 0; i < COUNT(threads); i++)
		REQUIRE_OK(pthread_join(threads[i], NULL));
	finish(crowd.handle, &puppet);
}

TEST(library_resolves_while_other_threads_miss_it)
{
	require_each_load_is_seen();
}

TEST(library_resolves_while_other_threads_miss_it_before_linux_6_11)
{
	host_refuse_maps_query();
	require_each_load_is_seen();
}
