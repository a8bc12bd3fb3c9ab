$(filter $(BUILD)/tests/sampler/%,$(TESTS)): $(BUILD)/core.a $(BUILD)/command/report/base/interval.o
