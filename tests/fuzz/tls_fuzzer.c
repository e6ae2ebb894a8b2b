/* SPDX-License-Identifier: BSD-2-Clause */
/* A target's memory, read as a loader's records of thread-local storage. */
#include "fuzz/fuzz.h"
#include "target/loader_tls.h"

/* Where the input lies, and its parts. make-seeds has the same numbers. */
#define THREAD_ADDR  0x10000
#define LINK_WORD    8
#define GLOBALS_WORD 16

static ssize_t read_input(void *source, uint64_t addr, void *buffer, size_t size)
{
	const struct cursor *input = source;
	if (addr - THREAD_ADDR >= input->size)
		return -EFAULT;
	size = MIN(size, input->size - (addr - THREAD_ADDR));
	memcpy(buffer, input->bytes + (addr - THREAD_ADDR), size);
	return (ssize_t)size;
}

/* Moving bytes would break every pointer. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	if (size <= 8)
		return LLVMFuzzerMutate(data, size, max_size);
	LLVMFuzzerMutate(data + seed % (size - 8), 8, 8);
	return size;
}

static void check(int result)
{
	REQUIRE(result == 0 || result == -ENXIO || result == -ENOEXEC || result == -EFAULT);
}

static void look_up(struct cursor *input, const struct tls_abi *abi, size_t word_size)
{
	static const GElf_Phdr segment = {
		.p_vaddr = 0x2000, .p_filesz = 4, .p_memsz = 12, .p_align = 8
	};
	const struct tls_query query = { .memory = { read_input, input, word_size },
					 .abi = abi,
					 .thread_pointer = THREAD_ADDR,
					 .link_addr = THREAD_ADDR + LINK_WORD * word_size,
					 .segment = &segment,
					 .name = "libseed.so" };
	const struct addr_range globals = { THREAD_ADDR + GLOBALS_WORD * word_size,
					    THREAD_ADDR + input->size };
	uint64_t block;
	check(glibc_tls_block(&query, globals, &block));
	check(musl_tls_block(&query, &block));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_native(data, size);
	look_up(&input, &x86_64_tls, 8);
	look_up(&input, &i386_tls, 4);
	return 0;
}
