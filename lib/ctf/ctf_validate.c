/* SPDX-License-Identifier: BSD-2-Clause */
#include "ctf/ctf_validate.h"

#ifdef WITH_CTF

#include <ctf.h>
#include <string.h>

#include "base/cursor.h"
#include "base/deflated.h"
#include "base/error.h"

#define SHARED_MEMBER ".ctf"

/*
 * libctf hashes a name once for each type that uses it, so many types with one long name would take
 * quadratic time. The names of all types may add up to this multiple of the data's size.
 */
#define MAX_NAME_REUSE 16

/* The tables of a dictionary, in their order */
enum table {
	LABELS,
	OBJECTS,
	FUNCTIONS,
	OBJECT_NAMES,
	FUNCTION_NAMES,
	VARIABLES,
	TYPES,
	STRINGS,
	TABLE_COUNT
};

struct header {
	bool big_endian;
	uint64_t flags;
	uint64_t starts[TABLE_COUNT + 1]; /* from the header's end; the last is where all end */
};

static uint64_t table_size(const struct header *header, enum table table)
{
	return header->starts[table + 1] - header->starts[table];
}

/* Narrows an archive to the member that the others share. A bare dictionary stays as it is. */
static int find_shared(struct cursor *section)
{
	struct cursor index = *section;
	if (cursor_uint(&index, 8) != CTFA_MAGIC)
		return 0;

	cursor_uint(&index, 8); /* the data model, which the ELF class tells too */
	uint64_t count = cursor_uint(&index, 8);
	uint64_t names = cursor_uint(&index, 8);
	uint64_t members = cursor_uint(&index, 8);
	for (uint64_t i = 0; i < count && !index.failed; i++) {
		struct cursor name = *section;
		struct cursor member = *section;
		cursor_seek(&name, names + cursor_uint(&index, 8));
		cursor_seek(&member, members + cursor_uint(&index, 8));
		const void *text = cursor_bytes(&name, sizeof(SHARED_MEMBER));
		if (text == NULL || memcmp(text, SHARED_MEMBER, sizeof(SHARED_MEMBER)) != 0)
			continue;

		/* A member starts with its size, which counts that word too. */
		uint64_t size = cursor_uint(&member, 8) - 8;
		*section = (struct cursor){ .bytes = cursor_bytes(&member, size), .size = size };
		return member.failed ? fail(ENOEXEC, "its archive is cut short") : 0;
	}
	return fail(ENOEXEC, "its archive has no shared types");
}

/* A table of symbols' types may have a parallel table of names, which must be the same size. */
static bool names_match(const struct header *header, enum table names, enum table symbols)
{
	return table_size(header, names) == 0 ||
	       table_size(header, names) == table_size(header, symbols);
}

static bool tables_are_sound(const struct header *header)
{
	for (enum table table = 0; table < STRINGS; table++) {
		if (header->starts[table] % 4 != 0 ||
		    header->starts[table] > header->starts[table + 1])
			return false;
	}
	/* libctf does not byte-swap the labels' offset. No tool makes it other than 0. */
	return header->starts[LABELS] == 0 && table_size(header, STRINGS) > 0 &&
	       header->starts[TABLE_COUNT] <= UINT32_MAX &&
	       names_match(header, OBJECT_NAMES, OBJECTS) &&
	       names_match(header, FUNCTION_NAMES, FUNCTIONS);
}

static int read_header(struct cursor *dict, struct header *header)
{
	struct cursor first = *dict;
	header->big_endian = cursor_uint(&first, 1) == CTF_MAGIC >> 8;
	dict->big_endian = header->big_endian;
	uint64_t magic = cursor_uint(dict, 2);
	uint64_t version = cursor_uint(dict, 1);
	header->flags = cursor_uint(dict, 1);
	cursor_uint(dict, 4); /* the parent's label */
	uint64_t parent = cursor_uint(dict, 4);
	cursor_uint(dict, 4); /* the source file's name */
	for (enum table table = 0; table < TABLE_COUNT; table++)
		header->starts[table] = cursor_uint(dict, 4);
	header->starts[TABLE_COUNT] = header->starts[STRINGS] + cursor_uint(dict, 4);

	if (magic != CTF_MAGIC || version != CTF_VERSION_3 || header->flags > CTF_F_MAX)
		return fail(ENOEXEC, "it is not in format 3 of GNU CTF");
	if (dict->failed || !tables_are_sound(header))
		return fail(ENOEXEC, "its header is damaged");
	if (parent != 0)
		return fail(ENOEXEC, "its types depend on another dictionary");
	return 0;
}

static struct type_slots slots_of(ctf_header_t *dict, const struct header *header,
				  enum table symbols, enum table names)
{
	if (table_size(header, names) > 0)
		return (struct type_slots){ 0 };
	return (struct type_slots){ .items = (uint32_t *)(dict + 1) +
					     header->starts[symbols] / sizeof(uint32_t),
				    .count = table_size(header, symbols) / sizeof(uint32_t) };
}

/* Copies and decompresses the dictionary. The cursor `dict` is just past the header. */
static int unpack(struct cursor dict, const struct header *header, struct ctf_checked_dict *checked)
{
	bool is_packed = header->flags & CTF_F_COMPRESS;
	size_t size = header->starts[TABLE_COUNT];
	size_t stored_size = cursor_left(&dict);
	if (is_packed ? !deflated_can_hold(stored_size, size) : size > stored_size)
		return fail(ENOEXEC, "it is cut short");

	/* Pad the copy: libctf reads a full ctf_type_t even where the last type is shorter. */
	AUTO_FREE ctf_header_t *copy = calloc(1, sizeof(*copy) + size + sizeof(ctf_type_t));
	if (copy == NULL)
		return fail_memory();
	memcpy(copy, dict.bytes, sizeof(*copy) + (is_packed ? 0 : size));
	copy->cth_flags &= (unsigned char)~CTF_F_COMPRESS;

	const void *stored = cursor_bytes(&dict, stored_size);
	int error = is_packed ? deflated_unpack(stored, stored_size, copy + 1, size) : 0;
	if (error < 0)
		return error;
	checked->objects = slots_of(copy, header, OBJECTS, OBJECT_NAMES);
	checked->functions = slots_of(copy, header, FUNCTIONS, FUNCTION_NAMES);
	checked->size = sizeof(*copy) + size;
	checked->bytes = TAKE(copy);
	return 0;
}

