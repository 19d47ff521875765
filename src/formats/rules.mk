BUILD_PACKAGES += libfast-float-dev libisal-dev
LINK_LIBRARIES += -lisal
