# Benchmarks. Each file here with a run() is a suite; run.py says more.

BENCH_PACKAGES := time wrk postgresql
BENCH_VENV := build/venv/tests/bench
BENCH_PYTHON = PYTHONPATH=src/python MDPD_BINARY=$(BUILD)/mdpd ONLY='$(ONLY)' QVBS='$(QVBS)' $(BENCH_VENV)/bin/python

build/bench/bandwidth: tests/bench/tools/bandwidth.c
	@mkdir -p $(@D)
	$(CC) -std=gnu17 $(PREPROCESS) $(WARNINGS) -O3 -march=native -pthread $< -o $@

.PHONY: bench bench-tune bench-mdpax bench-plot bench-tools
bench-tools:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(BENCH_PACKAGES)
	@$(MAKE) $(BUILD)/mdpd build/bench/bandwidth $(BENCH_VENV)/installed

bench: bench-tools ## Race the peers (SUITE=name,... or all, and ONLY=case,... pick a part; QVBS=folder adds that set)
	@$(BENCH_PYTHON) tests/bench/run.py $(SUITE)

bench-tune: bench-tools ## As bench, but search again for each peer's best settings
	@TUNE=1 $(BENCH_PYTHON) tests/bench/run.py $(or $(SUITE),discounted shuffled held_out criteria ladders)

bench-mdpax: bench-tools $(BENCH_VENV)/mdpax/installed ## Race mdpax, which installs gigabytes
	@PYTHONPATH=tests/bench MDPD_BINARY=$(BUILD)/mdpd JAX_PLATFORMS=cpu JAX_ENABLE_X64=1 $(BENCH_VENV)/mdpax/bin/python tests/bench/mdpax/perishable.py

bench-plot: $(BENCH_VENV)/installed ## Draw the ratios of the last bench as docs/performance.svg
	@$(BENCH_PYTHON) tests/bench/plot.py docs/performance.svg
