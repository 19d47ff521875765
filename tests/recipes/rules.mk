# The recipes of docs/recipes.md, and files from the libraries that users have.

RECIPES_VENV := build/venv/tests/recipes

.PHONY: test-recipes
test-recipes: ## Run docs/recipes.md against Gymnasium, QuantEcon, pandas and others, installing them
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(if $(shell command -v node),,nodejs)
	@$(MAKE) $(BUILD)/mdpd $(RECIPES_VENV)/installed
	MDPD_BINARY=$(BUILD)/mdpd $(RECIPES_VENV)/bin/pytest -q -p no:cacheprovider \
		-o pythonpath=tests/bench --rootdir . tests/recipes
