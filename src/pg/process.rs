//! State that one server process keeps between calls.

/// A `static` for one server process. A `thread_local!` costs a function call in a loaded library.
pub struct ProcessLocal<T>(pub T);

// SAFETY: PostgreSQL calls an extension from one thread only, and this crate starts none.
unsafe impl<T> Sync for ProcessLocal<T> {}
