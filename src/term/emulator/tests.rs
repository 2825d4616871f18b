use proptest::prelude::*;

use super::*;
use crate::term::Modes;
use crate::term::testing::{config, output, transcript};

fn lines(cols: u16, rows: u16, stream: &[u8]) -> Vec<String> {
    let mut emulator = Emulator::new(Size::new(cols, rows));
    emulator.feed(stream);
    transcript(&mut emulator)
}

fn text(stream: &str) -> Vec<String> {
    lines(80, 5, stream.replace('\n', "\r\n").as_bytes())
}

#[test]
fn redraws_are_resolved() {
    let bar: String = (1..=2000).map(|n| format!("\r{n}%")).collect();
    assert_eq!(text(&format!("{bar}\n")), ["2000%"]);
    assert_eq!(text("a 0\nb 0\nc 0\n\x1b[3Aa 1\n\x1b[2Kb\n\n"), ["a 1", "b", "c 0"]);
}

#[test]
fn soft_wraps_are_joined_and_full_rows_are_not() {
    let (long, full) = ("x".repeat(3000), "y".repeat(80));
    assert_eq!(text(&format!("{long}\n{full}\nnext\n")), [&long, &full, "next"]);
    let spaced = format!("{}   z", "x".repeat(79));
    assert_eq!(text(&spaced), [spaced]);
    assert_eq!(lines(5, 2, "abcd漢字漢字漢字".as_bytes()), ["abcd漢字漢字漢字"]);
}

#[test]
fn a_full_row_that_overwrites_a_wrapped_one_ends_its_line() {
    let full = "y".repeat(80);
    assert_eq!(text(&format!("{}\x1b[A\r{full}\nb", "x".repeat(81))), [&full, "b"]);
}

#[test]
fn invalid_bytes_become_replacement_marks() {
    assert_eq!(lines(80, 5, b"\xd6\xd0 \xff \xe2\x94\x1b[m ok"), ["�� � � ok"]);
}

#[test]
fn tabs_stay_tabs_until_they_are_overwritten() {
    assert_eq!(text("all:\n\tcc\t-o x\n1234567\t\tz\n"), ["all:", "\tcc\t-o x", "1234567\t\tz"]);
    assert_eq!(text("\tb\r123\n"), ["123     b"]);
    assert_eq!(text("0123456789\r\tx\n"), ["01234567x9"]);
    for width in 70..90 {
        let line = format!("{}\ta\tb", "x".repeat(width));
        assert_eq!(text(&line), [line]);
    }
}

#[test]
fn no_way_of_clearing_loses_a_line() {
    for clear in ["\x1b[H\x1b[2J\x1b[3J", "\x1b[2J\x1b[H", "\x1b[H\x1b[J", "\x1bc", "\x1b[2J"] {
        assert_eq!(text(&format!("a\n\nb\n{clear}c\n")), ["a", "", "b", "c"], "{clear:?}");
    }
    assert_eq!(text("$ a\r\x1b[J$ b"), ["$ b"]);
}

#[test]
fn full_screen_programs_are_left_out() {
    for mode in [47, 1047, 1049] {
        assert_eq!(text(&format!("a\n\x1b[?{mode}h\x1b[2J{}\x1b[?{mode}lb\n", "vim\n".repeat(20))), ["a", "b"]);
    }
}

#[test]
fn lines_that_scroll_inside_a_region_are_kept() {
    let numbers: String = (1..=9).map(|n| format!("{n}\n")).collect();
    let lines = text(&format!("\x1b[1;4r\x1b7\x1b[5Hbar\x1b8{numbers}"));
    assert_eq!(lines[..9].join("\n") + "\n", numbers);
}

#[test]
fn a_line_past_the_limit_continues_on_the_next() {
    let lengths: Vec<usize> = text(&"x".repeat((2 << 20) + 7)).iter().map(String::len).collect();
    assert_eq!(lengths, [1 << 20, 1 << 20, 7]);
}

#[test]
fn the_cursor_is_on_the_transcripts_line_wherever_a_long_one_is_cut() {
    for (text, more) in [("x", 0), ("x", 5), ("x", 200), ("漢", 1)] {
        let mut emulator = Emulator::new(Size::new(80, 5));
        emulator.feed(text.repeat((1 << 20) / text.len() + more).as_bytes());
        for line in 0..8 {
            assert_eq!(emulator.caret().line, emulator.live().cursor_line, "{text} {more} {line}");
            emulator.feed(b"\r\n$ ");
        }
    }
}

