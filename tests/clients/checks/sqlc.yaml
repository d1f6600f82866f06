# The test appends the page's overrides.
version: "2"
sql:
  - engine: postgresql
    schema: sqlc_schema.sql
    queries: sqlc_queries.sql
    gen:
      go:
        package: ledger
        out: go
        sql_package: pgx/v5
