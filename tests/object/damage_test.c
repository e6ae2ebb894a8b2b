/* SPDX-License-Identifier: BSD-2-Clause */
/* Files that still load, but whose tables are damaged. Each costs only its own names. */
#include <stddef.h>

#include "environments/deployments.h"
#include "support/elf_edit.h"

#define SECTION(name, member) name, offsetof(Elf64_Shdr, member), sizeof(((Elf64_Shdr *)0)->member)
#define HEADER(member)	      NULL, offsetof(Elf64_Ehdr, member), sizeof(((Elf64_Ehdr *)0)->member)

/* A new value for a field of a section's header, or else of the ELF header. */
struct damage {
	const char *section;
	size_t offset;
	size_t size;
	uint64_t value;
};

static const struct damage table_damages[] = {
	{ HEADER(e_shoff), 1ULL << 40 },
	{ HEADER(e_shoff), UINT64_MAX - 63 },
	{ HEADER(e_shnum), 0xfeff },
	{ HEADER(e_shentsize), 1 },
	{ SECTION(".symtab", sh_offset), UINT64_MAX - 7 },
	{ SECTION(".symtab", sh_size), 24ULL << 26 },
	{ SECTION(".symtab", sh_size), UINT64_MAX / 24 * 24 },
	{ SECTION(".symtab", sh_entsize), 7 },
	{ SECTION(".symtab", sh_link), 0xffffff },
	{ SECTION(".symtab", sh_link), 1 },
	{ SECTION(".strtab", sh_offset), 1ULL << 40 },
	{ SECTION(".strtab", sh_size), 1ULL << 40 },
	{ SECTION(".strtab", sh_type), SHT_NOBITS },
};

static void apply_damage(const struct damage *damage, const char *from, const char *to)
{
	printf("%s+%zu = %#" PRIx64 "\n", damage->section ? damage->section : "header",
	       damage->offset, damage->value);
	struct edit edit = edit_open(from);
	char *header = damage->section ? (char *)edit_section(&edit, damage->section) : edit.bytes;
	memcpy(header + damage->offset, &damage->value, damage->size);
	edit.path = to;
	edit_close(&edit);
}

struct setup {
	struct target puppet;
	struct sample healthy;
};

static struct setup setup_start(size_t mebibytes)
{
	sample_build("bravo", "gcc");
	struct setup setup = { .puppet = trickster_start() };
	setup.healthy = sample_load(&setup.puppet, "bravo", NULL);
	host_cap(mebibytes, 30);
	return setup;
}

/* Loads ./victim.so, checks it on a lazy and an eager handle, and unloads it. */
static void examine(struct setup *setup, void (*check)(struct proc_handle *, struct sample))
{
	struct sample victim = sample_load(&setup->puppet, "alpha", "./victim.so");
	host_collect_log();
	const int modes[] = { LAZY, PATTACH_RDONLY };
	for (size_t i = 0; i < COUNT(modes); i++) {
		struct proc_handle *handle = attach(setup->puppet.pid, modes[i]);
		check(handle, victim);
		sample_require_all(handle, setup->healthy);
		proc_free(handle);
	}
	target_ask_addr(&setup->puppet, "dlclose");
	unlink("victim.so");
}

static void require_explained_loss(struct proc_handle *handle, struct sample victim)
{
	sample_require_exported(handle, victim);
	if (*name_at(handle, victim.hidden) == '\0')
		require_explained(owner_of(handle, victim.hidden));
}

TEST(damaged_symtab_leaves_the_dynamic_names)
{
	sample_build("alpha", "gcc");
	struct setup setup = setup_start(64);
	for (size_t i = 0; i < COUNT(table_damages); i++) {
		apply_damage(&table_damages[i], "libalpha.so", "victim.so");
		examine(&setup, require_explained_loss);
	}
	target_stop(&setup.puppet);
}

