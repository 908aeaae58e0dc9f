# Tests, the lab and lint. K=EXPRESSION picks tests by name.

PYTHON ?= /usr/bin/python3
JOBS = $(if $(findstring -j,$(MAKEFLAGS)),,-j$(shell nproc))
SUBMAKE = $(MAKE) --no-print-directory $(JOBS)
PYTEST = BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest $(if $(K),-k '$(K)')
LAB = PYTHONPATH=tests $(PYTHON) -m lab
NEED = tests/install-packages
WITHOUT_VM := tests/unit tests/cli tests/bus tests/release
# The guard, undo and real consumers. test-long has the lab's other quick tests.
LAB_CORE := $(patsubst %,tests/lab/test_%.py,applications foreign_state live_node)

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZED = $(SUBMAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)'

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test-*.c) tests/unit/read-capture.c)
UNIT_SUPPORT := $(call objects,tests/unit/*-support.c)
LAB_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c))

.PHONY: deps deps-check deps-lab check test test-lab test-long test-slow test-random-hosts \
	test-more-random-hosts test-scenarios test-health test-endurance test-site test-debian-11 test-debian-13 \
	test-all demo lab lab-programs unit-tests sanitized lint lint-format lint-includes lint-scripts lint-c

deps:
	@$(NEED) packages.txt
deps-check:
	@$(NEED) packages.txt tests/packages.txt
deps-lab:
	@$(NEED) packages.txt tests/packages.txt tests/lab/packages.txt tests/lab/packages-test.txt

$(UNIT_TESTS): LDLIBS += -lcmocka
$(UNIT_TESTS): %: %.o $(UNIT_SUPPORT) $(BUILD)/libcore.a
	$(link)

$(LAB_PROGRAMS): %: %.o
	$(link)

unit-tests: $(UNIT_TESTS) $(BUILD)/tests/programs/kill-at-change

lab-programs: $(LAB_PROGRAMS)
	install -D -m 755 -t "$(DESTDIR)/usr/local/bin" $^

sanitized:
	+@$(SANITIZED) all unit-tests

check: deps-check
	+@$(SUBMAKE) sanitized
	@$(PYTEST) -m 'not long and not slow' $(WITHOUT_VM)

test: deps-lab
	+@$(SUBMAKE) all sanitized
	@$(PYTEST) -m 'not long and not slow' $(WITHOUT_VM) $(LAB_CORE)

test-lab: deps-lab
	+@$(SUBMAKE) all
	@$(PYTEST) -m 'not slow' tests/lab

test-long: deps-lab
	+@$(SUBMAKE) all sanitized
	@$(PYTEST) -m 'long and not slow' tests/cli tests/bus
	@$(PYTEST) -m 'not long and not slow' $(LAB_CORE:%=--ignore=%) tests/lab
	@LAB_KERNEL=6.12 $(PYTEST) -m 'both_kernels and not slow' tests/lab

ENDURANCE := tests/lab/test_crashes.py tests/lab/test_soak.py
HEALTH := $(patsubst %,tests/lab/test_%.py,bandwidth cables health health_cards probe slow)

test-scenarios: deps-lab
	+@$(SUBMAKE) all
	@LAB_KERNEL=6.12 $(PYTEST) -m 'long and not slow' $(addprefix --ignore=,$(ENDURANCE) $(HEALTH)) tests/lab

test-health: deps-lab
	+@$(SUBMAKE) all
	@LAB_KERNEL=6.12 $(PYTEST) -m 'long and not slow' $(HEALTH)

test-endurance: deps-lab
	+@$(SUBMAKE) all
	@LAB_KERNEL=6.12 $(PYTEST) $(ENDURANCE)

test-site: deps-lab
	+@$(SUBMAKE) all
	@LAB_SITE=1 $(PYTEST) -m site tests/lab

test-slow: deps-lab
	+@$(SUBMAKE) all sanitized
	@$(PYTEST) -m slow --ignore=tests/lab/test_random_hosts.py $(WITHOUT_VM) tests/lab

test-random-hosts: SEEDS ?= 1-100
test-more-random-hosts: SEEDS ?= 101-200
test-random-hosts test-more-random-hosts: deps-lab
	+@$(SUBMAKE) all
	@SEEDS=$(SEEDS) $(PYTEST) tests/lab/test_random_hosts.py

test-debian-11: deps-lab
	@$(LAB) check bullseye $(if $(K),'K=$(K)')

# Its libconfig and etcd; then its systemd, dbus-broker and the newest kernel in its backports.
test-debian-13: deps-lab
	@$(LAB) check trixie $(if $(K),'K=$(K)')
	@LAB_KERNEL=backports $(PYTEST) -m 'not long and not slow' tests/lab

# Each can run alone, and has to end within 30 minutes on two cores without KVM.
SUITES := test test-long test-scenarios test-health test-endurance test-site test-slow test-random-hosts \
	test-more-random-hosts test-debian-11 test-debian-13

# One at a time, as they share the lab. A suite that fails holds back no other.
test-all:
	+@failed=; for suite in $(SUITES); do $(MAKE) --no-print-directory $$suite || failed="$$failed $$suite"; done; \
		[ -z "$$failed" ] || { echo "Failed:$$failed" >&2; exit 1; }

demo:
	@$(NEED) packages.txt tests/lab/packages.txt
	@$(LAB) demo

lab:
	@$(NEED) packages.txt tests/lab/packages.txt
	@$(LAB) shell

C_FILES = $(shell find $(wildcard rdmad rdmactl tests examples) -name '*.[ch]')
USER_SOURCES = $(filter-out tests/lab/driver/%,$(filter %.c,$(C_FILES)))
SHELL_SCRIPTS = $(shell grep -rlE '^.!.*\b(ba)?sh\b' .ci tests --exclude='*.py' --exclude='*.pyc')

lint:
	@$(NEED) packages.txt tests/packages.txt .ci/packages.txt tests/lab/packages.txt tests/lab/packages-test.txt
	+@$(SUBMAKE) lint-format lint-includes lint-scripts lint-c
	@$(LAB) tidy-driver

lint-includes:
	@$(PYTHON) tests/lint-includes.py

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-scripts:
	@$(PYTHON) -m flake8
	@shellcheck $(SHELL_SCRIPTS)

lint-c: $(USER_SOURCES:%.c=$(BUILD)/lint/%.ok)

$(BUILD)/lint/%.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	@$(CC) $(OUR_CPPFLAGS) $(WARNINGS) $(CFLAGS) -g0 -Werror -MMD -MP -MT $@ -MF $(@:.ok=.d) -c -o /dev/null $<
	@echo "  LINT  $<"
	@clang-tidy --quiet $< -- $(OUR_CPPFLAGS) -fno-caret-diagnostics
	@touch $@
