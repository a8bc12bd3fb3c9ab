$(BUILD)/tests/web/test_web: $(BUILD)/command.a
