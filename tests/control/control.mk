$(BUILD)/tests/control/ctf_test.o: TEST_FLAGS += $(filter -DWITH_CTF,$(LIB_FLAGS))
