//! Safe code cannot choose how long a pointer into the planner's memory lasts.

use crate::support::*;

/// The safe functions of a source file that return something of the planner's lifetime, and take nothing
/// that has it. A caller could ask them for `'static`.
fn unbound_constructors(source: &str) -> Vec<String> {
    let mut found = Vec::new();
    for block in source.split("\nimpl") {
        let has_lifetime = block.starts_with("<'p>");
        let is_bound = |text: &str| text.contains("'p") || has_lifetime && text.contains("Self");
        for function in block.split("pub fn ").skip(1) {
            let signature = function.split(" {").next().unwrap();
            let Some((parameters, result)) = signature.rsplit_once(") -> ") else { continue };
            let parameters = parameters.split_once('(').unwrap().1;
            if is_bound(result) && !is_bound(parameters) && !parameters.contains("self") {
                found.push(signature.to_owned());
            }
        }
    }
    found
}

#[test]
fn every_safe_constructor_takes_its_lifetime_from_an_argument() {
    let hole = "\nimpl<'p> Expr<'p> { pub fn boolean(value: bool) -> Self { todo!() } }";
    assert_eq!(unbound_constructors(hole), ["boolean(value: bool) -> Self"]);
    for file in std::fs::read_dir("src/pg/planner/sys").unwrap() {
        let path = file.unwrap().path().display().to_string();
        assert_eq!(unbound_constructors(&read(&path)), [""; 0], "{path}");
    }
}
