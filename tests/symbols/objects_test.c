/* SPDX-License-Identifier: BSD-2-Clause */
/* Objects: their names, their mappings and how long what the library returns lasts. */
#include "scene.h"

static uint64_t lowest(struct proc_handle *handle, const char *name)
{
	const prmap_t *map = proc_name2map(handle, name);
	const struct proc_object *object = proc_find_object(handle, name);
	ATF_REQUIRE_MSG(map != NULL && object != NULL, "%s: %s", name, proc_errmsg());
	REQUIRE_HEX(map->pr_vaddr, object->addr);
	return map->pr_vaddr;
}

/* Returns the address of its lowest mapping. */
static uint64_t load_as(struct target *puppet, const char *path, const char *soname)
{
	sample_build("alpha", soname != NULL ? format("gcc -Wl,-soname,%s", soname) : "gcc");
	sh("install -D libalpha.so %s", path);
	target_ask_addr(puppet, "dlopen ./%s", path);
	return maps_start(puppet->pid, path_here(path));
}

TEST(object_answers_to_each_form_of_its_name)
{
	struct scene scene = scene_start(NULL);
	uint64_t addr = load_as(&scene.puppet, "libfile-1.2.so", "libsoname.so.7");
	const char *const names[] = { path_here("libfile-1.2.so"),
				      "libfile-1.2.so",
				      "libsoname.so.7",
				      "libfile-1",
				      "libsoname",
				      "libsoname.so",
				      "libfi" };
	for (size_t i = 0; i < COUNT(names); i++)
		REQUIRE_HEX(addr, lowest(scene.handle, names[i]));

	const char *const others[] = { "libsona", "file-1.2.so",      "libfile-1.2.so.1",
				       "",	  path_here("libfi"), "/elsewhere/libfile-1.2.so" };
	for (size_t i = 0; i < COUNT(others); i++) {
		errno = 0;
		ATF_REQUIRE_MSG(proc_name2map(scene.handle, others[i]) == NULL && errno != 0,
				"\"%s\" matches", others[i]);
		ATF_REQUIRE(proc_find_object(scene.handle, others[i]) == NULL);
	}
	scene_end(&scene);
}

TEST(better_match_beats_the_loaders_order)
{
	static const struct {
		const char *path;
		const char *soname;
	} worst_first[] = { { "1/keyring.so", NULL },
			    { "2/key.so", NULL },
			    { "3/other.so", "key" },
			    { "4/key", NULL } };
	struct scene scene = scene_start(NULL);
	for (size_t i = 0; i < COUNT(worst_first); i++) {
		uint64_t addr = load_as(&scene.puppet, worst_first[i].path, worst_first[i].soname);
		proc_updatesyms(scene.handle);
		REQUIRE_HEX(addr, lowest(scene.handle, "key"));
	}
	scene_end(&scene);
}

TEST(tie_goes_to_the_loaders_order)
{
	struct scene scene = scene_start(NULL);
	uint64_t first = load_as(&scene.puppet, "z/libtwin.so", NULL);
	uint64_t second = load_as(&scene.puppet, "a/libtwin.so", NULL);
	REQUIRE_HEX(first, lowest(scene.handle, "libtwin.so"));
	REQUIRE_HEX(second, lowest(scene.handle, path_here("a/libtwin.so")));
	scene_end(&scene);
}

TEST(a_out_is_the_program_unless_an_object_has_that_name)
{
	struct scene scene = scene_start(NULL);
	load_as(&scene.puppet, "a.outer", NULL);
	proc_updatesyms(scene.handle);
	REQUIRE_HEX(maps_start(scene.puppet.pid, "/puppet"), lowest(scene.handle, "a.out"));
	uint64_t addr = load_as(&scene.puppet, "real/a.out", NULL);
	proc_updatesyms(scene.handle);
	REQUIRE_HEX(addr, lowest(scene.handle, "a.out"));
	scene_end(&scene);
}

