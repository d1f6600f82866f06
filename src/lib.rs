//! Time-ordered IDs for PostgreSQL.
//!
//! A value travels one way: SQL argument, bytes, parsed type, result.
//!
//! - `sql/` declares every SQL object; the files below make up the install script. `sql/portable/`
//!   is the same API without this library.
//! - [`pg`] has the functions behind those declarations, and all that touches the server,
//!   the planner included.
//! - [`id`] has the formats and the generator's rule, in plain safe Rust.

mod id;
mod pg;

use std::ffi::CStr;

use pgrx::extension_sql_file;

// Without a value, `version` makes pgrx 0.18.1 write the version into the name.
pgrx::pg_module_magic!(name, version = VERSION);
const VERSION: &CStr =
    match CStr::from_bytes_with_nul(concat!(env!("CARGO_PKG_VERSION"), "\0").as_bytes()) {
        Ok(version) => version,
        Err(_) => unreachable!(),
    };

extension_sql_file!("../sql/shared/guard.sql", bootstrap);
extension_sql_file!("../sql/native/generate.sql");
extension_sql_file!("../sql/native/validate.sql", requires = ["generate"]);
extension_sql_file!("../sql/shared/domains.sql", requires = ["validate"]);
extension_sql_file!("../sql/native/planner.sql", requires = ["domains"]);
extension_sql_file!("../sql/native/convert.sql", requires = ["planner"]);
extension_sql_file!("../sql/native/search.sql", requires = ["convert"]);
extension_sql_file!("../sql/shared/comments.sql", requires = ["search"]);
extension_sql_file!("../sql/native/locks.sql", requires = ["comments"]);
extension_sql_file!("../sql/native/shape.sql", requires = ["locks"]);
extension_sql_file!("../sql/native/adopt_gen_ulid.sql", requires = ["shape"]);
extension_sql_file!("../sql/native/adopt_generator.sql", requires = ["adopt_gen_ulid"]);
extension_sql_file!("../sql/shared/collation.sql", finalize);
