# The Python client, against the real binary. tests/recipes tries it with other libraries' models.

TEST_TARGETS += test-python
LINT_TARGETS += lint-python-types
PYTHON_VENV := build/venv/tests/python
PYTEST = MDPD_BINARY=$(abspath $(BUILD)/mdpd) PYTHONPATH=$(abspath src/python) $(1)/bin/python -B \
	-m pytest -q -p no:cacheprovider --rootdir . $(FILTER:%=-k '%')

.PHONY: test-python
test-python: $(BUILD)/mdpd $(PYTHON_VENV)/installed ## The Python client, with a private and a shared server
	$(call PYTEST,$(PYTHON_VENV)) tests/python

lint-python-types: $(PYTHON_VENV)/installed
	$(PYTHON_VENV)/bin/mypy --cache-dir build/mypy --config-file src/python/pyproject.toml src/python/mdpd
