//! All the restrictions of a table, each read once.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::recognise::{Meaning, Reader};
use super::sys::{Expr, Query, Restriction};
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
    /// The search with its values, as far as they are known while planning.
    pub fn guess(&self, query: &Query<'p>) -> &Search<Value> {
        self.guess.get_or_init(|| self.meaning.search.map(&mut |value| query.guess(value).value()))
    }
}

/// Restrictions that must all hold.
#[derive(Clone, Default)]
pub struct Conditions<'p> {
    pub ours: Vec<Rc<Condition<'p>>>,
    /// The arms of each OR that has a condition in it.
    pub ors: Vec<Rc<[Self]>>,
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
            let condition = |meaning, is_summary| {
                Rc::new(Condition { restriction, meaning, is_summary, guess: OnceCell::new() })
            };
            let arms = if depth < DEEPEST_OR { restriction.arms() } else { Vec::new() };
            let arms: Rc<[_]> =
                arms.iter().map(|arm| Self::read_at(depth + 1, reader, arm)).collect();
            if arms.iter().any(Self::has_ours) {
                all.ours.extend(summaries(&arms).into_iter().map(|it| condition(it, true)));
                all.ors.push(arms);
            } else if let Some(meaning) = reader.meaning(restriction.expr()) {
                all.ours.push(condition(meaning, false));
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

    /// The conditions on each key, by the number of its column.
    pub fn by_key(
        &self,
        keep: impl Fn(&Condition<'p>) -> bool,
    ) -> BTreeMap<i16, Vec<&Condition<'p>>> {
        let mut keys = BTreeMap::<_, Vec<_>>::new();
        for condition in self.ours.iter().filter(|it| keep(it)) {
            keys.entry(condition.meaning.key.column.number).or_default().push(&**condition);
        }
        keys
    }
}

pub fn search_of<'p>(conditions: &[&Condition<'p>]) -> Search<Expr<'p>> {
    Search(conditions.iter().flat_map(|it| it.meaning.search.0.iter().cloned()).collect())
}

/// What an OR asks of each key that all its arms speak of.
fn summaries<'p>(arms: &[Conditions<'p>]) -> Vec<Meaning<'p>> {
    let keys: Vec<_> =
        arms.iter().map(|arm| arm.by_key(|it| it.meaning.own_collation.is_none())).collect();
    let summary = |number: &i16| {
        let on_key = keys.iter().map(|arm| arm.get(number)).collect::<Option<Vec<_>>>()?;
        let is_all_of = |(on_key, arm): (&&Vec<&Condition>, &Conditions)| {
            let ors = on_key.iter().filter(|it| it.is_summary).count();
            (on_key.len(), ors, 0) == (arm.ours.len(), arm.ors.len(), arm.others.len())
                && on_key.iter().all(|it| it.meaning.is_exact)
        };
        let (search, is_exact) =
            Search::any_of(&Vec::from_iter(on_key.iter().map(|it| search_of(it))));
        let is_exact = is_exact && on_key.iter().zip(arms).all(is_all_of);
        let is_of_time = on_key.iter().all(|arm| arm.iter().any(|it| it.meaning.is_of_time));
        let key = on_key[0][0].meaning.key.clone();
        (!search.0.is_empty()).then_some(Meaning {
            key,
            search,
            is_exact,
            is_of_time,
            decoder: None,
            own_collation: None,
        })
    };
    keys[0].keys().filter_map(summary).collect()
}
