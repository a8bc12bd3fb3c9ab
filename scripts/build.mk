# Lint. Each check of each file is a target of its own, so make runs them side by side.
SOURCE_DIRS := $(wildcard preload sampler unwind report tests scripts .ci)
FILES ?= $(sort $(shell find $(SOURCE_DIRS) -type f -not -path '*/__pycache__/*'))
LINT_C = $(filter %.c %.cpp,$(FILES))
LINT_PRODUCT = $(filter-out tests/% scripts/%,$(filter %.c,$(FILES)))
LINT_FORMAT = $(filter %.c %.cpp %.h %.js,$(FILES))
LINT_PYTHON = $(filter %.py,$(FILES))
LINT_SHELL = $(shell awk 'FNR == 1 && /^\043!.*sh$$/ {print FILENAME} {nextfile}' $(FILES) /dev/null)
LINT_FLAGS = $(COMMAND_FLAGS) $(TEST_FLAGS)
LINT_CXX_FLAGS := -std=gnu++17 -fsized-deallocation -D_GNU_SOURCE -I.
LINT_JOBS ?= 2

.PHONY: lint lint-all lint-format lint-shell lint-python lint-links lint-layers format bench always
lint: ## Run the formatter's check and the linters; FILES='a.c b.h' picks files
	@$(MAKE) --no-print-directory -k --output-sync \
		$(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(LINT_JOBS)) lint-all

ifneq ($(filter lint-all,$(MAKECMDGOALS)),)
lint-all: lint-format lint-shell lint-python lint-links lint-layers $(LINT_PRODUCT:%=strict/%) \
		$(LINT_C:%=tidy/%)
	@echo "lint: no findings"
endif

lint-format:
	@$(if $(LINT_FORMAT),clang-format --dry-run --Werror $(LINT_FORMAT))

lint-shell:
	@$(if $(LINT_SHELL),shellcheck $(LINT_SHELL))

lint-python:
	@$(if $(LINT_PYTHON),mypy --strict --no-error-summary --cache-dir $(BUILD)/mypy $(LINT_PYTHON))

lint-layers:
	@python3 scripts/layers.py

lint-links:
	@python3 scripts/links.py

# A real compilation, since gcc finds some faults only while it optimises.
strict/%.c: always
	@for compiler in gcc clang; do \
		$$compiler $(BASE_FLAGS) $(WARNINGS) -Werror -O2 $(COMMAND_FLAGS) -S $*.c -o /dev/null \
		|| exit; done

tidy = findings=$$(clang-tidy --quiet $(1) -- $(2) 2>&1) || { printf '%s\n' "$$findings"; exit 1; }

tidy/%.c: always
	@$(call tidy,$*.c,$(BASE_FLAGS) $(LINT_FLAGS))

# scripts/ports/aarch64 defines these when it builds the launcher.
tidy/scripts/ports/launch.c: LINT_FLAGS += -DPORT_DIR='"port"' -DQEMU='"qemu"'

tidy/%.cpp: always
	@$(call tidy,$*.cpp,$(LINT_CXX_FLAGS))

format: ## Format the C and C++ sources
	clang-format -i $(LINT_FORMAT)

# The benchmark.
BENCH_PROGRAMS := $(addprefix $(BUILD)/bench/,attached churn deep frees forks handoff linked longest recursive traced turns workers launch libforward.so)
BENCH_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. -O2 -g -Wall -Wextra -pthread -MMD -MP

$(BUILD)/bench/%: scripts/workloads/%.c
	@mkdir -p $(@D)
	$(CC) $(BENCH_FLAGS) $< -o $@

$(BUILD)/bench/launch: scripts/bench/launch.c
	@mkdir -p $(@D)
	$(CC) $(BENCH_FLAGS) $< -o $@

$(BUILD)/bench/libforward.so: scripts/bench/forward.c
	@mkdir -p $(@D)
	$(CC) $(BENCH_FLAGS) -fno-builtin -shared -fPIC $< -o $@

bench: $(LIBRARIES) $(COMMAND) $(BENCH_PROGRAMS) ## Measure the cost against the targets; try ARGS=--help
	@scripts/setup bench
	@PYTHONPATH=scripts python3 -B -m bench --build $(BUILD) $(ARGS)

SOAK_SEEDS ?= 1 10000
SOAK_ATTACHED_SEEDS ?= 1 1000

.PHONY: soak soak-programs soak-seeds soak-scans soak-attach soak-servers soak-alerts soak-python
soak: soak-programs $(if $(ARGS),,soak-seeds soak-scans soak-attach soak-servers soak-alerts soak-python) ## Run all parts of the soak

soak-programs: $(LIBRARIES) $(COMMAND) ## Run real programs under the profiler; ARGS='git node' picks some
	@scripts/setup soak
	@PYTHONPATH=scripts python3 -B -m soak --build $(BUILD) $(ARGS)

soak-scans: $(COMMAND) ## Scan real servers under load; ARGS='nginx --scans 5' does less
	@scripts/setup soak
	@PYTHONPATH=scripts python3 -B -m soak.scans --build $(BUILD) $(ARGS)

soak-attach: $(LIBRARIES) $(COMMAND) $(BUILD)/tests/attach/busy ## Attach and detach 2,000 times; try ARGS=--help
	@scripts/setup test
	@PYTHONPATH=scripts python3 -B -m soak.cycles --build $(BUILD) $(ARGS)

soak-servers: $(LIBRARIES) $(COMMAND) ## Attach to real servers under load; ARGS='redis java' picks some
	@scripts/setup soak
	@PYTHONPATH=scripts python3 -B -m soak.attached --build $(BUILD) $(ARGS)

soak-alerts: $(LIBRARIES) $(COMMAND) ## Watch three real servers with Prometheus, and provoke a leak
	@scripts/setup soak
	@PYTHONPATH=scripts python3 -B -m soak.alerts --build $(BUILD) $(ARGS)

soak-python: $(LIBRARIES) $(COMMAND) ## Run CPython's own tests, bare and profiled; ARGS='test_gc' picks some
	@scripts/setup soak
	@PYTHONPATH=scripts python3 -B -m soak.cpython --build $(BUILD) $(ARGS)

soak-seeds: $(LIBRARIES) $(COMMAND) ## Run generated programs under it; SOAK_SEEDS='FIRST LAST' picks some
	@scripts/setup test
	@$(MAKE) --no-print-directory -s $(MIXED_PROGRAMS)
	@rm -rf $(BUILD)/soak/seeds && mkdir -p $(BUILD)/soak/seeds
	@cd $(BUILD)/soak/seeds && $(abspath $(MIXED))/seeds $(SOAK_SEEDS)
	@cd $(BUILD)/soak/seeds && $(abspath $(MIXED))/seeds --attach $(SOAK_ATTACHED_SEEDS)
