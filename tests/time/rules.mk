# Rates, durations and data by stage, in every form, against brute force in 90 digits.

TEST_TARGETS += test-time

.PHONY: test-time
test-time: $(BUILD)/mdpd ## Random models in time against brute force (MDPD_TEST_SEEDS sets how many)
	MDPD_BINARY=$< PYTHONPATH=tests/operate:tests/checkers python3 -B -m unittest discover \
		-s tests/time -p '*_test.py' $(FILTER:%=-k '%')
