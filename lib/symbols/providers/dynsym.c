/* SPDX-License-Identifier: BSD-2-Clause */
/* The dynamic symbols: by their section, or else as the loader finds them, through PT_DYNAMIC. */
#include "base/error.h"
#include "base/log.h"
#include "symbols/providers/provider.h"

#define HASH_WORD sizeof(uint32_t)

/* Reads up to `count` 32-bit words into a heap block, which the caller frees through `words`. */
static int read_words(const struct image *image, uint64_t vaddr, uint64_t count, void *words,
		      struct cursor *cursor)
{
	const GElf_Phdr *segment = image_segment_at(image, vaddr);
	if (segment == NULL || count > MAX_ROWS)
		return fail(ENOEXEC, "its symbol hash table is damaged");

	uint64_t skip = vaddr - segment->p_vaddr;
	uint64_t size = MIN(count * HASH_WORD, segment->p_filesz - skip);
	int error = pinned_file_read_new(&image->pinned, segment->p_offset + skip, size, words);
	if (error < 0)
		return error;
	*cursor = image_cursor(image, *(void **)words, size);
	return 0;
}

/* A chain ends at a word with its lowest bit set. Adds the chain's length to `*count`. */
static int follow_chain(const struct image *image, uint64_t vaddr, uint64_t *count)
{
	for (;;) {
		AUTO_FREE void *words = NULL;
		struct cursor cursor;
		int error = read_words(image, vaddr, 1024, &words, &cursor);
		if (error < 0)
			return error;
		if (cursor.size < HASH_WORD || *count > MAX_ROWS)
			return fail(ENOEXEC, "a chain in its symbol hash table has no end");

		while (cursor_left(&cursor) >= HASH_WORD) {
			++*count;
			if (cursor_uint(&cursor, HASH_WORD) & 1)
				return 0;
		}
		vaddr += cursor.position;
	}
}

/* DT_GNU_HASH does not state the count, but its last chain ends at the last symbol. */
static int count_by_gnu_hash(const struct image *image, uint64_t vaddr, uint64_t *count)
{
	AUTO_FREE void *header = NULL;
	struct cursor cursor;
	int error = read_words(image, vaddr, 4, &header, &cursor);
	if (error < 0)
		return error;

	uint64_t bucket_count = cursor_uint(&cursor, HASH_WORD);
	uint64_t first_hashed = cursor_uint(&cursor, HASH_WORD);
	uint64_t filter_size = cursor_uint(&cursor, HASH_WORD) * image_word_size(image);
	uint64_t buckets_vaddr = vaddr + 4 * HASH_WORD + filter_size;

	AUTO_FREE void *buckets = NULL;
	error = read_words(image, buckets_vaddr, bucket_count, &buckets, &cursor);
	if (error < 0)
		return error;

	uint64_t last_chain = 0;
	while (cursor_left(&cursor) >= HASH_WORD) {
		uint64_t chain = cursor_uint(&cursor, HASH_WORD);
		last_chain = MAX(last_chain, chain);
	}
	*count = MAX(last_chain, first_hashed);
	if (last_chain == 0 || last_chain < first_hashed)
		return 0;

	uint64_t skipped = bucket_count + last_chain - first_hashed;
	return follow_chain(image, buckets_vaddr + skipped * HASH_WORD, count);
}

/* DT_HASH starts with the numbers of buckets and of symbols. */
static int count_by_sysv_hash(const struct image *image, uint64_t vaddr, uint64_t *count)
{
	AUTO_FREE void *header = NULL;
	struct cursor cursor;
	int error = read_words(image, vaddr, 4, &header, &cursor);
	if (error < 0)
		return error;
	uint64_t bucket_count = cursor_uint(&cursor, HASH_WORD);
	*count = cursor_uint(&cursor, HASH_WORD);

	/* Neither is ever 0. For s390x and Alpha, some linkers write entries of 64 bits. */
	if ((bucket_count == 0 || *count == 0) && image_word_size(image) == 8)
		*count = cursor_uint(&cursor, 2 * HASH_WORD);
	return 0;
}

static int count_symbols(const struct image *image, uint64_t *count)
{
	uint64_t vaddr = image_dynamic(image, DT_GNU_HASH);
	return vaddr != 0 ? count_by_gnu_hash(image, vaddr, count)
			  : count_by_sysv_hash(image, image_dynamic(image, DT_HASH), count);
}

static int use_dynamic_segment(struct table *table, struct image *image)
{
	uint64_t rows;
	uint64_t strings;
	if (!image_vaddr_to_offset(image, image_dynamic(image, DT_SYMTAB), &rows) ||
	    !image_vaddr_to_offset(image, image_dynamic(image, DT_STRTAB), &strings))
		return fail(ENOEXEC, "its dynamic symbols lie outside its segments");

	uint64_t count;
	int error = count_symbols(image, &count);
	if (error == 0)
		error = strtab_init(&table->strings, &image->pinned, strings,
				    image_dynamic(image, DT_STRSZ), false);
	if (error == 0)
		error = strtab_check_end(&table->strings);
	return error < 0 ? error : table_use_rows(table, image, rows, count);
}

/* The loader ignores sections, so they can be wrong in a program that runs well. */
static bool loader_agrees(const struct image *image, const GElf_Shdr *section)
{
	if (image_dynamic(image, DT_SYMTAB) == 0)
		return true;

	uint64_t rows;
	uint64_t strings;
	return image_vaddr_to_offset(image, image_dynamic(image, DT_SYMTAB), &rows) &&
	       image_vaddr_to_offset(image, image_dynamic(image, DT_STRTAB), &strings) &&
	       section->sh_offset == rows && section->sh_link < image->sections.count &&
	       image->sections.items[section->sh_link].sh_offset == strings;
}

static int open_table(struct image *image, struct table *table)
{
	const GElf_Shdr *section = image_section_of_type(image, SHT_DYNSYM);
	if (section == NULL && image_dynamic(image, DT_SYMTAB) == 0)
		return -ENOENT;

	if (section == NULL || !loader_agrees(image, section) ||
	    table_use_section(table, image, section) < 0) {
		if (section != NULL && image->pinned.path != NULL)
			log_line("%s: damaged .dynsym header; using PT_DYNAMIC",
				 image->pinned.path);
		int error = use_dynamic_segment(table, image);
		if (error < 0)
			return error;
	}
	/* A static PIE has the table, with its null row alone. */
	if (table->row_count <= 1)
		return -ENOENT;
	table->kind = TABLE_DYNAMIC;

	uint64_t versym = image_dynamic(image, DT_VERSYM);
	uint64_t offset;
	if (versym != 0 && image_vaddr_to_offset(image, versym, &offset) &&
	    fits(offset, table->row_count * sizeof(uint16_t), image->pinned.size))
		table->versym_offset = offset;
	return 0;
}

static int open_in_file(const struct provider_input *input, struct table *table)
{
	struct image *image = input->image;
	return image != NULL && !image->from_memory ? open_table(image, table) : -ENOENT;
}

static int open_in_memory(const struct provider_input *input, struct table *table)
{
	struct image *image = input->image;
	return image != NULL && image->from_memory ? open_table(image, table) : -ENOENT;
}

const struct provider provider_dynsym = { "dynsym", open_in_file };
const struct provider provider_memory = { "memory", open_in_memory };
