//! Where a generator of bet UIDs gets its service. The samples show only one service, so the code
//! must show that it treats every other alike.

use std::collections::BTreeSet;

use super::review::Reviewed;
use super::routine::Routine;
use super::sys::body::{Step, defaults_that_call, parameter_defaults};
use super::sys::node::{Kind, Node};
use super::sys::sql::{literal, query};
use crate::id::{ServiceUid, Text};

/// PostgreSQL's casts among the kinds of text, and its functions that join texts.
const CASTS: [&str; 3] = ["text", "bpchar", "varchar"];
const JOINS: [&str; 6] = ["textcat", "textanycat", "anytextcat", "concat", "concat_ws", "format"];

/// Whether the function quotes this service, and no other.
pub fn quotes_only(code: &Reviewed, service: &str) -> bool {
    let nodes = trees(code).flat_map(Node::descendants);
    let constants = nodes.filter_map(constant);
    let quoted: BTreeSet<_> =
        constants.flat_map(|text| text.split('-')).filter(|word| is_service(word)).collect();
    quoted == BTreeSet::from([service])
}

/// Whether a DEFAULT gives the function a constant that native code would refuse, such as the prefix `user`.
pub fn gets_invalid_default(function: u32) -> bool {
    let callers = defaults_that_call(function);
    let own = parameter_defaults(function);
    let nodes = callers.iter().flat_map(Node::descendants);
    let calls = nodes.filter(|node| node.kind == Kind::Call(function));
    calls.flat_map(|call| &call.children).chain(&own).any(is_invalid_constant)
}

fn is_invalid_constant(node: &Node) -> bool {
    match (&node.kind, &node.children[..]) {
        (Kind::Constant(text), _) => !text.as_deref().is_some_and(is_service),
        (Kind::Cast, [value]) => is_invalid_constant(value),
        _ => false,
    }
}

/// Whether the function does nothing with its argument but join it to other text.
pub fn only_joins_argument(code: &Reviewed) -> bool {
    let Some(argument) = code.body.argument else { return true };
    // The variables that may hold the argument.
    let mut carriers = BTreeSet::from([argument]);
    // A loop can carry the argument back to an earlier step, so we go round until nothing is new.
    loop {
        let known = carriers.len();
        for step in &code.body.steps {
            let (tree, targets) = match step {
                Step::Query { tree, targets } => (tree, &targets[..]),
                Step::While(condition) => (condition, &[][..]),
                Step::RaiseIf(_) | Step::Other(_) => continue,
            };
            let mut parts = tree.children.iter().flat_map(Node::descendants);
            let alters = parts.any(|part| reads_any(part, &carriers) && !passes_on(code, part));
            if alters || targets.contains(&argument) {
                return false;
            }
            if reads_any(tree, &carriers) {
                carriers.extend(targets);
            }
        }
        if carriers.len() == known {
            return true;
        }
    }
}

fn reads_any(tree: &Node, variables: &BTreeSet<i32>) -> bool {
    let is_one = |node: &Node| matches!(node.kind, Kind::Variable(id) if variables.contains(&id));
    tree.descendants().into_iter().any(is_one)
}

/// Whether each error that the function raises is for an invalid service, which native code refuses too.
pub fn raises_only_for_invalid(code: &Reviewed) -> bool {
    code.body.steps.iter().all(|step| match step {
        Step::RaiseIf(query) => {
            selected(query).is_some_and(|condition| fails_only_invalid(code, condition))
        }
        _ => true,
    })
}

/// PL/pgSQL makes a SELECT of each condition. This is its one expression, if it has no other clause.
fn selected(query: &Node) -> Option<&Node> {
    match &query.children[..] {
        [target, from] if target.kind == Kind::Target && from.children.is_empty() => {
            target.children.first()
        }
        _ => None,
    }
}

/// Whether the condition is one that we know to be false for every valid service.
fn fails_only_invalid(code: &Reviewed, condition: &Node) -> bool {
    let operands = &condition.children[..];
    match (&condition.kind, known_name(code, condition), operands) {
        (Kind::Or, ..) => operands.iter().all(|operand| fails_only_invalid(code, operand)),
        (Kind::IsNull, _, [value]) => is_argument(code, value),
        (Kind::Not, _, [test]) => match (known_name(code, test), &test.children[..]) {
            ("is_service_uid", [value]) => is_argument(code, value),
            ("textregexeq" | "bpcharregexeq", [value, pattern]) => {
                is_argument(code, value) && matches_every_service(pattern)
            }
            _ => false,
        },
        (_, "textregexne" | "bpcharregexne", [value, pattern]) => {
            is_argument(code, value) && matches_every_service(pattern)
        }
        (_, "int4ne", [length, expected]) => {
            ["length", "char_length", "octet_length"].contains(&known_name(code, length))
                && length.children.iter().all(|value| is_argument(code, value))
                && constant(expected) == Some("16")
        }
        _ => false,
    }
}

/// It knows only patterns of the form `^[...]{16}$`, which treat each place alike.
fn matches_every_service(pattern: &Node) -> bool {
    let Some(pattern) = constant(pattern) else { return false };
    let class = pattern.strip_prefix("^[").and_then(|rest| rest.strip_suffix("]{16}$"));
    let is_plain = class.is_some_and(|class| {
        class.chars().all(|character| character.is_ascii_alphanumeric() || character == '-')
    });
    let candidates = ('0'..='z').map(|digit| digit.to_string().repeat(16));
    let mut services = candidates.filter(|candidate| is_service(candidate));
    is_plain && services.all(|service| query(&format!("'{service}' ~ {}", literal(pattern))))
}

fn is_argument(code: &Reviewed, node: &Node) -> bool {
    match (&node.kind, &node.children[..]) {
        (Kind::Variable(id), _) => Some(*id) == code.body.argument,
        (_, [value]) => {
            let is_text = node.data_type == Some(pgrx::pg_sys::TEXTOID.to_u32());
            is_text
                && (node.kind == Kind::Cast || known_name(code, node) == "text")
                && is_argument(code, value)
        }
        _ => false,
    }
}

/// Whether the node leaves a service in its operands as it is.
fn passes_on(code: &Reviewed, node: &Node) -> bool {
    let name = known_name(code, node);
    matches!(node.kind, Kind::Variable(_) | Kind::Target | Kind::Cast)
        || CASTS.contains(&name)
        || JOINS.contains(&name)
        || ["gen_bet_uid", "make_bet_uid"].contains(&name)
}

/// The name of the function that the node calls. It is empty if a user could have chosen that name.
fn known_name<'a>(code: &'a Reviewed, node: &Node) -> &'a str {
    let Kind::Call(oid) = node.kind else { return "" };
    let is_known = |callee: &&Routine| callee.is_built_in() || callee.language == "c";
    code.callees.get(&oid).filter(is_known).map_or("", |callee| &callee.bare_name)
}

fn trees(code: &Reviewed) -> impl Iterator<Item = &Node> {
    code.body.steps.iter().filter_map(|step| match step {
        Step::Query { tree, .. } => Some(tree),
        _ => None,
    })
}

fn constant(node: &Node) -> Option<&str> {
    match &node.kind {
        Kind::Constant(text) => text.as_deref(),
        _ => None,
    }
}

fn is_service(text: &str) -> bool {
    ServiceUid::exact(Text::new(text.as_bytes())).is_some()
}
