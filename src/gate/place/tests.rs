use super::*;
use crate::model::{LineNo, Login};

fn shell(folder: &str) -> Whereabouts {
    let login = Login { pid: 7, folder: folder.into(), ..Login::default() };
    Whereabouts { place: Place::Shell(login), job: Some(7), text: "$ ".into(), ..Whereabouts::default() }
}

fn far(hops: &[u64]) -> Whereabouts {
    let place = Place::Prompt("$ ".into());
    Whereabouts { place, job: Some(8), connection: Some(8), hops: hops.into(), ..shell("") }
}

fn program(recipient: Recipient, line: u64, text: &str) -> Whereabouts {
    Whereabouts { recipient, line: LineNo(line), text: text.into(), job: Some(9), within: Some(1), ..shell("/") }
}

fn ended(code: i32, second: u64) -> Option<Gone> {
    Some(Gone { code: Some(code), at: Some(Duration::from_secs(second)) })
}

/// `a` is a line of the agent's, `x` one that leaves, `p` one of the person's and `k` a key of theirs.
fn judge(then: &Whereabouts, keys: &str, now: &Whereabouts, gone: Option<Gone>) -> Option<Change> {
    let (mut history, agent) = (KeyHistory::default(), Who::Agent("a".into()));
    for key in keys.chars() {
        let who = if "ax".contains(key) { &agent } else { &Who::Person };
        if key != 'k' {
            history.enter(who, key == 'x');
        }
        history.press(who, Some(Duration::ZERO));
    }
    history.for_keys(&agent, then, &Whereabouts { leaves: history.leaves, ..now.clone() }, gone)
}

#[test]
fn a_place_is_a_change_unless_the_reader_alone_has_led_there() {
    let (home, other) = (shell("/"), shell("/usr"));
    let verdicts = ["", "a", "p", "ap", "ak"].map(|keys| judge(&home, keys, &other, None).is_some());
    assert_eq!(verdicts, [true, false, true, true, false]);
    assert_eq!(judge(&home, "pp", &home, None), None);
}

#[test]
fn each_connection_that_has_ended_must_have_been_left() {
    let lost = Some(Change::Connection);
    assert_eq!(judge(&far(&[1]), "a", &shell("/"), ended(255, 0)), lost);
    assert_eq!(judge(&far(&[1]), "x", &shell("/"), ended(0, 0)), None);
    assert_eq!(judge(&far(&[1, 2]), "x", &shell("/"), ended(0, 0)), lost);
    assert_eq!(judge(&far(&[1]), "x", &Whereabouts { broke: Some(LineNo(3)), ..shell("/") }, ended(255, 0)), lost);
    assert_eq!(judge(&far(&[]), "a", &Whereabouts { broke: Some(LineNo(3)), ..far(&[]) }, None), lost);
}

#[test]
fn a_question_is_known_by_its_line_and_its_text() {
    let asks = |line, text| program(Recipient::Question, line, text);
    let first = asks(3, "Keep (9 s)? ");
    for (keys, now, is_change) in [
        ("", asks(3, "Keep (8 s)? "), false),
        ("", asks(3, "Keep (9 s)? Delete? "), true),
        ("", asks(4, "Keep (9 s)? "), true),
        ("p", asks(3, "Keep (9 s)? "), true),
        ("a", asks(4, "Delete? "), false),
        ("ak", asks(5, "Delete? "), true),
    ] {
        assert_eq!(judge(&first, keys, &now, None), is_change.then_some(Change::Question), "{keys} {now:?}");
    }
}

#[test]
fn a_programs_end_is_expected_only_soon_after_the_readers_keys_and_if_it_was_not_killed() {
    let editor = program(Recipient::Program, 3, "");
    let ends = [("a", 0, 1), ("a", 130, 1), ("a", 137, 1), ("a", 0, 60), ("", 0, 1), ("ak", 0, 1)];
    let verdicts = ends.map(|(keys, code, second)| judge(&editor, keys, &shell("/"), ended(code, second)).is_some());
    assert_eq!(verdicts, [false, false, true, true, true, true]);
}
