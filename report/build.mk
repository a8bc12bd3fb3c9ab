COMMAND := $(BUILD)/heapsieve
COMMAND_SOURCES := $(call sources,report) \
	$(addprefix sampler/,os/bpf.c os/pages.c os/syscall.c os/system.c format/options.c proc/breakdown.c proc/regions.c proc/text.c)
COMMAND_OBJECTS := $(call objects,command,$(COMMAND_SOURCES))
COMMAND_FLAGS = $(shell $(PKG_CONFIG) --cflags libdw zlib liblzma libzstd libunwind-generic libmicrohttpd)
COMMAND_LIBS = $(shell $(PKG_CONFIG) --libs libdw zlib liblzma libzstd ncursesw libunwind-generic libmicrohttpd) -liberty -ldl -lm -pthread

$(BUILD)/command/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(COMMAND_FLAGS) -c $< -o $@

# The assembler embeds these, which the compiler's list of dependencies does not know.
$(addprefix $(BUILD)/command/report/render/html/,page.o report.o scan.o) \
	$(BUILD)/command/report/serve/index.o: $(wildcard report/render/web/*)

$(COMMAND): $(COMMAND_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(COMMAND_LIBS) -o $@

# The command without its main, for tests.
$(BUILD)/command.a: $(filter-out %/report/main.o,$(COMMAND_OBJECTS))
	rm -f $@ && $(AR) rcs $@ $^
