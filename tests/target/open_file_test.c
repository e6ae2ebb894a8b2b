/* SPDX-License-Identifier: BSD-2-Clause */
/* Handles on files that are not run. */
#include "support/support.h"

#define PIECE	     "\"$FIXTURES/target/piece.c\""
#define OPTIONS(...) (&(struct proc_options){ .size = sizeof(struct proc_options), __VA_ARGS__ })

static const char *compiler = "gcc";

static void build(const char *path, const char *flags)
{
	sh("mkdir -p \"$(dirname %s)\" && %s -Wl,--no-as-needed,--allow-shlib-undefined -o "
	   "%s " PIECE " %s 2>log || "
	   "{ cat log >&2; false; }",
	   path, compiler, path, flags);
}

static void library(const char *path, const char *flags)
{
	build(path, format("-shared -fPIC -Wl,-soname,\"$(basename %s)\" %s", path, flags));
}

static struct proc_handle *open_file(const char *path, const struct proc_options *options)
{
	struct proc_handle *handle = proc_open_file(path, options);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	return handle;
}

static int append_library(void *arg, const struct proc_object *object)
{
	const char **list = arg;
	const char *missing = (object->flags & PROC_OBJECT_MISSING) != 0 ? "missing " : "";
	if ((object->flags & PROC_OBJECT_PROGRAM) == 0)
		*list = format("%s%s%s%s", *list, **list != '\0' ? "\n" : "", missing,
			       object->path);
	return 0;
}

/* Returns the real path of each object, one a line, in the handle's order. */
static const char *libraries(const char *path, const struct proc_options *options)
{
	struct proc_handle *handle = open_file(path, options);
	const char *list = "";
	REQUIRE_OK(proc_visit_objects(handle, append_library, &list));
	proc_free(handle);
	return list;
}

/* Returns the real paths in a loader's own listing, one a line. */
static const char *listed_by(const char *command)
{
	return sh("%s | sed -e '/linux-vdso\\|linux-gate/d; s/ (0x.*//' "
		  "-e 's/^\\s*\\(.*\\) => not found/missing \\1/; s/.* => //; s/^\\s*//' | "
		  "while read -r line; do case $line in missing*) echo \"$line\";; *) realpath "
		  "\"$line\";; esac; done",
		  command);
}

static void require_as_ldd(const char *path, const char *expected_part)
{
	const char *ours = libraries(path, NULL);
	ATF_REQUIRE_STREQ(listed_by(format("ldd %s", path)), ours);
	REQUIRE_CONTAINS(ours, expected_part);
}

static const char *here(const char *path)
{
	return format("%s/%s", sh("pwd -P"), path);
}

TEST(system_programs_load_what_ldd_says)
{
	require_as_ldd("/bin/ls", "libc.so.6");
	require_as_ldd("/usr/bin/eu-readelf", "libdw");
	build("small", "-m32 -lm");
	require_as_ldd("./small", "libm.so.6");
	build("alone", "-static");
	ATF_REQUIRE_STREQ("", libraries("alone", NULL));
}

TEST(order_is_breadth_first_and_cycles_end)
{
	library("libdeep.so", "");
	library("liba.so", "-L. -ldeep");
	library("libb.so", "-L. -ldeep -lm");
	library("libdeep.so", "-L. -la");
	build("prog", "-L. -la -lb -Wl,-rpath,'$ORIGIN',--disable-new-dtags");
	require_as_ldd("./prog", "libdeep.so");
}

TEST(rpath_is_inherited_and_runpath_is_not)
{
	library("lib/libdeep.so", "");
	library("lib/liba.so", "-Llib -ldeep");
	build("old", "-Llib -la -Wl,-rpath,'${ORIGIN}/lib',--disable-new-dtags");
	build("new", "-Llib -la -Wl,-rpath,'${ORIGIN}/lib',--enable-new-dtags");
	require_as_ldd("./old", "/lib/libdeep.so");
	REQUIRE_CONTAINS(sh("ldd ./new"), "libdeep.so => not found");
	REQUIRE_CONTAINS(libraries("new", NULL), "missing libdeep.so");

	library("lib/liba.so", "-Llib -ldeep -Wl,-rpath,/nowhere,--enable-new-dtags");
	REQUIRE_CONTAINS(sh("ldd ./old"), "libdeep.so => not found");
	REQUIRE_CONTAINS(libraries("old", NULL), "missing libdeep.so");
}

