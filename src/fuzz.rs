//! What `scripts/fuzz` gives its inputs to: one function for each parser, which panics if that breaks a promise. Most
//! promise the same result however their input is split. It is no part of the library.

use std::sync::Arc;

use regex::Regex;

use crate::config::Policy;
use crate::gate::{Prefix, Ruling};
use crate::judge::{self, Effect, Language};
use crate::link::serial::telnet::Telnet;
use crate::model::{Key, Size, Who};
use crate::shell::{self, Editor, Filter, Kind, Mark, Token, Tracker};
use crate::store::{self, Search, Snapshot};
use crate::term::{Decoder, Emulator, MaskRules, Modes, Scanner, strokes};
use crate::tmux::protocol::{Notification, Parsed, Parser};
use crate::wire::frames::{self, ToHost, ToTerminal};
use crate::wire::rpc::{self, Request};
use crate::wire::start::Start;

/// The token of the marks in the samples.
const TOKEN: Token = Token(0xabc123);

/// The scanner, the modes, the marks, the emulator and masking. Three bytes give the size and the splitting.
pub fn output(input: &[u8]) {
    let &[cols, rows, step, ref stream @ ..] = input else { return };
    let size = Size::new(u16::from(cols % 40) + 2, u16::from(rows % 8) + 2);
    let transcript = |step: usize| {
        let (mut emulator, mut text) =
            (Emulator::new(size).masking(MaskRules::new(Vec::new()).masker()), String::new());
        let (mut scanner, mut modes, mut tracker) = (Scanner::default(), Modes::default(), Tracker::default());
        let (mut filter, mut shown) = (Filter::new(TOKEN), Vec::new());
        tracker.begin(Who::Person, "", &emulator.caret(), false);
        for piece in stream.chunks(step) {
            scanner.feed(piece, |token| modes.apply(token));
            filter.feed(piece, &mut shown, &mut Vec::new());
            emulator.draw(piece, |emulator, string| {
                Mark::parse(string, TOKEN).into_iter().for_each(|mark| tracker.mark(mark, &emulator.caret()));
            });
            text.extend(emulator.take_committed().map(|chunk| chunk.text));
        }
        let (live, screen) = (emulator.live(), emulator.screen());
        assert_eq!(text.matches('\n').count() as u64 + 1, live.first.0);
        assert!(!text.contains(|c: char| c.is_control() && !"\n\t".contains(c)), "{text:?}");
        assert_eq!(modes.full_screen(), screen.full_screen);
        let _ = (
            emulator.overlay(&["a".into(), "notice".into()]),
            emulator.repaint("", &modes),
            emulator.preview(Size::new(9, 3), None),
        );
        emulator.resize(Size::new(size.rows + 1, size.cols % 7 + 2));
        (text, live, screen.rows, modes, shown, emulator.live())
    };
    assert_eq!(transcript(usize::from(step) + 1), transcript(usize::MAX));
}

/// The key decoder, which must pass on every byte, and the prefix behind it.
pub fn keys(input: &[u8]) {
    let &[step, ref stream @ ..] = input else { return };
    let Ok(key) = "ctrl-]".parse::<Key>() else { return };
    let decode = |step: usize| {
        let (mut decoder, mut prefix) = (Decoder::default(), Prefix::new(key, true));
        let (mut all, mut passed, mut commands) = (Vec::new(), Vec::new(), Vec::new());
        for piece in stream.chunks(step) {
            decoder.feed(piece, |unit, bytes| {
                all.extend_from_slice(bytes);
                commands.extend(prefix.take(unit, bytes, &mut passed));
            });
        }
        assert_eq!([&all, decoder.held()].concat(), stream);
        (passed, commands)
    };
    assert_eq!(decode(usize::from(step) + 1), decode(usize::MAX));
    strokes(stream);
}

/// Frames and calls. A read or a wait is carried out too, on a short transcript.
pub fn socket(input: &[u8]) {
    let _ = (frames::read::<ToHost>(input), frames::read::<ToTerminal>(input), frames::read::<Start>(input));
    let mut emulator = Emulator::new(Size::new(10, 3));
    emulator.draw("$ ls\r\né漢 one\r\n\r\ntwo two two two\r\nthree\r\n$ ".as_bytes(), |_, _| {});
    let recent = emulator.take_committed().into_iter().map(Arc::new).collect();
    let snapshot = Snapshot::of(&emulator, None, recent);
    match rpc::parse_call(input).1 {
        Ok(Request::Read(read)) => drop(store::excerpt(&snapshot, &read, &|| false)),
        Ok(Request::Wait(wait)) => {
            drop(Search::new(wait, &snapshot.live).ok().flatten().map(|mut search| search.scan(&snapshot, &|| false)))
        }
        _ => {}
    }
}

