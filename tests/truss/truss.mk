$(filter $(BUILD)/tests/truss/%,$(TEST_PROGRAMS)): $(BUILD)/tests/tools/run.o
