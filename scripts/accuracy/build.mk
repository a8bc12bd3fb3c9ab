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
