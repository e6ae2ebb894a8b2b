/* SPDX-License-Identifier: BSD-2-Clause */
/* Single unwind rules, against readelf's reading of them and against the DWARF standard. */
#include <dwarf.h>

#include "unwind/stacks.h"

#define MAX_COLUMNS 40

static const char *const x86_64_names[] = { "rax", "rdx", "rcx", "rbx", "rsi", "rdi",
					    "rbp", "rsp", "r8",	 "r9",	"r10", "r11",
					    "r12", "r13", "r14", "r15", "ra",  NULL };
static const char *const i386_names[] = { "eax", "ecx", "edx", "ebx", "esp",
					  "ebp", "esi", "edi", "ra",  NULL };

/* Returns -1 for a register that libproc does not track. */
static int register_number(const struct rule_file *file, const char *name, size_t length)
{
	const char *const *names = file->word_size == 8 ? x86_64_names : i386_names;
	for (int i = 0; names[i] != NULL; i++)
		if (strlen(names[i]) == length && strncmp(names[i], name, length) == 0)
			return i;
	return -1;
}

static size_t split(char *line, char *words[MAX_COLUMNS])
{
	size_t count = 0;
	for (char *word; count < MAX_COLUMNS && (word = strsep(&line, " ")) != NULL;)
		if (*word != '\0' && *word != '(') /* "r5 (rdi)" is one cell */
			words[count++] = word;
	return count;
}

/* Returns false for an expression, and for "u", which readelf also prints for "not mentioned". */
static bool expected_value(const struct rule_file *file, const char *cell, unsigned number,
			   uint64_t cfa, uint64_t *value)
{
	uint64_t operand = (uint64_t)strtoll(cell + 1, NULL, 10);
	if (cell[0] == 'c' && file->word_size == 4 && cfa + operand < invented_register(4) &&
	    number != 8)
		return false; /* popped, and there is no red zone */
	if (cell[0] == 'c')
		*value = invented_word(file, cfa + operand);
	else if (cell[0] == 'v' && cell[1] != 'e')
		*value = cfa + operand;
	else if (cell[0] == 'r' || cell[0] == 's')
		*value = invented_register(cell[0] == 'r' ? (unsigned)operand : number);
	else
		return false;
	return true;
}

/*
 * A row is an address, the CFA, and a cell for each register in `titles`, the last being "ra".
 * If the library has another CFA, its distance from the stack pointer is written to `mended`.
 */
static void require_row(const struct rule_file *file, char *const *titles, char *const *cells,
			size_t count, FILE *mended)
{
	size_t length = strcspn(cells[1], "+-");
	int base = register_number(file, cells[1], length);
	if (base < 0)
		return;
	struct proc_frame frames[2];
	size_t found = rule_file_step(file, strtoull(cells[0], NULL, 16), frames);
	uint64_t cfa =
		invented_register((unsigned)base) + (uint64_t)strtoll(cells[1] + length, NULL, 10);
	if (frames[0].cfa != cfa) {
		fprintf(mended, "%llx: %" PRId64 "\n", strtoull(cells[0], NULL, 16),
			(int64_t)(frames[0].cfa - frames[0].regs.sp));
		return;
	}

	for (size_t i = 2; i < count; i++) {
		uint64_t value;
		int number = register_number(file, titles[i], strlen(titles[i]));
		if (number < 0 || !expected_value(file, cells[i], (unsigned)number, cfa, &value))
			continue;
		bool has_caller = strcmp(titles[i], "ra") == 0 && cells[i][0] == 'c';
		ATF_REQUIRE_MSG(found == 2 || !has_caller, "no caller at %s", cells[0]);
		ATF_REQUIRE_MSG(found < 2 || ((frames[1].regs.known >> number & 1) != 0 &&
					      frames[1].regs.dwarf[number] == value),
				"%s at %s", titles[i], cells[0]);
	}
}

/* Hand-written unwind data has mistakes. Where the library differs, it must agree with the code. */
static void require_mended_rows(const char *path, size_t word_size)
{
	ATF_REQUIRE_STREQ("", sh("test ! -s mended || objdump -d --no-show-raw-insn %s | "
				 "awk -v word=%zu -f $FIXTURES/unwind/frame_sizes.awk mended -",
				 path, word_size));
}

