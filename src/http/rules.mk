# The files that endpoints/files.c builds into the program.

BUILD_PACKAGES += libfyaml-utils
CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
EMBEDDED := openapi.yaml build/openapi.json $(CHART_JS) $(sort $(wildcard docs/examples/*.json docs/examples/*.mdpd \
	$(foreach type,html js css svg,src/web/*.$(type) src/web/*/*.$(type))))

COMMA := ,
EMBEDDER := $(BUILD)/obj/src/http/endpoints/files.c.o
$(EMBEDDER) build/tidy/src/http/endpoints/files.c.ok: PREPROCESS += -DEMBEDDED_FILES='"$(subst $(eval) ,$(COMMA),$(EMBEDDED))"'
# A compiler cache cannot see that the embedded files have changed.
$(EMBEDDER): export CCACHE_DISABLE := 1
$(EMBEDDER): $(EMBEDDED) $(wildcard docs/examples src/web src/web/*/)

build/openapi.json: openapi.yaml
	@mkdir -p $(@D)
	@fy-tool --resolve --mode json-oneline $< >$@
