/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/pages.h"

#include <sys/mman.h>

#include "base/error.h"

/* Below this, the heap is quicker and does not use up the host's quota of mappings. */
#define SMALL_BLOCK (64 * KIB)
#define HUGE_PAGE   (2 * MIB)

/* The small pages of this size take longer to allocate and free than one huge page. */
#define WORTH_A_HUGE_PAGE (HUGE_PAGE / 4)

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

static char *map_anonymous(size_t size)
{
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	return bytes != MAP_FAILED ? bytes : NULL;
}

/* Only aligned ranges can become huge pages, and older kernels do not align a mapping. */
static char *map_huge(size_t size, size_t dense_size)
{
	char *loose = map_anonymous(size + HUGE_PAGE);
	if (loose == NULL)
		return NULL;

	size_t lead = align_up((uintptr_t)loose, HUGE_PAGE) - (uintptr_t)loose;
	if (lead > 0)
		munmap(loose, lead);
	munmap(loose + lead + size, HUGE_PAGE - lead);
	madvise(loose + lead, dense_size, MADV_HUGEPAGE);
	if (dense_size < size)
		madvise(loose + lead + dense_size, size - dense_size, MADV_NOHUGEPAGE);
	return loose + lead;
}

static char *map_for(size_t size, size_t dense_size)
{
	if (dense_size >= HUGE_PAGE)
		return map_huge(size, align_up(dense_size, (size_t)getpagesize()));

	char *bytes = map_anonymous(size);
	if (bytes != NULL && size >= HUGE_PAGE)
		madvise(bytes, size, MADV_NOHUGEPAGE);
	return bytes;
}

/*
 * Faults in the end of a dense range, which fills no huge page. One call costs less than a fault
 * for each page. Before Linux 5.14 it fails, which is harmless.
 */
static void populate_tail(char *bytes, size_t size)
{
	madvise(bytes + align_down(size, HUGE_PAGE),
		align_down(size % HUGE_PAGE, (size_t)getpagesize()), MADV_POPULATE_WRITE);
}

int pages_init_partly_dense(struct pages *pages, size_t size, size_t dense_size)
{
	*pages = (struct pages){ 0 };
	if (size > SIZE_MAX / 2)
		return fail_memory();

	if (size >= SMALL_BLOCK)
		size = align_up(size, (size_t)getpagesize());
	pages->bytes = size < SMALL_BLOCK ? calloc(1, MAX(size, 1)) : map_for(size, dense_size);
	if (pages->bytes == NULL)
		return fail_memory();
	pages->size = size;
	if (dense_size >= SMALL_BLOCK)
		populate_tail(pages->bytes, dense_size);
	return 0;
}

int pages_init(struct pages *pages, size_t size, enum pages_use use)
{
	if (use == PAGES_BRIEF && size >= WORTH_A_HUGE_PAGE)
		size = MAX(size, align_up(size, HUGE_PAGE));
	return pages_init_partly_dense(pages, size, use != PAGES_SPARSE ? size : 0);
}

void pages_deinit(struct pages *pages)
{
	if (pages->size < SMALL_BLOCK)
		free(pages->bytes);
	else
		munmap(pages->bytes, pages->size);
	*pages = (struct pages){ 0 };
}

void pages_shrink(struct pages *pages, size_t size)
{
	size_t kept = align_up(MAX(size, SMALL_BLOCK), (size_t)getpagesize());
	if (kept < pages->size && munmap((char *)pages->bytes + kept, pages->size - kept) == 0)
		pages->size = kept;
}
