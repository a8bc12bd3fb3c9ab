HELD_HOSTS := $(addprefix $(BUILD)/tests/attach/held_,every_function every_operator)
TEST_INPUTS += $(HELD_HOSTS) $(BUILD)/tests/attach/busy

$(BUILD)/tests/attach/busy: tests/attach/busy.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) -frounding-math $< -ldl -lm -lrt -o $@

$(BUILD)/tests/attach/held_%: tests/hosts/%.c $(BUILD)/tests/attach/held_main.o
	$(CC) -std=gnu11 $(HOST_FLAGS) $(filter-out %.h,$^) -Wl,--wrap=main -o $@

$(BUILD)/tests/attach/held_%: tests/hosts/%.cpp $(BUILD)/tests/attach/held_main.o
	$(CXX) -std=gnu++17 -fsized-deallocation $(HOST_FLAGS) $(filter-out %.h,$^) -Wl,--wrap=main -o $@

$(BUILD)/tests/attach/test_command: $(BUILD)/command.a
$(BUILD)/tests/attach/test_command: TEST_LIBS += $(COMMAND_LIBS)
