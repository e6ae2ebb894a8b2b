/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/copier.h"

#include <errno.h>
#include <sys/uio.h>

#include "arch/freestanding.h"
#include "base/macros.h"

struct raw_item *record_begin_item(struct raw_record *record, size_t source, uint64_t addr)
{
	struct raw_item *item = (struct raw_item *)(void *)((char *)record + record->size);
	*item = (struct raw_item){ .addr = addr, .source = (uint8_t)source };
	return item;
}

void record_end_item(struct raw_record *record, struct raw_item *item, size_t size,
		     enum proc_data_end end)
{
	item->size = (uint32_t)size;
	item->end = (uint8_t)end;
	record->size += (uint32_t)raw_item_span(size);
}

static uint64_t *slot_of_page(struct readable_pages *pages, uint64_t page)
{
	return pages != NULL ? &pages->numbers[page % ARRAY_LEN(pages->numbers)] : NULL;
}

/*
 * Reads what the program itself could. /proc/TID/mem ignores a page's protection.
 * process_vm_readv() does not, but alone it would wait for a page that the target serves by
 * userfaultfd.
 */
static size_t read_permitted(const struct thread_memory *memory, uint64_t addr, void *bytes,
			     size_t size)
{
	size_t got = memory->read(memory->arg, addr, bytes, size);
	uint64_t page = addr / MIN_PAGE_SIZE;
	uint64_t *known = slot_of_page(memory->readable, page);
	if (got == 0 ||
	    (known != NULL && *known == page && (addr + got - 1) / MIN_PAGE_SIZE == page))
		return got;

	struct iovec ours = { bytes, got };
	struct iovec theirs = { (void *)addr, got };
	long permitted = freestanding_syscall(SYS_process_vm_readv, memory->tid, (long)&ours, 1,
					      (long)&theirs, 1, 0);
	if (permitted > 0 && known != NULL)
		*known = page;
	return permitted >= 0 ? (size_t)permitted : permitted == -EFAULT ? 0 : got;
}

/* Where a copy goes, and how many bytes its value may still take. */
struct copier {
	struct raw_record *record;
	const struct thread_memory *memory;
	size_t source;
	size_t budget;
};

static size_t room_for(const struct copier *copier, size_t max)
{
	size_t used = copier->record->size;
	return MIN(MIN(max, copier->budget), MAX_BEFORE_STACK - MIN(used, MAX_BEFORE_STACK));
}

static void end_copy(struct copier *copier, struct raw_item *item, size_t size,
		     enum proc_data_end end)
{
	record_end_item(copier->record, item, size, end);
	copier->budget -= size;
}

static void copy_bytes(struct copier *copier, uint64_t addr, uint64_t size, size_t max)
{
	struct raw_item *item = record_begin_item(copier->record, copier->source, addr);
	size_t wanted = MIN(size, room_for(copier, max));
	size_t got = read_permitted(copier->memory, addr, item->bytes, wanted);
	end_copy(copier, item, got,
		 got < wanted ? PROC_DATA_UNREADABLE
		 : got < size ? PROC_DATA_CUT
			      : PROC_DATA_WHOLE);
}

/* One byte more than fits is read, as it may be the NUL. */
static void copy_string(struct copier *copier, uint64_t addr, size_t max)
{
	struct raw_item *item = record_begin_item(copier->record, copier->source, addr);
	size_t limit = room_for(copier, max);
	size_t length = 0;
	for (size_t piece = FIRST_PIECE; length <= limit; piece = MIN_PAGE_SIZE) {
		size_t wanted = MIN(piece, limit + 1 - length);
		size_t got =
			read_permitted(copier->memory, addr + length, item->bytes + length, wanted);
		size_t end = length + got;
		while (length < end && item->bytes[length] != '\0')
			length++;
		if (length < end || got < wanted) {
			end_copy(copier, item, length,
				 length < end ? PROC_DATA_WHOLE : PROC_DATA_UNREADABLE);
			return;
		}
	}
	end_copy(copier, item, limit, PROC_DATA_CUT);
}

static void end_list(struct copier *copier, uint64_t addr, enum proc_data_end end)
{
	struct raw_item *item = record_begin_item(copier->record, copier->source, addr);
	item->is_mark = true;
	record_end_item(copier->record, item, 0, end);
}

