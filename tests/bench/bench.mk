# `make bench` runs every section; `make bench B="programs scale"` runs some. Its inputs are built
# once, under $(BUILD)/bench.

BENCH_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/bench/*.c) \
	tests/support/commands.c tests/support/cores.c tests/support/perf_events.c)

# The section `profile` folds with proctool's own code.
BENCH_OBJECTS += $(addprefix $(BUILD)/tools/,common/escape.o common/tool.o common/progress.o \
	$(addprefix commands/profile/,call_tree.o folded.o locations.o profile.o table.o))
$(BUILD)/tests/bench/profile.o: TEST_FLAGS += -Itools

$(BUILD)/tests/bench/bench: $(BENCH_OBJECTS) | $(BUILD)/libproc.so
	$(LINK) -o $@ $^ -L$(BUILD) -Wl,-rpath,'$$ORIGIN/../..' -lproc -ldw -lelf -ldl -pthread

.PHONY: bench
bench: deps-bench
	@$(MAKE) $(SUBMAKE_FLAGS) -s all $(BUILD)/tests/bench/bench
	@mkdir -p $(BUILD)/bench && cd $(BUILD)/bench && unset DEBUGINFOD_URLS && \
		FIXTURES='$(CURDIR)/tests/fixtures' \
		PATH='$(abspath $(BUILD))':/usr/sbin:/usr/bin:/sbin:/bin ../tests/bench/bench $(B)
