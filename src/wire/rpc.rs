//! JSON-RPC 2.0, one message a line. The host speaks first, with [`Hello`]. A connection carries
//! one call at a time, and closing it cancels that call.

use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::gate::{self, Answer};
use crate::model::{
    Arm, Code, Companion, Error, FileCall, Follow, Input, Intent, Listen, Mode, Name, Read, Result, Run, Talk, Verdict,
    Wait, Whereabouts, is_secret,
};
use crate::sys::socket::{self, LocalStream, Stream};

/// The version of the documented calls.
pub const PROTOCOL: u32 = 2;

/// Longest message: the largest text, with every byte escaped in six.
const MESSAGE_BYTES: u64 = 16 << 20;

/// Longest message from a client that hasn't given the token.
const UNAUTHENTICATED_BYTES: u64 = 1 << 10;

const INVALID_REQUEST: i32 = -32600;
const REFUSED: i32 = -32000;

/// The host's first message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hello {
    pub protocol: u32,
    pub revision: Option<u64>,
    /// The session's id.
    pub id: String,
    /// The host's process id.
    pub pid: u32,
    pub name: Name,
    /// The process from which all in the session descend, if that is not the host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<u32>,
}

/// Who calls, and how long the call may wait for the person.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Caller {
    pub reader: String,
    pub timeout_ms: u64,
    #[serde(flatten)]
    pub intent: Intent,
}

/// The person's answer to a request, which holds wherever that is shown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    pub request: gate::Request,
    /// An error gives their reason to decline.
    pub answer: Result<Answer>,
}

/// A call, with the type of its result.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
pub enum Request {
    /// Gives `Info`.
    Info,
    /// Gives `Typed`.
    Input {
        input: Input,
        timeout_ms: u64,
        #[serde(default)]
        reader: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        seen: Option<Whereabouts>,
        #[serde(flatten)]
        intent: Intent,
    },
    /// Gives `Done`.
    Arm(Arm),
    /// Gives `Waited`.
    Wait(Wait),
    /// Gives `Excerpt`.
    Read(Read),
    /// Gives `Excerpt`, with only its `screen`, `state` and `end`.
    Screen,
    /// The same, with its `styles` too.
    StyledScreen,
    /// Has the log and the record written now. Gives true.
    Flush,
    /// Gives `Status`.
    Status,
    /// Gives `Started`.
    Run(Run),
    /// Gives `Followed`.
    Follow(Follow),
    /// Gives `FileAnswer`.
    File(FileCall),
    /// Gives `FileAnswer`, of the call that has answered with this `job`.
    FollowFile { job: u64, timeout_ms: u64 },
    /// Gives `Size`.
    Resize {
        cols: Option<u64>,
        rows: Option<u64>,
        #[serde(flatten)]
        caller: Caller,
    },
    /// Gives `Signalled`.
    Signal {
        signal: String,
        pid: Option<u32>,
        #[serde(flatten)]
        caller: Caller,
    },
    /// Gives `Closed`.
    Close {
        #[serde(skip_serializing_if = "Option::is_none")]
        grace_ms: Option<u64>,
        #[serde(flatten)]
        caller: Caller,
    },
    /// Gives `Done`, of the act for which this reader was told `approval`.
    Await(Caller),
    /// Gives `End`. It ends the sharing of a terminal that another program keeps, and leaves that alone; or a serial session.
    Release,
    /// Gives `End`. It kills a pane's window.
    Destroy(Caller),
    /// Gives `Done`. It empties a PuTTY window's scrollback.
    Clear(Caller),
    /// Gives each `Pane` of the tmux server that a pane is of.
    Panes,
    /// Gives `Mode`.
    Tighten { mode: Mode },
    /// Gives `Size`, the session's. The connection then carries frames.
    Attach {
        #[serde(default)]
        read_only: bool,
    },
    /// Gives `true`. The caller shows the session `name` in this one's terminal, until it closes its side.
    Nest { name: Name, has_keys: bool },
    /// Gives `Overview`. `answers` says that a request in it is put before a person who can answer.
    Overview {
        #[serde(default)]
        commands: bool,
        #[serde(default)]
        answers: bool,
    },
    /// Gives `true`.
    Answer(Verdict),
    /// Gives `Mode`. Unlike `Tighten`, it is the person's alone.
    SetMode { mode: Mode },
    /// Gives `Standing`, with the mode if the session is on the machine that has one of these names, or without any on this one.
    Standing { machine: Vec<String> },
    /// Gives `Decision`, once the person has answered another session's request in this one's terminals.
    Show(gate::Request),
    /// Gives the session's request, once it has one that nobody is attached to see.
    Unseen,
    /// Gives `true`. It is the person's alone.
    Decide(Decision),
    /// Gives `Route`, and its hops as they may be shown.
    Route,
    /// Gives `Lead`, or `ended` once the session or that connection has.
    Accompany(Companion),
    /// Gives `Talked`.
    Talk(Talk),
    /// Gives `Inbox`.
    Listen(Listen),
    /// Gives whether the message goes out now, and not only at the end of `private`. It is the person's alone.
    Say { text: String },
    /// Gives `true`, and opens the person's editor for a message over a tmux pane. It is the person's alone.
    Compose,
    /// Gives whether a command was interrupted. It turns agent input off, until `Resume`.
    Stop,
    /// The same, but it leaves agent input as it is.
    Interrupt,
    /// Gives `Mode`. It ends a stop that the home folder no longer has.
    Resume,
}

