//! A real host and core on the simulated link. Tasks stand in for the host's threads.

use std::rc::Rc;
use std::sync::{Arc, LazyLock, mpsc};

use serde::de::DeserializeOwned;
use tokio::task::spawn_local;
use tokio::time::sleep_until;

use super::checks;
use super::link::SHELL_PID;
use super::world::World;
use crate::config::{SessionSettings, Settings};
use crate::host::calls;
use crate::host::output::orders::Order;
use crate::host::output::pump::Pump;
use crate::host::ports::{draw, open_core};
use crate::host::shared::{Host, Parts};
use crate::model::{Name, Result, Size};
use crate::session::Session;
use crate::shell::Token;
use crate::term::{MaskRules, strokes};
use crate::wire::REVISION;
use crate::wire::rpc::Request;
use crate::wire::start::{Origin, Program, Start};

pub const TOKEN: Token = Token(0xabc123);

static DEFAULTS: LazyLock<SessionSettings> = LazyLock::new(|| {
    let home = tempfile::tempdir().unwrap();
    Settings::load(&[("home", home.path().into())].into(), &|_| None).unwrap().session
});

pub struct Rig {
    pub world: Rc<World>,
    pub host: Arc<Host>,
    session: Rc<Session>,
}

impl Rig {
    pub fn start(world: &Rc<World>, is_hooked: bool) -> Self {
        let name = Name::for_command(&["simulated".into()]);
        let start = Start {
            revision: REVISION,
            home: Default::default(),
            name: name.clone(),
            numbered: false,
            program: Program::default(),
            size: Size::FALLBACK,
            origin: Origin::Detached,
            settings: DEFAULTS.clone(),
        };
        let parts = Parts {
            name,
            id: String::new(),
            link: world.link.clone(),
            token: TOKEN,
            root: SHELL_PID,
            masks: MaskRules::new(Vec::new()),
            home: None,
            rules: Default::default(),
            held: false,
            is_hooked,
            leader: None,
        };
        let (host, orders) = Host::new(&start, parts).unwrap();
        let session = open_core(&host, &start.settings, Default::default(), None, |job| job());
        spawn_local(draw(Arc::clone(&host), Rc::clone(&session)));
        spawn_local(pump(Rc::clone(world), Arc::clone(&host), orders));
        spawn_local(trace_keys(Rc::clone(world)));
        Self { world: Rc::clone(world), host, session }
    }

    pub async fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        let answer = Box::pin(calls::answer(&self.host, &self.session, request)).await;
        checks::tells_nothing_private(
            &self.world,
            answer.as_ref().map_or_else(|error| error.message.as_str(), |answer| answer.get()),
        );
        answer.map(|answer| serde_json::from_str(answer.get()).unwrap())
    }

    /// The person presses `keys`.
    pub fn press(&self, keys: &str) {
        let (host, bytes) = (Arc::clone(&self.host), keys.as_bytes());
        let was_held = host.keyboard.hold_ends().is_some();
        host.keyboard.write_for_person(bytes, strokes(bytes));
        if let Some(end) = host.keyboard.hold_ends().filter(|_| !was_held) {
            spawn_local(async move {
                sleep_until(end).await;
                if host.keyboard.hold_ends() == Some(end) {
                    host.keyboard.release();
                }
            });
        }
    }
}

/// Reads late, and in pieces.
async fn pump(world: Rc<World>, host: Arc<Host>, orders: mpsc::Receiver<Order>) {
    let (mut pump, link) = (Pump::new(&host, false), &world.link);
    loop {
        orders.try_iter().for_each(|order| pump.handle(order));
        let is_idle = link.tty.waiting_output() == 0;
        if !is_idle {
            *link.piece.lock() = world.piece(link.tty.waiting_output());
            pump.pass(None);
        }
        let read = std::mem::take(&mut *link.read.lock());
        if !read.is_empty() {
            world.trace_bytes("link", "gives", &read);
            world.passed.borrow_mut().extend(read);
        }
        if is_idle {
            link.tty.changed.notified().await;
        }
        match world.chance(30) {
            true => world.delay(world.delays.pump).await,
            false => tokio::task::yield_now().await,
        }
    }
}

async fn trace_keys(world: Rc<World>) {
    loop {
        let written = std::mem::take(&mut *world.link.written.lock());
        if !written.is_empty() {
            world.trace_bytes("link", "takes", &written);
        }
        world.link.tty.changed.notified().await;
    }
}
