//! Interleaved rounds, their medians, and the tables that show them.

use std::time::Instant;

use crate::support::Db;

/// Nanoseconds from sending `sql` to its end.
pub fn time(db: &mut Db, sql: &str) -> f64 {
    let start = Instant::now();
    db.run(sql);
    start.elapsed().as_nanos() as f64
}

/// What the ratio of two figures should be.
#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

#[derive(Default)]
pub struct Results {
    samples: Vec<(String, Vec<f64>)>,
    /// Those that the workloads set themselves: two names, and the target for their ratio.
    pub targets: Vec<(String, String, Target)>,
}

impl Results {
    /// Samples every contender once in each round, starting with another one each time, and prints
    /// the median and the middle half of its samples.
    pub fn measure<C>(
        &mut self,
        (title, unit): (&str, &str),
        rounds: usize,
        contenders: &[(&str, C)],
        mut sample: impl FnMut(&C) -> f64,
    ) {
        let mut samples = vec![Vec::new(); contenders.len()];
        for round in 0..rounds {
            eprint!("\r{title}: round {} of {rounds}", round + 1);
            for turn in 0..contenders.len() {
                let index = (round + turn) % contenders.len();
                samples[index].push(sample(&contenders[index].1));
            }
        }
        eprintln!();
        println!("\n| {title} | median, {unit} | quartiles |\n|---|--:|--:|");
        for ((name, _), samples) in contenders.iter().zip(samples) {
            let [low, median, high] = quartiles(samples.clone()).map(round);
            println!("| {name} | {median} | {low} to {high} |");
            self.samples.push((name.to_string(), samples));
        }
        println!();
    }

    pub fn record(&mut self, name: &str, value: f64) {
        self.samples.push((name.into(), vec![value]));
    }

    /// `None` for a contender that was not measured.
    pub fn median(&self, name: &str) -> Option<f64> {
        Some(quartiles(self.samples(name)?.to_vec())[1])
    }

    /// The median of the ratios within each round, which a drift in the machine's speed leaves alone.
    pub fn ratio(&self, above: &str, below: &str) -> Option<f64> {
        let rounds = self.samples(above)?.iter().zip(self.samples(below)?);
        Some(quartiles(rounds.map(|(above, below)| above / below).collect())[1])
    }

    fn samples(&self, name: &str) -> Option<&[f64]> {
        self.samples.iter().find(|(measured, _)| measured == name).map(|(_, samples)| &samples[..])
    }
}

fn quartiles(mut samples: Vec<f64>) -> [f64; 3] {
    samples.sort_by(f64::total_cmp);
    let count = samples.len();
    [count / 4, count / 2, count - 1 - count / 4].map(|index| samples[index])
}

pub fn round(value: f64) -> String {
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$}")
}
