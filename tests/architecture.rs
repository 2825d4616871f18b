//! Holds the source to the rules in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// The modules, from the lowest level up.
const LEVELS: &[&[&str]] = &[
    &["model"],
    &["profile"],
    &["term", "shell", "judge", "sys", "config"],
    &["gate", "store", "tmux"],
    &["wire"],
    &["link", "client"],
    &["session", "verbs"],
    &["host"],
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
        "sys", "config", "wire", "store", "tmux", "link", "client", "session", "host", "verbs", "mcp", "relay",
        "console", "cli", "library", "web",
    ];
    for (pattern, allowed) in [
        (r"\balacritty_terminal\b", &["term"][..]),
        (r"\b(ab_glyph|dejavu|png)::", &["term"]),
        (r"\brmcp\b", &["mcp"]),
        (r"\baxum\b", &["web", "mcp"]),
        (r"\bclap\b", &["cli"]),
        (r"\bserialport\b", &["sys", "link"]),
        (r"\bencoding_rs\b", &["model"]),
        (r"\btoml::", &["config", "profile"]),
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

#[test]
fn the_core_touches_no_lock_no_os_and_no_real_clock() {
    let impure = Regex::new(concat!(
        r"\b(Mutex|RwLock|Condvar|Atomic\w+|parking_lot|SystemTime|jiff|sys|spawn_blocking)\b",
        r"|\bstd::(fs|io|env|process|thread|net|time::(Instant|\{[^}]*Instant))|\btokio::(spawn|net|fs|io|process)\b",
    ))
    .unwrap();
    // Without `biased`, it picks a branch at random, and a seed would not always give the same session.
    let select = Regex::new(r"select! \{\s*(\w*)").unwrap();
    let core: Vec<_> = sources().into_iter().filter(|(module, ..)| module == "session").collect();
    assert!(!core.is_empty());
    for (_, path, code) in core {
        assert_eq!(impure.find(&code).map(|found| found.as_str()), None, "{}", path.display());
        assert!(select.captures_iter(&code).all(|found| &found[1] == "biased"), "{}", path.display());
    }
}

/// The paths in a `use` tree.
fn use_paths(tree: &str) -> Vec<String> {
    let Some((lead, group)) = tree.split_once('{') else {
        return tree.split_whitespace().take(1).map(String::from).collect();
    };
    let mut depth = 0;
    let is_end = |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        (c == ',' && depth == 0) || depth < 0
    };
    group.split(is_end).flat_map(use_paths).map(|path| format!("{}{path}", lead.trim())).collect()
}

/// The code of each file but for its tests, by its module's path.
struct Modules(BTreeMap<String, String>);

impl Modules {
    fn load() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let module = |(_, path, code): (String, PathBuf, String)| {
            let path = path.strip_prefix(&root).unwrap().with_extension("");
            let names: Vec<_> = path.iter().filter_map(|name| name.to_str()).filter(|&name| name != "mod").collect();
            (names.join("::"), code.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned())
        };
        let is_test = |path: &str| path.ends_with("::tests") || path.contains("::simulator");
        Self(sources().into_iter().map(module).filter(|(path, _)| !is_test(path)).collect())
    }

    /// The paths that `module` imports, or else those that it only passes on.
    fn uses(&self, module: &str, public: bool) -> Vec<String> {
        let statements = self.0[module].split(';').filter_map(|statement| statement.rsplit_once("use "));
        let is_wanted = |before: &str| match before.rsplit('\n').next().unwrap().trim() {
            "" => !public,
            visibility => public && visibility.starts_with("pub"),
        };
        statements.filter(|(before, _)| is_wanted(before)).flat_map(|(_, tree)| use_paths(tree)).collect()
    }

    /// The file that defines what `from` calls `path`. None if that is another crate's.
    fn resolve(&self, from: &str, path: &str) -> Option<String> {
        let mut at = from.to_owned();
        for (index, name) in path.split("::").enumerate() {
            let child = if at.is_empty() { name.into() } else { format!("{at}::{name}") };
            at = match name {
                "crate" => String::new(),
                "self" => at,
                "super" => at.rsplit_once("::").map_or("", |(parent, _)| parent).into(),
                _ if self.0.contains_key(&child) => child,
                _ if index == 0 || at.is_empty() => return None,
                _ => {
                    let passed_on = self.uses(&at, true).into_iter().find(|path| path.ends_with(&format!("::{name}")));
                    return passed_on.map_or(Some(at.clone()), |path| self.resolve(&at, &path));
                }
            };
        }
        Some(at)
    }

    fn imports(&self, module: &str, inline: &Regex) -> BTreeSet<String> {
        let is_use = |line: &&str| line.trim_start().starts_with("use ") || line.contains(" use ");
        let code = self.0[module].lines().filter(|line| !is_use(line));
        let inline = code.flat_map(|line| inline.find_iter(line)).map(|path| path.as_str().to_owned());
        let paths = self.uses(module, false).into_iter().chain(inline);
        paths.filter_map(|path| self.resolve(module, &path)).filter(|other| other != module).collect()
    }
}

#[test]
fn no_files_of_the_large_modules_import_each_other_in_a_circle() {
    let (modules, inline) = (Modules::load(), Regex::new(r"\b[a-z_]+(::\w+)+").unwrap());
    let is_checked =
        |path: &&String| ["host", "session", "verbs", "store", "config"].contains(&path.split("::").next().unwrap());
    let mut left: BTreeMap<_, _> =
        modules.0.keys().filter(is_checked).map(|path| (path.clone(), modules.imports(path, &inline))).collect();
    assert!(
        left["host::calls"].contains("session::run::follow") && left["session::run::follow"].contains("session::owner")
    );
    // What imports nothing that is left, or is imported by nothing that is left, is in no circle.
    while let Some(path) = left.iter().find_map(|(path, imports)| {
        let is_free = !imports.iter().any(|other| left.contains_key(other))
            || !left.values().any(|imports| imports.contains(path));
        is_free.then(|| path.clone())
    }) {
        left.remove(&path);
    }
    let circles: Vec<_> = left
        .iter()
        .map(|(path, imports)| (path, imports.iter().filter(|other| left.contains_key(*other)).collect::<Vec<_>>()))
        .collect();
    assert!(circles.is_empty(), "{circles:#?}");
}
