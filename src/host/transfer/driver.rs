//! Sees a job through, on the core's thread: from its authorization until the person has the keyboard again.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{Instant, interval_at, sleep, timeout, timeout_at};

use super::job::Job;
use super::line::{ForCore, Halt, Line, Signals};
use crate::host::bounds::update_bounds;
use crate::host::output::orders::Order;
use crate::host::shared::Host;
use crate::host::terminals::notice::Notice;
use crate::host::worker::thread;
use crate::model::{
    Code, Done, Error, FileAnswer, FileDone, FileState, Followed, Intent, Need, Result, Started, Ties, Who, timers,
};
use crate::session::{Act, Entered, FileAct, Session, deadline, request_state, submit};
use crate::shell::files::Helper;
use crate::store::Entry;
use crate::term::strokes;

/// How often the progress is shown. A transfer that takes less shows none.
const PROGRESS: Duration = Duration::from_millis(400);

/// How often a job may start again with more leave: for a file that is there, for a secret, and for a diff that is out of date.
const STARTS: usize = 4;

/// How often Ctrl-C is pressed at a shell that goes on echoing what was meant for the far side.
const CLEARINGS: usize = 12;

/// Moves the file. It is called again, from its start, once the person has approved what it needs.
pub type Protocol = Arc<dyn Fn(&mut Line) -> Result<FileDone, Halt> + Send + Sync>;

pub struct Driver {
    pub host: Arc<Host>,
    pub session: Rc<Session>,
    pub job: Arc<Job>,
    pub intent: Intent,
    pub protocol: Protocol,
}

/// Gives the person the keyboard back, however the transfer ends.
struct Holding<'a>(&'a Arc<Host>, u32);

impl Drop for Holding<'_> {
    fn drop(&mut self) {
        let id = self.1;
        drop(self.0.with_link(move |host| host.keyboard.give_back(id, b"\x03", false)));
    }
}

impl Driver {
    /// `first` gives what it starts with, once the person's rules are up to date.
    pub async fn run(self, rough: FileAct, first: impl AsyncFnOnce() -> Result<FileAct>) {
        update_bounds(&self.host, &self.session, &Act::File(rough)).await;
        let mut outcome = first().await.map_or_else(Halt::Failed, |act| Halt::Needs(act.into()));
        for _ in 0..STARTS {
            let Halt::Needs(mut act) = outcome else { break };
            if let Some(here) = self.job.answer.borrow().here.clone() {
                act.ties = Ties { believed: Some(here.clone()), seen: Some(here) };
            }
            act.helper.id = crate::sys::random() as u32;
            outcome = match self.attempt(*act).await {
                Ok(done) => return self.job.set_state(FileState::Done(done)),
                Err(halt) => halt,
            };
        }
        self.job.set_state(FileState::Failed(match outcome {
            Halt::Failed(error) => error,
            Halt::Needs(_) => {
                Error::new(Code::Changed, "the file keeps changing while the person is asked; nothing was done")
            }
        }));
    }

    async fn attempt(&self, act: FileAct) -> Result<FileDone, Halt> {
        let (Self { host, session, job, .. }, helper) = (self, act.helper);
        let (inbox, _holding) = (host.tap.frames_of(&helper.name()), Holding(host, helper.id));
        job.is_entered.store(false, Ordering::Release);
        let (who, ties) = (Who::Agent(job.reader.clone()), act.ties.clone());
        let started = tokio::select! {
            biased;
            started = submit(session, who, Act::File(act.clone()), ties, self.intent.clone(), deadline(u64::MAX)) => started?,
            () = job.stopping.wait() => Done::Nothing,
        };
        let Done::Run(Started::Typed { id, .. }) = started else {
            return Err(job.check().err().unwrap_or_else(|| Error::failed("start it", "nothing was entered")).into());
        };
        job.is_entered.store(true, Ordering::Release);
        let (entered, signals) = (Entered::new(session, id, job.reader.clone()), Arc::<Signals>::default());
        job.answer.send_modify(|answer| answer.here = entered.typed_at());
        let ((core, for_core), tool, subject) = (mpsc::channel(1), act.tool, act.subject.clone());
        let mut line = Line {
            host: Arc::clone(host),
            job: Arc::clone(job),
            signals: Arc::clone(&signals),
            act,
            granted: entered.granted(),
            inbox,
            core,
            connection: None,
        };
        // On a link that blocks, the hold may have yet to become the transfer's.
        host.with_link(|_| ()).await;
        let protocol = Arc::clone(&self.protocol);
        let working = thread("transfer", move || protocol(&mut line))?;
        let working =
            async { working.await.unwrap_or_else(|_| Err(Error::failed("move the file", "it panicked").into())) };
        let outcome = self.attend(&entered, helper, &signals, for_core, working).await;
        self.give_back(helper, &signals).await;
        let (path, facts) = std::mem::take(&mut *signals.facts.lock());
        let (decision, note) = match &outcome {
            Ok(_) => ("done".into(), None),
            Err(Halt::Failed(error)) => (error.code.to_string(), Some(session.masker.command(error.parts().0))),
            Err(Halt::Needs(_)) => return outcome,
        };
        host.audit.record(Entry {
            by: Some(job.reader.clone()),
            kind: Some(tool.into()),
            text: Some(session.masker.command(&path.unwrap_or(subject))),
            decision: Some(decision),
            note,
            file: Some(facts),
            ..Entry::now("file")
        });
        let unaudited = host.audit.failure().await.map(|cause| format!("the audit can't be written: {cause}"));
        unaudited
            .iter()
            .for_each(|text| host.orders.notice(format!("pairtty {}: an agent has acted, and {text}", host.name)));
        outcome.map(|done| FileDone { notes: done.notes.into_iter().chain(unaudited).collect(), ..done })
    }

