//! Holds the source to the rules in `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// The modules, from the lowest level up.
const LEVELS: &[&[&str]] = &[
    &["model"],
    &["term", "shell", "sys", "config"],
    &["gate", "store", "tmux"],
    &["wire"],
    &["link", "client"],
    &["host", "verbs"],
    &["mcp", "relay", "console", "web"],
    &["cli", "library"],
];

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// Each module's name, and each of its files with its code.
fn sources() -> Vec<(String, PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let comment = Regex::new("(?m)^ *//.*$").unwrap();
    let source = |path: PathBuf| {
        let module = path.strip_prefix(&root).ok()?.parent()?.iter().next()?.to_str()?.to_owned();
        let code = comment.replace_all(&fs::read_to_string(&path).unwrap(), "").into_owned();
        Some((module, path, code))
    };
    files(&root).into_iter().filter_map(source).collect()
}

fn level(module: &str) -> usize {
    LEVELS.iter().position(|level| level.contains(&module)).unwrap_or_else(|| panic!("{module} has no level"))
}

#[test]
fn a_module_imports_only_from_lower_levels() {
    let (import, word) = (Regex::new(r"\bcrate::(\w+|\{[^}]*\})").unwrap(), Regex::new(r"\w+").unwrap());
    let mut imports = 0;
    for (module, path, code) in sources() {
        for found in import.captures_iter(&code) {
            for other in word.find_iter(&found[1]).map(|other| other.as_str()).filter(|&other| other != module) {
                assert!(level(other) < level(&module), "{} imports {other}", path.display());
                imports += 1;
            }
        }
    }
    assert!(imports > 0);
}

#[test]
fn each_dependency_and_the_platform_are_known_only_where_they_belong() {
    let impure = [
        "sys", "config", "wire", "store", "tmux", "link", "client", "host", "verbs", "mcp", "relay", "console", "cli",
        "library", "web",
    ];
    for (pattern, allowed) in [
        (r"\balacritty_terminal\b", &["term"][..]),
        (r"\brmcp\b", &["mcp"]),
        (r"\baxum\b", &["web"]),
        (r"\bclap\b", &["cli"]),
        (r"\bserialport\b", &["sys", "link"]),
        (r"\bencoding_rs\b", &["model"]),
        (r"\btoml::", &["config"]),
        (r"\b(libc|rustix|signal_hook|std::os)::|\bunsafe\b|cfg\((unix|windows|target)", &["sys"]),
        (r"\b(tokio|jiff|std::(fs|io|env|process|thread|net))\b|\b(Instant|SystemTime)\b", &impure),
    ] {
        let pattern = Regex::new(pattern).unwrap();
        let users: Vec<_> = sources().into_iter().filter(|(_, _, code)| pattern.is_match(code)).collect();
        assert!(!users.is_empty(), "{pattern}");
        for (module, path, _) in users {
            assert!(allowed.contains(&module.as_str()), "{} has {pattern}", path.display());
        }
    }
}
