//! What the catalog says about a function.

use pgrx::PgSqlErrorCode::*;
use serde::Deserialize;

use super::sys::sql::{literal, query};
use super::sys::transaction::is_superuser;
use crate::pg::datum::Regprocedure;
use crate::pg::report::Report;

/// PostgreSQL's own objects have lower OIDs.
pub const FIRST_USER_OID: u32 = pgrx::pg_sys::FirstNormalObjectId;

/// Every name but `bare_name` is quoted for SQL.
#[derive(Deserialize, PartialEq)]
pub struct Function {
    pub oid: u32,
    /// Changes with the function's row.
    version: String,
    pub bare_name: String,
    pub schema: String,
    /// It names every schema, even that of a parameter's type, so a hint may show it to a superuser.
    pub signature: String,
    /// The CREATE OR REPLACE statement, up to the expression after RETURN.
    pub head: String,
    pub source: String,
    /// The file of a function in C.
    pub library: Option<String>,
    pub comment: Option<String>,
    /// The OID of the extension that it belongs to.
    pub extension: Option<u32>,
    pub owner: String,
    pub owner_oid: u32,
    pub is_superusers: bool,
    /// The caller has the owner's rights.
    pub is_callers: bool,
    pub is_volatile: bool,
    pub has_parameters: bool,
    /// A parameter's default is more than a string of a built-in type.
    pub has_computed_default: bool,
    pub returns_uuid: bool,
    pub returns_domain: bool,
}

impl Function {
    pub fn read(oid: u32) -> Option<Self> {
        query(&format!(
            "SELECT f FROM (
                 SELECT p.oid::bigint, p.xmin::text AS version, proname AS bare_name, quote_ident(nspname) AS schema,
                     (pg_identify_object(p.tableoid, p.oid, 0)).identity AS signature,
                     format('CREATE OR REPLACE FUNCTION %I.%I(%s) RETURNS %s VOLATILE %sPARALLEL SAFE RETURN',
                         nspname, proname, pg_get_function_arguments(p.oid), pg_get_function_result(p.oid),
                         CASE WHEN proisstrict AND pronargs > 0 THEN 'STRICT ' END) AS head,
                     coalesce(pg_get_function_sqlbody(p.oid), prosrc) AS source, probin AS library,
                     obj_description(p.oid, 'pg_proc') AS comment,
                     (SELECT refobjid::bigint FROM pg_depend
                      WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e')) AS extension,
                     proowner::regrole AS owner, proowner::bigint AS owner_oid,
                     (SELECT rolsuper FROM pg_roles WHERE oid = proowner) AS is_superusers,
                     pg_has_role(proowner, 'USAGE') AS is_callers, provolatile = 'v' AS is_volatile,
                     pronargs > 0 AS has_parameters,
                     (pg_get_expr(proargdefaults, 0) !~ '^(''[^'']*'')+::(text|character varying|bpchar)$') IS TRUE
                         AS has_computed_default,
                     prorettype = 'uuid'::regtype AS returns_uuid, typtype = 'd' AS returns_domain
                 FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_type t ON t.oid = prorettype
                 WHERE p.oid = '{oid}'
             ) f"
        ))
    }

    /// Refuses PostgreSQL's own functions, and those of any extension but the one that is `allowed`.
    pub fn of_a_user(argument: Option<Regprocedure>, allowed: Option<u32>) -> Self {
        let Some(function) = argument.and_then(|it| Self::read(it.0)) else {
            Report::new(ERRCODE_INVALID_PARAMETER_VALUE, "there is no such function to adopt")
                .raise()
        };
        if function.oid < FIRST_USER_OID {
            let hint = "If it hides a function of yours, name that one's schema.";
            function.refusal("it is built into PostgreSQL").hint(hint).raise();
        }
        if function.extension.is_some() && function.extension != allowed {
            function.refusal("it belongs to an extension").raise();
        }
        function
    }

    pub fn refusal(&self, cause: &str) -> Report {
        let message = format!("cannot adopt {}, because {cause}", self.signature);
        Report::new(ERRCODE_INVALID_PARAMETER_VALUE, message)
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
}
