/* SPDX-License-Identifier: BSD-2-Clause */
#include "bench/subject.h"

#include <sys/mman.h>

#include "bench/library.h"

#define QUESTIONS 1000000
#define NAME_SIZE 61
#define DYNAMIC	  "-D --without-symbol-versions"

/* Shared pages, which fork() does not copy and private_memory() does not count. */
static void *allocate(size_t size)
{
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	ENSURE(bytes != MAP_FAILED, "mmap: %m");
	return bytes;
}

static uint64_t lowest_mapping(pid_t pid, const char *path)
{
	return strtoull(sh("grep -m 1 -F '%s' /proc/%d/maps", path, pid), NULL, 16);
}

/* The kernel says where the object is, and readelf where it was linked to be. */
static struct subject start(const char *title, const char *command, const char *path, bool load)
{
	struct subject subject = { .title = title, .path = sh("realpath %s", path) };
	uint64_t linked = strtoull(
		sh("readelf -lW %s | awk '$1 == \"LOAD\" { print $3; exit }'", path), NULL, 16);
	for (size_t i = 0; i < COUNT(subject.processes); i++) {
		subject.processes[i] = puppet_start(command);
		if (load)
			target_ask_addr(&subject.processes[i], "dlopen %s", subject.path);
		subject.bias[i] = lowest_mapping(subject.processes[i].pid, subject.path) - linked;
	}
	subject.question_count = QUESTIONS;
	subject.questions = allocate(QUESTIONS * sizeof(struct question));
	return subject;
}

/* Each name is copied, so that reading the questions in order reads memory in order. */
static void ask_about(struct subject *subject, const struct function *functions, size_t count)
{
	ENSURE(count > 0, "%s has no functions", subject->path);
	subject->strings_size = (size_t)1 << 30;
	char *strings = subject->strings = allocate(subject->strings_size);
	uint64_t seed = 1;
	for (size_t i = 0; i < subject->question_count; i++) {
		const struct function *function = &functions[next_random(&seed) % count];
		uint64_t addr = subject->bias[0] + function->vaddr;
		subject->questions[i] =
			(struct question){ addr + next_random(&seed) % function->size, addr,
					   strings, strings };
		strings = stpcpy(strings, function->name) + 1;
		if (strcmp(function->name, function->demangled) != 0) {
			subject->questions[i].demangled = strings;
			strings = stpcpy(strings, function->demangled) + 1;
		}
	}
}

/* The sized functions that have one name, and a name of their own, so that one answer is right. */
static void ask_nm(struct subject *subject, const char *options, const char *path)
{
	sh("list() { nm -pS --defined-only %s \"$@\" %s; }; list > raw; "
	   "list -C --no-recurse-limit | paste raw - > both; "
	   "awk -F '\\t' '{ split($1, f, \" \"); key = f[4] == \"\" ? f[3] : f[4] } "
	   "NR == FNR { places[f[1]]++; names[key]++; next } "
	   "f[3] ~ /^[TtW]$/ && f[4] != \"\" && places[f[1]] == 1 && names[key] == 1 && key !~ /@/ "
	   "{ print f[1], f[2], key, substr($2, 37) }' both both > functions",
	   options, path);
	subject->symbol_count = strtoul(sh("wc -l < raw"), NULL, 10);

	struct function *functions = allocate((subject->symbol_count + 1) * sizeof(*functions));
	size_t count = 0;
	char *rest = sh("cat functions");
	for (char *line; (line = strsep(&rest, "\n")) != NULL && line[0] != '\0'; count++) {
		functions[count].vaddr = strtoull(strsep(&line, " "), NULL, 16);
		functions[count].size = strtoull(strsep(&line, " "), NULL, 16);
		functions[count].name = strsep(&line, " ");
		functions[count].demangled = line;
	}
	ask_about(subject, functions, count);
	munmap(functions, (subject->symbol_count + 1) * sizeof(*functions));
}

static void generated_name(size_t number, char name[NAME_SIZE])
{
	uint64_t seed = number;
	uint64_t first = next_random(&seed);
	snprintf(name, NAME_SIZE, "fn_%016" PRIx64 "_%016" PRIx64 "_generated_func_%08zu", first,
		 next_random(&seed), number % 100000000);
}

static struct subject generate(size_t function_count, bool by_linker)
{
	size_t size = function_count * (sizeof(struct function) + NAME_SIZE);
	struct function *functions = allocate(size);
	char *name = (char *)(functions + function_count);
	uint64_t seed = 2;
	for (size_t i = 0, offset = 0; i < function_count; offset += functions[i++].size) {
		generated_name(i, name);
		functions[i] = (struct function){ offset, 8 + next_random(&seed) % 80, name, name };
		name += NAME_SIZE;
	}
	const char *path = format("lib%s%zu.so", by_linker ? "" : "written", function_count);
	if (access(path, F_OK) < 0) {
		(by_linker ? library_link : library_write)(functions, function_count,
							   "unfinished.so");
		ENSURE(rename("unfinished.so", path) == 0, "%s: %m", path);
	}

	struct subject subject =
		start(format("%zu generated functions", function_count), "./puppet", path, true);
	subject.symbol_count = function_count;
	uint64_t first =
		by_linker ? target_ask_addr(&subject.processes[0], "dlsym %s", functions[0].name)
			  : subject.bias[0] + TEXT_VADDR;
	for (size_t i = 0; i < function_count; i++)
		functions[i].vaddr += first - subject.bias[0];
	ask_about(&subject, functions, function_count);
	munmap(functions, size);
	return subject;
}

struct subject subject_generated(size_t function_count)
{
	return generate(function_count, true);
}

struct subject subject_written(size_t function_count)
{
	return generate(function_count, false);
}

struct subject subject_libc(void)
{
	const char *path = sh("cc -print-file-name=libc.so.6");
	struct subject subject =
		start("libc in a small C program, with its debug file", "./puppet", path, false);
	const char *id = sh("readelf -n %s | sed -n 's/.*Build ID: //p'", path);
	subject.debug_path = format("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);
	ask_nm(&subject, "", subject.debug_path);
	return subject;
}

/* Debian's node is a small program over libnode; the project's own builds are one file. */
struct subject subject_node(void)
{
	const char *path = sh(
		"{ ldd /usr/bin/node | grep -o '/.*libnode[^ ]*'; echo /usr/bin/node; } | head -1");
	struct subject subject = start(
		"node", "node -e 'console.log(\"ready\"); process.stdin.resume()'", path, false);
	ask_nm(&subject, sh("readelf -S %s | grep -q SYMTAB || echo " DYNAMIC, path), path);
	return subject;
}

struct subject subject_llvm(void)
{
	const char *path = sh("ldd /usr/bin/llvm-nm | grep -o '/.*libLLVM[^ ]*'");
	struct subject subject = start("libLLVM", "./puppet", path, true);
	ask_nm(&subject, DYNAMIC, path);
	return subject;
}

struct subject subject_python(void)
{
	const char *path = "/usr/bin/python3-dbg";
	struct subject subject =
		start(sh("basename \"$(realpath %s)\"", path),
		      format("%s -uc 'print(\"ready\"); input()'", path), path, false);
	subject.debug_path = subject.path;
	subject.question_count = 0;
	return subject;
}

void subject_end(struct subject *subject)
{
	for (size_t i = 0; i < COUNT(subject->processes); i++)
		target_stop(&subject->processes[i]);
	munmap(subject->questions, QUESTIONS * sizeof(struct question));
	munmap(subject->strings, subject->strings_size);
}
