/* SPDX-License-Identifier: BSD-2-Clause */
#include "unwind/cfi.h"

#include <dwarf.h>
#include <string.h>

#include "base/leb128.h"
#include "base/macros.h"

#define FORMAT_BITS 0x0f

static uint64_t read_number(const struct image *image, struct cursor *cursor, uint64_t encoding)
{
	switch (encoding & FORMAT_BITS) {
	case DW_EH_PE_absptr:
		return cursor_uint(cursor, image_word_size(image));
	case DW_EH_PE_uleb128:
		return cursor_uleb(cursor);
	case DW_EH_PE_sleb128:
		return cursor_sleb(cursor);
	case DW_EH_PE_udata2:
		return cursor_uint(cursor, 2);
	case DW_EH_PE_udata4:
		return cursor_uint(cursor, 4);
	case DW_EH_PE_sdata2:
		return (uint64_t)cursor_int(cursor, 2);
	case DW_EH_PE_sdata4:
		return (uint64_t)cursor_int(cursor, 4);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_uint(cursor, 8);
	default:
		cursor->failed = true;
		return 0;
	}
}

uint64_t cfi_read_pointer(const struct image *image, struct cursor *cursor, uint64_t vaddr,
			  uint64_t encoding)
{
	uint64_t relation = encoding & ~(uint64_t)FORMAT_BITS;
	if (relation != DW_EH_PE_absptr && relation != DW_EH_PE_pcrel)
		cursor->failed = true;
	uint64_t pointer = relation == DW_EH_PE_pcrel ? vaddr + cursor->position : 0;
	pointer += read_number(image, cursor, encoding);
	return image_word_size(image) == 4 ? (uint32_t)pointer : pointer;
}

bool cfi_parse_header(const struct section_data *header, struct cursor bytes,
		      struct cfi_header *parsed)
{
	uint64_t version = cursor_uint(&bytes, 1);
	uint64_t pointer_encoding = cursor_uint(&bytes, 1);
	uint64_t count_encoding = cursor_uint(&bytes, 1);
	uint64_t table_encoding = cursor_uint(&bytes, 1);
	*parsed = (struct cfi_header){
		.frames_vaddr =
			cfi_read_pointer(header->image, &bytes, header->vaddr, pointer_encoding),
	};
	if (bytes.failed || version != 1)
		return false;

	/* This is the only kind of table that linkers write, and that libgcc searches. */
	uint64_t rows = read_number(header->image, &bytes, count_encoding);
	if (!bytes.failed && table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
	    rows <= (header->size - bytes.position) / CFI_ROW_SIZE) {
		parsed->table_position = bytes.position;
		parsed->rows = rows;
	}
	return true;
}

bool cfi_parse_entry(const struct section_data *frames, uint64_t position, struct cursor bytes,
		     struct cfi_entry *entry)
{
	size_t offset_size;
	uint64_t length = cursor_initial_length(&bytes, &offset_size);
	uint64_t id_position = position + bytes.position;
	if (bytes.failed || length == 0 || !fits(id_position, length, frames->size))
		return false;
	bytes.size = MIN(bytes.size, bytes.position + length);

	bool is_eh_frame = frames->vaddr != 0;
	uint64_t id = cursor_uint(&bytes, is_eh_frame ? 4 : offset_size);
	uint64_t cie_id = is_eh_frame ? 0 : UINT64_MAX >> (64 - 8 * offset_size);
	*entry = (struct cfi_entry){
		.is_fde = id != cie_id,
		.position = position,
		.next_position = id_position + length,
		.cie_position = is_eh_frame ? id_position - id : id,
		.body = bytes,
	};
	return !bytes.failed;
}

/* Each letter of a CIE's augmentation string announces one item of its augmentation data. */
static bool parse_augmentation(const struct image *image, const char *letter, struct cursor data,
			       struct cfi_function *function)
{
	for (; *letter != '\0'; letter++) {
		if (*letter == 'R')
			function->address_encoding = cursor_uint(&data, 1);
		else if (*letter == 'S')
			function->is_signal_frame = true;
		else if (*letter == 'P') /* the personality routine */
			read_number(image, &data, cursor_uint(&data, 1));
		else if (*letter == 'L') /* the encoding of pointers to exception tables */
			function->has_exception_table = cursor_uint(&data, 1) != DW_EH_PE_omit;
		else if (*letter != 'B' && *letter != 'G')
			/* An unknown item has an unknown size, so later ones cannot be found. */
			return !data.failed && strpbrk(letter, "RS") == NULL;
	}
	return !data.failed;
}

/* An entry's instructions reach from the end of its fields to the next entry. */
static struct cfi_instructions instructions_after(const struct cfi_entry *entry,
						  const struct cursor *fields)
{
	uint64_t position = entry->position + fields->position;
	return (struct cfi_instructions){ position, entry->next_position - position };
}

/* `has_data` tells whether the CIE and its FDEs have augmentation data, with its size in front. */
static bool parse_cie(const struct image *image, const struct cfi_entry *cie,
		      struct cfi_function *function, bool *has_data)
{
	struct cursor fields = cie->body;
	uint64_t version = cursor_uint(&fields, 1);
	const char *letters = cursor_string(&fields);
	if (version >= 4)
		cursor_bytes(&fields, 2); /* the sizes of an address and a segment */
	function->code_alignment = cursor_uleb(&fields);
	function->data_alignment = cursor_sleb(&fields);
	function->return_register = version == 1 ? cursor_uint(&fields, 1) : cursor_uleb(&fields);

	*has_data = *letters == 'z';
	if (!*has_data && *letters != '\0' && strcmp(letters, "S") != 0)
		return false;
	uint64_t data_size = *has_data ? cursor_uleb(&fields) : 0;
	if (!parse_augmentation(image, letters + *has_data, fields, function))
		return false;
	cursor_bytes(&fields, data_size);
	function->of_cie = instructions_after(cie, &fields);
	return !fields.failed;
}

bool cfi_parse_function(const struct section_data *frames, const struct cfi_entry *fde,
			const struct cfi_entry *cie, struct cfi_function *function)
{
	bool has_data;
	*function = (struct cfi_function){ .address_encoding = DW_EH_PE_absptr };
	if (!fde->is_fde || cie->is_fde || !parse_cie(frames->image, cie, function, &has_data))
		return false;

	struct cursor fields = fde->body;
	function->start_vaddr = cfi_read_pointer(
		frames->image, &fields, frames->vaddr + fde->position, function->address_encoding);
	function->size = read_number(frames->image, &fields, function->address_encoding);
	if (has_data)
		cursor_bytes(&fields, cursor_uleb(&fields));
	function->of_fde = instructions_after(fde, &fields);
	return !fields.failed && fits(function->start_vaddr, function->size, UINT64_MAX);
}
