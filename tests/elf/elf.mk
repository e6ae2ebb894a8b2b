# This test makes collisions for the library's own hash function.
$(BUILD)/tests/host/collision_test.o: TEST_FLAGS += -Ilib
