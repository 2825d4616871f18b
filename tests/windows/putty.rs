//! `sys::putty`, against real PuTTY.

use std::time::Duration;

use pairtty::__putty::{WindowState, windows};
use windows_sys::Win32::System::Ole::{CF_DIB, CF_PRIVATEFIRST};
use windows_sys::Win32::UI::WindowsAndMessaging::GetForegroundWindow;

use crate::harness::{BASH, Clipboard, Desktop, Putty, World, holds, linux_path, until};

#[track_caller]
fn refused<T: std::fmt::Debug, E: ToString>(outcome: Result<T, E>, code: &str) -> String {
    let error = outcome.map_err(|error| error.to_string()).unwrap_err();
    assert!(error.starts_with(&format!("{code}: ")), "{error}");
    error
}

fn send(putty: &Putty, text: &str) {
    assert_eq!(putty.window.send(text.as_bytes()).unwrap(), text.len());
}

/// Text, a page's HTML, and a picture of two by two.
fn copied() -> Vec<(u32, Vec<u8>)> {
    let header = [40, 2, 2, 1 | 32 << 16, 0, 16, 0, 0, 0, 0];
    let picture = header.into_iter().chain([0xff, 0xff00, 0xff_0000, 0]).flat_map(u32::to_le_bytes).collect();
    let html = (Clipboard::format("HTML Format"), b"<b>secret</b>\0".into());
    vec![(Clipboard::TEXT, Clipboard::text("my sécret")), html, (CF_DIB.into(), picture)]
}

#[test]
fn windows_are_known_by_their_program_and_never_by_their_title() {
    let (world, desktop) = (World::new(), Desktop::take());
    let renamed = world.write("Lab-Term.exe", std::fs::read(Desktop::program("putty.exe")).unwrap());
    let all = [
        desktop.putty(&world, "web1"),
        desktop.open(&world, &Desktop::program("puttytel.exe"), "sw1", &[]),
        desktop.open(&world, &renamed, "web2 - PuTTY", &[]),
    ];
    let listed = |extra: &[String]| {
        let windows = windows(extra).unwrap();
        let of = |putty: &Putty| windows.iter().find(|window| window.pid == putty.window.pid).cloned();
        all.iter().filter_map(of).map(|window| format!("{} {}", window.exe, window.title)).collect::<Vec<_>>()
    };
    assert_eq!(listed(&[]), ["putty.exe web1", "puttytel.exe sw1"]);
    assert_eq!(listed(&["lab-term".into()])[2], "Lab-Term.exe web2 - PuTTY");

    all[0].print("\x1b]0;Notepad\x07");
    until("the title", || holds(listed(&[])[0] == "putty.exe Notepad", listed(&[])));
    assert_eq!(all[0].window.current_title().unwrap(), "Notepad");
}

#[test]
fn keys_reach_only_their_window_in_order_and_the_focus_stays() {
    let (world, desktop) = (World::new(), Desktop::take());
    let (behind, front) = (desktop.putty(&world, "behind"), desktop.putty(&world, "front"));
    // SAFETY: it touches no memory of ours.
    let focus = || unsafe { GetForegroundWindow() };
    let before = focus();
    let text = "é漢😀 \"A\"\t\x03\x04\x1b\x1bf\x1b[1;5C\x1b[2~a\x7fb\r".repeat(20);
    send(&behind, &text);
    behind.has_typed(&text);
    send(&front, "x");
    front.has_typed("x");
    behind.window.copy_all().and_then(|_| behind.window.clear_scrollback()).unwrap();
    assert!(focus() == before && !behind.window.is_in_front());

    // The start of a character waits for its rest.
    assert_eq!(front.window.send(&"y漢".as_bytes()[..3]).unwrap(), 1);
    refused(front.window.send(b"z\xff"), "unsupported");
    front.has_typed("xy");
}

#[test]
fn putty_chooses_the_bytes_of_its_keys_by_its_own_modes() {
    let (world, desktop) = (World::new(), Desktop::take());
    let putty = desktop.open(&world, &Desktop::program("putty.exe"), "keys", &[("BackspaceIsDelete", 0)]);
    send(&putty, "\x1b[A\x1bOD\x7f\x1b[H\x1b[F\x1b[3~\x1b[6~\x1bOP\x1b[15~\x1b[24~");
    let plain = "\x1b[A\x1b[D\x08\x1b[1~\x1b[4~\x1b[3~\x1b[6~\x1b[11~\x1b[15~\x1b[24~";
    putty.has_typed(plain);
    putty.print("\x1b[?1h\x1b=ready");
    putty.shows("ready");
    send(&putty, "\x1b[A\r");
    putty.has_typed(&format!("{plain}\x1bOA\r"));
}

#[test]
fn the_text_has_the_scrollback_until_that_is_cleared_and_wrapped_lines_are_whole() {
    let (world, desktop) = (World::new(), Desktop::take());
    let putty = desktop.putty(&world, "text");
    assert_eq!(putty.window.copy_all().unwrap().trim(), "");
    let lines = (1..=100).map(|number| format!("line {number}\n")).collect::<String>() + &"é漢😀x".repeat(40) + "\nend";
    putty.print(&lines.replace('\n', "\r\n"));
    assert_eq!(putty.shows("end").trim_end(), lines);
    putty.window.clear_scrollback().unwrap();
    let left = putty.shows("end");
    assert!(left.starts_with("line ") && left.lines().count() <= 24 && lines.ends_with(left.trim_end()), "{left}");
}

