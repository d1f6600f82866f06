PG_CONFIG ?= pg_config
export PG_CONFIG DESTDIR

CARGO := pgrx-config/cargo
TEST_PACKAGES := faketime pgbouncer locales
ON_SERVER = BET_UID_BIN=$$(pgrx-config/server $(MAJOR)) && export BET_UID_BIN &&

.PHONY: all install uninstall demo psql bench

all: ## build for the server that PG_CONFIG names
	@pgrx-config/build

install: ## install into that server, under DESTDIR if it is set
	@stage=$$(pgrx-config/build) && "$$stage/install"

uninstall: ## remove it from there
	@pgrx-config/install --uninstall

demo: ## fill and query a table on a throwaway server
	@pgrx-config/setup
	@pgrx-config/psql -f sql/demo.sql

psql: ## open a prompt on a throwaway server
	@pgrx-config/setup
	@pgrx-config/psql

bench: ## measure, in under five minutes; ONLY=name picks a workload
	@pgrx-config/setup
	@$(ON_SERVER) $(CARGO) bench --profile dev --bench bench
