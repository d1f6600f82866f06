//! Load for the tests of live migrations.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use super::{Cluster, Db, wait_until};

/// Runs `work` while one connection for each of `statements` repeats it without pause, from before
/// until after. Any failure fails the test. Returns each connection and how often it ran.
pub fn during(cluster: &Cluster, statements: &[&str], work: impl FnOnce()) -> Vec<(Db, usize)> {
    during_in(cluster, "", statements, work)
}

/// Likewise, with these connection options.
pub fn during_in(
    cluster: &Cluster,
    options: &str,
    statements: &[&str],
    work: impl FnOnce(),
) -> Vec<(Db, usize)> {
    /// Also stops the writers when `work` panics.
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, SeqCst);
        }
    }

    let stopped = AtomicBool::new(false);
    let counts: Vec<_> = statements.iter().map(|_| AtomicUsize::new(0)).collect();
    std::thread::scope(|scope| {
        let stop = Stop(&stopped);
        let mut threads = Vec::new();
        for (sql, count) in statements.iter().zip(&counts) {
            let mut db = cluster.try_connect(options).unwrap();
            let stopped = &stopped;
            threads.push(scope.spawn(move || {
                while !stopped.load(SeqCst) {
                    db.run(sql);
                    count.fetch_add(1, SeqCst);
                }
                (db, count.load(SeqCst))
            }));
        }
        let await_progress = || {
            for (thread, count) in threads.iter().zip(&counts) {
                let goal = count.load(SeqCst) + 10;
                wait_until("a writer goes on", || {
                    thread.is_finished() || count.load(SeqCst) >= goal
                });
            }
        };
        await_progress();
        work();
        await_progress();
        drop(stop);
        threads.into_iter().map(|thread| thread.join().expect("a writer failed")).collect()
    })
}

/// How many statements these writers ran.
pub fn total(writers: &[(Db, usize)]) -> usize {
    writers.iter().map(|(_, count)| count).sum()
}
