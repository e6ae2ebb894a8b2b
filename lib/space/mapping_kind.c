/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/mapping_kind.h"

#include "base/error.h"
#include "base/text.h"
#include "space/libc_variable.h"

void classifier_deinit(struct classifier *classifier)
{
	free(classifier->stacks.items);
}

static int compare_stacks(const void *a, const void *b)
{
	return COMPARE(((const struct thread_stack *)a)->addr,
		       ((const struct thread_stack *)b)->addr);
}

/* A thread whose stack cannot be told, as it runs or we may not look at it, is left out. */
static int find_stacks(struct classifier *self)
{
	struct target *target = space_target(self->view->space);
	ssize_t room = target_threads(target, NULL, 0);
	if (room <= 0)
		return (int)room;
	AUTO_FREE pid_t *tids = calloc((size_t)room, sizeof(*tids));
	ssize_t count = tids != NULL ? target_threads(target, tids, (size_t)room) : fail_memory();

	for (ssize_t i = 0; i < MIN(count, room); i++) {
		struct thread_stack stack = { .tid = tids[i] };
		int error = target_stack_addr(target, stack.tid, &stack.addr);
		if (error == 0)
			error = VECTOR_PUSH(&self->stacks, stack);
		if (error_is_shortage(error))
			return error;
	}
	VECTOR_SORT(&self->stacks, compare_stacks);
	return (int)MIN(count, 0);
}

/* glibc remembers where the heap ends. After a fork it has several mappings in a row. */
static int find_heap(struct classifier *self)
{
	uint64_t end;
	int error = libc_variable_read(self->view, "__curbrk", &end);
	if (error != 0)
		return error;

	const struct mappings *mappings = &self->view->layout->mappings;
	const struct mapping *mapping = mappings_at(mappings, end - 1);
	if (mapping == NULL || mapping->path[0] != '\0')
		return 0;
	while (mapping > mappings->items && mapping[-1].end == mapping->start &&
	       mapping[-1].path[0] == '\0')
		mapping--;
	self->heap = (struct addr_range){ mapping->start, end };
	return 0;
}

static int look_at_target(struct classifier *self)
{
	self->has_looked = true;
	int error = find_stacks(self);
	if (!error_is_shortage(error) && self->view->layout->mappings.lacks_details)
		error = find_heap(self);
	return error_is_shortage(error) ? error : 0;
}

static int classify_anonymous(struct classifier *self, const struct mapping *mapping,
			      struct proc_mapping *result)
{
	int error = self->has_looked ? 0 : look_at_target(self);
	size_t first = VECTOR_BOUNDARY(&self->stacks, stack, stack->addr <= mapping->start);
	size_t end = VECTOR_BOUNDARY(&self->stacks, stack, stack->addr <= mapping->end);
	if (mapping->start >= self->heap.start && mapping->start < self->heap.end) {
		result->kind = PROC_MAPPING_HEAP;
	} else if (first < end) {
		result->kind = PROC_MAPPING_STACK;
		result->tid = end - first == 1 ? self->stacks.items[first].tid : 0;
	}
	return error;
}

/* Even a core tells shared memory that has no file, by the names that the kernel gives it. */
static bool is_shared(const struct mappings *mappings, const struct mapping *mapping)
{
	if (!mappings->lacks_details)
		return !(mapping->flags & MA_COW);
	return strcmp(mapping->path, "/dev/zero" DELETED_SUFFIX) == 0 ||
	       (text_starts_with(mapping->path, "/SYSV") &&
		text_ends_with(mapping->path, DELETED_SUFFIX));
}

static enum proc_mapping_kind kind_by_name(const struct mappings *mappings,
					   const struct owned_mapping *found)
{
	const struct mapping *mapping = &found->mapping;
	const char *path = mapping->path;
	if (path[0] != '\0' && is_shared(mappings, mapping))
		return PROC_MAPPING_SHARED;
	if (mapping_is_vdso(mapping))
		return PROC_MAPPING_KERNEL;
	if (strcmp(path, "/anon_hugepage" DELETED_SUFFIX) == 0 && found->owner == NULL)
		return PROC_MAPPING_ANONYMOUS;
	if (found->owner != NULL)
		return PROC_MAPPING_FILE;
	if (mapping->inode != 0)
		return mappings->lacks_details ? PROC_MAPPING_FILE_OR_SHARED : PROC_MAPPING_FILE;
	if (strcmp(path, HEAP_PATH) == 0)
		return PROC_MAPPING_HEAP;
	if (strcmp(path, STACK_PATH) == 0)
		return PROC_MAPPING_STACK;

	/* A process can name its own memory, which gives "[anon:NAME]". */
	return path[0] == '[' && !text_starts_with(path, "[anon:") ? PROC_MAPPING_KERNEL
								   : PROC_MAPPING_ANONYMOUS;
}

int classify_mapping(struct classifier *classifier, const struct owned_mapping *found,
		     struct proc_mapping *result)
{
	result->kind = kind_by_name(&classifier->view->layout->mappings, found);
	result->tid =
		result->kind == PROC_MAPPING_STACK ? space_target(classifier->view->space)->pid : 0;
	if (result->kind != PROC_MAPPING_ANONYMOUS || !(found->mapping.flags & MA_WRITE))
		return 0;
	return classify_anonymous(classifier, &found->mapping, result);
}
