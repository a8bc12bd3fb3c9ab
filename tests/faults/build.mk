FAULT_TESTS := $(filter-out %/test_races,$(filter $(BUILD)/tests/faults/%,$(TESTS)))
$(FAULT_TESTS): $(BUILD)/tests/faults/kit.o $(BUILD)/tests/faults/tracer.o $(BUILD)/command.a
$(FAULT_TESTS): TEST_LIBS += $(COMMAND_LIBS)

TEST_INPUTS += $(BUILD)/tests/faults/races

$(BUILD)/tsan/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) -O1 -g -fsanitize=thread -MMD -MP -c $< -o $@

$(BUILD)/tests/faults/races: $(call objects,tsan,tests/faults/races.c $(call sources,sampler unwind))
	@mkdir -p $(@D)
	$(CC) -fsanitize=thread -pthread $^ -o $@
