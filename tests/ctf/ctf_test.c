/* SPDX-License-Identifier: BSD-2-Clause */
/* Types, from objects built with gcc -gctf. */
#include "control/subjects.h"

static struct proc_handle *load(struct target *puppet, const char *path)
{
	puppet_build(CC_64);
	*puppet = puppet_start("./puppet");
	target_ask_addr(puppet, "dlopen %s", path);
	return attach(puppet->pid, PATTACH_RDONLY);
}

#ifdef WITH_CTF

#include <byteswap.h>
#include <ctf-api.h>
#include <zlib.h>

#include "support/elf_edit.h"
#include "support/host.h"

static void require_type(ctf_dict_t *dict, ctf_id_t type, const char *expected)
{
	char name[64] = "";
	ctf_type_name(dict, type, name, sizeof(name));
	ATF_REQUIRE_STREQ(expected, name);
}

TEST(types_and_function_signatures_resolve)
{
	struct target puppet;
	char *path = build_plugin(CC_64 " -gctf", "typed", 1);
	struct proc_handle *handle = load(&puppet, path);
	target_stop(&puppet);
	REQUIRE_OK(unlink(path));

	ctf_dict_t *dict = proc_name2ctf(handle, "libtyped");
	ATF_REQUIRE_MSG(dict != NULL, "%s", proc_errmsg());
	ATF_REQUIRE(dict == proc_name2ctf(handle, "libtyped.so"));
	REQUIRE_COUNT(16, ctf_type_size(dict, ctf_lookup_by_name(dict, "struct point")));

	GElf_Sym sym;
	prsyminfo_t info;
	ctf_funcinfo_t function;
	ctf_id_t args[2];
	REQUIRE_OK(proc_name2sym(handle, "libtyped", "typed", &sym, &info));
	REQUIRE_OK(ctf_func_info(dict, info.prs_id, &function));
	REQUIRE_OK(ctf_func_args(dict, info.prs_id, 2, args));
	REQUIRE_COUNT(2, function.ctc_argc);
	require_type(dict, function.ctc_return, "int");
	require_type(dict, args[0], "const struct point *");

	REQUIRE_OK(proc_name2sym(handle, "libtyped", "origin", &sym, &info));
	require_type(dict, ctf_lookup_by_symbol(dict, info.prs_id), "struct point");
	REQUIRE_FAILS(proc_name2ctf(handle, "a.out"), NULL, ENOENT, "-gctf");
	proc_free(handle);
}

