//! Whether a function's code does nothing but compute a value from the clock, chance and its argument.
//!
//! This reads every statement of the function and of all that it calls, whether or not a call would
//! reach it, and accepts only what is listed here. Only a loop may have a condition, because samples could
//! not show what the other branch of a choice returns.

use std::collections::BTreeMap;

use pgrx::pg_sys::{self, Oid};

use super::routine::Routine;
use super::sandbox::{Objection, Sandbox};
use super::sys::body::{Body, Step};
use super::sys::node::{Kind, Node};
use super::sys::sql::query;

/// Reading, printing and casting these runs no code of a user. So it is with arrays of them.
const TYPES: [Oid; 18] = [
    pg_sys::INT2OID,
    pg_sys::INT4OID,
    pg_sys::INT8OID,
    pg_sys::NUMERICOID,
    pg_sys::FLOAT4OID,
    pg_sys::FLOAT8OID,
    pg_sys::TEXTOID,
    pg_sys::VARCHAROID,
    pg_sys::BPCHAROID,
    pg_sys::UNKNOWNOID,
    pg_sys::BYTEAOID,
    pg_sys::UUIDOID,
    pg_sys::BITOID,
    pg_sys::VARBITOID,
    pg_sys::TIMESTAMPTZOID,
    pg_sys::TIMESTAMPOID,
    pg_sys::DATEOID,
    pg_sys::INTERVALOID,
];

/// PostgreSQL's functions that are harmless, beside the IMMUTABLE ones.
const CLOCK_AND_CHANCE: [&str; 8] = [
    "now",
    "clock_timestamp",
    "statement_timestamp",
    "transaction_timestamp",
    "random",
    "gen_random_uuid",
    "uuidv4",
    "uuidv7",
];
/// These are STABLE only because a setting says how a time or a text is written.
const CONVERSIONS: [&str; 15] = [
    "extract",
    "date_part",
    "date_trunc",
    "timestamp",
    "timestamptz",
    "to_char",
    "concat",
    "concat_ws",
    "format",
    "textanycat",
    "anytextcat",
    "array_to_string",
    "textsend",
    "convert_to",
    "convert_from",
];
/// The harmless C functions of other extensions, by extension and symbol.
const CONTRIB: [(&str, &str); 4] = [
    ("pgcrypto", "pg_random_bytes"),
    ("pgcrypto", "pg_random_uuid"),
    ("pgcrypto", "pg_digest"),
    ("uuid-ossp", "uuid_generate_v4"),
];

/// A generator that has passed the review, but for its [`Step::RaiseIf`], which `service` looks at.
pub struct Reviewed {
    pub body: Body,
    /// Every function that it may call, by OID.
    pub callees: BTreeMap<u32, Routine>,
}

pub fn review(generator: &Routine, sandbox: &Sandbox) -> Result<Reviewed, Objection> {
    let mut review = Review {
        generator,
        types: known_types(generator),
        callees: BTreeMap::new(),
        helpers: Vec::new(),
    };
    let body = review.read(generator, sandbox)?;
    let mut reviewed = 0;
    while let Some((oid, sandbox)) = review.helpers.get(reviewed).cloned() {
        let helper = review.callees[&oid].clone();
        review.read(&helper, &sandbox)?;
        reviewed += 1;
    }
    Ok(Reviewed { body, callees: review.callees })
}

/// The generator's own types may be domains. Their constraints stay in force after adoption.
fn known_types(generator: &Routine) -> Vec<u32> {
    let scalars = TYPES.map(Oid::to_u32);
    let arrays: Vec<u32> = query(&format!(
        "ARRAY(SELECT typarray::bigint FROM pg_type WHERE oid::bigint = ANY (ARRAY{scalars:?}))"
    ));
    [&scalars[..], &arrays, &generator.types].concat()
}

struct Review<'a> {
    generator: &'a Routine,
    types: Vec<u32>,
    callees: BTreeMap<u32, Routine>,
    /// The users' functions that are called. One that is called on two search paths is here twice.
    helpers: Vec<(u32, Sandbox)>,
}

