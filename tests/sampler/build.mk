$(filter $(BUILD)/tests/sampler/%,$(TESTS)): $(BUILD)/core.a $(BUILD)/command/report/analyse/interval.o
