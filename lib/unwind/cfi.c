/* SPDX-License-Identifier: BSD-2-Clause */
#include "unwind/cfi.h"

#include <dwarf.h>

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

/* `vaddr` is that of the cursor's first byte. */
static uint64_t read_pointer(const struct image *image, struct cursor *cursor, uint64_t vaddr,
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
			read_pointer(header->image, &bytes, header->vaddr, pointer_encoding),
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

/* What a CIE says about the layout of its FDEs. */
struct fde_format {
	uint64_t address_encoding; /* or DW_EH_PE_omit */
	bool has_data;		   /* a block of augmentation data precedes the rules */
	struct cursor initial_rules;
};

/* Moves from a CIE's augmentation string to what follows its fixed fields. */
static void skip_fields(struct cursor *cie, uint64_t version)
{
	if (version >= 4)
		cursor_bytes(cie, 2); /* the sizes of an address and a segment */
	cursor_uleb(cie);	      /* the code alignment */
	cursor_sleb(cie);	      /* the data alignment */
	if (version == 1)	      /* the return address's column */
		cursor_bytes(cie, 1);
	else
		cursor_uleb(cie);
}

static uint64_t address_encoding(const struct image *image, const char *letter, struct cursor data)
{
	for (; *letter != '\0' && *letter != 'R'; letter++) {
		if (*letter == 'P')
			read_number(image, &data, cursor_uint(&data, 1));
		else if (*letter == 'L')
			cursor_bytes(&data, 1);
		else if (*letter != 'S' && *letter != 'B' && *letter != 'G')
			return DW_EH_PE_omit;
	}
	uint64_t encoding = *letter == 'R' ? cursor_uint(&data, 1) : DW_EH_PE_absptr;
	return data.failed ? DW_EH_PE_omit : encoding;
}

static struct fde_format read_format(const struct image *image, struct cursor cie)
{
	uint64_t version = cursor_uint(&cie, 1);
	const char *letters = cursor_string(&cie);
	skip_fields(&cie, version);

	struct fde_format format = { .has_data = *letters == 'z' };
	uint64_t data_size = format.has_data ? cursor_uleb(&cie) : 0;
	format.address_encoding = address_encoding(image, letters + format.has_data, cie);
	cursor_bytes(&cie, data_size);

	/* Without a size, there is no telling where the data of other letters ends. */
	cie.failed |= !format.has_data && letters[*letters == 'S'] != '\0';
	format.initial_rules = cie;
	return format;
}

bool cfi_parse_extent(const struct section_data *frames, const struct cfi_entry *fde,
		      const struct cfi_entry *cie, uint64_t *start_vaddr, uint64_t *size)
{
	if (!fde->is_fde || cie->is_fde)
		return false;
	uint64_t encoding = read_format(frames->image, cie->body).address_encoding;
	struct cursor body = fde->body;
	*start_vaddr = read_pointer(frames->image, &body, frames->vaddr + fde->position, encoding);
	*size = read_number(frames->image, &body, encoding);
	return !body.failed && fits(*start_vaddr, *size, UINT64_MAX);
}

bool cfi_parse_rules(const struct section_data *frames, const struct cfi_entry *fde,
		     const struct cfi_entry *cie, struct cursor *initial, struct cursor *rules)
{
	struct fde_format format = read_format(frames->image, cie->body);
	*initial = format.initial_rules;
	*rules = fde->body;
	read_number(frames->image, rules, format.address_encoding); /* the start */
	read_number(frames->image, rules, format.address_encoding); /* the size */
	if (format.has_data)
		cursor_bytes(rules, cursor_uleb(rules));
	return fde->is_fde && !cie->is_fde && !initial->failed && !rules->failed;
}
