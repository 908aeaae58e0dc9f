# `make deb`. dpkg-buildpackage writes into the source folder and its parent, so it is given a copy.

DEB := $(BUILD)/deb
DEB_BUILD_OPTIONS ?= noautodbgsym

# Folders count too, as theirs is the time that changes when a file goes. The dot tells one from a target of its name.
DEB_SOURCES = tests/tests.mk $(shell find $(filter-out build tests $(firstword $(subst /, ,$(BUILD))),$(wildcard *)) \
	-name __pycache__ -prune -o -type d -printf '%p/.\n' -o -print)

.PHONY: deb deps-deb deps-install-tests lint-maintainer-scripts

deps-deb:
	@$(NEED) packages.txt debian/packages.txt

deb: $(DEB)/.built
	@ls $(DEB)/*.deb

$(DEB)/.built: $(DEB_SOURCES) | deps-deb
	@rm -rf $(DEB) && mkdir -p $(DEB)/source
	@tar -c --no-recursion $^ | tar -x -C $(DEB)/source
	@cd $(DEB)/source && env -u MAKEFLAGS -u MAKELEVEL DEB_BUILD_OPTIONS='$(DEB_BUILD_OPTIONS)' \
		dpkg-buildpackage --build=binary --no-sign --no-pre-clean
	@rm -rf $(DEB)/source
	@touch $@

lint-scripts: lint-maintainer-scripts
lint-maintainer-scripts:
	@shellcheck debian/*.post* debian/*.pre*

# What the tests of the packages, of a clone and of arm64 need. After deps-lab, as apt has one user at a time.
test-long test-scenarios test-slow: deps-install-tests
deps-install-tests: deps-lab
	@$(NEED) debian/packages.txt .ci/packages.txt