TEST(library_that_one_file_misses_may_be_found_by_another)
{
	library("lib/libdeep.so", "");
	library("liba.so", "-Llib -ldeep");
	library("libb.so", "-Llib -ldeep -Wl,-rpath,'$ORIGIN/lib'");
	build("prog", "-L. -Llib -ldeep -lb -Wl,-rpath,'$ORIGIN'");
	require_as_ldd("./prog", "/lib/libdeep.so");

	build("prog", "-L. -Llib -ldeep -la -Wl,-rpath,'$ORIGIN'");
	const char *first = strstr(libraries("prog", NULL), "missing libdeep.so");
	ATF_REQUIRE(first != NULL && strstr(first + 1, "missing") == NULL);
}

TEST(library_path_comes_between_rpath_and_runpath)
{
	library("built/liba.so", "");
	library("user/liba.so", "");
	library("option/liba.so", "");
	build("old", "-Lbuilt -la -Wl,-rpath,'$ORIGIN/built',--disable-new-dtags");
	build("new", "-Lbuilt -la -Wl,-rpath,'$ORIGIN/built',--enable-new-dtags");
	setenv("LD_LIBRARY_PATH", "/nowhere;user", 1);
	require_as_ldd("./old", "built/liba.so");
	require_as_ldd("./new", "user/liba.so");
	REQUIRE_CONTAINS(libraries("new", OPTIONS(.library_path = "option")), "option/liba.so");
	REQUIRE_CONTAINS(libraries("new", OPTIONS(.library_path = "")), "built/liba.so");
}

TEST(tokens_and_processor_levels_expand_as_in_the_loader)
{
	library("lib/x86_64-linux-gnu/liba.so", "");
	library("x86_64/libb.so", "");
	library("x86_64/libv.so", "");
	library("x86_64/glibc-hwcaps/x86-64-v2/libv.so", "");
	sh("ln -s x86_64 haswell");
	build("prog", "-Llib/x86_64-linux-gnu -Lx86_64 -la -lb -lv "
		      "-Wl,-rpath,'$ORIGIN/$LIB:$ORIGIN/${PLATFORM}'");
	require_as_ldd("./prog", "x86_64/libb.so");
}

TEST(origin_of_a_program_is_where_it_really_lies)
{
	library("app/lib/liba.so", "");
	build("app/bin/prog", "-Lapp/lib -la -Wl,-rpath,'$ORIGIN/../lib'");
	sh("ln -s app/bin/prog link");
	ATF_REQUIRE_STREQ(listed_by("LD_TRACE_LOADED_OBJECTS=1 ./link"), libraries("link", NULL));
}

TEST(libraries_of_another_class_or_processor_are_passed_over)
{
	library("narrow/liba.so", "-m32");
	library("right/liba.so", "");
	build("prog", "-Lright -la -Wl,-rpath,'$ORIGIN/narrow:$ORIGIN/foreign:$ORIGIN/right'");
	compiler = "clang --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib";
	library("foreign/liba.so", "");
	require_as_ldd("./prog", "right/liba.so");

	sh("rm right/liba.so");
	struct proc_handle *handle = open_file("prog", NULL);
	const struct proc_object *missing = proc_find_object(handle, "liba.so");
	ATF_REQUIRE_EQ(PROC_OBJECT_MISSING, missing->flags);
	REQUIRE_CONTAINS(missing->problem, "narrow/liba.so: it has another word size");
	ATF_REQUIRE(addr_of(handle, "libc", "malloc") != 0);
	proc_free(handle);
}

