PRELOADED_LIBRARIES := $(BUILD)/libheapsieve.so $(BUILD)/libheapsieve-jemalloc.so
ATTACH_LIBRARY := $(if $(findstring x86_64,$(shell $(CC) -dumpmachine)),$(BUILD)/libheapsieve-attach.so)
LIBRARIES := $(PRELOADED_LIBRARIES) $(ATTACH_LIBRARY)
CORE_OBJECTS := $(call objects,library,$(call sources,sampler unwind))
LIBRARY_OBJECTS := $(CORE_OBJECTS) \
	$(call objects,library,$(filter-out preload/hooks/jemalloc.c preload/attach/%,$(call sources,preload)))
ATTACH_OBJECTS := $(CORE_OBJECTS) $(call objects,attach,$(filter-out preload/hooks/install.c,\
	$(call sources,preload/runtime preload/hooks preload/attach)))

# These come after CFLAGS, since the hooks depend on them: tail calls, unwind tables for exceptions
# that pass through, and no turning of one allocation function into another.
LIBRARY_FLAGS := -O2 -fPIC -fvisibility=hidden -fasynchronous-unwind-tables -fno-plt \
	-fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free -U_FORTIFY_SOURCE
# Inlining across files takes a sixth off the cost of a sample. clang would need another linker.
LIBRARY_LTO ?= $(if $(findstring clang,$(shell $(CC) --version)),,-flto -flto-partition=one -ffat-lto-objects)
LIBRARY_FLAGS += $(LIBRARY_LTO)
# Binding at load keeps the lazy resolver, and its kilobytes of stack, out of the hooks. The old
# hash table tells symbols.c how many symbols we have. A script names the exports.
LIBRARY_LINK = -shared -Wl,-z,now,-z,nodelete,-z,defs,-soname,$(@F) \
	-Wl,-z,separate-code,--hash-style=both,--undefined-version \
	-Wl,--version-script=$(filter %.map,$^) -Wl,--as-needed -ldl -pthread

$(BUILD)/library/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(LIBRARY_FLAGS) -c $< -o $@

# It declares the hooks without their types.
$(BUILD)/attach/preload/attach/hook_table.o: LIBRARY_FLAGS += -fno-lto
$(BUILD)/attach/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(LIBRARY_FLAGS) -DHS_ATTACHES=1 -c $< -o $@

$(BUILD)/libheapsieve-jemalloc.so: $(call objects,library,preload/hooks/jemalloc.c)
$(PRELOADED_LIBRARIES): $(LIBRARY_OBJECTS) preload/exports.map
$(BUILD)/libheapsieve-attach.so: $(ATTACH_OBJECTS) preload/attach/exports.map
$(LIBRARIES):
	$(CC) $(CFLAGS) $(LIBRARY_FLAGS) $(LDFLAGS) $(filter %.o,$^) $(LIBRARY_LINK) -o $@

# The sampler and the unwinder without the hooks, for tests.
$(BUILD)/core.a: $(CORE_OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^
