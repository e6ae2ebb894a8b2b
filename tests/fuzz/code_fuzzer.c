/* SPDX-License-Identifier: BSD-2-Clause */
/* What describes code: PLT stubs, relocations, USDT notes, file offsets and unwind data. */
#include <sanitizer/lsan_interface.h>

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

static bool read_stack(struct frame_memory *memory, uint64_t addr, uint64_t *word)
{
	(void)memory;
	*word = addr + 16;
	return addr - STACK_ADDR < STACK_SIZE;
}

static void unwind_from(struct object_file *object, uint64_t vaddr)
{
	const struct frame_abi *abi =
		image_word_size(object_image(object)) == 8 ? &x86_64_frames : &i386_frames;
	struct proc_regs regs = { 0 };
	for (unsigned i = 0; i < abi->registers; i++)
		frame_set(&regs, i, STACK_ADDR + 64);
	frame_move(abi, &regs, vaddr, STACK_ADDR);

	/* libdw 0.188 loses its evaluation stack, 256 bytes, at an unknown operator. */
	__lsan_disable();
	enum frame_step step;
	SOUND(unwinder_step(object, vaddr, abi, &(struct frame_memory){ read_stack }, &regs,
			    &step));
	__lsan_enable();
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
	unwind_from(object, vaddr);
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
