# The closed sets of words that answers use. Each becomes a Rust enum that is ordered as its values are
# written here, and output schemas list the values. Runs store these words, so none may be respelled.

enums:
  Severity:
    description: How bad a flaw is, by its CVSS score or its advisory's own rating. The worst comes first.
    default: unscored
    values:
      critical: A score of 9.0 or more, or malware.
      high: A score of 7.0 or more.
      medium: A score of 4.0 or more.
      low: Any lower score.
      unscored: Nobody has rated it, which does not make it low.
      informational: A notice, such as that a package is unmaintained.

  Priority:
    description: How soon a flaw needs attention. The most pressing comes first.
    default: unscored
    values:
      urgent: It is known to be exploited.
      high: Exploitation is likely, or would be critical.
      medium: Exploitation is plausible, or would be severe.
      unscored: There is no score to rank it by.
      low: It is scored, and nothing above applies.
      informational: A notice in a scan, and not a flaw.

  Unranked:
    description: Why a CVE has no priority.
    default: unchecked
    values:
      unchecked: Its record could not be fetched or read.
      missing: "NVD has no such CVE, or OSV no such advisory."
      rejected: It was withdrawn.

  TriageStanding:
    description: A CVE's priority, or why it has none.
    anyOf: [Priority, Unranked]

  Verdict:
    description: Whether a flaw applies to one version. The weakest claim comes first.
    default: unknown
    values:
      not_affected: The version is outside every range.
      unknown: The data cannot decide, which does not make it safe.
      conditional: The version is in range, but only on some platform.
      affected: The version is in range.

  Gap:
    description: Why something was not checked.
    default: no_ecosystem_data
    values:
      no_version: It names no single release.
      no_ecosystem_data: The advisories or CVEs that it needs are not loaded, or do not exist.
      distribution_package: It is a distribution's build, and that distribution or its release is not known.
      unknown_product: NVD knows no product by that name, or several.
      no_identifier: It has no package URL or CPE to be matched by.
      other_source: It is not from the public registry that the advisories are about.
      unsupported_file: A file or folder holds dependencies, but is not read.
      end_of_life: Its release line has ended, and later flaws are often not listed for it.

  Catalog:
    description: A list that the mirror keeps beside the records, and that answers can do without.
    default: eol
    values:
      exploitdb: The index of Exploit-DB.
      metasploit: The index of Metasploit's modules.
      nuclei: The index of Nuclei's templates.
      eol: The release lines that endoflife.date knows.

  ExploitSource:
    description: The index that lists an exploit.
    default: exploitdb
    values:
      metasploit: Metasploit's modules.
      exploitdb: Exploit-DB.
      nuclei: Nuclei's templates.

  ExploitKind:
    description: What published code does with a flaw. The most dangerous comes first.
    default: exploit
    values:
      exploit: It makes use of the flaw.
      crash: It only stops the program.
      detection: It only shows that the flaw is there.

  ScoreSource:
    description: Whose CVSS score a finding has.
    default: advisory
    values:
      nvd: It is from NVD's record of the CVE.
      advisory: It is the advisory's own, as the mirror has none from NVD.

  OptionKind:
    description: One way to deal with a step of the fix plan.
    default: upgrade
    values:
      stay_on_line: Upgrade as far as the release line allows.
      major_upgrade: Upgrade to a version on another release line.
      upgrade: Upgrade, and leave the findings that have no fix open.
      replace: Remove or replace the package.
      accept: Accept the risk, with no fix, until a given time.

  StepState:
    description: How far the work on a step has come.
    default: in_progress
    values:
      in_progress: Somebody is working on it.
      pr_opened: Its pull request is open.
      merged: Its change is merged. Only a new run shows that a finding is gone.
      skipped: It is left undone.

  Lapse:
    description: Why a step no longer counts as merged, or its risk as accepted.
    default: still_found
    values:
      still_found: It was marked merged, but a later run has found it again.
      expired: Its risk was accepted until a time that has passed.
      withdrawn: Somebody has taken the acceptance of its risk back.

  MarkValue:
    description: The state that was set for a step, the kind of option that was chosen, or why that no longer holds.
    anyOf: [StepState, OptionKind, Lapse]

  MarkOutcome:
    description: What has become of a decision or a status on record.
    default: past
    values:
      current: It holds for a step of the plan.
      replaced: A later one has taken its place.
      expired: It accepted a risk until a time that has passed.
      still_found: It says merged, but a later run has found the step again.
      past: The plan no longer has the step that it was about.

  AdvisoryVerdict:
    description: Whether an advisory affects a profile's services. Only not_affected means no.
    default: unknown
    values:
      affected: A service has a version that is in its range.
      suppressed: Its range matches, but VEX statements suppress every finding.
      not_affected: No component has it, and nothing was left unchecked.
      not_found: No component that was checked has it, but the run cannot rule it out.
      unknown: The advisory is not known, or its data cannot decide.

  ServiceStatus:
    description: What a run says of one service. The first value that applies is given.
    default: incomplete
    values:
      failed: One of its files could not be read.
      exposed: It has findings.
      stale: Its inventory has not been pushed for long, so it may have changed.
      incomplete: It has components that were not checked.
      clean: Every component was checked, and none has a finding.

  RunStatus:
    description: Whether a run has ended, and how.
    default: running
    values:
      running: It has not ended yet.
      succeeded: Every file was read. Components may still be unchecked.
      partial: A file or a download failed.
      failed: Nothing is known from it.

  ChangeKind:
    description: How a finding differs from an earlier run. Changes are listed in this order.
    default: unverified
    values:
      new: The earlier run did not have it.
      escalated: It has entered KEV.
      unverified: It can no longer be checked, so it does not count as fixed.
      gone: The later run does not have it.

  # Changes that differ in nothing else are listed in this order, which is alphabetical.
  ChangeCause:
    description: Why a finding differs from an earlier run.
    default: coverage_changed
    values:
      advisory_changed: Its advisory has changed or was withdrawn, or it has entered KEV.
      coverage_changed: One of the two runs could not check the package.
      inventory_changed: The package was added, removed or moved to another version.
      new_advisory: The same version was there before, and was checked.
      service_added: The service is new in the profile.
      service_removed: The service has left the profile.
      vex: A VEX statement suppresses it in one of the two runs.

  TrendDirection:
    description: How the risk of a run compares with that of the good run before it.
    default: unknown
    values:
      better: The risk is lower.
      worse: The risk is higher.
      unchanged: The risk is the same.
      unknown: There is only one run, or less was checked.

  EventKind:
    description: What happened in a portfolio.
    default: run_started
    values:
      run_started: A run began.
      run_finished: A run ended with a result.
      run_failed: A run ended without a result.
      decision_recorded: An option was chosen for a step.
      status_set: A step was given a state.

  LogLevel:
    description: How serious a line of a run's log is.
    default: info
    values:
      info: It tells what the run did.
      warn: Something was not checked, or the data has a limit.
      error: A file, a download or the run itself failed.

  GroupBy:
    description: What nvd_count_cves groups CVEs by.
    default: year
    values:
      year: The year of publication.
      month: The month of publication.
      severity: The severity of the primary CVSS score.
      cwe: Each weakness.
      vendor: Each vendor.
      product: Each product.
      source: The assigner.
      status: NVD's status of the record.
