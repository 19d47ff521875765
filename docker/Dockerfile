# From the top of the checkout: docker build -f docker/Dockerfile -t mdpd .

# Any Debian 12, Debian 13 or Ubuntu 24.04 image. It builds the program, and supplies its libraries.
ARG BASE=debian:12-slim

FROM ${BASE} AS base
COPY .ci/install-packages /usr/local/bin/
RUN install-packages make
WORKDIR /src

# A stage of its own, so that a change to the source leaves the installed packages cached.
FROM base AS list
COPY . .
RUN make -s list-packages >/packages

FROM base AS build
COPY --from=list /packages /packages
RUN xargs install-packages </packages
COPY . .
RUN make build/mdpd CPPFLAGS=-D_FORTIFY_SOURCE=2 CFLAGS='-O2 -fstack-protector-strong' \
        LDFLAGS='-s -Wl,-z,relro,-z,now' \
    && docker/image-root.sh build/mdpd /image $(make -s list-embedded) \
    && mkdir -p /volume/data

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=65532:65532 /volume /
USER 65532:65532
# SQLite's temporary files go to the volume too, since nothing else need be writable.
ENV PATH=/usr/bin MDPD_LISTEN=0.0.0.0:8080 MDPD_DATA_DIR=/data SQLITE_TMPDIR=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD ["/usr/bin/mdpd", "health"]
ENTRYPOINT ["/usr/bin/mdpd"]
CMD ["serve"]
