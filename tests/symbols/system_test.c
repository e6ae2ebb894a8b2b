/* SPDX-License-Identifier: BSD-2-Clause */
/* The distribution's own libraries and programs, against readelf. */
#include "listing.h"
#include "scene.h"

static bool is_sized_function(const struct listed *symbol)
{
	return symbol->size > 0 &&
	       (strcmp(symbol->type, "FUNC") == 0 || strcmp(symbol->type, "IFUNC") == 0);
}

/* The answer must be a listed symbol that covers the address, and starts no earlier than this. */
static void require_inside(struct proc_handle *handle, const struct listing *listing, uint64_t bias,
			   const struct listed *symbol, uint64_t offset)
{
	uint64_t start = bias + symbol->vaddr;
	GElf_Sym sym;
	ATF_REQUIRE_MSG(proc_addr2sym(handle, start + offset, NULL, 0, &sym) == 0,
			"%s+%#" PRIx64 ": %s", symbol->name, offset, proc_errmsg());
	const char *name = location_of(handle, start + offset).name;
	ATF_REQUIRE_MSG(sym.st_value >= start && sym.st_value <= start + offset &&
				start + offset < sym.st_value + (sym.st_size ? sym.st_size : 1) &&
				listing_find(listing, name, sym.st_value - bias) != NULL,
			"%s+%#" PRIx64 " is called %s", symbol->name, offset, name);
}

static void require_by_name(struct proc_handle *handle, const char *path, uint64_t bias,
			    const struct listed *symbol)
{
	GElf_Sym sym;
	prsyminfo_t info;
	ATF_REQUIRE_MSG(proc_name2sym(handle, path, symbol->name, &sym, &info) == 0 &&
				sym.st_value == bias + symbol->vaddr &&
				sym.st_size == symbol->size && info.prs_id == symbol->row,
			"%s is not found as readelf has it", symbol->name);
}

static char *mapped_path(pid_t pid, const char *pattern)
{
	return sh("grep -m1 -o '/.*/%s.*' /proc/%d/maps", pattern, pid);
}

static void require_every_function(pid_t pid, const char *path, const char *debug_path,
				   size_t at_least)
{
	struct proc_handle *handle = attach(pid, PATTACH_RDONLY);
	const char *first_vaddr =
		sh("readelf -lW %s | awk '$1 == \"LOAD\" { print $3; exit }'", path);
	uint64_t bias = maps_start(pid, path) - strtoull(first_vaddr, NULL, 16);
	struct listing listing = listing_read(format("%s %s", path, debug_path));

	size_t checked = 0;
	for (const struct listed *s = listing.symbols; s < listing.symbols + listing.count; s++) {
		if (!is_sized_function(s))
			continue;
		require_inside(handle, &listing, bias, s, 0);
		require_inside(handle, &listing, bias, s, s->size - 1);
		if (s->dynamic && !s->obsolete)
			require_by_name(handle, path, bias, s);
		checked++;
	}
	ATF_REQUIRE_MSG(checked >= at_least, "readelf listed only %zu functions", checked);
	free(listing.symbols);
	proc_free(handle);
}

TEST(every_function_of_libc_and_its_debug_file_resolves)
{
	struct target puppet = plain_puppet();
	const char *path = mapped_path(puppet.pid, "libc\\.so");
	const char *id = readelf_build_id(path);
	require_every_function(puppet.pid, path,
			       format("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2), 6000);
	target_stop(&puppet);
}

TEST(every_function_of_libstdcxx_resolves)
{
	struct target puppet = plain_puppet();
	target_ask_addr(&puppet, "dlopen libstdc++.so.6");
	require_every_function(puppet.pid, mapped_path(puppet.pid, "libstdc++"), "", 3000);
	target_stop(&puppet);
}

TEST(every_function_of_libllvm_resolves)
{
	struct target puppet = plain_puppet();
	target_ask_addr(&puppet, "dlopen %s",
			sh("ldd $(command -v llvm-objcopy) | awk '/libLLVM/ { print $3 }'"));
	require_every_function(puppet.pid, mapped_path(puppet.pid, "libLLVM"), "", 20000);
	target_stop(&puppet);
}

TEST(every_function_of_python_resolves)
{
	struct target python = target_start("python3 -uc 'print(1); input()'");
	target_line(&python);
	require_every_function(python.pid, sh("readlink /proc/%d/exe", python.pid), "", 1000);
	target_stop(&python);
}

TEST(libstdcxx_demangles_as_cxxfilt_does)
{
	struct scene scene = scene_start("libstdc++.so.6");
	const char *path = mapped_path(scene.puppet.pid, "libstdc++");
	uint64_t bias = maps_start(scene.puppet.pid, path);
	struct listing listing = listing_read(path);

	FILE *raw = fopen("raw", "w");
	FILE *ours = fopen("ours", "w");
	for (const struct listed *s = listing.symbols; s < listing.symbols + listing.count; s++) {
		if (!is_sized_function(s))
			continue;
		fprintf(raw, "%s\n", location_of(scene.handle, bias + s->vaddr).name);
		fprintf(ours, "%s\n", name_at(scene.handle, bias + s->vaddr));
	}
	fclose(raw);
	fclose(ours);
	sh("grep -q std:: ours && c++filt --no-verbose <raw | diff - ours >&2");
	free(listing.symbols);
	scene_end(&scene);
}
