/* SPDX-License-Identifier: BSD-2-Clause */
#include "fault_injection/scene.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>

#include "support/host.h"

struct target puppet;
struct proc_handle *handle;

static struct proc_handle *libc_holder;
static const char *status_path;

void scene_hold_libc(void)
{
	libc_holder = attach(getpid(), LAZY);
	for (int i = 0; i < 16; i++) {
		addr_of(libc_holder, "libc", "getpid");
		addr_of(libc_holder, "ld-", "_r_debug");
	}
}

void scene_start(void)
{
	scene_hold_libc();
	puppet_build("gcc -g");
	sample_build("extra", "gcc");
	puppet = puppet_start("sh -c 'exec 3<&0; ./puppet <&3 &'");
	ATF_REQUIRE(waitpid(puppet.pid, NULL, 0) == puppet.pid);
	uint64_t getpid_addr = target_ask_addr(&puppet, "own getpid");
	puppet.pid = (pid_t)target_ask_addr(&puppet, "call %" PRIx64, getpid_addr);
	status_path = format("/proc/%d/status", puppet.pid);
}

void scene_build_shop(const char *flags)
{
	sh("g++ -O2 -shared -fPIC -Wl,--as-needed,--build-id -o libshop.so "
	   "\"$FIXTURES/fault_injection/shop.cc\" %s",
	   flags);
}

uint64_t scene_find(const char *symbol)
{
	return target_ask_addr(&puppet, "dlsym %s", symbol);
}

void scene_close(void)
{
	proc_free(handle);
	handle = NULL;
}

static bool puppet_sleeps(void)
{
	char status[512] = "";
	int fd = open(status_path, O_RDONLY | O_CLOEXEC);
	ATF_REQUIRE(fd >= 0 && read(fd, status, sizeof(status) - 1) > 0);
	close(fd);
	return strstr(status, "State:\tS") != NULL;
}

void scene_require_unharmed(void)
{
	REQUIRE_HEX(0, host_figure(status_path, "TracerPid:"));
	target_ask_addr(&puppet, "dlopen ./libextra.so");
	target_ask_addr(&puppet, "dlclose");
	while (!puppet_sleeps())
		sched_yield();
}

static int say_object(void *arg, const struct proc_object *object)
{
	(void)arg;
	return say("%s from %s, debug %s, problem %s, build %s, flags %u\n", object->name,
		   or_none(object->symbols_from), or_none(object->debug_path),
		   or_none(object->problem), or_none(object->build_id), object->flags);
}

int say_objects(void)
{
	return proc_visit_objects(handle, say_object, NULL);
}

int say_name_at(uint64_t addr)
{
	char name[512];
	GElf_Sym sym;
	if (proc_addr2sym(handle, addr, name, sizeof(name), &sym) != 0)
		return -1;
	return say("%s+%" PRIu64 "\n", name, addr - sym.st_value);
}

int say_symbol(const char *object, const char *name)
{
	GElf_Sym sym;
	if (proc_name2sym(handle, object, name, &sym, NULL) != 0)
		return -1;
	return say_name_at(sym.st_value);
}

int say_locations(const struct proc_addr *addrs, size_t count)
{
	struct proc_location locations[16];
	if (proc_symbolize(handle, addrs, count, locations, sizeof(locations[0])) != 0)
		return -1;
	for (const struct proc_location *at = locations; at < locations + count; at++)
		say("%s`%s, reason %d, %" PRIx64 " of %" PRIx64 ", file %" PRIx64 "\n",
		    at->object != NULL ? at->object->name : "-", or_none(at->demangled), at->reason,
		    at->offset, at->size, at->file_offset);
	return 0;
}

static int say_site(void *arg, const struct proc_site *site)
{
	(void)arg;
	return say("%s`%s at %" PRIx64 ", kind %d, version %s, args %s, return %s, path %s\n",
		   site->object->name, site->demangled, site->addr, site->kind,
		   or_none(site->version), or_none(site->args), or_none(site->no_return),
		   or_none(site->path));
}

int say_sites(const char *probe, const char *from)
{
	const struct proc_resolve_options options = { .size = sizeof(options), .from = from };
	return proc_resolve(handle, probe, &options, say_site, NULL);
}
