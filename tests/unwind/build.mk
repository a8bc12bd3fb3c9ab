TEST_INPUTS += $(BUILD)/tests/unwind/compare.so

$(BUILD)/tests/unwind/compare.so: tests/unwind/compare.c $(BUILD)/core.a
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) -fno-lto -shared -fPIC $< $(BUILD)/core.a \
		$(shell $(PKG_CONFIG) --cflags --libs libunwind) -o $@
