# This test makes collisions for the library's own hash function.
$(BUILD)/tests/elf/collision_test.o: TEST_FLAGS += -Ilib
