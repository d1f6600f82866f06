//! The SQL expression that makes native IDs of a [`Shape`]. Nothing here touches the server.

use super::shape::{Loss, Shape, Spelling};
use crate::id::{ServiceUid, Text};

/// A string constant, whatever `standard_conforming_strings` says.
pub fn literal(text: &str) -> String {
    let escape = if text.contains('\\') { "E" } else { "" };
    format!("{escape}'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

/// What a survey passes for the text parameter of this number. It is a service UID, and has only letters,
/// as some generators ask of a prefix.
pub fn probe(number: usize) -> String {
    let letters = ["a", "b", "c", "d", "e", "f", "g", "h", "j", "k"];
    format!("zyxwvtsrqpnmzz{}{}", letters[number / 10 % 10], letters[number % 10])
}

/// The service, if the IDs are bet UIDs.
pub fn service(shape: &Shape) -> Option<&str> {
    let service = shape.prefix.strip_suffix('-')?;
    ServiceUid::exact(Text::new(service.as_bytes()))?;
    (shape.spelling == Spelling::Base32 && !shape.uppercase).then_some(service)
}

/// What the function takes and returns, and where our functions are.
pub struct Frame<'a> {
    pub schema: &'a str,
    pub parameters: usize,
    /// The number of the parameter whose time the IDs hold.
    pub time_parameter: Option<usize>,
    pub returns_bytea: bool,
}

pub struct Body {
    pub sql: String,
    /// The signatures of our functions that it calls.
    pub calls: Vec<String>,
}

impl Body {
    /// It keeps the prefix, the spelling, the case and the UUID version, and any order across connections.
    pub fn new(shape: &Shape, frame: &Frame) -> Self {
        let mut calls = Vec::new();
        let mut call = |name: &str, types: &str, arguments: &str| {
            calls.push(format!("{}.{name}({types})", frame.schema));
            format!("{}.{name}({arguments})", frame.schema)
        };
        let (types, time) = frame.time_parameter.map_or(("", String::new()), |number| {
            ("timestamptz", format!("${number}::timestamptz"))
        });
        // Without a `uuid` of its own, the body can take one of our generators of text.
        let uuid = match (shape.version, shape.loss) {
            (Some(7), _) | (None, Some(Loss::ClockOrder)) => {
                Some(call("gen_ulid_v7", types, &time))
            }
            (Some(version), _) => Some(format!(
                "overlay({}::text PLACING '{version}' FROM 15)::uuid",
                call("gen_ulid_v7", types, &time)
            )),
            _ if !time.is_empty() => Some(call("gen_ulid", types, &time)),
            (None, Some(Loss::Counting)) => Some(call("gen_monotonic_ulid", "", "")),
            _ => None,
        };

        if let Some(service) = service(shape) {
            let service = format!("{}::text", pieces(service, frame.parameters).concat());
            let sql = match uuid {
                Some(uuid) => call("make_bet_uid", "text, uuid", &format!("{service}, {uuid}")),
                None => call("gen_bet_uid", "text", &service),
            };
            return Self { sql, calls };
        }
        let id = match (shape.spelling, uuid) {
            (Spelling::Base32, None) if shape.uppercase => call("gen_ulid_text", "", ""),
            (Spelling::Base32, None) if shape.prefix.is_empty() && shape.loss.is_none() => {
                call("_bet_uid_gen_lowercase", "", "")
            }
            (Spelling::Base32, None) => format!("lower({})", call("gen_ulid_text", "", "")),
            (Spelling::Base32, Some(uuid)) if shape.uppercase => {
                call("ulid_to_text", "uuid", &uuid)
            }
            (Spelling::Base32, Some(uuid)) => {
                format!("lower({})", call("ulid_to_text", "uuid", &uuid))
            }
            (spelling, uuid) => {
                let uuid = uuid.unwrap_or_else(|| call("gen_ulid", "", ""));
                if frame.returns_bytea {
                    let prefix = shape.prefix.strip_prefix("\\x").filter(|hex| !hex.is_empty());
                    let prefix =
                        prefix.map(|hex| format!("decode('{hex}', 'hex') || ")).unwrap_or_default();
                    return Self { sql: format!("{prefix}uuid_send({uuid})"), calls };
                }
                let text = match spelling {
                    Spelling::Hex => format!("replace({uuid}::text, '-', '')"),
                    _ if shape.uppercase || !shape.prefix.is_empty() => format!("{uuid}::text"),
                    _ => uuid,
                };
                if shape.uppercase { format!("upper({text})") } else { text }
            }
        };
        let mut pieces = pieces(&shape.prefix, frame.parameters);
        pieces.push(id);
        Self { sql: pieces.join(" || "), calls }
    }
}

/// The expressions that give this text when joined, with a parameter in the place of each probe.
fn pieces(text: &str, parameters: usize) -> Vec<String> {
    for number in 1..=parameters {
        for (probe, sql) in [
            (probe(number), format!("${number}")),
            (probe(number).to_uppercase(), format!("upper(${number})")),
        ] {
            if let Some((before, after)) = text.split_once(&probe) {
                return [pieces(before, parameters), vec![sql], pieces(after, parameters)].concat();
            }
        }
    }
    if text.is_empty() { Vec::new() } else { vec![literal(text)] }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn body(prefix: &str, version: Option<u8>) -> Body {
        let shape = Shape {
            prefix: prefix.into(),
            spelling: Spelling::Base32,
            uppercase: false,
            version,
            loss: None,
        };
        Body::new(
            &shape,
            &Frame { schema: "s", parameters: 2, time_parameter: None, returns_bytea: false },
        )
    }

    #[test]
    fn a_prefix_is_quoted_around_its_parameters() {
        let prefix = format!("it's{}\\{}_", probe(2), probe(1).to_uppercase());
        assert_eq!(
            body(&prefix, None).sql,
            r"'it''s' || $2 || E'\\' || upper($1) || '_' || lower(s.gen_ulid_text())"
        );
    }

    #[test]
    fn a_bet_uid_keeps_its_service_and_its_version() {
        assert_eq!(body(&(probe(1) + "-"), None).sql, "s.gen_bet_uid($1::text)");
        let versioned = body("wp9dvdgp4wfqmxq4-", Some(7));
        assert_eq!(versioned.sql, "s.make_bet_uid('wp9dvdgp4wfqmxq4'::text, s.gen_ulid_v7())");
        assert_eq!(versioned.calls, ["s.gen_ulid_v7()", "s.make_bet_uid(text, uuid)"]);
    }
}
