//! Holds what was entered, and what agents were told, to what has really happened.

use memchr::memmem;

use super::world::{Asked, Entered, World};
use crate::model::{Followed, Outcome};
use crate::shell::INTERRUPTED;

/// Only commands that are typed in private have this word, and their output.
pub const SECRET: &str = "unshared";

pub fn tells_nothing_private(world: &World, answer: &str) {
    if answer.contains(SECRET) {
        world.fail(format!("an agent was told something private: {answer}"));
    }
}

pub fn all(world: &World) {
    let (entered, asked, persons) = (world.entered.borrow(), world.asked.borrow(), world.persons_lines.borrow());
    for Entered { line, .. } in entered.iter() {
        // A connection that drops may take the start of a line with it.
        let is_persons = persons.iter().any(|typed| typed.trim_end().ends_with(line.trim()));
        if !is_persons && !asked.iter().any(|asked| asked.line == *line) {
            world.fail(format!("a line was entered that nobody meant: {line:?}"));
        }
    }
    for asked in asked.iter() {
        let runs: Vec<&Entered> = entered.iter().filter(|entered| entered.line == asked.line).collect();
        let fault = check_entry(world, asked, &runs).err();
        let fault = fault.or_else(|| check_result(world, asked.result.as_ref()?, runs.first().copied()).err());
        fault.into_iter().for_each(|fault| world.fail(format!("{:?} {fault}", asked.line)));
    }
}

fn check_entry(world: &World, asked: &Asked, runs: &[&Entered]) -> Result<(), String> {
    match runs {
        [] => Ok(()),
        [_, _, ..] => Err("ran twice".into()),
        [_] if asked.refused => Err("ran, though it was refused".into()),
        [run] if asked.machine.is_some_and(|meant| meant != run.machine) => Err(format!("ran on {}", run.machine)),
        [run] => {
            world.count(if run.machine == "far" { "ran far" } else { "ran near" });
            Ok(())
        }
    }
}

fn check_result(world: &World, result: &Followed, run: Option<&Entered>) -> Result<(), String> {
    let Followed { outcome, facts, excerpt, .. } = result;
    let is_reported = |run: &Entered| memmem::find(&world.passed.borrow(), run.end_mark.as_bytes()).is_some();
    let is_cut_short = facts.person_interrupted || facts.cut_off;
    world.count(match outcome {
        Some(Outcome::Exit(code)) if run.is_some_and(|run| run.code == Some(*code)) => "own code",
        // Ctrl-C has kept it from starting, or has taken its own code out of the tty.
        Some(Outcome::Exit(INTERRUPTED)) if facts.person_interrupted && !run.is_some_and(is_reported) => "interrupted",
        Some(Outcome::Left(_)) if !facts.started || facts.cut_off => "no code",
        Some(Outcome::Prompt(_)) if is_cut_short || facts.unconfirmed => "no code",
        _ => return Err(format!("was said to give {outcome:?}, and gave {:?}", run.and_then(|run| run.code))),
    });
    let (printed, told) = (run.map_or(&[][..], |run| &run.output), excerpt.text.lines());
    let is_disturbed =
        is_cut_short || facts.person_typed || facts.unconfirmed || world.counts.borrow().contains(&"send");
    let is_right = match run {
        _ if facts.private || is_disturbed => {
            let is_own = |id: &str| {
                result.command.split(' ').nth(1).is_some_and(|own| own.starts_with(id) || id.starts_with(own))
            };
            let ids = told.filter_map(|line| line.split_once(" of ")?.1.split(|c: char| !c.is_alphanumeric()).next());
            // ssh's last words may follow half a line.
            let ids = ids.filter(|id| !(facts.cut_off && *id == "Connection"));
            let is_whole = is_cut_short
                || facts.unconfirmed
                || facts.private
                || excerpt.text.matches('\n').count() >= printed.len();
            is_whole && { ids }.all(is_own)
        }
        _ => told.eq(printed),
    };
    if is_right { Ok(()) } else { Err(format!("was said to print {:?}, and printed {printed:?}", excerpt.text)) }
}
