FAULT_TESTS := $(filter-out %/test_races,$(filter $(BUILD)/tests/faults/%,$(TESTS)))
$(FAULT_TESTS): $(BUILD)/tests/faults/kit.o $(BUILD)/tests/faults/tracer.o $(BUILD)/command.a
$(FAULT_TESTS): TEST_LIBS += $(COMMAND_LIBS)

TEST_INPUTS += $(BUILD)/tests/faults/races

$(BUILD)/tsan/%.o: %.c tests/faults/watched_trap.h
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) -O2 -g -fPIC -fno-builtin -U_FORTIFY_SOURCE -fsanitize=thread \
		-include tests/faults/watched_trap.h -MMD -MP -c $< -o $@

# The sanitizer has a malloc of its own, so the library cannot be preloaded. Instead it is joined to
# the host, and each function that it would export is renamed in both. The host then calls the hooks,
# and they forward to the sanitizer.
$(BUILD)/tsan/joined.o: $(call objects,tsan,tests/faults/races.c tests/faults/watched_trap.c \
		$(filter-out %/jemalloc.c preload/attach/%,$(call sources,preload sampler unwind)))
	$(LD) -r $^ -o $@

$(BUILD)/tsan/renamings: $(BUILD)/tsan/joined.o preload/exports.map
	sed -e 's|/\*.*\*/||' -e '1,/global:/d' -e '/local:/,$$d' -e 's/\*/.*/g' preload/exports.map | \
		tr -s '; ' '\n' >$@.patterns
	nm --defined-only $< | awk '$$2 ~ /^[TW]$$/ {print $$3}' | grep -xf $@.patterns | \
		sed 's/.*/& hook_&/' >$@

$(BUILD)/tsan/renamed.o: $(BUILD)/tsan/joined.o $(BUILD)/tsan/renamings
	objcopy --redefine-syms=$(BUILD)/tsan/renamings $< $@

# The sanitizer's functions must be in a shared library to be found as the next ones.
$(BUILD)/tests/faults/races: $(BUILD)/tsan/renamed.o
	@mkdir -p $(@D)
	$(CC) -fsanitize=thread $(SHARED_SANITIZER) -pthread -rdynamic -Wl,--hash-style=both $< -ldl -o $@

SHARED_SANITIZER = $(if $(findstring clang,$(shell $(CC) --version)),\
	-shared-libsan -Xlinker -rpath=$(shell $(CC) -print-runtime-dir))
