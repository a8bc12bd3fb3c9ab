# `make help` lists the targets.
VERSION := 0.1.0
BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wstrict-prototypes -Wmissing-prototypes
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. -DHEAPSIEVE_VERSION='"$(VERSION)"'
COMPILE = $(CC) $(BASE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP

sources = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/$(1)/%.o,$(2))

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all everything clean help

include preload/build.mk
include report/build.mk
include tests/build.mk
include scripts/package/build.mk
-include scripts/build.mk
-include scripts/accuracy/build.mk

all: $(LIBRARIES) $(COMMAND) ## Build the library and the command

everything: all $(TESTS) $(TEST_INPUTS) $(BENCH_PROGRAMS) ## Build the tests and the benchmark too

clean: ## Remove all that was built
	rm -rf $(BUILD)

help: ## List the targets
	@awk -F':.*## ' '/^[a-z0-9-]+:.*## / {printf "  make %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

-include $(shell find $(BUILD) -type f -name '*.d' -not -path '$(BUILD)/aarch64/*' -not -path '$(BUILD)/old-glibc/*' 2>/dev/null)
