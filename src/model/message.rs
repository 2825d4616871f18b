//! The conversation between the person and the agents of one session.

use serde::{Deserialize, Serialize};

use super::{CommandInfo, End, LineNo};

/// What one side has written to the other.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    /// It counts both sides' messages, from 1.
    pub id: u64,
    /// RFC 3339, in UTC and in whole seconds, so that two compare as text.
    pub time: String,
    /// The label of the agent that wrote it. None for the person's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    pub text: String,
    /// For the person's: the last command and the screen's last lines, as they were then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<CommandInfo>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub last_lines: String,
    /// For the person's: the labels of the agents that have had it, and whether `pairtty events` has printed it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read_by: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_streamed: bool,
}

impl Message {
    pub fn is_persons(&self) -> bool {
        self.agent.is_none()
    }

    pub fn stub(&self) -> MessageStub {
        MessageStub { id: self.id, time: self.time.clone(), is_read: !self.read_by.is_empty() }
    }
}

/// As much of one of the person's messages as decides who is given it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MessageStub {
    pub id: u64,
    pub time: String,
    pub is_read: bool,
}

/// A reader's place among the person's messages.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MessageCursor {
    /// The id of the last that it has had, or has passed over.
    pub after: u64,
    /// A message from before this time was meant for the agent that has read it, and would be a stale order to another.
    pub since: String,
}

impl MessageCursor {
    pub fn wants(&self, message: &MessageStub) -> bool {
        message.id > self.after && (!message.is_read || message.time >= self.since)
    }
}

/// A request for the person's messages, which waits for one until `timeout_ms`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listen {
    /// None for `pairtty events`.
    pub reader: Option<String>,
    pub cursor: MessageCursor,
    pub timeout_ms: u64,
}

/// How many messages one result has. The next has the rest.
const AT_ONCE: usize = 10;

impl Listen {
    /// What it is given of `all`, which are in order.
    pub fn select<'a>(&self, all: impl Iterator<Item = &'a Message>) -> Inbox {
        let mut inbox = Inbox { messages: Vec::new(), after: self.cursor.after, end: None };
        for message in all.filter(|message| message.is_persons() && message.id > self.cursor.after) {
            let mut stub = message.stub();
            stub.is_read |= self.reader.is_none() && message.is_streamed;
            if inbox.messages.len() == AT_ONCE {
                break;
            }
            inbox.messages.extend(self.cursor.wants(&stub).then(|| message.clone()));
            inbox.after = message.id;
        }
        inbox
    }
}

/// The answer to a [`Listen`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inbox {
    pub messages: Vec<Message>,
    /// The reader's next [`MessageCursor::after`].
    pub after: u64,
    pub end: Option<End>,
}

/// An agent's words for the person.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Talk {
    pub reader: String,
    pub text: String,
    /// Whether it is going to wait for an answer.
    #[serde(default)]
    pub waits: bool,
}

/// The answer to a [`Talk`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Talked {
    pub id: u64,
    /// Whether a terminal or a page shows the session.
    pub is_shown: bool,
}

/// How far a session has come, from which a reader tells how much it hasn't read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Extent {
    /// The cursor's line.
    pub line: LineNo,
    pub messages: Vec<MessageStub>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newcomer_gets_what_is_recent_or_unread_and_never_an_agents_words() {
        let message = |id: u64, time: &str, agent: Option<&str>, read_by: &[&str]| {
            let message = serde_json::json!({"id": id, "time": time, "agent": agent, "text": "", "read_by": read_by});
            serde_json::from_value::<Message>(message).unwrap()
        };
        let mut all = vec![message(1, "1", None, &["a"]), message(2, "1", None, &[]), message(3, "5", Some("a"), &[])];
        all.extend((4..20).map(|id| message(id, "5", None, &["a"])));
        let ids = |after| {
            let cursor = MessageCursor { after, since: "5".into() };
            let inbox = Listen { reader: Some("b".into()), cursor, timeout_ms: 0 }.select(all.iter());
            (inbox.messages.iter().map(|message| message.id).collect::<Vec<_>>(), inbox.after)
        };
        assert_eq!(ids(0), ([2].into_iter().chain(4..=12).collect(), 12));
        assert_eq!(ids(12), ((13..=19).collect(), 19));
        assert_eq!(ids(19), (Vec::new(), 19));
    }
}
