# Scripts that are installed beside the daemon.

.PHONY: install-tools uninstall-tools

install: install-tools
install-tools:
	install -D -m 755 tools/hardware-report.py "$(DESTDIR)$(LIBEXECDIR)/hardware-report"

uninstall: uninstall-tools
uninstall-tools:
	rm -f "$(DESTDIR)$(LIBEXECDIR)/hardware-report"
