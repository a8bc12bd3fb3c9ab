TEST_INPUTS += $(BUILD)/tests/unwind/compare.so

$(BUILD)/tests/unwind/compare.so: tests/unwind/compare.c $(BUILD)/core.a
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) -fno-lto -shared -fPIC $< $(BUILD)/core.a \
		$(shell $(PKG_CONFIG) --cflags --libs libunwind) -o $@

RELAYS := $(addprefix $(BUILD)/tests/unwind/relay-,no_index.so one_segment.so debug_frame.so)
TEST_INPUTS += $(RELAYS)
port-inputs: $(RELAYS)
$(BUILD)/tests/unwind/relay-no_index.so: HOST_LIBS = -Wl,--no-eh-frame-hdr
$(BUILD)/tests/unwind/relay-one_segment.so: HOST_LIBS = -Wl,--no-eh-frame-hdr,-z,noseparate-code
$(BUILD)/tests/unwind/relay-debug_frame.so: HOST_LIBS = -fno-asynchronous-unwind-tables -fno-unwind-tables
$(RELAYS): tests/plugins/relay.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(HOST_FLAGS) -fomit-frame-pointer -shared -fPIC $< $(HOST_LIBS) -o $@

$(BUILD)/tests/unwind/test_expression $(BUILD)/tests/unwind/test_memo: $(BUILD)/core.a
