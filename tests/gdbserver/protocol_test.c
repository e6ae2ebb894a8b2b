/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool gdbserver without gdb: its command line, its streams, and packets that gdb never sends.
 */
#include <sys/stat.h>
#include <sys/wait.h>

#include "gdbserver/sessions.h"

static void send_bytes(struct target *server, const char *bytes)
{
	ATF_REQUIRE(fputs(bytes, server->input) >= 0 && fflush(server->input) == 0);
}

static const char *framed(const char *data)
{
	unsigned char sum = 0;
	for (const char *at = data; *at != '\0'; at++)
		sum += (unsigned char)*at;
	return format("$%s#%02x", data, sum);
}

/* Returns the next packet's data. */
static const char *receive(struct target *server)
{
	char *data = NULL;
	size_t size = 0;
	char sum[3] = "";
	ATF_REQUIRE(getdelim(&data, &size, '#', server->output) > 0);
	ATF_REQUIRE(fread(sum, 2, 1, server->output) == 1);
	const char *packet = format("%s%s", data, sum);
	const char *inside = format("%.*s", (int)strlen(data) - 2, data + 1);
	free(data);
	ATF_REQUIRE_STREQ(framed(inside), packet);
	return inside;
}

static const char *ask(struct target *server, const char *request)
{
	send_bytes(server, framed(request));
	return receive(server);
}

#define REQUIRE_REPLY(expected, server, request)                                                   \
	do {                                                                                       \
		const char *reply = ask(server, request);                                          \
		ATF_REQUIRE_MSG(strcmp(reply, expected) == 0, "%.40s gave '%s'", request, reply);  \
	} while (0)

static struct target start_server(const char *command)
{
	struct target server = target_start("proctool gdbserver -- %s 2>stderr", command);
	send_bytes(&server, framed("QStartNoAckMode"));
	ATF_REQUIRE(fgetc(server.output) == '+');
	const char *reply = receive(&server);
	ATF_REQUIRE_STREQ("OK", reply);
	return server;
}

static void require_clean_end(struct target *server)
{
	int status;
	fclose(server->input);
	ATF_REQUIRE(waitpid(server->pid, &status, 0) == server->pid);
	ATF_REQUIRE_MSG(status == 0, "status %#x: %s", status, sh("cat stderr"));
	ATF_REQUIRE(fgetc(server->output) == EOF);
	fclose(server->output);
}

TEST(malformed_packet_gets_an_error_and_changes_nothing)
{
	/* clang-format off */
	static const char *const malformed[] = {
		"?x", "!x", "gx", "G0", "Gzz", "p", "px", "p100000000", "P0", "P0=1", "P=00", "H", "Hx0",
		"Hg", "Hgp", "Hgp1.", "Hg-2", "Hg80000000", "T", "m", "m0", "m0,", "m,1", "m1,0", "m1,1,",
		"m10000000000000000,1", "m-1,1", "m0x10,1", "M0,1", "M0,2:00", "M0,1:0000", "M0,1:0",
		"M0,ffffffffffffffff:", "X0,1:", "X0,1:}", "X0,1:ab", "Z", "Z0", "Z0,1", "Z5,1,1",
		"Z0,1,1;X1,00", "z0,,", "C", "C100", "cx", "S", "sx", "D;", "Dx", "vKill", "vKill;",
		"vCont", "vCont;", "vCont;x", "vCont;c:", "vCont;c;", "vCont;cc", "vCont;C", "vCont;r1",
		"vCont;C8f", "vRun", "vRun;0", "vRun;00", "vAttach", "vAttach;x", "vFile", "vFile:open",
		"vFile:open:2f00,0,0", "vFile:pread:0,1", "vFile:close:", "qXfer", "qXfer:auxv",
		"qXfer:auxv:read", "qXfer:auxv:read::0", "qXfer:auxv:read:x:0,1",
		"qXfer:features:read:other.xml:0,1", "qGetTLSAddr:0,0", "qAttached:x", "qC:",
		"qSupported;", "QPassSignals", "QPassSignals:100", "QPassSignals:1;;", "QCatchSyscalls:2",
		"QCatchSyscalls:1;fffff", "QCatchSyscalls:0;1", "QStartNoAckMode:",
	};
	/* clang-format on */
	struct target server = start_server("sh -c 'exit 7'");
	const char *registers = ask(&server, "g");
	for (size_t i = 0; i < COUNT(malformed); i++)
		REQUIRE_REPLY("E16", &server, malformed[i]);
	REQUIRE_REPLY(registers, &server, "g");
	REQUIRE_REPLY("W07", &server, "c");
	require_clean_end(&server);
}

