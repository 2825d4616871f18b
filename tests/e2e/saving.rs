//! `close` lets a program save.

use serde_json::json;

use crate::harness::World;

#[test]
fn redis_saves_its_data() {
    let world = World::new();
    let mut agent = world.agent(&[]);
    agent.spawn("redis-server --port 0 --unixsocket redis.sock --save '3600 1'", "(?i)ready to accept");
    assert!(
        world.command(&["redis-cli", "-s", "redis.sock", "set", "key", "precious"]).output().unwrap().status.success()
    );
    assert!(!agent.call("close", json!({})).expect("ok").has_note("killed"));
    assert!(String::from_utf8_lossy(&std::fs::read(world.path("dump.rdb")).unwrap()).contains("precious"));
}

#[test]
fn a_program_that_handles_only_sigterm_gets_the_time_that_it_needs() {
    let world = World::new();
    world.write("slow", "trap 'sleep 3; echo saved >data; exit' TERM; echo ready; while :; do sleep 0.05; done");
    let mut agent = world.agent(&[]);
    agent.spawn("exec dash slow", "ready");
    assert!(!agent.call("close", json!({})).expect("ok").has_note("killed"));
    world.file_has("data", "saved\n");
}