#[test]
fn a_few_bytes_that_fill_and_clear_screens_leave_a_bounded_transcript_that_says_so() {
    let mut emulator = Emulator::new(Size::new(200, 50));
    emulator.feed("\x1b#8\x1b[2J".repeat(1000).as_bytes());
    let text = emulator.take_committed().unwrap().text;
    assert!(text.len() < 5 << 20 && text.ends_with("too fast to be recorded]\n"), "{}", text.len());
    emulator.feed(b"after\x1b[2J");
    assert_eq!(transcript(&mut emulator), ["after"]);
}

#[test]
fn the_crates_own_faults_are_mended() {
    assert_eq!(lines(10, 3, b"0123456789\x1b[1;6H\x1b[9P"), ["01234"]);
    assert_eq!(lines(10, 3, b"a\r\nbc\x08\x08\x1b[1J"), ["", " c"]);
    assert_eq!(lines(10, 3, b"-\x1b[4b"), ["-----"]);
    assert_eq!(text(&format!("e{}", "\u{301}".repeat(9999)))[0].chars().count(), 31);
}

#[test]
fn a_resize_through_a_wide_character_or_between_cr_and_lf_damages_nothing() {
    let mut emulator = Emulator::new(Size::new(10, 3));
    emulator.feed("12345678漢\r".as_bytes());
    emulator.resize(Size::new(9, 3));
    emulator.feed(b"\nnext");
    assert_eq!(emulator.live().lines, ["12345678漢", "next"]);
    emulator.feed(b"\x1b[1;9Hx");
    assert_eq!(transcript(&mut emulator), ["12345678x漢", "next"]);
}

#[test]
fn a_resize_behind_a_full_screen_program_is_caught_up_with() {
    let mut emulator = Emulator::new(Size::new(20, 4));
    emulator.feed(b"one two three four five\r\n$ vim\r\n\x1b[?1049h~");
    emulator.resize(Size::new(7, 2));
    emulator.feed(b"\x1b[?1049l$ x");
    assert_eq!(transcript(&mut emulator), ["one two three four five", "$ vim", "$ x"]);
}

#[test]
fn rows_move_to_where_the_persons_terminal_says_they_are() {
    let mut emulator = Emulator::new(Size::new(20, 10));
    emulator.feed(b"hello\r\n\x1b[6n");
    emulator.cursor_reported(7);
    emulator.feed(b"\x1b[7;1H> x\r\n\r\n\r\n\r\n\r\ny");
    assert_eq!(transcript(&mut emulator), ["hello", "> x", "", "", "", "", "y"]);
}

#[test]
fn the_chosen_entry_of_a_menu_is_highlighted_and_its_backdrop_is_not() {
    let mut emulator = Emulator::new(Size::new(20, 4));
    emulator.feed(b"\x1b[44m\x1b[2Jone\r\n\x1b[41m two \x1b[44m\r\nthree");
    assert_eq!(emulator.screen().highlights, [crate::model::Highlight { row: 2, text: "two".into() }]);
}

#[test]
fn private_output_is_drawn_for_the_person_and_never_read_or_committed() {
    let mut emulator = Emulator::new(Size::new(20, 4));
    emulator.feed(b"before\r\n$ ");
    emulator.set_private(true);
    emulator.feed(format!("{}\x1b]2;hush\x07\x1b[7mhush\x1b7\x1b[m\r\nhush h", "hush 漢\r\n".repeat(9)).as_bytes());
    emulator.set_private(false);
    emulator.feed(b"\x1b[3b\r\nafter");
    assert!(emulator.repaint("", &Modes::default()).contains("hush 漢"));
    emulator.resize(Size::new(12, 5));
    assert!(
        !format!("{:?}", (emulator.screen(), emulator.title(), emulator.caret(), emulator.lines_above()))
            .contains("hush")
    );
    emulator.feed(b"\r\n\r\n\r\n\r\n\r\n\x1b8last");
    let lines = transcript(&mut emulator);
    let written: Vec<&str> = lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty()).collect();
    assert_eq!(written, ["before", "$", "[pairtty: private; what was printed here was not kept]", "after", "last"]);
}