TEST(unknown_request_gets_an_empty_reply_and_an_impossible_one_an_error)
{
	static const char *const unknown[] = {
		"",
		"\377",
		"vMustReplyEmpty",
		"qCRC:0,1",
		"Z1,1,1",
		"Z3,1,1",
		"qXfer:osdata:read::0,1",
		"vFile:unlink:78",
		"vRun;74727565", /* only in extended mode */
	};
	struct target server = start_server("true");
	for (size_t i = 0; i < COUNT(unknown); i++)
		REQUIRE_REPLY("", &server, unknown[i]);
	REQUIRE_REPLY("E0e", &server, "m0,ffffffffffffffff");
	REQUIRE_REPLY("E0e", &server, "M0,1:00");
	REQUIRE_REPLY("E0e", &server, "Z0,0,1");
	REQUIRE_REPLY("E02", &server, "pffff");
	REQUIRE_REPLY("E22", &server, "P0=00");
	REQUIRE_REPLY("E03", &server, "Hg7fffffff");
	REQUIRE_REPLY("E03", &server, "vCont;c:p7fffffff.-1");
	REQUIRE_REPLY("l", &server, "qXfer:auxv:read::ffffffffffffffff,ffffffffffffffff");
	REQUIRE_REPLY("F-1,1e", &server, "vFile:open:78,601,1c0");
	for (int fd = 0; fd < 10; fd++)
		REQUIRE_REPLY("F-1,9", &server, format("vFile:close:%x", fd));

	REQUIRE_REPLY("W00", &server, "c");
	static const char *const too_late[] = { "g", "m1,1", "c", "Z0,1,1", "qC", "D" };
	for (size_t i = 0; i < COUNT(too_late); i++)
		REQUIRE_REPLY("E03", &server, too_late[i]);
	require_clean_end(&server);
}

TEST(damaged_packet_is_asked_for_again_while_acknowledgements_last)
{
	REQUIRE_CONTAINS(sh("printf '%%s' 'noise$qAttached#00$qAtt$qAttached#8f-+' | proctool "
			    "gdbserver -- true"),
			 "-+$0#30$0#30");

	struct target server = start_server("true");
	send_bytes(&server, "$qAttached#zz");
	ATF_REQUIRE(receive(&server)[0] == 'E');
	REQUIRE_REPLY("E07", &server, format("qSupported:%*s", 1 << 20, ""));
	REQUIRE_REPLY("0", &server, "qAttached");
	require_clean_end(&server);
}

TEST(running_target_can_only_be_interrupted)
{
	struct target server = start_server("sleep 1000");
	send_bytes(&server, framed("c"));
	REQUIRE_REPLY("E10", &server, "g");
	send_bytes(&server, "\003");
	ATF_REQUIRE(strncmp(receive(&server), "T02", 3) == 0);

	/* One that comes too late for a stop is kept for the next. */
	send_bytes(&server, "\003");
	ATF_REQUIRE(strncmp(ask(&server, "c"), "T02", 3) == 0);
	REQUIRE_REPLY("X0f", &server, "C0f");
	require_clean_end(&server);
}

TEST(command_has_no_part_in_the_protocol)
{
	struct target server =
		start_server("sh -c 'echo out; read x || echo no input; ls /proc/$$/fd'");
	REQUIRE_REPLY("OK", &server, "QPassSignals:14");
	REQUIRE_REPLY("W00", &server, "c");
	require_clean_end(&server);
	const char *output = sh("cat stderr");
	ATF_REQUIRE_STREQ(sh("sh -c 'echo out; echo no input; ls /proc/$$/fd'"), output);
}

