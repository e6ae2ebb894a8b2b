/* SPDX-License-Identifier: BSD-2-Clause */
#include "fuzz/fuzz.h"

#include <libproc_ext.h>
#include <sys/mman.h>

#include "arch/passing.h"
#include "base/text.h"

#define MUTATED_BYTES 24

static void read_log(void *arg, const char *line)
{
	(void)arg;
	fuzz_touch(line);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc;
	(void)argv;
	proc_set_cache_limit(0);
	proc_set_log(read_log, NULL);
	return 0;
}

void fuzz_fail(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: expected %s (last error: %s)\n", file, line, condition,
		error_message());
	abort();
}

char *fuzz_text(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	REQUIRE(text != NULL);
	return text;
}

int fuzz_file(const uint8_t *data, size_t size, uint64_t offset)
{
	int fd = memfd_create("input", MFD_CLOEXEC);
	REQUIRE(fd >= 0 && pwrite(fd, data, size, (off_t)offset) == (ssize_t)size);
	return fd;
}

static struct object_file *object_of(struct image *image)
{
	struct object_file *object = NULL;
	SOUND(object_get(image, NULL, &object));
	image_release(image);
	return object;
}

static struct image *image_of(const uint8_t *data, size_t size)
{
	struct pinned_file pinned;
	REQUIRE(pinned_file_init_buffer(&pinned, size) == 0);
	memcpy(pinned.buffer.bytes, data, size);

	struct image *image;
	return SOUND(image_adopt(&pinned, false, &image)) == 0 ? image : NULL;
}

struct object_file *fuzz_object_of_file(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_file(data, size, 0);
	struct image *image;
	return SOUND(image_open(fd, "", &image)) == 0 ? object_of(image) : NULL;
}

struct object_file *fuzz_object(const uint8_t *data, size_t size)
{
	struct image *image = image_of(data, size);
	return image != NULL ? object_of(image) : NULL;
}

void fuzz_touch(const char *text)
{
	if (text != NULL)
		__asm__ volatile("" : : "r"(strlen(text)));
}

void fuzz_operand(const struct operand *operand)
{
	REQUIRE(operand->kind == OPERAND_UNKNOWN ||
		(operand->size <= 8 && __builtin_popcount(operand->size) == 1));
	REQUIRE(operand->base.number < 16 && operand->index.number < 16);
}

void fuzz_prototype(const struct prototype *prototype)
{
	REQUIRE(prototype->signature.count <= PROC_MAX_VALUES);
	struct passing passings[] = { { .arch = arch_find(EM_X86_64, ELFCLASS64) },
				      { .arch = arch_find(EM_386, ELFCLASS32) } };
	for (struct passing *passing = passings; passing < passings + ARRAY_LEN(passings);
	     passing++) {
		passing_take_result(passing, prototype->signature.result.shape);
		for (size_t i = 0; i < prototype->signature.count; i++) {
			const struct parameter *parameter = &prototype->parameters[i];
			struct operand operand = passing_take(passing, parameter->type.shape);
			fuzz_touch(parameter->name);
			fuzz_operand(&parameter->operand);
			fuzz_operand(&operand);
		}
	}
}

size_t fuzz_code_vaddrs(const struct image *image, uint64_t *vaddrs, size_t max)
{
	const GElf_Shdr *text = image_section_named(image, ".text");
	const GElf_Shdr *plt = image_section_named(image, ".plt");
	const GElf_Phdr *segment = image_segment_of_type(image, PT_LOAD);
	if (text == NULL && segment == NULL)
		return 0;

	uint64_t start = text == NULL ? segment->p_vaddr : (plt != NULL ? plt : text)->sh_addr;
	uint64_t end = text == NULL ? start + segment->p_memsz : text->sh_addr + text->sh_size;
	for (size_t i = 0; i < max; i++)
		vaddrs[i] = start + ((end - start) / max + 1) * i;
	return max;
}

/* Finds the bytes of some section, in a file that may be damaged already. */
static void choose_section(const uint8_t *data, size_t size, const char *part, unsigned *seed,
			   size_t *start, size_t *length)
{
	AUTO_IMAGE struct image *image = image_of(data, size);
	for (size_t tries = 0; image != NULL && tries < image->sections.count; tries++) {
		const GElf_Shdr *section =
			&image->sections.items[(size_t)rand_r(seed) % image->sections.count];
		if (section->sh_size > 0 && fits(section->sh_offset, section->sh_size, size) &&
		    strstr(image_section_name(image, section), part) != NULL) {
			*start = section->sh_offset;
			*length = section->sh_size;
			return;
		}
	}
}

size_t fuzz_mutate_elf(uint8_t *data, size_t size, size_t max_size, unsigned seed, const char *part)
{
	if (size == 0 || rand_r(&seed) % 64 == 0)
		return LLVMFuzzerMutate(data, size, max_size);

	size_t start = 0;
	size_t length = size;
	if (rand_r(&seed) % 3 != 0)
		choose_section(data, size, part, &seed, &start, &length);

	size_t skip = (size_t)rand_r(&seed) % length;
	size_t window = MIN(length - skip, MUTATED_BYTES);
	LLVMFuzzerMutate(data + start + skip, window, window);
	return size;
}
