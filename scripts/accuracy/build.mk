COMPOSED := $(BUILD)/accuracy/composed
BENCH_PROGRAMS += $(COMPOSED)

$(COMPOSED): $(wildcard scripts/workloads/composed/*) scripts/workloads/clock.h
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(WARNINGS) -O2 -g -pthread $(filter %.c,$^) -lm -o $@

.PHONY: accuracy
accuracy: $(LIBRARIES) $(COMMAND) $(COMPOSED) $(BUILD)/bench/launch ## Judge the estimates and the leak verdicts; try ARGS=--help
	@scripts/setup accuracy
	@PYTHONPATH=scripts python3 -B -m accuracy --tools $(BUILD) --build $(BUILD) $(ARGS)

.PHONY: accuracy-scan
accuracy-scan: $(LIBRARIES) $(COMMAND) ## Compare what a scan calls lost with Memcheck; ARGS names programs
	@scripts/setup accuracy
	@PYTHONPATH=scripts python3 -B -m accuracy.memcheck $(COMMAND) $(ARGS)

DATA_PYTHON ?= $(BUILD)/accuracy/data/bin/python

$(BUILD)/accuracy/data/bin/python:
	micromamba create -y -q -p $(abspath $(BUILD))/accuracy/data -c conda-forge python=3.12 pandas gunicorn memray

.PHONY: accuracy-python
accuracy-python: $(LIBRARIES) $(COMMAND) $(DATA_PYTHON) ## Compare a pandas peak and a gunicorn leak with memray's
	@PYTHONPATH=scripts python3 -B -m accuracy.against_memray $(COMMAND) $(DATA_PYTHON)
