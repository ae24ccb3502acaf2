# docker build -t dredge .
# docs/deployment.md says how to run it.
ARG BASE=docker.io/library/debian:12-slim

FROM $BASE AS build
WORKDIR /src
COPY . .
RUN ./dev package deb

FROM $BASE
COPY --from=build /src/build/packages/*.deb /tmp/
# The user has a fixed number, for volumes and runAsNonRoot. The package's token would be the same in every container.
RUN groupadd --gid 10001 dredge \
    && useradd --uid 10001 --gid dredge --home-dir /var/lib/dredge --no-create-home --shell /usr/sbin/nologin dredge \
    && install -d -o dredge -g dredge -m 700 /var/lib/dredge \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /tmp/*.deb \
    && rm -rf /etc/dredge/environment /tmp/*.deb /var/lib/apt/lists/*
USER 10001:10001
ENV XDG_STATE_HOME=/var/lib
VOLUME /var/lib/dredge
EXPOSE 8417
ENTRYPOINT ["dredge"]
CMD ["serve", "--config", "/etc/dredge/dredge.yaml", "--listen", "0.0.0.0:8417"]