    /// Serves the protocol and the person until that has ended, and then waits for the prompt.
    async fn attend(
        &self,
        entered: &Entered<'_>,
        helper: Helper,
        signals: &Signals,
        mut for_core: mpsc::Receiver<ForCore>,
        working: impl Future<Output = Result<FileDone, Halt>>,
    ) -> Result<FileDone, Halt> {
        let (host, job) = (&self.host, &self.job);
        let asks = |_: &Need| {
            if helper.sudo && !signals.has_begun.load(Ordering::Acquire) {
                job.set_state(FileState::Password { is_agents: self.session.agent_passwords });
                drop(host.with_link(move |host| host.keyboard.lend(helper.id)));
            }
        };
        let note_end = |ended: Result<Followed>| {
            let here = ended.as_ref().ok().and_then(|followed| followed.here.clone());
            job.answer.send_modify(|answer| answer.here = here.or(answer.here.take()));
            *signals.ended.lock() = Some(ended.map_or_else(|error| error, |followed| Entered::failure(&followed)));
        };
        let (mut ending, mut working) = (std::pin::pin!(entered.end(asks)), std::pin::pin!(working));
        let (mut ticks, mut is_labelled) = (interval_at(Instant::now() + PROGRESS, PROGRESS), false);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let (mut states, mut has_shown) = (job.answer.subscribe(), false);
        let outcome = loop {
            let is_echoed = signals.has_begun.load(Ordering::Acquire)
                || matches!(job.answer.borrow().state, FileState::Password { .. });
            if is_echoed && !is_labelled {
                is_labelled = self.relabel(entered, helper);
            }
            let is_running = signals.ended.lock().is_none();
            tokio::select! {
                biased;
                Some(work) = for_core.recv() => work(&self.session),
                outcome = &mut working => break outcome,
                ended = &mut ending, if is_running => note_end(ended),
                _ = states.changed() => {}
                _ = ticks.tick() => has_shown |= self.show_progress(helper, signals),
            }
        };
        if has_shown {
            host.orders.send(Order::Dismiss);
        }
        // sudo would swallow keys that came before its own end.
        let is_running = signals.ended.lock().is_none();
        if is_running && let Ok(ended) = timeout(timers::SHELL_ANSWER, ending).await {
            note_end(ended);
        }
        outcome
    }

    /// Puts the label in place of the line that was typed, and says whether that must not be tried again. The pump drops
    /// what other output has overtaken, and a pane can't.
    fn relabel(&self, entered: &Entered<'_>, helper: Helper) -> bool {
        let Some((bytes, drawn)) = entered.relabel(helper) else { return false };
        match self.host.capabilities.owns_terminal {
            true => self.host.orders.send(Order::Print(bytes, drawn)),
            false => drop(self.host.with_link(move |host| host.link.external().map(|external| external.print(&bytes)))),
        }
        !self.host.capabilities.owns_terminal
    }

    /// Says whether it has shown any. It also frees a person whose Ctrl-C has had no effect.
    fn show_progress(&self, helper: Helper, signals: &Signals) -> bool {
        let (host, asked) = (&self.host, self.host.keyboard.stop_asked(helper.id));
        if asked.is_some_and(|asked| asked.elapsed() > timers::TRANSFER_STOP) {
            self.job.stop(Error::new(Code::Declined, "the person stopped it with ctrl-c"));
            drop(host.with_link(move |host| host.keyboard.give_back(helper.id, b"\x03", false)));
        }
        if !signals.has_begun.load(Ordering::Acquire) || host.open_request.open().is_some() {
            return false;
        }
        let keys = match (asked, host.capabilities.sees_keys) {
            (Some(_), _) => "stopping",
            (None, true) => "ctrl-c stops it, other keys wait",
            (None, false) => "ctrl-c stops it",
        };
        let (progress, label) = (*self.job.progress.lock(), self.job.answer.borrow().label.clone());
        host.orders.send(Order::Notice(Notice::new(format!("pairtty {}: {progress}; {keys}: {label}", host.name))));
        true
    }