static bool read_word(const struct thread_memory *memory, uint64_t array, size_t index,
		      uint64_t *word)
{
	size_t size = memory->pointer_size;
	*word = 0;
	return read_permitted(memory, array + index * size, word, size) == size;
}

static void copy_strings(struct copier *copier, uint64_t array, size_t max)
{
	for (size_t i = 0;; i++) {
		uint64_t addr;
		bool readable = read_word(copier->memory, array, i, &addr);
		if (readable && addr == 0)
			return;
		if (!readable || i == PROC_MAX_COPY_LIST || room_for(copier, max) == 0) {
			end_list(copier, array, readable ? PROC_DATA_CUT : PROC_DATA_UNREADABLE);
			return;
		}
		copy_string(copier, addr, max);
	}
}

/* Only the first `total` bytes of the buffers count. */
static void copy_iovecs(struct copier *copier, uint64_t array, size_t count, uint64_t total,
			size_t max)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t addr;
		uint64_t size;
		bool readable = read_word(copier->memory, array, 2 * i, &addr) &&
				read_word(copier->memory, array, 2 * i + 1, &size);
		if (!readable || i == PROC_MAX_COPY_LIST || room_for(copier, max) == 0) {
			end_list(copier, array, readable ? PROC_DATA_CUT : PROC_DATA_UNREADABLE);
			return;
		}
		size = MIN(size, total);
		total -= size;
		copy_bytes(copier, addr, size, max);
	}
}

/* `total` is UINT64_MAX at the entry. */
static void copy_message(struct copier *copier, uint64_t addr, uint64_t total,
			 const struct proc_copy *copy)
{
	uint64_t words[MESSAGE_WORDS];
	size_t size = MESSAGE_WORDS * copier->memory->pointer_size;
	copy_bytes(copier, addr, size, size);
	if (copy->at_exit == PROC_COPY_AT_BOTH && total == UINT64_MAX)
		return;
	for (size_t i = 0; i < MESSAGE_WORDS; i++)
		if (!read_word(copier->memory, addr, i, &words[i]))
			return;
	copy_bytes(copier, words[MESSAGE_NAME],
		   words[MESSAGE_NAME] != 0 ? (uint32_t)words[MESSAGE_NAME_SIZE] : 0,
		   PROC_MAX_COPY_ANCILLARY);
	copy_bytes(copier, words[MESSAGE_CONTROL],
		   words[MESSAGE_CONTROL] != 0 ? words[MESSAGE_CONTROL_SIZE] : 0,
		   PROC_MAX_COPY_ANCILLARY);
	copy_iovecs(copier, words[MESSAGE_IOV], words[MESSAGE_IOV_COUNT], total, copy->max);
}

void record_copy_argument(struct raw_record *record, const struct thread_memory *memory,
			  const struct proc_copy *copy, const uint64_t args[PROC_MAX_ARGS],
			  size_t index, uint64_t result)
{
	uint64_t addr = args[index];
	if (addr == 0 ||
	    (copy->if_bits != 0 && (copy->if_bits >> args[copy->if_arg] % 64 & 1) == 0))
		return;

	struct copier *copier = &(struct copier){ record, memory, index, PROC_MAX_COPY };
	uint64_t count = (uint32_t)args[copy->count_arg];
	switch (copy->kind) {
	case PROC_COPY_STRING:
		copy_string(copier, addr, copy->max);
		break;
	case PROC_COPY_FIXED:
		copy_bytes(copier, addr, copy->max, copy->max);
		break;
	case PROC_COPY_COUNTED:
		copy_bytes(copier, addr, count * copy->unit, copy->max);
		break;
	case PROC_COPY_RESULT:
		copy_bytes(copier, addr, result * copy->unit, copy->max);
		break;
	case PROC_COPY_STRINGS:
		copy_strings(copier, addr, copy->max);
		break;
	case PROC_COPY_IOVEC:
		copy_iovecs(copier, addr, count, result, copy->max);
		break;
	case PROC_COPY_MSGHDR:
		copy_message(copier, addr, result, copy);
		break;
	default:
		break;
	}
}

void record_copy_string(struct raw_record *record, const struct thread_memory *memory, size_t index,
			size_t max)
{
	copy_string(&(struct copier){ record, memory, index, PROC_MAX_COPY }, record->values[index],
		    max);
}
