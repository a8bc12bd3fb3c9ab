TRACE_TESTS := $(filter $(BUILD)/tests/trace/%,$(TESTS))
$(TRACE_TESTS): $(BUILD)/tests/trace/target.o $(BUILD)/command.a
$(TRACE_TESTS): TEST_LIBS += $(COMMAND_LIBS)
$(BUILD)/tests/trace/test_harmless: TEST_LIBS += -Wl,--wrap=ptrace
