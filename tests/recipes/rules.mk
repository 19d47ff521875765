# The manual's Python, and models and files from the libraries that users have.

RECIPES_VENV := build/venv/tests/recipes

.PHONY: test-recipes
test-recipes: ## Run the manual's Python against Gymnasium, QuantEcon, pandas and others, installing them
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) git $(if $(shell command -v node),,nodejs)
	@$(MAKE) $(BUILD)/mdpd $(RECIPES_VENV)/installed
	$(call PYTEST,$(RECIPES_VENV)) -o pythonpath=tests/bench tests/recipes
