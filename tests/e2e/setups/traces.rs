//! The same commands leave the same screen, history, environment and calls of the person's hooks, whether the shell runs
//! alone or under `wrap`, whoever enters them, and however it was hooked.

use std::fs;

use super::Setup;
use crate::harness::{Tmux, World, holds, until};

const COMMANDS: [&str; 6] = ["echo one", "false", "false | true", "cd sub", "sh -c 'exit 7'", "env >~/environment"];

const HISTORIES: [&str; 3] = [".bash_history", ".zsh_history", ".local/share/fish/fish_history"];

/// Variables that name the terminal or a process, or that tell a program of its session.
const OWN: &[&str] = &[
    "TMUX",
    "ATUIN_SESSION=",
    "ATUIN_HISTORY_ID=",
    "COTTY_SESSION=",
    "PAIRTTY_SESSION=",
    "STARSHIP_SESSION_KEY=",
    "_=",
    "DIRENV_",
    "KITTY_PID=",
    "SHLVL=",
];

#[derive(Debug)]
struct Traces {
    screen: String,
    /// With colours, the cursor and the modes.
    state: String,
    title: String,
    history: Vec<String>,
    environment: Vec<String>,
    calls: Vec<String>,
}

impl Traces {
    #[track_caller]
    fn are(&self, alone: &Self, case: &str) {
        assert_eq!((&self.screen, &self.title), (&alone.screen, &alone.title), "{case}");
        assert_eq!(self.state.lines().last(), alone.state.lines().last(), "{case}");
        assert_eq!(self.history, alone.history, "{case}");
        assert_eq!(self.calls, alone.calls, "{case}");
        assert_eq!(self.environment, alone.environment, "{case}");
    }
}

/// Waits for a prompt below the row `after`, and gives its row.
fn prompt_row(world: &World, tmux: &Tmux<'_>, after: Option<u32>) -> Option<u32> {
    until("the next prompt", || {
        let before = tmux.state();
        world.is_at_rest();
        let cursor = tmux.run(&["display-message", "-p", "#{cursor_x} #{e|+:#{cursor_y},#{history_size}}"]);
        let (column, row) = cursor.trim().split_once(' ').unwrap();
        let row = row.parse().ok();
        holds(column != "0" && row > after && tmux.state() == before, &before).map(|()| row)
    })
}

/// Takes the lines that are `wanted` from a file, and removes it.
fn take(world: &World, name: &str, wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let text = fs::read_to_string(world.path(name)).unwrap_or_default();
    _ = fs::remove_file(world.path(name));
    text.lines().filter(|line| wanted(line)).map(String::from).collect()
}

fn traces(world: &World, start: &str, commands: &[&str], by_agent: bool) -> Traces {
    let tmux = Tmux::at(world, "tmux");
    let script = format!("{start}; echo >ended; exec sleep 99");
    tmux.run(&["-f", "/dev/null", "new-session", "-d", "-x", "80", "-y", "50", "sh", "-c", &script]);
    let (mut row, mut agent) = (prompt_row(world, &tmux, None), world.agent(&[]));
    for command in commands {
        match by_agent {
            true => assert!(agent.run(command).status().starts_with("exit")),
            false => tmux.enter(command),
        }
        row = prompt_row(world, &tmux, row);
    }
    // The notice that says who has typed goes by itself.
    let (screen, state) = until("no notice", || {
        let screen = tmux.screen().trim_end().to_owned();
        holds(!screen.contains("test typed"), &screen).map(|()| (screen, tmux.state()))
    });
    let title = tmux.run(&["display-message", "-p", "#{pane_title}"]);
    let calls = take(world, "calls", |_| true);
    tmux.enter("exit");
    world.file_has("ended", "\n");
    let mut environment = take(world, "environment", |line| !OWN.iter().any(|own| line.starts_with(own)));
    environment.sort();
    let history = HISTORIES.iter().flat_map(|name| take(world, name, |line| !line.starts_with("  when:"))).collect();
    ["calls", "ended"].iter().for_each(|name| drop(take(world, name, |_| true)));
    drop((tmux, agent));
    world.is_left_empty();
    Traces { screen, state, title, history, environment, calls }
}

pub fn is_the_same_as_without_pairtty(setup: Setup) {
    let (world, shell) = (World::new(), setup.shell);
    let Some(()) = setup.install(&world, true) else { return };
    let alone = traces(&world, shell, &COMMANDS, false);
    assert!(alone.history.iter().any(|line| line.contains("| true")) && alone.screen.contains("one"), "{alone:?}");
    // fish expands an abbreviation that is typed, and a run is taken as given.
    let by_agent = !setup.code.contains("abbr");
    let wrapped = format!("pairtty wrap --quiet -n s {shell}");
    let by_person = traces(&world, &wrapped, &COMMANDS, false);
    by_person.are(&alone, "the person's keys");
    assert_eq!(by_person.state, alone.state);
    if by_agent {
        traces(&world, &wrapped, &COMMANDS, true).are(&alone, "runs");
        // A typed hook takes one prompt, as an empty line does. zsh has given its first line to the history and to preexec.
        let mut typed = traces(&world, &format!("pairtty wrap --quiet -n s env {shell}"), &COMMANDS, true);
        for lines in [&mut typed.history, &mut typed.calls].into_iter().filter(|_| shell == "zsh") {
            lines.retain(|line| !line.contains("read -r __pth"));
        }
        let calls = traces(&world, shell, &[&[""], &COMMANDS[..]].concat(), false).calls;
        typed.are(&Traces { calls, ..alone }, "a typed hook");
    }
}
