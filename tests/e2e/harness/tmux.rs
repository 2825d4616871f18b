//! A tmux server of the test's own, as the judge of what a person would see.

use std::sync::Mutex;

use super::{World, holds, until};

const MODES: &str = "#{cursor_x},#{cursor_y} #{cursor_flag} #{alternate_on} #{keypad_cursor_flag} #{keypad_flag} \
                     #{mouse_any_flag} #{insert_flag} #{wrap_flag} #{scroll_region_upper}-#{scroll_region_lower}";

pub struct Tmux<'a> {
    world: &'a World,
    socket: String,
    /// The line that was entered last, if no key has followed it.
    entered: Mutex<String>,
}

impl<'a> Tmux<'a> {
    /// The server at the socket `name`, which the test starts in some other way.
    pub fn at(world: &'a World, name: &str) -> Self {
        Self { world, socket: world.path(name).display().to_string(), entered: Mutex::default() }
    }

    /// Starts a server whose one pane, of 80 by 24, runs bash.
    pub fn start(world: &'a World, name: &str) -> Self {
        let tmux = Self::at(world, name);
        world.write("tmux.conf", "set -g status off\nset -g escape-time 0\n");
        tmux.run(&["-f", "tmux.conf", "new-session", "-d", "-x", "80", "-y", "24", "env", "PS1=$ ", "bash", "--norc"]);
        tmux.shows("$");
        tmux
    }

    pub fn run(&self, words: &[&str]) -> String {
        let output = self.world.command(&[&["tmux", "-u", "-S", &self.socket], words].concat()).output().expect("tmux");
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn press(&self, keys: &[&str]) {
        self.entered.lock().unwrap().clear();
        self.run(&[&["send-keys"], keys].concat());
    }

    pub fn enter(&self, line: &str) {
        self.press(&["-l", line]);
        self.press(&["Enter"]);
        *self.entered.lock().unwrap() = line.into();
    }

    pub fn screen(&self) -> String {
        self.run(&["capture-pane", "-p"])
    }

    /// The history and the screen with their colours, the cursor and the modes.
    pub fn state(&self) -> String {
        self.run(&["capture-pane", "-p", "-e", "-S", "-", ";", "display-message", "-p", MODES])
    }

    /// The same without the history, and with the mouse's encoding.
    pub fn visible_state(&self) -> String {
        self.run(&["capture-pane", "-p", "-e", ";", "display-message", "-p", &format!("{MODES} #{{mouse_sgr_flag}}")])
    }

    #[track_caller]
    pub fn shows(&self, text: &str) {
        let entered = self.entered.lock().unwrap().clone();
        assert!(!entered.contains(text), "the echo of {entered:?} would end the wait for {text:?}");
        until(text, || {
            let screen = self.screen();
            holds(screen.contains(text), screen.lines().collect::<Vec<_>>())
        });
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        let _ = self.world.command(&["tmux", "-S", &self.socket, "kill-server"]).output();
    }
}