impl Request {
    /// Whether an agent changes something with it.
    pub fn is_act(&self) -> bool {
        matches!(
            self,
            Self::Input { .. }
                | Self::Arm(_)
                | Self::Run(_)
                | Self::File(_)
                | Self::Resize { .. }
                | Self::Signal { .. }
                | Self::Close { .. }
                | Self::Destroy(_)
                | Self::Clear(_)
        )
    }

    /// That of a call which types.
    pub fn intent_mut(&mut self) -> Option<&mut Intent> {
        match self {
            Self::Input { intent, .. }
            | Self::Arm(Arm { intent, .. })
            | Self::Run(Run { intent, .. })
            | Self::File(FileCall { intent, .. }) => Some(intent),
            _ => None,
        }
    }
}

/// What a client says first at a port, which any user can reach. The answer is [`Hello`].
#[derive(Serialize, Deserialize)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
enum Credentials {
    Authenticate { token: String },
}

#[derive(Serialize)]
struct Envelope<T> {
    jsonrpc: &'static str,
    #[serde(flatten)]
    message: T,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
enum Greeting {
    Hello(Hello),
    /// At a port, in its place.
    Challenge {
        protocol: u32,
    },
}

#[derive(Serialize, Deserialize)]
struct Call<R> {
    #[serde(default)]
    id: Value,
    #[serde(flatten)]
    request: R,
}

#[derive(Serialize, Deserialize)]
struct Reply<T> {
    id: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<T>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Failure>,
    /// The id of the person's latest message, so that a reader asks for messages only when it lacks some.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    latest_message: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Failure {
    code: i32,
    message: String,
    data: Error,
}

/// The id of the call in `line`, and the call or why it is none.
pub fn parse_call(line: &[u8]) -> (Value, Result<Request>) {
    let cause = match serde_json::from_slice(line) {
        Ok(Call { id, request }) => return (id, Ok(request)),
        Err(cause) => cause,
    };
    let Value::Object(mut call) = serde_json::from_slice(line).unwrap_or_default() else {
        return (Value::Null, Err(Error::bad_argument(format!("this is no call: {cause}"))));
    };
    // No params and empty params are the same.
    let id = call.get("id").cloned().unwrap_or_default();
    let is_bare = call.remove("params").is_none_or(|params| params.is_null() || params == json!({}));
    let with = |params: Value| Request::deserialize(json!({"method": call.get("method"), "params": params}));
    let refusal = || match cause.to_string().starts_with("unknown variant") {
        true => {
            let host = format!("this session's host (pairtty {})", env!("CARGO_PKG_VERSION"));
            Error::new(Code::Unsupported, format!("{host} doesn't know that ({cause}); start the session again"))
        }
        false => Error::bad_argument(format!("the call's params don't fit: {cause}")),
    };
    (id, with(Value::Null).or_else(|_| with(json!({}))).ok().filter(|_| is_bare).ok_or_else(refusal))
}

/// One end of a connection.
pub struct Channel {
    stream: BufReader<Stream>,
    /// What the host's next answer says of the person's messages, or what its last has said.
    pub latest_message: u64,
}

impl Channel {
    pub fn new(stream: Stream) -> Self {
        Self { stream: BufReader::new(stream), latest_message: 0 }
    }

    async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(&Envelope { jsonrpc: "2.0", message })?;
        line.push(b'\n');
        self.stream.get_mut().write_all(&line).await
    }

