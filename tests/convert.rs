//! Reading IDs, ours and other schemes'.

use crate::support::*;

#[test]
fn readers_take_what_people_paste() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    let sloppy = |id: &str| {
        let look_alikes = id.replace('0', "O").replace('1', "l");
        [
            id.to_uppercase(),
            format!(" \t{id}\r\n"),
            look_alikes,
            id.replace('1', "I").replace('-', "_"),
        ]
    };
    for id in sloppy(BET) {
        db.expect(
            &format!(
                "SELECT bet_uid_time(id), bet_uid_service(id), bet_uid_ulid(id), bet_uid_normalize(id),
                        is_bet_uid(id) FROM (VALUES ('{id}')) v (id)"
            ),
            &format!("{TIME} | {SERVICE} | {UUID} | {BET} | f"),
        );
    }
    for id in
        sloppy(&BET[17..]).into_iter().chain([UUID.into(), format!(" {} ", UUID.to_uppercase())])
    {
        db.expect(
            &format!("SELECT ulid_time('{id}'), ulid_from_text('{id}')"),
            &format!("{TIME} | {UUID}"),
        );
    }
    db.expect(&format!("SELECT bet_uid_time(rpad('{BET}', 256))"), TIME);
    db.fails(&format!("SELECT bet_uid_time(rpad('{BET}', 257))"), "22P02");
}

#[test]
fn any_ulid_round_trips_with_its_exact_time() {
    let cluster = Cluster::new();
    cluster.connect().expect(
        &format!(
            "SELECT bool_and(ulid_from_text(ulid_to_text(id)) = id AND bet_uid_ulid(bet) = id
                 AND make_bet_uid(bet_uid_service(bet), bet_uid_ulid(bet)) = bet::bet_uid
                 AND ulid_time(id) = bet_uid_time(bet) AND extract(epoch FROM ulid_time(id)) * 1000
                     = ('x' || left(replace(id::text, '-', ''), 12))::bit(48)::bigint)
             FROM (SELECT md5(n::text)::uuid FROM generate_series(1, 10000) n
                   UNION VALUES (repeat('0', 32)::uuid), (repeat('f', 32)::uuid)) ids (id),
                  make_bet_uid('{SERVICE}', id) bet"
        ),
        "t",
    );
}

#[test]
fn the_time_serves_a_generated_column_and_an_index_in_any_time_zone() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    db.run(
        "CREATE TABLE t (id bet_uid, at timestamptz GENERATED ALWAYS AS (bet_uid_time(id)) STORED);
         CREATE INDEX ON t (bet_uid_time(id)); SET enable_seqscan = off",
    );
    let zones = ["Asia/Kathmandu", "Pacific/Kiritimati", "Australia/Lord_Howe", "America/St_Johns"];
    for zone in zones {
        db.run(&format!(
            "SET timezone = '{zone}'; SET datestyle = 'German';
             INSERT INTO t VALUES ('{BET}'), (gen_bet_uid('{SERVICE}', '{TIME}')), (bet_uid_min('{SERVICE}', '{TIME}'))"
        ));
    }
    let query =
        format!("SELECT count(*) FROM t WHERE bet_uid_time(id) = '{TIME}' AND at = '{TIME}'");
    db.expect(&query, "12");
    db.expect_plan(&query, "Index Cond");
}

#[test]
fn bounds_floor_and_clamp() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    for (time, prefix) in [
        ("-infinity", "00000000-0000"),
        ("1969-12-31 23:59:59.9999+00", "00000000-0000"),
        ("1970-01-01 00:00:00.0019+00", "00000000-0001"),
        ("20000-01-01+00", "ffffffff-ffff"),
        ("infinity", "ffffffff-ffff"),
    ] {
        db.expect(
            &format!(
                "SELECT ulid_min(t), ulid_max(t), bet_uid_ulid(bet_uid_min('{SERVICE}', t)) = ulid_min(t),
                        bet_uid_ulid(bet_uid_max('{SERVICE}', t)) = ulid_max(t)
                 FROM (VALUES ('{time}'::timestamptz)) v (t)"
            ),
            &format!("{prefix}-0000-0000-000000000000 | {prefix}-ffff-ffff-ffffffffffff | t | t"),
        );
    }
}

#[test]
fn other_schemes_keep_their_layouts() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    for (call, ulid) in [
        ("uuid('1f1512f2-f538-6402-9abc-0123456789ab')", "019e3113-f6a3-04d2-5abc-0123456789ab"),
        ("uuid('019e3113-f6a3-7dca-a326-152a39396868')", "019e3113-f6a3-7dca-a326-152a39396868"),
        ("ksuid(repeat('0', 27))", "0145f680-b000-0000-0000-000000000000"),
        ("snowflake(1 << 23 | 5, 'epoch', shift => 23)", "00000000-0001-0000-0000-000000800005"),
        ("snowflake(1000, '1969-12-31 23:59:59+00', 0)", "00000000-0000-0000-0000-0000000003e8"),
    ] {
        db.expect(&format!("SELECT ulid_from_{call}"), ulid);
    }
}
