/* SPDX-License-Identifier: BSD-2-Clause */
/* proc_symbolize(), the log, and error messages. */
#include <pthread.h>

#include "fake_symtab.h"

TEST(location_describes_the_symbol)
{
	struct target puppet = plain_puppet();
	const struct fake_symbol fakes[] = { { "_ZN2ns4workEi", GLOBAL(FUNC), 16, 32 },
					     { "table", LOCAL(OBJECT), 64, 8 } };
	uint64_t addr = fake_symtab_load(&puppet, "drawn.so", fakes, COUNT(fakes));
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);

	struct proc_location work = location_of(handle, addr + 21);
	REQUIRE_HEX(PROC_NAMED, work.reason);
	ATF_REQUIRE(work.object == proc_find_object(handle, "drawn.so"));
	ATF_REQUIRE_STREQ("_ZN2ns4workEi", work.name);
	ATF_REQUIRE_STREQ("ns::work(int)", work.demangled);
	REQUIRE_HEX(addr + 16, work.start);
	REQUIRE_HEX(32, work.size);
	REQUIRE_HEX(5, work.offset);
	REQUIRE_HEX(STT_FUNC, work.type);

	struct proc_location table = location_of(handle, addr + 64);
	ATF_REQUIRE(table.demangled == table.name);
	REQUIRE_HEX(STT_OBJECT, table.type);
	proc_free(handle);
	target_stop(&puppet);
}

TEST(each_address_without_a_name_has_its_reason)
{
	struct target puppet = plain_puppet();
	sh("gcc -shared -nostdlib -s -z noexecstack -o none.so -x assembler /dev/null");
	target_ask_addr(&puppet, "dlopen ./none.so");
	const struct fake_symbol fake = { "only", GLOBAL(FUNC), 0, 8 };
	const struct {
		uint64_t addr;
		enum proc_reason reason;
	} misses[] = {
		{ 0, PROC_UNMAPPED },
		{ UINT64_MAX, PROC_UNMAPPED },
		{ target_ask_addr(&puppet, "heap"), PROC_UNMAPPED },
		{ fake_symtab_load(&puppet, "one.so", &fake, 1) + 8, PROC_NOT_COVERED },
		{ maps_start(puppet.pid, "/none.so"), PROC_NO_SYMBOLS },
	};
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	for (size_t i = 0; i < COUNT(misses); i++) {
		struct proc_location location = location_of(handle, misses[i].addr);
		REQUIRE_HEX(misses[i].reason, location.reason);
		ATF_REQUIRE(location.name == NULL && location.demangled == NULL);
		REQUIRE_HEX(PROC_UNKNOWN, location.start);
		REQUIRE_HEX(misses[i].reason == PROC_UNMAPPED, location.object == NULL);
		REQUIRE_HEX(misses[i].reason == PROC_UNMAPPED,
			    location.file_offset == PROC_UNKNOWN);
	}
	const struct proc_object *none = proc_find_object(handle, "none.so");
	ATF_REQUIRE(none->symbols_from == NULL && none->problem != NULL);
	proc_free(handle);
	target_stop(&puppet);
}

TEST(return_address_is_named_after_the_call_before_it)
{
	struct target puppet = plain_puppet();
	const struct fake_symbol fakes[] = { { "caller", GLOBAL(FUNC), 0, 16 },
					     { "next", GLOBAL(FUNC), 16, 16 } };
	uint64_t addr = fake_symtab_load(&puppet, "drawn.so", fakes, COUNT(fakes)) + 16;
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	const struct proc_addr addrs[] = { { addr, true }, { addr, false }, { 0, true } };
	struct proc_location found[COUNT(addrs)];
	REQUIRE_OK(proc_symbolize(handle, addrs, COUNT(addrs), found, sizeof(found[0])));
	ATF_REQUIRE_STREQ("caller", found[0].name);
	ATF_REQUIRE_STREQ("next", found[1].name);
	REQUIRE_HEX(16, found[0].offset);
	REQUIRE_HEX(found[1].file_offset, found[0].file_offset);
	REQUIRE_HEX(PROC_UNMAPPED, found[2].reason);
	proc_free(handle);
	target_stop(&puppet);
}

TEST(file_offset_leads_to_the_same_bytes_and_back)
{
	struct scene scene = scene_start(NULL);
	uint64_t addr = target_ask_addr(&scene.puppet, "own puppet_data");
	struct proc_location data = location_of(scene.handle, addr + 4);
	ATF_REQUIRE_STREQ("2 3 4",
			  sh("od -An -td4 -N12 -j%" PRIu64 " puppet | xargs", data.file_offset));
	uint64_t back;
	REQUIRE_OK(proc_offset2addr(scene.handle, data.object, data.file_offset, &back));
	REQUIRE_HEX(addr + 4, back);
	REQUIRE_HEX(-1, proc_offset2addr(scene.handle, data.object, 1 << 30, &back));

	uint64_t bss = target_ask_addr(&scene.puppet, "own puppet_bss_end");
	REQUIRE_HEX(PROC_UNKNOWN, location_of(scene.handle, bss).file_offset);
	scene_end(&scene);
}