TEST(loader_goes_by_its_linux_name)
{
	struct scene scene = scene_start(NULL);
	uint64_t addr = maps_start(scene.puppet.pid, "/ld-linux");
	REQUIRE_HEX(addr, lowest(scene.handle, "ld-linux-x86-64.so.2"));
	REQUIRE_HEX(target_ask_addr(&scene.puppet, "dlsym __tls_get_addr"),
		    addr_of(scene.handle, "ld-linux", "__tls_get_addr"));
	scene_end(&scene);
}

TEST(program_and_library_of_one_name_stay_apart)
{
	sample_build("alpha", "gcc");
	sh("mkdir lib && mv libalpha.so lib/puppet");
	puppet_build("gcc -Wl,--no-as-needed lib/puppet");
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	sample_require_all(handle, sample_find(&puppet, "alpha"));
	REQUIRE_HEX(target_ask_addr(&puppet, "own main"), addr_of(handle, "puppet", "main"));
	GElf_Sym sym;
	REQUIRE_HEX(ENOENT, proc_name2sym(handle, "puppet", "alpha_exported", &sym, NULL));
	REQUIRE_HEX(ENOENT, proc_name2sym(handle, path_here("lib/puppet"), "main", &sym, NULL));
	proc_free(handle);
	target_stop(&puppet);
}

TEST(libraries_come_from_the_process_not_from_the_search_path)
{
	sample_build("alpha", "gcc -Wl,-soname,libz.so.1");
	struct scene scene = scene_start("./libalpha.so");
	REQUIRE_HEX(sample_find(&scene.puppet, "alpha").hidden,
		    addr_of(scene.handle, "libz.so.1", "alpha_hidden"));
	ATF_REQUIRE(proc_name2map(scene.handle, "libm.so.6") == NULL);
	scene_end(&scene);
}

TEST(each_mapping_is_as_the_kernel_shows_it)
{
	struct scene scene = scene_start(NULL);
	char *lines = sh("grep ' /' /proc/%d/maps", scene.puppet.pid);
	while (lines != NULL) {
		char *rest = strsep(&lines, "\n");
		uint64_t start = strtoull(rest, &rest, 16);
		uint64_t end = strtoull(rest + 1, &rest, 16);
		const char *path = strchr(rest, '/');
		const prmap_t *map = proc_addr2map(scene.handle, end - 1);
		ATF_REQUIRE(map != NULL);
		REQUIRE_HEX(start, map->pr_vaddr);
		REQUIRE_HEX(end - start, map->pr_size);
		REQUIRE_HEX(start - maps_start(scene.puppet.pid, path), map->pr_offset);
		REQUIRE_HEX((rest[1] == 'r' ? MA_READ : 0) | (rest[2] == 'w' ? MA_WRITE : 0) |
				    (rest[3] == 'x' ? MA_EXEC : 0),
			    map->pr_mflags & (MA_READ | MA_WRITE | MA_EXEC));
		ATF_REQUIRE_STREQ(path, map->pr_mapname);

		char name[PATH_MAX];
		ATF_REQUIRE(proc_objname(scene.handle, start, name, sizeof(name)) == name);
		ATF_REQUIRE_STREQ(path, name);
	}
	scene_end(&scene);
}

TEST(anonymous_tail_of_bss_belongs_to_its_object)
{
	struct scene scene = scene_start(NULL);
	uint64_t addr = target_ask_addr(&scene.puppet, "own puppet_bss_end");
	REQUIRE_NAME(scene.handle, addr, "puppet_bss");
	const prmap_t *map = proc_addr2map(scene.handle, addr);
	ATF_REQUIRE(map != NULL && addr - map->pr_vaddr < map->pr_size);
	ATF_REQUIRE_STREQ(path_here("puppet"), map->pr_mapname);
	REQUIRE_HEX(map->pr_vaddr - lowest(scene.handle, "a.out"), map->pr_offset);
	char path[PATH_MAX];
	ATF_REQUIRE(proc_objname(scene.handle, addr, path, sizeof(path)) != NULL);
	ATF_REQUIRE_STREQ(path_here("puppet"), path);
	scene_end(&scene);
}