static void require_static_name(struct proc_handle *handle, struct sample victim)
{
	REQUIRE_NAME(handle, victim.hidden, "alpha_hidden");
	REQUIRE_NAME(handle, victim.exported, "alpha_exported");
}

TEST(damage_elsewhere_leaves_the_symtab)
{
	static const struct damage damages[] = {
		{ HEADER(e_shstrndx), 0xfe00 },
		{ SECTION(".shstrtab", sh_size), 1ULL << 40 },
		{ SECTION(".dynsym", sh_size), 24ULL << 36 },
		{ SECTION(".dynstr", sh_offset), 1ULL << 40 },
		{ SECTION(".note.gnu.build-id", sh_size), UINT64_MAX },
		{ SECTION(".gnu.version", sh_size), 1 },
		{ SECTION(".gnu.version_d", sh_info), UINT32_MAX },
		{ SECTION(".gnu.version_d", sh_offset), 0 },
	};
	sample_build("alpha", "gcc -Wl,--build-id,--default-symver");
	struct setup setup = setup_start(64);
	for (size_t i = 0; i < COUNT(damages); i++) {
		apply_damage(&damages[i], "libalpha.so", "victim.so");
		examine(&setup, require_static_name);
	}
	target_stop(&setup.puppet);
}

TEST(table_beyond_the_limit_is_refused_even_if_the_file_is_that_big)
{
	sample_build("alpha", "gcc");
	struct setup setup = setup_start(64);
	apply_damage(&(struct damage){ SECTION(".symtab", sh_size), 24ULL << 28 }, "libalpha.so",
		     "victim.so");
	ATF_REQUIRE(truncate("victim.so", 8LL << 30) == 0);
	examine(&setup, require_explained_loss);
	target_stop(&setup.puppet);
}

TEST(names_beyond_the_string_table_are_not_read)
{
	sample_build("alpha", "gcc");
	struct setup setup = setup_start(64);
	struct edit edit = edit_open("libalpha.so");
	const char *names = edit_contents(&edit, ".strtab");
	const char *name =
		memmem(names, edit_section(&edit, ".strtab")->sh_size, "alpha_hidden", 12);
	uint64_t sizes[] = { 0, 1, name - names + strlen("alpha_h") };
	free(edit.bytes);
	for (size_t i = 0; i < COUNT(sizes); i++) {
		apply_damage(&(struct damage){ SECTION(".strtab", sh_size), sizes[i] },
			     "libalpha.so", "victim.so");
		examine(&setup, sample_require_exported);
	}
	target_stop(&setup.puppet);
}

static int touch_symbol(void *arg, const struct proc_symbol *symbol)
{
	*(size_t *)arg += strlen(symbol->name) + (symbol->version ? strlen(symbol->version) : 0);
	return 0;
}

/* Random bytes can make a table that is sound but untrue, so any answer will do. */
static void ask_everything(struct proc_handle *handle, struct sample victim)
{
	const struct proc_object *object = owner_of(handle, victim.exported);
	ATF_REQUIRE_STREQ("victim.so", object->name);
	size_t length = 0;
	GElf_Sym sym;
	name_at(handle, victim.hidden);
	proc_name2sym(handle, "victim.so", "alpha_hidden", &sym, NULL);
	proc_visit_symbols(handle, object, PROC_AS_STORED, touch_symbol, &length);
	proc_visit_symbols(handle, object, PROC_BY_ADDR, touch_symbol, &length);
}

TEST(random_damage_to_what_the_loader_ignores_spoils_no_other_object)
{
	sample_build("alpha", "gcc -Wl,--default-symver");
	struct setup setup = setup_start(64);
	uint64_t random = 1;
	for (size_t round = 0; round < 200; round++) {
		struct edit edit = edit_open("libalpha.so");
		size_t start = edit_section(&edit, ".symtab")->sh_offset;
		for (size_t i = 0; i <= round; i++) {
			size_t offset = start + next_random(&random) % (edit.size - start);
			edit.bytes[offset] = (char)next_random(&random);
		}
		edit.path = "victim.so";
		edit_close(&edit);
		examine(&setup, ask_everything);
	}
	target_stop(&setup.puppet);
}

