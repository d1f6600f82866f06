//! Answers a filter or a sort on a decoded part of an ID from an index on the ID.
//!
//! ```text
//! ulid_time(id) > t      becomes      id >= _bet_uid_after(t, false)
//! ```
//!
//! PostgreSQL plans each scan as usual. We then derive conditions on the key, let it make index
//! paths for those too, and leave the choice to it.
//!
//! - The rules are safe code: [`recognise`] finds conditions, [`ranges`] and [`services`] derive key
//!   ranges from them, [`order`] finds sorts, [`offer`] applies all these to a scan, and
//!   [`simplify`] rewrites single calls. [`functions`] has what the derived conditions call.
//! - [`node`], [`catalog`], [`checks`] and [`scan`] wrap PostgreSQL's pointers, and [`hooks`] is the way in.
//!   Their types point into the planner's memory, so none may be kept beyond a hook's return.

mod functions;
mod offer;
mod order;
mod ranges;
mod recognise;
mod services;
mod simplify;

#[allow(unsafe_code)]
mod catalog;
#[allow(unsafe_code)]
mod checks;
#[allow(unsafe_code)]
mod hooks;
#[allow(unsafe_code)]
mod node;
#[allow(unsafe_code)]
mod scan;
