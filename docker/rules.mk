# Shipping: the installed files and the Debian packages. Their tests are in tests/package.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
MAINTAINER ?= mdpd maintainers <maintainers@mdpd.example>

# Compiled into the program, where ldd cannot see them. debian/copyright credits each.
EMBEDDED_PACKAGES := libarchive-dev libboost-dev libfast-float-dev libjs-chart.js libxxhash-dev

# ---- The shared library. Before 1.0, each minor version may change the structs.

SOVERSION := $(basename $(VERSION))
SONAME := libmdpd.so.$(SOVERSION)

# Never unloaded, since its helper threads last as long as the process.
$(BUILD)/$(SONAME): $(BUILD)/obj/libmdpd.o
	@echo "LINK $@"
	@$(CC) -shared $(CODEGEN) $(LDFLAGS) -Wl,-soname,$(SONAME),-z,defs,-z,nodelete $< $(SOLVER_LIBRARIES) -o $@

# ---- Installing.

# Outside /usr, the loader has to be told where the library is.
RPATH = $(if $(filter /usr,$(PREFIX)),,-Wl$(COMMA)-rpath$(COMMA)$${libdir})
fill_template = sed $(foreach name,VERSION SOVERSION BINDIR LIBDIR INCLUDEDIR RPATH MAINTAINER, \
	-e 's|@$(name)@|$($(name))|')
# $(call install_template,TEMPLATE,FOLDER)
install_template = $(fill_template) docker/package/$(1).in | \
	install -D -m 644 /dev/stdin "$(DESTDIR)$(2)/$(1)"

$(BUILD)/mdpd.1: docker/package/manual.sh $(BUILD)/mdpd
	@$^ >$@

.PHONY: installables install uninstall deb list-packages list-embedded
installables: $(addprefix $(BUILD)/,mdpd mdpd.1 libmdpd.a $(SONAME))

install: ## Install the program, its manual and unit, and the library (PREFIX, DESTDIR)
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES)
	@$(MAKE) installables
	install -D -t "$(DESTDIR)$(BINDIR)" $(BUILD)/mdpd
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" $(BUILD)/mdpd.1
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)/mdpd" include/mdpd/*.h
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(BUILD)/libmdpd.a $(BUILD)/$(SONAME)
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libmdpd.so"
	@$(call install_template,mdpd.pc,$(LIBDIR)/pkgconfig)
	@$(call install_template,mdpd.service,$(UNITDIR))

uninstall: ## Remove what `make install` put in place; jobs and stored models stay
	rm -f "$(DESTDIR)$(BINDIR)/mdpd" "$(DESTDIR)$(MANDIR)/man1/mdpd.1" \
		"$(DESTDIR)$(UNITDIR)/mdpd.service" \
		$(addprefix "$(DESTDIR)$(LIBDIR)"/,libmdpd.a libmdpd.so $(SONAME) pkgconfig/mdpd.pc)
	rm -rf "$(DESTDIR)$(INCLUDEDIR)/mdpd"

# debhelper wants a debian/ folder at the top, so it works in a folder below build/.
deb: ## Build the Debian packages, as build/deb/*.deb
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) build-essential debhelper
	@rm -rf build/deb && mkdir -p build/deb/mdpd && cp -r docker/package/debian build/deb/mdpd/
	@cd build/deb/mdpd/debian && mv libmdpd.install libmdpd$(SOVERSION).install && \
		for file in changelog control; do \
		$(fill_template) -e "s|@DATE@|$$(date -R)|" $$file.in >$$file; done
	cd build/deb/mdpd && MAKEFLAGS= MAKELEVEL= DEB_BUILD_OPTIONS=noautodbgsym \
		dpkg-buildpackage --build=binary --no-sign --jobs=$(JOBS)

# For the Dockerfile.
list-packages:
	@echo $(BUILD_PACKAGES)

list-embedded:
	@echo $(EMBEDDED_PACKAGES)
