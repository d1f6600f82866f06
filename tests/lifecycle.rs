//! Dumps, major upgrades and replicas.

use crate::support::*;

const CREATE: &str = "CREATE SCHEMA ids; CREATE EXTENSION bet_uid SCHEMA ids";

fn fill(cluster: &Cluster) -> String {
    let db = &mut cluster.connect();
    db.run(CREATE);
    ledger::create(db)
}

#[test]
fn plain_and_parallel_dumps_restore() {
    let cluster = Cluster::bare("");
    let digest = fill(&cluster);
    let tool = |program, arguments: &str| run(cluster.command(program).args(arguments.split(' ')));
    let mut restored = ["plain", "parallel"].map(|name| cluster.create_database(name, ""));
    tool("pg_dump", "-f dump.sql");
    tool("psql", "-X -v ON_ERROR_STOP=1 -d plain -f dump.sql");
    tool("pg_dump", "-Fd -j 4 -f dump");
    tool("pg_restore", "-e -j 4 -d parallel dump");
    for db in &mut restored {
        ledger::check(db, &digest);
    }
}

/// From the server's own major, and from each that `FROM` names.
#[test]
fn pg_upgrade_keeps_everything() {
    upgrade_from(cluster::bin());
    let others = std::env::var("BET_UID_OLD_BINS").unwrap_or_default();
    others.split_whitespace().map(Into::into).for_each(upgrade_from);
}

fn upgrade_from(old_bin: std::path::PathBuf) {
    let mut old = Cluster::empty(old_bin.clone()).initdb().start(&[]);
    let digest = fill(&old);
    old.connect().run(
        "CREATE FUNCTION mine() RETURNS text RETURN lower(ids.gen_ulid_text()); CALL ids.adopt_generator('mine()')",
    );
    old.stop("fast");
    let new = Cluster::empty(cluster::bin()).initdb();
    let mut upgrade = new.command("pg_upgrade");
    upgrade.arg("-b").arg(old_bin).arg("-d").arg(old.dir().join("data"));
    run(upgrade.arg("-B").arg(cluster::bin()).arg("-D").arg(new.dir().join("data")));
    let new = new.start(&[]);
    new.connect().expect_plan("VERBOSE SELECT mine()", "_bet_uid_gen_lowercase()");
    ledger::check(&mut new.connect(), &digest);
}

#[test]
fn a_streaming_replica_is_read_and_promoted() {
    let mut primary = Cluster::bare("");
    let replica = Cluster::replica_of(&primary);
    let digest = fill(&primary);
    let db = &mut replica.connect();
    db.wait_for("SELECT to_regclass('may') IS NOT NULL");
    ledger::check_readable(db, &digest);
    let mut both = [replica.connect(), replica.connect()];
    let mut take_turns =
        || (0..200).map(|turn| both[turn % 2].run("SELECT ids.gen_ulid()")).collect::<Vec<_>>();
    let before = take_turns();

    primary.stop("immediate");
    db.expect("SELECT pg_promote()", "t");
    ledger::check(db, &digest);
    assert!([before, take_turns()].concat().is_sorted_by(|a, b| a < b));
}

#[test]
fn logical_replication_follows_a_bet_uid_key() {
    let source = Cluster::with("wal_level = logical");
    let target = Cluster::new();
    let publisher = &mut source.connect();
    let subscriber = &mut target.connect();
    let table =
        format!("CREATE TABLE t (id bet_uid PRIMARY KEY DEFAULT gen_bet_uid('{SERVICE}'), n int)");
    let insert = "INSERT INTO t (n) SELECT generate_series(1, 1000)";
    publisher.run(&format!("{table}; {insert}; CREATE PUBLICATION p FOR TABLE t"));
    subscriber.run(&format!("{table}; ALTER TABLE t ADD arrived uuid DEFAULT gen_ulid()"));
    subscriber
        .run(&format!("CREATE SUBSCRIPTION s CONNECTION '{}' PUBLICATION p", source.conninfo()));
    subscriber.wait_for("SELECT count(*) = 1000 FROM t");
    publisher.run(&format!(
        "{insert}; UPDATE t SET n = -n WHERE n % 2 = 0; DELETE FROM t WHERE n % 3 = 0"
    ));
    let rows = publisher.run("TABLE t ORDER BY id");
    wait_until("the subscriber has the same rows", || {
        subscriber.run("SELECT id, n FROM t ORDER BY id") == rows
    });
    // The workers that copy the table and that apply changes have each filled in a column.
    subscriber
        .expect("SELECT bool_and(a.arrived < b.arrived) FROM t a JOIN t b ON a.id < b.id", "t");
}
