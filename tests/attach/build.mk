HELD_HOSTS := $(addprefix $(BUILD)/tests/attach/held_,every_function every_operator)
TEST_INPUTS += $(HELD_HOSTS) $(BUILD)/tests/attach/busy

$(BUILD)/tests/attach/busy: tests/attach/busy.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) -frounding-math $< -ldl -lm -lrt -o $@

# The preloaded library supplies free_sized where glibc has none, and so would change the work.
$(BUILD)/tests/attach/held_%: tests/hosts/%.c $(BUILD)/tests/attach/held_main.o
	$(CC) -std=gnu11 $(HOST_FLAGS) -Dfree_sized=absent_free_sized $(filter-out %.h,$^) -Wl,--wrap=main -o $@

$(BUILD)/tests/attach/held_%: tests/hosts/%.cpp $(BUILD)/tests/attach/held_main.o
	$(CXX) -std=gnu++17 -fsized-deallocation $(HOST_FLAGS) $(filter-out %.h,$^) -Wl,--wrap=main -o $@

$(BUILD)/tests/attach/test_command: $(BUILD)/command.a
$(BUILD)/tests/attach/test_command: TEST_LIBS += $(COMMAND_LIBS)

# test_binding's host, linked in each way, and its plugin.
BINDING_FLAGS_lazy := -Wl,-z,lazy
BINDING_FLAGS_now := -Wl,-z,relro,-z,now
BINDING_FLAGS_no-plt := -fno-plt
BINDING_FLAGS_no-pie := -fno-pie -no-pie
BINDING_FLAGS_with-jemalloc := -Wl,--no-as-needed -l:libjemalloc.so.2
BINDING_FLAGS_with-c++ := -Wl,--no-as-needed -lstdc++
BINDING_FLAGS_own-malloc := tests/plugins/simple_allocator.c
BINDING_HOSTS := $(addprefix $(BUILD)/tests/attach/binding-,lazy now no-plt no-pie with-jemalloc with-c++ own-malloc)
TEST_INPUTS += $(BINDING_HOSTS) $(BUILD)/tests/attach/binding_plugin.so
$(BINDING_HOSTS): $(BUILD)/tests/attach/binding-%: tests/attach/binding.c sampler/format/attach.h
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) -O0 $< $(BINDING_FLAGS_$*) -ldl -o $@

$(BUILD)/tests/attach/binding_plugin.so: tests/attach/binding_plugin.cpp
	@mkdir -p $(@D)
	$(CXX) -std=gnu++17 $(HOST_FLAGS) -shared -fPIC $< -o $@

UNWILLING_CC_unwilling = $(CC)
UNWILLING_CC_unwilling-static = $(CC) -static
UNWILLING_CC_unwilling-musl = musl-gcc
UNWILLING_HOSTS := $(addprefix $(BUILD)/tests/attach/unwilling,-static -musl) $(BUILD)/tests/attach/unwilling
TEST_INPUTS += $(UNWILLING_HOSTS)
$(UNWILLING_HOSTS): tests/attach/unwilling.c
	@mkdir -p $(@D)
	$(UNWILLING_CC_$(@F)) -std=gnu11 $(HOST_FLAGS) $< -o $@
