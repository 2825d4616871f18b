//! The core of one session: its screen, shells, turns, approvals, runs and waits.
//!
//! It has one owner, a single thread, on which its tasks take turns only where they await. It touches no lock, no OS and
//! no real clock. What happens in the terminal reaches it as an `event`, in stream order and with its arrival time. All
//! else goes through the `ports` of its host, so the simulator runs the very same code in virtual time.
//!
//! `owner` holds the `state`, from which `observe` tells what the terminal is doing. `input` decides on an agent's act,
//! `turn` types it, and `run` sees a command to its end.

mod audit_queue;
mod changes;
mod event;
mod input;
mod observe;
mod owner;
mod ports;
mod run;
mod state;
mod turn;

pub use event::{Arrival, Event, FLOOD_BYTES, Keys};
pub use input::act::Act;
pub use input::bounds::{Bounds, Reach, floor, off_on_that_machine};
pub use input::dispatch::{carry_on, judge_start, note_start, request_state, submit};
pub use input::file_act::FileAct;
pub use input::file_place::is_at_u_boot;
pub use input::interrupt::{runs_for_an_agent, wait_for_start};
pub use input::password::watch_for_password;
pub use input::request::Stop;
pub use input::standing::{machine, machine_of_act, mode_now};
pub use input::transfer::{Entered, passes_unasked};
pub use observe::commands::{commands, timeline, untracked};
pub use observe::external::catch_up;
pub use observe::machine::named_in;
pub use observe::news::{LineWatch, end_of_run};
pub use observe::place::{forget_ended_shells, whereabouts_now};
pub use observe::route::{route, until_after_output};
pub use observe::selection::selection;
pub use observe::summary::{last_line, profile_names, reported_state, shell_folder};
pub use observe::waiting::{own_end, wait};
pub use owner::{Owner, Session, Setup, deadline};
pub use ports::{Authorize, Cleanup, HostPort, Job, KeyboardPort, Later, OutputPort, PersonPort, TtyPort};
pub use run::follow::{follow, prompt_result};
pub use run::hooking::hook_soon;
pub use state::screen::{SessionState, ToLog};
