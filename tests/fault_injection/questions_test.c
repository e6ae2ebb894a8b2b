/* SPDX-License-Identifier: BSD-2-Clause */
/* Each kind of question on an open handle, while memory or descriptors run short. */
#include "fault_injection/scene.h"

#define SELL "_ZN4shop4sellEi"

static int attach_flags = LAZY;
static uint64_t sell;
static uint64_t bias;

static void open_handle(void)
{
	handle = attach(puppet.pid, attach_flags);
}

static void sweep_handle(int (*work)(void), const char *const *truths)
{
	sweep((struct sweep){ work, truths, open_handle, scene_close, scene_require_unharmed });
}

static void start_shop(const char *flags)
{
	scene_start();
	scene_build_shop(flags);
	target_ask_addr(&puppet, "dlopen ./libshop.so");
	sell = scene_find(SELL);
	bias = sell - nm_vaddr("libshop.so", SELL);
}

static uint64_t lengthy;

/* The first rounds scan, and the later ones build both indexes. */
static int look_up(void)
{
	for (int round = 0; round < 3; round++) {
		if (say_name_at(sell + 1) != 0 || say_symbol("libshop", "serve") != 0)
			return -1;
	}
	return say_symbol("libshop", "_RNvC5DGramu7caf_dma") != 0 ? -1 : say_name_at(lengthy);
}

TEST(lookups_by_address_and_name)
{
	start_shop("");
	lengthy = scene_find(sh("nm -j libshop.so | grep Z300"));
	sweep_handle(look_up,
		     TRUTHS("shop::sell(int)+1", "serve+0", "abcabc()+0", "DGram::caf\u00e9+0"));
}

static struct proc_addr batch[5];

static int symbolize(void)
{
	return say_locations(batch, COUNT(batch));
}

static const char *perf_map;

static void remove_perf_map(void)
{
	unlink(perf_map);
}

static uint64_t generate_code(void)
{
	uint64_t code = target_ask_addr(&puppet, "call %" PRIx64, scene_find("generate"));
	perf_map = format("/tmp/perf-%d.map", puppet.pid);
	REQUIRE_OK(atexit(remove_perf_map));
	sh("echo '%" PRIx64 " 10 _Z6jittedv' >%s", code, perf_map);
	return code;
}

TEST(batch_with_a_stub_an_unnamed_function_and_generated_code)
{
	start_shop("");
	batch[0].addr = sell;
	batch[1].addr =
		bias + strtoull(sh("objdump -d libshop.so | grep '<getppid@plt>:'"), NULL, 16);
	batch[2].addr = generate_code();
	batch[3].addr = 1;
	sample_build("bare", "gcc -s");
	batch[4].addr = sample_load(&puppet, "bare", NULL).hidden + 2;
	sweep_handle(symbolize, TRUTHS("`shop::sell(int),", "`getppid@plt,", "`jitted(),",
				       format("libbare.so`-, reason %d, 2 of", PROC_NOT_COVERED)));
}

static int say_sym(void *arg, const GElf_Sym *sym, const char *name)
{
	(void)arg;
	return say("%s = %" PRIx64 "\n", name, sym->st_value);
}

static int say_versioned(void *arg, const struct proc_symbol *symbol)
{
	(void)arg;
	return say("%s@%s\n", symbol->name, or_none(symbol->version));
}

static int say_map(void *arg, const prmap_t *map, const char *name)
{
	(void)arg;
	return say("%s at %" PRIxPTR "\n", name, map->pr_vaddr);
}

static int say_loaded(const rd_loadobj_t *loaded, void *arg)
{
	(void)arg;
	return loaded->rdl_prot & RD_RDL_X ? say("%s\n", loaded->rdl_path) : 0;
}

static int iterate(void)
{
	const struct proc_object *shop = proc_find_object(handle, "libshop");
	const prmap_t *map = shop != NULL ? proc_addr2map(handle, sell) : NULL;
	if (map == NULL || say_map(NULL, map, "code") != 0 ||
	    proc_iter_objs(handle, say_map, NULL) != 0 ||
	    rd_loadobj_iter(proc_rdagent(handle), say_loaded, NULL) != RD_OK ||
	    proc_visit_symbols(handle, shop, PROC_AS_STORED, say_versioned, NULL) != 0 ||
	    proc_visit_symbols(handle, shop, PROC_BY_ADDR, say_versioned, NULL) != 0)
		return -1;
	return proc_iter_symbyaddr(handle, "libshop", PR_SYMTAB, BIND_ANY | TYPE_ANY, say_sym,
				   NULL);
}

TEST(iteration_over_objects_and_symbols)
{
	start_shop("-Wl,--default-symver");
	sweep_handle(iterate, TRUTHS(format(SELL " = %" PRIx64, sell), "serve@libshop.so",
				     format("libshop.so at %" PRIx64, bias)));
}

static int follow_ifuncs(void)
{
	const struct proc_lookup_options options = { .size = sizeof(options),
						     .flags = PROC_LOOKUP_FOLLOW_IFUNCS };
	GElf_Sym sym;
	char path[PATH_MAX];
	if (proc_name2sym_opts(handle, PROC_EVERY_OBJECT, "strlen", &options, &sym, NULL) != 0 ||
	    proc_mapping_path(handle, sym.st_value, path, sizeof(path)) != 0)
		return -1;
	say("strlen = %" PRIx64 " in %s\n", sym.st_value, path);
	return proc_iter_symbyaddr_opts(handle, "libshop", PR_DYNSYM, BIND_ANY | TYPE_FUNC,
					&options, say_sym, NULL);
}

