/* SPDX-License-Identifier: BSD-2-Clause */
/* Many threads on one handle, and on one object through many handles. */
#include <pthread.h>
#include <stdatomic.h>

#include "fake_symtab.h"

#define THREADS	  6
#define FUNCTIONS 5000

struct crowd {
	struct scene scene;
	uint64_t canvas;
	uint64_t changing; /* alpha_hidden or bravo_hidden, at times */
	atomic_uint seeds;
	atomic_bool done;
	pthread_barrier_t start;
	pthread_t threads[THREADS];
};

static void crowd_prepare(struct crowd *crowd, int flags)
{
	proc_set_cache_limit(0);
	*crowd = (struct crowd){ .scene.puppet = plain_puppet() };
	crowd->canvas = canvas_load_many(&crowd->scene.puppet, "steady.so", FUNCTIONS);
	crowd->scene.handle = attach(crowd->scene.puppet.pid, flags);
}

static void crowd_start(struct crowd *crowd, void *(*work)(void *))
{
	pthread_barrier_init(&crowd->start, NULL, THREADS + 1);
	for (size_t i = 0; i < THREADS; i++)
		ATF_REQUIRE(pthread_create(&crowd->threads[i], NULL, work, crowd) == 0);
	pthread_barrier_wait(&crowd->start);
}

static void crowd_join(struct crowd *crowd)
{
	crowd->done = true;
	for (size_t i = 0; i < THREADS; i++)
		ATF_REQUIRE(pthread_join(crowd->threads[i], NULL) == 0);
	pthread_barrier_destroy(&crowd->start);
}

static void ask_about_steady(const struct crowd *crowd, struct proc_handle *handle,
			     uint64_t *random)
{
	size_t number = next_random(random) % FUNCTIONS;
	uint64_t addr = crowd->canvas + 2 * number;
	char expected[CANVAS_NAME_SIZE];
	char name[CANVAS_NAME_SIZE];
	GElf_Sym sym;
	REQUIRE_OK(proc_addr2sym(handle, addr + 1, name, sizeof(name), &sym));
	ATF_REQUIRE_STREQ(canvas_name(number, expected), name);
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
	struct crowd *crowd = arg;
	struct proc_handle *handle = crowd->scene.handle;
	uint64_t random = crowd->seeds++;
	pthread_barrier_wait(&crowd->start);
	do {
		ask_about_steady(crowd, handle, &random);
		REQUIRE_OK(proc_iter_objs(handle, touch_object, handle));
		struct proc_location location = location_of(handle, crowd->changing);
		if (location.name != NULL)
			ATF_REQUIRE_MSG(strncmp(location.name, location.object->name + 3, 5) == 0,
					"%s is not in %s", location.name, location.object->name);
		sched_yield();
	} while (!crowd->done);
	return NULL;
}

TEST(lookups_stay_right_during_refreshes)
{
	struct crowd crowd;
	crowd_prepare(&crowd, PATTACH_RDONLY);
	struct target *puppet = &crowd.scene.puppet;
	sample_build("alpha", "gcc");
	sample_build("bravo", "gcc");
	crowd.changing = sample_load(puppet, "alpha", NULL).hidden;

	crowd_start(&crowd, look_up_until_done);
	for (size_t i = 0; i < 100; i++) {
		target_ask_addr(puppet, "dlclose");
		struct sample sample = sample_load(puppet, i % 2 ? "alpha" : "bravo", NULL);
		proc_updatesyms(crowd.scene.handle);
		sample_require_all(crowd.scene.handle, sample);
	}
	crowd_join(&crowd);
	scene_end(&crowd.scene);
}

static void *look_up_briefly(void *arg)
{
	struct crowd *crowd = arg;
	uint64_t random = crowd->seeds++;
	pthread_barrier_wait(&crowd->start);
	for (size_t i = 0; i < 50; i++)
		ask_about_steady(crowd, crowd->scene.handle, &random);
	return NULL;
}

TEST(threads_may_race_to_build_a_lazy_index)
{
	struct crowd crowd;
	crowd_prepare(&crowd, LAZY);
	for (size_t i = 0; i < 20; i++) {
		crowd_start(&crowd, look_up_briefly);
		crowd_join(&crowd);
		proc_free(crowd.scene.handle);
		crowd.scene.handle = attach(crowd.scene.puppet.pid, LAZY);
	}
	scene_end(&crowd.scene);
}

static void *come_and_go(void *arg)
{
	struct crowd *crowd = arg;
	uint64_t random = crowd->seeds++;
	pthread_barrier_wait(&crowd->start);
	for (size_t i = 0; i < 20; i++) {
		struct proc_handle *handle = attach(
			crowd->scene.puppet.pid, next_random(&random) % 2 ? LAZY : PATTACH_RDONLY);
		ask_about_steady(crowd, handle, &random);
		proc_set_cache_limit(next_random(&random) % 2 ? 0 : 1 << 20);
		proc_free(handle);
	}
	return NULL;
}

TEST(handles_come_and_go_while_the_cache_is_emptied)
{
	struct crowd crowd;
	crowd_prepare(&crowd, LAZY);
	proc_free(crowd.scene.handle);
	crowd_start(&crowd, come_and_go);
	crowd_join(&crowd);
	target_stop(&crowd.scene.puppet);
}

static void *demangle_all(void *arg)
{
	struct crowd *crowd = arg;
	pthread_barrier_wait(&crowd->start);
	for (size_t i = 0; i < FUNCTIONS; i++) {
		char expected[32];
		snprintf(expected, sizeof(expected), "f%04zu(int)", i);
		ATF_REQUIRE_STREQ(expected,
				  location_of(crowd->scene.handle, crowd->canvas + i).demangled);
	}
	return NULL;
}

TEST(threads_may_race_to_demangle_one_name)
{
	static struct stroke strokes[FUNCTIONS];
	for (size_t i = 0; i < FUNCTIONS; i++)
		strokes[i] = (struct stroke){ format("_Z5f%04zui", i), GLOBAL(FUNC), i, 1 };
	struct crowd crowd = { .scene = scene_start(NULL) };
	crowd.canvas = canvas_load(&crowd.scene.puppet, "mangled.so", strokes, FUNCTIONS);
	crowd_start(&crowd, demangle_all);
	crowd_join(&crowd);
	scene_end(&crowd.scene);
}
