MIXED := $(BUILD)/tests/mixed
MIXED_PROGRAMS := $(addprefix $(MIXED)/,seeds orders mixed_host plugin-200.so plugin-2000.so)
TEST_INPUTS += $(MIXED_PROGRAMS)

$(MIXED)/seeds: $(MIXED)/seeds.o $(MIXED)/judge.o $(BUILD)/command.a
	$(CC) $^ $(COMMAND_LIBS) -o $@

$(MIXED)/host/%.o: tests/mixed/host/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) -fPIC -c $< -o $@

# Binding at load keeps the lazy resolver off the smallest stacks.
$(MIXED)/mixed_host: $(patsubst %.c,$(BUILD)/%.o,$(call sources,tests/mixed/host))
	$(CC) $^ -pthread -ldl -lrt -Wl,-z,now,-rpath,'$$ORIGIN' -o $@

$(MIXED)/plugin-200.so $(MIXED)/plugin-2000.so: $(MIXED)/plugin-%.so: tests/mixed/plugin.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) -DFRAME_BYTES=$* -shared -fPIC $< -o $@

$(MIXED)/orders: tests/mixed/orders.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) $< -o $@
