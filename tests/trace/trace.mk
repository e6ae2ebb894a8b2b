$(filter $(BUILD)/tests/trace/%,$(TEST_PROGRAMS)): $(BUILD)/tests/tool/run.o
