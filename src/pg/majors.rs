//! The differences between majors that only the planner's rules meet.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, EquivalenceClass, EquivalenceMember, List, PlannerInfo, RelOptInfo};

/// An Append of these paths that claims the order that the query wants.
///
/// # Safety
///
/// The paths are of members of `rel`, and take no parameters.
pub unsafe fn create_ordered_append_path(
    root: *mut PlannerInfo,
    rel: *mut RelOptInfo,
    paths: *mut List,
) -> *mut pg_sys::Path {
    // SAFETY: the caller's promise.
    let append = unsafe {
        let (order, no_outer) = ((*root).query_pathkeys, null_mut());
        cfg_select! {
            any(feature = "pg14", feature = "pg15", feature = "pg16", feature = "pg17", feature = "pg18") => {
                pg_sys::create_append_path(root, rel, paths, null_mut(), order, no_outer, 0, false, -1.0)
            }
            _ => {
                let input = pg_sys::AppendPathInput { subpaths: paths, ..Default::default() };
                pg_sys::create_append_path(root, rel, input, order, no_outer, 0, false, -1.0)
            }
        }
    };
    append.cast()
}

/// The members of a class, with at least those that are of this relation.
///
/// # Safety
///
/// Both are live.
pub unsafe fn class_members(
    class: *mut EquivalenceClass,
    _rel: *mut RelOptInfo,
) -> Vec<*mut EquivalenceMember> {
    // SAFETY: the caller's promise.
    unsafe {
        cfg_select! {
            any(feature = "pg14", feature = "pg15", feature = "pg16", feature = "pg17") => {
                super::list::items((*class).ec_members).collect()
            }
            _ => {
                let mut members = pg_sys::EquivalenceMemberIterator::default();
                pg_sys::setup_eclass_member_iterator(&mut members, class, (*_rel).relids);
                let next = || Some(pg_sys::eclass_member_iterator_next(&mut members));
                std::iter::from_fn(next).take_while(|member| !member.is_null()).collect()
            }
        }
    }
}

/// The kind of the abbreviation, or of an unknown word. `None` if its zone is missing.
///
/// # Safety
///
/// `lowercase` is a C string.
pub unsafe fn decode_timezone_abbreviation(
    lowercase: *mut std::ffi::c_char,
    seconds: &mut i32,
    zone: &mut *mut pg_sys::pg_tz,
) -> Option<u32> {
    // SAFETY: the caller's promise.
    unsafe {
        cfg_select! {
            any(feature = "pg14", feature = "pg15") => {
                Some(pg_sys::DecodeTimezoneAbbrev(0, lowercase, seconds, zone) as u32)
            }
            _ => {
                let (mut kind, mut details) = (0, pg_sys::DateTimeErrorExtra::default());
                let error = pg_sys::DecodeTimezoneAbbrev(0, lowercase, &mut kind, seconds, zone, &mut details);
                (error == 0).then_some(kind as u32)
            }
        }
    }
}