TEST(default_folders_can_be_barred)
{
	build("prog", "-Wl,-z,nodefaultlib");
	REQUIRE_CONTAINS(sh("ldd ./prog"), "libc.so.6 => not found");
	REQUIRE_CONTAINS(libraries("prog", NULL), "missing libc.so.6");
}

TEST(preloads_come_first_and_extra_libraries_last)
{
	library("libdeep.so", "");
	library("libplugin.so", "-L. -ldeep -Wl,-rpath,'$ORIGIN'");
	build("prog", "");
	const char *const extras[] = { "./libplugin.so", "libc.so.6", "libabsent.so", NULL };
	ATF_REQUIRE_STREQ(format("%s\n%s\n%s\nmissing libabsent.so", listed_by("ldd ./prog"),
				 here("libplugin.so"), here("libdeep.so")),
			  libraries("prog", OPTIONS(.extra_libraries = extras)));

	setenv("LD_PRELOAD", here("libplugin.so"), 1);
	require_as_ldd("./prog", "libdeep.so");
}

TEST(musl_has_rules_of_its_own)
{
	compiler = "musl-gcc";
	library("built/libdeep.so", "");
	library("built/liba.so", "-Lbuilt -ldeep");
	library("user/liba.so", "-Lbuilt -ldeep");
	build("prog", "-Lbuilt -la -Wl,-rpath,'$ORIGIN/built',--enable-new-dtags");
	setenv("LD_LIBRARY_PATH", here("user"), 1);

	/* musl lists itself twice: first, and where it is needed. */
	ATF_REQUIRE_STREQ(listed_by("/lib/ld-musl-x86_64.so.1 --list ./prog | sed 1d"),
			  libraries("prog", NULL));
	ATF_REQUIRE_STREQ(sh("realpath /lib/ld-musl-x86_64.so.1"),
			  libraries("built/libdeep.so", NULL));
}

TEST(sysroot_is_searched_by_its_own_configuration)
{
	compiler = "clang --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib";
	library("root/lib/ld-linux-aarch64.so.1", "");
	library("root/usr/lib/aarch64-linux-gnu/libc.so.6", "");
	library("root/opt/first/liba.so", "");
	library("root/opt/second/liba.so", "");
	library("root/opt/second/libb.so", "");
	library("root/store/libr.so", "");
	build("root/usr/bin/prog", "-Lroot/opt/second -la -lb root/store/libr.so "
				   "root/usr/lib/aarch64-linux-gnu/libc.so.6 -Wl,-rpath,/run/path");
	sh("cd root && mkdir -p etc/conf.d run/path && ln -s /store/libr.so run/path && "
	   "ln -s /usr/bin/prog link && "
	   "printf '# folders\\ninclude /absent c*.d/*.conf\\ninclude ld.so.conf\\n' > "
	   "etc/ld.so.conf && "
	   "printf ' /opt/first/ # why\\r\\n' > etc/conf.d/1.conf && "
	   "printf '/opt/second=libc6' > etc/conf.d/2.conf");

	const char *expected =
		sh("cd root && realpath opt/first/liba.so opt/second/libb.so store/libr.so "
		   "usr/lib/*/libc.so.6 lib/ld-*");
	ATF_REQUIRE_STREQ(expected, libraries("root/usr/bin/prog", OPTIONS(.sysroot = "root")));
	ATF_REQUIRE_STREQ(expected, libraries("root/link", OPTIONS(.sysroot = "root/")));
}

TEST(no_link_or_path_leads_out_of_a_sysroot)
{
	library("outside/liba.so", "-nostdlib");
	library("outside/libb.so", "-nostdlib");
	library("outside/libd.so", "-nostdlib");
	library("root/prog.so",
		"-nostdlib -Loutside -la -lb -ld -Wl,-rpath,'$ORIGIN/../outside:/../outside'");
	sh("mkdir root/lib root/etc && ln -s \"$PWD/outside/liba.so\" ../../outside/libb.so "
	   "root/lib && "
	   "mkfifo root/lib/libd.so root/etc/ld.so.conf");
	ATF_REQUIRE_STREQ("missing liba.so\nmissing libb.so\nmissing libd.so",
			  libraries("root/prog.so", OPTIONS(.sysroot = "root")));
}

