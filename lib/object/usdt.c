/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/usdt.h"

#include <string.h>

#include "base/error.h"
#include "base/log.h"

#define NOTE_OWNER "stapsdt"

enum {
	NOTE_TYPE = 3,
	NOTE_ALIGNMENT = 4 /* in both classes */
};

struct usdt {
	char *bytes;
	size_t size;
	VECTOR(struct usdt_note) notes;
};

/*
 * Tools that move a linked file, such as prelink, do not update its notes. Each note records the
 * old address of .stapsdt.base, so the difference from its real address corrects the others.
 */
static bool read_probe(struct cursor *cursor, size_t word_size, uint64_t base_vaddr,
		       struct usdt_note *note)
{
	uint64_t vaddr = cursor_uint(cursor, word_size);
	uint64_t noted_base_vaddr = cursor_uint(cursor, word_size);
	uint64_t semaphore_vaddr = cursor_uint(cursor, word_size);
	uint64_t shift =
		base_vaddr != 0 && noted_base_vaddr != 0 ? base_vaddr - noted_base_vaddr : 0;

	note->provider = cursor_string(cursor);
	note->name = cursor_string(cursor);
	note->args = cursor_left(cursor) > 0 ? cursor_string(cursor) : "";
	note->vaddr = vaddr + shift;
	note->semaphore_vaddr = semaphore_vaddr != 0 ? semaphore_vaddr + shift : 0;
	return !cursor->failed && vaddr != 0; /* at 0, the linker discarded its code */
}

static const void *padded_bytes(struct cursor *cursor, uint64_t size)
{
	const void *bytes = cursor_bytes(cursor, size);
	if (bytes != NULL)
		cursor_seek(cursor, MIN(align_up(cursor->position, NOTE_ALIGNMENT), cursor->size));
	return bytes;
}

bool usdt_next_note(struct cursor *section, size_t word_size, uint64_t base_vaddr,
		    struct usdt_note *note)
{
	while (cursor_left(section) > 0) {
		uint64_t owner_size = cursor_uint(section, 4);
		uint64_t size = cursor_uint(section, 4);
		uint64_t type = cursor_uint(section, 4);
		const void *owner = padded_bytes(section, owner_size);
		struct cursor body = { .bytes = padded_bytes(section, size),
				       .size = size,
				       .big_endian = section->big_endian };
		if (!section->failed && type == NOTE_TYPE && owner_size == sizeof(NOTE_OWNER) &&
		    memcmp(owner, NOTE_OWNER, sizeof(NOTE_OWNER)) == 0 &&
		    read_probe(&body, word_size, base_vaddr, note))
			return true;
	}
	return false;
}

static int read_notes(struct usdt *usdt, struct object_file *object, const struct image *holder)
{
	const GElf_Shdr *section =
		holder != NULL ? image_section_named(holder, ".note.stapsdt") : NULL;
	if (section == NULL)
		return 0;
	int error = pinned_file_read_new(&holder->pinned, section->sh_offset, section->sh_size,
					 &usdt->bytes);
	if (error < 0)
		return error;
	usdt->size = section->sh_size;

	const GElf_Shdr *base = image_section_named(object_image(object), ".stapsdt.base");
	struct cursor cursor = image_cursor(holder, usdt->bytes, usdt->size);
	struct usdt_note note;
	while (error == 0 && usdt_next_note(&cursor, image_word_size(holder),
					    base != NULL ? base->sh_addr : 0, &note))
		error = VECTOR_PUSH(&usdt->notes, note);
	return error;
}

static void destroy(void *data)
{
	struct usdt *usdt = data;
	free(usdt->notes.items);
	free(usdt->bytes);
	free(usdt);
}

static int create(struct object_file *object, void **data)
{
	struct usdt *usdt = calloc(1, sizeof(*usdt));
	if (usdt == NULL)
		return fail_memory();

	int error = read_notes(usdt, object, object_image(object));
	if (error == 0 && usdt->bytes == NULL)
		error = read_notes(usdt, object, object_debug_image(object));
	if (error_ends_search(error)) {
		destroy(usdt);
		return error;
	}
	if (error < 0)
		log_line("skipping USDT notes: %s", error_message());
	*data = usdt;
	return 0;
}

static size_t memory(const void *data)
{
	const struct usdt *usdt = data;
	return usdt->size + usdt->notes.capacity * sizeof(struct usdt_note);
}

static const struct lazy_part part = { create, destroy, memory };

int usdt_notes(struct object_file *object, const struct usdt_note **notes, size_t *count)
{
	void *data;
	int error = object_lazy_part(object, &part, &data);
	if (error < 0)
		return error;
	const struct usdt *usdt = data;
	*notes = usdt->notes.items;
	*count = usdt->notes.count;
	return 0;
}
