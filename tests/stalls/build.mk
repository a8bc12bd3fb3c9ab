STALL_HOSTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/stalls/host_*.c))
TEST_INPUTS += $(STALL_HOSTS)

$(STALL_HOSTS): $(BUILD)/%: %.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) $< -o $@

STALL_TESTS := $(filter $(BUILD)/tests/stalls/%,$(TESTS))
$(STALL_TESTS): $(BUILD)/tests/faults/kit.o $(BUILD)/command.a
$(STALL_TESTS): TEST_LIBS += $(COMMAND_LIBS)
$(BUILD)/tests/stalls/test_disks: $(BUILD)/tests/stalls/image.o