impl Review<'_> {
    fn read(&mut self, function: &Routine, sandbox: &Sandbox) -> Result<Body, Objection> {
        let is_helper = function.oid != self.generator.oid;
        let objection = |what: &str| {
            Objection::Unknown(match is_helper {
                true => format!("it calls {}, which {what}", function.signature),
                false => format!("it {what}"),
            })
        };
        if !["sql", "plpgsql"].contains(&&function.language[..]) {
            return Err(objection("is not written in SQL or PL/pgSQL"));
        }
        if function.sets_more_than_search_path {
            return Err(objection("has a SET clause for more than search_path"));
        }
        if is_helper && function.is_security_definer {
            return Err(objection("is SECURITY DEFINER"));
        }

        let body = sandbox.run(|| Body::read(function.oid))?;
        for step in &body.steps {
            let verdict = match step {
                Step::Query { tree, .. } => self.check_tree(tree, false, sandbox),
                Step::While(condition) => self.check_tree(condition, true, sandbox),
                Step::RaiseIf(_) if is_helper => Err("has the statement IF".to_owned()),
                Step::RaiseIf(condition) => self.check_tree(condition, true, sandbox),
                Step::Other(what) => Err(format!("has {what}")),
            };
            verdict.map_err(|what| objection(&what))?;
        }
        for &data_type in &body.variable_types {
            self.check_type(data_type).map_err(|what| objection(&what))?;
        }
        Ok(body)
    }

    /// The error says what the code does, in words that follow "it".
    fn check_tree(
        &mut self,
        tree: &Node,
        is_condition: bool,
        sandbox: &Sandbox,
    ) -> Result<(), String> {
        let nodes = tree.descendants();
        for node in &nodes {
            match &node.kind {
                Kind::Other(what) => return Err(format!("has {what}")),
                Kind::Call(function) => self.check_call(*function, sandbox)?,
                _ => {}
            }
        }
        // A constant of any built-in type is harmless, such as the boolean that a cast to char(26) takes.
        let computed = nodes.iter().filter(|node| !matches!(node.kind, Kind::Constant(Some(_))));
        for data_type in computed.filter_map(|node| node.data_type) {
            if data_type != pg_sys::BOOLOID.to_u32() {
                self.check_type(data_type)?;
            } else if !is_condition {
                return Err("has a condition".to_owned());
            }
        }
        Ok(())
    }

    fn check_type(&self, data_type: u32) -> Result<(), String> {
        if self.types.contains(&data_type) {
            return Ok(());
        }
        let name: String = query(&format!("format_type('{data_type}', NULL)"));
        Err(format!("uses the type {name}"))
    }

    fn check_call(&mut self, oid: u32, sandbox: &Sandbox) -> Result<(), String> {
        let callee = self
            .callees
            .entry(oid)
            .or_insert_with(|| Routine::read(oid).expect("the callee exists"));
        if callee.is_built_in() || callee.language == "c" {
            return if is_harmless(callee) {
                Ok(())
            } else {
                Err(format!("calls {}", callee.signature))
            };
        }
        if oid == self.generator.oid {
            return Err(format!("calls {} again", callee.signature));
        }
        let helper = (oid, sandbox.entering(callee));
        if !self.helpers.contains(&helper) {
            self.helpers.push(helper);
        }
        Ok(())
    }
}

/// For a function that is built in or written in C, which only a superuser can have declared.
fn is_harmless(callee: &Routine) -> bool {
    let name = &callee.bare_name[..];
    match callee.extension_name.as_deref() {
        _ if callee.is_built_in() => {
            callee.is_immutable || CLOCK_AND_CHANCE.contains(&name) || CONVERSIONS.contains(&name)
        }
        Some("bet_uid") => true,
        Some(extension) => CONTRIB.contains(&(extension, &callee.source)),
        None => false,
    }
}
