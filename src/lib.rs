//! Time-ordered IDs for PostgreSQL.
//!
//! A value travels one way: SQL argument, bytes, parsed type, result.
//!
//! - `sql/` declares every SQL object; the files below make up the install script.
//! - [`pg`] has the functions behind those declarations, and all that touches the server.
//! - [`id`] has the formats and the generator's rule, in plain safe Rust.

mod id;
mod pg;

use pgrx::extension_sql_file;

pgrx::pg_module_magic!(name, version);

extension_sql_file!("../sql/prepare.sql", bootstrap);
extension_sql_file!("../sql/generate.sql");
extension_sql_file!("../sql/validate.sql", requires = ["generate"]);
extension_sql_file!("../sql/domains.sql", requires = ["validate"]);
extension_sql_file!("../sql/convert.sql", requires = ["domains"]);
extension_sql_file!("../sql/search.sql", requires = ["convert"]);
extension_sql_file!("../sql/adopt.sql", finalize);
