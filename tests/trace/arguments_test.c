/* SPDX-License-Identifier: BSD-2-Clause */
/* Typed arguments, through the library. The fixtures print their own (fixtures/trace/shown.h). */
#include <fcntl.h>
#include <fnmatch.h>
#include <libproc/trace.h>

#include "support/support.h"

#define FIXTURE(name) "\"$FIXTURES/trace/" name "\""

/* Where <sys/sdt.h> lies for a 32-bit build. */
#define WITH_SDT "-idirafter /usr/include/x86_64-linux-gnu"

#define MAX_CALLS 32

struct call {
	const char *label;
	size_t count;
	const char *names[PROC_MAX_VALUES];
	const char *values[PROC_MAX_VALUES]; /* as the fixtures print them, or "?" */
};

struct run {
	struct call calls[MAX_CALLS];
	size_t count;
	const char *warnings;
	bool has_ended;
	char *printed; /* by the fixture */
};

static const char *value_text(const struct proc_value *value)
{
	if (value->type == PROC_VALUE_OPAQUE)
		return "{}";
	if (!value->known)
		return "?";
	switch (value->type) {
	case PROC_VALUE_SIGNED:
		return format("%" PRId64, (int64_t)value->bits);
	case PROC_VALUE_UNSIGNED:
		return format("%" PRIu64 "u", value->bits);
	case PROC_VALUE_FLOAT:
		return format("%gf", value->real);
	case PROC_VALUE_POINTER:
		return format("*%" PRIx64, value->bits);
	case PROC_VALUE_STRING:
		ATF_REQUIRE_EQ(1, value->data_count);
		return format("'%.*s'", (int)value->data[0]->size, value->data[0]->bytes);
	default:
		return format("%#" PRIx64, value->bits);
	}
}

static int take_record(void *arg, const struct proc_record *record)
{
	struct run *run = arg;
	run->has_ended |= record->kind == PROC_RECORD_END;
	if (record->kind == PROC_RECORD_WARNING)
		run->warnings = format("%s%s\n", run->warnings, record->message);
	if (record->kind != PROC_RECORD_PROBE)
		return 0;

	ATF_REQUIRE(run->count < MAX_CALLS);
	struct call *call = &run->calls[run->count++];
	*call = (struct call){ .label = format("%s", record->probe->label),
			       .count = record->value_count };
	for (size_t i = 0; i < call->count; i++) {
		const char *name = record->values[i]->name;
		call->names[i] = name != NULL ? format("%s", name) : NULL;
		call->values[i] = value_text(record->values[i]);
	}
	return 0;
}

/* The command inherits our standard output. */
static struct proc_handle *open_fixture(void)
{
	char *argv[] = { "./fixture", NULL };
	int saved = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	int file = open("printed", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	fflush(stdout);
	ATF_REQUIRE(saved >= 0 && file >= 0 && dup2(file, STDOUT_FILENO) >= 0);
	struct proc_handle *handle = proc_open_command(argv[0], argv, NULL, NULL, NULL, NULL);
	ATF_REQUIRE(dup2(saved, STDOUT_FILENO) >= 0);
	close(saved);
	close(file);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	return handle;
}

/* Without PROC_TRACE_PTRACE in `flags`, root gets the kernel engine. */
static struct run trace_fixture(uint64_t flags, const char *probe,
				struct proc_probe_options options)
{
	struct proc_trace *trace = proc_trace_create(
		&(struct proc_trace_options){ sizeof(struct proc_trace_options), flags, 0, 0 });
	ATF_REQUIRE_MSG(trace != NULL, "%s", proc_errmsg());
	options.size = sizeof(options);
	REQUIRE_OK(proc_trace_add_probe(trace, probe, &options));
	REQUIRE_OK(proc_trace_add_process(trace, open_fixture()));
	REQUIRE_OK(proc_trace_start(trace));

