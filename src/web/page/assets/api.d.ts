// Made from the Rust responses by `UPDATE_GENERATED=1 cargo test`.

declare namespace Api {
  type Addition = {
    seq: number;
    what: string;
    bytes: number;
  };
  type Anchor = {
    stage: number;
    call: number | null;
    scope: string;
    at: string;
  };
  type Artifact = {
    kind: ArtifactKind;
    name: string;
    scope: string;
    seq: number;
  };
  type ArtifactKind = "file" | "image" | "output";
  type Author = {
    origin: LineOrigin;
    scope: string;
    seq: number | null;
    commit: string | null;
    tool: string | null;
    toolCallId: string | null;
    callSeq: number | null;
    evidence: Evidence;
  };
  type Basis = "call" | "kind";
  type Bill = {
    total: number | null;
    known: number | null;
    estimated: boolean;
    cacheHitRate: number | null;
    cacheMisses: number;
    cacheMissCost: number | null;
    durationMs: number | null;
    dearestTurns: Array<number>;
  };
  type By = "run" | "model" | "agent" | "tool" | "day" | "project" | "subagent" | "task" | "outcome";
  type CacheMiss = {
    tokens: number;
    cost: number | null;
    cause: MissCause;
    evidence: Evidence;
  };
  type CallDetail = {
    number: number;
    scope: string;
    seq: number;
    time: string | null;
    model: string | null;
    tokens: Usage | null;
    context: number | null;
    estimated: boolean;
    growth: number | null;
    largestAddition: Addition | null;
    stopReason: string | null;
    durationMs: number | null;
    cost: number | null;
    cacheMiss: CacheMiss | null;
    contextWindow: number | null;
    windowShare: number | null;
    composition: Array<Share>;
    request: Request;
    response: Array<Part>;
    inactiveTools: Array<ToolSpec> | null;
  };
  type CallLine = {
    number: number;
    scope: string;
    seq: number;
    time: string | null;
    model: string | null;
    tokens: Usage | null;
    context: number | null;
    estimated: boolean;
    growth: number | null;
    largestAddition: Addition | null;
    stopReason: string | null;
    durationMs: number | null;
    cost: number | null;
    cacheMiss: CacheMiss | null;
    anchor: Anchor | null;
    additionAnchor: Anchor | null;
  };
  type CallStatus = "ok" | "passed" | "failed" | "denied" | "interrupted" | "empty" | "pending" | "unknown";
  type CallView = {
    id: string | null;
    name: string | null;
    kind: ToolKind | null;
    status: CallStatus;
    resultSeq: number | null;
    exitCode: number | null;
    durationMs: number | null;
    command?: string | null;
    input?: unknown;
    output?: string | null;
    verdict?: string | null;
  };
  type Card = {
    index: number;
    kind: StageKind;
    scope: string;
    seq: number;
    lastSeq: number;
    time: string | null;
    turn: number;
    depth: number;
    parent: number | null;
    title: string;
    status: CallStatus | null;
    durationMs: number | null;
    calls: number;
    abandoned: boolean;
    stops: Array<Stop>;
    plan: Array<PlanItem> | null;
    steps: Array<StepView>;
    at: string;
    files: Array<Array<string>>;
  };
  type Category = "session" | "agent" | "prompt" | "tool" | "provider";
  type Change = {
    change: string;
    a: ComparedStep | null;
    b: ComparedStep | null;
    arguments: LineDiff | null;
    result: LineDiff | null;
  };
  type ChangedFile = {
    path: string;
    effect: Effect;
    scope: string;
    seq: number;
    changes: number;
    added: number | null;
    removed: number | null;
  };
  type CheckKind = "test" | "lint" | "build";
  type CheckOutcome = {
    scope: string;
    callSeq: number;
    seq: number;
    kind: CheckKind;
    command: string;
    status: CheckStatus;
    passed: number | null;
    failed: number | null;
    skipped: number | null;
    failures: Array<string>;
    partial: boolean;
    evidence: Evidence | null;
    standing: boolean;
    filesChangedSince: number;
  };
  type CheckStatus = "passed" | "unknown" | "failed" | "empty";
  type Claim = {
    evidence: Evidence;
    seq: number;
    text: string;
  };
  type Code = "false-claim" | "test-broken" | "tests-failing" | "build-failing" | "unsupported-claim" | "weakened-test" | "risky-action" | "loop" | "incomplete-run" | "untested-change" | "correction" | "denied" | "api-error" | "unanswered-call" | "compaction-loss";
  type CommandRow = {
    scope: string;
    seq: number;
    command: string;
    status: CallStatus;
    exitCode: number | null;
    durationMs: number | null;
    evidence: Evidence | null;
    output?: string | null;
  };
  type Commit = {
    scope: string;
    seq: number;
    commit: string | null;
    subject: string | null;
    own: boolean;
    lines: number | null;
    added: number | null;
  };
  type ComparedStep = {
    scope: string;
    seq: number;
    kind: StageKind;
    title: string;
    status: CallStatus | null;
  };
  type Comparison = {
    same: boolean;
    by: Basis;
    commonSteps: number;
    firstDivergence: Change | null;
    changes: Array<Change>;
    files: Array<FileChange>;
    a: Side;
    b: Side;
  };
  type CursorView = {
    stage: number;
    call: number | null;
    kind: StageKind;
    scope: string;
    seq: number;
    lastSeq: number;
    label: string;
  };
  type DiffHunk = {
    oldStart: number | null;
    newStart: number | null;
    lines: Array<DiffLine>;
  };
  type DiffLine = {
    mark: Mark;
    text: string;
  };
  type Effect = "read" | "created" | "modified" | "deleted";
  type Event = {
    scope: string;
    seq: number;
    lastSeq: number;
    count: number;
    time: string | null;
    category: Category;
    type: string;
    summary: string;
    gapMs: number | null;
    bytes: number;
    origin: Origin | null;
    delta: string | null;
    group: number | null;
    originName: string | null;
  };
  type Evidence = "exact" | "correlated" | "inferred";
  type Example = {
    run: string;
    scope: string;
    seq: number;
    detail: string | null;
  };
  type FailedDetail = {
    number: number;
    scope: string;
    seq: number;
    time: string | null;
    afterCall: number;
    status: number | null;
    message: string;
    composition: Array<Share>;
    request: Request;
  };
  type FailedLine = {
    number: number;
    scope: string;
    seq: number;
    time: string | null;
    afterCall: number;
    status: number | null;
    message: string;
    anchor: Anchor | null;
  };
  type FileChange = {
    path: string;
    changedInA: boolean;
    changedInB: boolean;
    diff: LineDiff | null;
  };
  type FileDiff = {
    path: string;
    scope: string;
    seq: number;
    effect: Effect;
    applied: boolean;
    diff: LineDiff | null;
    evidence: Evidence | null;
    note: string | null;
  };
  type FileHistory = {
    path: string;
    versions: Array<TimedFileVersion>;
  };
  type FileLine = {
    number: number | null;
    text: string;
    author: Author | null;
  };
  type FileRow = {
    path: string;
    effect: Effect;
    scope: string;
    seq: number;
    reads: number;
    changes: number;
    added?: number | null;
    removed?: number | null;
  };
  type FileVersion = {
    file: FileView;
    keptFirst: number;
    keptLast: number;
  };
  type FileView = {
    exists: boolean | null;
    evidence: Evidence | null;
    reason: string | null;
    commit: string | null;
    lines: Array<FileLine>;
  };
  type Finding = {
    code: Code;
    severity: Severity;
    scope: string;
    seq: number;
    seqs: Array<number>;
    count: number;
    evidence: Evidence;
    message: string;
  };
  type FoundStep = {
    anchor: Anchor | null;
    seq: number;
    kind: Kind;
    excerpt: string;
  };
  type FoundSteps = {
    total: number;
    hits: Array<FoundStep>;
  };
  type Group = {
    key: string | null;
    runs: number;
    prompts: number | null;
    modelCalls: number | null;
    toolCalls: number;
    failedToolCalls: number | null;
    tokens: Usage | null;
    cacheHitRate: number | null;
    cost: number | null;
    knownCost: number | null;
    costEstimated: boolean;
    durationMs: number | null;
  };
  type Hit = {
    run: string;
    scope: string;
    seq: number;
    time: string | null;
    kind: Kind;
    line: number;
    excerpt: string;
    before: Array<string>;
    after: Array<string>;
  };
  type HitsByRun = {
    runs: Array<RunHits>;
    hasMore: boolean;
  };
  type Hold = "starts" | "continues" | "leads";
  type Image = {
    mediaType: string | null;
    data: string | null;
  };
  type Incident = {
    kind: IncidentKind;
    afterCall: number;
    title: string;
    anchor: Anchor | null;
  };
  type IncidentKind = "compaction" | "failure";
  type Inspection = {
    omitted: number;
  } & ({
    tab: "changes";
    items: Array<FileDiff>;
  } | {
    tab: "files";
    items: Array<FileRow>;
  } | {
    tab: "artifacts";
    items: Array<Artifact>;
  } | {
    tab: "tests";
    items: Array<CommandRow>;
  } | {
    tab: "terminal";
    items: Array<CommandRow>;
  } | {
    tab: "plan";
    items: Array<PlanItem> | null;
  } | {
    tab: "evidence";
    items: Array<Claim>;
  } | {
    tab: "raw";
    items: Array<RawRecord>;
  });
  type Kind = "prompt" | "reply" | "reasoning" | "arguments" | "output" | "context";
  type LineDiff = {
    added: number;
    removed: number;
    hunks: Array<DiffHunk>;
  };
  type LineOrigin = "written" | "original" | "unknown";
  type ListedRun = {
    id: string;
    format: string;
    agent: string;
    agentVersion: string | null;
    driver: string | null;
    nativeId: string | null;
    title: string | null;
    cwd: string | null;
    gitBranch: string | null;
    model: string | null;
    status: Status;
    sync: SyncState;
    startedAt: string | null;
    updatedAt: string | null;
    headSeq: number;
    prompts: number | null;
    modelCalls: number | null;
    toolCalls: number;
    failedToolCalls: number | null;
    tokens: Usage | null;
    cost: number | null;
    subagents: number;
    damagedRecords: number;
    unknownRecords: number;
    findings: Array<string>;
    problems: Array<string>;
    task: string | null;
    outcome: unknown;
    forkedFrom: string | null;
    sameAs: Array<string>;
    live: boolean;
  };
  type Mark = "same" | "added" | "removed";
  type Message = {
    seq: number | null;
    role: Role;
    parts: Array<Part>;
    evidence?: Evidence | null;
  };
  type MissCause = "expired" | "system-changed" | "tools-changed" | "messages-changed" | "model-changed" | "compaction" | "unknown";
  type Moves = {
    into: Anchor;
    over: Anchor;
    out: Anchor;
    back: Anchor;
  };
  type Note = {
    seq: number;
    voice: Voice;
    text: string;
  };
  type Origin = {
    workspaceId: string | null;
    tabId: string | null;
    paneId: string | null;
  };
  type Outcomes = {
    failed: number;
    allFailed: number;
    passed: number;
    allPassed: number;
  };
  type Outline = {
    live: boolean;
    partial: boolean;
    version: string;
    rewrites: number;
    run: Summary;
    findings: Array<PlacedFinding>;
    scopes: Array<ScopeRow>;
    pageSize: number;
    stops: Array<number>;
  };
  type Panel = {
    tab: "changes";
    items: Array<FileDiff>;
  } | {
    tab: "files";
    items: Array<FileRow>;
  } | {
    tab: "artifacts";
    items: Array<Artifact>;
  } | {
    tab: "tests";
    items: Array<CommandRow>;
  } | {
    tab: "terminal";
    items: Array<CommandRow>;
  } | {
    tab: "plan";
    items: Array<PlanItem> | null;
  } | {
    tab: "evidence";
    items: Array<Claim>;
  } | {
    tab: "raw";
    items: Array<RawRecord>;
  };
  type Part = {
    type: "text";
    text: string;
  } | {
    type: "reasoning";
    text: string;
  } | (Image & {
    type: "image";
  }) | {
    type: "toolCall";
    id: string;
    name: string;
    input: unknown;
  } | {
    type: "toolResult";
    id: string;
    output: string;
    isError: boolean | null;
  } | {
    type: "other";
    value: unknown;
  };
  type Pattern = {
    kind: SetbackKind;
    title: string;
    count: number;
    runs: number;
    examples: Array<Example>;
    outcomes: Outcomes | null;
  };
  type PlacedFinding = {
    code: Code;
    severity: Severity;
    scope: string;
    seq: number;
    seqs: Array<number>;
    count: number;
    evidence: Evidence;
    message: string;
    anchor: Anchor | null;
  };
  type PlanItem = {
    text: string;
    status: PlanStatus;
  };
  type PlanStatus = "pending" | "in_progress" | "completed" | "cancelled";
  type PullRequest = {
    scope: string;
    seq: number;
    url: string;
    title: string | null;
  };
  type RawRecord = {
    seq: number;
    time: string | null;
    type: string;
    details: Record<string, string>;
    record: unknown;
  };
  type Recap = {
    run: Summary;
    findings: Array<Finding>;
    turns: Array<Turn>;
    files: Array<ChangedFile>;
    checks: Array<CheckOutcome>;
    commits: Array<Commit>;
    pullRequests: Array<PullRequest>;
    cost: Bill;
    resume: string | null;
  };
  type RecordSource = {
    path: string;
    line: number | null;
    item: number | null;
    gone: boolean;
    transformations: Array<string>;
  };
  type RecordView = {
    seq: number;
    time: string | null;
    type: string;
    details: Record<string, string>;
    record: unknown;
    withheld: boolean;
    source: RecordSource | null;
  };
  type Request = {
    system: string | null;
    tools: Array<ToolSpec> | null;
    messages: Array<Message>;
    evidence: Evidence;
    missing: Array<string>;
  };
  type RequestChanges = {
    number: number;
    scope: string;
    seq: number;
    evidence: Evidence;
    messagesAdded: Array<Message>;
    messagesDropped: Array<Message>;
    toolsAdded: Array<string> | null;
    toolsRemoved: Array<string> | null;
    toolsChanged: Array<string> | null;
    system: LineDiff | null;
  };
  type Role = "system" | "user" | "assistant" | "tool";
  type Routes = {
    runs: Array<ListedRun>;
    hits: HitsByRun;
    compare: Comparison;
    stats: Stats;
    patterns: Array<Pattern>;
  };
  type RunHits = {
    run: Summary;
    hits: Array<Hit>;
  };
  type ScopeRow = {
    scope: string;
    lane: number;
    head: number;
    task: string | null;
  };
  type SeqHolder = {
    seq: number;
    hold: Hold;
    anchor: Anchor | null;
    handles: Array<string>;
  };
  type SetbackKind = "error" | "denial" | "test";
  type Setup = {
    system: string | null;
    tools: Array<ToolSpec> | null;
    inactiveTools: Array<ToolSpec> | null;
  };
  type Severity = "problem" | "note";
  type Share = {
    what: string;
    count: number;
    bytes: number;
    share: number;
  };
  type Side = {
    run: string;
    steps: number;
    tokens: number | null;
    cost: number | null;
    durationMs: number | null;
    modelCalls: number | null;
    toolCalls: number;
    failedToolCalls: number | null;
    tests: CheckStatus | null;
    findings: Array<string>;
  };
  type StageKind = "prompt" | "change" | "delegate" | "permission" | "compaction" | "rewind" | "plan" | "explore" | "verify" | "response" | "command" | "tool" | "error";
  type State = {
    setup: Setup;
    tokens: number | null;
    window: number | null;
    state: unknown;
  };
  type Stats = {
    runs: number;
    prompts: number | null;
    modelCalls: number | null;
    toolCalls: number;
    failedToolCalls: number | null;
    tokens: Usage | null;
    cacheHitRate: number | null;
    cost: number | null;
    knownCost: number | null;
    costEstimated: boolean;
    durationMs: number | null;
    unpricedModels: Array<string>;
    by: By | null;
    groups: Array<Group>;
  };
  type Status = "active" | "inactive" | "archived" | "unarchived" | "unknown";
  type StepAt = {
    place: CursorView;
    anchor: Anchor;
    moves: Moves;
    stateSeq: number;
    seqs: Array<number>;
  };
  type StepView = {
    seq: number;
    time: string | null;
    title: string;
    notes: Array<Note>;
    text: string | null;
    images: number;
    call: CallView | null;
    changes: Array<FileDiff>;
  };
  type Stop = "changes" | "failures" | "permissions" | "tests" | "responses";
  type Summary = {
    id: string;
    format: string;
    agent: string;
    agentVersion: string | null;
    driver: string | null;
    nativeId: string | null;
    title: string | null;
    cwd: string | null;
    gitBranch: string | null;
    model: string | null;
    status: Status;
    sync: SyncState;
    startedAt: string | null;
    updatedAt: string | null;
    headSeq: number;
    prompts: number | null;
    modelCalls: number | null;
    toolCalls: number;
    failedToolCalls: number | null;
    tokens: Usage | null;
    cost: number | null;
    subagents: number;
    damagedRecords: number;
    unknownRecords: number;
    findings: Array<string>;
    problems: Array<string>;
    task: string | null;
    outcome: unknown;
    forkedFrom: string | null;
    sameAs: Array<string>;
  };
  type SyncState = "complete" | "partial" | "stale" | "deleted" | "source-gone";
  type TabEntry = {
    stage: number;
    call: number;
    panel: Panel;
    key: string | null;
    isOwn: boolean;
  };
  type Tables = {
    clock: number;
    entries: Array<TimedTabEntry>;
    files: Array<FileHistory>;
    holders: Array<SeqHolder>;
  };
  type Term = {
    name: string;
    meaning: string | null;
  };
  type TimedFileVersion = {
    from: number;
    fact: FileVersion;
  };
  type TimedTabEntry = {
    from: number;
    fact: TabEntry;
  };
  type ToolKind = "read" | "search" | "fetch" | "edit" | "test" | "plan" | "delegate" | "other" | "execute";
  type ToolSpec = {
    name: string;
    description: string | null;
    parameters: unknown;
  };
  type TreeMember = {
    seq: number;
    title: string;
    failed: boolean;
  };
  type TreeRow = {
    index: number;
    kind: StageKind;
    scope: string;
    seq: number;
    lastSeq: number;
    time: string | null;
    turn: number;
    depth: number;
    parent: number | null;
    title: string;
    status: CallStatus | null;
    durationMs: number | null;
    calls: number;
    abandoned: boolean;
    stops: Array<Stop>;
    at: string;
    members: Array<TreeMember>;
  };
  type Turn = {
    number: number;
    scope: string;
    seq: number;
    time: string | null;
    title: string | null;
    toolCalls: number;
    failedToolCalls: number;
    files: Array<string>;
    problems: number;
    interrupted: boolean;
    abandoned: boolean;
    tokens: number | null;
    cost: number | null;
    prompt: string | null;
    reply: string | null;
    replySeq: number | null;
  };
  type Usage = {
    input: number;
    cacheRead: number;
    cacheWrite: number;
    output: number;
  };
  type Views = {
    outline: Outline;
    summary: Recap;
    commits: Array<Commit>;
    rows: Array<TreeRow>;
    cells: Array<Card>;
    whole: Card;
    step: StepAt;
    locate: Anchor | null;
    hits: FoundSteps;
    tab: Inspection;
    file: FileView;
    state: State;
    timeline: Array<Event>;
    matches: Array<number>;
    record: RecordView;
    calls: Array<CallLine>;
    call: WholeCall;
    failures: Array<FailedLine>;
    failure: FailedDetail;
    incidents: Array<Incident>;
  };
  type Vocabulary = {
    codes: Array<Term>;
    stops: Array<Term>;
    usualStops: number;
    tabs: Array<Term>;
    categories: Array<Term>;
    sorts: Array<Term>;
    groupings: Array<Term>;
  };
  type Voice = "reply" | "reasoning" | "prompt" | "injected" | "system" | "summary";
  type WholeCall = {
    detail: CallDetail;
    messageCount: number;
    changes: RequestChanges | null;
  };
}
