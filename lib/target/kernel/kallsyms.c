/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/kernel/kallsyms.h"

#include "base/error.h"
#include "base/text.h"

/* Also the longest line. The kernel's names have at most 512 bytes. */
#define BUFFER_SIZE (16 * KIB)

/* A distribution's kernel has 15 MB, and a few hundred owners. */
#define MAX_TEXT   (256 * MIB)
#define MAX_OWNERS 8192

struct line {
	uint64_t addr;
	char type;
	const char *name;
	size_t length;
	const char *owner;
};

struct parser {
	struct kallsyms *kallsyms;
	bool wants_kernel;
	size_t line_number;
	uint64_t last_addr; /* of the kernel's own symbols */
	char owner[OWNER_TEXT];
	struct symbol_group *group; /* of that owner, or NULL if its lines are not wanted */
};

void kallsyms_deinit(struct kallsyms *kallsyms)
{
	VECTOR_FOR(group, &kallsyms->groups) {
		free(group->symbols.items);
		free(group->names.items);
		free(group->segments.items);
	}
	free(kallsyms->groups.items);
	*kallsyms = (struct kallsyms){ 0 };
}

/* Returns the owner in "[owner]", which ends at `end`; or NULL. */
static const char *parse_owner(char *text, char *end)
{
	if (end - text < 3 || end - text > OWNER_TEXT || text[0] != '[' || end[-1] != ']')
		return NULL;
	end[-1] = '\0';
	text++;
	return text + strcspn(text, "/ \t") == end - 1 ? text : NULL;
}

/* `end` points at the line's terminator. */
static bool parse_line(char *text, char *end, struct line *line)
{
	const char *rest = text;
	if (!text_parse_hex(&rest, &line->addr))
		return false;
	size_t digits = (size_t)(rest - text);
	if ((digits != 8 && digits != 16) || end - rest < 4 || rest[0] != ' ' || rest[2] != ' ')
		return false;

	char *name = text + digits + 3;
	char *name_end = strchrnul(name, '\t');
	line->type = rest[1];
	line->name = name;
	line->length = (size_t)(name_end - name);
	line->owner = name_end == end	  ? ""
		      : *name_end == '\t' ? parse_owner(name_end + 1, end)
					  : NULL;
	return line->length > 0 && line->owner != NULL;
}

/* The letters are nm's. Returns SHN_UNDEF for a line that defines nothing. */
static Elf64_Section section_of(char type)
{
	switch (type | 0x20) {
	case 't':
	case 'w':
		return KALLSYMS_CODE;
	case 'r':
		return KALLSYMS_CONSTANTS;
	case 'b':
	case 'd':
	case 'g':
	case 's':
	case 'v':
		return KALLSYMS_VARIABLES;
	case 'a':
		return SHN_ABS;
	default:
		return SHN_UNDEF;
	}
}

static unsigned char info_of(char letter, Elf64_Section section)
{
	unsigned bind = letter == 'W' || letter == 'V' ? STB_WEAK
			: letter >= 'a'		       ? STB_LOCAL
						       : STB_GLOBAL;
	unsigned type = section == KALLSYMS_CODE ? STT_FUNC
			: section == SHN_ABS	 ? STT_NOTYPE
						 : STT_OBJECT;
	return (unsigned char)ELF64_ST_INFO(bind, type);
}

/* A module keeps the assembler's labels and mapping symbols, which lie inside functions. */
static bool is_label(const char *name)
{
	return name[0] == '$' || (name[0] == '.' && name[1] == 'L');
}

static int add_symbol(struct symbol_group *group, const struct line *line, Elf64_Section section)
{
	int error = VECTOR_RESERVE(&group->names, line->length + 1);
	if (error < 0)
		return error;

	size_t name = group->names.count;
	memcpy(group->names.items + name, line->name, line->length);
	group->names.items[name + line->length] = '\0';
	group->names.count += line->length + 1;
	return VECTOR_PUSH(&group->symbols, (Elf64_Sym){ .st_name = (Elf64_Word)name,
							 .st_info = info_of(line->type, section),
							 .st_shndx = section,
							 .st_value = line->addr });
}

