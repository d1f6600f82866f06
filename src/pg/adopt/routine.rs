//! What the catalog says about a function or a procedure, and giving a function a new body.

use pgrx::PgSqlErrorCode::*;
use serde::Deserialize;

use super::sys::catalog::set_unused_source;
use super::sys::sql::{change, literal, query};
use super::sys::transaction::is_superuser;
use crate::pg::sys::datum::Regprocedure;
use crate::pg::sys::report::Report;

const PLAIN_WAY: &str = "You can still replace it with plain SQL, and keep whatever else it does. \
    The manual's page \"Replacing your generator\" starts with those statements.";

/// Every name but `bare_name` is quoted for SQL.
#[derive(Clone, Deserialize, PartialEq)]
pub struct Routine {
    pub oid: u32,
    /// Changes with the function's row.
    version: String,
    pub bare_name: String,
    pub schema: String,
    /// It names every schema, even that of a parameter's type, so a hint may show it to a superuser.
    pub signature: String,
    /// The CREATE OR REPLACE statement, up to the expression after RETURN.
    pub head: String,
    pub language: String,
    /// `prosrc`: a body that was given as a string, or the symbol of a function in C.
    pub source: String,
    /// A body that starts with RETURN or BEGIN ATOMIC.
    pub sql_body: Option<String>,
    /// The value of its SET clause.
    pub search_path: Option<String>,
    pub sets_more_than_search_path: bool,
    pub is_security_definer: bool,
    /// The file of a function in C.
    pub library: Option<String>,
    pub comment: Option<String>,
    /// The OID of the extension that it belongs to.
    pub extension: Option<u32>,
    pub extension_name: Option<String>,
    pub owner: String,
    pub owner_oid: u32,
    pub is_superusers: bool,
    /// The caller has the owner's rights.
    pub is_callers: bool,
    pub is_volatile: bool,
    pub is_immutable: bool,
    /// The types of its result and its parameters.
    pub types: Vec<u32>,
    pub has_parameters: bool,
    /// A parameter's default is more than a string of a built-in type.
    pub has_computed_default: bool,
    pub returns_uuid: bool,
    pub returns_domain: bool,
}

