# `make bench` runs every section; `make bench B="programs scale"` runs some. Its inputs are built
# once, under $(BUILD)/bench. For the section `cold`:
#	BENCH_COLD="node vmlinux"	runs only those of its parts
#	BENCH_VMLINUX=PATH		is used in place of a download
#	BENCH_CLIENT=PROGRAM		runs as a third contestant; see client/client.c

BENCH_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/bench/*.c) \
	tests/support/commands.c tests/support/cores.c tests/support/perf_events.c)

# The section `profile` folds with proctool's own code.
BENCH_OBJECTS += $(addprefix $(BUILD)/tools/,common/escape.o common/tool.o common/progress.o \
	$(addprefix commands/profile/,call_tree.o folded.o locations.o profile.o table.o))
$(BUILD)/tests/bench/profile.o: TEST_FLAGS += -Itools

$(BUILD)/tests/bench/bench: $(BENCH_OBJECTS) | $(BUILD)/libproc.so
	$(LINK) -o $@ $^ -L$(BUILD) -Wl,-rpath,'$$ORIGIN/../..' -lproc -ldw -lelf -ldl -pthread

# It has no run path, since it runs against two libraries. Binding at its start keeps that untimed.
$(BUILD)/tests/bench/client/client: $(addprefix $(BUILD)/tests/,bench/client/client.o \
		bench/measure.o support/commands.o) | $(BUILD)/libproc.so
	$(LINK) -o $@ $^ -L$(BUILD) -Wl,-z,now -lproc -pthread

-include $(wildcard $(BUILD)/tests/bench/client/*.d)

# The section goes on without either of these, and says so.
RELEASE_COMMIT := 1bda196
.PHONY: bench-release bench-vmlinux
bench-release:
	@release=$(BUILD)/bench/release; \
	if [ ! -d $$release ] && git cat-file -e $(RELEASE_COMMIT) 2>/dev/null; then \
		mkdir -p $$release.new && git archive $(RELEASE_COMMIT) | tar -xC $$release.new && \
		mv $$release.new $$release; \
	fi; \
	[ ! -d $$release ] || $(MAKE) -C $$release BUILD=build WERROR= build/$(SONAME)

bench-vmlinux:
	@[ -e $(BUILD)/bench/vmlinux ] || tests/bench/get-vmlinux $(BUILD)/bench || true

NEEDS_VMLINUX = $(if $(BENCH_VMLINUX),,$(filter vmlinux,$(or $(BENCH_COLD),vmlinux)))
COLD_INPUTS = $(if $(NEEDS_VMLINUX),bench-vmlinux) bench-release $(BUILD)/tests/bench/client/client

.PHONY: bench
bench: deps-bench
	@$(MAKE) $(SUBMAKE_FLAGS) -s $(if $(filter cold,$(or $(B),cold)),$(COLD_INPUTS)) \
		all $(BUILD)/tests/bench/bench
	@mkdir -p $(BUILD)/bench && cd $(BUILD)/bench && unset DEBUGINFOD_URLS && \
		$(if $(BENCH_VMLINUX),BENCH_VMLINUX='$(abspath $(BENCH_VMLINUX))') \
		FIXTURES='$(CURDIR)/tests/fixtures' \
		PATH='$(abspath $(BUILD))':/usr/sbin:/usr/bin:/sbin:/bin ../tests/bench/bench $(B)
