//! The server's real clock, set by libfaketime.

use crate::generators::{assert_unbiased, ids};
use crate::support::backend::{await_generation, endless, signal};
use crate::support::*;

const GENERATORS: [&str; 5] = [
    "gen_ulid()",
    "gen_ulid_text()",
    "gen_ulid_v7()",
    "gen_monotonic_ulid()",
    "bet_uid_ulid(gen_bet_uid('wp9dvdgp4wfqmxq4'))",
];

fn faked() -> Option<Cluster> {
    faked_with("")
}

/// The server also loads this library.
fn faked_with(other: &str) -> Option<Cluster> {
    let library =
        format!("/usr/lib/{}-linux-gnu/faketime/libfaketime.so.1", std::env::consts::ARCH);
    let library = format!("{other} {}", find_tool(&library)?);
    let cluster = Cluster::empty(cluster::bin()).initdb().configure("autovacuum = off");
    set(&cluster, "+0");
    let file = cluster.dir().join("clock");
    let cluster = cluster.start(&[
        ("LD_PRELOAD", library.as_ref()),
        ("FAKETIME_TIMESTAMP_FILE", file.as_ref()),
        ("FAKETIME_NO_CACHE", "1".as_ref()),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1".as_ref()),
        ("TZ", "UTC".as_ref()),
    ]);
    cluster.connect().run("CREATE EXTENSION bet_uid");
    Some(cluster)
}

/// Seconds with a sign offset the running clock; a date stops it there.
fn set(cluster: &Cluster, time: &str) {
    let [draft, file] = ["clock.new", "clock"].map(|name| cluster.dir().join(name));
    std::fs::write(&draft, time).unwrap();
    std::fs::rename(draft, file).unwrap();
}

#[test]
fn small_steps_keep_order_and_large_ones_are_followed_with_one_warning() {
    let Some(cluster) = faked() else { return };
    for generator in GENERATORS {
        let db = &mut cluster.connect();
        let other = &mut cluster.connect();
        let mut last = String::new();
        for (clock, time, in_order) in [
            ("2090-01-01 12:00:10", "2090-01-01 12:00:10", true),
            ("2090-01-01 12:00:09", "2090-01-01 12:00:10", true),
            ("2090-01-01 12:00:01", "2090-01-01 12:00:10", true),
            ("2090-01-01 12:00:00", "2090-01-01 12:00:10", true),
            ("2090-01-01 11:00:10", "2090-01-01 11:00:10", false),
            ("2091-01-01 11:00:10", "2091-01-01 11:00:10", true),
            ("2090-01-01 11:00:11", "2090-01-01 11:00:11", false),
            ("2090-01-01 11:00:00", "2090-01-01 11:00:00", false),
        ] {
            set(&cluster, clock);
            let ids = db.run(&format!("SELECT {generator} FROM generate_series(1, 3)"));
            let ids: Vec<_> = ids.lines().collect();
            assert!(ids.is_sorted_by(|a, b| a < b));
            assert_eq!(ids[0] > &last[..], in_order, "{generator} at {clock}");
            db.expect(&format!("SELECT ulid_time('{}')", ids[0]), &format!("{time}+00"));
            assert_eq!(db.warnings().len(), usize::from(!in_order), "{generator} at {clock}");
            last = other.run(&format!("SELECT {generator}"));
            assert!(&last[..] > ids[2] && other.warnings().is_empty(), "{generator} at {clock}");
        }
        set(&cluster, "1969-12-31 23:00:00");
        db.fails(&format!("SELECT {generator}"), "22008");
        set(&cluster, "+0");
    }
}

#[test]
fn a_full_tail_moves_on_during_a_step_and_otherwise_waits_until_cancelled() {
    let Some(cluster) = faked() else { return };
    let db = &mut cluster.connect();
    let other = &mut cluster.connect();
    // About 131,000 random steps cross a whole tail.
    let overfill = "SELECT bool_and(id > previous), max(ulid_time(id)) > '2090-01-01 12:00:09'
        FROM (SELECT id, lag(id) OVER () AS previous
              FROM (SELECT gen_ulid() AS id FROM generate_series(1, 140000)) s) s";
    set(&cluster, "2090-01-01 12:00:09");
    db.run("SELECT gen_ulid()");
    set(&cluster, "2090-01-01 12:00:00");
    db.expect(overfill, "t | t");

    set(&cluster, "2090-01-01 12:01:00");
    let pid = db.run("CREATE SEQUENCE made; SELECT pg_backend_pid()");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            db.fails("SELECT gen_ulid(), nextval('made') FROM generate_series(1, 140000)", "57014")
        });
        let mut made = 0;
        wait_until("it stops making IDs", || {
            std::thread::sleep(std::time::Duration::from_millis(300));
            let now = other.number("SELECT last_value FROM made");
            std::mem::replace(&mut made, now) == now
                && other.run("SELECT is_called FROM made") == "t"
        });
        other.run(&format!("SELECT pg_cancel_backend({pid})"));
    });
}

