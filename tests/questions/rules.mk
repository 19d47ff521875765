# Measures, distributions and the like (docs/questions.md), against exact arithmetic.

TEST_TARGETS += test-questions

.PHONY: test-questions
test-questions: $(BUILD)/mdpd ## Measures and distributions against brute force (SEEDS=N runs longer)
	MDPD_BINARY=$< PYTHONPATH=tests/operate:tests/checkers:tests/time python3 -B -m unittest \
		discover -s tests/questions -p '*_test.py' $(FILTER:%=-k '%')
