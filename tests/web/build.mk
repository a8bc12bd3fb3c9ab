$(BUILD)/tests/web/test_web: $(BUILD)/tests/scan/made_scan.o $(BUILD)/command.a
