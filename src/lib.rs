//! Time-ordered IDs for PostgreSQL.
//!
//! A value travels one way: SQL argument, bytes, parsed type, result. So does a query: conditions,
//! search, paths, rows.
//!
//! - `sql/` declares every SQL object; `scripts/sql` makes the install script of it. `sql/portable/`
//!   is the same API without this library.
//! - [`pg`] has the functions behind those declarations, and all that touches the server,
//!   the planner included.
//! - [`search`] has what a query asks of a key, and the scan that answers it, in plain safe Rust.
//! - [`id`] has the formats and the generator's rule, in plain safe Rust.

mod id;
mod pg;
mod search;

pgrx::pg_module_magic!(name, version);

// Only `cargo pgrx install` reads this. `make freeze` writes the file, and keeps its name up to date.
pgrx::extension_sql_file!("../sql/released/bet_uid--0.3.0.sql", name = "install");
