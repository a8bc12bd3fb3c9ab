SANDBOX_HOSTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/sandbox/host_*.c))
TEST_INPUTS += $(SANDBOX_HOSTS)

$(SANDBOX_HOSTS): $(BUILD)/%: %.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) $< $(HOST_LIBS) -o $@

$(BUILD)/tests/sandbox/host_confined: HOST_LIBS = -lseccomp

SANDBOX_TESTS := $(filter $(BUILD)/tests/sandbox/%,$(TESTS))
$(SANDBOX_TESTS): $(BUILD)/tests/faults/kit.o $(BUILD)/command.a
$(SANDBOX_TESTS): TEST_LIBS += $(COMMAND_LIBS)
