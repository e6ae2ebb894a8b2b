$(filter $(BUILD)/tests/permission/%,$(TEST_PROGRAMS)): $(BUILD)/tests/tool/run.o
