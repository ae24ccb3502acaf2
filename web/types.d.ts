// The parts of the service's replies that the console reads. docs/openapi.yaml describes them in full.

declare const Chart: typeof import("chart.js").Chart;

type Child = Node | string | number | false | null | undefined | Child[];
type Tone = "good" | "warn" | "bad" | "info" | "plain";
type Query = Record<string, string | number | boolean | null | undefined>;
type Figures = Record<string, number>;

interface Place {
  id: string;
  query: URLSearchParams;
  signal: AbortSignal; // Fires when the page is left.
}

interface Column<Row> {
  title: Child;
  name?: string; // In words, if the title is not.
  cell: (row: Row) => Child;
  class?: string;
  order?: "ascending" | "descending";
}

interface Job {
  id: string;
  table: string;
  action: string;
  started_ms: number;
  stoppable: boolean;
  stopping: boolean;
}

interface Pause {
  scope: "all" | "tier" | "table";
  name: string | null;
  by: string | null;
  reason: string | null;
  since_ms: number | null;
  alarm: boolean;
}

interface Tally {
  tables: number;
  degraded_tables: number;
  paused_tables: number;
  breached_tables: number;
  debt_files: number;
  data_bytes: number;
  breaches: Figures;
}

interface Tier extends Tally {
  name: string;
  target_ppm: number;
}

interface Status {
  version: string;
  caller: string | null;
  role: "read" | "lease" | "admin";
  ready: boolean;
  now_ms: number;
  reload_failure: string | null;
  discovery_problems: string[];
  load: { queued_jobs: number; outages: number };
  budgets: Figures;
  in_use: Figures;
  capacity: {
    backlog_bytes: number;
    arriving_bytes_per_second: number | null;
    paid_bytes_per_second: number | null;
    payable_bytes_per_second: number | null;
    exceeded: boolean;
  };
  fleet: Tally;
  tiers: Tier[];
  jobs: Job[];
  pauses: Pause[];
  diagnoses: { table: string; text: string }[];
  total_diagnoses: number;
}

interface Attainment {
  attainment_ppm: number | null;
  budget_ms: number;
  budget_left_ms: number;
}

interface Objective extends Attainment {
  verdict: "met" | "breached" | "unmeasured";
  promise: string;
  finding: string;
}

interface TierReport {
  rows: { name: string; objectives: Record<string, Attainment> }[];
}

interface Stage {
  stage: string;
  reason: string;
  next_ms: number | null;
  failures: number;
  last_success_ms: number | null;
  action?: string;
  mode?: string;
}

interface TableFacts {
  id: string;
  name: string;
  tier: string;
  owner: string | null;
  format: string | null;
  location: string | null;
  degraded: boolean;
  paused: boolean;
  breached: boolean;
  indicators: Figures | null;
  objectives: Record<string, Objective> | null;
  diagnoses: { text: string }[];
  sampling: Stage;
  actions: Record<string, Stage>;
}

interface Table extends TableFacts {
  canary: boolean;
  profile: Record<string, string>;
  samples: Figures[];
  last_jobs: { action: string; reason: string; outcome: string; ended_ms: number }[];
  jobs: Job[];
  pauses: Pause[];
}

interface Tables {
  tables: TableFacts[];
  total_tables: number;
}

interface Partition {
  partition: string;
  data_files: number;
  data_bytes: number;
  delete_files: number;
  debt_files: number;
  p50_bytes: number;
  due_since_ms: number | null;
  is_active: boolean;
}

interface Inspection {
  partitions: number;
  target_bytes: number;
  file_sizes: Figures;
  histogram: { from_bytes: number; to_bytes: number; data_files: number; data_bytes: number }[];
  worst_partitions: Partition[];
  file_sample: string[];
  holders: { name: string; pinned_bytes: number; sole_bytes: number }[];
  expired_bytes: number;
  warnings: string[];
  indicators: Figures;
}

interface Mark {
  mark: string;
  version: string;
  time_ms: number;
  state: string;
}

interface Version {
  version: string;
  state: string;
  obstacle: string | null;
  time_ms: number;
  operation: string | null;
  run_id: string | null;
  added_files: number | null;
  removed_files: number | null;
  marks: string[];
}

interface TableHistory {
  oldest_readable: string | null;
  oldest_readable_ms: number | null;
  oldest_listed_ms: number | null;
  obstacle: string | null;
  total_versions: number;
  marks: Mark[];
  versions: Version[];
}

interface ProfileValue {
  value: string;
  source: string;
  line: number | null;
  property: string | null;
  outweighed: string | null;
}

interface Profile {
  entry_line: number | null;
  tier: string;
  opted_out: boolean;
  values: Record<string, ProfileValue>;
}

interface OfTable {
  table: string;
  location: string;
  owner: string | null;
}

interface RunFacts extends OfTable {
  run_id: string;
  action: string;
  dry_run: boolean;
  outcome: string;
  error_message: string | null;
  unknown_commit_id: string | null;
  policy: string | null;
  started_ms: number;
  elapsed_ms: number | null;
  cpu_ms: number | null;
  peak_memory_bytes: number | null;
  before: Record<string, number | string | null>;
  after: Record<string, number | string | null>;
  deleted_files: number;
  deleted_bytes: number;
}

interface Runs {
  runs: RunFacts[];
  total_runs: number;
}

interface ListedFile {
  path: string;
  kind: string;
  size_bytes: number | null;
}

interface FileEvent extends ListedFile {
  event: string;
  reason: string | null;
}

interface Run extends RunFacts {
  commits: { outcome: string }[];
  files: FileEvent[];
  batches: { approved_by: string; files: FileEvent[] }[];
  total_files: number;
}

interface PlanFacts extends OfTable {
  id: string;
  status: string;
  action: string;
  version: string | null;
  policy: string;
  planned_files: number;
  planned_bytes: number;
  run_id: string;
  created_ms: number;
  expires_ms: number;
  decided_ms: number | null;
  decided_by: string | null;
  reason: string | null;
  closing_run_id: string | null;
}

interface Plans {
  plans: PlanFacts[];
  total_plans: number;
}

interface Plan extends PlanFacts {
  summary: string[];
  versions: string[];
  refs: string[];
  kinds: { kind: string; files: number; bytes: number }[];
  file_sample: ListedFile[];
  files: ListedFile[] | null;
}
