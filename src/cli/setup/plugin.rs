//! The plugin as this machine needs it: the program's whole path, and what each agent must be told to pass on and to
//! wait for. One folder is a plugin of Claude Code and of Codex, their marketplace, and an extension of Gemini CLI.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::agents::{is_same_file, on_path};
use crate::config::{SETTINGS, Settings};
use crate::model::{Error, Result, timers};
use crate::shell::login;
use crate::sys;

const MANIFEST: &str = include_str!("../../../plugin/.claude-plugin/plugin.json");
const MONITORS: &str = include_str!("../../../plugin/monitors/monitors.json");
const SKILL: &str = include_str!("../../../plugin/skills/pairtty/SKILL.md");

/// What ssh, tmux and a desktop's notifications go by, and the session that an agent itself runs in. Codex passes on
/// only the variables that it is told.
const VARIABLES: [&str; 10] = [
    "SSH_AUTH_SOCK",
    "KRB5CCNAME",
    "TMUX",
    "TMUX_PANE",
    "TMUX_TMPDIR",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "PAIRTTY_SESSION",
];

/// Parts of the paths from which npx and uvx run a program.
const CACHES: [&str; 2] = ["_npx", "archive-v0"];

pub struct Plugin {
    pub folder: String,
    program: String,
    /// The flag for a home folder that isn't the usual one.
    home: Vec<String>,
    longest_wait: Duration,
}

/// A path for a manifest. Agents expand variables there, and have no way to quote.
fn plain(path: &Path) -> Result<String> {
    let unfit =
        || Error::bad_argument(format!("agents can't be given {path:?}, which has a $ or isn't UTF-8; move it"));
    path.to_str().filter(|text| !text.contains('$')).map(String::from).ok_or_else(unfit)
}

/// This program. A link on the `PATH` outlasts an upgrade, where the file that it leads to may not.
fn program() -> PathBuf {
    let own = sys::process::own_program();
    on_path("pairtty").find(|path| is_same_file(path, &own)).unwrap_or(own)
}

fn built_in(text: &str) -> Result<Value> {
    serde_json::from_str(text).map_err(|error| Error::failed("read the built-in plugin", error))
}

impl Plugin {
    pub fn new(settings: &Settings) -> Result<Self> {
        let is_usual = std::env::home_dir().is_some_and(|user| user.join(".pairtty") == settings.home);
        Ok(Self {
            folder: plain(&settings.home.join("agent-plugin"))?,
            program: plain(&program())?,
            home: if is_usual { Vec::new() } else { vec!["--home".into(), plain(&settings.home)?] },
            longest_wait: settings.reader.max_timeout,
        })
    }

    /// The words of our command `name`.
    fn command<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        [&self.program, name].into_iter().chain(self.home.iter().map(String::as_str))
    }

    fn line(&self, name: &str) -> String {
        self.command(name).map(login::word).collect::<Vec<_>>().join(" ")
    }

    pub fn description(&self) -> String {
        let is_cached = Path::new(&self.program).iter().any(|part| CACHES.iter().any(|cache| part == *cache));
        let warning = "That program is in a cache, which may be emptied. Once pairtty is installed, run this again.\n";
        format!(
            "The plugin goes to {}. It has the skill, and the server:\n  {}\n\
             A wait may last {} s, and the server gets your SSH_AUTH_SOCK.\n{}",
            self.folder,
            self.line("mcp"),
            self.longest_wait.as_secs_f64(),
            if is_cached { warning } else { "" }
        )
    }

    /// Each file's path within the folder, and its text.
    fn files(&self) -> Result<Vec<(&'static str, String)>> {
        let manifest = |more: &[&str], own: Value| {
            let arguments: Vec<&str> = self.command("mcp").skip(1).chain(more.iter().copied()).collect();
            let (mut manifest, mut server) = (built_in(MANIFEST)?, own);
            (server["command"], server["args"]) = (json!(self.program), json!(arguments));
            manifest["mcpServers"]["pairtty"] = server;
            Ok::<_, Error>(format!("{manifest:#}\n"))
        };
        // The server's limit and the client's are written together, so that no later setting can part them.
        let capped = ["--max-timeout", &format!("{}ms", self.longest_wait.as_millis())];
        let limit_s = timers::last_answer(self.longest_wait).as_secs() + timers::CLIENT_MARGIN.as_secs();
        let settings =
            SETTINGS.iter().map(|setting| format!("PAIRTTY_{}", setting.name.to_uppercase().replace('-', "_")));
        let variables: Vec<String> = VARIABLES.map(String::from).into_iter().chain(settings).collect();
        // Gemini CLI holds back whatever has AUTH in its name.
        let for_gemini = json!({"timeout": limit_s * 1000, "env": {"SSH_AUTH_SOCK": "${SSH_AUTH_SOCK}"}});
        let owner = built_in(MANIFEST)?["author"].take();
        let marketplace = json!({"name": "pairtty", "owner": owner, "plugins": [{"name": "pairtty", "source": "./"}]});
        let mut monitors = built_in(MONITORS)?;
        monitors[0]["command"] = self.line("events").into();
        Ok(vec![
            (".claude-plugin/marketplace.json", format!("{marketplace:#}\n")),
            (".claude-plugin/plugin.json", manifest(&[], json!({}))?),
            (
                ".codex-plugin/plugin.json",
                manifest(&capped, json!({"tool_timeout_sec": limit_s, "env_vars": variables}))?,
            ),
            ("gemini-extension.json", manifest(&capped, for_gemini)?),
            ("monitors/monitors.json", format!("{monitors:#}\n")),
            ("skills/pairtty/SKILL.md", SKILL.into()),
        ])
    }

    pub fn write(&self) -> Result<()> {
        self.files()?.into_iter().try_for_each(|(file, text)| {
            let path = Path::new(&self.folder).join(file);
            let made = path.parent().map_or(Ok(()), sys::fs::make_private_folder);
            made.and_then(|()| sys::fs::replace_private(&path, text.as_bytes()))
                .map_err(|error| Error::failed(format_args!("write {}", path.display()), error))
        })
    }

    /// Removes its files, and the folders that are then empty. What the person has put there stays.
    pub fn remove(&self) {
        for (file, _) in self.files().unwrap_or_default() {
            let path = Path::new(&self.folder).join(file);
            let _ = std::fs::remove_file(&path);
            let mut folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.folder));
            let _ = folders.try_for_each(std::fs::remove_dir);
        }
    }
}
