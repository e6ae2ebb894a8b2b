$(filter $(BUILD)/tests/environments/%,$(TEST_PROGRAMS)): $(BUILD)/tests/tools/run.o

$(filter $(addprefix $(BUILD)/tests/,files/% object/% space/%),$(TEST_PROGRAMS)): \
	$(BUILD)/tests/environments/deployments.o
