use std::sync::Arc;

use proptest::prelude::*;

use super::*;
use crate::model::{Excerpt, Filter, LineNo, Position, Read, Resume, Select, Size, Span};
use crate::term::testing::{config, output};
use crate::term::{Chunk, Emulator};

/// A transcript kept as a host keeps it, and beside it every committed line.
struct Stored {
    folder: tempfile::TempDir,
    emulator: Emulator,
    recent: Recent,
    log: Option<Log>,
    committed: Vec<String>,
}

impl Stored {
    fn new(size: Size, buffer: usize, log_max: Option<u64>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::open(&folder.path().join("home")).unwrap();
        let log = log_max.map(|max| Log::create(&home, &"s".parse().unwrap(), max).unwrap());
        Self { folder, emulator: Emulator::new(size), recent: Recent::new(buffer), log, committed: Vec::new() }
    }

    fn feed(&mut self, text: &str) {
        for piece in text.as_bytes().chunks(4096) {
            self.emulator.feed(piece);
            if let Some(chunk) = self.emulator.take_committed() {
                self.committed.extend(chunk.text.lines().map(String::from));
                self.log.iter_mut().for_each(|log| log.append(&chunk).unwrap());
                self.recent.push(chunk);
                self.recent.trim(None, None);
            }
        }
        self.log.iter_mut().for_each(|log| log.show(&self.emulator.live()).unwrap());
    }

    fn lines(&self) -> Vec<String> {
        let live = self.emulator.live().lines;
        self.committed.iter().chain(&live).map(|line| line.trim_end_matches(' ').into()).collect()
    }

    fn log_text(&self) -> String {
        let entry = std::fs::read_dir(self.folder.path().join("home/log")).unwrap().next().unwrap();
        std::fs::read_to_string(entry.unwrap().path()).unwrap()
    }

    fn read(&self, select: Select, filter: Option<Filter>, whole_bytes: usize) -> Excerpt {
        let snapshot =
            Snapshot::of(&self.emulator, self.log.as_ref().map(|log| log.view()), self.recent.from(LineNo::FIRST));
        let read = Read { filter, cut_bytes: whole_bytes / 2, ..Read::of(select, whole_bytes) };
        excerpt(&snapshot, &read, &|| false).unwrap()
    }
}

fn numbers(count: u32) -> String {
    (1..=count).map(|n| format!("line {n}\r\n")).collect()
}

fn from(line: u64) -> Select {
    Select::Range { from: Resume { line: LineNo(line), byte: 0 }, to: None }
}

/// Changes a reader's copy as an excerpt says.
fn apply(copy: &mut Vec<String>, excerpt: &Excerpt) {
    if let Some(erased) = excerpt.erased {
        copy.truncate(erased.first.0 as usize - 1);
    }
    let Some(lines) = excerpt.lines else { return };
    let given =
        (lines.first.0..=lines.last.0).filter(|&n| !excerpt.unchanged.iter().any(|span| span.contains(LineNo(n))));
    assert_eq!(given.clone().count(), excerpt.text.lines().count());
    for (number, text) in given.zip(excerpt.text.lines()) {
        copy.resize(copy.len().max(number as usize), String::new());
        let line = &mut copy[number as usize - 1];
        if !(excerpt.continued && number == lines.first.0) {
            line.clear();
        }
        line.push_str(text);
    }
}

#[test]
fn a_flood_gives_its_start_its_end_and_the_exact_size_between() {
    let mut stored = Stored::new(Size::FALLBACK, 4096, Some(u64::MAX));
    stored.feed(&numbers(200_000));
    let excerpt = stored.read(Select::Since(Position::default()), None, 2000);
    let left_out = excerpt.left_out.unwrap();
    let (start, end) = excerpt.text.split_once(&(left_out_line(left_out.lines) + "\n")).unwrap();
    let (lines, Span { first, last }) = (stored.lines(), left_out.lines);
    assert_eq!(start.lines().collect::<Vec<_>>(), lines[..first.0 as usize - 1]);
    assert_eq!(end.lines().collect::<Vec<_>>(), lines[last.0 as usize..]);
    assert_eq!(left_out.bytes, Some((stored.log_text().len() - start.len() - end.len()) as u64));
    assert!((800..=1000).contains(&excerpt.text.len()));
}

#[test]
fn without_a_log_lines_that_are_gone_are_named() {
    let mut stored = Stored::new(Size::FALLBACK, 4096, None);
    stored.feed(&numbers(5000));
    let page = stored.read(from(1), None, 100);
    let first = page.lines.unwrap().first;
    assert_eq!(page.missing, Span::between(LineNo::FIRST, first));
    assert!(page.text.starts_with(&format!("line {first}\n")));
    assert_eq!(stored.read(Select::Since(Position::default()), None, 1 << 20).missing, page.missing);
}

