$(BUILD)/tests/ctf/ctf_test.o: TEST_FLAGS += $(filter -DWITH_CTF,$(LIB_FLAGS))
$(BUILD)/tests/ctf/ctf_test: $(BUILD)/tests/control/subjects.o
