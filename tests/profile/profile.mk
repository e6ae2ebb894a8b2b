$(filter $(BUILD)/tests/profile/%,$(TEST_PROGRAMS)): $(BUILD)/tests/tools/run.o

# This one feeds the command's own tables with samples.
$(BUILD)/tests/profile/counting_test.o: TEST_FLAGS += -Itools
$(BUILD)/tests/profile/counting_test: $(addprefix $(BUILD)/tools/common/,escape.o progress.o tool.o xml.o) \
	$(addprefix $(BUILD)/tools/commands/profile/,call_tree.o flame_graph.o folded.o gzip.o hottest.o \
		locations.o pprof.o profile.o protobuf.o table.o)
