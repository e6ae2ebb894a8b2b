/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The cache of objects, shared by all handles in the host and keyed by their images. An object with
 * no references is idle: it stays for the next handle, until newer idle objects push it over the
 * limits. The global lock guards everything here.
 */
#include "base/error.h"
#include "base/fork.h"
#include "object/debug_info.h"
#include "object/internal.h"

#define DEFAULT_LIMIT (256 * MIB)

/* An idle object also costs the host a few mappings, and keeps deleted files on the disk. */
#define MAX_IDLE 256

static struct {
	struct registry objects;
	struct object_file *newest_idle;
	struct object_file *oldest_idle;
	size_t idle_count;
	size_t idle_memory;
} cache;

static size_t limit = DEFAULT_LIMIT;

/* If a fork empties the cache, inherited handles keep their objects, and new ones make others. */
AT_LOAD void prepare_for_forks(void)
{
	static struct fork_table table = { .bytes = &cache, .size = sizeof(cache) };
	fork_discard_if_locked(&table);
}

static void add_idle(struct object_file *object)
{
	object->idle_memory = object_memory(object);
	object->newer = NULL;
	object->older = cache.newest_idle;
	*(object->older != NULL ? &object->older->newer : &cache.oldest_idle) = object;
	cache.newest_idle = object;
	cache.idle_count++;
	cache.idle_memory += object->idle_memory;
}

static void remove_idle(struct object_file *object)
{
	*(object->newer != NULL ? &object->newer->older : &cache.newest_idle) = object->older;
	*(object->older != NULL ? &object->older->newer : &cache.oldest_idle) = object->newer;
	cache.idle_count--;
	cache.idle_memory -= object->idle_memory;
}

static struct object_file *hold(struct object_file *object)
{
	if (object != NULL && object->refs++ == 0)
		remove_idle(object);
	return object;
}

static struct object_file *find(const struct registry_key *key)
{
	SCOPED_GLOBAL_LOCK();
	return hold(registry_find(&cache.objects, key));
}

/* Returns `object`, or the one that another thread has made of the same files meanwhile. */
static struct object_file *insert(struct object_file *object)
{
	SCOPED_GLOBAL_LOCK();
	struct object_file *earlier = registry_find(&cache.objects, &object->link.key);
	if (earlier != NULL)
		return hold(earlier);

	registry_add(&cache.objects, &object->link);
	object->is_cached = true;
	object->refs = 1;
	return object;
}

/* The caller holds a reference, so the object is not idle. */
static void uncache(struct object_file *object)
{
	SCOPED_GLOBAL_LOCK();
	if (object->is_cached)
		registry_remove(&cache.objects, &object->link);
	object->is_cached = false;
}

static struct object_file *take_surplus(void)
{
	SCOPED_GLOBAL_LOCK();
	if (cache.idle_memory <= limit && cache.idle_count <= MAX_IDLE)
		return NULL;

	/* Evict the oldest, unless the newest exceeds the limit by itself. */
	struct object_file *object = cache.newest_idle;
	if (object->idle_memory <= limit)
		object = cache.oldest_idle;
	remove_idle(object);
	registry_remove(&cache.objects, &object->link);
	return object;
}

static void trim(void)
{
	for (struct object_file *object; (object = take_surplus()) != NULL;)
		object_destroy(object);
}

int object_get(struct image *image, struct image *debug, struct object_file **result)
{
	/*
	 * The key has the lock epoch, since a fork may have left the parent's objects half built.
	 */
	struct registry_key key = { { (uintptr_t)image, (uintptr_t)debug, lock_epoch() } };
	*result = find(&key);

	/* The key does not tell of a change to dwz's common file, which is found later. */
	if (*result != NULL && object_common_file_has_changed(*result)) {
		uncache(*result);
		object_release(TAKE(*result));
	}
	if (*result != NULL)
		return 0;

	struct object_file *object;
	int error =
		object_create(&(struct provider_input){ .image = image, .debug = debug }, &object);
	if (error < 0)
		return error;

	object->link.key = key;
	*result = insert(object);
	if (*result != object)
		object_destroy(object);
	return 0;
}

int object_from_perf_map(const char *text, size_t size, struct object_file **result)
{
	AUTO_OBJECT struct object_file *object = NULL;
	int error =
		object_create(&(struct provider_input){ .text = text, .text_size = size }, &object);
	if (error < 0)
		return error;

	object->refs = 1;
	error = object_index(object);
	if (error == 0)
		*result = TAKE(object);
	return error;
}

int object_from_kallsyms(const struct provider_input *input, struct object_file **object)
{
	int error = object_create(input, object);
	if (error == 0)
		(*object)->refs = 1;
	return error;
}

struct object_file *object_hold(struct object_file *object)
{
	SCOPED_GLOBAL_LOCK();
	return hold(object);
}

/* Returns whether the object is now for the caller to destroy. */
static bool drop(struct object_file *object)
{
	SCOPED_GLOBAL_LOCK();
	if (--object->refs > 0)
		return false;
	if (!object->is_cached)
		return true;
	add_idle(object);
	return false;
}

void object_release(struct object_file *object)
{
	if (object == NULL)
		return;
	if (drop(object))
		object_destroy(object);
	trim();
}

static size_t swap_limit(size_t bytes)
{
	SCOPED_GLOBAL_LOCK();
	size_t old = limit;
	limit = bytes;
	return old;
}

size_t object_set_cache_limit(size_t bytes)
{
	size_t old = swap_limit(bytes);
	trim();
	return old;
}
