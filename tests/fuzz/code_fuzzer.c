/* SPDX-License-Identifier: BSD-2-Clause */
/* What describes code: PLT stubs, relocations, USDT notes, file offsets and unwind data. */
#include "elf/offsets.h"
#include "elf/relocations.h"
#include "fuzz/fuzz.h"
#include "object/function_extents.h"
#include "object/plt.h"
#include "object/unwinder.h"
#include "object/usdt.h"

#define STACK_ADDR 0x7000
#define STACK_SIZE 0x1000

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	static const char *const parts[] = { "frame", "frame", "plt", "stapsdt", "dyn" };
	return fuzz_mutate_elf(data, size, max_size, seed, parts[seed % ARRAY_LEN(parts)]);
}

static void read_stubs(struct object_file *object)
{
	const struct plt_stub *stubs;
	size_t count;
	if (SOUND(plt_stubs(object, &stubs, &count)) < 0)
		return;
	for (size_t i = 0; i < count; i++) {
		fuzz_touch(stubs[i].name);
		fuzz_touch(stubs[i].demangled);
		REQUIRE(i == 0 || stubs[i - 1].vaddr <= stubs[i].vaddr);
	}
}

static void read_notes(struct object_file *object)
{
	const struct usdt_note *notes;
	size_t count;
	if (SOUND(usdt_notes(object, &notes, &count)) < 0)
		return;
	for (size_t i = 0; i < count; i++) {
		fuzz_touch(notes[i].provider);
		fuzz_touch(notes[i].name);
		fuzz_touch(notes[i].args);
	}
}

static int check_relocation(void *arg, const struct relocation *relocation)
{
	(void)arg;
	REQUIRE(relocation->kind <= RELOCATION_POINTER);
	return 0;
}

static void build_rule(struct object_file *object, uint64_t vaddr, bool is_return)
{
	const struct frame_abi *abi =
		image_word_size(object_image(object)) == 8 ? &x86_64_frames : &i386_frames;
	struct unwinder *unwinder;
	if (SOUND(object_unwinder(object, abi, &unwinder)) < 0 || unwinder == NULL)
		return;

	union rule_buffer buffer;
	REQUIRE(unwinder_build_rule(unwinder, vaddr, is_return, &buffer) == 0);
	const struct unwind_rule *cached = unwinder_cached_rule(unwinder, vaddr, is_return);
	REQUIRE(cached == NULL || memcmp(cached, buffer.bytes, buffer.rule.size) == 0);
}

static void look_at(struct object_file *object, uint64_t vaddr)
{
	const struct plt_stub *stub;
	if (SOUND(plt_stub_at(object, vaddr, &stub)) == 0)
		REQUIRE(vaddr - stub->vaddr < stub->size);

	uint64_t start;
	uint64_t size;
	if (SOUND(frames_function_at(object, vaddr, &start, &size)) == 0)
		REQUIRE(vaddr - start < size);

	uint64_t file_offset;
	if (offsets_from_vaddr(object_image(object), vaddr, &file_offset))
		offsets_to_vaddr(object_image(object), file_offset, &start);
	build_rule(object, vaddr, false);
	build_rule(object, vaddr, true);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_OBJECT struct object_file *object = fuzz_object(data, size);
	if (object == NULL)
		return 0;
	read_stubs(object);
	read_notes(object);
	SOUND(relocations_each(object_image(object), check_relocation, NULL));

	uint64_t vaddrs[12];
	size_t count = fuzz_code_vaddrs(object_image(object), vaddrs, ARRAY_LEN(vaddrs));
	for (size_t i = 0; i < count; i++)
		look_at(object, vaddrs[i]);
	return 0;
}
