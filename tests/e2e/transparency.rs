//! A program gives the same screens directly and through `wrap`, with tmux as the judge.

use serde_json::json;

use crate::harness::{Tmux, World, holds, until};

/// Runs `command` both ways. After each step's keys, both must show its text and be the same. If
/// the program is full-screen, the agent's screen must be the same too.
fn compare(command: &str, steps: &[(&[&str], &str)]) {
    let world = World::new();
    let text: String =
        (1..=200).map(|n| format!("line {n}\t漢字 é \x1b[3{}mcolour\x1b[m {}\n", n % 8, "w".repeat(n % 90))).collect();
    world.write("text", text);
    let both = [("direct", ""), ("wrapped", "pairtty wrap --quiet -n s")].map(|(name, wrap)| {
        let tmux = Tmux::start(&world, name);
        tmux.enter(&format!("clear; PS1=in'$ ' {wrap} {command}; echo status $?"));
        tmux
    });
    let mut agent = world.agent(&[]);
    for (keys, text) in steps {
        for tmux in &both {
            match keys {
                [] => {}
                ["resize", cols, rows] => drop(tmux.run(&["resize-window", "-x", cols, "-y", rows])),
                keys => tmux.press(keys),
            }
            tmux.shows(text);
        }
        until(text, || {
            let [direct, wrapped] = both.each_ref().map(Tmux::state);
            holds(direct == wrapped, [direct, wrapped].map(|state| state.lines().map(String::from).collect::<Vec<_>>()))
        });
        if agent.sessions().first().is_some_and(|session| session["state"] == "full-screen") {
            until("the agent's screen", || {
                let (ours, judge) = (agent.call("screen", json!({})), both[1].screen());
                holds(ours.text() == judge.trim_end(), (ours.lines(), judge.lines().collect::<Vec<_>>()))
            });
        }
    }
}

#[test]
fn bash_is_the_same() {
    let long = format!("echo {} en''d", "word ".repeat(40));
    compare(
        "bash --norc",
        &[
            (&[], "in$"),
            (&["cat text", "Enter"], "line 200"),
            (&[&long, "C-a", "M-f", " more", "Enter"], "end"),
            (&["echo go; cat; echo next", "Enter"], "\ngo"),
            (&["typed", "Enter"], "typed\ntyped"),
            (&["C-d"], "\nnext"),
            (&["resize", "60", "20"], "in$"),
            (&["stty size", "Enter"], "20 60"),
            (&["exit 5", "Enter"], "status 5"),
        ],
    );
}

#[test]
fn vim_is_the_same_also_when_suspended() {
    compare(
        "vim -u NONE -N -n -i NONE +'set number ruler' text",
        &[
            (&[], "line 1"),
            (&["G"], "line 200"),
            (&["Ohello 漢", "Escape", ":vsplit", "Enter"], "[+]"),
            (&["resize", "100", "30"], "hello"),
            (&[":q!", "Enter", ":q!", "Enter"], "status 0"),
        ],
    );
    let world = World::new();
    let tmux = Tmux::start(&world, "tmux");
    tmux.enter("pairtty wrap vim -u NONE -n -i NONE");
    tmux.shows("~");
    tmux.press(&["ikept", "Escape"]);
    tmux.shows("kept");
    tmux.press(&["C-z"]);
    tmux.shows("Stopped");
    tmux.enter("fg");
    tmux.shows("kept\n~");
}

#[test]
fn less_is_the_same() {
    compare(
        "less -R text",
        &[
            (&[], "line 1"),
            (&["Down", "Down"], "line 25"),
            (&["/line 150", "Enter"], "line 151"),
            (&["b"], "line 149"),
            (&["q"], "status 0"),
        ],
    );
}
