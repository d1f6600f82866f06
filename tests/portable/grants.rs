//! With EXECUTE revoked from PUBLIC, a role needs the function that it calls and the helpers.

use crate::support::*;

const REVOKE: &str = "ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC";

fn grant(owner: &mut Db, pattern: &str) {
    let functions = owner.run(&format!(
        "SELECT string_agg(oid::regprocedure::text, ', ') FROM pg_proc
         WHERE pronamespace = 'ids'::regnamespace AND proname ~ '{pattern}'"
    ));
    owner.run(&format!("GRANT EXECUTE ON FUNCTION {functions} TO app"));
}

#[test]
fn no_function_needs_a_grant_on_another_public_one() {
    let cluster = Cluster::bare("");
    let owner = &mut portable::owned_database(&cluster, "owned", "");
    owner.run(&format!("{REVOKE}; {}", portable::script("bet_uid.sql")));
    grant(owner, "^_bet_uid_");
    let app = &mut cluster.try_connect("dbname=owned user=app").unwrap();
    app.run("SET search_path = ids");
    app.expect(
        &format!("SELECT '{BET}'::bet_uid, '{SERVICE}'::service_uid"),
        &format!("{BET} | {SERVICE}"),
    );
    app.fails("SELECT 'bad'::bet_uid", "23514");

    let calls = owner.run(&format!(
        "SELECT p.oid::regprocedure, format('%s(%s)', proname, string_agg(format('%L::%s', CASE
                    WHEN name = 'service_uid' THEN '{SERVICE}' WHEN proname ~ 'ksuid' THEN repeat('0', 27)
                    WHEN type = 'uuid'::regtype THEN '2f538402-512f-71f1-9abc-0123456789ab'
                    WHEN type = 'timestamptz'::regtype THEN '{TIME}' WHEN type = 'tstzrange'::regtype THEN '(,)'
                    WHEN type IN ('int'::regtype, 'bigint'::regtype, 'bool'::regtype) THEN '1'
                    WHEN proname ~ 'or_null' THEN '{BET}' WHEN proname ~ 'bet_uid' THEN upper('{BET}') ELSE '{UUID}' END,
                type::regtype), ', ' ORDER BY n) FILTER (WHERE type IS NOT NULL))
         FROM pg_proc p LEFT JOIN unnest(proargtypes::oid[], proargnames) WITH ORDINALITY a (type, name, n) ON true
         WHERE pronamespace = 'ids'::regnamespace AND proname !~ '^_bet_uid_|monotonic' GROUP BY p.oid, proname"
    ));
    assert!(calls.lines().count() > 25);
    for (function, call) in calls.lines().filter_map(|line| line.split_once(" | ")) {
        app.fails(&format!("SELECT {call}"), "42501");
        owner.run(&format!("GRANT EXECUTE ON FUNCTION {function} TO app"));
        app.expect(&format!("SELECT {call} IS NOT NULL"), "t");
        owner.run(&format!("REVOKE EXECUTE ON FUNCTION {function} FROM app"));
    }
}

#[test]
fn an_update_gives_its_new_helpers_to_those_who_had_the_old_ones() {
    let cluster = Cluster::bare("");
    let owner = &mut portable::owned_database(&cluster, "owned", "");
    owner.run(&format!("{REVOKE}; {}", read("sql/released/0.2.0/bet_uid.sql")));
    grant(owner, ".");
    let app = &mut cluster.try_connect("dbname=owned user=app").unwrap();
    let query = format!("SELECT ids.bet_uid_service(ids.gen_bet_uid('{SERVICE}')::ids.bet_uid)");
    app.expect(&query, SERVICE);
    owner.run(&portable::script("bet_uid.sql"));
    app.expect(&query, SERVICE);
    app.fails("SELECT ids.gen_ulid_v7(now())", "42501");
    owner
        .expect("SELECT has_function_privilege('public', '_bet_uid_stored(text)', 'EXECUTE')", "f");
}
