/* SPDX-License-Identifier: BSD-2-Clause */
/* The life of images: one for each file, for as long as anything holds it. */
#include <search.h>
#include <string.h>

#include "base/error.h"
#include "object/headers.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *images; /* a tree of keys, each the first member of its image */

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct image_key));
}

static struct image_key key_of(const struct stat *status)
{
	return (struct image_key){
		.device = status->st_dev,
		.inode = status->st_ino,
		.size = (uint64_t)status->st_size,
		.stamp = (uint64_t)status->st_ctim.tv_sec * 1000000000 +
			 (uint64_t)status->st_ctim.tv_nsec,
	};
}

static void destroy(struct image *image)
{
	headers_free(image);
	pin_deinit(&image->pin);
	free(image);
}

static struct image *hold_node(struct image *const *node)
{
	if (node == NULL)
		return NULL;
	(*node)->refs++;
	return *node;
}

static struct image *find(const struct image_key *key)
{
	SCOPED_LOCK(&lock);
	return hold_node(tfind(key, &images, compare_keys));
}

/* Returns `image`, or the one that another thread has made of the same file meanwhile. */
static struct image *insert(struct image *image)
{
	SCOPED_LOCK(&lock);
	return hold_node(tsearch(image, &images, compare_keys));
}

static int create(const struct image *draft, int fd, struct image **result)
{
	struct image *image = malloc(sizeof(*image));
	if (image == NULL) {
		struct pin pin = draft->pin;
		pin_deinit(&pin);
		return fail_memory();
	}
	memcpy(image, draft, sizeof(*image));

	int error = headers_read(image, fd);
	*result = error == 0 ? insert(image) : NULL;
	if (*result != image)
		destroy(image);
	return error == 0 && *result == NULL ? fail_memory() : error;
}

struct image *image_find(const struct stat *status)
{
	struct image_key key = key_of(status);
	return find(&key);
}

int image_open(int fd, const char *path, struct image **image)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return fail_errno("cannot examine %s", path);

	*image = image_find(&status);
	if (*image != NULL)
		return 0;

	struct image draft = { .key = key_of(&status) };
	int error = pin_init_file(&draft.pin, fd, &status, path);
	return error < 0 ? error : create(&draft, fd, image);
}

int image_adopt(struct pin *pin, const struct image_key *key, bool from_memory,
		struct image **image)
{
	struct image draft = { .key = *key, .pin = *pin, .from_memory = from_memory };
	*pin = (struct pin){ 0 };

	*image = find(key);
	if (*image == NULL)
		return create(&draft, -1, image);
	pin_deinit(&draft.pin);
	return 0;
}

struct image *image_hold(struct image *image)
{
	SCOPED_LOCK(&lock);
	return image != NULL ? hold_node(&image) : NULL;
}

static bool drop(struct image *image)
{
	SCOPED_LOCK(&lock);
	if (--image->refs > 0)
		return false;
	tdelete(image, &images, compare_keys);
	return true;
}

void image_release(struct image *image)
{
	if (image != NULL && drop(image))
		destroy(image);
}