/* Returns the number of rows. */
static size_t require_rows_of_readelf(const char *path)
{
	const char *text = sh("readelf -SW %s | sed -n 's/.* \\.text *PROGBITS *//p'", path);
	struct rule_file file = rule_file_open(path, strtoull(text, NULL, 16));

	/* Leave out the CIEs, and rows that cover no code. */
	char *table =
		sh("readelf --debug-dump=frames-interp,no-follow-links %s | awk '"
		   "function flush(next_loc) { if (row != \"\" && loc \"\" < next_loc \"\") print "
		   "row; row = \"\" } "
		   "/ CIE / { flush(end); in_fde = 0; next } "
		   "/ FDE / { flush(end); in_fde = 1; end = $NF; sub(/.*\\./, \"\", end); next } "
		   "in_fde && $1 == \"LOC\" { print; next } "
		   "in_fde && NF > 2 && !/ZERO/ { flush($1); row = $0; loc = $1 } "
		   "END { flush(end) }'",
		   path);
	char *titles[MAX_COLUMNS] = { 0 };
	char *cells[MAX_COLUMNS];
	size_t columns = 0;
	size_t rows = 0;
	FILE *mended = fopen("mended", "w");
	ATF_REQUIRE(mended != NULL);
	for (char *line; (line = strsep(&table, "\n")) != NULL;) {
		if (strstr(line, "LOC") != NULL) {
			columns = split(line, titles);
			continue;
		}
		ATF_REQUIRE(columns > 2 && split(line, cells) == columns);
		require_row(&file, titles, cells, columns, mended);
		rows++;
	}
	proc_free(file.handle);
	fclose(mended);
	require_mended_rows(path, file.word_size);
	return rows;
}

TEST(every_rule_of_libc_agrees_with_readelf)
{
	ATF_REQUIRE(require_rows_of_readelf(sh("gcc -print-file-name=libc.so.6")) > 10000);
	ATF_REQUIRE(require_rows_of_readelf(sh("gcc -m32 -print-file-name=libc.so.6")) > 10000);
}

TEST(every_rule_of_the_i386_loader_agrees_with_readelf_or_the_code)
{
	ATF_REQUIRE(require_rows_of_readelf(sh("gcc -m32 -print-file-name=ld-linux.so.2")) > 1000);
}

TEST(rare_instructions_agree_with_readelf)
{
	sh("gcc -shared -nostdlib -o rules.so $FIXTURES/unwind/rules.s");
	ATF_REQUIRE_EQ(46, require_rows_of_readelf("rules.so"));
}

/* Assembles one function, and opens it at the label `here`. */
static struct rule_file open_function(const char *compiler, const char *code)
{
	const char *symbol = sh(
		"echo '.cfi_startproc; %s; .cfi_endproc; .skip %d' | "
		"%s -shared -nostdlib -o function.so -x assembler - && nm function.so | grep here",
		code, WORD_VALUES, compiler);
	return rule_file_open("function.so", strtoull(symbol, NULL, 16));
}

/* i386 has no red zone, so a signal frame may overwrite a slot as soon as it is popped. */
TEST(a_popped_slot_outside_the_red_zone_is_not_read)
{
	struct rule_file file =
		open_function("gcc -m32", "push %ebp; .cfi_def_cfa_offset 8; .cfi_offset ebp, -8; "
					  "pop %ebp; .cfi_def_cfa_offset 4; here: ret");
	struct proc_frame frames[2];
	ATF_REQUIRE_EQ(2, rule_file_step(&file, file.code_addr, frames));
	REQUIRE_HEX(invented_register(5), frames[1].regs.dwarf[5]);
	proc_free(file.handle);
}

static void require_frame_size(const char *compiler, const char *code, uint64_t size)
{
	struct rule_file file = open_function(compiler, code);
	struct proc_frame frames[2];
	ATF_REQUIRE_EQ(2, rule_file_step(&file, file.code_addr, frames));
	REQUIRE_HEX(size, frames[0].cfa - frames[0].regs.sp);
	proc_free(file.handle);
}

TEST(a_return_address_below_the_stack_is_not_believed)
{
	require_frame_size(
		"gcc -m32",
		"push %ebx; .cfi_adjust_cfa_offset -4; here: jz 1f; nop; 1: pop %ebx; ret", 8);
}

TEST(the_target_of_a_retpoline_is_no_caller)
{
	const char *trap = "call 2f; 1: pause; lfence; jmp 1b; 2:";
	require_frame_size("gcc", format("%s mov %%rax, (%%rsp); here: ret", trap), 16);
	require_frame_size("gcc", format("%s nop; mov %%r11, (%%rsp); here: ret", trap), 16);
	require_frame_size("gcc -m32", format("%s mov %%eax, (%%esp); here: ret", trap), 8);
}

