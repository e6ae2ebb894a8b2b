/* SPDX-License-Identifier: BSD-2-Clause */
/* FUNCTION+OFFSET. objdump says where instructions start. */
#include "probe/sites.h"

#define CODE(name) "\"$FIXTURES/code/" name "\""

static void compare_with_objdump(const char *file, const char *function)
{
	struct proc_handle *handle = open_file(file);
	uint64_t start = nm_value(file, function);
	uint64_t size =
		hex_from(format("nm -S %s | awk '$4 == \"%s\" { print $2 }'", file, function));
	const char *starts =
		sh("objdump -dw --disassemble=%s %s | cut -f1 | grep '^ '", function, file);
	for (uint64_t offset = 0; offset <= size; offset++) {
		const char *probe = format("a.out:%s+%" PRIu64, function, offset);
		if (strstr(starts, format(" %" PRIx64 ":", start + offset)) == NULL) {
			REQUIRE_CONTAINS(refusal(handle, NULL, probe, EILSEQ),
					 "no instruction starts");
			continue;
		}
		struct proc_site site = site_of(handle, probe);
		REQUIRE_HEX(start + offset, site.addr);
		ATF_REQUIRE(site.kind == PROC_SITE_OFFSET && site.offset == offset);
	}
	proc_free(handle);
}

TEST(offset_is_accepted_only_where_an_instruction_starts)
{
	static const char *const compilers[] = { "gcc -O2", "gcc -O2 -m32", "clang -O0" };
	for (size_t i = 0; i < COUNT(compilers); i++) {
		sh("rm -f app; %s -o app " CODE("exits.c"), compilers[i]);
		compare_with_objdump("app", "switch_in_a_frame");
		compare_with_objdump("app", "switch_and_pointer");
	}
}

static struct proc_handle *open_odd(void)
{
	sh("gcc -shared -Wl,-Bsymbolic -o odd.so " CODE("odd.s"));
	return open_file("odd.so");
}

TEST(offset_that_may_be_data_is_refused)
{
	struct proc_handle *handle = open_odd();
	REQUIRE_HEX(nm_value("odd.so", "data_after_return") + 2,
		    site_of(handle, "data_after_return+2").addr);
	REQUIRE_CONTAINS(refusal(handle, NULL, "data_after_return+3", ENOEXEC), "may be data");
	REQUIRE_CONTAINS(refusal(handle, NULL, "skips_a_prefix+2", ENOEXEC), "middle of");
	REQUIRE_CONTAINS(refusal(handle, NULL, "no_size+1", ENOEXEC), "its size");
	REQUIRE_CONTAINS(refusal(handle, NULL, "plain+0x2", EILSEQ), "from +0x0 to +0x5");
	REQUIRE_HEX(nm_value("odd.so", "no_size"), site_of(handle, "no_size+0").addr);
	proc_free(handle);
}

TEST(symbol_that_looks_like_an_offset_or_a_line_keeps_its_name)
{
	struct proc_handle *handle = open_odd();
	REQUIRE_HEX(nm_value("odd.so", "plain[+]1"), site_of(handle, "plain+1").addr);
	REQUIRE_HEX(nm_value("odd.so", "plain[+]1"), site_of(handle, "pl*+1:return").addr);
	REQUIRE_HEX(nm_value("odd.so", "12"), site_of(handle, "odd:12").addr);
	proc_free(handle);
}

TEST(plus_of_an_operator_is_no_offset)
{
	sh("echo 'struct V { V operator+(int); V operator++(); }; V V::operator+(int) { return {}; "
	   "}"
	   " V V::operator++() { return {}; }' | g++ -shared -xc++ -o v.so -");
	struct proc_handle *handle = open_file("v.so");
	uint64_t plus = nm_value("v.so", "_ZN1VplEi");
	uint64_t increment = nm_value("v.so", "_ZN1VppEv");
	uint64_t first = hex_from("objdump -d --disassemble=_ZN1VplEi v.so | grep '^ ' | "
				  "sed -n '2s/:.*//p'") -
			 plus;
	REQUIRE_HEX(plus, site_of(handle, "V::operator+").addr);
	REQUIRE_HEX(increment, site_of(handle, "V::operator++").addr);
	REQUIRE_HEX(plus + first, site_of(handle, format("V::operator++%" PRIu64, first)).addr);
	REQUIRE_HEX(plus + first,
		    site_of(handle, format("V::operator+(int)+%#" PRIx64, first)).addr);
	REQUIRE_HEX(increment + first,
		    site_of(handle, format("V::operator+++%" PRIu64, first)).addr);
	proc_free(handle);
}

TEST(offset_leaves_out_inlined_copies)
{
	sh("gcc -O2 -g -shared -fPIC -o clones.so " FIXTURE("clones.c"));
	struct proc_handle *handle = open_file("clones.so");
	REQUIRE_CONTAINS(refusal(handle, NULL, "clones:folded+0", ENOENT), "always inlined");
	proc_free(handle);
}

TEST(trace_counts_each_instruction_and_refuses_a_bad_offset)
{
	sh("gcc -O1 -o app -xc - <<'END'\n"
	   "__attribute__((noinline)) void f(char *to) { long n = 100;\n"
	   "asm volatile(\"rep stosb\" : \"+D\"(to), \"+c\"(n) : \"a\"(1) : \"memory\"); }\n"
	   "int main(void) { static char b[300]; f(b); f(b + 100); f(b + 200); return !b[299]; "
	   "}\nEND");
	uint64_t start = nm_value("app", "f");
	const char *probes =
		sh("for at in $(objdump -dw --disassemble=f app | grep '^ ' | "
		   "cut -d: -f1); do printf 'a.out:f+%%d ' $((0x$at - %" PRIu64 ")); done",
		   start);
	ATF_REQUIRE_STREQ("3", sh("proctool trace -c -o counts %s -- ./app && "
				  "awk '{ print $1 }' counts | sort -u",
				  probes));
	ATF_REQUIRE_STREQ(sh("echo %s | wc -w", probes), sh("wc -l <counts"));
	REQUIRE_CONTAINS(sh("! proctool trace a.out:f+1 -- ./app 2>&1"), "no instruction starts");
}
