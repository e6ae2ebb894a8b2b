/* SPDX-License-Identifier: BSD-2-Clause */
/* What people and compilers write: probes, USDT operands, and the tool's addresses and words. */
#include <inttypes.h>

#include "arch/arch.h"
#include "common/address.h"
#include "common/escape.h"
#include "common/words.h"
#include "fuzz/fuzz.h"
#include "probe/names.h"
#include "probe/probe.h"
#include "probe/source_path.h"

static void check_probe(const char *text, enum probe_reading reading)
{
	CLEANUP(probe_deinit) struct probe probe;
	int error = probe_parse(&probe, text, reading);
	REQUIRE(error == 0 || error == -EINVAL);
	if (error < 0)
		return;

	fuzz_touch(pattern_longest_word(&probe.name));
	REQUIRE(name_match(&probe.name, "_ZN2ns3boxIiE1fB5cxx11EPKc.isra.0") >= 0);
	REQUIRE(probe.name.glob != NULL || pattern_matches(&probe.name, probe.name.text));

	struct source_path path;
	if (probe.type == PROBE_LINE && source_path_init(&path, &probe.name) == 0)
		REQUIRE(source_path_matches(&path, probe.name.text) || path.is_glob);
}

static void check_operands(const char *text, const struct arch *arch)
{
	const char *end = text + strlen(text);
	struct usdt_operand operand;
	for (const char *start = text; arch->parse_usdt_operand(arch, &text, &operand) > 0;
	     start = text) {
		REQUIRE(start < text && text <= end);
		REQUIRE(operand.value.size <= 8 && __builtin_popcount(operand.value.size) == 1);
		REQUIRE(operand.value.base.number < 64 && operand.value.index.number < 64);
		REQUIRE(operand.symbol == NULL || (operand.symbol >= start &&
						   operand.symbol + operand.symbol_length <= text));
	}
}

/* An address that is accepted reads the same once it is written out again. */
static void check_address(const char *text)
{
	struct address address;
	if (address_parse(text, &address) != NULL)
		return;

	char written[MAX_BUILD_ID_DIGITS + 32];
	snprintf(written, sizeof(written), "%s%s%" PRIx64 "%s", address.build_id,
		 address.build_id[0] != '\0' ? "+" : "", address.value,
		 address.is_return ? ":return" : "");
	struct address again;
	REQUIRE(address_parse(written, &again) == NULL);
	REQUIRE(again.value == address.value && again.is_return == address.is_return);
	REQUIRE(strcmp(again.build_id, address.build_id) == 0);
}

static int check_word(void *arg, const char *word, size_t line)
{
	(void)arg;
	REQUIRE(line > 0 && word[0] != '\0' && strlen(word) <= MAX_WORD + strlen("..."));
	REQUIRE(strpbrk(word, " \t\r\n") == NULL);
	check_address(word);
	return 0;
}

static int go_on(void *arg)
{
	(void)arg;
	return 0;
}

static void check_escapes(const char *text, const uint8_t *bytes, size_t count)
{
	AUTO_FREE char *escaped = NULL;
	size_t size;
	FILE *stream = open_memstream(&escaped, &size);
	REQUIRE(stream != NULL);
	escape_text(stream, text);
	escape_json(stream, text);
	escape_c_bytes(stream, bytes, count);
	escape_json_bytes(stream, bytes, count);
	REQUIRE(fclose(stream) == 0);
	for (size_t i = 0; i < size; i++)
		REQUIRE((unsigned char)escaped[i] >= ' ' && escaped[i] != '\x7f');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = fuzz_text(data, size);
	check_probe(text, PROBE_WITH_NUMBERS);
	check_probe(text, PROBE_NAMES_ONLY);
	check_operands(text, arch_find(EM_386, ELFCLASS32));
	check_operands(text, arch_find(EM_X86_64, ELFCLASS32));
	check_operands(text, arch_find(EM_X86_64, ELFCLASS64));
	check_address(text);
	check_escapes(text, data, size);

	AUTO_CLOSE int fd = fuzz_file(data, size, 0);
	REQUIRE(words_read(fd, &(struct word_visitor){ check_word, go_on, NULL }) == 0);
	return 0;
}
