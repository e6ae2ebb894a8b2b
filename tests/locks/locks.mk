$(filter $(BUILD)/tests/locks/%,$(TEST_PROGRAMS)): $(BUILD)/tests/tools/run.o
