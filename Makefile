# Debian's pg_config works only once headers are installed, but each of its servers has its own.
PG_CONFIG ?= $(shell { pg_config --version >/dev/null && echo pg_config || \
	ls -rv /usr/lib/postgresql/*/bin/pg_config || echo pg_config; } 2>/dev/null | head -n 1)
MAJORS ?= $(shell cat pgrx-config/majors)
FUZZ_SECONDS ?= 600
PROFILE = release
export PG_CONFIG DESTDIR MAJOR ONLY FROM OLD
export BET_UID_PROFILE = $(PROFILE)

CARGO := scripts/cargo
ON_SERVER := tests/lab/with-server
SCRIPTS = $(shell grep -rlI '^\#!.*sh$$' .ci scripts tests/lab tests/fuzz/run)

.PHONY: all install installcheck uninstall demo psql test test-all test-asserts test-clients test-packages \
	soak fuzz bench lint package portable freeze release dist clean help

# These load a library that is quick to build, unless PROFILE=release asks for the one that we ship.
test test-all test-asserts test-clients: PROFILE = quick

all: ## build for the server that PG_CONFIG names
	@scripts/build

install: ## install into that server, under DESTDIR if it is set
	@stage=$$(scripts/build) && "$$stage/install"

installcheck: ## try the installed extension on the running server, in a database of its own
	@scripts/installcheck

uninstall: ## remove it from there
	@scripts/install --uninstall

demo: ## fill and query a table on a throwaway server
	@$(ON_SERVER) tests/lab/psql -f sql/demo.sql

psql: ## open a prompt on a throwaway server
	@$(ON_SERVER) tests/lab/psql

test: ## run the tests; ONLY=name picks some, MAJOR=19 another server, FROM="14 18" pg_upgrade's sources, OLD=0.4.0 old libraries
	@$(ON_SERVER) tests/lab/with-tools tests/lab/test

test-all: ## run them on each of MAJORS, with pg_upgrade from the first and from the one before
	@for major in $(MAJORS); do echo "==> PostgreSQL $$major"; \
	$(MAKE) test MAJOR=$$major FROM="$(firstword $(MAJORS)) $$before" || exit; before=$$major; done

test-asserts: ## run them on a server built with --enable-cassert
	@asserting=$$(tests/lab/assert-server) && BET_UID_SERVER=$$asserting $(ON_SERVER) tests/lab/with-tools tests/lab/test

test-clients: ## run the recipes for drivers and ORMs against the real tools
	@$(ON_SERVER) tests/lab/test-clients

test-packages: ## check the .deb with lintian, and the source archive with the PGXN client; ONLY=lintian picks one
	@scripts/need dpkg-dev lintian pgxnclient
	@$(ON_SERVER) cargo test --test server -- --ignored packages::$(ONLY)

soak: ## check 100 million IDs from each generator, and a million random queries (4 GB of memory)
	@scripts/need locales
	@$(ON_SERVER) cargo test --config 'profile.dev.package.bet_uid.opt-level=2' --test server -- --ignored million

fuzz: ## fuzz each parser for FUZZ_SECONDS; needs cargo-fuzz
	@tests/fuzz/run $(FUZZ_SECONDS)

bench: ## measure, in about 25 minutes; ONLY=name picks workloads, MAJOR=18 another server
	@scripts/need locales
	@$(ON_SERVER) cargo bench --profile dev --bench bench

lint: ## run rustfmt, clippy, shellcheck and cargo-deny
	@scripts/need shellcheck g++
	cargo fmt --check --all
	cargo fmt --check --manifest-path tests/fuzz/Cargo.toml
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	RUSTFLAGS='--cfg fuzzing' cargo clippy --locked --manifest-path tests/fuzz/Cargo.toml -- -D warnings
	shellcheck -x -P SCRIPTDIR $(SCRIPTS) scripts/common.sh tests/lab/common.sh
	tests/lab/deny

package: ## build a .deb and a tarball in dist/, for the server that PG_CONFIG or MAJOR names
	@scripts/package dist

portable: ## build the SQL edition in dist/portable/; needs no Rust and no server
	@scripts/portable dist/portable

freeze: ## write this version's scripts of both editions into sql/released/, unless it is released
	@scripts/freeze

release: ## add the last commit to the list of releases, so that its scripts can no longer change
	@scripts/release

dist: ## build the PGXN source archive in dist/, from the last commit
	@scripts/dist dist

clean: ## remove the builds and the private servers
	@bash -c 'source scripts/common.sh && rm -rf target dist tests/fuzz/target "$$PRIVATE"'

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-13s %s\n", $$1, $$2 }' Makefile
