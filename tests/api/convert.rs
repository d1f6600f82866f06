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
fn a_key_has_one_spelling_and_its_time_is_read_after_any_prefix() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    let lower = &BET[17..];
    let upper = BET[17..].to_uppercase();
    let long = "_".repeat(230);
    for prefix in
        ["", "_", "inv_", "a-b_c-", " -", "é_", "%\\(\n_", "urn:uuid:-", &BET[..17], &long]
    {
        db.expect(
            &format!(
                "SELECT is_ulid_key(p || u, p), is_ulid_key(p || l, p, true), is_ulid_key(p || l, p), is_ulid_key(p || u, p, true),
                        is_ulid_key(p || u || ' ', p), is_ulid_key(p || translate(u, '0', 'O'), p),
                        is_ulid_key(p || '8' || right(u, 25), p), is_ulid_key('a' || p || u, 'A' || p),
                        ulid_time(p || u), ulid_time(p || translate(l, '01', 'oL')) = ulid_time(p || l)
                 FROM (SELECT '{prefix}', '{upper}', '{lower}' OFFSET 0) s (p, u, l)"
            ),
            &format!("t | t | f | f | f | f | f | f | {TIME} | t"),
        );
    }
    db.expect(
        &format!(
            "SELECT is_ulid_key('{upper}'::char(30)), is_ulid_key(repeat('é', 9999) || '{upper}', repeat('é', 9999)),
                    is_ulid_key('', NULL), is_ulid_key('', '', NULL), ulid_time(E' inv_{upper}\\r\\n')"
        ),
        &format!("t | t | NULL | NULL | {TIME}"),
    );
    // Both have a hyphen 27 characters from the end, and only the first is a UUID.
    db.expect(
        "SELECT ulid_time('019e3113-f6a3-bdca-e326152a39396868'), ulid_time('019e31-00000000010000000000000000')",
        &format!("{TIME} | 1970-01-01 00:00:00.001+00"),
    );
}

#[test]
fn only_a_version_7_uuid_has_a_version_7_time() {
    let cluster = Cluster::new();
    cluster.connect().expect(
        "SELECT count(ulid_v7_time(id)) > 200, bool_and(ulid_v7_time(id) IS NOT DISTINCT FROM
                    CASE WHEN id::text ~ '^.{14}7.{4}[89ab]' THEN ulid_time(id) END)
         FROM (SELECT md5(n::text)::uuid FROM generate_series(1, 20000) n
               UNION VALUES (gen_ulid_v7('epoch')), (gen_ulid_v7('10889-08-02 05:31:50.655+00'))) ids (id)",
        "t | t",
    );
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

#[test]
fn readers_skip_invisible_characters_at_the_ends() {
    let cluster = Cluster::bare("");
    for (encoding, blanks) in [
        ("UTF8", "\u{feff}\u{a0}\u{2007}\u{202f}\u{200b}\u{200c}\u{200d}\u{2060}"),
        ("LATIN1", "\u{a0}"),
        ("WIN1252", "\u{a0}"),
    ] {
        let db =
            &mut cluster.create_database(&encoding.to_lowercase(), &format!("ENCODING {encoding}"));
        db.run("CREATE EXTENSION bet_uid");
        for blank in blanks.chars() {
            let [bet, uuid, ksuid] = [BET, UUID, "3DoE7A90j7kzcYr9GL2E5HbtGKl"]
                .map(|id| format!("'{blank} {id}{blank}'"));
            db.expect(
                &format!(
                    "SELECT bet_uid_time({bet}), ulid_from_text({uuid}), ulid_from_ksuid({ksuid}), is_bet_uid({bet}),
                            bet_uid_inspect({bet}) - 'message'"
                ),
                &format!(
                    r#"{TIME} | {UUID} | 019e3113-f4e0-0011-2233-445566778899 | f | {{"valid": false, "problem": "character", "position": 1, "normalized": "{BET}"}}"#
                ),
            );
        }
    }
}

#[test]
fn a_ulid_reader_takes_exactly_the_spellings_of_the_uuid_type_and_a_urn() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    let hex = UUID.replace('-', "");
    let mut spellings =
        vec![hex.to_uppercase(), format!("{{{UUID}"), format!("{UUID}}}"), format!("{hex}0")];
    spellings.extend((0..=32).map(|at| format!("{}-{}", &hex[..at], &hex[at..])));
    spellings.extend((0..128).map(|hyphens: u32| {
        let group = |at: usize| {
            format!("{}{}", &hex[4 * at..4 * at + 4], if hyphens >> at & 1 == 1 { "-" } else { "" })
        };
        (0..8).map(group).collect()
    }));
    for spelling in
        spellings.iter().flat_map(|spelling| [spelling.clone(), format!("{{{spelling}}}")])
    {
        let [ours, theirs] = ["ulid_from_text", "uuid"]
            .map(|read| db.try_run(&format!("SELECT {read}('{spelling}')")).ok());
        assert_eq!(ours, theirs, "{spelling}");
    }
    db.expect(
        &format!("SELECT ulid_time('urn:uuid:{UUID}'), ulid_from_text('URN:UUID:{hex}')"),
        &format!("{TIME} | {UUID}"),
    );
}

#[test]
fn version_7_for_an_old_row_keeps_its_time_and_order_to_the_microsecond() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    for (time, start) in [
        ("epoch", "00000000-0000-7000"),
        ("1999-12-31 23:59:59.999999+00", "00dc6acf-abff-7ffb"),
        ("2026-05-16 13:57:32.4515+00", "019e3113-f6a3-7800"),
        ("10889-08-02 05:31:50.655999+00", "ffffffff-ffff-7ffb"),
    ] {
        db.expect(&format!("SELECT gen_ulid_v7('{time}')::text ~ '^{start}-[89ab]'"), "t");
    }
    db.expect(
        &format!(
            "SELECT bool_and(gen_ulid_v7(time) < gen_ulid_v7(time + '1 us'))
             FROM generate_series('{TIME}', timestamptz '{TIME}' + '3 ms', '1 us') time"
        ),
        "t",
    );
    for time in
        ["-infinity", "1969-12-31 23:59:59.999999+00", "10889-08-02 05:31:50.656+00", "infinity"]
    {
        db.fails(&format!("SELECT gen_ulid_v7('{time}')"), "22008");
    }
    db.expect("SELECT gen_ulid_v7(NULL), gen_ulid_v7('3000-01-01') > gen_ulid_v7()", "NULL | t");
}
