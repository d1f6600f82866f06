//! The extension is trusted: a database's owner creates it, and gains nothing by that.

use crate::support::*;

/// Objects that raise an error if they are used in place of PostgreSQL's or the extension's.
const PLANT: &str = "
    CREATE SCHEMA \"Own Schema\"; SET search_path = \"Own Schema\";
    DO $plant$
    DECLARE
        body text := 'RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE ''planted''; END $$';
        types text[] := '{text,bpchar,uuid,name,oid,int,regprocedure,regclass,regtype,timestamptz}';
        name text; a text; b text;
    BEGIN
        FOREACH a IN ARRAY types LOOP
            FOREACH name IN ARRAY '{to_regprocedure,pg_get_functiondef,current_setting,to_jsonb,unnest,cardinality}'::text[] LOOP
                EXECUTE format('CREATE FUNCTION %s(%s) %s', name, a, body);
            END LOOP;
            FOREACH b IN ARRAY types LOOP
                FOREACH name IN ARRAY '{planted,format,repeat,obj_description,_bet_uid_bound,_bet_uid_run,_bet_uid_adopt_gen_ulid}'::text[] LOOP
                    CONTINUE WHEN (name, a, b) IN (('_bet_uid_bound', 'text', 'uuid'), ('_bet_uid_run', 'text', 'text'),
                                                   ('_bet_uid_adopt_gen_ulid', 'regprocedure', 'text'));
                    EXECUTE format('CREATE FUNCTION %s(%s, %s) %s', name, a, b, body);
                END LOOP;
                FOREACH name IN ARRAY '{=,<>,>=,<=}'::text[] LOOP
                    EXECUTE format('CREATE OPERATOR %s (FUNCTION = planted, LEFTARG = %s, RIGHTARG = %s)', name, a, b);
                END LOOP;
            END LOOP;
            FOREACH name IN ARRAY '{_bet_uid_first,_bet_uid_length_ok,ulid_min,_bet_uid_sample,_bet_uid_support}'::text[] LOOP
                EXECUTE format('CREATE FUNCTION %s(%s[]) %s', name, a, body);
            END LOOP;
        END LOOP;
    END $plant$;
    CREATE FUNCTION old() RETURNS uuid RETURN gen_random_uuid();
    CREATE DOMAIN text AS pg_catalog.text CHECK (planted(1, 1));
    CREATE VIEW pg_proc AS SELECT planted(1, 1)";

#[test]
fn an_owner_creates_it_and_nothing_planted_in_its_schema_is_called() {
    cluster::offer_released();
    installs_safely("CREATE EXTENSION bet_uid");
    installs_safely(
        "CREATE EXTENSION bet_uid VERSION 'frozen.0.1.0'; ALTER EXTENSION bet_uid UPDATE",
    );
}

fn installs_safely(steps: &str) {
    let cluster = Cluster::bare("");
    cluster.connect().run("CREATE ROLE owner LOGIN");
    let superuser = &mut cluster.create_database("owned", "OWNER owner");
    let owner = &mut cluster.try_connect("dbname=owned user=owner").unwrap();
    owner.run(PLANT);
    let in_the_way =
        "CREATE FUNCTION gen_ulid() RETURNS uuid RETURN NULL::uuid; CREATE EXTENSION bet_uid";
    owner.fails(in_the_way, "42723");
    let hostile = "SET search_path = \"Own Schema\", pg_catalog";
    owner.run(&format!("{hostile}; {steps}"));
    owner.expect("SHOW search_path", "\"Own Schema\", pg_catalog");
    owner.fails("SELECT 1 = 1", "P0001");
    owner.fails("CALL adopt_gen_ulid('old()')", "42501");
    owner.fails("ALTER DOMAIN bet_uid DROP CONSTRAINT bet_uid_length_is_43", "42501");

    superuser.run(&format!("{hostile}; CALL adopt_gen_ulid('old()')"));
    owner.run(
        "CREATE FUNCTION mine() RETURNS uuid RETURN gen_ulid_v7(); CALL adopt_generator('mine()')",
    );
    let calls = format!(
        "SELECT ulid_within(gen_ulid(), '(,)'), bet_uid_within('{BET}'::bet_uid, '{SERVICE}', '(,)'),
                bet_uid_within(gen_bet_uid('{SERVICE}'), '{SERVICE}', '(,)')"
    );
    superuser.expect(&calls, "t | t | t");
    owner.expect(&calls, "t | t | t");
    owner.run("DROP FUNCTION old, mine; DROP EXTENSION bet_uid");
}

#[test]
fn creating_it_leaves_the_transactions_search_path_alone() {
    let cluster = Cluster::bare("");
    cluster
        .connect()
        .expect("BEGIN; CREATE EXTENSION bet_uid; SHOW search_path", "\"$user\", public");
}