#[test]
fn a_string_that_was_open_in_a_private_stretch_gives_nothing_of_that_away() {
    let mut emulator = Emulator::new(Size::new(20, 4));
    emulator.set_private(true);
    emulator.feed(b"\x1b]0;hush\r\nhush");
    assert_eq!(emulator.withheld(), 0);
    emulator.set_private(false);
    emulator.feed(b"\r\nafter\x1b[m");
    assert_eq!(transcript(&mut emulator)[1..], ["", "after"]);
}

/// All that the person could see of a terminal, and what the next output would meet.
fn state(emulator: &Emulator) -> impl PartialEq + std::fmt::Debug + use<> {
    let grid = emulator.term.grid();
    let look = |cell: &Cell| {
        let layout = alacritty_terminal::term::cell::Flags::WRAPLINE | cells::SPACERS;
        let spacer = cell.flags.intersects(cells::SPACERS);
        (cells::glyph(cell), (!spacer).then_some((cell.fg, cell.bg, cell.flags - layout)).filter(|_| cell.c > ' '))
    };
    let cells: Vec<_> = grid.display_iter().map(|cell| look(&cell)).collect();
    (cells, grid.cursor.clone(), grid.saved_cursor.clone(), *emulator.term.mode(), emulator.shifted)
}

/// That, with the look of blanks too, the combining marks, the wraps and the region.
fn whole_state(emulator: &Emulator) -> impl PartialEq + std::fmt::Debug + use<> {
    let grid = emulator.term.grid();
    let row = |row: usize| {
        let (cells, mut painted) = (&grid[Line(row as i32)][..], String::new());
        let padded = cells[cells.len() - 1].flags.intersects(cells::SPACERS);
        let backgrounds: Vec<_> = cells[..cells.len() - usize::from(padded)].iter().map(|cell| cell.bg).collect();
        cells::append(cells, Tabs::Spaces, &mut painted);
        (painted.trim_end().to_owned(), backgrounds, cells::wraps(cells) && row + 1 < grid.screen_lines())
    };
    let rows: Vec<_> = (0..grid.screen_lines()).map(row).collect();
    (rows, state(emulator), emulator.region.clone(), emulator.title.clone())
}

