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
RUN make -C /src install PG_CONFIG="/usr/lib/postgresql/$PG_MAJOR/bin/pg_config" DESTDIR=/out

FROM ${POSTGRES_IMAGE}
COPY --from=build /out/ /
