# Each tests/fuzz/fuzz_NAME.c is a libFuzzer target, under ASan and UBSan.
FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZERS := $(FUZZ_NAMES:%=$(BUILD)/fuzz/fuzz_%)
FUZZ_FLAGS := -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZ_SOURCES := $(filter-out report/main.c report/commands/% report/run/%,$(call sources,report)) \
	$(call sources,unwind sampler)
FUZZ_SECONDS ?= 60

$(BUILD)/fuzz/%.o: %.c
	@mkdir -p $(@D)
	clang $(BASE_FLAGS) $(FUZZ_FLAGS) $(COMMAND_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/fuzz/product.a: $(call objects,fuzz,$(FUZZ_SOURCES))
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/fuzz/fuzz_core $(BUILD)/fuzz/fuzz_profile: WRAPPED := open_regular fetch_debug_file
$(BUILD)/fuzz/fuzz_unwind: WRAPPED := hs_image_at hs_peek
$(FUZZERS): $(BUILD)/fuzz/%: $(BUILD)/fuzz/tests/fuzz/%.o $(BUILD)/fuzz/product.a
	clang $(FUZZ_FLAGS) $(WRAPPED:%=-Wl,--wrap=%) $^ $(COMMAND_LIBS) -o $@

$(BUILD)/tests/fuzz/test_fuzz: $(FUZZERS)

.PHONY: fuzz
fuzz: $(FUZZERS) $(TEST_INPUTS) ## Fuzz each parser for FUZZ_SECONDS, in build/fuzz/corpus
	@mkdir -p $(BUILD)/fuzz/corpus
	cd $(BUILD)/fuzz/corpus && for name in $(FUZZ_NAMES); do \
		$(CURDIR)/tests/fuzz/run $(abspath $(BUILD)) $$name -max_total_time=$(FUZZ_SECONDS) || exit; done