#[test]
fn lines_that_the_disk_was_too_slow_for_keep_their_numbers_and_are_named() {
    let mut stored = Stored::new(Size::FALLBACK, 1, Some(u64::MAX));
    let chunk = |first, text: &str| Chunk { first: LineNo(first), offset: 0, count: 1, text: text.into() };
    let log = stored.log.as_mut().unwrap();
    [chunk(1, "a\n"), chunk(5, "e\n")].iter().for_each(|chunk| log.append(chunk).unwrap());
    let live = crate::term::Live { first: LineNo(6), ..Default::default() };
    let snapshot = Snapshot { live, ..Snapshot::of(&stored.emulator, Some(log.view()), Vec::<Arc<_>>::new()) };
    let filter = Some(Filter { pattern: ".".into(), context: 0 });
    let found = excerpt(&snapshot, &Read { filter, ..Read::of(from(1), 99) }, &|| false).unwrap();
    assert_eq!((found.text.as_str(), found.missing), ("1: a\n5: e\n", Span::between(LineNo(2), LineNo(5))));
    assert_eq!(stored.log_text().lines().nth(4), Some("e"));
}

#[test]
fn a_search_that_does_not_fit_goes_on_where_it_says() {
    let mut stored = Stored::new(Size::FALLBACK, 4096, Some(u64::MAX));
    stored.feed(&numbers(60_000));
    let (mut found, mut next) = (String::new(), Some(LineNo::FIRST));
    while let Some(line) = next {
        let excerpt = stored.read(from(line.0), Some(Filter { pattern: "000$".into(), context: 0 }), 300);
        found += &excerpt.text;
        next = excerpt.next.map(|next| next.line);
    }
    assert_eq!(found, (1..=60).map(|n| format!("{n}000: line {n}000\n")).collect::<String>());
}

#[test]
fn a_long_line_is_shown_around_its_match() {
    let mut stored = Stored::new(Size::FALLBACK, 1 << 20, None);
    stored.feed(&format!("{0}needle{0}", "x".repeat(9000)));
    let text = stored.read(from(1), Some(Filter { pattern: "needle".into(), context: 0 }), 9000).text;
    assert!(text.starts_with("1: [… 8500 bytes left out …]xxx") && text.contains("xneedlex"), "{text}");
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn a_reader_that_applies_its_reads_ends_with_the_transcript_and_so_does_the_log(
        steps in prop::collection::vec((output(), prop::option::weighted(0.2, (2..30u16, 2..8u16))), 1..8),
        every in 1..9usize,
    ) {
        let mut stored = Stored::new(Size::new(12, 5), 16, Some(u64::MAX));
        let (mut copy, mut position) = (Vec::new(), Position::default());
        for (mut pieces, size) in steps {
            size.into_iter().for_each(|(cols, rows)| stored.emulator.resize(Size::new(cols, rows)));
            pieces.push("\x1b[?1049l".into());
            for pieces in pieces.chunks(every) {
                stored.feed(&pieces.concat());
                let excerpt = stored.read(Select::Since(position), None, 1 << 20);
                apply(&mut copy, &excerpt);
                position = excerpt.position.unwrap();
            }
            prop_assert_eq!(copy.iter().map(|line| line.trim_end_matches(' ')).collect::<Vec<_>>(), stored.lines());
            prop_assert_eq!(stored.log_text().lines().map(String::from).collect::<Vec<_>>(), stored.lines());
            prop_assert_eq!(stored.read(Select::Since(position.clone()), None, 1 << 20).text, "");
        }
    }

    #[test]
    fn a_search_by_blocks_gives_what_one_by_lines_does(
        lines in prop::collection::vec(prop_oneof![6 => "c{1,3}", 1 => "[ab ]{0,3}"], 1..1500),
        pattern in r"(a|\^a|b\$|\^\$|a\\s\+b|\[\^c\]\+c|\\bb|\(\?i-m\)\^a|a\\nc\|b|x\*|z)",
        context in 0..4u64,
    ) {
        let mut stored = Stored::new(Size::new(12, 3), 16, Some(u64::MAX));
        stored.feed(&(lines.join("\r\n") + "\r\n"));
        let grep = |pattern| stored.read(from(1), Some(Filter { pattern, context }), 1 << 20).text;
        prop_assert_eq!(grep(pattern.clone()), grep(format!(r"{pattern}|\Az")));
    }

    #[test]
    fn pages_of_any_size_add_up_to_the_transcript(lines in prop::collection::vec("([a-z漢]{1,60})?", 1..30), size in 1..80usize) {
        let mut stored = Stored::new(Size::new(12, 3), 16, Some(u64::MAX));
        stored.feed(&(lines.join("\r\n") + "\r\n"));
        let (mut copy, mut next) = (Vec::new(), Some(Resume::default()));
        while let Some(from) = next {
            let page = stored.read(Select::Range { from, to: None }, None, size);
            prop_assert!(page.text.len() <= size.max('漢'.len_utf8()) + 1);
            apply(&mut copy, &page);
            next = page.next;
        }
        prop_assert_eq!(copy, lines);
    }
}