/* Skips what follows a type's size. Returns whether the type is valid. */
static bool skip_data(struct cursor *types, unsigned kind, uint64_t count, uint64_t size)
{
	switch (kind) {
	case CTF_K_INTEGER:
	case CTF_K_FLOAT:
		return cursor_bytes(types, sizeof(uint32_t)) != NULL;
	case CTF_K_ARRAY:
		return cursor_bytes(types, sizeof(ctf_array_t)) != NULL;
	case CTF_K_SLICE:
		return cursor_bytes(types, sizeof(ctf_slice_t)) != NULL;
	case CTF_K_FUNCTION:
		return cursor_bytes(types, align_up(count, 2) * sizeof(uint32_t)) != NULL;
	case CTF_K_ENUM:
		return cursor_bytes(types, count * sizeof(ctf_enum_t)) != NULL;
	case CTF_K_STRUCT:
	case CTF_K_UNION:
		count *= size < CTF_LSTRUCT_THRESH ? sizeof(ctf_member_t) : sizeof(ctf_lmember_t);
		return cursor_bytes(types, count) != NULL;
	case CTF_K_FORWARD:
		return size <= CTF_K_MAX && !types->failed;
	case CTF_K_UNKNOWN:
	case CTF_K_POINTER:
	case CTF_K_TYPEDEF:
	case CTF_K_VOLATILE:
	case CTF_K_CONST:
	case CTF_K_RESTRICT:
		return !types->failed;
	default:
		return false;
	}
}

bool ctf_take_record(struct cursor *types, struct ctf_record *record)
{
	record->name = cursor_uint(types, 4);
	uint64_t info = cursor_uint(types, 4);
	record->kind = CTF_V2_INFO_KIND(info);
	record->count = CTF_V2_INFO_VLEN(info);
	record->size = cursor_uint(types, 4);
	if (record->size == CTF_LSIZE_SENT) {
		record->size = cursor_uint(types, 4) << 32;
		record->size |= cursor_uint(types, 4);
		/* Outside these bounds, libctf's passes disagree about the size of a member. */
		if (record->size < CTF_LSTRUCT_THRESH || record->size > INT64_MAX)
			return false;
	}
	record->data = *types;
	return skip_data(types, record->kind, record->count, record->size);
}

static struct cursor table_cursor(const struct ctf_checked_dict *checked,
				  const struct header *header, enum table table)
{
	const unsigned char *tables = (const unsigned char *)checked->bytes + sizeof(ctf_header_t);
	return (struct cursor){ .bytes = tables + header->starts[table],
				.size = table_size(header, table),
				.big_endian = header->big_endian };
}

static void find_tables(struct ctf_checked_dict *checked, const struct header *header,
			struct cursor dynstr)
{
	checked->types = table_cursor(checked, header, TYPES);
	checked->function_types = table_cursor(checked, header, FUNCTIONS);
	checked->function_names = table_cursor(checked, header, FUNCTION_NAMES);
	checked->strings = table_cursor(checked, header, STRINGS);

	/* Without CTF_F_DYNSTR, external names are offsets in .strtab, not in .dynstr. */
	if (header->flags & CTF_F_DYNSTR)
		checked->dynstr = dynstr;
}

static int check_types(const struct ctf_checked_dict *checked)
{
	const struct cursor strings = checked->strings;
	const struct cursor dynstr = checked->dynstr;
	if (strings.bytes[strings.size - 1] != '\0')
		return fail(ENOEXEC, "its last name has no end");

	size_t name_bytes = 0;
	struct cursor types = checked->types;
	for (size_t id = 1; cursor_left(&types) > 0; id++) {
		struct ctf_record type;
		bool is_valid = ctf_take_record(&types, &type);
		uint64_t name = type.name;
		const struct cursor *names =
			CTF_NAME_STID(name) == CTF_STRTAB_0 ? &strings : &dynstr;
		if (names->size == 0)
			return fail(ENOEXEC, "its names are in a string table that the file lacks");
		if (CTF_NAME_OFFSET(name) >= names->size || !is_valid)
			return fail(ENOEXEC, "its type %zu is damaged", id);

		name_bytes += strlen((const char *)names->bytes + CTF_NAME_OFFSET(name));
		if (name_bytes / MAX_NAME_REUSE > checked->size + dynstr.size)
			return fail(ENOEXEC, "too many of its types share a long name");
	}
	return 0;
}

int ctf_validate_section(const void *section, size_t size, const char *dynstr, size_t dynstr_size,
			 struct ctf_checked_dict *checked)
{
	struct cursor dict = { .bytes = section, .size = size };
	struct header header;
	struct ctf_checked_dict copy = { 0 };
	int error = find_shared(&dict);
	if (error == 0)
		error = read_header(&dict, &header);
	if (error == 0)
		error = unpack(dict, &header, &copy);
	if (error == 0) {
		find_tables(&copy, &header, cursor_native(dynstr, dynstr_size));
		error = check_types(&copy);
	}
	if (error < 0)
		free(copy.bytes);
	else
		*checked = copy;
	return error;
}

#endif
