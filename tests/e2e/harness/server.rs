//! A tmux server with panes that a test shares.

use std::path::PathBuf;

use super::{Agent, Terminal, Tmux, World, conda, holds, installed, until};

/// Runs `test` with Debian's tmux, with conda-forge's and with 3.2a, each time in a new world with one pane of bash.
pub fn with_each_tmux(test: impl Fn(&Server<'_>)) {
    for program in
        [None].into_iter().chain([conda("tmux"), installed("oldest-tmux", "tmux")].into_iter().flatten().map(Some))
    {
        let world = World::new();
        if let Some(program) = program {
            std::fs::create_dir(world.path("bin")).unwrap();
            std::os::unix::fs::symlink(program, world.path("bin/tmux")).unwrap();
        }
        test(&Server::start(&world));
    }
}

pub struct Server<'a> {
    pub world: &'a World,
    pub tmux: Tmux<'a>,
    pub socket: String,
}

impl<'a> Server<'a> {
    pub fn start(world: &'a World) -> Self {
        let (tmux, socket) = (Tmux::start(world, "server"), world.path("server").display().to_string());
        tmux.run(&[
            "set",
            "-g",
            "default-command",
            "PS1='$ ' exec bash --norc",
            ";",
            "set",
            "-g",
            "assume-paste-time",
            "0",
        ]);
        Self { world, tmux, socket }
    }

    /// Runs `pairtty share WORDS` from outside the server.
    pub fn try_share(&self, words: &[&str]) -> (i32, String, String) {
        self.world.cli(&[&["share", "--tmux-socket", &self.socket], words].concat())
    }

    /// Shares the first pane as `s`, and gives an agent.
    pub fn share(&self, flags: &[&str]) -> Agent {
        let shared = self.try_share(&[flags, &["-n", "s", "tmux:%0"]].concat());
        assert_eq!(shared.0, 0, "{shared:?}");
        self.world.agent(&[])
    }

    /// An agent that is offered every pane.
    pub fn offer(&self, flags: &[&str]) -> Agent {
        self.world.agent(&[&["--tmux", "--tmux-socket", &self.socket], flags].concat())
    }

    pub fn is_oldest(&self) -> bool {
        self.show("#{version}") == "3.2a"
    }

    /// A format of the first pane's.
    pub fn show(&self, format: &str) -> String {
        self.tmux.run(&["display-message", "-p", "-t", "%0", format]).trim_end().into()
    }

    #[track_caller]
    pub fn comes_to(&self, format: &str, value: &str) {
        until(format, || holds(self.show(format) == value, self.show(format)));
    }

    pub fn set_mode(&self, mode: &str) {
        self.tmux.run(&["set", "-p", "-t", "%0", "@pairtty-mode", mode]);
    }

    /// A person's client, with `flags`.
    pub fn attach(&self, flags: &[&str]) -> Terminal {
        let terminal = Terminal::start(self.world, &[&["tmux", "-S", &self.socket], flags, &["attach"]].concat());
        let pid = terminal.child.id().to_string();
        until("the client", || {
            holds(self.tmux.run(&["list-clients", "-F", "#{client_pid}"]).lines().any(|line| line == pid), ())
        });
        terminal
    }

    /// A person's client in a terminal whose screen can be read.
    pub fn attach_within(&self) -> Tmux<'a> {
        let outer = Tmux::start(self.world, "outer");
        outer.enter(&format!("clear; TMUX= exec tmux -S {} attach", self.socket));
        until("the client", || holds(self.tmux.run(&["list-clients", "-F", "#{client_tty}"]).contains("/dev/"), ()));
        outer
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.world.path(name)
    }
}
