BUILD_PACKAGES += libfast-float-dev libisal-dev
LINK_LIBRARIES += -lisal

# Only libarchive's reader of tar is used. Its shared library brings libxml2 and ICU, which would
# add 35 MB to the image and a quarter to the time that the program takes to start.
BUILD_PACKAGES += libarchive-dev liblzma-dev
LINK_LIBRARIES += $(or $(wildcard $(shell $(CC) -print-file-name=libarchive.a)),-larchive) -llzma
