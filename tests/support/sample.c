/* SPDX-License-Identifier: BSD-2-Clause */
#include "support/sample.h"

void sample_build(const char *name, const char *compiler)
{
	sh("%s -shared -fPIC -DNAME=%s -o lib%s.so \"$FIXTURES/symbols/sample.c\"", compiler, name,
	   name);
}

struct sample sample_load(struct target *puppet, const char *name, const char *path)
{
	target_ask_addr(puppet, "dlopen %s", path != NULL ? path : format("./lib%s.so", name));
	return sample_find(puppet, name);
}

struct sample sample_find(struct target *puppet, const char *name)
{
	uint64_t exported = target_ask_addr(puppet, "dlsym %s_exported", name);
	return (struct sample){ name, exported,
				target_ask_addr(puppet, "call %" PRIx64, exported) };
}

static void require_both_ways(struct proc_handle *handle, uint64_t addr, const char *name)
{
	REQUIRE_NAME(handle, addr + 1, name);
	const struct proc_object *object = owner_of(handle, addr);
	/* Of two objects with one path, the name can reach only the first. */
	if (proc_find_object(handle, object->path) == object)
		REQUIRE_HEX(addr, addr_of(handle, object->path, name));
}

static void require_right_or_unknown(struct proc_handle *handle, uint64_t addr, const char *name)
{
	const char *found = name_at(handle, addr);
	ATF_REQUIRE_MSG(*found == '\0' || strcmp(found, name) == 0, "%s is called %s", name, found);
}

void sample_require_all(struct proc_handle *handle, struct sample sample)
{
	require_both_ways(handle, sample.exported, format("%s_exported", sample.name));
	require_both_ways(handle, sample.hidden, format("%s_hidden", sample.name));
}

void sample_require_exported(struct proc_handle *handle, struct sample sample)
{
	require_both_ways(handle, sample.exported, format("%s_exported", sample.name));
	require_right_or_unknown(handle, sample.hidden, format("%s_hidden", sample.name));
}

void sample_require_nothing_wrong(struct proc_handle *handle, struct sample sample)
{
	require_right_or_unknown(handle, sample.exported, format("%s_exported", sample.name));
	require_right_or_unknown(handle, sample.hidden, format("%s_hidden", sample.name));
}

struct proc_location location_of(struct proc_handle *handle, uint64_t addr)
{
	struct proc_location location;
	REQUIRE_OK(proc_symbolize(handle, &(struct proc_addr){ .addr = addr }, 1, &location,
				  sizeof(location)));
	return location;
}

const struct proc_object *owner_of(struct proc_handle *handle, uint64_t addr)
{
	const struct proc_object *object = location_of(handle, addr).object;
	ATF_REQUIRE_MSG(object != NULL, "no object owns %#" PRIx64, addr);
	return object;
}

char *path_here(const char *path)
{
	char folder[PATH_MAX];
	ATF_REQUIRE(getcwd(folder, sizeof(folder)) != NULL);
	return format("%s/%s", folder, path);
}

uint64_t nm_vaddr(const char *path, const char *symbol)
{
	return strtoull(sh("nm '%s' | awk '$3 == \"%s\"' | grep .", path, symbol), NULL, 16);
}

char *readelf_build_id(const char *path)
{
	return sh("readelf -n '%s' | sed -n 's/.*Build ID: //p' | grep -m1 .", path);
}

uint64_t maps_start(pid_t pid, const char *text)
{
	return strtoull(sh("grep -m1 -F -e '%s' /proc/%d/maps", text, pid), NULL, 16);
}
