//! A person who types at random, whatever the agents are doing.

use std::cell::{Cell, RefCell};

use tokio::time::{Duration, sleep};

use super::checks::SECRET;
use super::rig::Rig;
use super::world::World;
use crate::host::modes;
use crate::model::Mode;

pub struct Person<'a> {
    rig: &'a Rig,
    world: &'a World,
    /// What they have typed since their last Enter or Ctrl-C.
    draft: RefCell<String>,
    was_private: Cell<bool>,
    jobs: Cell<u32>,
}

impl<'a> Person<'a> {
    pub fn new(rig: &'a Rig) -> Self {
        Self { rig, world: &rig.world, draft: RefCell::default(), was_private: false.into(), jobs: 0.into() }
    }

    fn press(&self, keys: &str) {
        self.world.trace_bytes("person", "presses", keys.as_bytes());
        let draft = &mut *self.draft.borrow_mut();
        for key in keys.chars() {
            match key {
                '\r' => self.world.persons_lines.borrow_mut().push(std::mem::take(draft)),
                '\x03' | '\x15' => draft.clear(),
                '\x7f' => drop(draft.pop()),
                _ => draft.push(key),
            }
        }
        self.rig.press(keys);
    }

    /// Types a few keys at a time.
    async fn write(&self, mut text: &str) {
        let pause = self.world.pick(&[0, 20, 150]);
        while !text.is_empty() {
            let keys;
            (keys, text) = text.split_at(self.world.number(1..=text.len() as u64) as usize);
            self.press(keys);
            self.world.delay(pause).await;
        }
    }

    fn job(&self, name: &str) -> String {
        self.jobs.update(|count| count + 1);
        let (code, lines, ms) =
            (self.world.number(50..=59), self.world.number(0..=3), self.world.pick(&[0, 0, 60, 700]));
        format!("job {name}{} {code} {lines} {ms}\r", self.jobs.get())
    }

    /// Whether a prompt is up with just `text`, and nothing is under way but that the pump may have yet to read.
    fn sees(&self, text: &str) -> bool {
        let world = self.world;
        world.edited.borrow().as_deref() == Some(text)
            && world.in_flight.get() + world.link.tty.unread() == 0
            && self.rig.host.keyboard.hold_ends().is_none()
    }

    async fn see_prompt(&self) -> bool {
        let is_idle = || self.sees("");
        for _ in 0..500 {
            let was_idle = is_idle();
            sleep(Duration::from_millis(if was_idle { 1 } else { 20 })).await;
            if was_idle && is_idle() {
                return true;
            }
        }
        false
    }

    /// Drops whatever is left on the prompt.
    async fn get_prompt(&self) {
        for _ in 0..5 {
            if self.see_prompt().await {
                return;
            }
            self.press("\x03");
        }
        self.world.fail("the person gets no empty prompt".into());
    }

    pub async fn connect(&self) {
        self.write("ssh far\r").await;
        self.see_prompt().await;
    }

    pub async fn act(&self) {
        let world = self.world;
        for _ in 0..world.number(0..=7) {
            world.delay(world.pick(&[10, 200, 1500])).await;
            match world.number(0..=99) {
                0..30 => self.write(&self.job("p")).await,
                30..55 => self.press("\x03"),
                55..62 => self.press("\r"),
                62..74 => {
                    self.write("ls -l").await;
                    world.delay(world.pick(&[100, 7000])).await;
                    // What was typed ahead can't always be erased.
                    let ends = ["\r", "\x03", "\x15", "\x7f\x7f\x7f\x7f\x7f"];
                    self.press(world.pick(&ends[..if self.sees("ls -l") { 4 } else { 2 }]));
                }
                74..82 if world.link.is_connected() => self.write("exit\r").await,
                74..82 => self.write("ssh far\r").await,
                82..90 => self.work_in_private().await,
                // More keys than the event queue has room for, before the core has had its turn.
                90 if self.sees("") && world.link.tty.waiting_output() == 0 => {
                    world.trace("person", || "types and erases 300 letters at once".into());
                    ["x", "\x7f"].repeat(300).into_iter().for_each(|key| self.rig.press(key));
                }
                _ => self.interrupt_next_line().await,
            }
        }
    }

    /// Presses Ctrl-C while an agent's line is on its way, or has only just started or ended.
    async fn interrupt_next_line(&self) {
        let asked = self.world.asked.borrow().len();
        for _ in 0..400 {
            if self.world.asked.borrow().len() == asked {
                sleep(Duration::from_millis(5)).await;
            }
        }
        self.world.delay(self.world.pick(&[2, 30, 300])).await;
        self.press("\x03");
    }

    async fn work_in_private(&self) {
        let toggle = || {
            self.world.trace("person", || "toggles private".into());
            modes::toggle(&self.rig.host, Mode::Private);
        };
        toggle();
        self.write(&self.job(SECRET)).await;
        self.get_prompt().await;
        toggle();
        self.world.count("private");
        self.was_private.set(true);
        self.world.delay(300).await;
        self.press("\r");
    }

    /// They press Enter if Ctrl-C has taken the prompt out of the tty, or if it may be a private one.
    pub async fn leave_empty_prompt(&self) {
        let world = self.world;
        world.may_drop.set(false);
        self.get_prompt().await;
        sleep(Duration::from_secs(1)).await;
        let last_line = world.passed.borrow().rsplit(|&byte| byte == b'\n').next().map(<[u8]>::to_vec);
        let shows_prompt = last_line.is_some_and(|line| String::from_utf8_lossy(&line).contains(":~$ "));
        if !shows_prompt || self.was_private.get() {
            self.press("\r");
            self.get_prompt().await;
        }
    }

    /// Beyond ssh a shell may have no hook, and then only a new prompt is sure to settle what the screen leaves in doubt.
    pub async fn renew_far_prompt(&self) {
        if self.world.link.is_connected() {
            self.press("\r");
            self.get_prompt().await;
        }
    }
}
