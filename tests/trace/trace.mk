$(filter $(BUILD)/tests/trace/%,$(TEST_PROGRAMS)): $(BUILD)/tests/tools/run.o
$(BUILD)/tests/trace/arguments_test.o: TEST_FLAGS += $(filter -DWITH_CTF,$(LIB_FLAGS))
