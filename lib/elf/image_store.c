/* SPDX-License-Identifier: BSD-2-Clause */
/* Creates and frees images. Each file has one image, for as long as anything references it. */
#include <endian.h>
#include <string.h>

#include "base/error.h"
#include "base/fork.h"
#include "base/text.h"
#include "elf/headers.h"

static struct registry images; /* under the global lock */

AT_LOAD void prepare_for_forks(void)
{
	static struct fork_table table = { .bytes = &images, .size = sizeof(images) };
	fork_discard_if_locked(&table);
}

static struct registry_key key_of(const struct stat *status)
{
	uint64_t changed =
		(uint64_t)status->st_ctim.tv_sec * 1000000000 + (uint64_t)status->st_ctim.tv_nsec;
	return (struct registry_key){ { status->st_dev, status->st_ino, (uint64_t)status->st_size,
					changed } };
}

static struct registry_key unique_key(const struct image *image)
{
	return (struct registry_key){ { 0, 0, 0, (uintptr_t)image } };
}

static void destroy(struct image *image)
{
	headers_free(image);
	pinned_file_deinit(&image->pinned);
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

/* Returns `image`, or the one that another thread has made with the same key meanwhile. */
static struct image *insert(struct image *image)
{
	SCOPED_GLOBAL_LOCK();
	struct image *earlier = registry_find(&images, &image->link.key);
	if (earlier == NULL)
		registry_add(&images, &image->link);
	return hold(earlier != NULL ? earlier : image);
}

/* Whether two images with one key are equal. A buffer's key is a hash, which may collide. */
static bool is_same(const struct image *a, const struct image *b)
{
	return a == b || a->pinned.mapping != NULL ||
	       pinned_file_has_same_bytes(&a->pinned, &b->pinned);
}

/* Returns `image`, or an equal one. After a hash collision, `image` gets a unique key. */
static struct image *share(struct image *image)
{
	struct image *shared = insert(image);
	if (is_same(shared, image))
		return shared;

	image_release(shared);
	image->link.key = unique_key(image);
	return insert(image);
}

static int create(const struct image *draft, int fd, struct image **result)
{
	struct image *image = malloc(sizeof(*image));
	if (image == NULL) {
		struct pinned_file pinned = draft->pinned;
		pinned_file_deinit(&pinned);
		return fail_memory();
	}
	memcpy(image, draft, sizeof(*image));

	int error = headers_read(image, fd);
	*result = error == 0 ? share(image) : NULL;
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
	int error = pinned_file_init(&draft.pinned, fd, &status, path);
	return error < 0 ? error : create(&draft, fd, image);
}

int image_adopt(struct pinned_file *pinned, bool from_memory, struct image **image)
{
	struct image draft = { .link.key = { { 0, from_memory, pinned->size,
					       pinned_file_hash(pinned) } },
			       .pinned = *pinned,
			       .from_memory = from_memory };
	*pinned = (struct pinned_file){ 0 };

	AUTO_IMAGE struct image *earlier = find(&draft.link.key);
	if (earlier == NULL || !is_same(earlier, &draft))
		return create(&draft, -1, image);
	pinned_file_deinit(&draft.pinned);
	*image = TAKE(earlier);
	return 0;
}

int image_from_segments(const GElf_Phdr *segments, size_t count, const char *build_id,
			struct image **result)
{
	AUTO_FREE struct image *image = calloc(1, sizeof(*image));
	int error = image != NULL ? VECTOR_RESERVE(&image->segments, count) : fail_memory();
	if (error != 0)
		return error;

	memcpy(image->segments.items, segments, count * sizeof(*segments));
	image->segments.count = count;
	text_copy(image->build_id, sizeof(image->build_id), build_id);
	image->header.e_ident[EI_CLASS] = sizeof(long) == 8 ? ELFCLASS64 : ELFCLASS32;
	image->header.e_ident[EI_DATA] = BYTE_ORDER == BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB;
	image->from_memory = true;
	image->link.key = unique_key(image);
	*result = insert(TAKE(image));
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
