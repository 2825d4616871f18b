//! Holds the manual and the manifests to the product.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::Value;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(format!("{ROOT}/docs")).unwrap().map(|entry| entry.unwrap().path());
    let others = ["README.md", "plugin/skills/pairtty/SKILL.md"].map(|page| Path::new(ROOT).join(page));
    docs.filter(|path| path.extension().is_some_and(|extension| extension == "md")).chain(others).collect()
}

#[test]
fn each_link_leads_to_a_file_and_a_heading_that_exist() {
    let (link, mut count) = (Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap(), 0);
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        words.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-")
    };
    for page in pages() {
        for found in link.captures_iter(&read(&page)) {
            let file = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has = |wanted: &str| read(&file).lines().any(|line| line.starts_with('#') && anchor(line) == wanted);
            assert!(file.exists() && found.get(2).is_none_or(|wanted| has(wanted.as_str())), "{page:?}: {}", &found[0]);
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn the_readme_lists_every_page() {
    let readme = read("README.md");
    for page in pages().iter().filter(|page| page.parent().is_some_and(|folder| folder.ends_with("docs"))) {
        assert!(readme.contains(&format!("(docs/{})", page.file_name().unwrap().display())), "{page:?}");
    }
}

#[test]
fn each_manifest_has_the_crates_version() {
    for (file, place) in [
        ("server.json", "/version"),
        ("server.json", "/packages/0/version"),
        ("server.json", "/packages/1/version"),
        ("server.json", "/packages/2/version"),
        ("plugin/.claude-plugin/plugin.json", "/version"),
        ("plugin/gemini-extension.json", "/version"),
    ] {
        let manifest: Value = serde_json::from_str(&read(file)).unwrap();
        assert_eq!(manifest.pointer(place).unwrap(), env!("CARGO_PKG_VERSION"), "{file}");
    }
    // By this line the registry knows that the crate and the wheel are the server's.
    let server: Value = serde_json::from_str(&read("server.json")).unwrap();
    assert!(read("README.md").contains(&format!("mcp-name: {}", server["name"].as_str().unwrap())));
}