/*
 * A module's name comes a second time if ftrace was on when it was loaded. Those lines are of its
 * init functions, which have been freed.
 */
static int start_group(struct parser *parser, const char *owner)
{
	struct kallsyms *kallsyms = parser->kallsyms;
	text_copy(parser->owner, sizeof(parser->owner), owner);
	parser->group = NULL;
	VECTOR_FOR(group, &kallsyms->groups) {
		if (strcmp(group->owner, owner) == 0)
			return 0;
	}
	if (kallsyms->groups.count == MAX_OWNERS)
		return fail(ENOEXEC, "it has more than %d modules", MAX_OWNERS);
	int error = VECTOR_PUSH(&kallsyms->groups, (struct symbol_group){ 0 });
	if (error != 0)
		return error;

	struct symbol_group *group = &kallsyms->groups.items[kallsyms->groups.count - 1];
	text_copy(group->owner, sizeof(group->owner), owner);
	parser->group = owner[0] != '\0' || parser->wants_kernel ? group : NULL;
	return VECTOR_PUSH(&group->names, '\0');
}

/* Terminates a line, and returns its new end. A copy from a terminal has carriage returns. */
static char *trim(const char *text, char *end)
{
	while (end > text && (end[-1] == '\r' || end[-1] == ' '))
		end--;
	*end = '\0';
	return end;
}

static int take_line(struct parser *parser, char *text, char *end)
{
	struct line line;
	parser->line_number++;
	if (text == end)
		return 0;
	if (!parse_line(text, end, &line))
		return fail(ENOEXEC, "line %zu is damaged", parser->line_number);

	Elf64_Section section = section_of(line.type);
	if (line.owner[0] == '\0' && section != SHN_ABS && section != SHN_UNDEF) {
		/* A per-CPU variable may truly have the address 0, but no function does. */
		if (line.addr == 0 && section == KALLSYMS_CODE)
			return -EPERM;
		if (line.addr < parser->last_addr || parser->owner[0] != '\0')
			return fail(ENOEXEC, "line %zu is out of order", parser->line_number);
		parser->last_addr = line.addr;
	} else if (strcmp(line.owner, parser->owner) != 0) {
		int error = start_group(parser, line.owner);
		if (error < 0)
			return error;
	}
	if (parser->group == NULL || section == SHN_UNDEF || is_label(line.name))
		return 0;
	return add_symbol(parser->group, &line, section);
}

/* Takes the complete lines of a buffer, and moves the rest to its start. */
static int take_lines(struct parser *parser, char *buffer, size_t *size)
{
	char *text = buffer;
	char *end = buffer + *size;
	for (char *newline; (newline = memchr(text, '\n', (size_t)(end - text))) != NULL;
	     text = newline + 1) {
		int error = take_line(parser, text, trim(text, newline));
		if (error < 0)
			return error;
	}
	*size = (size_t)(end - text);
	memmove(buffer, text, *size);
	return *size < BUFFER_SIZE ? 0
				   : fail(ENOEXEC, "line %zu is too long", parser->line_number + 1);
}

int kallsyms_read(int fd, bool wants_kernel, struct kallsyms *kallsyms)
{
	struct parser parser = { .kallsyms = kallsyms, .wants_kernel = wants_kernel };
	AUTO_FREE char *buffer = malloc(BUFFER_SIZE);
	int error = buffer != NULL ? start_group(&parser, "") : fail_memory();

	for (size_t held = 0, total = 0; error == 0;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer + held, BUFFER_SIZE - held));
		if (got < 0)
			return fail_errno("cannot read it");
		if (got == 0 && held > 0)
			return fail(ENOEXEC, "it is cut short in line %zu", parser.line_number + 1);
		if (got == 0)
			break;
		total += (size_t)got;
		held += (size_t)got;
		error = total <= MAX_TEXT
				? take_lines(&parser, buffer, &held)
				: fail(ENOEXEC, "it is larger than %zu MiB", MAX_TEXT / MIB);
	}
	return error;
}
