/* SPDX-License-Identifier: BSD-2-Clause */
/* The life of images: one for each file, for as long as anything holds it. */
#include <string.h>

#include "base/error.h"
#include "base/fork.h"
#include "object/headers.h"

static struct registry images; /* under the global lock */

static struct registry_key key_of(const struct stat *status)
{
	uint64_t changed =
		(uint64_t)status->st_ctim.tv_sec * 1000000000 + (uint64_t)status->st_ctim.tv_nsec;
	return (struct registry_key){ { status->st_dev, status->st_ino, (uint64_t)status->st_size,
					changed } };
}

static void destroy(struct image *image)
{
	headers_free(image);
	pin_deinit(&image->pin);
	free(image);
}

static struct image *hold(struct image *image)
{
	if (image != NULL)
		image->refs++;
	return image;
}

static struct image *find(const struct registry_key *key)
{
	SCOPED_GLOBAL_LOCK();
	return hold(registry_find(&images, key));
}

/* Returns `image`, or the one that another thread has made of the same file meanwhile. */
static struct image *insert(struct image *image)
{
	SCOPED_GLOBAL_LOCK();
	struct image *earlier = registry_find(&images, &image->link.key);
	if (earlier == NULL)
		registry_add(&images, &image->link);
	return hold(earlier != NULL ? earlier : image);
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
	return error;
}

struct image *image_find(const struct stat *status)
{
	struct registry_key key = key_of(status);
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

	struct image draft = { .link.key = key_of(&status) };
	int error = pin_init_file(&draft.pin, fd, &status, path);
	return error < 0 ? error : create(&draft, fd, image);
}

int image_adopt(struct pin *pin, uint64_t hash, bool from_memory, struct image **image)
{
	struct image draft = { .link.key = { { 0, 0, pin->size, hash } },
			       .pin = *pin,
			       .from_memory = from_memory };
	*pin = (struct pin){ 0 };

	*image = find(&draft.link.key);
	if (*image == NULL)
		return create(&draft, -1, image);
	pin_deinit(&draft.pin);
	return 0;
}

struct image *image_hold(struct image *image)
{
	SCOPED_GLOBAL_LOCK();
	return hold(image);
}

static bool drop(struct image *image)
{
	SCOPED_GLOBAL_LOCK();
	if (--image->refs > 0)
		return false;
	registry_remove(&images, &image->link);
	return true;
}

void image_release(struct image *image)
{
	if (image != NULL && drop(image))
		destroy(image);
}
