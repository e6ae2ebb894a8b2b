/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/kernel/btf.h"

#include <string.h>

#include "base/error.h"

/* No real structure comes near these. */
#define MAX_SIZE	 (1 << 24)
#define MAX_DEPTH	 16
#define MAX_MEMBERS_SEEN 65536

/* Newer kernels use more bits for these two than older headers know of. */
static unsigned kind_of(const struct btf_type *type)
{
	return type->info >> 24 & 0x7f;
}

static size_t length_of(const struct btf_type *type)
{
	return type->info & 0xffffff;
}

/* Returns how many bytes follow a type, or SIZE_MAX if its kind is unknown. */
static size_t tail_size(const struct btf_type *type)
{
	static const struct {
		uint8_t fixed;
		uint8_t each;
	} tails[] = {
		[BTF_KIND_INT] = { sizeof(uint32_t), 0 },
		[BTF_KIND_ARRAY] = { sizeof(struct btf_array), 0 },
		[BTF_KIND_STRUCT] = { 0, sizeof(struct btf_member) },
		[BTF_KIND_UNION] = { 0, sizeof(struct btf_member) },
		[BTF_KIND_ENUM] = { 0, sizeof(struct btf_enum) },
		[BTF_KIND_FUNC_PROTO] = { 0, sizeof(struct btf_param) },
		[BTF_KIND_VAR] = { sizeof(struct btf_var), 0 },
		[BTF_KIND_DATASEC] = { 0, sizeof(struct btf_var_secinfo) },
		[BTF_KIND_DECL_TAG] = { sizeof(struct btf_decl_tag), 0 },
		[BTF_KIND_ENUM64] = { 0, sizeof(struct btf_enum64) },
	};
	unsigned kind = kind_of(type);
	return kind < ARRAY_LEN(tails) ? tails[kind].fixed + tails[kind].each * length_of(type)
				       : SIZE_MAX;
}

static int list_types(struct btf *btf, const char *bytes, size_t size)
{
	int error = 0;
	for (size_t at = 0; error == 0 && fits(at, sizeof(struct btf_type), size);) {
		const struct btf_type *type = (const void *)(bytes + at);
		at += sizeof(*type);
		if (!fits(at, tail_size(type), size))
			break;
		at += tail_size(type);
		error = VECTOR_PUSH(&btf->types, type);
	}
	return error;
}

int btf_init(struct btf *btf, const void *bytes, size_t size)
{
	*btf = (struct btf){ 0 };
	const struct btf_header *header = bytes;
	if (size < sizeof(*header) || header->magic != BTF_MAGIC || header->hdr_len > size)
		return fail(ENOEXEC, "the kernel's BTF has no header");

	const char *body = (const char *)bytes + header->hdr_len;
	size -= header->hdr_len;
	if (!fits(header->type_off, header->type_len, size) ||
	    (header->hdr_len + header->type_off) % sizeof(uint32_t) != 0 ||
	    !fits(header->str_off, header->str_len, size) || header->str_len == 0 ||
	    body[(size_t)header->str_off + header->str_len - 1] != '\0')
		return fail(ENOEXEC, "the kernel's BTF is damaged");
	btf->strings = body + header->str_off;
	btf->strings_size = header->str_len;
	return list_types(btf, body + header->type_off, header->type_len);
}

void btf_deinit(struct btf *btf)
{
	free(btf->types.items);
}

static const char *string_at(const struct btf *btf, uint32_t offset)
{
	return offset < btf->strings_size ? btf->strings + offset : "";
}

int btf_find(const struct btf *btf, unsigned kind, const char *name)
{
	for (size_t i = 0; i < btf->types.count; i++) {
		const struct btf_type *type = btf->types.items[i];
		if (kind_of(type) == kind && strcmp(string_at(btf, type->name_off), name) == 0)
			return (int)i + 1;
	}
	return -ENOENT;
}

/* Returns NULL unless the type is a structure or a union. */
static const struct btf_type *record_type(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = id - 1 < btf->types.count ? btf->types.items[id - 1] : NULL;
	return type != NULL && (kind_of(type) == BTF_KIND_STRUCT || kind_of(type) == BTF_KIND_UNION)
		       ? type
		       : NULL;
}

int btf_size_of(const struct btf *btf, int id)
{
	const struct btf_type *type = record_type(btf, (uint32_t)id);
	return type != NULL && type->size < MAX_SIZE ? (int)type->size : -ENOENT;
}

struct member_search {
	const struct btf *btf;
	size_t members_left;
};

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static int find_member(struct member_search *search, uint32_t id, const char *path, unsigned depth)
{
	const struct btf_type *type = record_type(search->btf, id);
	if (type == NULL || depth == MAX_DEPTH)
		return -ENOENT;

	size_t length = strcspn(path, ".");
	const struct btf_member *members = (const void *)(type + 1);
	for (size_t i = 0; i < length_of(type) && search->members_left > 0; i++) {
		search->members_left--;
		const char *name = string_at(search->btf, members[i].name_off);
		int inner = -ENOENT;
		if (name[0] == '\0')
			inner = find_member(search, members[i].type, path, depth + 1);
		else if (strcmp(name, path) == 0)
			inner = 0;
		else if (strncmp(name, path, length) == 0 && name[length] == '\0')
			inner = find_member(search, members[i].type, path + length + 1, depth + 1);
		if (inner >= 0)
			return inner + (int)BTF_MEMBER_BIT_OFFSET(members[i].offset) / 8;
	}
	return -ENOENT;
}

int btf_offset_of(const struct btf *btf, int id, const char *path)
{
	return find_member(&(struct member_search){ btf, MAX_MEMBERS_SEEN }, (uint32_t)id, path, 0);
}