	struct run run = { .warnings = "" };
	while (!run.has_ended)
		ATF_REQUIRE_MSG(proc_trace_read(trace, -1, take_record, &run) >= 0, "%s",
				proc_errmsg());
	proc_trace_destroy(trace);
	run.printed = sh("cat printed");
	return run;
}

static const struct proc_probe_options automatic = { .flags = PROC_PROBE_AUTO };

enum demands {
	NAMED = 1,   /* the parameters have their names */
	COMPLETE = 2 /* each has a value */
};

/* Compares a call with the fixture's line for it: a name, then " NAME=VALUE" for each argument. */
static void require_call(const char *build, const struct call *call, const char *line,
			 unsigned demands)
{
	const char *at = line + strcspn(line, " ");
	REQUIRE_CONTAINS(call->label, format("%.*s", (int)(at - line), line));
	for (size_t i = 0; i < call->count; i++) {
		const char *name = call->names[i];
		if (demands & NAMED) {
			ATF_REQUIRE_MSG(name != NULL, "%s: %s: %zu has no name", build, line, i);
			const char *named = strstr(at, format(" %s=", name));
			ATF_REQUIRE_MSG(named == at || (named != NULL && !(demands & COMPLETE)),
					"%s: %s: %zu is named %s", build, line, i, name);
			at = named;
		}
		at = strchr(at, '=');
		ATF_REQUIRE_MSG(at != NULL, "%s: %s: there are too many values", build, line);
		at++;
		size_t length = *at == '\'' ? strcspn(at + 1, "'") + 2 : strcspn(at, " ");
		const char *value = call->values[i];
		bool is_missing = strcmp(value, "?") == 0 || strcmp(value, "{}") == 0;
		ATF_REQUIRE_MSG(strcmp(value, format("%.*s", (int)length, at)) == 0 ||
					(is_missing && !(demands & COMPLETE)),
				"%s: %s: %zu is %s", build, line, i, value);
		at += length;
	}
	ATF_REQUIRE_MSG(*at == '\0', "%s: %s: there are too few values", build, line);
}

/* Traces on both engines. The glob `lines` chooses what the fixture prints for the probe. */
static void require_printed(const char *build, const char *probe, const char *lines,
			    struct proc_probe_options options, unsigned demands)
{
	static const uint64_t engines[] = { PROC_TRACE_PTRACE, 0 };
	for (size_t i = 0; i < (geteuid() == 0 ? COUNT(engines) : 1); i++) {
		struct run run = trace_fixture(engines[i], probe, options);
		ATF_REQUIRE_MSG(run.warnings[0] == '\0', "%s: %s", build, run.warnings);
		size_t count = 0;
		for (char *line; (line = strsep(&run.printed, "\n")) != NULL;) {
			if (fnmatch(lines, line, 0) != 0)
				continue;
			ATF_REQUIRE_MSG(count < run.count, "%s: %s: no record", build, line);
			require_call(build, &run.calls[count++], line, demands);
		}
		ATF_REQUIRE_MSG(count > 0 && count == run.count, "%s: %zu records for %zu lines",
				build, run.count, count);
	}
}

/* Builds prototypes.c. `odd_demands` are for the functions that no convention describes. */
static void require_prototypes(const char *build, unsigned demands, unsigned odd_demands)
{
	sh("%s -w -Wno-psabi -o fixture " FIXTURE("prototypes.c"), build);
	require_printed(build, "a.out:t_*", "t_*", automatic, demands);
	require_printed(build, "a.out:odd_*", "odd_*", automatic, odd_demands);
}

TEST(dwarf_of_gcc_gives_names_types_and_places)
{
	require_prototypes("gcc -g -O0", NAMED | COMPLETE, NAMED);
	require_prototypes("gcc -g -O2", NAMED | COMPLETE, NAMED | COMPLETE);
	require_prototypes("gcc -g -O0 -m32", NAMED | COMPLETE, NAMED);
	require_prototypes("gcc -g -O2 -m32", NAMED | COMPLETE, NAMED | COMPLETE);
}

TEST(dwarf_of_clang_gives_names_types_and_places)
{
	require_prototypes("clang -g -O0", NAMED | COMPLETE, NAMED);
	require_prototypes("clang -g -O2", NAMED | COMPLETE, NAMED);
	require_prototypes("clang -g -O0 -m32", NAMED | COMPLETE, NAMED);
	require_prototypes("clang -g -O2 -m32", NAMED, NAMED); /* a bool has no location */
	require_printed("clang -g -O2 -m32", "a.out:t_[mprs]*", "t_[mprs]*", automatic,
			NAMED | COMPLETE);
}

TEST(old_and_split_dwarf_have_location_lists_of_their_own)
{
	require_prototypes("gcc -g -O2 -gdwarf-4", NAMED | COMPLETE, NAMED | COMPLETE);
	require_prototypes("gcc -g -O2 -gsplit-dwarf", NAMED | COMPLETE, NAMED | COMPLETE);
	require_prototypes("gcc -g -O2 -gsplit-dwarf -gdwarf-4", NAMED | COMPLETE,
			   NAMED | COMPLETE);
	require_prototypes("clang -g -O2 -gsplit-dwarf", NAMED | COMPLETE, NAMED);
}

TEST(link_time_optimization_gives_no_wrong_value)
{
	require_prototypes("gcc -g -O2 -flto", NAMED, NAMED);
	require_prototypes("clang -g -O2 -flto -fuse-ld=lld", NAMED, NAMED);
}

TEST(types_are_found_in_the_common_file_of_dwz)
{
	sh("gcc -g -O2 -w -o fixture " FIXTURE(
		"prototypes.c") " && "
				"objcopy --only-keep-debug fixture one.debug && cp one.debug "
				"two.debug && "
				"dwz -m \"$PWD/common.debug\" one.debug two.debug && "
				"objcopy --strip-all --add-gnu-debuglink=one.debug fixture");
	require_printed("dwz", "a.out:t_*", "t_*", automatic, NAMED | COMPLETE);
}

#ifdef WITH_CTF
TEST(ctf_gives_types_and_places)
{
	const char *build = "gcc -gctf -O0 -rdynamic";
	sh("%s -w -o fixture " FIXTURE("prototypes.c"), build);
	require_printed(build, "a.out:t_*", "t_*", automatic, COMPLETE);
	require_printed(build, "a.out:odd_con*", "odd_con*", automatic, 0);

	/* If few of the exported functions have types, those go by name and not by position. */
	build = "gcc -gctf -O2 -rdynamic";
	sh("seq 300 | sed 's/.*/void untyped&(void) {}/' | gcc -xc -c -o untyped.o -");
	sh("%s -w -o fixture untyped.o " FIXTURE("prototypes.c"), build);
	REQUIRE_CONTAINS(sh("objdump --ctf fixture"), "Function index section");
	require_printed(build, "a.out:t_*", "t_*", automatic, COMPLETE);

	/* CTF has no long double of 12 bytes. */
	build = "gcc -gctf -O2 -rdynamic -m32";
	sh("%s -w -Wno-psabi -o fixture " FIXTURE("prototypes.c"), build);
	require_printed(build, "a.out:t_*", "t_*", automatic, 0);
	require_printed(build, "a.out:t_[ipsv]*", "t_[ipsv]*", automatic, COMPLETE);
}
#endif

TEST(classes_are_passed_as_their_methods_say)
{
	static const char *const builds[] = { "g++ -g -O0", "g++ -g -O2", "clang++ -g -O0",
					      "clang++ -g -O2" };
	for (size_t i = 0; i < COUNT(builds); i++) {
		sh("%s -w -fPIC -rdynamic -o fixture " FIXTURE("prototypes.cc"), builds[i]);
		require_printed(builds[i], "a.out:*t_[bmtr][aeyr]*", "t_*", automatic,
				NAMED | COMPLETE);
		require_printed(builds[i], "a.out:odd_unused", "odd_*", automatic, NAMED);
	}
}

static const char *values_of(const struct call *call)
{
	const char *text = "";
	for (size_t i = 0; i < call->count; i++)
		text = format("%s%s%s%s%s", text, i > 0 ? " " : "", call->names[i] ?: "",
			      call->names[i] != NULL ? "=" : "", call->values[i]);
	return text;
}

static const char *first_values(const char *probe, struct proc_probe_options options)
{
	struct run run = trace_fixture(0, probe, options);
	ATF_REQUIRE_MSG(run.count > 0, "%s", run.warnings);
	return values_of(&run.calls[0]);
}

#define REQUIRE_VALUES(expected, probe, options)                                                   \
	do {                                                                                       \
		const char *values = first_values(probe, options);                                 \
		ATF_REQUIRE_STREQ(expected, values);                                               \
	} while (0)

TEST(go_and_rust_go_by_their_locations)
{
	sh("printf '%%s\\n' 'package main' '//go:noinline' "
	   "'func f(a int, s string, b int8, c float64) (int, int) "
	   "{ println(a, s, b, c); return a, a }' 'func main() { f(-1, \"s\", -2, 3.5) }' >main.go "
	   "&& "
	   "GOCACHE=$PWD/cache GOPROXY=off GOTOOLCHAIN=local go build -o fixture main.go");
	REQUIRE_VALUES("a=-1 s={} b=-2 c=3.5f", "a.out:main.f", automatic);

	sh("echo '#[inline(never)] #[no_mangle] pub fn f(s: &str, a: i64, b: u64) "
	   "{ std::process::exit((s.len() as i64 * a + b as i64) as i32) } "
	   "fn main() { let n = std::env::args().count(); f(&\"ab\"[n..], -(n as i64), n as u64) "
	   "}' "
	   ">main.rs && rustc -g -O -C prefer-dynamic -C rpath -o fixture main.rs");
	REQUIRE_VALUES("s={} a=-1 b=1u", "a.out:f", automatic);
}

TEST(code_without_a_prototype_takes_that_of_its_resolver_or_declaration)
{
	sh("gcc -g -O2 -shared -fPIC -o libchosen.so " FIXTURE("chosen.c"));
	sh("echo 'int length(const char *, short), sum(unsigned char); "
	   "int main(void) { return length(\"text\", -2) + sum(3); }' | "
	   "gcc -g -O2 -xc - -o fixture -L. -lchosen -Wl,-rpath,\"$PWD\"");
	REQUIRE_VALUES("'text' -2", "libchosen:length", automatic);
	REQUIRE_VALUES("'text' -2", "a.out:length@plt", automatic);
	REQUIRE_VALUES("1.5f -4", "libchosen:plain", automatic);
	REQUIRE_VALUES("number=3", "libchosen:twice@plt", automatic);

	/* The program is there before its libraries, and now declares nothing. */
	sh("objcopy --strip-debug fixture");
	REQUIRE_VALUES("'text' -2", "a.out:length@plt", automatic);
}

TEST(function_without_a_prototype_gets_the_default_and_a_warning)
{
	static const char *const builds[] = { "gcc", "gcc -g1", "clang -gline-tables-only" };
	for (size_t i = 0; i < COUNT(builds); i++) {
		sh("%s -w -o fixture " FIXTURE("prototypes.c"), builds[i]);
		struct run run = trace_fixture(0, "a.out:t_returns_small", automatic);
		REQUIRE_CONTAINS(run.warnings, "prototype");
		ATF_REQUIRE_EQ(PROC_MAX_ARGS, run.calls[0].count);
		ATF_REQUIRE_STREQ("0x3e", run.calls[0].values[0]);
	}
}

TEST(explicit_types_take_the_next_register_or_slot)
{
	enum proc_value_type types[PROC_MAX_VALUES];
	const char *parameters = "const char *s";
	const char *arguments = "\"text\"";
	const char *expected = "'text'";
	types[0] = PROC_VALUE_STRING;
	for (int i = 1; i < PROC_MAX_VALUES; i++) {
		/* There are nine floats and seven integers, so one of each is on the stack. */
		bool is_float = i % 2 == 1 || i == 2;
		types[i] = is_float ? PROC_VALUE_FLOAT : PROC_VALUE_SIGNED;
		parameters = format("%s, %s p%d", parameters, is_float ? "double" : "long", i);
		arguments = format("%s, -%d", arguments, i);
		expected = format("%s -%d%s", expected, i, is_float ? "f" : "");
	}
	const struct proc_probe_options options = { .types = types, .type_count = COUNT(types) };
	for (int bits = 32; bits <= 64; bits += 32) {
		sh("echo 'void f(%s) {} int main(void) { f(%s); }' | gcc -m%d -xc - -o fixture",
		   parameters, arguments, bits);
		REQUIRE_VALUES(expected, "a.out:f", options);
	}
}

TEST(usdt_operands_are_read_from_thread_local_storage)
{
	static const char *const programs[] = {
		"gcc -fno-pic -no-pie",
		"gcc -fno-pic -no-pie -mno-tls-direct-seg-refs",
		"gcc -fPIC -mtls-dialect=gnu2",
		"gcc -m32 -fno-pic -no-pie",
		"gcc -m32 -fPIC",
		"clang",
	};
	for (size_t i = 0; i < COUNT(programs); i++) {
		sh("%s -O2 -DALONE " WITH_SDT " -o fixture " FIXTURE("operands.c"), programs[i]);
		require_printed(programs[i], "usdt:a.out:test:locals", "locals*", automatic,
				COMPLETE);
	}

	static const char *const libraries[] = { "gcc -ftls-model=initial-exec",
						 "gcc -mtls-dialect=gnu2", "gcc -m32" };
	for (size_t i = 0; i < COUNT(libraries); i++) {
		sh("%s -O2 -fPIC -shared " WITH_SDT " -o liboperands.so " FIXTURE(
			   "operands.c") " && "
					 "echo 'int run(void); int main(void) { return run(); }' | "
					 "%s -xc - -o fixture -L. -loperands -Wl,-rpath,\"$PWD\"",
		   libraries[i], libraries[i]);
		require_printed(libraries[i], "usdt:liboperands:test:locals", "locals*", automatic,
				COMPLETE);
	}
}

TEST(usdt_operands_take_the_types_of_the_note_or_of_the_client)
{
	static const enum proc_value_type types[] = { PROC_VALUE_UNSIGNED, PROC_VALUE_FLOAT };
	const struct proc_probe_options retyped = { .types = types, .type_count = COUNT(types) };
	for (int bits = 32; bits <= 64; bits += 32) {
		sh("gcc -m%d -O2 -DALONE " WITH_SDT " -o fixture " FIXTURE("operands.c"), bits);
		require_printed("gcc", "usdt:a.out:test:reals", "reals*", automatic, COMPLETE);
		REQUIRE_VALUES("4294967197u ?", "usdt:a.out:test:locals", retyped);
	}
}