TEST(static_program_has_types)
{
	sh("echo 'struct point { int x, y, z; } p; int main(void) { return p.x; }' | "
	   "gcc -gctf -static -xc -o typed -");
	struct proc_handle *handle = create("./typed");
	ctf_dict_t *dict = proc_name2ctf(handle, "a.out");
	ATF_REQUIRE_MSG(dict != NULL, "%s", proc_errmsg());
	REQUIRE_COUNT(12, ctf_type_size(dict, ctf_lookup_by_name(dict, "struct point")));
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

static void require_size(const char *type, size_t size)
{
	struct proc_handle *handle = proc_open_file("typed", NULL);
	ctf_dict_t *dict = proc_name2ctf(handle, "typed");
	ATF_REQUIRE_MSG(dict != NULL, "%s", proc_errmsg());
	REQUIRE_COUNT(size, ctf_type_size(dict, ctf_lookup_by_name(dict, type)));
	proc_free(handle);
}

static void build_typed(const char *flags, const char *source)
{
	sh("echo '%s int main(void) {}' >a.c && gcc -gctf -o typed a.c %s", source, flags);
}

TEST(conflicting_types_leave_the_shared_ones)
{
	sh("echo 'struct odd { char b; } b;' >b.c");
	build_typed("b.c", "struct odd { int a; } a; struct even { long n; } e;");
	require_size("struct even", 8);
}

TEST(pointers_have_the_size_of_their_program)
{
	build_typed("-m32 -static", "char *p;");
	require_size("char *", 4);
	build_typed("-m32", "char *p;");
	require_size("char *", 4);
	build_typed("-static", "char *p;");
	require_size("char *", 8);
}

TEST(every_kind_of_type_is_read_from_every_linker)
{
	const char *source = "struct later; union u { float f; _Complex double c; } u;"
			     "enum e { A, B, C } e; struct bits { int a : 3; } b;"
			     "typedef const volatile struct later *restrict far; far f;"
			     "int (*odd)(int); int (*even)(int, ...); _Decimal32 unknown;"
			     "struct big { char a[1L << 29]; int b; } *big;"
			     "struct huge { char a[1L << 33]; int b; } *huge;"
			     "struct last { char a[7]; } last;";
	static const char *const linkers[] = { "bfd", "gold", "lld", "mold" };
	for (size_t i = 0; i < COUNT(linkers); i++) {
		build_typed(format("-fuse-ld=%s", linkers[i]), source);
		require_size("struct last", 7);
	}
}

static ctf_id_t type_of(struct proc_handle *handle, const char *name)
{
	prsyminfo_t info;
	REQUIRE_OK(proc_name2sym(handle, "typed", name, &(GElf_Sym){ 0 }, &info));
	return ctf_lookup_by_symbol(proc_name2ctf(handle, "typed"), info.prs_id);
}

TEST(static_symbol_gets_no_type_of_a_dynamic_one)
{
	char *source = sh("for i in $(seq 60); do echo \"static long s$i; char d$i;\"; done");
	build_typed("-rdynamic", source);
	struct proc_handle *handle = proc_open_file("typed", NULL);
	for (int i = 1; i <= 60; i++) {
		require_type(proc_name2ctf(handle, "typed"), type_of(handle, format("d%d", i)),
			     "char");
		ATF_REQUIRE_EQ(CTF_ERR, type_of(handle, format("s%d", i)));
	}
	proc_free(handle);
}

TEST(versioned_variables_keep_their_types)
{
	char *source = sh("for i in $(seq 40); do echo \"char v$i[$i];\"; done");
	sh("for i in $(seq 9); do echo \"RELEASE_$i { global: v$i*; };\"; done >versions");
	for (int bits = 32; bits <= 64; bits += 32) {
		build_typed(format("-m%d -shared -fPIC -Wl,--version-script=versions", bits),
			    source);
		sh("readelf -W --dyn-syms typed | sed '1,/ABS RELEASE/d' | grep -q ' v[0-9]'");
		struct proc_handle *handle = proc_open_file("typed", NULL);
		for (int i = 1; i <= 40; i++) {
			require_type(proc_name2ctf(handle, "typed"),
				     type_of(handle, format("v%d", i)), format("char [%d]", i));
		}
		proc_free(handle);
	}
}

/* Only the symbols that lie between two versions may lose their types. SysV hashing has many. */
TEST(name_with_two_versions_shifts_no_type)
{
	char *source =
		sh("for i in $(seq 90); do echo \"void f$i(char (*p)[$i]) {}\"; done; "
		   "for i in a b c; do echo \"int old_$i(void) {} int new_$i(void) {}\"; done");
	sh("echo 'V1 { global: f*; a; b; c; local: *; }; V2 {} V1;' >versions");
	for (const char *name = "abc"; *name != '\0'; name++)
		source = format("%s __asm__(\".symver old_%c,%c@V1; .symver new_%c,%c@@V2\");",
				source, *name, *name, *name, *name);

	for (int is_gnu = 0; is_gnu <= 1; is_gnu++) {
		build_typed(format("-shared -fPIC -Wl,--version-script=versions,--hash-style=%s",
				   is_gnu ? "gnu" : "sysv"),
			    source);
		struct proc_handle *handle = proc_open_file("typed", NULL);
		int typed = 0;
		for (int i = 1; i <= 90; i++) {
			ctf_id_t type = type_of(handle, format("f%d", i));
			if (type == CTF_ERR)
				continue;
			require_type(proc_name2ctf(handle, "typed"), type,
				     format("void (*) (char (*)[%d])", i));
			typed++;
		}
		ATF_REQUIRE_MSG(typed >= (is_gnu ? 85 : 1), "only %d have a type", typed);
		proc_free(handle);
	}
}

/* Builds a program from one file, or from two that disagree, and returns its shared dictionary. */
static ctf_header_t *edit_types(struct edit *edit, bool is_archive)
{
	sh("echo 'struct odd { char b; } b;' >b.c");
	build_typed(is_archive ? "b.c" : "-rdynamic",
		    "struct odd { int a; } a; struct even { long n; } e;");
	*edit = edit_open("typed");

	/* The linker does not align the section; its replacement is aligned. */
	edit_replace(edit, ".ctf", edit_contents(edit, ".ctf"),
		     edit_section(edit, ".ctf")->sh_size);
	struct ctf_archive *archive = edit_contents(edit, ".ctf");
	ATF_REQUIRE(is_archive == (archive->ctfa_magic == CTFA_MAGIC));
	return (ctf_header_t *)((char *)archive + (is_archive ? archive->ctfa_ctfs + 8 : 0));
}

/* Not every GNU ld packs its dictionaries, and none a small one. */
static ctf_header_t *edit_packed_types(struct edit *edit)
{
	ctf_header_t *plain = edit_types(edit, false);
	struct {
		ctf_header_t header;
		Bytef stream[1024];
	} packed = { .header = *plain };
	uLongf size = sizeof(packed.stream);
	ATF_REQUIRE(compress(packed.stream, &size, (Bytef *)(plain + 1),
			     plain->cth_stroff + plain->cth_strlen) == Z_OK);
	packed.header.cth_flags |= CTF_F_COMPRESS;
	edit_replace(edit, ".ctf", &packed, sizeof(packed.header) + size);
	return edit_contents(edit, ".ctf");
}

static void require_refusal(struct edit *edit, const char *reason)
{
	edit_close(edit);
	struct proc_handle *handle = proc_open_file("typed", NULL);
	REQUIRE_FAILS(proc_name2ctf(handle, "typed"), NULL, ENOEXEC, reason);
	ATF_REQUIRE_STREQ("main", name_at(handle, addr_of(handle, "typed", "main")));
	proc_free(handle);
}

TEST(packed_types_are_read)
{
	struct edit edit;
	edit_packed_types(&edit);
	edit_close(&edit);
	require_size("struct even", 8);
}

/* libctf turns such a dictionary round in place, as far as its types say. */
TEST(other_byte_order_is_read_and_checked)
{
	REQUIRE_OK(setenv("LIBCTF_WRITE_FOREIGN_ENDIAN", "1", 1));
	struct edit edit;
	ATF_REQUIRE(edit_types(&edit, false)->cth_magic == bswap_16(CTF_MAGIC));
	edit_close(&edit);
	require_size("struct even", 8);

	ctf_header_t *header = edit_types(&edit, false);
	ctf_stype_t *type = (ctf_stype_t *)((char *)(header + 1) + bswap_32(header->cth_typeoff));
	type->ctt_info = bswap_32(CTF_TYPE_INFO(CTF_K_STRUCT, 1, CTF_MAX_VLEN));
	require_refusal(&edit, "type 1 is damaged");

	header = edit_types(&edit, false);
	header->cth_lbloff = header->cth_objtoff = header->cth_funcoff = header->cth_objtidxoff =
		header->cth_funcidxoff = header->cth_varoff = header->cth_typeoff;
	require_refusal(&edit, "header is damaged");
}

TEST(dictionary_that_is_its_own_parent_is_refused)
{
	struct edit edit;
	ctf_header_t *header = edit_types(&edit, true);
	char *strings = (char *)(header + 1) + header->cth_stroff;
	memcpy(strings + 1, ".ctf", sizeof(".ctf"));
	header->cth_parname = 1;
	require_refusal(&edit, "another dictionary");
}

TEST(type_that_leads_out_of_its_table_is_refused)
{
	static const ctf_stype_t types[] = {
		{ .ctt_info = CTF_TYPE_INFO(CTF_K_FORWARD, 1, 0), .ctt_type = 0x7000000 },
		{ .ctt_info = CTF_TYPE_INFO(CTF_K_STRUCT, 1, CTF_MAX_VLEN) },
		{ .ctt_info = CTF_TYPE_INFO(CTF_K_FUNCTION, 1, CTF_MAX_VLEN) },
		{ .ctt_info = CTF_TYPE_INFO(CTF_K_ENUM, 1, CTF_MAX_VLEN) },
		{ .ctt_info = CTF_TYPE_INFO(CTF_K_SLICE + 1, 1, 0) },
		{ .ctt_info = CTF_TYPE_INFO(CTF_K_CONST, 1, 0), .ctt_name = CTF_MAX_NAME },
		{ .ctt_info = CTF_TYPE_INFO(CTF_K_CONST, 1, 0), .ctt_name = UINT32_MAX },
	};
	for (size_t i = 0; i < 2 * COUNT(types); i++) {
		struct edit edit;
		ctf_header_t *header = edit_types(&edit, i % 2);
		*(ctf_stype_t *)((char *)(header + 1) + header->cth_typeoff) = types[i / 2];
		require_refusal(&edit, "type 1 is damaged");
	}
}

/* libctf would hash 100 GB. */
TEST(long_name_of_many_types_is_refused)
{
	static struct {
		ctf_header_t header;
		ctf_stype_t types[100000];
		char name[1000000];
	} dict;
	dict.header = (ctf_header_t){ .cth_preamble = { CTF_MAGIC, CTF_VERSION_3, 0 },
				      .cth_stroff = sizeof(dict.types),
				      .cth_strlen = sizeof(dict.name) };
	for (size_t i = 0; i < COUNT(dict.types); i++)
		dict.types[i].ctt_info = CTF_TYPE_INFO(CTF_K_TYPEDEF, 1, 0);
	memset(dict.name, 'n', sizeof(dict.name) - 1);

	struct edit edit;
	edit_types(&edit, false);
	edit_replace(&edit, ".ctf", &dict, sizeof(dict));
	host_cap(256, 10);
	require_refusal(&edit, "share a long name");
}

TEST(debug_file_alone_says_what_it_lacks)
{
	build_typed("-rdynamic", "struct both { int a; } both;");
	sh("objcopy --only-keep-debug typed");
	struct proc_handle *handle = proc_open_file("typed", NULL);
	REQUIRE_FAILS(proc_name2ctf(handle, "typed"), NULL, ENOEXEC, "that the file lacks");
	proc_free(handle);
}

TEST(false_header_is_refused)
{
	struct edit edit;
	edit_types(&edit, false)->cth_version = CTF_VERSION_1;
	require_refusal(&edit, "format 3");
	edit_types(&edit, false)->cth_typeoff++;
	require_refusal(&edit, "header is damaged");
	edit_types(&edit, false)->cth_strlen = UINT32_MAX;
	require_refusal(&edit, "header is damaged");
	edit_types(&edit, false)->cth_strlen--;
	require_refusal(&edit, "last name has no end");
	edit_types(&edit, true)->cth_strlen++;
	require_refusal(&edit, "cut short");
	edit_packed_types(&edit)->cth_strlen++;
	require_refusal(&edit, "compressed section is damaged");

	edit_packed_types(&edit)->cth_strlen = 3U << 30;
	host_cap(256, 10);
	require_refusal(&edit, "cut short");
}

TEST(junk_is_refused)
{
	/* The last has an archive's magic number, and counts and offsets that lead far away. */
	static const char *const contents[] = {
		"printf x", "seq 100", "printf '\\353\\076\\142\\327\\244\\362\\107\\213'; seq 100"
	};
	char *path = build_plugin(CC_64, "plain", 1);
	for (size_t i = 0; i < COUNT(contents); i++) {
		sh("{ %s; } > junk && objcopy --add-section .ctf=junk %s bad%zu.so", contents[i],
		   path, i);
		struct proc_handle *handle = proc_open_file(format("bad%zu.so", i), NULL);
		REQUIRE_FAILS(proc_name2ctf(handle, "bad"), NULL, ENOEXEC, "CTF data");
		proc_free(handle);
	}
}

#else

TEST(build_without_ctf_says_so)
{
	struct target puppet;
	struct proc_handle *handle = load(&puppet, build_plugin(CC_64 " -gctf", "typed", 1));
	REQUIRE_FAILS(proc_name2ctf(handle, "libtyped"), NULL, ENOTSUP, "WITH_CTF=no");
	proc_free(handle);
	target_stop(&puppet);
}

#endif
