$(filter $(BUILD)/tests/profile/%,$(TEST_PROGRAMS)): $(BUILD)/tests/tools/run.o
