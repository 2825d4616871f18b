//! Puts the page of `pairtty web` into `OUT_DIR`: the one that a packaged crate carries, or else one that Node
//! bundles. Without either, all the rest is built, and `web` is told why it can't work.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const BUNDLE: [&str; 2] = ["page.js", "page.css"];
const RECIPE: [&str; 3] = ["package.json", "package-lock.json", "build.mjs"];

fn copy<N: AsRef<Path>>(from: &Path, to: &Path, names: impl IntoIterator<Item = N>) -> io::Result<()> {
    fs::create_dir_all(to)?;
    names.into_iter().try_for_each(|name| fs::write(to.join(&name), fs::read(from.join(&name))?))
}

fn run(program: &str, words: &[&str], folder: &Path) -> io::Result<()> {
    let done = Command::new(program).args(words).current_dir(folder).output();
    let done = done.map_err(|error| io::Error::other(format!("{program} could not be run ({error})")))?;
    let said = String::from_utf8_lossy(&done.stderr);
    let said = said.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    if done.status.success() { Ok(()) } else { Err(io::Error::other(format!("{program} failed ({said})"))) }
}

/// It works on a copy, since a build may not write to the source.
fn bundle(web: &Path, out: &Path) -> io::Result<()> {
    let work = out.join("web");
    let _ = fs::remove_dir_all(work.join("src"));
    copy(web, &work, RECIPE)?;
    copy(&web.join("src"), &work.join("src"), fs::read_dir(web.join("src"))?.flatten().map(|file| file.file_name()))?;
    let (lock, installed) = (fs::read(work.join("package-lock.json"))?, work.join("node_modules/installed.json"));
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
        run(npm, &["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"], &work)?;
        fs::write(installed, lock)?;
    }
    run("node", &["build.mjs", ".."], &work)
}

fn main() -> io::Result<()> {
    let (web, out) = (Path::new("web"), PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()));
    RECIPE.iter().chain(&["src"]).for_each(|name| println!("cargo::rerun-if-changed=web/{name}"));
    if let Err(why) = copy(&web.join("dist"), &out, BUNDLE).or_else(|_| bundle(web, &out)) {
        println!("cargo::warning=`pairtty web` is left out, since {why}");
        println!("cargo::rustc-env=PAIRTTY_PAGE_MISSING={why}");
        // That isn't there, so the next build tries again.
        println!("cargo::rerun-if-changed=web/dist");
        BUNDLE.iter().try_for_each(|name| fs::write(out.join(name), ""))?;
    }
    Ok(())
}
