# The user's own inventories: what they are exposed to, and the plan to fix it. docs/portfolio.md has the rules.

toolset: portfolio
plain: true

settings:
  WATCH_INTERVAL_MS: {default: 2000, min: 0, max: 86400000, description: "How often `serve` and `watch` look whether a profile needs a run. With 0, only runs that are asked for take place."}

tools:
  - name: portfolio_summary
    scope: findings:read
    route: GET /portfolio/summary
    title: Portfolio summary
    description: How bad is it right now? Totals by severity, the most exposed services, what is overdue, the time to fix, and the state of the plan.
    header: Freshness
    record: PortfolioSummary
    params:
      profile: &profile {type: Text, max: 64, description: From list_profiles. Not needed if there is only one.}
      run_id: &run {type: Text, max: 32, description: "Such as run-7. Without it, the last good run."}
      owner: &owner {type: Text, max: 128, description: Only the services of this owner.}
      tag: &tag {type: Text, max: 128, description: Only the services with this tag.}
    examples: [{}]

  - name: portfolio_start_here
    scope: findings:read
    route: GET /portfolio/start-here
    title: What to fix first
    description: What should we fix first? The top open steps of the plan, known exploitation first, each with its reasons.
    header: Freshness
    record: OpenSteps
    params:
      profile: *profile
      run_id: *run
      owner: *owner
      tag: *tag
      limit: {type: Integer, min: 1, max: 10, default: 3, description: How many steps.}
    examples: [{}]

  - name: portfolio_service
    scope: findings:read
    route: GET /portfolio/service
    title: One service's exposure
    description: How exposed is this service? Its totals, its findings riskiest first, and what in it could not be checked.
    header: Freshness
    record: ServiceExposure
    params:
      service: {type: Text, max: 128, required: true, description: Its name in the profile.}
      profile: *profile
      run_id: *run
      cursor: &cursor {type: Text, max: 64, description: "next_cursor of the page before, with the same other arguments."}
    examples: [{service: checkout}]

  - name: portfolio_advisory
    scope: findings:read
    route: GET /portfolio/advisory
    title: Are we affected?
    description: >-
      Are we affected by this CVE, GHSA or other advisory, and where? Only the verdict not_affected means no;
      for not_found and unknown, read the reason.
    header: Freshness
    record: AdvisoryExposure
    params:
      id: {type: Keyword, required: true, description: Such as CVE-2021-44228 or GHSA-jfh8-c2jp-5v3q.}
      profile: *profile
      run_id: *run
    examples: [{id: CVE-2021-44228}]

  - name: portfolio_package
    scope: findings:read
    route: GET /portfolio/package
    title: Where a package is used
    description: Where do we use this package, in which versions, and with what findings?
    header: Freshness
    record: PackageUse
    params:
      package: {type: Text, max: 400, required: true, description: "Its name, a purl, or the last part of its name such as log4j-core."}
      profile: *profile
      run_id: *run
      cursor: *cursor
    examples: [{package: log4j-core}]

  - name: portfolio_advisories
    scope: findings:read
    route: GET /portfolio/advisories
    title: List findings
    description: Lists findings across all services, riskiest first, such as the critical ones, the exploited ones or those with no fix.
    header: Freshness
    record: FindingList
    params:
      severity: {list: Severity, max: 6, aliases: {moderate: medium}, description: Only exactly these.}
      kev: {type: Boolean, description: Only those known to be exploited.}
      no_fix: {type: Boolean, description: Only those without a fixed version.}
      suppressed: {type: Boolean, description: "Those that a VEX statement suppresses, in place of the others."}
      overdue: {type: Boolean, description: Only those past their due date.}
      accepted: {type: Boolean, description: Only those whose risk is accepted.}
      service: {type: Text, max: 128, description: Only this service's.}
      owner: *owner
      tag: *tag
      profile: *profile
      run_id: *run
      limit: {type: Integer, min: 1, max: 50, default: 20, description: The most on one page. A page ends at 8 kB.}
      cursor: *cursor
    examples: [{severity: [critical]}, {no_fix: true}]

  - name: portfolio_next
    scope: findings:read
    route: GET /portfolio/next
    title: Next steps
    description: The next open steps of the plan that nobody has started, and what blocks each.
    header: Freshness
    record: OpenSteps
    params:
      service: {type: Text, max: 128, description: Only steps for this service.}
      owner: *owner
      tag: *tag
      profile: *profile
      run_id: *run
      limit: {type: Integer, min: 1, max: 10, default: 5, description: How many steps.}
    examples: [{}]

  - name: portfolio_resolve
    scope: findings:read
    route: GET /portfolio/resolve
    title: Find a name
    description: Unsure how a service, package or advisory is spelled? Gives the nearest names in the run.
    header: Freshness
    record: NameMatches
    params:
      query: {type: Keyword, required: true, description: "Part of a name, or a guess at it."}
      profile: *profile
      run_id: *run
    examples: [{query: log4j}]

  - name: portfolio_changes
    scope: findings:read
    route: GET /portfolio/changes
    title: What changed
    description: >-
      What changed since the run before? New and gone findings, each with its cause, which tells a new
      advisory from a changed inventory.
    header: Freshness
    record: Changes
    params:
      since_run_id: {type: Text, max: 32, description: "The run to compare with. Without it, the good run before."}
      owner: *owner
      tag: *tag
      profile: *profile
      run_id: *run
      cursor: *cursor
    examples: [{}]

  - name: portfolio_trend
    scope: findings:read
    route: GET /portfolio/trend
    title: Trend
    description: Are we getting better? The totals of each recent good run, oldest first.
    header: Freshness
    record: Trend
    params:
      profile: *profile
      run_id: *run
      period: {type: Choice, values: [day, week, month], description: "Only the last run of each, to look further back."}
      limit: {type: Integer, min: 1, max: 20, default: 12, description: How many runs.}
    examples: [{}]

  - name: list_profiles
    scope: profiles:read
    route: GET /profiles
    title: List profiles
    description: The names of the profiles. A profile is a set of services, registered with nvd-mcp profile add.
    record: ProfileList
    examples: [{}]

  - name: get_profile
    scope: profiles:read
    route: GET /profiles/{name}
    title: Get a profile
    description: A profile's services, and the lock files, SBOMs or folders of each.
    record: ProfileDetail
    params:
      name: {type: Text, max: 64, required: true, description: From list_profiles.}
      cursor: *cursor
    examples: [{name: shop}]

  - name: list_runs
    scope: runs:read
    route: GET /runs
    title: List runs
    description: The history of scans, newest first, running and failed ones included.
    record: RunList
    params:
      profile: {type: Text, max: 64, description: Only this profile's.}
      limit: {type: Integer, min: 1, max: 50, default: 10, description: The most on one page.}
      cursor: *cursor
    examples: [{}]

  - name: get_latest_run
    scope: runs:read
    route: GET /runs/latest
    title: Get the latest run
    description: The run that answers come from, and whether a scan is running.
    record: Run
    params:
      profile: *profile
      include_unfinished: {type: Boolean, description: "The newest run, even if it is running or has failed."}
    examples: [{}]

  - name: get_run
    scope: runs:read
    route: GET /runs/{run_id}
    title: Get a run
    description: One run's status, totals and artifacts. Poll it after start_run until the status is not running.
    record: Run
    params:
      run_id: &oneRun {type: Text, max: 32, required: true, description: "Such as run-7, or latest for the last good run."}
    examples: [{run_id: run-1}]

  - name: list_events
    scope: runs:read
    route: GET /events
    title: List events
    description: Catch up on runs, decisions and statuses, oldest first.
    record: EventList
    params:
      after: {type: Integer, min: 0, max: 9007199254740991, default: 0, description: "Only later ones: next_after of the last answer."}
      profile: {type: Text, max: 64, description: Only this profile's.}
      limit: {type: Integer, min: 1, max: 100, default: 50, description: The most on one page.}
    examples: [{}]

  - name: get_plan
    scope: plans:read
    route: GET /runs/{run_id}/plan
    title: Get the plan
    description: The fix plan, in rank order and in pages. Each step upgrades one package in the services that use it.
    header: Freshness
    record: Plan
    params:
      run_id: *run
      profile: *profile
      decide_only: {type: Boolean, description: Only steps with a choice that is still open.}
      overdue: {type: Boolean, description: Only steps with an overdue finding.}
      owner: *owner
      tag: *tag
      limit: {type: Integer, min: 1, max: 100, default: 25, description: The most on one page. A page ends at 32 kB.}
      cursor: *cursor
    examples: [{}, {decide_only: true}]

  - name: list_recorded_steps
    scope: plans:read
    route: GET /runs/{run_id}/steps
    title: List recorded steps
    description: What has been decided, and which pull requests are open? It includes steps that this run no longer has.
    header: Freshness
    record: RecordedSteps
    params:
      run_id: *run
      profile: *profile
      cursor: *cursor
    examples: [{}]

  - name: get_step
    scope: plans:read
    route: GET /runs/{run_id}/steps/{rank}
    title: Get a step
    description: One step of the plan, with its findings, its numbered options, and all that was ever decided about it.
    header: Freshness
    record: StepDetail
    params:
      rank: &rank {type: Integer, min: 1, max: 1000000, required: true, description: The step's rank in that run's plan.}
      run_id: *run
      profile: *profile
    examples: [{rank: 1}]

  - name: get_sketch
    scope: sketches:read
    route: GET /runs/{run_id}/sketch
    title: Draft a pull request
    description: >-
      Drafts the title, body and commands of the pull request for one step, or for each in pages. It follows
      the recorded decision. Nothing is run or pushed.
    header: Freshness
    record: Sketches
    params:
      rank: {type: Integer, min: 1, max: 1000000, description: Only this step.}
      service: {type: Text, max: 128, description: Only for this service.}
      sketch_mode: {type: Choice, values: [full, commands], description: "commands leaves out the body. Default full."}
      run_id: *run
      profile: *profile
      limit: {type: Integer, min: 1, max: 50, default: 10, description: The most on one page. A page ends at 32 kB.}
      cursor: *cursor
    examples: [{rank: 1}]

  - name: get_run_logs
    scope: logs:read
    route: GET /runs/{run_id}/logs
    title: Get a run's log
    description: Why did a run fail? Its log, in pages.
    record: RunLog
    params:
      run_id: *oneRun
      limit: {type: Integer, min: 1, max: 500, default: 100, description: The most lines on one page.}
      cursor: {type: Text, max: 64, description: nextCursor or prevCursor of another page.}
    examples: [{run_id: run-1}]

  - name: download_artifact
    scope: artifacts:download
    route: GET /runs/{run_id}/artifacts/{path}
    title: Download an artifact
    description: >-
      A whole file of a run. Up to 32 kB it comes inline. A larger one comes as a URL: valid for 5 minutes
      from a team server, and otherwise that of a local file.
    record: Artifact
    params:
      run_id: *oneRun
      path: {type: Choice, required: true, values: [report.html, findings.json, findings.sarif, vex.cdx.json, findings.csv, decisions.csv], description: Which file.}
    examples: [{run_id: run-1, path: report.html}]

  - name: record_decision
    scope: decisions:write
    route: POST /runs/{run_id}/steps/{rank}/decision
    title: Record a decision
    description: >-
      Records the option that the user chose for a step, or that they accept its risk for a while. An accepted risk passes the
      pipeline's gate. A decision carries over to later runs, and stays on record when a later one replaces it.
    header: Freshness
    record: Recorded
    params:
      run_id: &rankedRun {type: Text, max: 32, required: true, description: "The run whose plan the rank is from, such as run-7."}
      rank: *rank
      option: {type: Integer, min: 1, max: 9, description: Its number in the step's options.}
      accept: {type: Boolean, description: "Accept the risk, also of a step without options."}
      withdraw: {type: Boolean, description: Take the acceptance of its risk back.}
      until: {type: Date, description: "When the acceptance ends. Without it, in 90 days."}
      note: {type: Text, max: 500, description: Why. Accepting a finding in KEV needs one.}
    rules:
      - {exactlyOne: [option, accept, withdraw]}
    examples:
      - {run_id: run-1, rank: 2, option: 1, note: The major version needs Java 17.}
      - {run_id: run-1, rank: 1, accept: true, until: "2099-03-01", note: The parser is never given outside input.}

  - name: set_step_status
    scope: step-status:write
    route: POST /runs/{run_id}/steps/{rank}/status
    title: Set a step's status
    description: Records how far a step has come. It carries over to later runs; only a new run shows that a finding is gone.
    header: Freshness
    record: Recorded
    params:
      run_id: *rankedRun
      rank: *rank
      state: {type: StepState, required: true, description: The new state.}
      pr_url: {type: Text, max: 400, description: The pull request. It is kept if left out.}
      note: {type: Text, max: 500, description: Why.}
    examples: [{run_id: run-1, rank: 1, state: pr_opened, pr_url: "https://git.example.org/shop/pull/12"}]

  - name: start_run
    scope: runs:create
    route: POST /runs
    title: Start a scan
    description: Starts a new scan of a profile in the background; poll get_run. Only when the user asks for one.
    record: Run
    params:
      profile: *profile
    examples: [{}]

  - name: list_decisions
    scope: plans:read
    route: GET /runs/{run_id}/decisions
    title: List the record of decisions
    description: Who decided what, when and why? Every decision and status up to this run, oldest first, replaced and expired ones included.
    header: Freshness
    record: DecisionList
    params:
      run_id: *run
      profile: *profile
      cursor: *cursor
    examples: [{}]

  - name: list_accepted_risks
    scope: plans:read
    route: GET /profiles/{profile}/accepted-risks
    title: List accepted risks
    description: The findings whose risk is accepted, by whom and until when, and those whose acceptance has ended. A pipeline's gate asks this.
    record: AcceptedRisks
    params:
      profile: *profile
      service: {type: Text, max: 128, description: "Without it, only those that are accepted in every service that has them."}
      cursor: *cursor
    examples: [{}]

records:
  Freshness:
    fields:
      profile: {type: string}
      run_id: {type: string}
      scanned_at: {type: string}
      checked_at: {type: string, description: When the run was last found to be current.}
      data_as_of: {type: string, description: The age of the oldest vulnerability data that the run used.}
      served_at: {type: string}
      cached: {type: boolean, description: Whether the run was already in memory.}
      coverage: {type: Coverage}
      warnings: {list: string}
      truncated: {type: boolean, description: Whether a list was cut to fit. Counts are always whole.}

  PortfolioSummary:
    fields:
      totals: {type: Tally}
      service_count: {type: integer}
      exposed_service_count: {type: integer}
      no_fix: {type: integer, description: Findings without a fixed version.}
      most_exposed: {list: ServiceTotals}
      plan: {type: PlanSummary}
      deadlines: {type: Deadlines, optional: true, description: Absent for a run from before findings had dates.}
      time_to_fix: {list: TimeToFix, description: "For each priority, over the last 90 days."}
      owners: {list: OwnerTotals, description: "The first ten, the most overdue first."}
      stale_service_count: {type: integer, description: Those that have not been pushed for long.}
      stale_services: {list: string, description: The first few.}
      undelivered_notifications: {type: integer, description: Those that still wait for their receivers.}

  Deadlines:
    fields:
      overdue: {type: integer, description: Findings past their due date.}
      overdue_steps: {type: integer}
      due_soon: {type: integer, description: Findings that are due within 7 days.}
      accepted: {type: integer, description: Findings whose risk is accepted. They are in the totals.}
      oldest_age_days: {type: integer, nullable: true}

  TimeToFix:
    fields:
      priority: {type: Priority}
      fixed: {type: integer, description: Findings that an upgrade or a removal has ended.}
      median_days: {type: number}
      in_time: {type: integer, description: Those that were fixed by their due date.}

  OwnerTotals:
    fields:
      owner: {type: string, nullable: true, description: Null for the services without one.}
      service_count: {type: integer}
      findings: {type: integer}
      overdue: {type: integer}

  ServiceTotals:
    fields:
      service: {type: string}
      totals: {type: Tally}
      unchecked: {type: integer}
      failed: {type: boolean}
      owner: {type: string, optional: true}
      overdue: {type: integer}

  PlanSummary:
    fields:
      total_steps: {type: integer}
      open: {type: integer}
      needing_decision: {type: integer}
      under_way: {type: integer, description: "In progress, or with a pull request."}
      merged: {type: integer}
      set_aside: {type: integer, description: Skipped or accepted.}

  OpenSteps:
    fields:
      steps: {list: Step}
      plan: {type: PlanSummary}

  ServiceExposure:
    fields:
      service: {type: string}
      status: {type: ServiceStatus}
      owner: {type: string, optional: true}
      tags: {list: string, optional: true}
      pushed_at: {type: string, optional: true}
      stale: {type: boolean, optional: true, description: Only for a service that is pushed.}
      totals: {type: Tally}
      service_coverage: {type: Coverage}
      files: {list: InputFile}
      unchecked: {list: UncheckedComponent, description: The first few.}
      findings: {list: Finding}
      next_cursor: {type: string, nullable: true}

  AdvisoryExposure:
    fields:
      id: {type: string}
      verdict: {type: AdvisoryVerdict}
      reason: {type: string}
      service_count: {type: integer}
      findings: {list: Finding}

  PackageUse:
    fields:
      package: {type: string}
      found: {type: boolean}
      service_count: {type: integer}
      versions: {list: PackageVersion}
      similar: {list: string, description: If it was not found.}
      next_cursor: {type: string, nullable: true}

  PackageVersion:
    fields:
      package: {type: string}
      ecosystem: {type: string, nullable: true}
      version: {type: string, nullable: true}
      unchecked_reason: {type: Gap, optional: true}
      finding_ids: {list: string}
      finding_count: {type: integer}
      services: {list: string}
      service_count: {type: integer}
      via: {list: string}
      step: {type: integer, optional: true}

  FindingList:
    fields:
      total: {type: integer, description: One for each advisory and package version.}
      findings: {list: Finding}
      next_cursor: {type: string, nullable: true}

  NameMatches:
    fields:
      services: {list: string}
      packages: {list: string}
      advisories: {list: string}

  Changes:
    fields:
      since_run_id: {type: string, nullable: true, description: "Null for a first run, which has nothing to compare with."}
      counts: {list: ChangeCount}
      changes: {list: Change, description: "New ones first, then riskiest first."}
      next_cursor: {type: string, nullable: true}

  ChangeCount:
    fields:
      change: {type: ChangeKind}
      cause: {type: ChangeCause}
      findings: {type: integer}

  Change:
    fields:
      change: {type: ChangeKind}
      cause: {type: ChangeCause}
      id: {type: string}
      package: {type: string}
      version: {type: string}
      severity: {type: Severity}
      kev: {type: boolean}
      services: {list: string}
      service_count: {type: integer}

  Trend:
    fields:
      direction: {type: TrendDirection}
      points: {list: TrendPoint}

  TrendPoint:
    stored: true
    fields:
      run_id: {type: string}
      at: {type: string}
      totals: {type: Tally}
      risk: {type: integer, description: The findings weighted by priority.}
      unchecked: {type: integer}
      failed_services: {type: integer}

  ProfileList:
    fields:
      profiles: {list: ProfileBrief}

  ProfileBrief:
    fields:
      name: {type: string}
      service_count: {type: integer}
      latest_run_id: {type: string, nullable: true, description: The last good one.}

  ProfileDetail:
    fields:
      name: {type: string}
      service_count: {type: integer}
      services: {list: ProfileService}
      vex: {list: string}
      due_days: {type: DueDays}
      stale_after_days: {type: integer}
      next_cursor: {type: string, nullable: true}

  DueDays:
    stored: true
    fields:
      urgent: {type: integer}
      high: {type: integer}
      medium: {type: integer}
      unscored: {type: integer}
      low: {type: integer}

  ProfileService:
    stored: true
    fields:
      name: {type: string}
      paths: {list: string}
      images: {list: string, optional: true, description: Those that are pulled from a registry.}
      platform: {type: string, optional: true, description: The one that is read of its images.}
      products: {list: string, optional: true, description: The files that are plain lists of products.}
      inventory: {type: string, optional: true, description: "For a service that is pushed, the SHA-256 of what is stored."}
      owner: {type: string, optional: true}
      tags: {list: string, optional: true}
      pushed_at: {type: string, optional: true}
      pushed_by: {type: string, optional: true}
      stale: {type: boolean, optional: true, description: Whether it has not been pushed for long.}

  Run:
    fields:
      run_id: {type: string}
      profile: {type: string}
      status: {type: RunStatus}
      started_at: {type: string}
      started_by: {type: string}
      finished_at: {type: string, nullable: true}
      error: {type: string, nullable: true}
      totals: {type: Tally, optional: true}
      coverage: {type: Coverage, optional: true}
      artifacts: {list: string, description: Empty for an old run that has been thinned.}
      running_run_id: {type: string, optional: true, description: "From get_latest_run, while a scan is running."}

  RunList:
    fields:
      runs: {list: Run}
      next_cursor: {type: string, nullable: true}

  EventList:
    fields:
      events: {list: Event}
      next_after: {type: integer}
      has_more: {type: boolean}

  Event:
    fields:
      id: {type: integer}
      at: {type: string}
      kind: {type: EventKind}
      profile: {type: string}
      run_id: {type: string}
      rank: {type: integer, optional: true}
      by: {type: string}
      message: {type: string}

  Plan:
    fields:
      total_steps: {type: integer, description: "On all pages, after decide_only."}
      summary: {type: PlanSummary, optional: true, description: On the first page.}
      steps: {list: Step}
      next_cursor: {type: string, nullable: true}

  RecordedSteps:
    fields:
      total_steps: {type: integer}
      steps: {list: RecordedStep}
      next_cursor: {type: string, nullable: true}

  RecordedStep:
    fields:
      rank: {type: integer, nullable: true, description: Null if this run has no step for those findings.}
      title: {type: string}
      package: {type: string}
      decision: {type: Mark, optional: true}
      status: {type: Mark, optional: true}

  StepDetail:
    fields:
      step: {type: Step}
      findings: {list: Finding}
      history: {list: Decision, description: "All that was recorded for its package, newest first."}

  DecisionList:
    fields:
      total: {type: integer}
      decisions: {list: Decision}
      next_cursor: {type: string, nullable: true}

  Decision:
    fields:
      at: {type: string}
      by: {type: string}
      run_id: {type: string}
      value: {type: MarkValue, description: As it was recorded.}
      outcome: {type: MarkOutcome}
      until: {type: string, optional: true}
      note: {type: string, optional: true}
      pr_url: {type: string, optional: true}
      package: {type: string}
      title: {type: string}
      finding_ids: {list: string, description: Those that the step had then.}
      services: {list: string}

  AcceptedRisks:
    fields:
      profile: {type: string}
      run_id: {type: string, nullable: true, description: Null if the profile has no good run yet.}
      risks: {list: AcceptedRisk}
      next_cursor: {type: string, nullable: true}

  AcceptedRisk:
    stored: true
    fields:
      id: {type: string}
      package: {type: string}
      ecosystem: {type: string}
      kev: {type: boolean, description: Whether it was accepted as a finding in KEV.}
      expired: {type: boolean}
      accepted: {type: Acceptance}

  Recorded:
    fields:
      changed: {type: boolean, description: False if exactly this was on record already.}
      step: {type: Step}

  Sketches:
    fields:
      total_steps: {type: integer}
      sketches: {list: Sketch}
      next_cursor: {type: string, nullable: true}

  Sketch:
    fields:
      rank: {type: integer}
      title: {type: string}
      body: {type: string, optional: true, description: Markdown.}
      needs_decision: {type: boolean}
      edits: {list: SketchEdit}

  SketchEdit:
    fields:
      commands: {list: string, description: "For a POSIX shell, in the folder of each file. A line that starts with # is for a person."}
      services: {list: string}
      service_count: {type: integer}
      files: {list: string}

  RunLog:
    fields:
      run_id: {type: string}
      status: {type: RunStatus}
      lines: {list: LogLine}
      nextCursor: {type: string, nullable: true}
      prevCursor: {type: string, nullable: true}

  LogLine:
    fields:
      at: {type: string}
      level: {type: LogLevel}
      message: {type: string}

  Artifact:
    fields:
      run_id: {type: string}
      path: {type: string}
      media_type: {type: string}
      size_bytes: {type: integer}
      content: {type: string, optional: true}
      url: {type: string, optional: true}
      expires_at: {type: string, optional: true}
