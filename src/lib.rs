//! Time-ordered IDs for PostgreSQL.
//!
//! A value travels one way: SQL argument, bytes, parsed type, result. So does a query: conditions,
//! search, paths, rows. `pg/planner/README.md` follows one.
//!
//! - `sql/` declares every SQL object; `scripts/sql` makes the install script of it. `sql/portable/`
//!   is the same API without this library.
//! - [`pg`] has the functions behind those declarations, and all that touches the server,
//!   the planner included.
//! - [`search`] has what a query asks of a key, and the scan that answers it, in plain safe Rust.
//! - [`id`] has the formats and the generator's rule, in plain safe Rust.

#[cfg(not(any(feature = "pgrx", clippy, doc)))]
compile_error!("run `make` to build the extension, or `scripts/cargo` in place of `cargo`");

#[cfg(feature = "pgrx")]
use {bet_uid_id as id, bet_uid_search as search};

#[cfg(feature = "pgrx")]
mod pg;

#[cfg(feature = "pgrx")]
pgrx::pg_module_magic!(name, version);

/// The server calls this when a process first loads the library, which needs no preloading.
#[cfg(feature = "pgrx")]
#[allow(unsafe_code, reason = "the guard exports the symbol")]
#[pgrx::pg_guard]
pub extern "C-unwind" fn _PG_init() {
    pg::executor::register();
    pg::planner::install();
}

// Only `cargo pgrx install` reads this. `make freeze` writes the file, and keeps its name up to date.
#[cfg(feature = "pgrx")]
pgrx::extension_sql_file!("../sql/released/bet_uid--0.5.0.sql", name = "install");
