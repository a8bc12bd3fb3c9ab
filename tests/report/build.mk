REPORT_TESTS := $(filter $(BUILD)/tests/report/%,$(TESTS))
$(REPORT_TESTS): $(BUILD)/tests/report/builder.o $(BUILD)/command.a
$(REPORT_TESTS): TEST_LIBS += $(COMMAND_LIBS)
$(BUILD)/tests/report/test_exact_sites: $(BUILD)/core.a
TEST_INPUTS += $(BUILD)/bench/recursive $(BUILD)/bench/launch
