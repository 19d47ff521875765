BUILD_PACKAGES += libxxhash-dev
