LIBRARIES := $(BUILD)/libheapsieve.so
CORE_OBJECTS := $(call objects,library,$(call sources,sampler unwind))
LIBRARY_OBJECTS := $(CORE_OBJECTS) $(call objects,library,$(call sources,preload))

# These come after CFLAGS, since the hooks depend on them: tail calls, unwind tables for exceptions
# that pass through, and no turning of one allocation function into another.
LIBRARY_FLAGS := -O2 -fPIC -fvisibility=hidden -fasynchronous-unwind-tables -fno-plt \
	-fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free -U_FORTIFY_SOURCE
# Binding at load keeps the lazy resolver, and its kilobytes of stack, out of the hooks.
LIBRARY_LINK = -shared -Wl,-z,now,-z,nodelete,-z,defs,-soname,$(@F) \
	-Wl,--version-script=preload/exports.map -Wl,--as-needed -ldl -pthread

$(BUILD)/library/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(LIBRARY_FLAGS) -c $< -o $@

$(BUILD)/libheapsieve.so: $(LIBRARY_OBJECTS) preload/exports.map
	$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(LIBRARY_LINK) -o $@

# The sampler and the unwinder without the hooks, for tests.
$(BUILD)/core.a: $(CORE_OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^
