# A benchmark is a file bench_NAME.py here, with NAME.c beside it if it needs a program.

.PHONY: bench bench-programs

$(eval $(call client_programs,tests/bench))

bench-programs: $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))

bench: deps-lab
	+@$(SUBMAKE) all bench-programs
	@$(PYTEST) -o 'python_files=bench_*.py' tests/bench
