//! A connection to another machine's shell, which delays, splits, stalls and drops.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::rc::Rc;

use tokio::time::{Duration, Instant, sleep, sleep_until};

use super::shell::Shell;
use super::tty::{Interrupted, Tty, TtyMode};
use super::world::World;
use super::{KINDS, tmux};

/// Takes bytes one way, in order.
async fn carry(world: &World, source: impl AsyncFn() -> Vec<u8>, sink: impl Fn(&[u8])) -> Infallible {
    let (mut flying, mut last) = (VecDeque::<(Instant, Vec<u8>)>::new(), Instant::now());
    let latency = Duration::from_millis(world.delays.network);
    loop {
        tokio::select! {
            biased;
            () = sleep_until(flying.front().map_or(last, |(due, _)| *due)), if !flying.is_empty() => {
                flying.pop_front().into_iter().for_each(|(_, bytes)| sink(&bytes));
                world.in_flight.update(|count| count - 1);
            }
            mut bytes = source() => while !bytes.is_empty() {
                let stall = if world.chance(3) { world.delays.stall } else { 0 };
                last = last.max(Instant::now() + latency + world.up_to(world.delays.network / 4 + stall));
                flying.push_back((last, bytes.drain(..world.piece(bytes.len())).collect()));
                world.in_flight.update(|count| count + 1);
            }
        }
    }
}

/// Gives ssh's exit code.
pub async fn connect(world: &Rc<World>) -> Result<i32, Interrupted> {
    let (near, far) = (&world.link.tty, Rc::new(Tty::default()));
    near.work(Duration::from_millis(2 * world.delays.network)).await?;
    near.set_mode(TtyMode::Raw);
    let kind = world.pick(&KINDS);
    world.trace("ssh", || format!("reaches {kind:?}"));
    let keys = async || {
        near.readable().await;
        near.take_input()
    };
    let login = async {
        match world.has_tmux.get() {
            true => tmux::attach(world, kind, &far).await,
            false => Shell::far(world, kind, &far).run().await,
        }
        while far.waiting_output() + world.in_flight.get() > 0 {
            sleep(Duration::from_millis(1)).await;
        }
    };
    let drop = async {
        sleep(world.up_to(6000)).await;
        if !(world.chance(35) && world.may_drop.get()) {
            std::future::pending().await
        }
    };
    let code = tokio::select! {
        biased;
        () = drop => 255,
        () = login => 0,
        never = carry(world, keys, |bytes| far.receive(bytes)) => match never {},
        never = carry(world, async || far.next_output().await, |bytes| near.print(bytes)) => match never {},
    };
    world.trace("ssh", || format!("ends with {code}"));
    world.in_flight.set(0);
    world.edited.take();
    if world.has_tmux.get() {
        // This stands for the person's `reset`, without which no hooked shell runs anything.
        near.print("\x1b[?1049l");
        while near.waiting_output() > 0 {
            sleep(Duration::from_millis(1)).await;
        }
    }
    near.set_mode(TtyMode::Lines);
    if code != 0 {
        world.count("dropped");
        near.print("Connection to far closed by remote host.\r\n");
    }
    near.print("Connection to far closed.\r\n");
    Ok(code)
}