TEST(anonymous_memory_has_a_mapping_without_a_name)
{
	struct scene scene = scene_start(NULL);
	uint64_t addr = target_ask_addr(&scene.puppet, "heap");
	const prmap_t *map = proc_addr2map(scene.handle, addr);
	ATF_REQUIRE(map != NULL && addr - map->pr_vaddr < map->pr_size);
	ATF_REQUIRE_STREQ("", map->pr_mapname);
	scene_end(&scene);
}

TEST(unmapped_address_has_no_mapping_and_no_path)
{
	struct scene scene = scene_start(NULL);
	char path[16] = "untouched";
	errno = 0;
	ATF_REQUIRE(proc_addr2map(scene.handle, 0x1000) == NULL && errno != 0);
	errno = 0;
	ATF_REQUIRE(proc_objname(scene.handle, 0x1000, path, sizeof(path)) == NULL && errno != 0);
	ATF_REQUIRE_STREQ("untouched", path);
	scene_end(&scene);
}

TEST(short_buffer_gets_a_cut_terminated_path)
{
	struct scene scene = scene_start(NULL);
	char path[8] = "#######";
	ATF_REQUIRE(proc_objname(scene.handle, lowest(scene.handle, "a.out"), path, 4) == path);
	ATF_REQUIRE_STREQ(format("%.3s", path_here("puppet")), path);
	ATF_REQUIRE_STREQ("###", path + 4);
	scene_end(&scene);
}

struct seen_objects {
	struct proc_handle *handle;
	const char *names;
};

static int note_object(void *arg, const prmap_t *map, const char *name)
{
	struct seen_objects *seen = arg;
	char magic[SELFMAG];
	REQUIRE_HEX(SELFMAG, proc_read(seen->handle, magic, SELFMAG, map->pr_vaddr));
	ATF_REQUIRE(memcmp(magic, ELFMAG, SELFMAG) == 0);
	REQUIRE_HEX(0, map->pr_offset);
	proc_updatesyms(seen->handle);
	REQUIRE_HEX(map->pr_vaddr, lowest(seen->handle, name));
	seen->names = format("%s %s", seen->names, name);
	return 0;
}

TEST(iteration_gives_each_object_once_at_its_elf_header)
{
	struct scene scene = scene_with_kinds();
	struct seen_objects seen = { scene.handle, "" };
	REQUIRE_OK(proc_iter_objs(scene.handle, note_object, &seen));
	ATF_REQUIRE_STREQ(" puppet [vdso] libc.so.6 ld-linux-x86-64.so.2 libkinds.so", seen.names);
	scene_end(&scene);
}

static int stop_at_second(void *arg, const prmap_t *map, const char *name)
{
	(void)map, (void)name;
	return ++*(int *)arg == 2 ? -42 : 0;
}

static int stop_at_second_visit(void *arg, const struct proc_object *object)
{
	return stop_at_second(arg, NULL, object->name);
}

TEST(callback_ends_the_walk_with_its_own_value)
{
	struct scene scene = scene_start(NULL);
	int calls[2] = { 0, 0 };
	REQUIRE_HEX(-42, proc_iter_objs(scene.handle, stop_at_second, &calls[0]));
	REQUIRE_HEX(-42, proc_visit_objects(scene.handle, stop_at_second_visit, &calls[1]));
	ATF_REQUIRE(calls[0] == 2 && calls[1] == 2);
	scene_end(&scene);
}

static int note_visited_object(void *arg, const struct proc_object *object)
{
	struct seen_objects *seen = arg;
	proc_updatesyms(seen->handle);
	ATF_REQUIRE(proc_find_object(seen->handle, object->path) == object);
	REQUIRE_HEX(*seen->names == '\0' ? PROC_OBJECT_PROGRAM : 0, object->flags);
	seen->names = format("%s %s", seen->names, object->name);
	return 0;
}

