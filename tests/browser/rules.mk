# The dashboard's tests, in real browsers, and the checks of its code. Their tools come from npm.

LINT_TARGETS += lint-web-format lint-web lint-web-types

NODE_TOOLS := tests/browser/node_modules/.bin
NODE_INSTALLED := tests/browser/node_modules/.package-lock.json
API_TYPES := build/browser/mdpd-api.d.ts
WEB_FILES := $(wildcard src/web/*.html src/web/*.js src/web/*/*.js src/web/*/*.css tests/browser/*.js \
	tests/browser/support/*.js)
PRETTIER := $(NODE_TOOLS)/prettier --print-width 100 --log-level warn
# Looked up when they are used, which is after they have been installed.
CHROMIUM ?= $(shell command -v chromium || command -v google-chrome || command -v chromium-browser)
FIREFOX ?= $(shell command -v firefox-esr || command -v firefox)

$(NODE_INSTALLED): tests/browser/package.json tests/browser/package-lock.json
	@command -v npm >/dev/null || $(INSTALL_PACKAGES) nodejs npm
	cd tests/browser && npm ci --loglevel error

$(API_TYPES): openapi.yaml $(NODE_INSTALLED)
	$(NODE_TOOLS)/openapi-typescript $< --default-non-nullable=false --output $@

.PHONY: test-browser run-browser-tests bench-browser format-web
test-browser: ## Install what is missing and test the dashboard in Chromium and Firefox (FILTER=words picks some)
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) curl python3 $(if $(CHROMIUM),,chromium) $(if $(FIREFOX),,firefox-esr)
	@$(MAKE) run-browser-tests

run-browser-tests: $(BUILD)/mdpd $(API_TYPES)
	CHROMIUM='$(CHROMIUM)' FIREFOX='$(FIREFOX)' MDPD_BINARY=$(abspath $<) \
		$(NODE_TOOLS)/playwright test --config tests/browser $(if $(FILTER),--grep '$(FILTER)')

# tests/bench/dashboard.py calls this, and makes a table of the lines of JSON that it prints.
bench-browser: $(NODE_INSTALLED)
	@$(if $(CHROMIUM),,$(INSTALL_PACKAGES) chromium >&2)
	@CHROMIUM=$(or $(CHROMIUM),/usr/bin/chromium) node tests/browser/timings.js

lint-web-format: $(NODE_INSTALLED)
	@$(PRETTIER) --check $(WEB_FILES)

lint-web: $(NODE_INSTALLED)
	@$(NODE_TOOLS)/eslint --config tests/browser/eslint.config.js $(filter %.js,$(WEB_FILES))

lint-web-types: $(API_TYPES)
	@$(NODE_TOOLS)/tsc --project tests/browser

format: format-web
format-web: $(NODE_INSTALLED)
	@$(PRETTIER) --write $(WEB_FILES)
