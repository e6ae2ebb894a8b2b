/* SPDX-License-Identifier: BSD-2-Clause */
/* MiniDebugInfo: an xz-compressed ELF file in .gnu_debugdata, with the functions .dynsym lacks. */
#include <lzma.h>
#include <string.h>

#include "base/error.h"
#include "symbols/providers/provider.h"

#define MAX_DECOMPRESSED (256 * MIB)
#define MAX_DECODER	 (128 * MIB) /* xz -9 needs 65 MiB */
#define STEP		 (64 * KIB)

static int fail_xz(lzma_ret status)
{
	if (status == LZMA_MEM_ERROR)
		return fail_memory();
	if (status == LZMA_MEMLIMIT_ERROR)
		return fail(EFBIG, "its xz data needs more than %zu MiB to decode",
			    MAX_DECODER / MIB);
	return fail(ENOEXEC, "its xz data is damaged");
}

/*
 * Decodes into `to`, which has room for `*size` bytes. With `to` NULL it only measures the output.
 * Measuring first means that no size in the data is trusted, and a decompression bomb costs no
 * memory.
 */
static int decode(const uint8_t *from, size_t from_size, uint8_t *to, size_t *size)
{
	AUTO_FREE uint8_t *scratch = malloc(STEP);
	if (scratch == NULL)
		return fail_memory();

	CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_DECODER, 0);
	stream.next_in = from;
	stream.avail_in = from_size;
	while (status == LZMA_OK && stream.total_out <= MAX_DECOMPRESSED) {
		stream.next_out = to != NULL ? to + stream.total_out : scratch;
		stream.avail_out = to != NULL ? *size - stream.total_out : STEP;
		status = lzma_code(&stream, LZMA_FINISH);
	}
	if (stream.total_out > MAX_DECOMPRESSED)
		return fail(EFBIG, "its xz data expands beyond the limit of %zu MiB",
			    MAX_DECOMPRESSED / MIB);

	*size = stream.total_out;
	return status == LZMA_STREAM_END ? 0 : fail_xz(status);
}

static int unpack(const struct image *outer, const GElf_Shdr *section, struct image **inner)
{
	if (section->sh_size > MAX_DECOMPRESSED)
		return fail(EFBIG, "its xz data is larger than %zu MiB", MAX_DECOMPRESSED / MIB);

	AUTO_FREE uint8_t *packed = NULL;
	CLEANUP(pinned_file_deinit) struct pinned_file pinned = { 0 };
	size_t size = 0;
	int error =
		pinned_file_read_new(&outer->pinned, section->sh_offset, section->sh_size, &packed);
	if (error == 0)
		error = decode(packed, section->sh_size, NULL, &size);
	if (error == 0)
		error = pinned_file_init_buffer(&pinned, size);
	if (error == 0)
		error = decode(packed, section->sh_size, pinned.buffer.bytes, &size);
	if (error < 0)
		return error;

	return image_adopt(&pinned, false, inner);
}

static int open_table(const struct provider_input *input, struct table *table)
{
	if (input->image == NULL || input->has_full_table)
		return -ENOENT;
	const GElf_Shdr *section = image_section_named(input->image, ".gnu_debugdata");
	if (section == NULL)
		return -ENOENT;

	AUTO_IMAGE struct image *inner = NULL;
	int error = unpack(input->image, section, &inner);
	if (error < 0)
		return error;
	if (inner->build_id[0] != '\0' && input->image->build_id[0] != '\0' &&
	    strcmp(inner->build_id, input->image->build_id) != 0)
		return fail(ENOEXEC, "it is from another build");

	const GElf_Shdr *symtab = image_section_of_type(inner, SHT_SYMTAB);
	table->kind = TABLE_EXTRA;
	return symtab != NULL ? table_use_section(table, inner, symtab) : -ENOENT;
}

const struct provider provider_minidebuginfo = { "minidebuginfo", open_table };
