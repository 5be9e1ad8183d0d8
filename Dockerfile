FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /usr/local

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates tini \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner=10001 --group=10001 /data
COPY --from=build /usr/local/bin/nvd-mcp /usr/local/bin/
ENV DATA_DIRECTORY=/data
USER 10001:10001
VOLUME /data
EXPOSE 8787
# Process 1 ignores a signal that it has no handler for, so without tini a sync would not stop.
ENTRYPOINT ["tini", "--", "nvd-mcp"]
