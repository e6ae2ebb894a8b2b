/* SPDX-License-Identifier: BSD-2-Clause */
/* Registers by name. The fixture loads and stores its own, and says what they hold. */
#include <signal.h>
#include <sys/procfs.h>

#include "support/cores.h"
#include "support/support.h"

struct holder {
	struct target process;
	pid_t tid;
	const char *values; /* "NAME=BYTES " for each register */
};

static struct holder start_holder(const char *bits, const char *arguments)
{
	sh("gcc %s -D_GNU_SOURCE -no-pie -fno-pie -pthread -o registers "
	   "\"$FIXTURES/arch/registers.c\"",
	   bits);
	struct holder holder = { .process = core_start(format("./registers %s", arguments)) };
	holder.tid = (pid_t)strtol(target_line(&holder.process), NULL, 10);
	holder.values = target_line(&holder.process);
	REQUIRE_CONTAINS(holder.values, "xmm7=");
	return holder;
}

static void wait_until_asleep(pid_t pid)
{
	sh("until grep -q '^State:.S' /proc/%d/status; do :; done", pid);
}

static const char *hex_of(const unsigned char *bytes, size_t size)
{
	const char *text = "";
	for (size_t i = 0; i < size; i++)
		text = format("%s%02x", text, bytes[i]);
	return text;
}

static const char *read_hex(struct proc_handle *handle, pid_t tid, const char *name)
{
	unsigned char bytes[PROC_MAX_REGISTER_SIZE];
	ssize_t size = proc_read_register(handle, tid, name, bytes, sizeof(bytes));
	ATF_REQUIRE_MSG(size > 0, "%s: %s", name, proc_errmsg());
	return hex_of(bytes, (size_t)size);
}

/* Takes the next "NAME=BYTES". */
static bool next_value(const char **values, char name[16], char hex[129])
{
	int length = 0;
	bool found = sscanf(*values, "%15[^=]=%128s %n", name, hex, &length) == 2;
	*values += length;
	return found;
}

static void require_values(struct proc_handle *handle, pid_t tid, const char *values)
{
	for (char name[16], hex[129]; next_value(&values, name, hex);) {
		const char *actual = read_hex(handle, tid, name);
		ATF_REQUIRE_MSG(strcmp(hex, actual) == 0, "%s is %s, not %s", name, actual, hex);
	}
}

/* Any bytes will do, except in the control and status words. */
static void choose_value(const char *name, unsigned char *bytes, size_t size, uint64_t *seed)
{
	static const struct {
		const char *name;
		uint32_t value;
	} words[] = {
		{ "mxcsr", 0x5f80 },
		{ "fctrl", 0xb7f },
		{ "fstat", 0x2900 },
		{ "ftag", 0x03ff },
	};
	for (size_t i = 0; i < size; i++)
		bytes[i] = (unsigned char)next_random(seed);
	if (strncmp(name, "st", 2) == 0)
		bytes[7] |= 0x80; /* a normal number, as the tags say */
	for (size_t i = 0; i < COUNT(words); i++)
		if (strcmp(name, words[i].name) == 0)
			memcpy(bytes, &words[i].value, size);
}

static void check_live(const char *bits)
{
	struct holder holder = start_holder(bits, "");
	struct proc_handle *handle = attach(holder.process.pid, 0);
	require_values(handle, holder.tid, holder.values);

	const char *written = "";
	uint64_t seed = 1;
	for (char name[16], hex[129]; next_value(&holder.values, name, hex);) {
		unsigned char bytes[PROC_MAX_REGISTER_SIZE] = { 0 };
		size_t size = strlen(hex) / 2;
		choose_value(name, bytes, size, &seed);
		REQUIRE_OK(proc_write_register(handle, holder.tid, name, bytes, size));
		written = format("%s%s=%s ", written, name, hex_of(bytes, size));
	}
	REQUIRE_OK(proc_detach(handle, 0));
	const char *seen = target_ask(&holder.process, "store");
	ATF_REQUIRE_STREQ(written, seen);
	target_stop(&holder.process);
}

TEST(thread_and_library_see_the_same_values)
{
	check_live("-m64");
}

TEST(thread_and_library_see_the_same_values_32)
{
	check_live("-m32");
}

struct listing {
	struct proc_register regs[256];
	size_t count;
};

static int add_register(void *arg, const struct proc_register *reg)
{
	struct listing *listing = arg;
	ATF_REQUIRE(listing->count < COUNT(listing->regs));
	listing->regs[listing->count++] = *reg;
	return 0;
}