/* The kernel's frame has the signal's number, and then a `struct sigcontext` with %eip at 56. */
TEST(each_instruction_of_an_i386_trampoline_finds_the_interrupted_code)
{
	struct rule_file file = open_function(
		"gcc -m32",
		".cfi_endproc; here: pop %eax; mov $119, %eax; int $128; .cfi_startproc");
	static const uint64_t offsets[] = { 0, 1, 6 };
	for (size_t i = 0; i < COUNT(offsets); i++) {
		struct proc_frame frames[2];
		uint64_t context = invented_register(4) + (i == 0 ? 4 : 0);
		ATF_REQUIRE_EQ(2, rule_file_step(&file, file.code_addr + offsets[i], frames));
		REQUIRE_HEX(invented_word(&file, context + 56), frames[1].regs.pc);
	}
	proc_free(file.handle);
}

/* Each instruction is a block. An analysis that is quadratic would not end in the test's time. */
TEST(a_tangled_function_is_not_analysed_for_ever)
{
	struct rule_file file = open_function(
		"gcc",
		".cfi_endproc; .type here, @function; here: jmp *%rax; .fill 262000, 1, 0xc3; "
		".size here, . - here; .cfi_startproc");
	struct proc_frame frames[2];
	ATF_REQUIRE_EQ(2, rule_file_step(&file, file.code_addr, frames));
	proc_free(file.handle);
}

/* Walks from `here`, with an empty copy of the stack. */
static void require_only_frame(const char *code, enum proc_stack_end expected)
{
	struct rule_file file = open_function("gcc", code);
	struct proc_regs regs = { .pc = file.code_addr, .sp = invented_register(7) };
	struct proc_unwind_options options = { .size = sizeof(options),
					       .regs = &regs,
					       .stack = "" };
	struct stack stack = walk_with(file.handle, &options);
	ATF_REQUIRE_MSG(stack.count == 1 && stack.end == expected, "%d after %zu frames", stack.end,
			stack.count);
	proc_free(file.handle);
}

TEST(a_popped_return_address_is_not_taken_from_the_pc)
{
	require_only_frame("pop %rax; .cfi_def_cfa_offset 0; here: jmp *%rax",
			   PROC_STACK_UNREADABLE);
}

TEST(a_signal_frame_that_interrupted_itself_is_damaged)
{
	require_only_frame(".cfi_signal_frame; .cfi_def_cfa_offset 0; .cfi_register rip, rip; "
			   "here: ret",
			   PROC_STACK_DAMAGED);
}

#define LOST	      0xdeadbeef
#define CODE(...)     (const unsigned char[]){ __VA_ARGS__ }, sizeof((unsigned char[]){ __VA_ARGS__ })
#define LIT(number)   (DW_OP_lit0 + (number))
#define MINUS(number) DW_OP_const1s, 256 - (number)

