/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A whole file through the public calls: its interpreter, needs and search paths, its CTF, and the
 * probes that it resolves. It lies alone in a sysroot, so that its paths lead nowhere else.
 */
#include <fcntl.h>
#include <libproc_ext.h>

#include "api/api.h"
#include "fuzz/fuzz.h"
#include "probe/arguments.h"

static char root[] = "/tmp/libproc-fuzz.XXXXXX";
static char path[sizeof(root) + sizeof("/libself.so")];

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	static const char *const parts[] = { "dyn", "ctf", "" };
	return fuzz_mutate_elf(data, size, max_size, seed, parts[seed % ARRAY_LEN(parts)]);
}

static void remove_root(void)
{
	rmdir(root);
}

static struct proc_handle *open_input(const uint8_t *data, size_t size)
{
	if (path[0] == '\0') {
		REQUIRE(mkdtemp(root) != NULL && atexit(remove_root) == 0);
		snprintf(path, sizeof(path), "%s/libself.so", root);
	}
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	REQUIRE(fd >= 0 && write(fd, data, size) == (ssize_t)size);

	const struct proc_options options = { .size = sizeof(options), .sysroot = root };
	struct proc_handle *handle = proc_open_file(path, &options);
	REQUIRE(handle != NULL || !error_is_shortage(-errno));
	REQUIRE(unlink(path) == 0);
	return handle;
}

static int read_object(void *arg, const struct proc_object *object)
{
	(void)arg;
	fuzz_touch(object->path);
	fuzz_touch(object->soname);
	fuzz_touch(object->problem);
	return 0;
}

static void check_arguments(struct proc_handle *handle, const struct proc_site *site)
{
	const struct proc_probe_options options = { .flags = PROC_PROBE_AUTO };
	struct arguments arguments;
	SOUND(arguments_of_site(handle->space, site, site->resolver_addr ?: site->addr, &options,
				&arguments));
	for (size_t i = 0; i < arguments.count; i++) {
		fuzz_touch(arguments.items[i].name);
		fuzz_operand(&arguments.items[i].operand);
	}
}

static int check_site(void *handle, const struct proc_site *site)
{
	fuzz_touch(site->demangled);
	fuzz_touch(site->version);
	fuzz_touch(site->no_return);
	fuzz_touch(site->args);
	check_arguments(handle, site);

	struct proc_location at;
	const struct proc_addr addr = { site->addr, false };
	REQUIRE(proc_symbolize(handle, &addr, 1, &at, sizeof(at)) == 0);
	REQUIRE((at.reason == PROC_NAMED) == (at.name != NULL));
	fuzz_touch(at.demangled);
	return 0;
}

static void resolve(struct proc_handle *handle, const char *probe, const char *from)
{
	const struct proc_resolve_options options = { .size = sizeof(options), .from = from };
	REQUIRE(proc_resolve(handle, probe, &options, check_site, handle) == 0 ||
		!error_is_shortage(-errno));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct proc_handle *handle = open_input(data, size);
	if (handle == NULL)
		return 0;

	REQUIRE(proc_visit_objects(handle, read_object, NULL) == 0);
	resolve(handle, "*:return", NULL);
	resolve(handle, "*@plt", NULL);
	resolve(handle, "usdt:*:*", NULL);
	resolve(handle, "answer@V2", NULL);
	resolve(handle, "*+4", NULL);
	resolve(handle, "*.c:9", NULL);
	resolve(handle, "midle", NULL);
	resolve(handle, "free", "a.out");
	REQUIRE(proc_name2ctf(handle, "a.out") != NULL || !error_is_shortage(-errno));
	proc_free(handle);
	return 0;
}