#[test]
fn a_stalled_process_is_not_taken_for_a_clock_step() {
    let Some(cluster) = faked() else { return };
    let db = &mut cluster.connect();
    let other = &mut cluster.connect();
    // The first call takes a lock, which a stop must not catch it holding.
    let pid = db.run("SELECT pg_backend_pid() FROM gen_ulid()");
    let all = "(gen_ulid(), gen_ulid_v7(), gen_monotonic_ulid())";
    std::thread::scope(|scope| {
        scope.spawn(|| db.fails(&endless(all), "57014"));
        await_generation(other, &pid);
        // Many of these stops fall between its reading the clock and its claiming an ID.
        for minute in 1..=100 {
            signal("STOP", &pid);
            set(&cluster, &format!("+{}", minute * 60));
            other.run(&format!("SELECT {all}"));
            signal("CONT", &pid);
        }
        other.run(&format!("SELECT pg_cancel_backend({pid})"));
    });
    assert_eq!((db.warnings().len(), other.warnings().len()), (0, 0));
}

#[test]
fn a_cancel_that_is_pending_at_the_warning_ends_the_statement_cleanly() {
    let Some(cluster) = faked() else { return };
    let db = &mut cluster.connect();
    set(&cluster, "+3600");
    db.run("SELECT gen_ulid()");
    set(&cluster, "+0");
    // Nothing looks for the cancel between these two calls.
    db.fails("SELECT pg_cancel_backend(pg_backend_pid()), gen_ulid(), 1 / (random() * 0)", "57014");
    assert_eq!(db.warnings().len(), 1);
    db.expect("SELECT gen_ulid() < gen_ulid()", "t");
}

#[test]
fn version_7_steps_by_56_random_bits_while_the_clock_stands_still() {
    let Some(cluster) = faked() else { return };
    let db = &mut cluster.connect();
    set(&cluster, "2090-01-01 12:00:00");
    let tails: Vec<_> = ids(db, "SELECT gen_ulid_v7() FROM generate_series(1, 5000)")
        .iter()
        .map(|id| (id >> 64 & 0xfff) << 62 | id & ((1 << 62) - 1))
        .collect();
    let steps: Vec<_> =
        tails.windows(2).map(|pair| pair[1].checked_sub(pair[0]).unwrap()).collect();
    assert!(steps.iter().all(|step| (1..1 << 56).contains(step)));
    assert_unbiased(&steps, 56);
}

#[test]
fn version_7_moves_on_from_a_full_tail_during_a_step() {
    let Some(cluster) = faked() else { return };
    let db = &mut cluster.connect();
    set(&cluster, "2090-01-01 12:00:09");
    db.run("SELECT gen_ulid_v7()");
    set(&cluster, "2090-01-01 12:00:00");
    // About 524,000 steps cross its tail.
    db.expect(
        "SELECT bool_and(id > previous AND substr(id::text, 15, 1) = '7'), max(ulid_time(id)) > '2090-01-01 12:00:09'
         FROM (SELECT id, lag(id) OVER () AS previous FROM (SELECT gen_ulid_v7() AS id FROM generate_series(1, 540000)) s) s",
        "t | t",
    );
}

/// Stands in for the system's randomness, with the bytes of the file `random` in the data folder.
const SCRIPTED_RANDOM: &str = "#include <fcntl.h>
    #include <unistd.h>
    #include <sys/syscall.h>
    long getrandom(void *to, unsigned long size, unsigned flags) {
        int file = open(\"random\", O_RDONLY);
        if (file < 0) return syscall(SYS_getrandom, to, size, flags);
        long count = read(file, to, size);
        return close(file), count;
    }";

/// Two servers that are resumed from one snapshot have the same past, and only their systems' random
/// bytes differ. So nothing of the past may count in a later millisecond, and those bytes must.
#[test]
fn a_new_millisecond_owes_its_random_bits_to_the_system_alone() {
    let dir = scratch();
    shell(&dir, &format!("cc -shared -fPIC -o $DIR/random.so -x c - <<< '{SCRIPTED_RANDOM}'"));
    let Some(cluster) = faked_with(&format!("{}/random.so", dir.path().display())) else { return };
    let db = &mut cluster.connect();
    let mut second = 0;
    for call in [
        "gen_ulid()",
        "gen_ulid_v7()",
        "gen_monotonic_ulid()",
        "gen_ulid('epoch')",
        "gen_ulid_v7('epoch')",
    ] {
        let tails = [1, 2, 1].map(|byte| {
            second += 1;
            set(&cluster, &format!("2090-01-01 12:00:{second:02}"));
            std::fs::write(cluster.dir().join("data/random"), [byte; 64]).unwrap();
            let ids = ids(db, &format!("SELECT {call} FROM generate_series(1, 3)"));
            ids.iter().map(|id| id << 48).collect::<Vec<_>>()
        });
        assert!(
            tails[0] == tails[2] && tails[1].iter().all(|tail| !tails[0].contains(tail)),
            "{call}"
        );
    }
}
