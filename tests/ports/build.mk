# The suites that run against the library as built for another system.
PORTED_TESTS = $(filter $(addprefix $(BUILD)/tests/,preload/test_exact preload/test_family preload/test_settings \
	preload/test_bounds preload/test_mapping unwind/% hazards/% ports/%),\
	$(filter-out %/test_libunwind,$(TESTS)))

# The names of their tests and rows, which the .skip lists must match.
TEST_INPUTS += $(BUILD)/tests/ports/names
$(BUILD)/tests/ports/names: $(PORTED_TESTS) $(BUILD)/tests/ports/exchange
	$(list_tests)

.PHONY: port-inputs test-aarch64 test-old-glibc
port-inputs: $(LIBRARIES) $(HOSTS) $(PLUGINS) $(filter $(BUILD)/tests/hazards/%,$(TEST_INPUTS))

test-aarch64: $(PORTED_TESTS) $(BUILD)/tests/ports/exchange $(TEST_INPUTS) ## Test the aarch64 build under qemu
	@scripts/setup aarch64
	@scripts/ports/aarch64 $(BUILD) $(call chosen,$(PORTED_TESTS) $(BUILD)/tests/ports/exchange)

test-old-glibc: $(PORTED_TESTS) $(BUILD)/tests/ports/names $(BUILD)/tests/names $(COMMAND) ## Test the library under glibc 2.28; needs micromamba
	@scripts/ports/old-glibc $(BUILD) $(call chosen,$(PORTED_TESTS))

$(BUILD)/tests/ports/exchange: %: %.o $(BUILD)/tests/support.a
	$(CC) $^ $(TEST_LIBS) -o $@

.PHONY: test-pythons
test-pythons: $(filter $(BUILD)/tests/python/%,$(TESTS)) $(TEST_INPUTS) ## Test CPython 3.9 to 3.14; needs micromamba
	@scripts/ports/pythons $(BUILD) $(call chosen,$(filter $(BUILD)/tests/python/%,$(TESTS)))
