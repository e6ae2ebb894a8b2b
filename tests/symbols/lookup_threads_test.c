/* SPDX-License-Identifier: BSD-2-Clause */
/* Many threads on one handle, and on one object through many handles. */
#include <pthread.h>
#include <stdatomic.h>

#include "fake_symtab.h"

#define THREADS	  6
#define FUNCTIONS 5000

struct workers {
	struct scene scene;
	uint64_t code_addr;
	uint64_t changing; /* alpha_hidden or bravo_hidden, at times */
	atomic_uint seeds;
	atomic_bool done;
	pthread_barrier_t start;
	pthread_t threads[THREADS];
};

static void workers_prepare(struct workers *workers, int flags)
{
	proc_set_cache_limit(0);
	*workers = (struct workers){ .scene.puppet = plain_puppet() };
	workers->code_addr = fake_symtab_load_many(&workers->scene.puppet, "steady.so", FUNCTIONS);
	workers->scene.handle = attach(workers->scene.puppet.pid, flags);
}

static void workers_start(struct workers *workers, void *(*work)(void *))
{
	pthread_barrier_init(&workers->start, NULL, THREADS + 1);
	for (size_t i = 0; i < THREADS; i++)
		ATF_REQUIRE(pthread_create(&workers->threads[i], NULL, work, workers) == 0);
	pthread_barrier_wait(&workers->start);
}

static void workers_join(struct workers *workers)
{
	workers->done = true;
	for (size_t i = 0; i < THREADS; i++)
		ATF_REQUIRE(pthread_join(workers->threads[i], NULL) == 0);
	pthread_barrier_destroy(&workers->start);
}

static void ask_about_steady(const struct workers *workers, struct proc_handle *handle,
			     uint64_t *random)
{
	size_t number = next_random(random) % FUNCTIONS;
	uint64_t addr = workers->code_addr + 2 * number;
	char expected[FAKE_NAME_SIZE];
	char name[FAKE_NAME_SIZE];
	GElf_Sym sym;
	REQUIRE_OK(proc_addr2sym(handle, addr + 1, name, sizeof(name), &sym));
	ATF_REQUIRE_STREQ(fake_symtab_name(number, expected), name);
	REQUIRE_HEX(addr, addr_of(handle, "steady.so", name));
	const prmap_t *map = proc_addr2map(handle, addr);
	ATF_REQUIRE(map != NULL);
	REQUIRE_CONTAINS(map->pr_mapname, "/steady.so");
}

static int touch_symbol(void *arg, const GElf_Sym *sym, const char *name)
{
	(void)arg, (void)sym;
	REQUIRE_CONTAINS(name, "_exported");
	return 0;
}

static int touch_object(void *handle, const prmap_t *map, const char *name)
{
	REQUIRE_CONTAINS(map->pr_mapname, name);
	/* It may have gone since the walk began, so this may fail. */
	if (strcmp(name, "libalpha.so") == 0)
		proc_iter_symbyaddr(handle, name, PR_DYNSYM, BIND_ANY | TYPE_FUNC, touch_symbol,
				    NULL);
	return 0;
}

static void *look_up_until_done(void *arg)
{
	struct workers *workers = arg;
	struct proc_handle *handle = workers->scene.handle;
	uint64_t random = workers->seeds++;
	pthread_barrier_wait(&workers->start);
	do {
		ask_about_steady(workers, handle, &random);
		REQUIRE_OK(proc_iter_objs(handle, touch_object, handle));
		struct proc_location location = location_of(handle, workers->changing);
		if (location.name != NULL)
			ATF_REQUIRE_MSG(strncmp(location.name, location.object->name + 3, 5) == 0,
					"%s is not in %s", location.name, location.object->name);
		sched_yield();
	} while (!workers->done);
	return NULL;
}

TEST(lookups_stay_right_during_refreshes)
{
	struct workers workers;
	workers_prepare(&workers, PATTACH_RDONLY);
	struct target *puppet = &workers.scene.puppet;
	sample_build("alpha", "gcc");
	sample_build("bravo", "gcc");
	workers.changing = sample_load(puppet, "alpha", NULL).hidden;

	workers_start(&workers, look_up_until_done);
	for (size_t i = 0; i < 100; i++) {
		target_ask_addr(puppet, "dlclose");
		struct sample sample = sample_load(puppet, i % 2 ? "alpha" : "bravo", NULL);
		proc_updatesyms(workers.scene.handle);
		sample_require_all(workers.scene.handle, sample);
	}
	workers_join(&workers);
	scene_end(&workers.scene);
}

static void *look_up_briefly(void *arg)
{
	struct workers *workers = arg;
	uint64_t random = workers->seeds++;
	pthread_barrier_wait(&workers->start);
	for (size_t i = 0; i < 50; i++)
		ask_about_steady(workers, workers->scene.handle, &random);
	return NULL;
}

TEST(threads_may_race_to_build_a_lazy_index)
{
	struct workers workers;
	workers_prepare(&workers, LAZY);
	for (size_t i = 0; i < 20; i++) {
		workers_start(&workers, look_up_briefly);
		workers_join(&workers);
		proc_free(workers.scene.handle);
		workers.scene.handle = attach(workers.scene.puppet.pid, LAZY);
	}
	scene_end(&workers.scene);
}

static void *come_and_go(void *arg)
{
	struct workers *workers = arg;
	uint64_t random = workers->seeds++;
	pthread_barrier_wait(&workers->start);
	for (size_t i = 0; i < 20; i++) {
		struct proc_handle *handle =
			attach(workers->scene.puppet.pid,
			       next_random(&random) % 2 ? LAZY : PATTACH_RDONLY);
		ask_about_steady(workers, handle, &random);
		proc_set_cache_limit(next_random(&random) % 2 ? 0 : 1 << 20);
		proc_free(handle);
	}
	return NULL;
}

TEST(handles_come_and_go_while_the_cache_is_emptied)
{
	struct workers workers;
	workers_prepare(&workers, LAZY);
	proc_free(workers.scene.handle);
	workers_start(&workers, come_and_go);
	workers_join(&workers);
	target_stop(&workers.scene.puppet);
}

static void *demangle_all(void *arg)
{
	struct workers *workers = arg;
	pthread_barrier_wait(&workers->start);
	for (size_t i = 0; i < FUNCTIONS; i++) {
		char expected[32];
		snprintf(expected, sizeof(expected), "f%04zu(int)", i);
		ATF_REQUIRE_STREQ(
			expected,
			location_of(workers->scene.handle, workers->code_addr + i).demangled);
	}
	return NULL;
}

TEST(threads_may_race_to_demangle_one_name)
{
	static struct fake_symbol fakes[FUNCTIONS];
	for (size_t i = 0; i < FUNCTIONS; i++)
		fakes[i] = (struct fake_symbol){ format("_Z5f%04zui", i), GLOBAL(FUNC), i, 1 };
	struct workers workers = { .scene = scene_start(NULL) };
	workers.code_addr = fake_symtab_load(&workers.scene.puppet, "mangled.so", fakes, FUNCTIONS);
	workers_start(&workers, demangle_all);
	workers_join(&workers);
	scene_end(&workers.scene);
}
