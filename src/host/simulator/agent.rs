//! An agent that runs, sends and reads at random. It keeps what it has seen as the verbs do.

use serde::de::DeserializeOwned;
use tokio::time::{Duration, sleep, timeout};

use super::rig::Rig;
use super::world::{Asked, World};
use crate::model::{
    Code, Error, Excerpt, Follow, Followed, Input, Outcome, Place, Read, Recipient, Result, ResultWanted, Run, Select,
    Started, Status, Ties, Treat, Typed, Whereabouts,
};
use crate::wire::rpc::Request;

const BYTES: usize = 8000;

pub struct Agent<'a> {
    rig: &'a Rig,
    world: &'a World,
    name: String,
    ties: Ties,
    /// Its runs that it has yet to see end, each with its place among all that were asked for.
    open: Vec<(u64, usize)>,
}

impl<'a> Agent<'a> {
    pub fn new(rig: &'a Rig, name: char) -> Self {
        Self { rig, world: &rig.world, name: name.into(), ties: Ties::default(), open: Vec::new() }
    }

    fn trace(&self, what: impl FnOnce() -> String) {
        self.world.trace(&format!("agent {}", self.name), what);
    }

    async fn call<T: DeserializeOwned>(&mut self, request: Request) -> Result<T> {
        let answer = self.rig.call(request).await;
        if let Err(error) = &answer {
            self.trace(|| format!("is refused: {:?}", error.to_string()));
            self.accept(error.here.as_deref().cloned());
        }
        answer
    }

    fn accept(&mut self, here: Option<Whereabouts>) {
        if let Some(here) = here {
            self.ties = Ties { believed: here.is_at_prompt().then(|| here.clone()), seen: Some(here) };
        }
    }

    /// Notes that it asks for `line`, and gives the place of that among all that were asked for.
    fn ask(&self, verb: &str, line: &str) -> usize {
        let seen = self.ties.seen.as_ref().filter(|seen| seen.recipient == Recipient::Shell);
        let shown = seen.map(|seen| match &seen.place {
            Place::Shell(login) => login.to_string(),
            Place::Prompt(text) => text.clone(),
        });
        let machine =
            shown.and_then(|shown| ["near", "far"].into_iter().find(|name| shown.starts_with(&format!("user@{name}"))));
        self.trace(|| format!("calls {verb} {line:?}, for {}", machine.unwrap_or("no known machine")));
        let asked = &mut self.world.asked.borrow_mut();
        asked.push(Asked { line: line.into(), machine, refused: false, result: None });
        asked.len() - 1
    }

    fn note_refusal(&self, at: usize) {
        self.world.count("refused");
        self.world.asked.borrow_mut()[at].refused = true;
    }

    fn job(&self) -> String {
        let (id, world) = (self.world.asked.borrow().len(), self.world);
        let (code, lines, ms) =
            (world.pick(&[0, 1, 2, 3, 4, 5]), world.pick(&[0, 1, 3, 30]), world.pick(&[0, 0, 5, 80, 900]));
        format!("job {}{id} {code} {lines} {ms}", self.name)
    }

    pub async fn act(&mut self) {
        self.look().await;
        for _ in 0..self.world.number(1..=4) {
            self.world.delay(self.world.pick(&[0, 100, 1500])).await;
            let (job, timeout_ms) = (self.job(), self.world.pick(&[300, 10_000, 10_000]));
            match self.world.number(0..=9) {
                0 => self.look().await,
                1 => self.send(job).await,
                2 => drop(timeout(self.world.up_to(200), self.run(&job, timeout_ms)).await),
                _ => drop(self.run(&job, timeout_ms).await),
            }
        }
    }

    async fn look(&mut self) {
        let here = match self.world.chance(50) {
            true => self.call::<Excerpt>(Request::Read(Read::of(Select::Tail(200), BYTES))).await.map(|read| read.here),
            false => self.call::<Status>(Request::Status).await.map(|status| status.here),
        };
        self.accept(here.ok().flatten());
    }