#[test]
fn the_clipboard_is_left_as_it_was_in_every_format_or_empty() {
    let (world, desktop) = (World::new(), Desktop::take());
    let putty = desktop.putty(&world, "clipboard");
    putty.print("output");
    for contents in [copied(), copied().split_off(2), Vec::new()] {
        desktop.clipboard().set(&contents);
        let before = desktop.clipboard().contents();
        assert!(contents.iter().all(|(format, _)| before.contains_key(format)));
        assert_eq!(putty.shows("output").trim_end(), "output");
        assert_eq!(desktop.clipboard().contents(), before);
    }
}

#[test]
fn a_clipboard_that_is_held_or_could_not_be_put_back_is_an_error_and_untouched() {
    let (world, desktop) = (World::new(), Desktop::take());
    let putty = desktop.putty(&world, "held");
    putty.print("output");
    let held = desktop.clipboard();
    held.set(&copied());
    let before = held.contents();
    let error = std::thread::scope(|scope| {
        scope
            .spawn({
                let window = &putty.window;
                move || refused(window.copy_all(), "busy")
            })
            .join()
            .unwrap()
    });
    assert!(error.contains("holding the clipboard") && !error.contains("cret"), "{error}");
    assert_eq!(held.contents(), before);
    drop(held);
    putty.shows("output");

    desktop.clipboard().set(&[(CF_PRIVATEFIRST.into(), b"private".into())]);
    assert!(refused(putty.window.copy_all(), "busy").contains("couldn't be put back"));
    assert_eq!(desktop.clipboard().contents()[&CF_PRIVATEFIRST.into()], b"private");
}

#[test]
fn what_another_program_copies_meanwhile_is_never_taken_for_the_windows_text() {
    let (world, desktop) = (World::new(), Desktop::take());
    let putty = desktop.putty(&world, "race");
    putty.print("output");
    putty.shows("output");
    let window = &putty.window;
    std::thread::scope(|scope| {
        let reader =
            scope.spawn(|| (0..60).map(|_| window.copy_all().map_err(|error| error.to_string())).collect::<Vec<_>>());
        // The pauses vary, so that it comes at each step of a read.
        for pause in (0..4000).step_by(170).cycle().map(Duration::from_micros).take_while(|_| !reader.is_finished()) {
            let clipboard = desktop.clipboard();
            clipboard.set(&copied());
            std::thread::sleep(pause);
            drop(clipboard);
            std::thread::sleep(4 * pause);
        }
        let (texts, errors): (Vec<_>, Vec<_>) = reader.join().unwrap().into_iter().partition(Result::is_ok);
        assert!(!texts.is_empty() && texts.iter().flatten().all(|text| text.trim_end() == "output"), "{texts:?}");
        errors.into_iter().for_each(|error| _ = refused(error, "busy"));
    });
    assert_eq!(desktop.clipboard().contents()[&Clipboard::TEXT], Clipboard::text("my sécret"));
}

#[test]
fn readers_take_turns_and_each_gets_its_own_window() {
    let (world, desktop) = (World::new(), Desktop::take());
    let both = ["one", "two"].map(|name| (name, desktop.putty(&world, name)));
    for (name, putty) in &both {
        putty.print(name);
        putty.shows(name);
    }
    desktop.clipboard().set(&copied());
    let before = desktop.clipboard().contents();
    std::thread::scope(|scope| {
        for (name, window) in both.iter().map(|(name, putty)| (name, &putty.window)) {
            scope.spawn(move || (0..30).for_each(|_| assert_eq!(window.copy_all().unwrap().trim_end(), *name)));
        }
    });
    assert_eq!(desktop.clipboard().contents(), before);
}

#[test]
fn a_dead_window_refuses_keys_but_can_be_read_and_a_closed_one_refuses_all() {
    let (world, desktop) = (World::new(), Desktop::take());
    let putty = desktop.putty(&world, "dead");
    putty.print("last words");
    assert_eq!(putty.window.state(), WindowState::Alive);
    putty.end_connection();
    assert_eq!(putty.window.state(), WindowState::Blocked);
    assert!(refused(putty.window.send(b"a"), "unreachable").contains("dialog"));
    assert_eq!(windows(&[]).unwrap().iter().filter(|window| window.pid == putty.window.pid).count(), 1);
    putty.dismiss_dialog();
    assert!(refused(putty.window.send(b"b"), "ended").contains("lost its connection"));
    putty.shows("last words");
    assert_eq!(putty.typed(), "");

    putty.close();
    refused(putty.window.send(b"c"), "ended");
    refused(putty.window.copy_all(), "ended");
    refused(putty.window.clear_scrollback(), "ended");
    assert_eq!(putty.window.current_title(), None);
}

#[test]
fn under_wine_bash_runs_commands_recalls_them_and_is_interrupted() {
    let (world, desktop) = (World::new(), Desktop::take());
    let putty = desktop.putty(&world, "bash").running(&world, BASH);
    putty.shows("$");
    send(&putty, "echo é漢$((6 * 7))x\x7f\r");
    putty.shows("\né漢42\n$");
    send(&putty, "\x1b[A!\r");
    putty.shows("\né漢42!\n$");
    send(&putty, "sh -c 'echo started; exec sleep 600'\r");
    putty.shows("\nstarted");
    send(&putty, "\x03");
    putty.shows("^C\n$");
    send(&putty, "echo status $?; exit\r");
    putty.shows("status 130");
    until("the end", || holds(putty.window.state() != WindowState::Alive, "it is alive"));
}

#[test]
fn under_wine_a_device_is_paged_through() {
    let (world, desktop) = (World::new(), Desktop::take());
    let putty = desktop.putty(&world, "sw1").running(&world, &["python3", &linux_path("tests/e2e/router.py"), "sw1"]);
    putty.shows("sw1>");
    send(&putty, "show\r");
    putty.shows("line 22\n --More--");
    send(&putty, "  ");
    putty.shows("line 60\nsw1>");
    assert_eq!(std::fs::read_to_string(world.path("received")).unwrap(), "show\n");
}
