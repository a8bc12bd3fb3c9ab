FRAMES := $(BUILD)/tests/symbolize/frames
TEST_INPUTS += $(FRAMES)

$(FRAMES): $(FRAMES).o $(BUILD)/command.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(COMMAND_LIBS) -o $@

$(BUILD)/tests/symbolize/test_names: $(BUILD)/command.a | $(FRAMES)
$(BUILD)/tests/symbolize/test_names: TEST_LIBS += $(COMMAND_LIBS)

.PHONY: accuracy-names
accuracy-names: $(FRAMES) ## Compare our frames with llvm-symbolizer's; ARGS picks rows by their words
	@scripts/setup test accuracy
	@PYTHONPATH=scripts python3 -B -m accuracy.names $(FRAMES) $(ARGS)
