//! A small disk for pairtty's home folder, which a test can fill. It is mounted where only one process sees it, and is
//! reached through that one, so it goes when the world does.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use super::World;

pub struct Disk {
    holder: Child,
    ballast: PathBuf,
}

impl Disk {
    pub fn mount(world: &World, megabytes: u32) -> Self {
        let script =
            format!("mkdir disk && mount -t tmpfs -o size={megabytes}m,mode=700 none disk && echo && exec cat");
        let mut holder = world.with_own_mounts(&script);
        let mut holder = holder.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mounted = BufReader::new(holder.stdout.take().unwrap()).lines().next().is_some();
        assert!(mounted, "this test needs to be root, or to be allowed a user namespace");
        let root = format!("/proc/{}/root{}", holder.id(), world.path("disk").display());
        std::os::unix::fs::symlink(root, world.path(".pairtty")).unwrap();
        Self { holder, ballast: world.path(".pairtty/ballast") }
    }

    pub fn fill(&self) {
        let mut ballast = File::options().append(true).create(true).open(&self.ballast).unwrap();
        let error = std::io::copy(&mut std::io::repeat(0), &mut ballast).unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
    }

    pub fn make_room(&self) {
        let _ = fs::remove_file(&self.ballast);
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = self.holder.kill().and_then(|()| self.holder.wait());
    }
}
