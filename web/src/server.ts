/** What `pairtty web` says, and how it is asked. Every address is relative, and so has the token in it. */

export interface Request {
  id: number;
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

export interface Command {
  command: string | null;
  by: string;
  exit_code: number | null;
  running: boolean;
  from_line: number | null;
  to_line: number | null;
  duration_ms?: number;
}

export interface Session {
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
  size: { cols: number; rows: number };
  request: Request | null;
  /** Only for the session that the page has open. */
  commands: Command[];
  untracked: boolean;
  /** Why it can't be joined from here. */
  refusal: string | null;
}

export interface Overview {
  read_only: boolean;
  sessions: Session[];
}

export const RECONNECT_MS = 1000;

export function socket(path: string): WebSocket {
  const opened = new WebSocket(new URL(path, location.href).href.replace(/^http/, "ws"));
  opened.binaryType = "arraybuffer";
  return opened;
}

/** Gives the answer's text, or throws it if it is a refusal. */
export async function ask(session: string, what: string, body: object): Promise<string> {
  const headers = { "Content-Type": "application/json" };
  const answer = await fetch(`sessions/${encodeURIComponent(session)}/${what}`, { method: "POST", headers, body: JSON.stringify(body) });
  const text = await answer.text();
  if (!answer.ok) throw new Error(text);
  return text;
}
