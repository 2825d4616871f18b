//! The person's terminal: a console that `pairtty serve` runs in a home folder of its own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;

use super::{Agent, World, exit_of, holds, kill, until};

pub struct Terminal {
    server: Child,
    driver: Agent,
}

impl Terminal {
    /// Runs `words` in a new console of 100 by 30.
    pub fn start(world: &World, words: &[&str]) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let home = format!("--home=terminal{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let serve = [&home, "serve", "-n", "terminal", "--address=tcp:127.0.0.1:0", "--cols=100", "--rows=30"];
        let mut server = world.start(world.command(&[&serve, words].concat()).stdout(Stdio::piped()));
        assert_ne!(BufReader::new(server.stdout.take().unwrap()).read_line(&mut String::new()).unwrap(), 0);
        Self { server, driver: world.agent(&[&home]) }
    }

    /// Types a line, and Enter.
    #[track_caller]
    pub fn enter(&mut self, text: &str) {
        self.driver.call("send", json!({"session": "terminal", "text": text})).expect("ok");
    }

    /// Sends what a terminal would for a key that has no name.
    #[track_caller]
    pub fn send(&mut self, code: &str) {
        self.driver.call("send", json!({"session": "terminal", "text": code, "enter": false})).expect("ok");
    }

    /// Presses keys, as `send_key` names them.
    #[track_caller]
    pub fn press(&mut self, keys: &str) {
        assert!(self.try_press(keys), "{}", self.text());
    }

    /// The same, for a console that may have closed. Says whether it took them.
    pub fn try_press(&mut self, keys: &str) -> bool {
        !self.driver.call("send_key", json!({"session": "terminal", "key": keys})).is_error
    }

    /// All that it has shown, without line breaks. Wine's console shows escape sequences too, which move them.
    pub fn text(&mut self) -> String {
        let lines = self.driver.call("read", json!({"session": "terminal", "tail_lines": 500}));
        let screen = self.driver.call("screen", json!({"session": "terminal"}));
        [lines.text(), screen.text()].concat().replace('\n', "")
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) {
        let squeezed = |text: &str| text.replace(' ', "");
        until(text, || {
            let shown = self.text();
            holds(squeezed(&shown).contains(&squeezed(text)), shown)
        });
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> i32 {
        exit_of(&mut self.server)
    }

    /// Closes the window.
    pub fn close(self) {
        kill(self.server.id());
    }
}