/// tmux's control mode: any lines, and any bytes as a pane's output.
pub fn tmux(input: &[u8]) {
    let mut parser = Parser::new("last".into());
    input.split(|&byte| byte == b'\n').for_each(|line| drop(parser.line(line)));
    // A reply ends at its last line, whatever has come before it.
    assert!(matches!(parser.line(b"last"), Some(Parsed::Reply(_))));
    let escaped = |&byte: &u8| if byte < b' ' || byte == b'\\' { format!("\\{byte:03o}").into() } else { vec![byte] };
    let line = [b"%extended-output %7 0 : ".into(), input.iter().flat_map(escaped).collect::<Vec<u8>>()].concat();
    assert_eq!(parser.line(&line), Some(Parsed::Notification(Notification::Output { pane: 7, bytes: input.into() })));
}

/// The telnet layer: what a server sends, and that any data arrives as it was sent.
pub fn telnet(input: &[u8]) {
    let &[step, ref stream @ ..] = input else { return };
    let receive = |stream: &[u8], step: usize| {
        let (mut telnet, mut data, mut answers) = (Telnet::new(true).0, Vec::new(), Vec::new());
        stream.chunks(step).for_each(|piece| telnet.receive(piece, &mut data, &mut answers));
        assert!(answers.len() <= stream.len());
        (data, answers, telnet.baud, telnet.has_com_port())
    };
    assert_eq!(receive(stream, usize::from(step) + 1), receive(stream, usize::MAX));
    let will_be_binary = [255, 251, 0];
    assert_eq!(receive(&[&will_be_binary[..], &Telnet::new(true).0.encode(stream)].concat(), 7).0, stream);
}

/// Splitting a command line, judging it by rules, and planning how to type it.
pub fn command(input: &[u8]) {
    static POLICY: std::sync::LazyLock<Policy> = std::sync::LazyLock::new(|| {
        let rule = |rule| Regex::new(rule).into_iter().collect();
        Policy { deny: rule(r"^rm\b"), ask: rule("^git push"), allow: rule(r"^ls\b") }
    });
    let line = String::from_utf8_lossy(input).replace('\0', "");
    assert!(Ruling::of(&format!("rm x\n{line}"), Language::Shell, &POLICY).denied.is_some());
    let _ = Ruling::of(&line, Language::Shell, &POLICY);
    for kind in [Kind::Bash, Kind::Zsh, Kind::Fish, Kind::Sh] {
        let editor = Editor { kind, hooked: true, pastes: false, room: Some(60), crowded: false, encoding: None };
        // Without a paste, a control character would be taken as a key.
        let lines = shell::plan(&line, editor).lines;
        assert!(lines.iter().all(|line| !line.contains(char::is_control)), "{lines:?}");
    }
}

/// The judge, in every language. No text may hide what destroys ahead of it.
pub fn judge(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    for (language, first) in [
        (Language::Shell, "rm x"),
        (Language::Sql, "drop table x;"),
        (Language::PowerShell, "del x"),
        (Language::Device, "reload"),
        (Language::Redis, "flushall"),
        (Language::Code, "os.remove(x)"),
    ] {
        assert_eq!(judge::judge_with_commands(&format!("{first}\n{text}"), language).effect(), Effect::Destroys);
    }
}

#[test]
fn each_sample_and_each_finding_passes() {
    let targets = [
        ("output", output as fn(&[u8])),
        ("keys", keys),
        ("socket", socket),
        ("tmux", tmux),
        ("telnet", telnet),
        ("command", command),
        ("judge", judge),
    ];
    for (name, target) in targets {
        let folder = format!("{}/tests/fuzz/{name}", env!("CARGO_MANIFEST_DIR"));
        let inputs: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        assert!(!inputs.is_empty());
        for path in inputs {
            eprintln!("{}", path.display());
            target(&std::fs::read(path).unwrap());
        }
    }
}
