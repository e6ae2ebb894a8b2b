$(BUILD)/tests/install/compat_test.o: TEST_FLAGS += $(filter -DWITH_CTF,$(LIB_FLAGS))