static void check_listing(const char *bits)
{
	struct holder holder = start_holder(bits, "");
	struct proc_handle *handle = attach(holder.process.pid, 0);
	struct listing listing = { 0 };
	REQUIRE_OK(proc_visit_registers(handle, holder.tid, add_register, &listing));
	REQUIRE_OK(proc_detach(handle, 0));

	FILE *ours = fopen("ours", "w");
	for (size_t i = 0; i < listing.count; i++)
		fprintf(ours, "%s %u %s\n", listing.regs[i].gdb_feature, listing.regs[i].size * 8,
			listing.regs[i].name);
	fclose(ours);

	/* No program uses MPX, and Linux has dropped it. */
	sh("gdb -nx -batch -p %d -ex 'maint print xml-tdesc' | awk -F'\"' "
	   "'/<feature/ { feature = $2 } /<reg / && feature !~ /mpx/ { print feature, $4, $2 }' | "
	   "diff - ours >&2",
	   holder.process.pid);
	target_stop(&holder.process);
}

TEST(listing_is_that_of_gdb)
{
	check_listing("-m64");
}

TEST(listing_is_that_of_gdb_32)
{
	check_listing("-m32");
}

/* The main thread is asleep, so it has the same registers for gdb as for us. */
static void check_general_values(const char *bits)
{
	struct holder holder = start_holder(bits, "");
	wait_until_asleep(holder.process.pid);
	struct proc_handle *handle = attach(holder.process.pid, 0);
	struct listing listing = { 0 };
	REQUIRE_OK(proc_visit_registers(handle, 0, add_register, &listing));
	const char *ours = "";
	const char *commands = "";
	for (const struct proc_register *reg = listing.regs; reg < listing.regs + listing.count;
	     reg++) {
		if (reg->group != PROC_GROUP_GENERAL && strstr(reg->name, "_") == NULL)
			continue;
		uint64_t value = 0;
		ATF_REQUIRE(proc_read_register(handle, holder.process.pid, reg->name, &value,
					       sizeof(value)) > 0);
		ours = format("%s0x%" PRIx64 " ", ours, value);
		commands = format("%s -ex 'print/x $%s'", commands, reg->name);
	}
	REQUIRE_OK(proc_detach(handle, 0));

	wait_until_asleep(holder.process.pid);
	const char *theirs = sh("gdb -nx -batch -iex 'set auto-solib-add off' -p %d %s | "
				"sed -n 's/^\\$.* = //p' | tr '\\n' ' '",
				holder.process.pid, commands);
	ATF_REQUIRE_STREQ(theirs, ours);
	target_stop(&holder.process);
}

TEST(general_registers_are_those_of_gdb)
{
	check_general_values("-m64");
}

TEST(general_registers_are_those_of_gdb_32)
{
	check_general_values("-m32");
}

