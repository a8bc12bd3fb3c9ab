SERVE_TESTS := $(filter $(BUILD)/tests/serve/%,$(TESTS))
$(SERVE_TESTS): $(BUILD)/tests/serve/kit.o
$(BUILD)/tests/serve/test_analysis: $(BUILD)/command.a
$(BUILD)/tests/serve/test_analysis: TEST_LIBS += $(COMMAND_LIBS)
$(BUILD)/tests/serve/test_prune: $(BUILD)/tests/report/builder.o
