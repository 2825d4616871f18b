//! A session as a tmux pane, with the person attached by a real client.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex};

use regex::bytes::Regex;

use super::{Terminal, Tmux, World, holds, until};

/// The mode keys of `wrap`, after Ctrl-].
const CONFIG: &str = r##"
set -g status off
set -g default-terminal tmux-256color
set -g escape-time 0
set -g assume-paste-time 0
set -g remain-on-exit on
set -gq remain-on-exit-format ''
bind -n C-] switch-client -T keys
bind -T keys c set -pF @pairtty-mode '#{?#{==:#{@pairtty-mode},private},private,#{?#{==:#{@pairtty-mode},ask},guard,ask}}'
bind -T keys a if -F '#{==:#{@pairtty-mode},deny}' { set -pF @pairtty-mode '#{@a}' } { set -pF @a '#{@pairtty-mode}'; set -p @pairtty-mode deny }
bind -T keys p if -F '#{==:#{@pairtty-mode},private}' { set -pF @pairtty-mode '#{@p}' } { set -pF @p '#{@pairtty-mode}'; set -p @pairtty-mode private }
"##;

/// What pairtty shows a person through tmux: rings, messages and popups.
static NOTICES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x07\x1b\]9;[^\x1b]*\x1b\\|(pairtty[ :]\S* |[\w ]+ asks to |(where|asked since|the agent says): |Enter declines)(\x1b\[C|[^\x1b\r\n])*").unwrap()
});

/// What a test needs of the pane, beside the person's client.
pub struct Pane {
    /// All that the pane's program has printed.
    pub printed: Arc<Mutex<Vec<u8>>>,
    /// A control client, through which that comes.
    listener: Child,
    status: Mutex<Command>,
    socket: std::path::PathBuf,
}

pub fn unescape(text: &[u8]) -> Vec<u8> {
    let mut parts = text.split(|&byte| byte == b'\\');
    let mut bytes = parts.next().unwrap().to_vec();
    for part in parts {
        bytes.push(u8::from_str_radix(str::from_utf8(&part[..3]).unwrap(), 8).unwrap());
        bytes.extend(&part[3..]);
    }
    bytes
}

impl Pane {
    /// Shares a new pane as the session `s`, and starts `words` in it, after any flags for pairtty.
    pub fn start(world: &World, words: &[&str]) -> Terminal {
        let takes_value = |flag: &str| !flag.starts_with("--no-") && !["--agent-passwords", "--record"].contains(&flag);
        let mut at = 0;
        while words[at].starts_with("--") {
            at += 1 + usize::from(takes_value(words[at]));
        }
        let (flags, program) = words.split_at(at);
        let name = (0..).map(|n| format!("pane{n}")).find(|name| !world.path(name).exists()).unwrap();
        let tmux = std::mem::ManuallyDrop::new(Tmux::at(world, &name));
        let (socket, gate) = (world.path(&name).display().to_string(), format!("{name}.go"));
        world.write("pane.conf", CONFIG);
        assert!(world.command(&["mkfifo", &gate]).status().unwrap().success());
        // A semicolon at a word's end would end tmux's command.
        let program: Vec<String> = program
            .iter()
            .map(|word| word.strip_suffix(';').map_or((*word).into(), |rest| format!("{rest}\\;")))
            .collect();
        let start = [
            "-f",
            "pane.conf",
            "new-session",
            "-d",
            "-x",
            "80",
            "-y",
            "24",
            "sh",
            "-c",
            r#"read _ <"$0"; unset TMUX; PS1='$ ' exec "$@""#,
            &gate,
        ];
        tmux.run(&start.into_iter().chain(program.iter().map(String::as_str)).collect::<Vec<_>>());

        let mut listener = world
            .command(&["tmux", "-S", &socket, "-C", "attach"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let printed = Arc::new(Mutex::new(Vec::new()));
        let (lines, shared) = (BufReader::new(listener.stdout.take().unwrap()).split(b'\n'), Arc::clone(&printed));
        std::thread::spawn(move || {
            for line in lines.map_while(Result::ok) {
                line.strip_prefix(b"%output %0 ")
                    .into_iter()
                    .for_each(|text| shared.lock().unwrap().extend(unescape(text)));
            }
        });
        let mut terminal = Terminal::start(world, &["tmux", "-S", &socket, "attach"]);
        until("both clients", || holds(tmux.run(&["list-clients"]).lines().count() == 2, ()));

        // `wrap` starts these hooked.
        let hooks = ["bash", "zsh", "fish"].contains(&program[0].as_str())
            && !words.contains(&"-c")
            && !flags.contains(&"--no-hook");
        let share = [
            &["share", "-n", "s", "--tmux-socket", &socket, "tmux:%0"][..],
            flags,
            if hooks { &["--hook"] } else { &[] },
        ]
        .concat();
        let shared = world.cli(&share);
        assert_eq!(shared.0, 0, "{shared:?}");
        world.write(&gate, "\n");
        if hooks {
            until("the hook", || {
                let (_, status, _) = world.cli(&["status", "s", "--json"]);
                holds(status.contains(r#""commands":[]"#) && status.contains(r#""state":"prompt""#), status)
            });
            until("its end", || holds(memchr::memmem::find(&printed.lock().unwrap(), b"\x1b[?1049l").is_some(), ()));
            let mut printed = printed.lock().unwrap();
            let hooking = memchr::memmem::find(&printed, b"\x1b[?1049h").unwrap()
                ..memchr::memmem::find(&printed, b"\x1b[?1049l").unwrap() + 8;
            printed.drain(hooking);
        }
        let status = world.command(&["tmux", "-S", &socket, "display-message", "-p", "#{pane_dead_status}"]).into();
        terminal.pane = Some(Self { printed, listener, status, socket: world.path(".pairtty/sock/s.sock") });
        terminal
    }

    /// pairtty's own notices, among what the person's client was `sent`.
    pub fn notices(sent: &[u8]) -> Vec<u8> {
        static STYLES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[\d;]*m|\x1b\(B").unwrap());
        NOTICES
            .find_iter(&STYLES.replace_all(sent, b""))
            .flat_map(|found| String::from_utf8_lossy(found.as_bytes()).replace("\x1b[C", " ").into_bytes())
            .collect()
    }

    /// Waits for the end of the pane's program, and of the session.
    pub fn exit_code(&self) -> Option<i32> {
        until("the session's end", || holds(!self.socket.exists(), ()));
        String::from_utf8(self.status.lock().unwrap().output().unwrap().stdout).unwrap().trim().parse().ok()
    }

    /// Waits until a popup takes the person's keys.
    pub fn shows_popup(world: &World) {
        let is_popup = |pid: &u32| {
            std::fs::read(format!("/proc/{pid}/cmdline"))
                .is_ok_and(|line| memchr::memmem::find(&line, b"display-popup").is_some())
        };
        until("a popup", || {
            holds(
                world.processes().iter().any(is_popup)
                    && !world.files("lock").iter().any(|file| file.ends_with(".pipe")),
                (),
            )
        });
    }
}

impl Drop for Pane {
    fn drop(&mut self) {
        let _ = self.listener.kill().and_then(|()| self.listener.wait());
    }
}
