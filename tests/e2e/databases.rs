//! `run` at the prompts of real databases' clients.

use std::process::{Child, Stdio};
use std::time::Duration;

use rustix::process::Signal;

use crate::harness::{Agent, BASH, SSH, Sshd, Terminal, World, conda, holds, signal, until};

/// A server that `client` can reach. It is stopped when this is dropped.
struct Database {
    server: Child,
    client: String,
}

impl Database {
    fn start(world: &World, server: &[&str], client: &[&str], question: &[&str]) -> Self {
        world.configure("mode = 'allow'");
        let server = world.command(server).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        until("the server", || {
            let output = world.command(&[client, question].concat()).stdin(Stdio::null()).output().unwrap();
            holds(output.status.success(), output)
        });
        Self { server, client: client.join(" ") }
    }

    /// Starts the client in a shell on this machine, and then in one beyond a slow link.
    fn with_each_shell(&self, world: &World, test: impl Fn(&mut Agent)) {
        let _link = Sshd::behind_relay(world, "env PS1='far$ ' bash --norc", Duration::from_millis(30));
        let (_terminal, mut agent): (Terminal, _) = world.shell(BASH);
        agent.enter(&self.client);
        test(&mut agent);
        agent.run("exit").expect("exit 0");
        agent.enter(&SSH.join(" "));
        agent.enter(&self.client);
        test(&mut agent);
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        signal(self.server.id(), Signal::QUIT);
        let _ = self.server.wait();
    }
}

#[test]
fn psql() {
    let (Some(initdb), Some(postgres), Some(psql)) = (conda("initdb"), conda("postgres"), conda("psql")) else {
        return;
    };
    let world = World::new();
    // PostgreSQL refuses to be root.
    let user: &[&str] = if rustix::process::geteuid().is_root() { &["unshare", "--map-user=1000"] } else { &[] };
    let made = world.command(&[user, &[&initdb, "-D", "db", "-U", "me", "--no-sync"]].concat()).output().unwrap();
    assert!(made.status.success(), "{made:?}");
    let here = world.path("").display().to_string();
    let server = [user, &[&postgres, "-D", "db", "-k", &here, "-h", "", "-F"]].concat();
    let database = Database::start(&world, &server, &[&psql, "-h", &here, "-U", "me", "-At", "postgres"], &[]);
    database.with_each_shell(&world, |agent| {
        assert_eq!(agent.output("select\n6 * 7;", "prompt"), "42");
        agent
            .run("drop table if exists t;\ncreate table t as select 1 n;\nbegin;")
            .notes("a transaction is still open");
        let stopped = agent.run("update t set m = 2;\ndelete from t;\ncommit;").expect("prompt");
        stopped.notes("error of line 1").notes("lines 2-3 of the command").notes("has failed");
        agent.run("rollback;\nbegin").expect("syntax_error").notes("from line 2 on");
        assert_eq!(agent.output("select n from t;", "prompt"), "1");
        agent.run("select 'open").expect("syntax_error");
        agent.run("\\c template1").expect("prompt").notes("template1=# ");
    });
}

#[test]
fn mariadb() {
    let world = World::new();
    let (data, socket) = (world.write("db/.keep", "").with_file_name(""), world.path("socket"));
    let (data, socket) = (format!("--datadir={}", data.display()), format!("--socket={}", socket.display()));
    let small = ["--innodb-buffer-pool-size=8M", "--innodb-log-file-size=4M", "--innodb-flush-method=nosync"];
    let server = ["/usr/sbin/mariadbd", "--no-defaults", "--user=root", "--skip-networking", "--skip-grant-tables"];
    let server = [&server[..], &[&data, &socket], &small].concat();
    let database = Database::start(&world, &server, &["mariadb", "--no-defaults", "-N", &socket], &[]);
    database.with_each_shell(&world, |agent| {
        let reply = agent.run("create or replace database shop;\nuse shop\ncreate table t as select 7 n;");
        assert!(reply.expect("prompt").notes("shop").text().contains("1 row affected"));
        let stopped = agent.run("begin;\nupdate t\nset m = 2;\ndelete from t;\ncommit;").expect("prompt");
        stopped.notes("error of line 3").notes("lines 4-5 of the command").notes("a transaction was begun");
        assert!(agent.run("/* why?\n*/ select n from t;").notes("a transaction was begun").text().contains("| 7 |"));
        agent.run("rollback").needs("new prompt").notes("the rest");
        assert!(!agent.run(";").expect("prompt").has_note("transaction"));
    });
}

#[test]
fn redis() {
    let world = World::new();
    let socket = world.path("a.sock").display().to_string();
    let server = ["redis-server", "--port", "0", "--unixsocket", &socket, "--save", ""];
    let database = Database::start(&world, &server, &["redis-cli", "-s", &socket], &["ping"]);
    database.with_each_shell(&world, |agent| {
        let value = "why? ".repeat(30);
        agent.run(&format!("select 2\nset a '{value}'")).expect("prompt");
        let stopped = agent.run("multi\nmistake\ndel a\nexec").expect("prompt");
        stopped.notes("error of line 2").notes("lines 3-4 of the command").notes("a transaction is still open");
        assert!(agent.output("discard\nget a", "prompt").ends_with(&format!("\"{value}\"")));
    });
}

#[test]
fn sqlite3_as_the_sessions_own_program() {
    let world = World::new();
    world.configure("mode = 'allow'");
    let (_terminal, mut agent) = world.shell(&["sqlite3"]);
    assert_eq!(agent.output("select\n1;", "prompt"), "1");
    agent.run("select 2").needs("new prompt").notes("the rest");
    assert_eq!(agent.run("+ 3;").expect("prompt").notes("sqlite> ").text(), "5");
    let stopped = agent.run("create table t as select 1 n;\nbegin;\nupdate t set m = 2;\ndelete from t;\ncommit;");
    stopped
        .expect("prompt")
        .notes("error of line 3")
        .notes("lines 4-5 of the command")
        .notes("a transaction was begun");
    assert_eq!(agent.run("rollback;\nselect n from t;").whole, "1\n[prompt; \"sqlite> \"]");
}
