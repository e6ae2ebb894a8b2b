# `make lint` builds everything with warnings as errors, in a folder of its own, and checks each
# file. A stamp for each file that passed keeps the next run short.

sources_like = $(sort $(shell find $(wildcard compat docs include lib tests tools) -name '$(1)'))
FORMAT_STAMPS = $(patsubst %,$(BUILD)/stamps/%.format,\
	$(call sources_like,*.[ch]) $(call sources_like,*.cc) $(call sources_like,*.cpp))
TIDY_STAMPS = $(patsubst %,$(BUILD)/stamps/%.tidy,$(call sources_like,*.c))
# A file that needs more sets it on its stamp:  $(BUILD)/stamps/FILE.tidy: TIDY_FLAGS += ...
TIDY_FLAGS = $(LANGUAGE) $(LIB_FLAGS) -Itools $(TEST_FLAGS)

.PHONY: lint lint-layers lint-manual
lint: deps-lint
	@$(MAKE) $(SUBMAKE_FLAGS) -s -k --output-sync BUILD=$(BUILD)/lint WERROR=1 \
		test-programs lint-layers lint-manual $(patsubst $(BUILD)/%,$(BUILD)/lint/%,\
		$(FORMAT_STAMPS) $(TIDY_STAMPS))

lint-layers:
	scripts/check-layers
	scripts/check-processor-names

# -Wstyle leaves out only the rules for the BSDs' own pages. Which pages this machine has installed
# says nothing about ours, whose references a test follows.
lint-manual:
	! for page in $(PAGES); do mandoc -Tlint -Wstyle $$page 2>&1; done | \
		grep -v -e 'manual not found' -e 'outdated mandoc.db'

$(BUILD)/stamps/%.format: % .clang-format
	@mkdir -p $(@D)
	clang-format --dry-run --Werror $<
	@touch $@

# The library comes first for the sake of its generated headers.
$(BUILD)/stamps/%.tidy: % .clang-tidy | $(BUILD)/libproc.a
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics
	@clang $(TIDY_FLAGS) -w -MM -MP -MT $@ -MF $@.d $<
	@touch $@

-include $(if $(wildcard $(BUILD)/stamps),$(shell find $(BUILD)/stamps -name '*.d'))
