API_HOST_SOURCES := $(wildcard tests/api/host_*.c)
TEST_INPUTS += $(BUILD)/tests/api/host $(BUILD)/tests/api/host_tsan

$(BUILD)/tests/api/host: $(API_HOST_SOURCES) tests/api/host.h preload/heapsieve.h
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(filter-out -MMD -MP,$(HOST_FLAGS)) $(API_HOST_SOURCES) -lm -o $@

# The library linked in, with pools in place of the hooks. Those on mmap are hidden, since the
# sanitizer calls it before instrumented code may run.
API_TSAN_SOURCES := $(API_HOST_SOURCES) tests/faults/watched_trap.c $(call sources,sampler unwind) \
	$(filter-out preload/hooks/malloc.c preload/hooks/jemalloc.c preload/attach/%,$(call sources,preload))
$(BUILD)/tests/api/host_tsan: $(call objects,tsan,$(API_TSAN_SOURCES))
	@mkdir -p $(@D)
	objcopy -L mmap -L mmap64 -L munmap -L mremap -L mprotect $(BUILD)/tsan/preload/hooks/mmap.o
	$(CC) -fsanitize=thread -pthread -Wl,--export-dynamic-symbol=heapsieve_functions $^ -lm -o $@