/* Each gives the caller's register 3, at either word size. The CFA is on the stack at its start. */
static const struct expression {
	int64_t value;
	const unsigned char *code;
	size_t size;
} expressions[] = {
	{ 0x1234, CODE(DW_OP_const2u, 0x34, 0x12) },
	{ -2, CODE(DW_OP_const4s, 0xfe, 0xff, 0xff, 0xff) },
	{ 5, CODE(DW_OP_const8u, 5, 0, 0, 0, 0, 0, 0, 0) },
	{ 129, CODE(DW_OP_constu, 0x81, 1) },
	{ -127, CODE(DW_OP_consts, 0x81, 0x7f) },
	{ 0x42000003, CODE(DW_OP_breg2, 3) },
	{ 0x40ffffff, CODE(DW_OP_bregx, 1, 0x7f) },
	{ 4, CODE(LIT(7), LIT(3), DW_OP_minus) },
	{ -4, CODE(LIT(7), LIT(3), DW_OP_swap, DW_OP_minus) },
	{ 49, CODE(LIT(7), DW_OP_dup, DW_OP_mul) },
	{ 10, CODE(LIT(7), LIT(3), DW_OP_over, DW_OP_plus) },
	{ 7, CODE(LIT(7), LIT(3), LIT(1), DW_OP_pick, 2) },
	{ 2, CODE(LIT(1), LIT(2), LIT(3), DW_OP_rot) },
	{ 3, CODE(LIT(1), LIT(2), LIT(3), DW_OP_rot, DW_OP_drop, DW_OP_drop) },
	{ -3, CODE(MINUS(7), LIT(2), DW_OP_div) },
	{ 1, CODE(LIT(7), LIT(3), DW_OP_mod, DW_OP_nop) },
	{ 7, CODE(MINUS(7), DW_OP_abs) },
	{ 6, CODE(LIT(7), DW_OP_neg, DW_OP_not) },
	{ 11, CODE(LIT(12), LIT(10), DW_OP_and, LIT(9), DW_OP_or, LIT(2), DW_OP_xor) },
	{ 6, CODE(LIT(3), LIT(3), DW_OP_shl, LIT(2), DW_OP_shr) },
	{ -2, CODE(MINUS(8), LIT(2), DW_OP_shra) },
	{ 2, CODE(MINUS(1), LIT(0), DW_OP_lt, LIT(0), MINUS(1), DW_OP_gt, DW_OP_plus) },
	{ 2, CODE(LIT(4), LIT(4), DW_OP_le, LIT(4), LIT(4), DW_OP_ge, DW_OP_plus) },
	{ 1, CODE(LIT(4), LIT(4), DW_OP_eq, LIT(4), LIT(4), DW_OP_ne, DW_OP_minus) },
	{ 1, CODE(LIT(1), DW_OP_skip, 1, 0, LIT(2)) },
	{ 9, CODE(LIT(3), MINUS(1), DW_OP_plus, DW_OP_dup, DW_OP_bra, 0xf9, 0xff, DW_OP_plus_uconst,
		  9) },
	{ 0, CODE(DW_OP_dup, DW_OP_deref, DW_OP_const1u, 0xff, DW_OP_and, DW_OP_swap,
		  DW_OP_deref_size, 1, DW_OP_minus) },
	/* INT64_MIN / -1 wraps around, where the processor's own division would trap. */
	{ 0, CODE(LIT(1), DW_OP_const1u, 63, DW_OP_shl, MINUS(1), DW_OP_div, LIT(1), DW_OP_shl) },

	{ LOST, CODE(LIT(0), DW_OP_div) },
	{ LOST, CODE(LIT(0), DW_OP_mod) },
	{ LOST, CODE(DW_OP_drop) },
	{ LOST, CODE(DW_OP_breg31, 0) },
	{ LOST, CODE(DW_OP_const4u, 1) },
	{ LOST, CODE(DW_OP_skip, 0xfd, 0xff) },
	{ LOST, CODE(DW_OP_dup, DW_OP_skip, 0xfc, 0xff) },
	{ LOST, CODE(DW_OP_skip, 9, 0) },
	{ LOST, CODE(LIT(0), DW_OP_call_frame_cfa) },
};

/* Gives each expression a function of one byte. Returns the address of the first. */
static uint64_t build_expressions(const char *compiler)
{
	char *source = format("first:\n");
	for (size_t i = 0; i < COUNT(expressions); i++) {
		source = format("%s.cfi_startproc; .cfi_escape %d, 3, %zu", source,
				DW_CFA_val_expression, expressions[i].size);
		for (size_t byte = 0; byte < expressions[i].size; byte++)
			source = format("%s, %d", source, expressions[i].code[byte]);
		source = format("%s; nop; .cfi_endproc\n", source);
	}
	return strtoull(
		sh("echo '%s .skip %d' | %s -shared -nostdlib -o expressions.so -x assembler - && "
		   "nm expressions.so | grep first",
		   source, WORD_VALUES, compiler),
		NULL, 16);
}

static void require_values_of_expressions(const char *compiler, uint64_t word_mask)
{
	uint64_t first = build_expressions(compiler);
	struct rule_file file = rule_file_open("expressions.so", first);
	for (size_t i = 0; i < COUNT(expressions); i++) {
		struct proc_frame frames[2];
		ATF_REQUIRE_EQ(2, rule_file_step(&file, first + i, frames));
		uint64_t value =
			(frames[1].regs.known >> 3 & 1) != 0 ? frames[1].regs.dwarf[3] : LOST;
		ATF_REQUIRE_MSG(value == ((uint64_t)expressions[i].value & word_mask),
				"expression %zu gives %#" PRIx64, i, value);
	}
	proc_free(file.handle);
}

TEST(expressions_follow_the_standard_and_bad_ones_only_lose_their_register)
{
	require_values_of_expressions("gcc", UINT64_MAX);
	require_values_of_expressions("gcc -m32", UINT32_MAX);
}
