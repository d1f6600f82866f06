//! All the restrictions of a table, each read once.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::recognise::{Meaning, Reader};
use super::sys::{Expr, PlannerInfo, Restriction};
use crate::search::{Search, Value};

/// We read no OR that is nested deeper, because each level copies the searches of those below it.
const DEEPEST_OR: usize = 8;

/// A restriction that we understand.
pub struct Condition<'p> {
    pub restriction: Restriction<'p>,
    pub meaning: Meaning<'p>,
    /// Whether it sums up an OR that also stands in [`Conditions::ors`].
    pub is_summary: bool,
    guess: OnceCell<Search<Value>>,
}

impl<'p> Condition<'p> {
    fn new(restriction: Restriction<'p>, meaning: Meaning<'p>, is_summary: bool) -> Rc<Self> {
        Rc::new(Self { restriction, meaning, is_summary, guess: OnceCell::new() })
    }

    /// The search with its values, as far as they are known while planning.
    pub fn guess(&self, root: &PlannerInfo<'p>) -> &Search<Value> {
        self.guess.get_or_init(|| self.meaning.search.map(&mut |value| root.guess(value).value()))
    }

    pub fn column(&self) -> i16 {
        self.meaning.key.column.number
    }
}

/// An OR that has a condition in it.
#[derive(Clone)]
pub struct Or<'p> {
    pub restriction: Restriction<'p>,
    pub arms: Rc<[Conditions<'p>]>,
}

/// Restrictions that must all hold.
#[derive(Clone, Default)]
pub struct Conditions<'p> {
    pub ours: Vec<Rc<Condition<'p>>>,
    pub ors: Vec<Or<'p>>,
    pub others: Vec<Restriction<'p>>,
}

impl<'p> Conditions<'p> {
    pub fn read(reader: Reader<'p>, restrictions: &[Restriction<'p>]) -> Self {
        Self::read_at(0, reader, restrictions)
    }

    fn read_at(depth: usize, reader: Reader<'p>, restrictions: &[Restriction<'p>]) -> Self {
        let mut all = Self::default();
        for &restriction in restrictions {
            pgrx::check_for_interrupts!();
            let arms = if depth < DEEPEST_OR { restriction.arms() } else { Vec::new() };
            let arms: Rc<[_]> =
                arms.iter().map(|arm| Self::read_at(depth + 1, reader, arm)).collect();
            if arms.iter().any(Self::has_ours) {
                for meaning in summaries(&arms) {
                    all.ours.push(Condition::new(restriction, meaning, true));
                }
                all.ors.push(Or { restriction, arms });
            } else if let Some(meaning) = reader.meaning(restriction.expr()) {
                all.ours.push(Condition::new(restriction, meaning, false));
            } else {
                all.others.push(restriction);
            }
        }
        all
    }

    pub fn has_ours(&self) -> bool {
        !self.ours.is_empty() || !self.ors.is_empty()
    }

    pub fn and(&self, more: &Self) -> Self {
        Self {
            ours: [&self.ours[..], &more.ours].concat(),
            ors: [&self.ors[..], &more.ors].concat(),
            others: [&self.others[..], &more.others].concat(),
        }
    }

    pub fn without_ors(&self) -> Self {
        let ours = self.ours.iter().filter(|condition| !condition.is_summary).cloned().collect();
        Self { ours, ors: Vec::new(), others: self.others.clone() }
    }

    /// The conditions on each key, by the number of its column.
    pub fn by_key(
        &self,
        keep: impl Fn(&Condition<'p>) -> bool,
    ) -> BTreeMap<i16, Vec<&Condition<'p>>> {
        let mut keys = BTreeMap::<_, Vec<_>>::new();
        for condition in self.ours.iter().filter(|condition| keep(condition)) {
            keys.entry(condition.column()).or_default().push(&**condition);
        }
        keys
    }

    /// The conditions on one column that are ranges in any collation that keeps time order.
    fn on_column(&self, column: i16) -> Vec<&Condition<'p>> {
        let all = self.ours.iter().map(Rc::as_ref);
        all.filter(|condition| {
            condition.column() == column && condition.meaning.own_collation.is_none()
        })
        .collect()
    }

    /// Whether the searches of these, which are some of its conditions, pass exactly what it passes.
    fn is_exactly(&self, some: &[&Condition<'p>]) -> bool {
        let summarised_ors = some.iter().filter(|condition| condition.is_summary).count();
        some.len() == self.ours.len()
            && summarised_ors == self.ors.len()
            && self.others.is_empty()
            && some.iter().all(|condition| condition.meaning.is_exact)
    }
}

pub fn search_of<'p>(conditions: &[&Condition<'p>]) -> Search<Expr<'p>> {
    Search(conditions.iter().flat_map(|condition| condition.meaning.search.0.clone()).collect())
}

/// What an OR asks of each key that all its arms speak of.
fn summaries<'p>(arms: &[Conditions<'p>]) -> Vec<Meaning<'p>> {
    arms[0].by_key(|_| true).into_keys().filter_map(|column| summary(arms, column)).collect()
}

fn summary<'p>(arms: &[Conditions<'p>], column: i16) -> Option<Meaning<'p>> {
    let mut searches = Vec::new();
    let mut key = None;
    let mut are_arms_exact = true;
    let mut is_of_time = true;
    for arm in arms {
        let conditions = arm.on_column(column);
        key = Some(&conditions.first()?.meaning.key);
        are_arms_exact &= arm.is_exactly(&conditions);
        is_of_time &= conditions.iter().any(|condition| condition.meaning.is_of_time);
        searches.push(search_of(&conditions));
    }
    let (search, is_union_exact) = Search::any_of(&searches);
    (!search.0.is_empty()).then_some(Meaning {
        key: key?.clone(),
        search,
        is_exact: are_arms_exact && is_union_exact,
        is_of_time,
        decoder: None,
        own_collation: None,
    })
}
