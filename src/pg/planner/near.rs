//! Functions of the time that stay near it: a date, `AT TIME ZONE`, a cast, `date_trunc` and `date_bin`.
//!
//! Each is a few steps that shift a time or round it. A condition on the result is a wider range of the time,
//! which a plan finds by undoing the steps from the outermost in, and the condition stays as its filter.

use pgrx::pg_sys::{self, Oid};

use super::sys::{Expr, Function, PlannerInfo};
use crate::pg::sys::calendar;
use crate::pg::sys::collation::Collation;
use crate::search::Comparison;
use crate::search::spans::SECOND;

#[derive(Clone, Copy)]
pub enum Step<'p> {
    /// From an instant to a local time, or back. No zone is the session's.
    Zone {
        to_local: bool,
        zone: Option<Expr<'p>>,
    },
    /// Of a local time.
    Truncate {
        unit: Expr<'p>,
    },
    Bin {
        stride: Expr<'p>,
        origin: Expr<'p>,
    },
    /// To fewer digits of a second.
    Precision,
}

/// `AT LOCAL`, which came with PostgreSQL 17.
const F_TIMEZONE_TIMESTAMPTZ: u32 = 6334;
const F_TIMEZONE_TIMESTAMP: u32 = 6335;

/// The argument of such a function that is the time, and the steps from its result back to that.
pub fn steps_of<'p>(
    root: &PlannerInfo<'p>,
    function: Oid,
    arguments: &[Expr<'p>],
) -> Option<(Expr<'p>, Vec<Step<'p>>)> {
    use pg_sys::{
        F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP, F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ,
        F_DATE_TIMESTAMP, F_DATE_TIMESTAMPTZ, F_DATE_TRUNC_TEXT_TIMESTAMP,
        F_DATE_TRUNC_TEXT_TIMESTAMPTZ, F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, F_TIMESTAMP_DATE,
        F_TIMESTAMP_TIMESTAMP_INT4, F_TIMESTAMP_TIMESTAMPTZ, F_TIMESTAMPTZ_DATE,
        F_TIMESTAMPTZ_TIMESTAMP, F_TIMESTAMPTZ_TIMESTAMPTZ_INT4, F_TIMEZONE_INTERVAL_TIMESTAMP,
        F_TIMEZONE_INTERVAL_TIMESTAMPTZ, F_TIMEZONE_TEXT_TIMESTAMP, F_TIMEZONE_TEXT_TIMESTAMPTZ,
    };
    let to_local = |zone| Step::Zone { to_local: true, zone };
    let to_instant = |zone| Step::Zone { to_local: false, zone };
    let to_date = || Step::Truncate { unit: root.text(b"day") };
    let truncate_in = |zone, unit| vec![to_instant(zone), Step::Truncate { unit }, to_local(zone)];
    Some(match (function.to_u32(), arguments) {
        (F_TIMESTAMP_DATE, &[time]) => (time, Vec::new()),
        (F_DATE_TIMESTAMP, &[time]) => (time, vec![to_date()]),
        (F_DATE_TIMESTAMPTZ, &[time]) => (time, vec![to_date(), to_local(None)]),
        (F_TIMESTAMP_TIMESTAMPTZ | F_TIMEZONE_TIMESTAMPTZ, &[time]) => (time, vec![to_local(None)]),
        (F_TIMESTAMPTZ_TIMESTAMP | F_TIMESTAMPTZ_DATE | F_TIMEZONE_TIMESTAMP, &[time]) => {
            (time, vec![to_instant(None)])
        }
        (F_TIMEZONE_TEXT_TIMESTAMPTZ | F_TIMEZONE_INTERVAL_TIMESTAMPTZ, &[zone, time]) => {
            (time, vec![to_local(Some(zone))])
        }
        (F_TIMEZONE_TEXT_TIMESTAMP | F_TIMEZONE_INTERVAL_TIMESTAMP, &[zone, time]) => {
            (time, vec![to_instant(Some(zone))])
        }
        (F_DATE_TRUNC_TEXT_TIMESTAMP, &[unit, time]) => (time, vec![Step::Truncate { unit }]),
        (F_DATE_TRUNC_TEXT_TIMESTAMPTZ, &[unit, time]) => (time, truncate_in(None, unit)),
        (F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, &[unit, time, zone]) => {
            (time, truncate_in(Some(zone), unit))
        }
        (
            F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP | F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ,
            &[stride, time, origin],
        ) => (time, vec![Step::Bin { stride, origin }]),
        (F_TIMESTAMP_TIMESTAMP_INT4 | F_TIMESTAMPTZ_TIMESTAMPTZ_INT4, &[time, _]) => {
            (time, vec![Step::Precision])
        }
        _ => return None,
    })
}

