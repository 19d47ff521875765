# The server as operators and other programs meet it. docs/operations.md says what each check shows.

TEST_TARGETS += test-operate
SANITIZED_TARGETS += test-allocations test-altered
OPERATE_VENV := build/venv/tests/operate
OPERATE_ENV = MDPD_BINARY=$(BUILD)/mdpd PROMTOOL=$(PROMTOOL)
UNPACKED_PROMTOOL := build/promtool/usr/bin/promtool
PROMTOOL ?= $(or $(shell command -v promtool),$(UNPACKED_PROMTOOL))

# Unpacked, since installing it would start a Prometheus server. Debian 12 has it in "prometheus".
$(UNPACKED_PROMTOOL): APT = -qq -o Dir::State::Lists=$$PWD/lists -o Dir::Cache=$$PWD
$(UNPACKED_PROMTOOL):
	@rm -rf build/promtool && mkdir -p build/promtool/lists/partial
	cd build/promtool && apt-get $(APT) update && \
		{ apt-get $(APT) download promtool 2>/dev/null || apt-get $(APT) download prometheus; } && \
		dpkg-deb --extract *.deb . && rm -r lists *.deb

.PHONY: test-operate test-altered test-allocations soak test-uploads coverage
test-operate: $(OPERATE_VENV)/installed $(filter $(UNPACKED_PROMTOOL),$(PROMTOOL))
test-operate: $(BUILD)/mdpd ## Check the README, the manual and openapi.yaml (THOROUGH=1 fuzzes longer)
	$(OPERATE_ENV) $(OPERATE_VENV)/bin/python -m unittest discover -s tests/operate -p '*_test.py' \
		$(FILTER:%=-k '%')

test-altered: ## Good requests with parts dropped, reshaped or mixed, under ASan (TRIALS, SEED)
	@$(MAKE) VARIANT=asan build/asan/mdpd
	MDPD_BINARY=build/asan/mdpd python3 -B tests/operate/altered.py

$(BUILD)/mdpd-failing: $(call objects,src/main.c tests/operate/failing.c) $(SHARED_OBJECTS)
	$(call link,$(foreach name,malloc calloc mem_reserve,-Xlinker --wrap=$(name)))

$(BUILD)/test-allocations: $(call objects,tests/operate/allocations_test.c) $(BUILD)/libtested.a
	$(call link,-lcriterion -lcurl)

test-allocations: ## Fail each allocation of a request in turn, under ASan
ifeq ($(VARIANT),)
	@$(MAKE) VARIANT=asan $@
else
test-allocations: $(BUILD)/test-allocations $(BUILD)/mdpd-failing
	MDPD_BINARY=$(BUILD)/mdpd-failing $< --verbose $(FILTER:%=--filter '%')
endif

SOAK_SECONDS ?= 600
soak: $(BUILD)/mdpd ## Offer twice the capacity for SOAK_SECONDS (600), with bad and abandoned requests
	$(OPERATE_ENV) python3 tests/operate/soak.py $(SOAK_SECONDS)

test-uploads: $(BUILD)/mdpd ## Twenty 200 MB uploads at once, within 1 GiB
	$(OPERATE_ENV) python3 tests/operate/uploads.py

ifeq ($(VARIANT),coverage)
CODEGEN += -O1 --coverage
endif
COVERED_TESTS ?= test-unit test-http test-store test-allocations

coverage: ## Run the C tests, and report the line coverage of each folder of src
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@mkdir -p build/coverage && find build/coverage -name '*.gcda' -delete
	@set -e; for target in $(COVERED_TESTS); do $(MAKE) VARIANT=coverage $$target; done
	@python3 tests/operate/line_coverage.py build/coverage
