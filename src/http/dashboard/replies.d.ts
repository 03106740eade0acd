// The parts of the server's replies that the dashboard reads. /openapi.json describes them whole.

export interface Status {
  now: string;
  agents: Agent[];
  threads: Thread[];
  human_mail: Message[];
  human_unread: number;
  attention: Attention[];
  attention_omitted: number;
  worktrees: Worktree[];
  branches: Branch[];
  to_review: number;
}

export interface ReviewHunk extends Place {
  id: string;
  agent: string | null;
  certain: boolean;
  candidates: string[];
  turn: string | null;
  turn_title: string | null;
  path: string;
  line: number;
  parts: string[][];
}

export interface OnBranch {
  name: string;
  state: "local" | "pushed" | "merged" | "pulled" | "deleted";
}

export interface Branch extends OnBranch {
  agents: string[];
  paths: string[];
  lines: { added: number; removed: number };
}

export interface Attention {
  kind: "wiring" | "lost" | "markers" | "hand_edits" | "mail" | "gave_up" | "waiting" | "failed_task" | "conflict" | "uncertain";
  text: string;
  command: string;
  subject: string | null;
}

export interface Place {
  worktree: string | null;
  branch: string | null;
}

export interface Worktree extends Place {
  agents: string[];
  uncommitted: { files: number; added: number; removed: number };
  unmerged_commits: number;
}

export interface Side extends Place {
  deleted?: boolean;
  more_lines?: number;
  agent: string | null;
  task: string | null;
  lines: string[];
}

export interface ForecastConflict {
  path: string;
  line: number;
  kind: "lines" | "deleted" | "added" | "name" | "number" | "defined";
  name?: string;
  sides: Side[];
}

export interface Turn extends Place {
  id: string;
  agent: string;
  title: string;
  task: string | null;
  failed: boolean;
  undone: boolean;
  started_at: string;
  ended_at: string | null;
  files: string[];
  file_count: number;
  commits: string[];
  on_branches?: OnBranch[];
}

export interface Restored {
  held?: Lease[];
  files: string[];
  changes: FileChange[];
  conflicts: Conflict[];
  overwritten: string[];
}

export interface Agent extends Place {
  outcome: "gave_up" | "wiped" | "asked" | "finished" | "committed" | null;
  to_review: number;
  state: "working" | "waiting" | "idle";
  title: string | null;
  resume: string | null;
  name: string;
  parent: string | null;
  client: string | null;
  task: string | null;
  live: boolean;
  last_active_at: string;
  holds: Lease[];
  waits_for: { targets: string[]; reason: string; on: string[] }[];
  uncommitted: { files: number; added: number; removed: number; uncertain?: number };
}

export interface Lease {
  id: string;
  agent: string;
  pattern?: string;
  name?: string;
  except?: string[];
  exclusive: boolean;
  automatic: boolean;
  reason: string;
  granted_at: string;
  expires_at: string;
}

export interface Thread {
  requester: string;
  holder: string;
  pattern: string;
  reason: string;
  urgent: boolean;
  delivered: boolean;
  eta_at: string | null;
  escalation_opens_at: string;
}

export interface Message {
  id: number;
  from: string | null;
  to: string;
  thread_id: string | null;
  body: string;
  sent_at: string;
  delivered_at: string | null;
}

export interface Entry {
  id: number;
  at: string;
  agent: string;
  kind: string;
  text: string;
}

export interface Lock {
  name: string;
  scope: "project" | "host";
  state: "free" | "claimed" | "expired" | "dead_pid";
  owner: string | null;
  reason: string | null;
  lock_token: string | null;
  expires_at: string | null;
  waiting: string[];
}

export interface Task {
  id: string;
  queue: string;
  name: string;
  status: "pending" | "claimed" | "completed" | "failed" | "cancelled" | "blocked";
  after: string[];
  pushed_at: string;
  worker: string | null;
  error: string | null;
  result: string | null;
  input: string | null;
}

export interface Contribution {
  agent: string;
  task: string | null;
  live: boolean;
  last_at: string;
  reasons: string[];
  file_count: number;
  files: { path: string; edits: number; lines: number; uncertain_lines: number }[];
}

export interface Hunk {
  on_branch?: OnBranch;
  start: number;
  lines: number;
  agent: string | null;
  certain: boolean;
  candidates?: string[];
  reason: string | null;
  at: string | null;
  text?: string[];
}

export interface Conflict {
  path: string;
  line: number;
  kind: string;
  agent: string | null;
  reverted_text: string;
  other_text: string;
}

export interface FileChange {
  path: string;
  action: "modify" | "create" | "delete" | "rename";
  renamed_to?: string;
  added: number;
  removed: number;
  diff?: string;
}

export interface Plan {
  applied: boolean;
  plan_id: string;
  revert_id: string | null;
  files: FileChange[];
  skipped: string[];
  conflicts: Conflict[];
  held: Lease[];
  warnings: string[];
  uncertain: string[];
}

export interface Restorable {
  id: string;
  at: string;
  summary: string;
  by: string | null;
  files: string[];
  changed: string[];
}
