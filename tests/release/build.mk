# client.c is built with the release's header, and once more with today's.

RELEASE := $(BUILD)/tests/release
RELEASE_CLIENTS := $(RELEASE)/client $(RELEASE)/rebuilt-client

unit-tests: $(RELEASE_CLIENTS) $(RELEASE)/messages

$(RELEASE)/client.o $(BUILD)/lint/tests/release/client.ok: OUR_CPPFLAGS += -Itests/release/0.1.0

$(RELEASE)/rebuilt-client.o: tests/release/client.c rdmad/client/rdmad.h
	@mkdir -p $(@D)
	@$(CC) -Irdmad/client $(WARNINGS) -Werror $(CFLAGS) -c -o $@ $<

$(RELEASE_CLIENTS): %: %.o $(RELEASE)/same-namespace.o \
		$(patsubst %.c,$(BUILD)/%.pic.o,$(filter-out rdmad/core/table/namespace.c,$(CLIENT_SOURCES)))
	$(link)
$(RELEASE_CLIENTS): LDLIBS += -Wl,--gc-sections

$(RELEASE)/messages: $(call objects,tests/release/messages.c rdmad/core/ipc/wire.c)
	$(link)
