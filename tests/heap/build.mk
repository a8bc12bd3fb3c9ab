HEAP_HOSTS := $(addprefix $(BUILD)/tests/heap/,host_heap host_static)
TEST_INPUTS += $(HEAP_HOSTS)

$(BUILD)/tests/heap/host_static: HOST_LIBS := -static
$(HEAP_HOSTS): tests/heap/host_heap.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) $< $(HOST_LIBS) -o $@

$(BUILD)/tests/heap/test_glibc: $(BUILD)/command.a | $(HEAP_HOSTS)
$(BUILD)/tests/heap/test_glibc: TEST_LIBS += $(COMMAND_LIBS)

.PHONY: test-glibcs
test-glibcs: $(BUILD)/tests/heap/test_glibc ## Walk the heaps of glibc 2.28 to Debian's newest; needs micromamba
	@scripts/ports/glibcs $(BUILD) $<
