//! A serial line at a server. Wine has no port to try.

use std::io::{Read, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::harness::World;

#[test]
fn a_line_at_a_server_is_typed_to_read_and_waited_for_and_a_missing_port_says_so() {
    let (world, listener) = (World::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (code, _, error) = world.cli(&["serial", "--detach", "COM99"]);
    assert!(code == 125 && error.contains("there is no COM99"), "{error}");
    assert_eq!(
        world.cli(&["serial", "--detach", "-n", "s", &format!("tcp://{}", listener.local_addr().unwrap())]).0,
        0
    );
    let (mut agent, mut device, mut typed) = (world.agent(&[]), listener.accept().unwrap().0, [0]);
    agent.call("send_key", json!({"key": "x", "after": "autoboot"})).expect("ok");
    device.write_all(b"stop autoboot: 1").and_then(|()| device.read_exact(&mut typed)).unwrap();
    assert_eq!(&typed, b"x");
    drop(device);
    agent.read_until("is back");
    assert_eq!(world.cli(&["serial", "--stop", "s"]).0, 0);
}
