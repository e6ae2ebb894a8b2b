/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/core/format.h"

#include <string.h>

#include "base/error.h"
#include "base/io.h"
#include "files/root.h"

#define HOST_BYTE_ORDER (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? ELFDATA2MSB : ELFDATA2LSB)

#define MAGIC(bytes)   bytes, sizeof(bytes) - 1
#define OR_COREDUMPCTL ", or with 'coredumpctl dump -o CORE'"

/* The forms in which systemd-coredump, apport and people keep cores. */
static const struct packing {
	const char *magic;
	size_t magic_size;
	const char *what;
	const char *remedy;
} packings[] = {
	{ MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd", "'zstd -d'" OR_COREDUMPCTL },
	{ MAGIC("\x04\x22\x4d\x18"), "compressed with lz4", "'lz4 -d'" OR_COREDUMPCTL },
	{ MAGIC("\xfd"
		"7zXZ"),
	  "compressed with xz", "'xz -d'" OR_COREDUMPCTL },
	{ MAGIC("\x1f\x8b"), "compressed with gzip", "'gzip -d'" },
	{ MAGIC("BZh"), "compressed with bzip2", "'bzip2 -d'" },
	{ MAGIC("PK\x03\x04"), "a zip archive", "'unzip'" },
	{ MAGIC("ProblemType:"), "a report by apport",
	  "'apport-unpack REPORT DIR', and open DIR/CoreDump" },
};

int core_format_open(const char *path, struct stat *status)
{
	AUTO_CLOSE int found = root_find(HOST_ROOT, path);
	if (found < 0)
		return found;
	if (fstat(found, status) == 0 && (S_ISFIFO(status->st_mode) || S_ISSOCK(status->st_mode)))
		return fail(
			ESPIPE,
			"%s is a pipe, and a core is not read in order; save it to a file first",
			path);
	return root_open(HOST_ROOT, path, status);
}

static int fail_not_elf(const char *path, const unsigned char *bytes, size_t size)
{
	if (size == 0)
		return fail(ENOEXEC, "%s is empty; was the disk full, or 'ulimit -c' too low?",
			    path);

	for (const struct packing *form = packings; form < packings + ARRAY_LEN(packings); form++)
		if (size >= form->magic_size && memcmp(bytes, form->magic, form->magic_size) == 0)
			return fail(ENOEXEC, "%s is %s; unpack it first with %s", path, form->what,
				    form->remedy);
	return fail(ENOEXEC, "%s is not a core file: it has no ELF header", path);
}

static void parse_header(struct cursor *cursor, size_t word_size, GElf_Ehdr *header)
{
	cursor_seek(cursor, EI_NIDENT);
	header->e_type = (GElf_Half)cursor_uint(cursor, 2);
	header->e_machine = (GElf_Half)cursor_uint(cursor, 2);
	header->e_version = (GElf_Word)cursor_uint(cursor, 4);
	header->e_entry = cursor_uint(cursor, word_size);
	header->e_phoff = cursor_uint(cursor, word_size);
	header->e_shoff = cursor_uint(cursor, word_size);
	header->e_flags = (GElf_Word)cursor_uint(cursor, 4);
	header->e_ehsize = (GElf_Half)cursor_uint(cursor, 2);
	header->e_phentsize = (GElf_Half)cursor_uint(cursor, 2);
	header->e_phnum = (GElf_Half)cursor_uint(cursor, 2);
	header->e_shentsize = (GElf_Half)cursor_uint(cursor, 2);
	header->e_shnum = (GElf_Half)cursor_uint(cursor, 2);
	header->e_shstrndx = (GElf_Half)cursor_uint(cursor, 2);
}

int core_format_read_header(int fd, const char *path, GElf_Ehdr *header)
{
	unsigned char bytes[sizeof(Elf64_Ehdr)] = { 0 };
	ssize_t got = io_read_at(fd, bytes, sizeof(bytes), 0);
	if (got < 0) {
		errno = (int)-got;
		return fail_errno("cannot read %s", path);
	}
	if (memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return fail_not_elf(path, bytes, (size_t)got);

	struct cursor cursor = { .bytes = bytes,
				 .size = (size_t)got,
				 .big_endian = bytes[EI_DATA] == ELFDATA2MSB };
	memcpy(header->e_ident, bytes, EI_NIDENT);
	parse_header(&cursor, bytes[EI_CLASS] == ELFCLASS64 ? 8 : 4, header);
	if (cursor.failed)
		return fail(ENOEXEC,
			    "%s is truncated within its ELF header, so nothing is left of it",
			    path);
	if (header->e_type != ET_CORE)
		return fail(ENOEXEC,
			    "%s is an ELF file, but not a core file; open it with "
			    "proc_open_file(), or proctool's -f",
			    path);
	if ((bytes[EI_CLASS] != ELFCLASS32 && bytes[EI_CLASS] != ELFCLASS64) ||
	    (bytes[EI_DATA] != ELFDATA2LSB && bytes[EI_DATA] != ELFDATA2MSB))
		return fail(ENOEXEC, "%s is a damaged core file: its ELF header is invalid", path);
	if (bytes[EI_DATA] != HOST_BYTE_ORDER)
		return fail(ENOTSUP,
			    "%s is the core of a processor with the other byte order; read it on "
			    "such a machine, or with gdb-multiarch",
			    path);
	return 0;
}
