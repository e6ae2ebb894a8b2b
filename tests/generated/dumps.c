/* SPDX-License-Identifier: BSD-2-Clause */
#include "generated/dumps.h"

#include <elf.h>
#include <sys/stat.h>

enum {
	LOAD = 0,
	MOVE = 1,
	DEBUG_INFO = 2
};

/* The pid that the process knows itself by is in the file's name. */
static uint32_t inner_pid(const struct dump *dump)
{
	return (uint32_t)strtoul(strrchr(dump->path, '-') + 1, NULL, 10);
}

struct dump dump_prepare(const char *prefix)
{
	sh("[ -e compiler ] || cc -O1 -o compiler \"$FIXTURES/generated/compiler.c\"");
	struct dump dump = { .process = target_start("%s ./compiler", prefix), .time = 1000 };
	dump.path = path_here(target_line(&dump.process));
	dump.code = target_ask_addr(&dump.process, "code");
	dump_restart(&dump, 0, 0);
	return dump;
}

void dump_map(struct dump *dump)
{
	target_ask_addr(&dump->process, "map");
}

struct dump dump_start(void)
{
	struct dump dump = dump_prepare("");
	dump_map(&dump);
	return dump;
}

void dump_append(const struct dump *dump, const void *bytes, size_t size)
{
	FILE *file = fopen(dump->path, "ae");
	ATF_REQUIRE(file != NULL && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

void dump_restart(const struct dump *dump, uint32_t padding, uint64_t flags)
{
	uint32_t header[] = {
		0x4a695444, 1, DUMP_HEADER_SIZE, EM_X86_64, padding, inner_pid(dump)
	};
	ATF_REQUIRE(truncate(dump->path, 0) == 0);
	dump_append(dump, header, sizeof(header));
	dump_append(dump, (uint64_t[]){ 0, flags }, 16);
}

static void append_head(const struct dump *dump, uint32_t kind, size_t rest)
{
	dump_append(dump, (uint32_t[]){ kind, (uint32_t)(16 + rest) }, 8);
	dump_append(dump, &dump->time, 8);
	if (kind != DEBUG_INFO)
		dump_append(dump, (uint32_t[]){ inner_pid(dump), inner_pid(dump) }, 8);
}

void dump_load(const struct dump *dump, uint64_t offset, uint64_t size, const char *name)
{
	uint64_t fields[] = { dump->code + offset, dump->code + offset, size, 0 };
	append_head(dump, LOAD, 8 + sizeof(fields) + strlen(name) + 1 + size);
	dump_append(dump, fields, sizeof(fields));
	dump_append(dump, name, strlen(name) + 1);
	dump_append(dump, memset(format("%*s", (int)size, ""), dump->fill, size), size);
}

void dump_move(const struct dump *dump, uint64_t from, uint64_t to, uint64_t size)
{
	uint64_t fields[] = { dump->code + to, dump->code + from, dump->code + to, size, 0 };
	append_head(dump, MOVE, 8 + sizeof(fields));
	dump_append(dump, fields, sizeof(fields));
}

static size_t file_size(const struct dump_line *line)
{
	return (line->file_length ?: strlen(line->file)) + 1;
}

void dump_lines(const struct dump *dump, uint64_t offset, const struct dump_line *lines,
		size_t count)
{
	size_t size = 16;
	for (size_t i = 0; i < count; i++)
		size += 16 + file_size(&lines[i]);
	size_t padding = -size % 8;
	append_head(dump, DEBUG_INFO, size + padding);
	dump_append(dump, (uint64_t[]){ dump->code + offset, count }, 16);
	for (const struct dump_line *line = lines; line < lines + count; line++) {
		dump_append(dump, &(uint64_t){ dump->code + offset + line->offset }, 8);
		dump_append(dump, (uint32_t[]){ line->line, line->column }, 8);
		dump_append(dump, line->file, file_size(line));
	}
	dump_append(dump, &(uint64_t){ 0 }, padding);
}

size_t dump_size(const struct dump *dump)
{
	struct stat status;
	ATF_REQUIRE(stat(dump->path, &status) == 0);
	return (size_t)status.st_size;
}

const char *source_at(struct proc_handle *handle, uint64_t addr)
{
	struct proc_source source;
	ssize_t count = proc_addr2source(handle, (struct proc_addr){ .addr = addr }, &source, 1,
					 sizeof(source));
	ATF_REQUIRE_MSG(count == 0 || count == 1, "%s", proc_errmsg());
	if (count == 0)
		return "";
	ATF_REQUIRE_STREQ(name_at(handle, addr), source.function);
	return format("%s:%u:%u", source.file, source.line, source.column);
}

const char *dump_problem(struct proc_handle *handle, const struct dump *dump)
{
	const struct proc_object *object = proc_find_object(handle, dump->path);
	ATF_REQUIRE_MSG(object != NULL, "%s", proc_errmsg());
	return object->problem ?: "";
}

struct proc_recording *recording_of(pid_t pid, uint64_t flags)
{
	struct proc_recording *recording = recording_create(flags);
	REQUIRE_OK(proc_recording_add_process(recording, pid, 1));
	return recording;
}
