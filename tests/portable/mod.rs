//! The SQL edition beside the native one. The API's own tests run on it in a second round, and
//! `tests/alone/forms.rs` tries the forms that need other files on the server.

mod answers;
mod grants;
mod loading;
mod plain;
mod to_native;