static void require_debug_file_is_blamed(struct proc_handle *handle, struct sample victim)
{
	sample_require_exported(handle, victim);
	REQUIRE_CONTAINS(host_log(), "alpha.debug");
}

TEST(damaged_debug_file_leaves_the_dynamic_names)
{
	sample_build("alpha", "gcc -g -Wl,--build-id");
	split_debug("libalpha.so", "alpha.debug");
	sh("objcopy --add-gnu-debuglink=alpha.debug libalpha.so && mv alpha.debug sound");
	struct setup setup = setup_start(64);
	for (size_t i = 0; i < COUNT(table_damages); i++) {
		apply_damage(&table_damages[i], "sound", "alpha.debug");
		sh("cp libalpha.so victim.so");
		examine(&setup, require_debug_file_is_blamed);
	}
	static const char *const makers[] = { "true", "seq 1000", "head -c 40 sound",
					      "head -c 1500 sound", "head -c -100 sound" };
	for (size_t i = 0; i < COUNT(makers); i++) {
		sh("rm alpha.debug && %s >alpha.debug && cp libalpha.so victim.so", makers[i]);
		examine(&setup, require_debug_file_is_blamed);
	}
	target_stop(&setup.puppet);
}

TEST(damaged_debug_link_leaves_the_dynamic_names)
{
	sample_build("alpha", "gcc -s");
	static const char *const makers[] = { "printf x", "printf 'a\\0'", "head -c 8 /dev/zero",
					      "printf %09000d 0",
					      "printf '%09000d\\0\\0\\0\\0crc.' 0" };
	struct setup setup = setup_start(64);
	for (size_t i = 0; i < COUNT(makers); i++) {
		sh("%s >link && objcopy --add-section .gnu_debuglink=link libalpha.so victim.so",
		   makers[i]);
		examine(&setup, sample_require_exported);
	}
	target_stop(&setup.puppet);
}

static void pack_victim(const char *maker)
{
	puts(maker);
	sh("{ %s; } >packed && objcopy --update-section .gnu_debugdata=packed libalpha.so "
	   "victim.so",
	   maker);
}

TEST(damaged_mini_debug_info_leaves_the_dynamic_names)
{
	sample_build("alpha", "gcc");
	sh("sh \"$FIXTURES/deployments/mini_debug_info.sh\" libalpha.so");
	apply_damage(&(struct damage){ SECTION(".symtab", sh_size), 24ULL << 26 }, "mini",
		     "unsound");
	static const char *const makers[] = {
		"printf x",
		"seq 1000",
		"head -c 200 mini.xz",
		"head -c 200 mini.xz; printf spoilt; tail -c +207 mini.xz",
		"seq 1000 | xz -0",
		"xz -0 </dev/null",
		"xz -0 <unsound",
		"xz -0 <mini.xz",
	};
	struct setup setup = setup_start(64);
	for (size_t i = 0; i < COUNT(makers); i++) {
		pack_victim(makers[i]);
		examine(&setup, require_explained_loss);
	}
	target_stop(&setup.puppet);
}

static void require_refusal(struct proc_handle *handle, struct sample victim)
{
	REQUIRE_NAME(handle, victim.hidden, "");
	require_explained_loss(handle, victim);
}

TEST(mini_debug_info_over_256_mib_is_refused)
{
	sample_build("alpha", "gcc");
	sh("sh \"$FIXTURES/deployments/mini_debug_info.sh\" libalpha.so");
	pack_victim("truncate -s 257M mini && xz -0 <mini");
	struct setup setup = setup_start(600);
	examine(&setup, require_refusal);
	target_stop(&setup.puppet);
}
