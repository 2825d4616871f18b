//! Keeps the tables of `docs/tools.md` equal to the table of verbs.

use std::fmt::Write;

use super::VERBS;

const END: &str = "<!-- End of the generated part. -->\n";

fn path(file: &str) -> String {
    format!("{}/{file}", env!("CARGO_MANIFEST_DIR"))
}

/// Asserts that `file` is as `wanted`, which `UPDATE_DOCS` makes it.
pub fn check_file(file: &str, wanted: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path(file), wanted).unwrap();
    }
    let found = std::fs::read_to_string(path(file)).unwrap().replace("\r\n", "\n");
    assert_eq!(found, wanted, "run UPDATE_DOCS=1 cargo test reference");
}

/// The same for the part of a page that is made from `source`.
pub fn check_part(file: &str, source: &str, part: &str) {
    let start = format!("<!-- Generated from {source}: UPDATE_DOCS=1 cargo test reference -->\n");
    let page = std::fs::read_to_string(path(file)).unwrap().replace("\r\n", "\n");
    let (before, after) = (page.split_once(&start).unwrap().0, page.split_once(END).unwrap().1);
    check_file(file, &format!("{before}{start}{part}\n{END}{after}"));
}

#[test]
fn the_reference_page_is_up_to_date() {
    let mut part = String::new();
    for verb in VERBS {
        let looks = if verb.read_only { " It types nothing." } else { "" };
        write!(part, "\n### `{}`\n\n{}{looks}\n", verb.name, verb.help).unwrap();
        if !verb.params.is_empty() {
            part.push_str("\n| argument | type | meaning |\n|---|---|---|\n");
        }
        for param in verb.params {
            let required = if param.required { ", required" } else { "" };
            writeln!(part, "| `{}` | {}{required} | {} |", param.name, param.kind.json_type(), param.help).unwrap();
        }
    }
    check_part("docs/tools.md", "src/verbs/table.rs", &part);
}