    async fn send(&mut self, text: String) {
        let (at, reader, seen) = (self.ask("send", &text), self.name.clone(), self.ties.seen.clone());
        self.world.count("send");
        let input = Input::Text { text, enter: true, verbatim: false, paste: false };
        match self
            .call::<Typed>(Request::Input { input, timeout_ms: 10_000, reader, seen, intent: Default::default() })
            .await
        {
            Ok(typed) => {
                self.trace(|| format!("has sent {} of {} bytes", typed.taken, typed.total));
                self.ties.seen = typed.here.or(self.ties.seen.take());
            }
            Err(_) => self.note_refusal(at),
        }
    }

    /// Gives the result, if the command has ended in time.
    pub async fn run(&mut self, command: &str, timeout_ms: u64) -> Result<Option<Followed>> {
        let at = self.ask("run", command);
        let wanted = ResultWanted { whole_bytes: BYTES, cut_bytes: BYTES, cut_lines: None, timeout_ms: 40 };
        let (reader, ties) = (self.name.clone(), self.ties.clone());
        let run = Run {
            reader,
            command: command.into(),
            treat: Treat::Auto,
            prompt: None,
            ties,
            intent: Default::default(),
            timeout_ms,
            result: Some(wanted),
        };
        match self.call(Request::Run(run)).await {
            Ok(Started::Typed { id, here, result, .. }) => {
                self.ties = Ties { believed: Some(here.clone()), seen: Some(here) };
                self.open.push((id, at));
                match result {
                    Some(result) => Ok(self.take_result(at, *result)),
                    None => self.follow(id, at, timeout_ms).await,
                }
            }
            Ok(Started::Moved { here, why, .. }) => {
                self.trace(|| format!("is told that the terminal has moved: {why:?}"));
                self.accept(Some(here));
                self.note_refusal(at);
                Err(Error::new(Code::Changed, "moved"))
            }
            Err(error) => {
                self.note_refusal(at);
                Err(error)
            }
        }
    }

    async fn follow(&mut self, id: u64, at: usize, timeout_ms: u64) -> Result<Option<Followed>> {
        let (reader, whole_bytes, cut_bytes) = (self.name.clone(), BYTES, BYTES);
        let (last, had, told, wait_for, cut_lines) = Default::default();
        let follow =
            Follow { reader, id: Some(id), last, had, told, wait_for, whole_bytes, cut_bytes, cut_lines, timeout_ms };
        let followed = self.call(Request::Follow(follow)).await.inspect_err(|error| {
            if error.message.starts_with("it did not run") {
                self.open.retain(|(open, _)| *open != id);
                self.note_refusal(at);
            }
        })?;
        Ok(self.take_result(at, followed))
    }

    fn take_result(&mut self, at: usize, result: Followed) -> Option<Followed> {
        self.trace(|| format!("gets {:?} for {:?}: {:?}", result.outcome, result.command, result.excerpt.text));
        self.ties = Ties {
            believed: result.here.clone().or(self.ties.believed.take()),
            seen: result.excerpt.here.clone().or(self.ties.seen.take()),
        };
        // A second Ctrl-C can take fish's marks out of the tty, and its prompt is then all that can be told.
        let is_told = result.finished || (result.facts.person_interrupted && result.outcome.is_some());
        self.open.retain(|(id, _)| *id != result.id || !is_told);
        let result = Some(result).filter(|result| result.finished);
        self.world.asked.borrow_mut()[at].result.clone_from(&result);
        result
    }

    /// With the terminal at rest, each of its runs must have ended.
    pub async fn finish(&mut self) {
        for (id, at) in self.open.clone() {
            if self.follow(id, at, 30_000).await.is_ok() && self.open.contains(&(id, at)) {
                self.world.fail(format!("the run {:?} never ends", self.world.asked.borrow()[at].line));
            }
        }
    }

    /// With the terminal at rest and nobody in the way, a command must run, if not at the first try.
    pub async fn run_undisturbed(&mut self) {
        let mut last = Ok(None);
        for _ in 0..6 {
            last = self.run(&self.job(), 30_000).await.map(|result| result.and_then(|result| result.outcome));
            if let Ok(Some(Outcome::Exit(_))) = last {
                return;
            }
            sleep(Duration::from_secs(3)).await;
        }
        self.world.fail(format!("no command runs at an empty prompt: {last:?}"));
    }
}