impl Routine {
    pub fn read(oid: u32) -> Option<Self> {
        query(&format!(
            "SELECT f FROM (
                 SELECT p.oid::bigint, p.xmin::text AS version, proname AS bare_name, quote_ident(nspname) AS schema,
                     (pg_identify_object(p.tableoid, p.oid, 0)).identity AS signature,
                     format('CREATE OR REPLACE FUNCTION %I.%I(%s) RETURNS %s VOLATILE %sPARALLEL SAFE RETURN',
                         nspname, proname, pg_get_function_arguments(p.oid), pg_get_function_result(p.oid),
                         CASE WHEN proisstrict AND pronargs > 0 THEN 'STRICT ' END) AS head,
                     lanname AS language, prosrc AS source, pg_get_function_sqlbody(p.oid) AS sql_body, probin AS library,
                     (SELECT substring(setting FROM '=(.*)') FROM unnest(proconfig) setting
                      WHERE setting ^@ 'search_path=') AS search_path,
                     EXISTS (SELECT FROM unnest(proconfig) setting
                             WHERE NOT setting ^@ 'search_path=') AS sets_more_than_search_path,
                     prosecdef AS is_security_definer,
                     obj_description(p.oid, 'pg_proc') AS comment,
                     e.oid::bigint AS extension, extname AS extension_name,
                     proowner::regrole AS owner, proowner::bigint AS owner_oid,
                     (SELECT rolsuper FROM pg_roles WHERE oid = proowner) AS is_superusers,
                     pg_has_role(proowner, 'USAGE') AS is_callers, provolatile = 'v' AS is_volatile,
                     provolatile = 'i' AS is_immutable, (prorettype || proargtypes::oid[])::bigint[] AS types,
                     pronargs > 0 AS has_parameters,
                     (pg_get_expr(proargdefaults, 0) !~ '^(''[^'']*'')+::(text|character varying|bpchar)$') IS TRUE
                         AS has_computed_default,
                     prorettype = 'uuid'::regtype AS returns_uuid, typtype = 'd' AS returns_domain
                 FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_type t ON t.oid = prorettype
                 JOIN pg_language l ON l.oid = prolang
                 LEFT JOIN pg_depend ON (classid, objid, deptype) = (p.tableoid, p.oid, 'e')
                 LEFT JOIN pg_extension e ON e.oid = refobjid
                 WHERE p.oid = '{oid}'
             ) f"
        ))
    }

    pub fn find(signature: &str) -> Option<Self> {
        let oid: Option<u32> =
            query(&format!("to_regprocedure({})::oid::bigint", literal(signature)));
        oid.and_then(Self::read)
    }

    /// Refuses PostgreSQL's own functions, and those of any extension but the one that is `allowed`.
    pub fn of_a_user(argument: Option<Regprocedure>, allowed: Option<u32>) -> Self {
        let Some(function) = argument.and_then(|Regprocedure(oid)| Self::read(oid)) else {
            Report::new(ERRCODE_INVALID_PARAMETER_VALUE, "there is no such function to adopt")
                .raise()
        };
        if function.is_built_in() {
            let hint = "If it hides a function of yours, name that one's schema.";
            function.refusal("it is built into PostgreSQL").hint(hint).raise();
        }
        if function.extension.is_some() && function.extension != allowed {
            function.refusal("it belongs to an extension").raise();
        }
        function
    }

    pub fn is_built_in(&self) -> bool {
        self.oid < pgrx::pg_sys::FirstNormalObjectId
    }

    pub fn refusal(&self, cause: &str) -> Report {
        let message = format!("cannot adopt {}, because {cause}", self.signature);
        Report::new(ERRCODE_INVALID_PARAMETER_VALUE, message).hint(PLAIN_WAY)
    }

    /// Makes sure that the function is as it was read, and that its names lead to it.
    ///
    /// For a superuser it stays so until the transaction ends, because whoever changes the function,
    /// its types or their schemas must update a row that this locks. No one else may lock those rows.
    pub fn pin(&self) {
        let Self { oid, signature, .. } = self;
        if is_superuser() {
            query::<u32>(&format!(
                "SELECT count(*) FROM (
                     SELECT FROM pg_proc p JOIN pg_type t ON t.oid = prorettype OR t.oid = ANY (proargtypes)
                     JOIN pg_namespace n ON n.oid IN (pronamespace, typnamespace) WHERE p.oid = '{oid}' FOR SHARE
                 ) locked"
            ));
        }
        let is_same = Self::read(*oid).as_ref() == Some(self)
            && query(&format!("(to_regprocedure({}) = '{oid}'::oid) IS TRUE", literal(signature)));
        if !is_same {
            let message = format!("{signature} or its schema has been changed by another session");
            Report::new(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, message)
                .hint("This call has changed nothing. Run it again.")
                .raise();
        }
    }

    /// Runs a CREATE OR REPLACE statement that gives this function a RETURN body.
    ///
    /// A running statement keeps the old language's handler, which compiles `prosrc` again once the
    /// function has changed. The new body ignores that column, so the old source stays there.
    pub fn replace_body(&self, statement: &str) {
        change(statement);
        set_unused_source(self.oid, &self.source);
        self.check_grants();
    }

    /// A call of the new body is checked against the grants of the native functions too.
    fn check_grants(&self) {
        let grant: Option<String> = query(&format!(
            "SELECT 'GRANT EXECUTE ON FUNCTION ' || string_agg(DISTINCT (pg_identify_object(refclassid, refobjid, 0)).identity, ', ')
                 || ' TO ' || string_agg(DISTINCT coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), ', ')
             FROM pg_proc p JOIN pg_depend ON (classid, objid, refclassid) = (p.tableoid, p.oid, p.tableoid),
                 aclexplode(coalesce(proacl, acldefault('f', proowner)))
             WHERE p.oid = '{}'
                 AND NOT has_function_privilege(coalesce(pg_get_userbyid(nullif(grantee, 0)), 'public'), refobjid, 'EXECUTE')",
            self.oid
        ));
        if let Some(grant) = grant {
            let refusal = self.refusal("some who may call it may not call the native generator");
            let refusal = Report { code: ERRCODE_INSUFFICIENT_PRIVILEGE, ..refusal };
            refusal.hint(format!("First run: {grant};")).raise();
        }
    }
}
