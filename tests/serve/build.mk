SERVE_TESTS := $(filter $(BUILD)/tests/serve/%,$(TESTS))
$(SERVE_TESTS): $(BUILD)/tests/serve/kit.o
