//! Times the transcript alone, with masking, beside `alacritty_terminal` alone on the same bytes. Given a file and a
//! count of rounds, it prints the seconds that each took, a round a line.

// The library keeps these two to itself, so they are compiled again here.
#[allow(dead_code, unused_imports)]
#[path = "../src/model/mod.rs"]
mod model;
#[allow(dead_code, unused_imports)]
#[path = "../src/term/mod.rs"]
mod term;

use std::hint::black_box;
use std::time::Instant;

use alacritty_terminal::Term;
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::term::Config;
use alacritty_terminal::vte::ansi::Processor;

use model::Size;
use term::{Emulator, MaskRules, SLICE_BYTES};

fn ours(size: Size, output: &[u8]) {
    let mut emulator = Emulator::new(size).masking(MaskRules::new(Vec::new()).masker());
    for slice in output.chunks(SLICE_BYTES) {
        emulator.draw(slice, |_, _| {});
        black_box(emulator.take_committed());
    }
}

/// Without history, which is its fastest.
fn theirs(size: Size, output: &[u8]) {
    let mut term = Term::new(Config { scrolling_history: 0, ..Config::default() }, &size, VoidListener);
    let mut parser: Processor = Processor::new();
    output.chunks(SLICE_BYTES).for_each(|slice| parser.advance(black_box(&mut term), slice));
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, file, rounds] = &std::env::args().collect::<Vec<_>>()[..] else { return Err("give FILE ROUNDS".into()) };
    // As a tty passes it on.
    let output = std::fs::read_to_string(file)?.replace('\n', "\r\n");
    let time = |draw: fn(Size, &[u8])| {
        let start = Instant::now();
        draw(Size::new(120, 40), output.as_bytes());
        start.elapsed().as_secs_f64()
    };
    (0..rounds.parse::<u32>()?).for_each(|_| println!("{} {}", time(ours), time(theirs)));
    Ok(())
}
