//! Where a user's code is parsed and run: read-only, and with no right that anyone's code could borrow.
//!
//! Others may control what the function's names mean on the caller's search path. So a superuser
//! runs it as its owner only on a path of `pg_catalog`, where it reaches what its owner chose to name, as
//! PostgreSQL's maintenance does. If that fails, or the owner is a superuser, a role with no rights runs it.
//! Any other caller has the owner's rights, and risks no more than by calling the function.

use pgrx::PgSqlErrorCode::{ERRCODE_UNDEFINED_FUNCTION, ERRCODE_UNDEFINED_OBJECT};

use super::routine::Routine;
use super::sys::sql::{CATALOG_PATH, callers_path, change, literal, query, with_settings};
use super::sys::transaction::{as_role, is_superuser, rolled_back};

#[derive(Clone, PartialEq)]
pub struct Sandbox {
    role: u32,
    /// The role, in words.
    who: &'static str,
    search_path: String,
}

/// Why a function cannot be adopted, in words that follow "because".
pub enum Objection {
    /// Its code does what we do not know to be harmless.
    Unknown(String),
    /// It raised an error, which it might not in another sandbox.
    Failed(String),
}

impl Sandbox {
    /// Gives `work` each sandbox that suits the function, until it does not fail in one.
    pub fn try_each<T>(
        function: &Routine,
        work: impl Fn(&Self) -> Result<T, Objection>,
    ) -> Result<T, Objection> {
        if !function.is_superusers {
            let search_path = if is_superuser() { CATALOG_PATH.to_owned() } else { callers_path() };
            let as_owner = Self { role: function.owner_oid, who: "its owner", search_path };
            match work(&as_owner.entering(function)) {
                Err(Objection::Failed(_)) if is_superuser() => {}
                result => return result,
            }
        }
        // The role is rolled back, so no other session ever sees it.
        let result = rolled_back(|| {
            let name: String = query("quote_ident('bet_uid_' || gen_random_uuid())");
            change(&format!("CREATE ROLE {name}"));
            let as_nobody = Self {
                role: query(&format!("'{name}'::regrole::oid::bigint")),
                who: "a role with only the rights of PUBLIC",
                search_path: callers_path(),
            };
            work(&as_nobody.entering(function))
        });
        result.unwrap_or_else(|error| error.raise())
    }

    /// This sandbox, with the search path that holds within the function.
    pub fn entering(&self, function: &Routine) -> Self {
        let search_path = function.search_path.as_ref().unwrap_or(&self.search_path).clone();
        Self { search_path, ..*self }
    }

    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Result<T, Objection> {
        let settings = [(c"search_path", &self.search_path[..])];
        as_role(self.role, || with_settings(&settings, work)).map_err(|error| {
            let lacks_name =
                [ERRCODE_UNDEFINED_FUNCTION, ERRCODE_UNDEFINED_OBJECT].contains(&error.code);
            let cause = match lacks_name.then(|| self.closed_schemas()).flatten() {
                Some(schemas) => {
                    format!("permission denied for schema {schemas}, on its search path")
                }
                None => error.message,
            };
            Objection::Failed(format!("it fails for {}: {cause}", self.who))
        })
    }

    /// The schemas of the search path on which the role has no USAGE. PostgreSQL skips them silently.
    fn closed_schemas(&self) -> Option<String> {
        query(&format!(
            "SELECT string_agg(quote_ident(name), ', ')
             FROM unnest((SELECT current_schemas(false) FROM set_config('search_path', {}, true))) name
             WHERE NOT has_schema_privilege('{}'::oid, name::text, 'USAGE') AND NOT name ^@ 'pg_temp'",
            literal(&self.search_path),
            self.role
        ))
    }
}
