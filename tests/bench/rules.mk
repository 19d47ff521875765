# Benchmarks. Each file here with a run() is a suite; run.py says more.

BENCH_PACKAGES := wrk
BENCH_VENV := build/venv/tests/bench
BENCH_PYTHON = MDPD_BINARY=$(BUILD)/mdpd ONLY='$(ONLY)' $(BENCH_VENV)/bin/python

.PHONY: bench bench-tools
bench-tools:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(BENCH_PACKAGES)
	@$(MAKE) $(BUILD)/mdpd $(BENCH_VENV)/installed

bench: bench-tools ## Race the peers (SUITE=name,... or all, and ONLY=case,... pick a part)
	@$(BENCH_PYTHON) tests/bench/run.py $(SUITE)
