//! PostgreSQL's lists of pointers.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, List};

/// # Safety
///
/// `list` is null or a list of pointers to `T`, and loses no item while the result is in use.
pub unsafe fn items<T>(list: *mut List) -> impl Iterator<Item = *mut T> {
    // SAFETY: a list has `length` cells.
    unsafe {
        let length = list.as_ref().map_or(0, |list| list.length as usize);
        (0..length).map(move |index| (*(*list).elements.add(index)).ptr_value.cast())
    }
}

/// The item with this number, counted from 1 as in a range table.
///
/// # Safety
///
/// As for [`items`], and the item lasts for `'a`.
pub unsafe fn numbered<'a, T>(list: *mut List, number: u32) -> Option<&'a T> {
    // SAFETY: a list has `length` cells.
    unsafe {
        let list = list.as_ref().filter(|list| (1..=list.length as u32).contains(&number))?;
        (*list.elements.add(number as usize - 1)).ptr_value.cast::<T>().as_ref()
    }
}

pub fn list<T>(items: impl IntoIterator<Item = *mut T>) -> *mut List {
    // SAFETY: appending does not read the item.
    items.into_iter().fold(null_mut(), |list, item| unsafe { pg_sys::lappend(list, item.cast()) })
}
