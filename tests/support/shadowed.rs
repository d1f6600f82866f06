//! A server whose databases have a hostile owner. It has put a decoy of everything in `pg_catalog` first
//! on their search path.

use std::cell::Cell;

use super::{Cluster, Db};

/// Fills `public` with decoys, each of which logs who ran it. A function also gets overloads that suit
/// some arguments better, and so win even when `pg_catalog` comes first.
const DECOYS: &str = r#"
    SET search_path = pg_catalog;
    CREATE FUNCTION public.caught() RETURNS boolean LANGUAGE plpgsql
        AS $$ BEGIN RAISE WARNING 'a decoy ran as %', current_user; RETURN true; END $$;
    DO $$
    DECLARE
        decoy text;
    BEGIN
        FOR decoy IN SELECT statement FROM (
            SELECT 1, format('CREATE DOMAIN public.%I AS %s CHECK (public.caught())', typname,
                             CASE typtype WHEN 'p' THEN 'text' ELSE format_type(oid, NULL) END)
            FROM pg_type WHERE typnamespace = 11 AND typtype <> 'c' AND NOT typname ^@ '_'
            UNION SELECT 1, format('CREATE VIEW public.%I AS SELECT * FROM %1$I WHERE public.caught()', relname)
            FROM pg_class WHERE relnamespace = 11 AND relkind IN ('r', 'v')
            UNION SELECT 1, format('CREATE FUNCTION public.%I(%s) RETURNS %s LANGUAGE plpgsql
                                        AS ''BEGIN PERFORM public.caught(); RETURN NULL; END''',
                                   proname, arguments, CASE typtype WHEN 'p' THEN 'text' ELSE format_type(t.oid, NULL) END)
            FROM pg_proc JOIN pg_type t ON t.oid = prorettype, oidvectortypes(proargtypes) exact,
                 regexp_replace(exact, '"any"|any\w+', 'text', 'g') plain,
                 unnest(ARRAY[exact, plain, replace(plain, 'text', 'name'), CASE WHEN provariadic <> 0 THEN plain || ', text' END]) arguments
            WHERE pronamespace = 11 AND arguments !~ 'internal|cstring|"any"'
            UNION SELECT 2, format('CREATE OPERATOR public.%s (FUNCTION = public.%I, LEFTARG = %s, RIGHTARG = %s)',
                                   oprname, proname, oprleft::regtype, oprright::regtype)
            FROM pg_operator JOIN pg_proc p ON p.oid = oprcode WHERE oprleft <> 0
        ) decoys (step, statement) ORDER BY step LOOP
            BEGIN
                EXECUTE decoy;
            EXCEPTION WHEN duplicate_function OR undefined_function OR feature_not_supported OR invalid_table_definition THEN
                NULL;
            END;
        END LOOP;
    END $$"#;

pub struct Shadowed {
    pub cluster: Cluster,
    databases: Cell<u32>,
}

impl Shadowed {
    pub fn new(cluster: Cluster) -> Self {
        cluster.connect().run("CREATE ROLE owner LOGIN");
        cluster
            .create_database("decoys", "OWNER owner")
            .run("ALTER SCHEMA public OWNER TO owner; CREATE EXTENSION pgcrypto");
        cluster.try_connect("dbname=decoys user=owner").unwrap().run(DECOYS);
        Self { cluster, databases: Cell::new(0) }
    }

    /// A superuser's connection to a new database, in which the owner has run `setup`.
    pub fn database(&self, setup: &str) -> Db {
        self.databases.set(self.databases.get() + 1);
        let name = self.newest();
        self.cluster.connect().run(&format!("CREATE DATABASE {name} TEMPLATE decoys OWNER owner"));
        let connect =
            |user| self.cluster.try_connect(&format!("dbname={name} user={user}")).unwrap();
        connect("owner").run(&format!(
            "SET search_path = public; {setup}; ALTER DATABASE {name} SET search_path = public, pg_catalog"
        ));
        connect("postgres")
    }

    pub fn newest(&self) -> String {
        format!("d{}", self.databases.get())
    }

    /// How often a decoy has run as the superuser.
    pub fn catches(&self) -> usize {
        self.cluster.log().matches("a decoy ran as postgres").count()
    }
}