TEST(visit_goes_in_the_loaders_order_with_lasting_pointers)
{
	struct scene scene = scene_with_kinds();
	struct seen_objects seen = { scene.handle, "" };
	REQUIRE_OK(proc_visit_objects(scene.handle, note_visited_object, &seen));
	ATF_REQUIRE_STREQ(" puppet [vdso] libc.so.6 ld-linux-x86-64.so.2 libkinds.so", seen.names);
	scene_end(&scene);
}

TEST(object_describes_its_file_and_its_place)
{
	sample_build("alpha", "gcc -Wl,-soname,libalpha.so.1,--build-id,-Ttext-segment=0x200000");
	struct scene scene = scene_start("./libalpha.so");
	struct sample alpha = sample_find(&scene.puppet, "alpha");
	const struct proc_object *object = owner_of(scene.handle, alpha.hidden);
	ATF_REQUIRE_STREQ(path_here("libalpha.so"), object->path);
	ATF_REQUIRE_STREQ("libalpha.so.1", object->soname);
	ATF_REQUIRE_STREQ(readelf_build_id("libalpha.so"), object->build_id);
	ATF_REQUIRE_STREQ("dynsym,symtab", object->symbols_from);
	ATF_REQUIRE(object->debug_path == NULL && object->problem == NULL);
	REQUIRE_HEX(maps_start(scene.puppet.pid, "libalpha.so"), object->addr);
	REQUIRE_HEX(alpha.hidden - nm_vaddr("libalpha.so", "alpha_hidden"), object->bias);
	const char *end =
		sh("grep libalpha /proc/%d/maps | tail -1 | cut -d- -f2", scene.puppet.pid);
	REQUIRE_HEX(strtoull(end, NULL, 16), object->addr + object->size);
	scene_end(&scene);
}

TEST(what_was_returned_outlasts_its_object_and_every_refresh)
{
	proc_set_cache_limit(0);
	sample_build("alpha", "gcc");
	sample_build("bravo", "gcc");
	struct scene scene = scene_start("./libalpha.so");
	uint64_t addr = sample_find(&scene.puppet, "alpha").hidden;
	const prmap_t *text = proc_addr2map(scene.handle, addr);
	const prmap_t *header = proc_name2map(scene.handle, "libalpha");
	struct proc_location location = location_of(scene.handle, addr);

	for (size_t i = 0; i < 20; i++) {
		target_ask_addr(&scene.puppet, "dlclose");
		struct sample bravo = sample_load(&scene.puppet, "bravo", NULL);
		proc_updatesyms(scene.handle);
		ATF_REQUIRE_STREQ(path_here("libbravo.so"),
				  proc_addr2map(scene.handle, bravo.hidden)->pr_mapname);
	}
	ATF_REQUIRE_STREQ(path_here("libalpha.so"), text->pr_mapname);
	ATF_REQUIRE_STREQ(path_here("libalpha.so"), header->pr_mapname);
	ATF_REQUIRE(addr - text->pr_vaddr < text->pr_size);
	ATF_REQUIRE_STREQ("alpha_hidden", location.name);
	ATF_REQUIRE_STREQ("libalpha.so", location.object->name);
	scene_end(&scene);
}

TEST(unchanged_mapping_keeps_its_record)
{
	struct scene scene = scene_start(NULL);
	uint64_t addr = target_ask_addr(&scene.puppet, "own main");
	const prmap_t *map = proc_addr2map(scene.handle, addr);
	target_ask_addr(&scene.puppet, "dlopen libm.so.6");
	proc_updatesyms(scene.handle);
	ATF_REQUIRE(map != NULL && proc_addr2map(scene.handle, addr + 1) == map);
	scene_end(&scene);
}