/// Whether a type holds instants, or else local times. `None` if it holds neither.
fn holds_instants(kind: Oid) -> Option<bool> {
    use pg_sys::{
        DATEARRAYOID, DATEOID, DATERANGEOID, TIMESTAMPARRAYOID, TIMESTAMPOID, TIMESTAMPTZARRAYOID,
        TIMESTAMPTZOID, TSRANGEOID, TSTZRANGEOID,
    };
    match kind {
        TIMESTAMPTZOID | TIMESTAMPTZARRAYOID | TSTZRANGEOID => Some(true),
        TIMESTAMPOID | TIMESTAMPARRAYOID | TSRANGEOID | DATEOID | DATEARRAYOID | DATERANGEOID => {
            Some(false)
        }
        _ => None,
    }
}

/// The spans of the time for which `result`, which these steps make of it, may compare so with the value.
/// An array or a range is equal to each time in it.
pub fn spans<'p>(
    root: &PlannerInfo<'p>,
    (result, steps): (Expr<'p>, &[Step<'p>]),
    how: Comparison,
    value: Expr<'p>,
) -> Option<Expr<'p>> {
    // PostgreSQL compares a local time with an instant in the session's zone.
    let is_result_instant = holds_instants(result.base_type())?;
    let cast = (holds_instants(value.base_type())? != is_result_instant)
        .then_some(Step::Zone { to_local: is_result_instant, zone: None });
    let mut spans = passing(root, how, value)?;
    for step in cast.iter().chain(steps) {
        spans = step.undo(root, spans)?;
    }
    Some(spans)
}

fn passing<'p>(root: &PlannerInfo<'p>, how: Comparison, value: Expr<'p>) -> Option<Expr<'p>> {
    root.call(Function::Spans, &[value, root.integer(how as i32)], Collation::NONE)
}

/// For how many milliseconds the time gives one result, if the planner can tell.
pub fn millis_of_one_result<'p>(root: &PlannerInfo<'p>, steps: &[Step<'p>]) -> Option<u32> {
    let micros = |step: &Step<'p>| match *step {
        Step::Zone { .. } => Some(0),
        Step::Truncate { unit } => {
            Some(calendar::bins_of_unit(&root.guess(unit).constant_text()?)?.length)
        }
        Step::Bin { stride, .. } => root.guess(stride).constant_interval()?.as_stride(),
        Step::Precision => Some(SECOND),
    };
    let longest = steps.iter().try_fold(1000, |longest, step| Some(micros(step)?.max(longest)))?;
    (longest / 1000).try_into().ok()
}

impl<'p> Step<'p> {
    fn undo(self, root: &PlannerInfo<'p>, results: Expr<'p>) -> Option<Expr<'p>> {
        let (function, arguments) = match self {
            Self::Zone { to_local, zone: None } => {
                (Function::UndoZone, vec![root.boolean(to_local)])
            }
            Self::Zone { to_local, zone: Some(zone) } => {
                let is_offset = zone.base_type() == pg_sys::INTERVALOID;
                let function =
                    if is_offset { Function::UndoOffset } else { Function::UndoNamedZone };
                (function, vec![root.boolean(to_local), zone])
            }
            Self::Truncate { unit } => (Function::UndoTrunc, vec![unit]),
            Self::Bin { stride, origin } => {
                (Function::UndoBin, vec![stride, passing(root, Comparison::Equal, origin)?])
            }
            Self::Precision => (Function::UndoPrecision, Vec::new()),
        };
        root.call(function, &[vec![results], arguments].concat(), Collation::NONE)
    }
}