TEST(gdb_without_the_newer_requests_is_served)
{
	app_build("");
	const char *log = session_run(QUICK_GDB "-iex 'set remote multiprocess-feature-packet off' "
						"-iex 'set remote verbose-resume-packet off' "
						"-iex 'set remote binary-download-packet off' "
						"-iex 'set remote noack-packet off' ",
				      "proctool gdbserver -- ./app compute",
				      "break add | continue | set var amount = 11 | next | print "
				      "total | delete | continue");
	REQUIRE_IN_ORDER(log, "add (amount=1)", "$1 = 11", "exited with code 03", "app: total 125");
}

TEST(name_of_a_thread_stays_text)
{
	const char *name = "'<\033[2J\377\357\277\277";
	ATF_REQUIRE(symlink("/bin/true", name) == 0);
	setenv("NAME", name, 1);
	REQUIRE_CONTAINS(sh(QUICK_GDB "-ex 'target remote | proctool gdbserver -- \"./$NAME\"' "
				      "-ex 'info threads' 2>&1"),
			 "\"'<\\x1b[2J\\xff\\xef\\xbf\\xbf\"");
}

TEST(library_whose_name_is_not_text_is_still_found)
{
	ATF_REQUIRE(mkdir("caf\351", 0700) == 0 && chdir("caf\351") == 0);
	app_build("");
	REQUIRE_CONTAINS(session_run(QUICK_GDB, "proctool gdbserver -- ./app compute",
				     "break linked_scale | continue"),
			 "hit Breakpoint 1, linked_scale");
}

/* Our own view of the same paths is an empty folder. */
ROOT_TEST(files_are_those_of_the_mount_namespace_of_the_process)
{
	sh("mkdir inside built");
	ATF_REQUIRE(chdir("built") == 0);
	app_build("-Wl,-rpath,'$ORIGIN'");
	ATF_REQUIRE(chdir("..") == 0);
	struct target app = puppet_start(
		"unshare --mount sh -c 'mount -t tmpfs none inside && mv built/* inside && "
		"exec inside/app serve'");
	const char *log = sh(GDB "-iex 'set debug-file-directory /none' "
				 "-ex 'target remote | proctool gdbserver -p %d' "
				 "-ex 'print own_number' -ex 'print linked_calls' 2>&1",
			     app.pid);
	REQUIRE_IN_ORDER(log, "inside/app from remote", "inside/liblinked.so from remote", "$1 = 0",
			 "$2 = 100");
	app_require_unharmed(&app);
	target_stop(&app);
}

static const char *personality_of_command(const char *options)
{
	return sh("{ printf '$c#63'; until [ -s seen ]; do sleep 0.01; done; } | "
		  "proctool gdbserver %s -- cat /proc/self/personality >/dev/null 2>seen; "
		  "cat seen; rm seen",
		  options);
}

TEST(addresses_are_fixed_unless_they_are_to_be_random)
{
	const char *fixed = personality_of_command("");
	const char *random = personality_of_command("--randomize");
	ATF_REQUIRE_STREQ(sh("setarch -R cat /proc/self/personality || cat /proc/self/personality"),
			  fixed);
	ATF_REQUIRE_STREQ(sh("cat /proc/self/personality"), random);
}

TEST(wrong_usage_and_bad_targets_are_explained)
{
	static const char *const cases[][2] = {
		{ "", "2 proctool: name one target" },
		{ "true", "2 proctool: name one target" },
		{ "-p 1 -- true", "2 proctool: name one target" },
		{ "-p 2147483647", "1 proctool: " },
		{ "-- ./absent", "No such file" },
	};
	for (size_t i = 0; i < COUNT(cases); i++)
		REQUIRE_CONTAINS(
			sh("proctool gdbserver %s </dev/null >out 2>err; echo $? $(cat err); "
			   "[ ! -s out ]",
			   cases[i][0]),
			cases[i][1]);
}
