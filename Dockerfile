# docker build --build-arg VERSION=v1.2.0 -t shardcron .

# Go cross-compiles, so this stage needs no emulation for another platform.
FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=v0.0.0-devel
RUN go run ./internal/release/pack -version "$VERSION" "linux/$TARGETARCH" \
    && mkdir /out \
    && tar -xzf dist/*.tar.gz -C /out --strip-components 1

# Not scratch: every script job needs /bin/sh, and HTTP jobs need authorities to trust.
FROM docker.io/library/debian:trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 shardcron \
    && useradd --uid 10001 --gid 10001 --create-home --home-dir /var/lib/shardcron shardcron
COPY --from=build /out/shardcron /usr/local/bin/
COPY --from=build /out/LICENSE /out/THIRD_PARTY_LICENSES /usr/share/doc/shardcron/
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/shardcron
# tini reaps what scripts leave behind, and passes signals on to shardcron alone.
ENTRYPOINT ["tini", "-s", "--", "shardcron"]
CMD ["agent", "-f", "/etc/shardcron/shardcron.yaml"]
