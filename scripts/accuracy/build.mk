.PHONY: accuracy
accuracy: $(LIBRARIES) $(COMMAND) $(BUILD)/tests/hosts/patterns $(BUILD)/bench/launch ## Measure bias, coverage and error; try ARGS=--help
	@scripts/setup bench
	@PYTHONPATH=scripts python3 -B -m accuracy --build $(BUILD) $(ARGS)
