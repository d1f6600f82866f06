# The official postgres image with bet_uid's files added. It must be one of the Debian variants.
ARG MAJOR=18
ARG POSTGRES_IMAGE=postgres:${MAJOR}
ARG RUST_IMAGE=rust:1.95-slim

FROM ${RUST_IMAGE} AS rust

# Building on the server's own image links the library against the C library that it will run with.
FROM ${POSTGRES_IMAGE} AS build
RUN apt-get update && apt-get install -y --no-install-recommends \
    ca-certificates gcc libc6-dev libclang-dev libicu-dev make
ENV RUSTUP_HOME=/usr/local/rustup CARGO_HOME=/usr/local/cargo PATH=/usr/local/cargo/bin:${PATH}
COPY --from=rust /usr/local/rustup /usr/local/rustup
COPY --from=rust /usr/local/cargo /usr/local/cargo
COPY . /src
# The image sets PG_MAJOR. `make` fetches that server's headers, of its own minor version if apt has them.
RUN export PG_CONFIG="/usr/lib/postgresql/$PG_MAJOR/bin/pg_config" && \
    make -C /src install DESTDIR=/out && cp -R "$(/src/scripts/build)" /stage

# `--target extension` gives only our files, laid out as an extension volume for CloudNativePG.
FROM scratch AS extension
COPY --from=build /stage/lib/ /lib/
COPY --from=build /stage/extension/ /share/extension/
COPY --from=build /src/LICENSE /licenses/bet_uid/LICENSE

# This stage comes last, so that it is the default.
FROM ${POSTGRES_IMAGE}
COPY --from=build /out/ /
