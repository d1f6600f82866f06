//! What the catalog says about a function.

use pgrx::PgSqlErrorCode::*;
use serde::Deserialize;

use super::body::literal;
use super::server::{self, Report};

/// PostgreSQL's own objects have lower OIDs.
pub const FIRST_USER_OID: u32 = pgrx::pg_sys::FirstNormalObjectId;

/// The type of a parameter or a result, or the type under its domain.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Base {
    Uuid,
    Bytea,
    #[serde(alias = "varchar", alias = "bpchar")]
    Text,
    /// Not `timestamp`, for only the function knows its zone.
    #[serde(rename = "timestamptz")]
    Time,
    #[serde(other)]
    Other,
}

#[derive(Deserialize, PartialEq)]
pub struct Parameter {
    pub oid: u32,
    pub base: Base,
}

/// Every name but `bare_name` is quoted for SQL.
#[derive(Deserialize, PartialEq)]
pub struct Function {
    pub oid: u32,
    /// Changes with the function's row.
    version: String,
    pub bare_name: String,
    pub schema: String,
    /// With the schema and the parameters' types.
    pub signature: String,
    /// The CREATE OR REPLACE statement, up to the expression after RETURN.
    pub head: String,
    pub source: String,
    /// The file of a function in C.
    pub library: Option<String>,
    pub comment: Option<String>,
    pub extension: Option<String>,
    pub owner: String,
    pub owner_oid: u32,
    pub is_superusers: bool,
    pub is_security_definer: bool,
    pub parameters: Vec<Parameter>,
    pub result_type: u32,
    pub result: Base,
    pub returns_domain: bool,
    /// It is a plain function, and returns no set.
    pub returns_one: bool,
    pub is_volatile: bool,
    /// The caller has the owner's rights.
    pub is_callers: bool,
    /// A parameter's default is more than a string of a built-in type.
    pub has_computed_default: bool,
}

impl Function {
    pub fn read(oid: u32) -> Option<Self> {
        server::query(&format!(
            "WITH RECURSIVE types (type, base) AS (
                 SELECT type, type FROM pg_proc, unnest(proargtypes::oid[] || prorettype) type WHERE oid = '{oid}'
                 UNION SELECT type, typbasetype FROM types JOIN pg_type ON oid = base WHERE typtype = 'd'
             ), bases (type, base) AS (
                 SELECT type, CASE WHEN oid < {FIRST_USER_OID} THEN typname ELSE '' END
                 FROM types JOIN pg_type ON oid = base WHERE typtype <> 'd'
             )
             SELECT f FROM (
                 SELECT p.oid::bigint, p.xmin::text AS version, proname AS bare_name, quote_ident(nspname) AS schema,
                     format('%I.%I(%s)', nspname, proname, oidvectortypes(proargtypes)) AS signature,
                     format('CREATE OR REPLACE FUNCTION %I.%I(%s) RETURNS %s VOLATILE %sPARALLEL SAFE RETURN',
                         nspname, proname, pg_get_function_arguments(p.oid), pg_get_function_result(p.oid),
                         CASE WHEN proisstrict AND pronargs > 0 THEN 'STRICT ' END) AS head,
                     coalesce(pg_get_function_sqlbody(p.oid), prosrc) AS source, probin AS library,
                     obj_description(p.oid, 'pg_proc') AS comment,
                     (SELECT extname FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
                      WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e')) AS extension,
                     proowner::regrole AS owner, proowner::bigint AS owner_oid,
                     (SELECT rolsuper FROM pg_roles WHERE oid = proowner) AS is_superusers, prosecdef AS is_security_definer,
                     ARRAY(SELECT json_build_object('oid', type::bigint, 'base', base)
                           FROM unnest(proargtypes) WITH ORDINALITY a (type, n) JOIN bases USING (type)
                           ORDER BY n) AS parameters,
                     prorettype::bigint AS result_type, (SELECT base FROM bases WHERE type = prorettype) AS result,
                     typtype = 'd' AS returns_domain, prokind = 'f' AND NOT proretset AS returns_one,
                     provolatile = 'v' AS is_volatile, pg_has_role(proowner, 'USAGE') AS is_callers,
                     (pg_get_expr(proargdefaults, 0) !~ '^((''[^'']*'')+::(text|character varying|bpchar)(, |$))+$') IS TRUE
                         AS has_computed_default
                 FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_type t ON t.oid = prorettype
                 WHERE p.oid = '{oid}'
             ) f"
        ))
    }

    /// Refuses PostgreSQL's own functions and those of other extensions.
    pub fn of_a_user(oid: Option<u32>) -> Self {
        let Some(function) = oid.and_then(Self::read) else {
            let name = oid.map_or("NULL".to_owned(), |oid| oid.to_string());
            Report::new(ERRCODE_INVALID_PARAMETER_VALUE, format!("cannot adopt {name}"))
                .detail("There is no such function.")
                .raise()
        };
        if function.oid < FIRST_USER_OID {
            let namesake: Option<String> = server::query(&format!(
                "SELECT min(mine.oid::regprocedure::text) FROM pg_proc mine JOIN pg_proc built_in USING (proname, proargtypes)
                 WHERE built_in.oid = '{}' AND mine.oid >= {FIRST_USER_OID}",
                function.oid
            ));
            let example =
                namesake.map(|name| format!(", as in {}", literal(&name))).unwrap_or_default();
            let hint = format!("If it hides a function of yours, name that one's schema{example}.");
            function.refusal("It is built into PostgreSQL.").hint(hint).raise();
        }
        if function.extension.as_ref().is_some_and(|name| name != "bet_uid") {
            function.refusal("It belongs to an extension.").raise();
        }
        function
    }

    pub fn refusal(&self, detail: impl Into<String>) -> Report {
        Report::new(ERRCODE_INVALID_PARAMETER_VALUE, format!("cannot adopt {}", self.signature))
            .detail(detail)
    }

    /// The statement that adopts it. Without the cast, anyone's overload for `text` would be called instead.
    pub fn adoption(&self, home: &str) -> String {
        format!(
            "CALL {home}.adopt_generator({}::pg_catalog.regprocedure)",
            literal(&self.signature)
        )
    }

    /// Whether we can make up its arguments and read its result.
    pub fn can_be_sampled(&self) -> bool {
        self.returns_one
            && matches!(self.result, Base::Uuid | Base::Text | Base::Bytea)
            && self
                .parameters
                .iter()
                .all(|parameter| matches!(parameter.base, Base::Text | Base::Time))
    }

    /// Makes sure that the function is as it was read, and that its names lead to it.
    ///
    /// For a superuser it stays so until the transaction ends, because whoever changes the function,
    /// its types or their schemas must update a row that this locks. No one else may lock those
    /// rows, or lends any right to the owner of a schema.
    pub fn pin(&self) {
        let oid = self.oid;
        if server::is_superuser() {
            server::query::<u32>(&format!(
                "SELECT count(*) FROM (
                     SELECT FROM pg_proc p JOIN pg_type t ON t.oid = prorettype OR t.oid = ANY (proargtypes)
                     JOIN pg_namespace n ON n.oid IN (pronamespace, typnamespace) WHERE p.oid = '{oid}' FOR SHARE
                 ) locked"
            ));
        }
        let is_same = Self::read(oid).as_ref() == Some(self)
            && server::query(&format!(
                "(to_regprocedure({}) = '{oid}'::oid) IS TRUE",
                literal(&self.signature)
            ));
        if !is_same {
            let message =
                format!("{} or its schema has been changed by another session", self.signature);
            Report::new(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, message)
                .hint("This call has changed nothing. Run it again.")
                .raise();
        }
    }
}