TEST(lookups_through_indirect_functions)
{
	start_shop("");
	sweep_handle(follow_ifuncs, TRUTHS(format(SELL " = %" PRIx64, sell), "/libc.so.6"));
}

static int find_source(void)
{
	struct proc_source chain[4];
	ssize_t count = proc_addr2source(handle, (struct proc_addr){ batch[0].addr, false }, chain,
					 4, sizeof(*chain));
	for (ssize_t i = 0; i < count; i++)
		say("%s in %s:%u\n", or_none(chain[i].function), or_none(chain[i].file),
		    chain[i].line);
	return count < 0 ? -1 : 0;
}

static void sweep_source(const char *flags)
{
	start_shop(flags);
	batch[0].addr =
		bias + strtoull(sh("readelf -n libshop.so | sed -n 's/.*Location://p'"), NULL, 16);
	const char *line =
		sh("grep -n STAP_PROBE \"$FIXTURES/fault_injection/shop.cc\" | cut -d: -f1");
	sweep_handle(find_source, TRUTHS("ring_up", format("shop.cc:%s\n", line), "sell"));
}

TEST(source_lines_from_compressed_sections)
{
	sweep_source("-g -gz");
}

TEST(source_lines_from_sections_that_are_read_in_parts)
{
	sweep_source("-g -xc \"$FIXTURES/dwarf/padding.c\"");
}

TEST(source_lines_from_split_dwarf)
{
	sweep_source("-g -gsplit-dwarf");
}

TEST(source_lines_from_a_common_file)
{
	sweep_source("-g && cp libshop.so twin && dwz -m \"$PWD/common\" libshop.so twin");
}

static int unwind(void)
{
	struct proc_addr frames[16];
	enum proc_stack_end end = PROC_STACK_DAMAGED;
	pid_t tid;
	ssize_t count = proc_threads(handle, &tid, 1);
	if (count > 0)
		count = proc_unwind(handle, tid, frames, COUNT(frames), &end);
	if (count < 0)
		return -1;
	say("end %d\n", end);
	return say_locations(frames, count);
}

TEST(unwinding)
{
	scene_start();
	scene_require_unharmed();
	attach_flags = PATTACH_LAZY;
	sweep_handle(unwind, TRUTHS("puppet`main,", "puppet`_start,",
				    format("end %d", PROC_STACK_COMPLETE)));
}

static int resolve(void)
{
	static const char *const probes[] = { "libshop:shop::s*:return", "libshop:greet",
					      "libshop:getppid@plt", "usdt:libshop:shop:sale" };
	for (size_t i = 0; i < COUNT(probes); i++) {
		if (say_sites(probes[i], NULL) != 0)
			return -1;
	}
	return say_sites("getppid", "libshop");
}

TEST(probes_of_every_kind)
{
	start_shop("");
	sweep_handle(resolve,
		     TRUTHS(format("shop::sell(int) at %" PRIx64, sell),
			    format("at %" PRIx64 ", kind %d", scene_find("serve"), PROC_SITE_IFUNC),
			    "`getppid@plt", "args -4@", "libc.so.6`getppid"));
}

static int say_exit(void *arg, const struct proc_exit *exit)
{
	(void)arg;
	return say("exit %d at %" PRIx64 "\n", exit->kind, exit->addr);
}

static const char *line_probe;

static int resolve_places(void)
{
	if (say_sites(line_probe, NULL) != 0 || say_sites("libshop:" SELL "+0", NULL) != 0)
		return -1;
	return proc_visit_exits(handle, NULL, sell, say_exit, NULL);
}

TEST(lines_offsets_and_exits)
{
	start_shop("-g");
	line_probe = sh("grep -n 'till = ' \"$FIXTURES/fault_injection/shop.cc\" | "
			"sed 's/:.*//; s/^/libshop:shop.cc:/'");
	sweep_handle(resolve_places, TRUTHS(format("kind %d", PROC_SITE_LINE),
					    format("kind %d", PROC_SITE_OFFSET), "exit 0"));
}

static int resolve_inlined(void)
{
	return say_sites("libshop:shop::ring_up", NULL);
}

TEST(probe_of_an_inlined_function)
{
	start_shop("-g");
	sweep_handle(resolve_inlined, TRUTHS(format("kind %d", PROC_SITE_INLINE)));
}

/* Unlike target_ask(), this allocates nothing. */
static void tell_puppet(const char *line)
{
	char reply[32];
	ATF_REQUIRE(write(fileno(puppet.input), line, strlen(line)) > 0);
	ATF_REQUIRE(read(fileno(puppet.output), reply, sizeof(reply)) > 2 || reply[0] == '1');
}

static bool loaded;

static int load_and_look(void)
{
	if (!loaded)
		tell_puppet("dlopen ./libextra.so\n");
	loaded = true;
	return say_symbol("libextra", "extra_hidden");
}

static void unload_and_close(void)
{
	tell_puppet("dlclose\n");
	loaded = false;
	scene_close();
}

static void sweep_loading(int flags)
{
	scene_start();
	attach_flags = flags;
	sweep((struct sweep){ load_and_look, TRUTHS("extra_hidden+0"), open_handle,
			      unload_and_close, scene_require_unharmed });
}

TEST(new_library_under_a_read_only_handle)
{
	sweep_loading(PATTACH_RDONLY);
}

TEST(new_library_under_a_controlling_handle)
{
	sweep_loading(PATTACH_NOSTOP);
}
