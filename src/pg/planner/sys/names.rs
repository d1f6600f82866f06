//! The names of objects, quoted for SQL. Those that have a schema are given with it.

use std::ffi::c_char;

use pgrx::pg_sys::{self, Oid};

use super::{Function, PlannerInfo};
use crate::pg::sys::collation::Collation;
use crate::pg::sys::report::from_server;

/// # Safety
///
/// `name` is null or a C string. That of an object which has gone is null, and becomes empty.
unsafe fn quoted(schema: Option<Oid>, name: *const c_char) -> String {
    if name.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise. No schema leaves the name alone.
    unsafe {
        let schema =
            schema.map_or(std::ptr::null_mut(), |schema| pg_sys::get_namespace_name(schema));
        from_server(pg_sys::quote_qualified_identifier(schema, name))
    }
}

pub fn relation(oid: u32) -> String {
    // SAFETY: catalog lookups.
    unsafe { quoted(Some(pg_sys::get_rel_namespace(oid.into())), pg_sys::get_rel_name(oid.into())) }
}

pub fn column(table: u32, number: i16) -> String {
    // SAFETY: a catalog lookup.
    unsafe { quoted(None, pg_sys::get_attname(table.into(), number, true)) }
}

pub fn constraint(oid: Oid) -> String {
    // SAFETY: a catalog lookup.
    unsafe { quoted(None, pg_sys::get_constraint_name(oid)) }
}

pub fn collation(Collation(oid): Collation) -> String {
    // SAFETY: a catalog lookup.
    unsafe { quoted(None, pg_sys::get_collation_name(oid)) }
}

pub fn domain(oid: u32) -> String {
    // SAFETY: a catalog lookup.
    unsafe { from_server(pg_sys::format_type_be_qualified(oid.into())) }
}

pub fn current_user() -> String {
    // SAFETY: a catalog lookup.
    unsafe { quoted(None, pg_sys::GetUserNameFromId(pg_sys::GetUserId(), true)) }
}

pub fn function(root: &PlannerInfo, function: Function) -> String {
    let oid = root.installed.oid(function);
    // SAFETY: catalog lookups, of which the first gives null for a function that is missing.
    unsafe {
        let name = pg_sys::get_func_name(oid);
        quoted(Some(pg_sys::get_func_namespace(oid)), name)
    }
}

/// With the types of its arguments.
pub fn signature(root: &PlannerInfo, function: Function) -> String {
    // SAFETY: a catalog lookup.
    unsafe { from_server(pg_sys::format_procedure_qualified(root.installed.oid(function))) }
}