TEST(batch_agrees_with_single_lookups)
{
	struct scene scene = scene_start("libstdc++.so.6");
	static struct proc_addr addrs[4000];
	static struct proc_location found[COUNT(addrs)];
	static const char *const objects[] = { "a.out", "libc", "libstdc++", "[vdso]" };
	uint64_t random = 1;
	for (size_t i = 0; i < COUNT(addrs); i++) {
		const struct proc_object *object = proc_find_object(
			scene.handle, objects[next_random(&random) % COUNT(objects)]);
		addrs[i].addr = object->addr + next_random(&random) % (object->size + 64);
	}
	REQUIRE_OK(proc_symbolize(scene.handle, addrs, COUNT(addrs), found, sizeof(found[0])));

	size_t named = 0;
	for (size_t i = 0; i < COUNT(addrs); i++) {
		char name[8192];
		GElf_Sym sym;
		int result = proc_addr2sym(scene.handle, addrs[i].addr, name, sizeof(name), &sym);
		/* A PLT stub is no symbol, so only the batch call names it. */
		bool is_symbol = found[i].name != NULL && strstr(found[i].name, "@plt") == NULL;
		REQUIRE_HEX(is_symbol ? 0 : found[i].object ? ENOENT : -1, result);
		if (result != 0)
			continue;
		ATF_REQUIRE_STREQ(name, found[i].demangled);
		REQUIRE_HEX(sym.st_value, found[i].start);
		REQUIRE_HEX(sym.st_size, found[i].size);
		ATF_REQUIRE(proc_addr2map(scene.handle, addrs[i].addr) != NULL);
		ATF_REQUIRE(proc_objname(scene.handle, addrs[i].addr, name, sizeof(name)) != NULL);
		ATF_REQUIRE_STREQ(found[i].object->path, name);
		named++;
	}
	ATF_REQUIRE(named > COUNT(addrs) / 4);
	scene_end(&scene);
}

TEST(location_size_sets_the_stride)
{
	struct scene scene = scene_start(NULL);
	const struct proc_addr addrs[] = { { .addr = target_ask_addr(&scene.puppet, "own main") },
					   { .addr = target_ask_addr(&scene.puppet,
								     "own getpid") } };
	struct {
		struct proc_location known;
		uint64_t future;
	} grown[COUNT(addrs)];
	memset(grown, 0x5a, sizeof(grown));
	REQUIRE_OK(proc_symbolize(scene.handle, addrs, 2, &grown[0].known, sizeof(grown[0])));
	ATF_REQUIRE_STREQ("main", grown[0].known.name);
	ATF_REQUIRE_STREQ("getpid", grown[1].known.name);
	REQUIRE_HEX(0, grown[0].future);

	REQUIRE_HEX(-1, proc_symbolize(scene.handle, addrs, 2, &grown[0].known, 0));
	REQUIRE_HEX(EINVAL, errno);
	REQUIRE_OK(proc_symbolize(scene.handle, NULL, 0, NULL, sizeof(struct proc_location)));
	scene_end(&scene);
}

TEST(log_names_the_chosen_files_until_it_is_ended)
{
	host_collect_log();
	struct scene scene = scene_start(NULL);
	const char *log = host_log();
	REQUIRE_CONTAINS(log, path_here("puppet"));
	REQUIRE_CONTAINS(log, proc_find_object(scene.handle, "libc")->debug_path);

	proc_set_log(NULL, NULL);
	target_ask_addr(&scene.puppet, "dlopen libm.so.6");
	ATF_REQUIRE(proc_name2map(scene.handle, "libm.so.6") != NULL);
	ATF_REQUIRE_STREQ(log, host_log());
	scene_end(&scene);
}

TEST(library_prints_only_if_libproc_debug_is_set)
{
	struct target puppet = plain_puppet();
	const char *command = format("proctool objects -p %d 2>&1 >/dev/null", puppet.pid);
	ATF_REQUIRE_STREQ("", sh("env -u LIBPROC_DEBUG %s", command));
	REQUIRE_CONTAINS(sh("LIBPROC_DEBUG=1 %s", command), path_here("puppet"));
	target_stop(&puppet);
}

static void *fail_elsewhere(void *handle)
{
	proc_name2map(handle, "libelsewhere");
	return format("%s", proc_errmsg());
}

TEST(each_thread_has_the_message_of_its_own_failure)
{
	struct scene scene = scene_start(NULL);
	GElf_Sym sym;
	REQUIRE_HEX(ENOENT, proc_name2sym(scene.handle, "libc", "no_such_function", &sym, NULL));
	const char *own = format("%s", proc_errmsg());
	REQUIRE_CONTAINS(own, "no symbol");
	pthread_t thread;
	void *sentence;
	ATF_REQUIRE(pthread_create(&thread, NULL, fail_elsewhere, scene.handle) == 0);
	ATF_REQUIRE(pthread_join(thread, &sentence) == 0);
	REQUIRE_CONTAINS(sentence, "libelsewhere");
	ATF_REQUIRE_STREQ(own, proc_errmsg());
	scene_end(&scene);
}
