/* SPDX-License-Identifier: BSD-2-Clause */
/* A target's memory, read as an auxiliary vector, a link map and a loaded object. */
#include "base/io.h"
#include "fuzz/fuzz.h"
#include "object/function_extents.h"
#include "object/plt.h"
#include "target/auxv.h"
#include "target/link_map.h"
#include "target/memory_image.h"

#define INPUT_ADDR 0x10000

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	return fuzz_mutate_elf(data, size, max_size, seed, seed % 2 == 0 ? "dynamic" : "");
}

static ssize_t read_input(void *fd, uint64_t addr, void *buffer, size_t size)
{
	return io_read_at(*(const int *)fd, buffer, size, addr);
}

static void read_links(const struct memory *memory)
{
	link_vector links = { 0 };
	if (SOUND(link_map_read(memory, INPUT_ADDR, &links)) == 0)
		REQUIRE(link_map_state(memory, INPUT_ADDR) == RD_CONSISTENT);
	REQUIRE(links.count <= MAX_LINKS);
	VECTOR_FOR(link, &links) {
		char name[300];
		memory_read_string(memory, link->name_addr, name, sizeof(name));
		fuzz_touch(name);
	}
	free(links.items);
}

static int read_symbol(void *object, const struct symbol *symbol)
{
	const char *version;
	fuzz_touch(symbol->name);
	if (SOUND(object_symbol_version(object, symbol, &version)) == 0)
		fuzz_touch(version);
	return 0;
}

static void read_image(struct image *image)
{
	AUTO_OBJECT struct object_file *object = NULL;
	if (SOUND(object_get(image, NULL, &object)) < 0)
		return;
	SOUND(object_each_by_addr(object, INPUT_ADDR, read_symbol, object));

	const struct plt_stub *stubs;
	size_t count;
	SOUND(plt_stubs(object, &stubs, &count));

	uint64_t vaddrs[8];
	count = fuzz_code_vaddrs(image, vaddrs, ARRAY_LEN(vaddrs));
	for (size_t i = 0; i < count; i++)
		SOUND(frames_function_at(object, vaddrs[i], &(uint64_t){ 0 }, &(uint64_t){ 0 }));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct auxv auxv;
	auxv_parse(data, size, &auxv);
	REQUIRE(auxv.word_size == 4 || auxv.word_size == 8 || auxv.entry_addr == 0);
	for (size_t word_size = 4; word_size <= 8; word_size *= 2) {
		size_t offset = 0;
		size_t found = auxv_find(data, size, word_size, &offset);
		REQUIRE(found <= AUXV_MAX_SIZE && (found == 0 || offset + found <= size));
	}
	if (size == 0)
		return 0;

	AUTO_CLOSE int fd = fuzz_file(data, size, INPUT_ADDR);
	read_links(&(struct memory){ read_input, &fd, 4 });
	const struct memory memory = { read_input, &fd, 8 };
	read_links(&memory);

	const struct mapping mapping = { .start = INPUT_ADDR,
					 .end = INPUT_ADDR + size,
					 .path = "" };
	AUTO_IMAGE struct image *rebuilt = NULL;
	if (SOUND(memory_image_rebuild(&memory, &mapping, &rebuilt)) == 0)
		read_image(rebuilt);
	AUTO_IMAGE struct image *vdso = NULL;
	if (SOUND(memory_image_of_vdso(&memory, &mapping, &vdso)) == 0)
		read_image(vdso);
	return 0;
}