    async fn receive(&mut self) -> io::Result<Vec<u8>> {
        self.receive_at_most(MESSAGE_BYTES).await
    }

    async fn receive_at_most(&mut self, bytes: u64) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        (&mut self.stream).take(bytes).read_until(b'\n', &mut line).await?;
        if line.last() != Some(&b'\n') {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the connection ended"));
        }
        Ok(line)
    }

    /// The client's side: the host's first message.
    pub async fn greeting(&mut self, token: Option<&str>) -> io::Result<Hello> {
        match (serde_json::from_slice(&self.receive_at_most(UNAUTHENTICATED_BYTES).await?)?, token) {
            (Greeting::Hello(hello), _) => Ok(hello),
            (_, Some(token)) => {
                self.call(&Credentials::Authenticate { token: token.into() }).await?.map_err(io::Error::other)
            }
            (_, None) => Err(io::Error::other("it asks for a token")),
        }
    }

    /// The client's side: one call. The outer error is the connection's, the inner the host's.
    pub async fn call<T: DeserializeOwned>(&mut self, request: &impl Serialize) -> io::Result<Result<T>> {
        self.send(&Call { id: 1.into(), request }).await?;
        let reply: Reply<T> = serde_json::from_slice(&self.receive().await?)?;
        self.latest_message = reply.latest_message.unwrap_or(0);
        match reply {
            Reply { error: Some(failure), .. } => Ok(Err(failure.data)),
            Reply { result: Some(result), .. } => Ok(Ok(result)),
            _ => Err(io::Error::new(io::ErrorKind::InvalidData, "the answer has no result")),
        }
    }

    /// The host's side: its first message.
    pub async fn greet(&mut self, hello: Hello) -> io::Result<()> {
        self.send(&Greeting::Hello(hello)).await
    }

    /// The host's side, at a port: asks for `token`, and says whether it came.
    pub async fn challenge(&mut self, token: &str, hello: Hello) -> io::Result<bool> {
        self.send(&Greeting::Challenge { protocol: PROTOCOL }).await?;
        let (id, given) = match serde_json::from_slice(&self.receive_at_most(UNAUTHENTICATED_BYTES).await?) {
            Ok(Call { id, request: Credentials::Authenticate { token } }) => (id, token),
            Err(_) => Default::default(),
        };
        if is_secret(token, &given) {
            return self.reply(id, Some(hello), None).await.map(|()| true);
        }
        let message = "the first call at a port must be authenticate, with the token from the home folder's address/";
        self.fail(id, REFUSED, Error::new(Code::Denied, message)).await.map(|()| false)
    }

    /// The host's side: the next call that it understands, with its id. It answers the others.
    pub async fn next_call(&mut self) -> io::Result<(Value, Request)> {
        loop {
            match parse_call(&self.receive().await?) {
                (id, Ok(request)) => return Ok((id, request)),
                (id, Err(error)) => self.fail(id, INVALID_REQUEST, error).await?,
            }
        }
    }

    /// The host's side: the outcome of the call `id`.
    pub async fn answer(&mut self, id: Value, outcome: Result<Box<RawValue>>) -> io::Result<()> {
        match outcome {
            Ok(result) => self.reply(id, Some(result), None).await,
            Err(error) => self.fail(id, REFUSED, error).await,
        }
    }

    async fn fail(&mut self, id: Value, code: i32, error: Error) -> io::Result<()> {
        let failure = Failure { code, message: error.message.clone(), data: error };
        self.reply(id, None::<()>, Some(failure)).await
    }

    async fn reply(&mut self, id: Value, result: Option<impl Serialize>, error: Option<Failure>) -> io::Result<()> {
        self.send(&Reply { id, result, error, latest_message: Some(self.latest_message).filter(|&id| id > 0) }).await
    }

    pub fn peer(&self) -> Option<u32> {
        socket::peer(self.stream.get_ref())
    }

    /// Whether it is still open, after lying unused.
    pub fn is_idle(&self) -> bool {
        socket::is_idle(self.stream.get_ref())
    }

    /// The connection, to carry frames from now on.
    pub fn into_line(self) -> io::Result<LocalStream> {
        socket::into_line(self.stream.into_inner())
    }

    /// Returns when the other end has gone; never, if it sends more first.
    pub async fn closed(&mut self) {
        if self.stream.fill_buf().await.is_ok_and(|more| !more.is_empty()) {
            std::future::pending().await
        }
    }
}
