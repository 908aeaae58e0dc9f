# For /proc/config.gz.
LIBRARIES += zlib

# For mlx5dv. glibc has had dlopen() in itself only since 2.34.
$(BUILD)/bin/rdmactl: LDLIBS += -ldl

# rdmactl looks for the profiles in share/ beside its own bin/, in the build tree too.

PROFILES := $(wildcard etc/profiles/*.conf)

$(BUILD)/share/rdmad/profiles/%: etc/profiles/%
	@install -D -m 644 $< $@

all: $(PROFILES:etc/%=$(BUILD)/share/rdmad/%)

.PHONY: install-profiles uninstall-profiles

install: install-profiles
install-profiles:
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/rdmad/profiles" $(PROFILES)

uninstall: uninstall-profiles
uninstall-profiles:
	rm -f $(foreach profile,$(notdir $(PROFILES)),"$(DESTDIR)$(DATADIR)/rdmad/profiles/$(profile)")
	for d in "$(DESTDIR)$(DATADIR)/rdmad/profiles" "$(DESTDIR)$(DATADIR)/rdmad"; do \
		[ ! -d "$$d" ] || rmdir --ignore-fail-on-non-empty "$$d"; done
