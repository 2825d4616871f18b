//! The work of one call to a file tool, which goes on when that call has returned.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::host::flag::Flag;
use crate::model::{Error, FileAnswer, FileState, Progress, Result, Who};

/// How many are remembered.
const JOBS: usize = 16;

pub struct Job {
    pub reader: String,
    /// Tells a repetition of its call from another call.
    pub call: u64,
    pub answer: watch::Sender<FileAnswer>,
    pub progress: Mutex<Progress>,
    /// Why it is to stop, and the signal for that.
    stop: Mutex<Option<Error>>,
    pub stopping: Flag,
    /// Whether it is under way in the terminal, and whether its reader knows of a password prompt there.
    pub is_entered: AtomicBool,
    pub is_told: AtomicBool,
}

impl Job {
    pub fn is_finished(&self) -> bool {
        self.answer.borrow().state.is_final()
    }

    pub async fn finished(&self) {
        let _ = self.answer.subscribe().wait_for(|answer| answer.state.is_final()).await.is_ok();
    }

    pub fn set_state(&self, state: FileState) {
        self.answer.send_modify(|answer| answer.state = state);
    }

    pub fn stop(&self, why: Error) {
        self.stop.lock().get_or_insert(why);
        self.stopping.set(true);
    }

    /// Fails if it is to stop.
    pub fn check(&self) -> Result<()> {
        self.stop.lock().clone().map_or(Ok(()), Err)
    }
}

/// A session's latest jobs, the latest first.
#[derive(Default)]
pub struct Jobs(Mutex<VecDeque<Arc<Job>>>);

impl Jobs {
    pub fn add(&self, reader: String, call: u64, label: String) -> Arc<Job> {
        let mut jobs = self.0.lock();
        let number = jobs.front().map_or(1, |last| last.answer.borrow().job + 1);
        let answer = FileAnswer { job: number, label, state: FileState::Running(Progress::default()), here: None };
        let (progress, stop, stopping, is_entered, is_told) = Default::default();
        let job = Arc::new(Job {
            reader,
            call,
            answer: watch::Sender::new(answer),
            progress,
            stop,
            stopping,
            is_entered,
            is_told,
        });
        if let Some(oldest) = jobs.iter().rposition(|job| job.is_finished()).filter(|_| jobs.len() >= JOBS) {
            jobs.remove(oldest);
        }
        jobs.push_front(Arc::clone(&job));
        job
    }

    pub fn find(&self, number: u64) -> Result<Arc<Job>> {
        let found = self.0.lock().iter().find(|job| job.answer.borrow().job == number).cloned();
        found.ok_or_else(|| Error::bad_argument("your last file call is no longer kept; look at the file"))
    }

    /// Any that is still going.
    pub fn going(&self) -> Option<Arc<Job>> {
        self.0.lock().iter().find(|job| !job.is_finished()).cloned()
    }

    pub fn stop_all(&self, why: &Error) {
        self.0.lock().iter().filter(|job| !job.is_finished()).for_each(|job| job.stop(why.clone()));
    }

    /// The latest of `reader`'s party that is still going.
    pub fn unfinished(&self, reader: &str) -> Option<Arc<Job>> {
        let is_theirs = |job: &Job| Who::Agent(job.reader.clone()).is_with(&Who::Agent(reader.into()));
        self.0.lock().iter().find(|job| is_theirs(job) && !job.is_finished()).cloned()
    }
}
