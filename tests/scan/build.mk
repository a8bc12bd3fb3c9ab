SCAN_TESTS := $(filter $(BUILD)/tests/scan/%,$(TESTS))
$(SCAN_TESTS): $(BUILD)/command.a
$(SCAN_TESTS): TEST_LIBS += $(COMMAND_LIBS)
$(BUILD)/tests/scan/test_render: $(BUILD)/tests/scan/made_scan.o
