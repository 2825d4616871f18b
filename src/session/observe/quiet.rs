//! Says since when a terminal has been quiet. Output that changes no text, like a spinner's colours, doesn't count.

use tokio::time::Instant;

use crate::term::Emulator;

/// The text must be the same after so many outputs in a row. After just one, a spinner may have gone full circle.
const LOOKS: u32 = 3;

#[derive(Default)]
pub struct Quiet(Option<Unchanged>);

/// A stretch of time in which the text has been the same.
struct Unchanged {
    text: u64,
    /// When the output that made it so arrived, and when the latest did.
    since: Instant,
    until: Instant,
    looks: u32,
}

impl Quiet {
    /// The time of the last output that counts, given that of the last that `emulator` has drawn.
    pub fn since(&mut self, emulator: &Emulator, last_output: Instant) -> Instant {
        if self.0.as_ref().is_none_or(|unchanged| unchanged.until != last_output) {
            let text = emulator.text_hash();
            self.0 = Some(match self.0.take().filter(|unchanged| unchanged.text == text) {
                Some(unchanged) => Unchanged { until: last_output, looks: unchanged.looks + 1, ..unchanged },
                None => Unchanged { text, since: last_output, until: last_output, looks: 0 },
            });
        }
        self.0.as_ref().filter(|unchanged| unchanged.looks >= LOOKS).map_or(last_output, |unchanged| unchanged.since)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::model::Size;

    /// After how many of the `outputs` the quiet has begun.
    fn begins_after(start: &str, outputs: impl Iterator<Item = String>) -> u64 {
        let (mut emulator, mut quiet, epoch) = (Emulator::new(Size::new(9, 3)), Quiet::default(), Instant::now());
        emulator.feed(start.as_bytes());
        let since = outputs.zip(1..).map(|(output, second)| {
            emulator.feed(output.as_bytes());
            quiet.since(&emulator, epoch + Duration::from_secs(second))
        });
        (since.fold(epoch, |_, since| since) - epoch).as_secs()
    }

    #[test]
    fn new_colours_are_quiet_and_new_text_is_not_even_if_the_screen_looks_the_same() {
        assert_eq!(begins_after("", (0..8).map(|colour| format!("\r\x1b[K\x1b[3{colour}m* busy"))), 1);
        assert_eq!(begins_after("", "|/-|/-|/".chars().map(|frame| format!("\r{frame}"))), 8);
        for start in ["y\r\ny\r\ny", "\x1b[?1049hy\r\ny\r\ny"] {
            assert_eq!(begins_after(start, (0..8).map(|_| "\r\ny".into())), 8);
        }
    }
}
