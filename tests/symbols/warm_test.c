/* SPDX-License-Identifier: BSD-2-Clause */
/* A lookup that has been made before costs no system call and no allocation. */
#include <sys/syscall.h>
#include <sys/wait.h>

#include "scene.h"

static volatile size_t allocations;

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
void __sanitizer_malloc_hook(const volatile void *block, size_t size);

void __sanitizer_malloc_hook(const volatile void *block, size_t size)
{
	(void)block, (void)size;
	allocations++;
}
#elif !defined(__SANITIZE_THREAD__) && !__has_feature(thread_sanitizer)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

void *malloc(size_t size)
{
	allocations++;
	return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	allocations++;
	return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
	allocations++;
	return __libc_realloc(block, size);
}
#endif

struct questions {
	struct scene scene;
	struct proc_addr addrs[3];
};

static bool ask(const struct questions *questions)
{
	struct proc_handle *handle = questions->scene.handle;
	char text[PATH_MAX];
	GElf_Sym sym;
	bool answered = true;
	for (size_t i = 0; i < COUNT(questions->addrs); i++) {
		uint64_t addr = questions->addrs[i].addr;
		answered &= proc_addr2sym(handle, addr, text, sizeof(text), &sym) == 0;
		answered &= proc_addr2map(handle, addr) != NULL;
		answered &= proc_objname(handle, addr, text, sizeof(text)) != NULL;
	}
	struct proc_location found[COUNT(questions->addrs)];
	answered &=
		proc_symbolize(handle, questions->addrs, COUNT(found), found, sizeof(*found)) == 0;
	answered &= proc_name2sym(handle, "libc", "malloc", &sym, NULL) == 0;
	answered &= proc_name2sym(handle, "libc", "no_such_function", &sym, NULL) == ENOENT;
	return answered && proc_name2map(handle, "libstdc++") != NULL;
}

static struct questions warm_up(int flags)
{
	struct target puppet = plain_puppet();
	target_ask_addr(&puppet, "dlopen libstdc++.so.6");
	struct questions questions = { .scene = { puppet, attach(puppet.pid, flags) } };
	questions.addrs[0].addr = target_ask_addr(&puppet, "own puppet_static");
	questions.addrs[1].addr = target_ask_addr(&puppet, "dlsym malloc");
	questions.addrs[2].addr = target_ask_addr(&puppet, "dlsym _ZSt9terminatev");
	for (size_t i = 0; i <= LAZY_SCANS; i++)
		ATF_REQUIRE(ask(&questions));
	return questions;
}

static void require_no_system_call(int flags)
{
	struct questions questions = warm_up(flags);
	pid_t child = fork();
	if (child == 0) {
		host_forbid_syscalls();
		syscall(SYS_exit_group, ask(&questions) ? 0 : 1);
	}
	int status;
	ATF_REQUIRE(waitpid(child, &status, 0) == child);
	REQUIRE_HEX(0, status);
	scene_end(&questions.scene);
}

TEST(warm_lookup_makes_no_system_call)
{
	require_no_system_call(PATTACH_RDONLY);
}

TEST(lazy_handle_makes_no_system_call_once_it_has_indexed)
{
	require_no_system_call(LAZY);
}

TEST(warm_lookup_allocates_nothing)
{
	struct questions questions = warm_up(PATTACH_RDONLY);
	size_t before = allocations;
	ATF_REQUIRE(before > 0);
	ATF_REQUIRE(ask(&questions));
	REQUIRE_HEX(before, allocations);
	scene_end(&questions.scene);
}
