$(BUILD)/tests/control/ctf_test.o: TEST_FLAGS += $(filter -DWITH_CTF,$(LIB_FLAGS))

$(BUILD)/stamps/tests/fixtures/control/plugin.c.tidy: TIDY_FLAGS += -DVALUE=1
