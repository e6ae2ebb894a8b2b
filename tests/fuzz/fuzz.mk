# `make fuzz` gives each libFuzzer target a few thousand inputs from a fixed seed. They repeat in
# any checkout, unless a collision of inode numbers in the image store steers a run aside.
# `make fuzz FUZZ_SECONDS=300` explores at random for that long each, and keeps what it learns.
# F="elf dwarf" chooses targets. An input that fails is saved; give it to the target to see why.

FUZZ_TARGETS := $(patsubst tests/fuzz/%_fuzzer.c,%,$(wildcard tests/fuzz/*_fuzzer.c))
FUZZ_CHOSEN = $(or $(F),$(FUZZ_TARGETS))

$(BUILD)/tests/fuzz/%.o: TEST_FLAGS += -Ilib -Itools

$(BUILD)/tests/fuzz/%_fuzzer: $(BUILD)/tests/fuzz/%_fuzzer.o $(BUILD)/tests/fuzz/fuzz.o \
		$(LIB_OBJECTS) $(addprefix $(BUILD)/tools/common/,address.o escape.o progress.o tool.o words.o)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(CTF_LIBS) $(LIBS)

$(BUILD)/tests/fuzz/gdbserver_fuzzer: $(addprefix $(BUILD)/tools/common/,xml.o) \
	$(filter-out %/command.o,$(filter $(BUILD)/tools/commands/gdbserver/%,$(TOOL_OBJECTS)))

$(BUILD)/tests/fuzz/truss_fuzzer: \
	$(addprefix $(BUILD)/tools/common/,data.o frame.o histogram.o output.o) \
	$(filter-out %/command.o,$(filter $(BUILD)/tools/commands/truss/%,$(TOOL_OBJECTS)))

$(BUILD)/seeds.stamp: tests/fuzz/make-seeds $(wildcard tests/fixtures/*/*.*)
	PATH=/usr/sbin:/usr/bin:/sbin:/bin $< '$(CURDIR)/tests/fixtures' $(BUILD)/seeds
	@touch $@

.PHONY: fuzz fuzzers
fuzzers: $(FUZZ_CHOSEN:%=$(BUILD)/tests/fuzz/%_fuzzer) $(BUILD)/seeds.stamp

# The stack's depth would count as coverage, and it varies with where the kernel starts the stack.
# With that limit, some of the seeds have their DWARF read in parts, and some have it copied whole.
fuzz: deps-lint
	@$(MAKE) $(SUBMAKE_FLAGS) -s BUILD=$(BUILD)/fuzz CC=clang \
		CPPFLAGS=-DSMALL_DWARF=6000 CFLAGS='-O1 -g -fno-sanitize-coverage=stack-depth' \
		SANITIZE=fuzzer-no-link,address,undefined fuzzers
	@tests/fuzz/run $(BUILD)/fuzz '$(FUZZ_SECONDS)' $(FUZZ_CHOSEN)
