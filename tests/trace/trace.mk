$(filter $(BUILD)/tests/trace/%,$(TEST_PROGRAMS)): $(BUILD)/tests/tools/run.o