TEST(range_is_its_registers_back_to_back)
{
	struct holder holder = start_holder("-m64", "");
	struct proc_handle *handle = attach(holder.process.pid, 0);
	struct listing listing = { 0 };
	REQUIRE_OK(proc_visit_registers(handle, holder.tid, add_register, &listing));

	const char *singly = "";
	unsigned count = 0;
	for (; count < listing.count && listing.regs[count].number == count; count++)
		singly = format("%s%s", singly,
				read_hex(handle, holder.tid, listing.regs[count].name));
	unsigned char bytes[4096];
	ssize_t size = proc_read_registers(handle, holder.tid, 0, count, bytes, sizeof(bytes));
	ATF_REQUIRE(size > 0);
	ATF_REQUIRE_STREQ(singly, hex_of(bytes, (size_t)size));

	/* The main thread, which sleeps in read(), takes them all. */
	REQUIRE_OK(proc_write_registers(handle, holder.process.pid, 0, count, bytes, (size_t)size));
	require_values(handle, holder.process.pid, holder.values);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

/* At an exec, every component is in its initial state, and so is not stored. */
TEST(new_program_has_initial_values_and_takes_others)
{
	struct proc_handle *handle =
		proc_open_command("true", (char *[]){ "true", NULL }, NULL, NULL, NULL, NULL);
	ATF_REQUIRE(handle != NULL);
	const char *initial = "fctrl=7f030000 fstat=00000000 ftag=ffff0000 mxcsr=801f0000 "
			      "xmm1=00000000000000000000000000000000 fs_base=0000000000000000";
	require_values(handle, 0, initial);

	const char text[16] = "sixteen letters.";
	const char *name = __builtin_cpu_supports("avx") ? "ymm2h" : "xmm2";
	REQUIRE_OK(proc_write_register(handle, 0, name, text, sizeof(text)));
	require_values(handle, 0, format("%s=%s", name, hex_of((const void *)text, sizeof(text))));
	require_values(handle, 0, initial);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

static void check_leaving_a_call(const char *bits, const char *pc, size_t size)
{
	struct holder holder = start_holder(bits, "");
	pid_t pid = holder.process.pid;
	wait_until_asleep(pid);
	struct proc_handle *handle = attach(pid, 0);
	uint64_t addr = addr_of(handle, "libc.so.6", "abort");
	REQUIRE_OK(proc_write_register(handle, pid, pc, &addr, size));
	unsigned long saved;
	REQUIRE_OK(proc_bkptset(handle, addr, &saved));

	/* A restart would move the pc back, to the bytes before the function. */
	ATF_REQUIRE_STREQ(size == 8 ? "ffffffffffffffff" : "ffffffff",
			  read_hex(handle, pid, size == 8 ? "orig_rax" : "orig_eax"));
	REQUIRE_OK(proc_continue(handle));
	ATF_REQUIRE(proc_wstatus(handle) == PS_STOP);
	ATF_REQUIRE(proc_getlwpstatus(handle)->pr_why == PR_FAULTED);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

TEST(moved_pc_leaves_the_system_call)
{
	check_leaving_a_call("-m64", "rip", 8);
}

TEST(moved_pc_leaves_the_system_call_32)
{
	check_leaving_a_call("-m32", "eip", 4);
}

#define REQUIRE_FAILS(error, text, call)                                                           \
	do {                                                                                       \
		ATF_REQUIRE_ERRNO(error, (call) == -1);                                            \
		REQUIRE_CONTAINS(proc_errmsg(), text);                                             \
	} while (0)

TEST(wrong_requests_are_explained)
{
	struct holder holder = start_holder("-m64", "");
	struct proc_handle *handle = attach(holder.process.pid, 0);
	unsigned char bytes[16];
	memset(bytes, 0xff, sizeof(bytes));
	REQUIRE_FAILS(ENOENT, "'eax'", proc_read_register(handle, 0, "eax", bytes, 16));
	REQUIRE_FAILS(ENOENT, "numbered", proc_read_registers(handle, 0, UINT_MAX, 2, bytes, 16));
	REQUIRE_FAILS(ERANGE, "16 bytes", proc_read_register(handle, 0, "xmm0", bytes, 8));
	REQUIRE_FAILS(ERANGE, "8 bytes", proc_write_register(handle, 0, "rax", bytes, 4));
	REQUIRE_FAILS(EINVAL, "NULL", proc_read_register(handle, 0, NULL, bytes, 16));
	REQUIRE_FAILS(ESRCH, "thread", proc_read_register(handle, getpid(), "rax", bytes, 16));
	REQUIRE_FAILS(EINVAL, "", proc_write_register(handle, holder.tid, "mxcsr", bytes, 4));
	require_values(handle, holder.tid, holder.values);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

static void check_core(const char *bits)
{
	/* gcore may stand in for the kernel, and an old one misplaces the AVX-512 of AMD. */
	struct holder holder = start_holder(bits, core_kernel_writes_here() ? "" : "avx");
	core_by_death(&holder.process, SIGABRT, "dump");
	struct proc_handle *handle = proc_open_core("dump", NULL);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	require_values(handle, holder.tid, holder.values);
	ATF_REQUIRE(proc_write_register(handle, holder.tid, "mxcsr", &(uint32_t){ 0 }, 4) == -1);
	proc_free(handle);
}

TEST(core_has_the_values_of_each_thread)
{
	check_core("-m64");
}

TEST(core_has_the_values_of_each_thread_32)
{
	check_core("-m32");
}

#define XCR0_OFFSET	 464
#define XSTATE_BV_OFFSET 512
#define WITH_AVX512_PKRU 0x2e7
#define NT_XSAVE_LAYOUT	 0x205

/* A core of one thread, as from another machine. Each word of its XSAVE area is its own offset. */
struct foreign_core {
	size_t xsave_size; /* 0 for FXSAVE alone */
	uint64_t stored;
	const uint32_t (*layout)[4]; /* one entry, or NULL */
};

static void write_note(FILE *file, const char *owner, unsigned type, const void *data, size_t size)
{
	char padded[8] = "";
	snprintf(padded, sizeof(padded), "%s", owner);
	fwrite(&(Elf64_Nhdr){ strlen(owner) + 1, size, type }, sizeof(Elf64_Nhdr), 1, file);
	fwrite(padded, sizeof(padded), 1, file);
	fwrite(data, size, 1, file);
}

static void write_notes(FILE *file, struct foreign_core core)
{
	uint32_t area[4096];
	for (size_t i = 0; i < COUNT(area); i++)
		area[i] = i * sizeof(*area);
	memcpy((char *)area + XCR0_OFFSET, &(uint64_t){ WITH_AVX512_PKRU }, sizeof(uint64_t));
	memcpy((char *)area + XSTATE_BV_OFFSET, &core.stored, sizeof(core.stored));

	write_note(file, "CORE", NT_PRSTATUS, &(prstatus_t){ .pr_pid = 9 }, sizeof(prstatus_t));
	write_note(file, "CORE", NT_PRPSINFO, &(prpsinfo_t){ .pr_pid = 9 }, sizeof(prpsinfo_t));
	write_note(file, "CORE", NT_PRFPREG, area, 512);
	if (core.xsave_size != 0)
		write_note(file, "LINUX", NT_X86_XSTATE, area, core.xsave_size);
	if (core.layout != NULL)
		write_note(file, "LINUX", NT_XSAVE_LAYOUT, core.layout, sizeof(*core.layout));
}

static struct proc_handle *open_foreign(struct foreign_core core)
{
	Elf64_Ehdr header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB,
					   EV_CURRENT },
			      .e_type = ET_CORE,
			      .e_machine = EM_X86_64,
			      .e_version = EV_CURRENT,
			      .e_phoff = sizeof(header),
			      .e_ehsize = sizeof(header),
			      .e_phentsize = sizeof(Elf64_Phdr),
			      .e_phnum = 1 };
	Elf64_Phdr notes = { .p_type = PT_NOTE, .p_offset = sizeof(header) + sizeof(notes) };
	unlink("foreign");
	FILE *file = fopen("foreign", "w");
	ATF_REQUIRE(file != NULL && fseek(file, (long)notes.p_offset, SEEK_SET) == 0);
	write_notes(file, core);
	notes.p_filesz = ftell(file) - notes.p_offset;
	ATF_REQUIRE(fseek(file, 0, SEEK_SET) == 0);
	fwrite(&header, sizeof(header), 1, file);
	fwrite(&notes, sizeof(notes), 1, file);
	ATF_REQUIRE(fclose(file) == 0);

	struct proc_handle *handle = proc_open_core("foreign", NULL);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	return handle;
}

/* Returns a register's first word, or a negative errno. */
static long first_word(struct foreign_core core, const char *name)
{
	struct proc_handle *handle = open_foreign(core);
	uint32_t words[PROC_MAX_REGISTER_SIZE / sizeof(uint32_t)];
	long result = proc_read_register(handle, 9, name, words, sizeof(words)) > 0 ? (long)words[0]
										    : -errno;
	proc_free(handle);
	return result;
}

TEST(xsave_area_is_read_by_the_layout_of_its_own_processor)
{
	const struct foreign_core intel = { 2696, WITH_AVX512_PKRU, NULL };
	REQUIRE_HEX(576 + 16, first_word(intel, "ymm1h"));
	REQUIRE_HEX(1088 + 8, first_word(intel, "k1"));
	REQUIRE_HEX(1152 + 32, first_word(intel, "zmm1h"));
	REQUIRE_HEX(1664 + 64 + 16, first_word(intel, "ymm17h"));
	REQUIRE_HEX(2688, first_word(intel, "pkru"));

	const struct foreign_core amd = { 2440, WITH_AVX512_PKRU, NULL };
	REQUIRE_HEX(832 + 8, first_word(amd, "k1"));
	REQUIRE_HEX(896 + 32, first_word(amd, "zmm1h"));
	REQUIRE_HEX(1408 + 64 + 32, first_word(amd, "zmm17h"));
	REQUIRE_HEX(2432, first_word(amd, "pkru"));

	const struct foreign_core described = { 4000, WITH_AVX512_PKRU,
						&(const uint32_t[4]){ 5, 64, 3000, 0 } };
	REQUIRE_HEX(3000 + 8, first_word(described, "k1"));
	REQUIRE_HEX(-ENODATA, first_word(described, "zmm1h"));

	const struct foreign_core damaged = { 4000, WITH_AVX512_PKRU,
					      &(const uint32_t[4]){ 5, 64, 3990, 0 } };
	REQUIRE_HEX(-ENODATA, first_word(damaged, "k1"));
}

TEST(component_that_is_not_stored_has_its_initial_values)
{
	const struct foreign_core initial = { 2696, 0, NULL };
	REQUIRE_HEX(0x37f, first_word(initial, "fctrl"));
	REQUIRE_HEX(0xffff, first_word(initial, "ftag"));
	static const char *const zeroes[] = { "st1", "xmm1", "ymm1h", "k1", "zmm31h", "pkru" };
	for (size_t i = 0; i < COUNT(zeroes); i++)
		REQUIRE_HEX(0, first_word(initial, zeroes[i]));
}

TEST(processor_without_xsave_has_x87_and_sse_only)
{
	const struct foreign_core old = { 0 };
	REQUIRE_HEX(160 + 16, first_word(old, "xmm1"));
	REQUIRE_HEX(-ENODATA, first_word(old, "ymm1h"));

	struct proc_handle *handle = open_foreign(old);
	struct listing listing = { 0 };
	REQUIRE_OK(proc_visit_registers(handle, 9, add_register, &listing));
	ATF_REQUIRE_STREQ("gs_base", listing.regs[listing.count - 1].name);
	proc_free(handle);
}
