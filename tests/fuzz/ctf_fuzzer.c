/* SPDX-License-Identifier: BSD-2-Clause */
/* A .ctf section. What our check lets through, libctf must open, and close with no leak. */
#include <ctf-api.h>

#include "ctf/ctf_types.h"
#include "fuzz/fuzz.h"

static const char names[] = "\0one\0two";
static const Elf64_Sym symbols[] = {
	{ 0 },
	{ .st_name = 1, .st_info = STT_OBJECT, .st_shndx = 1 },
	{ .st_name = 5, .st_info = STT_FUNC, .st_shndx = 1 },
};

static void read_prototypes(const struct ctf_checked_dict *dict, size_t word_size)
{
	CLEANUP(ctf_types_deinit) struct ctf_types types;
	REQUIRE(ctf_types_init(&types, dict, word_size) == 0);
	struct prototype prototype;
	for (uint64_t id = 0; id <= types.offsets.count + 1; id++)
		if (ctf_types_prototype(&types, id, &prototype))
			fuzz_prototype(&prototype);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ctf_checked_dict types;
	if (SOUND(ctf_validate_section(data, size, names, sizeof(names), &types)) < 0)
		return 0;

	read_prototypes(&types, size % 2 == 0 ? 8 : 4);

	const ctf_sect_t section = { ".ctf", types.bytes, types.size, 1 };
	const ctf_sect_t dynsym = { ".dynsym", symbols, sizeof(symbols), sizeof(*symbols) };
	const ctf_sect_t dynstr = { ".dynstr", names, sizeof(names), 1 };
	int error;
	ctf_dict_t *dict = ctf_bufopen(&section, &dynsym, &dynstr, &error);
	REQUIRE(dict != NULL);
	ctf_dict_close(dict);
	free(types.bytes);
	return 0;
}
