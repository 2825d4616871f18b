/** What a machine says, and what it can be asked. */

export interface Size {
  cols: number;
  rows: number;
}

export interface Request {
  id: number;
  /** The same wherever it is shown. */
  key: string;
  /** Its session, if that is another machine's. */
  session: string | null;
  who: string;
  verb: string;
  /** Exactly what would be typed, with what can't be seen spelt out. */
  lines: string[];
  is_diff: boolean;
  /** Where it would be typed, why it is asked about, and the agent's own words, each with its label. */
  facts: [string, string][];
  /** What commands like it are, if those can be allowed. */
  alike: string | null;
}

export interface Message {
  id: number;
  time: string;
  /** Null for the person's. */
  agent: string | null;
  lines: string[];
  /** The agents that have had the person's, and whether `pairtty events` has printed it. */
  read_by: string[];
  is_streamed: boolean;
}

export interface Live {
  info: {
    id: string;
    name: string;
    command: string[];
    mode: string;
    state: string;
    title: string;
    last_line: string;
    spawned?: boolean;
  };
  size: Size;
  request: Request | null;
  /** The screen's last rows, which the request's input would answer. */
  question: string[];
  /** Oldest first. Only the chosen session has more than its last. */
  messages: Message[];
  /** Why it can't be joined from here. */
  refusal: string | null;
}

/** What is stored of a session. */
export interface Past {
  id: string;
  name: string;
  command: string[];
  /** When it ended, or else when it started. */
  time: string;
  exit_code: number | null;
  is_recorded: boolean;
}

export interface News {
  read_only: boolean;
  is_stopped: boolean;
  sessions: Live[];
  /** The names of those whose hosts have yet to answer on this line. */
  silent: string[];
  past: {
    /** Those that have ended last, and whether there are more. */
    latest: Past[];
    more: boolean;
    /** The id that the page has chosen, and that session. */
    asked: string;
    chosen: Past | null;
    /** It changes whenever the timeline of that one does. */
    stamp: string;
  };
}

export type TerminalNews = "joined" | "typed" | "lost" | "detached" | { ended: { exit_code: number | null } } | { refused: string };

/** A place among the entries: a time in ms since 1970, and an order within that. */
export type Cursor = [number, number];

/** One entry of a timeline. */
export interface Entry {
  key: string;
  session: string;
  name: string;
  cursor: Cursor;
  /** Whether its time is only its session's start. */
  untimed: boolean;
  /** `person`, or an agent's name. */
  by: string;
  /** What was done, unless it is a command that has run. */
  verb: string;
  lines: string[];
  diff: string[];
  /** The first lines of its output that the search has found. */
  matches: string[];
  place: string;
  note: string;
  outcome: string;
  has_failed: boolean;
  duration_ms: number | null;
  /** The first and last line of its output. The last is unknown while it runs. */
  from_line: number | null;
  to_line: number | null;
  /** Only among all sessions. The news says it of the chosen one. */
  is_recorded: boolean;
}

/** Entries, the latest first. If there are earlier ones, `until` gives those. */
export interface Entries {
  entries: Entry[];
  until: Cursor | null;
  /** What is missing, and why. */
  notes: string[];
}

export interface Resume {
  line: number;
  byte: number;
}

export interface Lines {
  text: string;
  first: number;
  last: number;
  total: number;
  /** Where the next page starts, if there is one. */
  next: Resume | null;
}

export interface Piece {
  text: string;
  next: number;
  duration: number;
}

/** Each call's details, and its result. */
export interface Calls {
  answer: [{ session: string; verdict: { id: number; approved: boolean; alike: boolean; reason: string } }, null];
  mode: [{ session: string; mode: string }, string];
  /** Gives whether it goes out now, and not only once the session is no longer private. */
  say: [{ session: string; text: string }, boolean];
  /** Gives the sessions that didn't answer. */
  stop: [{ stopped: boolean }, string[]];
  lines: [{ session: string; from?: Resume; count: number }, Lines];
  recording: [{ session: string; start: number }, Piece];
  find: [{ like: string; count: number }, { sessions: Past[]; more: boolean }];
  timeline: [{ session?: string; search: string; failed: boolean; until?: Cursor }, Entries];
}
