$(filter $(BUILD)/tests/generated/%,$(TEST_PROGRAMS)): $(BUILD)/tests/recorded/recordings.o