static int keep_addr(void *arg, const struct proc_site *site)
{
	*(uint64_t *)arg = site->addr;
	return 0;
}

TEST(lookups_work_for_any_class_byte_order_and_processor)
{
	static const char *const targets[] = { "aarch64-linux-gnu",
					       "aarch64_be-linux-gnu",
					       "powerpc-linux-gnu",
					       "riscv64-linux-gnu",
					       "i386-linux-gnu",
					       "mips-linux-gnu",
					       "armv7-linux-gnueabihf -mthumb" };
	for (size_t i = 0; i < COUNT(targets); i++) {
		compiler =
			format("clang --target=%s -fuse-ld=lld -nostdlib -mno-relax", targets[i]);
		const char *path = format("%zu/libtop.so", i);
		const char *below = format("%zu/libbelow.so", i);
		library(below, "");
		library(path, format("%s -Wl,-rpath,'$ORIGIN'", below));
		ATF_REQUIRE_STREQ(here(below), libraries(path, NULL));

		uint64_t vaddr = strtoull(sh("llvm-nm %s | grep ' piece$'", path), NULL, 16);
		struct proc_handle *handle = open_file(path, NULL);
		REQUIRE_HEX(vaddr,
			    addr_of(handle, "libtop", "piece") & ~UINT64_C(1)); /* the Thumb bit */
		ATF_REQUIRE_STREQ("piece", name_at(handle, vaddr + 4));
		uint64_t site = 0;
		REQUIRE_OK(proc_resolve(handle, "a.out:pie*", NULL, keep_addr, &site));
		REQUIRE_HEX(vaddr, site);
		proc_free(handle);
	}
}

TEST(address_lies_in_the_file_itself)
{
	build("prog", "");
	struct proc_handle *handle = open_file("prog", NULL);
	uint64_t vaddr = addr_of(handle, "libc", "malloc");
	REQUIRE_HEX(
		strtoull(sh("nm -D '%s' | grep ' malloc@'", proc_find_object(handle, "libc")->path),
			 NULL, 16),
		vaddr);
	ATF_REQUIRE(proc_addr2map(handle, vaddr) == NULL);
	ATF_REQUIRE_STREQ(here("prog"),
			  proc_addr2map(handle, addr_of(handle, "a.out", "main"))->pr_mapname);
	ATF_REQUIRE_EQ(PS_IDLE, proc_state(handle));
	proc_free(handle);
}

TEST(bad_input_gets_a_clear_error)
{
	sh("echo text > notes && mkfifo pipe && : > empty");
	size_t descriptors = open_descriptors();
	static const char *const files[] = {
		"absent", "notes", "pipe", "empty", "/dev/zero", "/usr"
	};
	for (size_t i = 0; i < COUNT(files); i++) {
		ATF_REQUIRE(proc_open_file(files[i], NULL) == NULL);
		REQUIRE_CONTAINS(proc_errmsg(), files[i]);
	}
	ATF_REQUIRE_ERRNO(ENOENT, proc_open_file("", NULL) == NULL);
	ATF_REQUIRE_ERRNO(ENOEXEC, proc_open_file("notes", NULL) == NULL);
	ATF_REQUIRE_ERRNO(EINVAL, proc_open_file(NULL, NULL) == NULL);
	ATF_REQUIRE_ERRNO(ENOTDIR,
			  proc_open_file("/bin/true", OPTIONS(.sysroot = "notes")) == NULL);
	REQUIRE_CONTAINS(proc_errmsg(), "sysroot");
	ATF_REQUIRE_EQ(descriptors, open_descriptors());
}