proptest! {
    #![proptest_config(config(1000))]

    #[test]
    fn any_split_of_a_stream_gives_the_same_transcript(
        pieces in output(),
        noise in prop::collection::vec(any::<u8>(), 0..20),
        steps in prop::collection::vec(1..9usize, 1..6),
        (cols, rows) in (2..30u16, 2..8u16),
    ) {
        let stream = [pieces.concat().as_bytes(), &noise, pieces.concat().as_bytes()].concat();
        let mut split = Emulator::new(Size::new(cols, rows));
        let mut rest = &stream[..];
        for &step in steps.iter().cycle().take(stream.len()) {
            let (piece, after) = rest.split_at(step.min(rest.len()));
            split.feed(piece);
            rest = after;
        }
        prop_assert_eq!(transcript(&mut split), lines(cols, rows, &stream));
    }

    #[test]
    fn resizing_never_changes_plain_lines(
        pieces in prop::collection::vec(("[a-c 漢\t]{0,30}[a-c]|\r|e\u{301}", 2..30u16, 2..8u16), 1..12),
    ) {
        let mut emulator = Emulator::new(Size::new(10, 4));
        let mut expected = String::new();
        for (piece, cols, rows) in pieces {
            emulator.feed(piece.as_bytes());
            emulator.resize(Size::new(cols, rows));
            expected += &piece.replace('\r', "\n");
            if piece == "\r" {
                emulator.feed(b"\n");
            }
        }
        prop_assert_eq!(transcript(&mut emulator), expected.lines().collect::<Vec<_>>());
    }

    #[test]
    fn no_output_and_no_resize_panics_or_moves_the_cursor_off_the_screen(
        steps in prop::collection::vec((output(), 0..30u16, 0..8u16, 0..9u32), 1..5),
    ) {
        let mut emulator = Emulator::new(Size::new(10, 4));
        for (pieces, cols, rows, reported) in steps {
            emulator.feed(pieces.concat().as_bytes());
            emulator.cursor_reported(reported);
            emulator.resize(Size::new(cols, rows));
            let (screen, live) = (emulator.screen(), emulator.live());
            prop_assert!(screen.cursor_row <= screen.size.rows && screen.cursor_col <= screen.size.cols);
            prop_assert!(live.cursor_line <= live.end());
            prop_assert!(screen.full_screen || emulator.caret().line == live.cursor_line);
        }
    }

    #[test]
    fn the_fast_path_for_ascii_draws_what_the_plain_one_does(pieces in output(), ascii in "[ -~]{1,40}") {
        let [mut fast, mut plain] = [(); 2].map(|()| Emulator::new(Size::new(12, 4)));
        fast.feed((pieces.concat() + &ascii).as_bytes());
        plain.feed(pieces.concat().as_bytes());
        ascii.chars().for_each(|c| plain.print(c));
        prop_assert_eq!(state(&fast), state(&plain));
        prop_assert_eq!(transcript(&mut fast), transcript(&mut plain));
    }

    #[test]
    fn sequences_that_skip_the_crates_parser_do_what_it_does(
        pieces in output(),
        pen in "(\x1b\\[(4:3;58;5;1|1;7;44)m)?",
        sequence in "\x1b\\[(([0-4]?[0-9])?(;([034]?[0-9])?){0,2}m|K|[0-9]{0,6}([;:][0-9]{0,2}){0,2}H)",
    ) {
        let [mut fast, mut plain] = [(); 2].map(|()| Emulator::new(Size::new(12, 4)));
        // In the first column, erasing also says something of the row above.
        let before = pieces.concat() + &pen + "x";
        fast.feed((before.clone() + &sequence).as_bytes());
        plain.feed(before.as_bytes());
        plain.pass(sequence.as_bytes());
        prop_assert_eq!(state(&fast), state(&plain));
        prop_assert!(fast.term.grid().display_iter().eq(plain.term.grid().display_iter()));
    }

    #[test]
    fn printable_text_ends_at_the_same_byte_eight_at_a_time(text in "[ ~a]{0,20}", rest in any::<[u8; 9]>()) {
        let bytes = [text.as_bytes(), &rest].concat();
        prop_assert_eq!(printable(&bytes), bytes.iter().take_while(|byte| (0x20..0x7f).contains(*byte)).count());
    }

    #[test]
    fn the_fast_path_for_lines_gives_what_drawing_them_does(
        before in prop_oneof![output(), Just(Vec::new()), prop::collection::vec("\x1b\\[3g|\x1bH|abc", 0..3)],
        lines in prop::collection::vec(prop_oneof![
            8 => "[a-c 漢é]{0,30}",
            4 => "[a 漢\t]{0,5}",
            8 => "([a 漢]{1,6}|\x1b\\[(|0|1|7|31|44|49|38;5;0|4:3)m|\x1b\\[K){0,8}",
            1 => "a([\r\x08\x7f\u{301}\u{9b}]|\x1b\\[[1-3][AKJ]|\x1b\\[>4m|\x1b\\]0;|\x07)b",
        ], 5..60),
        (cols, rows) in (2..30u16, 2..6u16),
    ) {
        let [mut fast, mut plain] = [(); 2].map(|()| Emulator::new(Size::new(cols, rows)));
        let stream = before.concat() + &lines.join("\r\n");
        fast.feed(stream.as_bytes());
        stream.split_inclusive('\n').for_each(|line| plain.feed(line.as_bytes()));
        prop_assert_eq!((whole_state(&fast), fast.margin, fast.reach), (whole_state(&plain), plain.margin, plain.reach));
        prop_assert_eq!(fast.live(), plain.live());
        prop_assert_eq!(transcript(&mut fast), transcript(&mut plain));
    }

    #[test]
    fn a_repaint_fed_to_a_new_terminal_gives_the_same_terminal(
        before in output(),
        switches in "(\x1b\\[\\?(1|25|1000|1006|1004|2004)[hl]|\x1b\\[[<>=][1-3]u|\x1b[=>H]|\x1b\\[3g|\x1b\\)0|\x07){0,5}",
        after in output(),
        (cols, rows, scrolled) in (4..20u16, 2..8u16, 0..9usize),
    ) {
        let (before, after) = (before.concat() + &switches, after.concat());
        // Nothing can be told to draw half a wide character, and `b` repeats what was printed last.
        let cuts = [&before, &after].iter().any(|text| text.contains(['@', 'P', 'X', 'K', 'J']) || text.contains("4h"));
        let before = if cuts { before.replace('漢', "") } else { before };
        let after = format!("\x1b[?25$p{after}");
        let [mut ours, mut theirs] = [(); 2].map(|()| Emulator::new(Size::new(cols, rows)));
        ours.feed(before.as_bytes());
        // Only the crate lets a restored cursor leave the region in origin mode.
        prop_assume!(!before.contains("?6h") || ours.region.contains(&ours.row()));
        // Nor can it be told that its last row goes on, as one that was scrolled down there does.
        for grid in [Some(ours.term.grid_mut()), ours.main.as_mut()].into_iter().flatten() {
            cells::set_wraps(&mut grid[Line(i32::from(rows) - 1)][..], false);
        }
        let modes = Modes::after(&before);
        let repaint = ours.repaint("", &modes);
        theirs.feed(("older\r\n".repeat(scrolled) + &repaint).as_bytes());
        prop_assert_eq!(theirs.take_answers(), "");
        prop_assert!(!repaint.replace("\x1b]2;title\x07", "").contains(['\x07', ']']));
        prop_assert_eq!(Modes::after(&repaint).for_keys(), modes.for_keys());
        prop_assert_eq!(whole_state(&theirs), whole_state(&ours));
        for emulator in [&mut ours, &mut theirs] {
            emulator.feed(after.as_bytes());
            emulator.feed(b"\x1b[?1049l\tz");
        }
        prop_assert_eq!(whole_state(&theirs), whole_state(&ours));
    }

    #[test]
    fn a_preview_fits_any_terminal_and_has_the_cursors_cell(pieces in output(), (cols, rows) in (2..20u16, 2..8u16)) {
        let (mut ours, mut theirs) = (Emulator::new(Size::new(12, 5)), Emulator::new(Size::new(cols, rows)));
        ours.feed((pieces.concat() + "\x1b(B\x0f\x1b[4l#\x08").as_bytes());
        theirs.feed(ours.preview(theirs.size(), Some("note")).concat().as_bytes());
        prop_assert!(theirs.take_committed().is_none());
        let under = |emulator: &Emulator| cells::glyph(&emulator.term.grid()[emulator.term.grid().cursor.point]);
        prop_assume!(under(&ours).is_ascii());
        prop_assert_eq!(under(&theirs), under(&ours));
    }

    #[test]
    fn a_notice_is_shown_and_leaves_no_trace(pieces in output(), cols in 6..20u16) {
        // Shifting cells can cut a wide character in half, and no terminal is told to draw that.
        let stream = pieces.concat();
        let stream = if stream.contains(['@', 'P', 'X', 'K', 'J']) || stream.contains("4h") { stream.replace('漢', "") } else { stream };
        let [mut ours, mut theirs] = [(); 2].map(|()| Emulator::new(Size::new(cols, 5)));
        ours.feed(stream.as_bytes());
        theirs.feed(stream.as_bytes());
        let Overlay { draw, erase } = ours.overlay(&["note\x1b and more".into(), "b".into(), "c".into()]);
        theirs.feed(draw.as_bytes());
        prop_assert!(theirs.screen().rows.iter().any(|row| row.starts_with(" not")));
        theirs.feed(erase.as_bytes());
        prop_assert_eq!(state(&theirs), state(&ours));
    }
}

#[test]
fn a_notice_of_several_rows_hides_all_the_text_under_it() {
    let mut emulator = Emulator::new(Size::new(40, 3));
    emulator.feed("update orders set cents = 0;\r\n漢字 and a longer row\r\n$ ".as_bytes());
    let Overlay { draw, erase } = emulator.overlay(&["asks to run".into(), "where: db".into()]);
    let before = emulator.screen().rows;
    emulator.feed(draw.as_bytes());
    assert_eq!(emulator.screen().rows[..2], [" asks to run", " where: db"]);
    emulator.feed(erase.as_bytes());
    assert_eq!(emulator.screen().rows, before);
}
