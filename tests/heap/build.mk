HEAP_HOST := $(BUILD)/tests/heap/host_heap
TEST_INPUTS += $(HEAP_HOST)

$(HEAP_HOST): tests/heap/host_heap.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) $< -o $@

$(BUILD)/tests/heap/test_glibc: $(BUILD)/command.a | $(HEAP_HOST)
$(BUILD)/tests/heap/test_glibc: TEST_LIBS += $(COMMAND_LIBS)

.PHONY: test-glibcs
test-glibcs: $(BUILD)/tests/heap/test_glibc ## Walk the heaps of glibc 2.28 to Debian's newest; needs micromamba
	@scripts/ports/glibcs $(BUILD) $<
