//! A sum of many ramps, whose value at any point takes one binary search.

/// It is 0 up to `from`, rises at its slope until `to`, and then stays level.
pub struct Ramp {
    pub from: f64,
    pub to: f64,
    pub slope: f64,
}

/// A point at which the sum's slope changes.
struct Bend {
    at: f64,
    value: f64,
    slope: f64,
}

pub struct Ramps(Vec<Bend>);

impl Ramps {
    pub fn new(ramps: impl Iterator<Item = Ramp>) -> Self {
        let mut changes: Vec<_> =
            ramps.flat_map(|ramp| [(ramp.from, ramp.slope), (ramp.to, -ramp.slope)]).collect();
        changes.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut bends: Vec<Bend> = Vec::with_capacity(changes.len());
        for (at, change) in changes {
            let (value, slope) =
                bends.last().map_or((0.0, 0.0), |last| (last.value_at(at), last.slope));
            bends.push(Bend { at, value, slope: (slope + change).max(0.0) });
        }
        // Rounding may have left a slope after the last ramp.
        if let Some(last) = bends.last_mut() {
            last.slope = 0.0;
        }
        Self(bends)
    }

    pub fn rise(&self, from: f64, to: f64) -> f64 {
        self.value_at(to) - self.value_at(from)
    }

    fn value_at(&self, point: f64) -> f64 {
        let before = &self.0[..self.0.partition_point(|bend| bend.at <= point)];
        before.last().map_or(0.0, |bend| bend.value_at(point))
    }
}

impl Bend {
    fn value_at(&self, point: f64) -> f64 {
        self.value + self.slope * (point - self.at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_ramps_add_up_and_then_stay_level() {
        let ramps = [(2.0, 6.0, 0.25), (4.0, 5.0, 2.0)];
        let sum = Ramps::new(ramps.into_iter().map(|(from, to, slope)| Ramp { from, to, slope }));
        let rises = [1.0, 4.0, 4.5, 6.0, 99.0].map(|to| sum.rise(0.0, to));
        assert_eq!(rises, [0.0, 0.5, 1.625, 3.0, 3.0]);
    }
}
