LEAK_TESTS := $(filter $(BUILD)/tests/leaks/%,$(TESTS))
$(LEAK_TESTS): $(BUILD)/core.a $(BUILD)/command.a
$(LEAK_TESTS): TEST_LIBS += $(COMMAND_LIBS)
