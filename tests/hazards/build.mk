$(BUILD)/tests/hosts/lifecycle: HOST_LIBS = -lm
$(BUILD)/tests/hosts/loading: HOST_LIBS = -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/../plugins'
$(BUILD)/tests/hosts/replacing: HOST_LIBS = tests/plugins/pool.cpp -fno-pie -no-pie
$(BUILD)/tests/hosts/replacing: tests/plugins/pool.cpp
$(BUILD)/tests/plugins/versioned.so: HOST_LIBS = -Wl,--version-script=tests/plugins/versioned.map
$(BUILD)/tests/plugins/versioned.so: tests/plugins/versioned.map

TEST_INPUTS += $(BUILD)/tests/hazards/binding-with-versioned
$(BUILD)/tests/hazards/binding-with-versioned: $(BUILD)/tests/hazards/binding.host.o \
	$(BUILD)/tests/plugins/versioned.so
	$(CC) $(abspath $^) -pthread -o $@

# Hosts that have their allocator as a dependency, named HOST-with-LIBRARY.
LINKED_ALLOCATORS := libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so.2
define linked_host
TEST_INPUTS += $(BUILD)/tests/hazards/$(1)-with-$(2)
$(BUILD)/tests/hazards/$(1)-with-$(2): $(BUILD)/tests/hazards/$(1).host.o
	$$(CC) $$< -pthread -Wl,--no-as-needed -l:$(2) -o $$@
endef
$(foreach host,allocating forking loading,\
	$(foreach library,$(LINKED_ALLOCATORS),$(eval $(call linked_host,$(host),$(library)))))

$(BUILD)/tests/hazards/%.host.o: tests/hosts/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) -c $< -o $@

TEST_INPUTS += $(BUILD)/tests/hazards/own_malloc
$(BUILD)/tests/hazards/own_malloc: $(BUILD)/tests/hazards/allocating.host.o \
	tests/plugins/simple_allocator.c
	$(CC) -fno-builtin $^ -pthread -o $@
