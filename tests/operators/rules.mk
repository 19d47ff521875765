# Logit choice and uncertain probabilities, in every form and operation, against plain iteration.

TEST_TARGETS += test-operators

.PHONY: test-operators
test-operators: $(BUILD)/mdpd ## Logit choice and uncertain probabilities on the real binary
	MDPD_BINARY=$< PYTHONPATH=tests/operate:tests/checkers python3 -B -m unittest discover \
		-s tests/operators -p '*_test.py' $(FILTER:%=-k '%')
