# Each tests/AREA/test_NAME.c is a Check program, built as build/tests/AREA/test_NAME. Each
# tests/hosts/NAME.c or .cpp is a program to profile, and each tests/plugins/NAME.c or .cpp a
# library for one to load. A tests/AREA/build.mk adds what its area needs.
TEST_SOURCES := $(sort $(wildcard tests/*/test_*.c))
TESTS := $(TEST_SOURCES:%.c=$(BUILD)/%)
HOSTS := $(addprefix $(BUILD)/,$(basename $(wildcard tests/hosts/*.c tests/hosts/*.cpp)))
# These single-step themselves or set registers by name, for x86 alone.
ifeq ($(findstring x86_64,$(shell $(CC) -dumpmachine)),)
HOSTS := $(filter-out %/interrupted %/image_places,$(HOSTS))
endif
PLUGINS := $(patsubst %,$(BUILD)/%.so,$(basename $(wildcard tests/plugins/*.c tests/plugins/*.cpp)))
TEST_INPUTS = $(LIBRARIES) $(COMMAND) $(HOSTS) $(PLUGINS)

# The programs that take longest, longest first. They start first, so that none is left to run alone.
LONG_TESTS := $(addprefix $(BUILD)/tests/,mixed/test_mixed hazards/test_forks hazards/test_lifecycle \
	faults/test_races sampler/test_patterns report/test_gate api/test_api faults/test_ends \
	programs/test_programs web/test_web leaks/test_command package/test_install \
	sandbox/test_installed hazards/test_unwinding stalls/test_jumps fuzz/test_fuzz leaks/test_seeded \
	leaks/test_shapes)
# test-quick runs every program but these, and every test but those in tests/quick.skip.
SLOW_TESTS := $(addprefix $(BUILD)/tests/,mixed/test_mixed faults/test_races sampler/test_patterns \
	programs/test_programs web/test_web package/test_install sandbox/test_installed \
	report/test_peak sandbox/test_sshd stalls/test_jumps fuzz/test_fuzz report/test_odd_names report/test_layers \
	leaks/test_shapes)
QUICK_TESTS := $(filter-out $(SLOW_TESTS),$(TESTS))
$(foreach test,$(if $(TESTS),$(filter-out $(TESTS),$(LONG_TESTS) $(SLOW_TESTS))),\
	$(error tests/build.mk lists $(test), which has no source))

# Those of the programs that ONLY picks, in the order in which to start them.
chosen = $(foreach test,$(filter $(1),$(LONG_TESTS)) $(filter-out $(LONG_TESTS),$(1)),\
	$(if $(findstring $(or $(ONLY),/),$(test)),$(test)))
list_tests = @for program in $^; do $$program --list || exit; done >$@

TEST_FLAGS = $(shell $(PKG_CONFIG) --cflags check jansson) \
	-DSOURCE_DIR='"$(CURDIR)"' -DBUILD_DIR='"$(abspath $(BUILD))"'
TEST_LIBS = $(shell $(PKG_CONFIG) --libs check jansson) -lm
# -fno-builtin keeps every allocation that a host's source shows.
HOST_FLAGS := -D_GNU_SOURCE -I. -O2 -g -Wall -Wextra -fno-builtin -pthread -MMD -MP $(HOST_CPPFLAGS)

$(BUILD)/tests/%.o: tests/%.c
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) -Wall -Wextra -O1 -g -MMD -MP $(TEST_FLAGS) -c $< -o $@

$(BUILD)/tests/support.a: $(patsubst %.c,$(BUILD)/%.o,$(call sources,tests/support))
	rm -f $@ && $(AR) rcs $@ $^

$(TESTS): %: %.o $(BUILD)/tests/support.a
	$(CC) -fno-lto $(filter %.o,$^) -Wl,--start-group $(filter %.a,$^) -Wl,--end-group $(TEST_LIBS) -o $@

$(BUILD)/tests/hosts/%: tests/hosts/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) $< $(HOST_LIBS) -o $@

$(BUILD)/tests/hosts/%: tests/hosts/%.cpp
	@mkdir -p $(@D)
	$(CXX) -std=gnu++17 -fsized-deallocation $(HOST_FLAGS) $< $(HOST_LIBS) -o $@

$(BUILD)/tests/plugins/%.so: tests/plugins/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) -shared -fPIC $< $(HOST_LIBS) -o $@

$(BUILD)/tests/plugins/%.so: tests/plugins/%.cpp
	@mkdir -p $(@D)
	$(CXX) -std=gnu++17 $(HOST_FLAGS) -shared -fPIC $< $(HOST_LIBS) -o $@

include $(wildcard tests/*/build.mk)

# The names of all tests and rows, which tests/quick.skip must match.
TEST_INPUTS += $(BUILD)/tests/names
$(BUILD)/tests/names: $(TESTS)
	$(list_tests)

.PHONY: test test-quick
test: $(TESTS) $(TEST_INPUTS) ## Run the tests; ONLY=WORD runs the programs whose path holds WORD
	@scripts/run-tests $(call chosen,$(TESTS))

test-quick: $(TESTS) $(TEST_INPUTS) ## Run all but the slow tests, in under a minute
	@TEST_SKIPS=$(CURDIR)/tests/quick.skip scripts/run-tests $(call chosen,$(QUICK_TESTS))
