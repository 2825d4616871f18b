//! Keeps the man page, and the reference in `docs/commands.md`, equal to the parser.

use std::fmt::Write;

use clap::{Arg, Command};
use roff::{Roff, bold, italic, roman};

use crate::config::SETTINGS;
use crate::verbs::reference::{check_file, check_part};

/// Each command that people see, with its usage.
fn commands() -> Vec<(Command, String)> {
    let mut all = super::command();
    all.build();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help");
    let usage = |command: &Command| command.clone().render_usage().to_string().replace("Usage: ", "");
    shown.map(|command| (command.clone(), usage(command))).collect()
}

fn spelling(argument: &Arg) -> String {
    let value =
        argument.get_value_names().filter(|_| argument.get_action().takes_values()).map(|names| names[0].to_string());
    let value = value.filter(|_| argument.get_num_args().is_some_and(|count| count.takes_values()));
    let short = argument.get_short().map(|short| format!("-{short},"));
    [short, argument.get_long().map(|long| format!("--{long}")), value]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ")
}

/// The arguments of `command` that are settings, or else those that are its own, each with its help.
fn arguments(command: &Command, settings: bool) -> Vec<(String, String)> {
    let is_wanted = |argument: &&Arg| {
        let is_setting = SETTINGS.iter().any(|setting| argument.get_id() == setting.name) && argument.is_global_set();
        is_setting == settings && !argument.is_hide_set() && argument.get_id() != "help"
    };
    let described = |argument: &Arg| {
        let choices: Vec<String> = argument.get_possible_values().iter().map(|value| value.get_name().into()).collect();
        let choices =
            Some(choices.join(", ")).filter(|choices| !choices.is_empty() && argument.get_action().takes_values());
        let help = argument.get_help().map(ToString::to_string).into_iter().chain(choices);
        (spelling(argument), help.collect::<Vec<_>>().join(": "))
    };
    command.get_arguments().filter(is_wanted).map(described).collect()
}

fn about(command: &Command) -> String {
    command.get_about().unwrap().to_string().trim_end_matches('.').to_owned() + "."
}

#[test]
fn the_reference_of_the_commands_is_up_to_date() {
    let mut part = String::from("\n| command | what it does | its flags |\n|---|---|---|\n");
    for (command, usage) in commands() {
        let flags = arguments(&command, false).into_iter().filter(|(spelling, _)| spelling.starts_with('-'));
        let flags: Vec<String> = flags.map(|(spelling, _)| format!("`{spelling}`")).collect();
        let (usage, about) = (usage.replace("pairtty ", "").replace(" [OPTIONS]", ""), about(&command));
        let first = about.split_inclusive(". ").next().unwrap().trim_end();
        writeln!(part, "| `{}` | {first} | {} |", usage.replace('|', "\\|"), flags.join(" ")).unwrap();
    }
    check_part("docs/commands.md", "the parser", &part);
}

fn list<A: Into<String>, B: Into<String>>(page: &mut Roff, items: impl IntoIterator<Item = (A, B)>) {
    for (term, text) in items {
        page.control("TP", []).text([bold(term)]).text([roman(text)]);
    }
}

#[test]
fn the_man_page_in_the_reference_is_up_to_date() {
    let (mut page, commands, version) = (Roff::new(), commands(), format!("pairtty {}", env!("CARGO_PKG_VERSION")));
    page.control("TH", ["PAIRTTY", "1", r#""""#, &version]);
    page.control("SH", ["NAME"]).text([roman("pairtty - one terminal, shared by a person and an AI agent")]);
    page.control("SH", ["SYNOPSIS"]).text([bold("pairtty "), italic("COMMAND"), roman(" [OPTIONS]")]);
    let description = "Start ssh, a shell or a serial console under pairtty, or share a tmux pane that is open, and work \
                       as usual. An agent reads and types in the same terminal through ";
    page.control("SH", ["DESCRIPTION"]).text([roman(description), bold("pairtty mcp"), roman(".")]);
    page.control("SH", ["COMMANDS"]);
    for (command, usage) in &commands {
        page.control("SS", []).text([roman(usage)]).text([roman(about(command))]);
        list(&mut page, arguments(command, false));
    }
    page.control("SH", ["KEYS"]).text([roman("After the prefix, which is Ctrl-] unless it is set:")]);
    let keys = [
        ("a, c, p", "Turn the mode deny, ask or private on, or off again."),
        ("y, n, Y, e", "Approve what an agent asks, decline it, approve it from now on, or put it on your prompt."),
        ("m", "Write a message to the agents."),
        ("d", "Detach."),
        ("?", "Show the mode and these keys."),
    ];
    list(&mut page, keys);
    page.control("SH", ["SETTINGS"]).text([roman(super::command().get_after_help().unwrap().to_string())]);
    list(&mut page, arguments(&commands[0].0, true));
    let statuses = [
        ("2", "Bad usage, or a bad setting."),
        ("124", "Not finished, or timed out."),
        ("125", "Refused or failed."),
        ("127", "The command could not be started."),
    ];
    list(page.control("SH", ["EXIT STATUS"]), statuses);
    page.control("PP", []).text([roman("Otherwise wrap, attach and run exit with their command's status.")]);
    check_file("docs/pairtty.1", &page.render());
}
