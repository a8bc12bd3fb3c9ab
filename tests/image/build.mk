$(BUILD)/tests/image/test_image: $(BUILD)/command.a
$(BUILD)/tests/image/test_image: TEST_LIBS += $(COMMAND_LIBS)
