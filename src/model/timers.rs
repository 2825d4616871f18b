//! The timers that decide what an agent is told, or whether a key is pressed. Each says what goes wrong if reality is
//! slower. How often something is looked at decides nothing, and is not here.

use std::time::Duration;

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

// How long a terminal must have been quiet.

/// Output has paused, so the screen is worth a look. Slower output is looked at in vain.
pub const OUTPUT_PAUSE: Duration = ms(12);

/// A line is not just a moment of a flood. A line of slower output can pass for a question, if the tty is being read.
pub const LINE_STANDS: Duration = ms(25);

/// A program has drawn its prompt, or its answer to a key. A slower one is judged by half of that.
pub const DRAWN: Duration = ms(45);

/// What keys and prompts will show has shown, and text that leaves little doubt counts. Where no editor can be asked, a
/// slower echo of the person's keys is found only by the test with a space.
pub const SETTLED: Duration = ms(100);

/// A command has paused and may want a key, or a mark that was due isn't coming. A slower prompt is judged by its text.
pub const PAUSED: Duration = ms(300);

/// A prompt has come back without what a hook should have printed. A slower shell is run between visible markers.
pub const HOOK_MISSED: Duration = ms(400);

/// Text that could as well be output counts as a question. Slower output is reported as one, judged by its text.
pub const SUSPECTED: Duration = ms(1500);

/// A full screen that is still blank counts as waiting, unless its program is seen to be at work. A slower one is reported blank.
pub const BLANK_SCREEN: Duration = ms(5000);

/// Where only text can be seen, more quiet will show nothing more.
pub const TEXT_SETTLED: Duration = SUSPECTED.saturating_add(RESTLESS);

// How long something is waited for.

/// The end of the output that a match belongs to. The rest comes with the next read.
pub const BURST: Duration = ms(250);

/// A pause of a full-screen program, which counts as waiting without one. A slower splash screen is reported too.
pub const RESTLESS: Duration = ms(500);

/// The output that has been passed on, to be drawn. After that it counts as output that hasn't paused.
pub const CATCH_UP: Duration = ms(100);

/// The last output of a private stretch. What is printed before a slower one has ended is private too.
pub const PRIVATE_END: Duration = ms(2000);

/// The echo of a key. A prompt with a slower one is not typed to, and in a pane the echo passes for the person's draft.
pub const ECHO: Duration = ms(1000);

/// The same while the person's keys wait, after which they go first.
pub const ECHO_HURRIED: Duration = ms(150);

/// A prompt, or the end of what a call has begun when its time is up. After that it is refused or cut short.
pub const READY: Duration = ms(1000);

/// A program's reading of input. What a slower one hasn't read is taken back or left out, and the result says so.
pub const READING: Duration = ms(2000);

/// A shell's answer to a probe, a hook or a question. Without one the run is refused, or gets visible markers.
pub const SHELL_ANSWER: Duration = ms(5000);

/// The end of the person's unfinished line. After that the input is refused.
pub const PERSON_WAIT: Duration = ms(5000);

/// A turn for the keys that finish a run, and their effect.
pub const FOLLOW_UP: Duration = PERSON_WAIT.saturating_add(READY);

/// A turn for an input that the person has approved, and a password prompt after an Enter that no call waits for.
pub const UNATTENDED: Duration = PERSON_WAIT.saturating_mul(2);

/// A line's last character on a serial line, however short the call's time. After that the line is dropped.
pub const PACED_LINE: Duration = ms(8000);

/// A copy of a window's text. After that the call is refused as busy, before its client has given up.
pub const WINDOW_COPY: Duration = ms(1600);

/// The next bytes of a transfer, or room for ours. After that it is given up, and says what became of the file.
pub const TRANSFER_SILENCE: Duration = ms(30_000);

/// A pause after which a modem's far side has said all. With a longer one within its words, a packet is sent twice.
pub const MODEM_PAUSE: Duration = ms(100);

/// The next byte of a modem's packet, and the far side's stopping when it is told. After that it is asked again.
pub const MODEM_BYTE: Duration = ms(1500);

/// The next packet from a modem's sender. After that it is asked again.
pub const MODEM_ANSWER: Duration = ms(3000);

/// The end of a transfer that the person has stopped. After that they have the keyboard, though the far side may not be back.
pub const TRANSFER_STOP: Duration = ms(8000);

// How long something holds.

/// A copy of a window's text. An older one says nothing of the session's state.
pub const COPY_FRESH: Duration = ms(500);

/// A key as the cause of a program's end. After a slower end, its sender's next input is refused once.
pub const KEY_EFFECT: Duration = ms(5000);

/// The pause between two writes. Some programs take a return within 120 ms of a burst as pasted, and a key within
/// 100 ms of Escape as Alt and that key.
pub const BETWEEN_WRITES: Duration = ms(150);

/// An agent's hold on the person's keys. A slower agent loses its turn.
pub const KEY_HOLD: Duration = ms(2000);

/// The time for which a request can't be approved, since the key was meant for something else. A slower key approves it.
pub const TOO_SOON: Duration = ms(500);

// How long an MCP client waits.

/// The longest wait for a client that isn't known. Most give up after a minute; one that does so sooner loses the result.
pub const UNKNOWN_CLIENT_WAIT: Duration = ms(55_000);

/// How much sooner than its client gives up a wait ends.
pub const CLIENT_MARGIN: Duration = ms(5000);

/// When a call answers at the latest, where waits last up to `longest_wait`. A slower one says that it is still at work.
pub fn last_answer(longest_wait: Duration) -> Duration {
    longest_wait.max(UNKNOWN_CLIENT_WAIT) + CLIENT_MARGIN - ms(1000)
}
