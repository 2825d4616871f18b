//! Keeps the tables of `docs/tools.md` equal to the table of verbs.

use std::fmt::Write;

use super::VERBS;

const START: &str = "<!-- Generated from src/verbs/table.rs: UPDATE_DOCS=1 cargo test reference -->\n";
const END: &str = "<!-- End of the generated part. -->\n";

#[test]
fn the_reference_page_is_up_to_date() {
    let mut part = String::new();
    for verb in VERBS {
        let looks = if verb.read_only { " It only looks." } else { "" };
        write!(part, "\n### `{}`\n\n{}{looks}\n", verb.name, verb.help).unwrap();
        if !verb.params.is_empty() {
            part.push_str("\n| argument | type | meaning |\n|---|---|---|\n");
        }
        for param in verb.params {
            let required = if param.required { ", required" } else { "" };
            writeln!(part, "| `{}` | {}{required} | {} |", param.name, param.kind.json_type(), param.help).unwrap();
        }
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/tools.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (before, after) = (page.split_once(START).unwrap().0, page.split_once(END).unwrap().1);
    let wanted = format!("{before}{START}{part}\n{END}{after}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &wanted).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), wanted);
}