    /// Clears the line of any shell that has read what was meant for the far side, and ends the hold.
    async fn give_back(&self, helper: Helper, signals: &Signals) {
        let (host, has_left) = (&self.host, signals.has_left.load(Ordering::Acquire));
        let is_lost = !has_left && signals.has_begun.load(Ordering::Acquire);
        if !has_left && signals.is_owed.load(Ordering::Acquire) && host.end.get().is_none() {
            self.clear_line(helper).await;
        }
        host.tap.expect_no_echo_of(None);
        host.link.wake();
        let stray = std::mem::take(&mut *signals.stray_keys.lock());
        // What the far side says was typed enters nothing.
        let text = String::from_utf8_lossy(&stray).split(char::is_control).next().unwrap_or_default().to_owned();
        let is_cut = text.len() < stray.len();
        // Keys that were meant for one machine must not go to the one behind it.
        let has_dropped = host.with_link(move |host| {
            let has_dropped = host.keyboard.give_back(helper.id, b"", is_lost);
            if !is_lost && !text.is_empty() {
                host.keyboard.write_for_person(text.as_bytes(), strokes(text.as_bytes()));
            }
            has_dropped
        });
        if has_dropped.await || is_cut {
            host.orders
                .notice(format!("pairtty {}: some keys that you typed during the transfer were dropped", host.name));
        }
    }

    /// It presses nothing once the person has the keyboard, or has waited long enough for it.
    async fn clear_line(&self, helper: Helper) {
        let (host, give_up) = (&self.host, Instant::now() + timers::TRANSFER_SILENCE);
        let may_go_on = || {
            let is_overdue = |asked: Instant| asked.elapsed() > timers::TRANSFER_STOP;
            host.keyboard.is_kept()
                && Instant::now() < give_up
                && !host.keyboard.stop_asked(helper.id).is_some_and(is_overdue)
        };
        // bash loses a Ctrl-C that comes while it is handling another key, and echoes nothing while more keys wait. So the
        // line is clear only once a Ctrl-C has brought a new line and no echo.
        for _ in (0..CLEARINGS).take_while(|_| may_go_on()) {
            let ((echoes, newlines), start) = (host.tap.echoes(), Instant::now());
            if host.with_link(|host| host.keyboard.write_for_transfer(None, b"\x03", Duration::ZERO)).await.is_err() {
                return;
            }
            while host.tap.echoes().1 == newlines && start.elapsed() < timers::READING && may_go_on() {
                sleep(timers::OUTPUT_PAUSE).await;
            }
            sleep(timers::PAUSED).await;
            if matches!(host.tap.echoes(), (now, lines) if now == echoes && lines > newlines) {
                return;
            }
        }
    }
}

/// Stops a job whose call is dropped before it is under way, so that its request is withdrawn.
struct Cancel<'a>(Option<&'a Job>);

impl Drop for Cancel<'_> {
    fn drop(&mut self) {
        if let Some(job) = self.0.filter(|job| !job.is_entered.load(Ordering::Acquire)) {
            job.stop(Error::new(Code::Declined, "the call that asked was cancelled"));
        }
    }
}

/// Waits until `job` has ended or newly wants a password, and says how it stands then or at `deadline`.
pub async fn follow(session: &Session, job: &Job, deadline: Instant) -> FileAnswer {
    let (mut answers, mut cancel) = (job.answer.subscribe(), Cancel(Some(job)));
    let is_news = |answer: &FileAnswer| match answer.state {
        FileState::Done(_) | FileState::Failed(_) => true,
        FileState::Password { .. } => !job.is_told.swap(true, Ordering::AcqRel),
        FileState::Running(_) | FileState::Asking(_) => false,
    };
    let _ = timeout_at(deadline, answers.wait_for(is_news)).await.is_ok();
    cancel.0 = None;
    let mut answer = job.answer.borrow().clone();
    if let FileState::Running(progress) = &mut answer.state {
        *progress = *job.progress.lock();
        let asking = request_state(session, &Who::Agent(job.reader.clone()));
        answer.state = asking.map_or(answer.state, FileState::Asking);
    }
    answer
}

/// Stops `job` for its own agent's Ctrl-C, and waits for its end.
pub async fn interrupt(job: &Job, deadline: Instant) {
    job.stop(Error::new(Code::Declined, "you stopped it with ctrl-c"));
    let _ = timeout_at(deadline, job.finished()).await;
}
