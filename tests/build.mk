# Each tests/AREA/test_NAME.c is a Check program, built as build/tests/AREA/test_NAME. Each
# tests/hosts/NAME.c or .cpp is a program to profile, and each tests/plugins/NAME.c or .cpp a
# library for one to load. A tests/AREA/build.mk adds what its area needs.
TEST_SOURCES := $(sort $(wildcard tests/*/test_*.c))
TESTS := $(TEST_SOURCES:%.c=$(BUILD)/%)
HOSTS := $(addprefix $(BUILD)/,$(basename $(wildcard tests/hosts/*.c tests/hosts/*.cpp)))
# This one single-steps itself, as only x86 lets a program do.
ifeq ($(findstring x86_64,$(shell $(CC) -dumpmachine)),)
HOSTS := $(filter-out %/interrupted,$(HOSTS))
endif
PLUGINS := $(patsubst %,$(BUILD)/%.so,$(basename $(wildcard tests/plugins/*.c tests/plugins/*.cpp)))
TEST_INPUTS = $(LIBRARIES) $(COMMAND) $(HOSTS) $(PLUGINS)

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

.PHONY: test
test: $(TESTS) $(TEST_INPUTS) ## Run the tests; ONLY=WORD runs the programs whose path holds WORD
	@scripts/run-tests $(foreach test,$(TESTS),$(if $(findstring $(or $(ONLY),/),$(test)),$(test)))
