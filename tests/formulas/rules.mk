# The language of formulas, against a plain interpreter, known answers and its own manual.

TEST_TARGETS += test-formulas
FACTORING_RULES := is_surely_small can_afford settle_cost
COMMA := ,

$(BUILD)/mdpd-factored: $(call objects,src/main.c tests/formulas/always_factored.c) $(SHARED_OBJECTS)
	$(call link,$(FACTORING_RULES:%=-Wl$(COMMA)--wrap=%))

.PHONY: test-formulas
test-formulas: $(BUILD)/mdpd $(BUILD)/mdpd-factored ## Random formulas against an interpreter; the examples and their manual
	MDPD_BINARY=$< MDPD_FACTORED_BINARY=$<-factored \
		PYTHONPATH=tests/operate python3 -B -m unittest discover -s tests/formulas \
		-p '*_test.py' $(FILTER:%=-k '%')
