# What a scan finds. `scan --format json` prints these records, and runs store those marked `stored`,
# so a new field of theirs must make sense when it is empty.

settings:
  OSV_BASE_URL:
    description: Where OSV's archives are. Must be https, or http to loopback.
    unset: https://osv-vulnerabilities.storage.googleapis.com

records:
  Finding:
    stored: true
    fields:
      id: {type: string, description: "Its CVE id if it has one, else its advisory's."}
      ids: {list: string, description: Every id that it is known by.}
      advisories: {list: string, description: The records that matched.}
      related: {list: string, optional: true, description: "CVEs of code that the package bundles or shares. If one is in KEV, so is the finding."}
      package: {type: string}
      version: {type: string, description: Empty for malware in a package that is not pinned.}
      ecosystem: {type: string, description: "OSV's name for it, or cpe."}
      binaries: {list: string, optional: true, description: "For a distribution's source package, the installed packages that are concerned."}
      purl: {type: string, optional: true}
      summary: {type: string}
      severity: {type: Severity}
      score: {type: number, nullable: true, description: CVSS.}
      score_source: {type: ScoreSource, optional: true}
      distribution_rating: {type: string, optional: true, description: The distribution's own word for it.}
      kev: {type: boolean, description: In CISA's catalog of exploited vulnerabilities.}
      kev_due: {type: string, optional: true, description: The day by which CISA wants it dealt with.}
      known_ransomware_use: {type: boolean, optional: true, description: Only for KEV entries.}
      exploits: {list: Exploit, optional: true, description: "The strongest entry of each exploit index. Empty if none has one; absent if that is unknown."}
      epss: {type: number, nullable: true}
      priority: {type: Priority, description: As in nvd_triage_cves.}
      verdict: {type: Verdict, description: Never not_affected.}
      notice: {type: string, optional: true, description: "Why it is informational, such as unmaintained or unimportant."}
      range: {type: string, optional: true, description: The affected versions around this one.}
      fixed_in: {type: string, nullable: true}
      fix_needs: {type: string, optional: true, description: "The subscription that has the fix, such as Ubuntu Pro."}
      services: {list: string}
      service_count: {type: integer}
      step: {type: integer, optional: true, description: The rank of its step in the plan.}
      file: {type: string, optional: true, description: "With direct and via, only where it is of one service."}
      other_files: {list: string, optional: true, description: The service's further files that list it.}
      installed_at: {list: string, optional: true, description: "The files that show it to be installed, up to 10."}
      layer: {type: Layer, optional: true, description: The layer of an image that brought it in.}
      direct: {type: boolean, optional: true, description: Absent if the file has no dependency graph.}
      via: {list: string, optional: true, description: "The direct dependencies that bring it in, up to 25."}
      dev: {type: boolean, optional: true, description: Only if its files say that nothing but tests and tools need it.}
      in_baseline: {type: boolean, optional: true, description: Only under scan --baseline.}
      suppressed: {type: Suppression, optional: true}
      owners: {list: string, optional: true, description: Those of its services. This and what follows are only in a portfolio.}
      first_seen: {type: string, optional: true, description: When a run first found it in one of these services.}
      age_days: {type: integer, optional: true}
      due: {type: string, optional: true, description: The last day on which a fix is in time.}
      overdue: {type: boolean, optional: true, description: A finding is not overdue while its risk is accepted.}
      accepted: {type: Acceptance, optional: true, description: Only while its risk is accepted in all of these services.}

  Acceptance:
    stored: true
    fields:
      by: {type: string}
      at: {type: string}
      until: {type: string}
      reason: {type: string, nullable: true}

  Layer:
    stored: true
    fields:
      number: {type: integer, description: The lowest is 1.}
      digest: {type: string, description: "As the manifest has it, or else the diff_id."}
      diff_id: {type: string, optional: true, description: As docker inspect lists it.}

  EndOfLife:
    stored: true
    fields:
      product: {type: string, description: As endoflife.date names it.}
      line: {type: string, description: "The release line of the version, such as 1.18."}
      ended: {type: boolean, description: "If so, later flaws are often not listed for it."}
      date: {type: string, nullable: true, description: The first day without support. Null if none is known.}
      extended: {type: string, optional: true, description: "The first day without extended support, which usually has to be bought."}
      oldestSupported: {type: string, nullable: true, description: The oldest line that is supported and no older than this one.}

  Suppression:
    stored: true
    fields:
      source: {type: string, description: The VEX file or the policy file.}
      status: {type: string, description: "The VEX statement's, or excepted."}
      reason: {type: string}
      expires: {type: string, optional: true, description: The first day on which the exception no longer holds.}

  UncheckedComponent:
    fields:
      package: {type: string}
      version: {type: string, nullable: true}
      ecosystem: {type: string, nullable: true}
      reason: {type: Gap}
      detail: {type: string}
      service: {type: string}
      file: {type: string}
      installed_at: {list: string, optional: true}
      dev: {type: boolean, optional: true}
      in_baseline: {type: boolean, optional: true}
      excepted: {type: Suppression, optional: true}

  InstalledPackage:
    fields:
      package: {type: string}
      version: {type: string, nullable: true}
      ecosystem: {type: string, nullable: true}
      source: {type: string, optional: true, description: "For a distribution's package, the one that it is built from."}
      source_version: {type: string, optional: true}
      file: {type: string}
      installed_at: {list: string}

  ComponentLine:
    fields:
      package: {type: string}
      version: {type: string, nullable: true}
      ecosystem: {type: string, nullable: true}
      end_of_life: {type: EndOfLife}

  InputFile:
    stored: true
    fields:
      path: {type: string}
      format: {type: string, nullable: true}
      system: {type: string, optional: true, description: "Its distribution, such as Debian 12."}
      platform: {type: string, optional: true, description: "Of an image, such as linux/amd64."}
      components: {type: integer, description: "As listed, repeats included."}
      error: {type: string, nullable: true, description: Why it could not be read.}

  Tally:
    stored: true
    fields:
      findings: {type: integer, description: "One for each advisory, package version and service, but for the last two kinds."}
      kev: {type: integer}
      critical: {type: integer}
      high: {type: integer}
      medium: {type: integer}
      low: {type: integer}
      unscored: {type: integer}
      informational: {type: integer}
      suppressed: {type: integer}

  Coverage:
    stored: true
    fields:
      components: {type: integer, description: Each counted once in each service.}
      checked: {type: integer}
      unchecked: {type: integer, description: Nothing is known about these.}
      unchecked_reasons: {list: ReasonCount}
      failed_service_count: {type: integer, description: Services with a file that could not be read. They are not clean.}
      failed_services: {list: string, description: The first few.}

  ReasonCount:
    stored: true
    fields:
      reason: {type: Gap}
      count: {type: integer}

  Step:
    stored: true
    fields:
      rank: {type: integer}
      title: {type: string}
      package: {type: string}
      ecosystem: {type: string}
      priority: {type: Priority, description: That of its riskiest finding.}
      kev: {type: boolean}
      reasons: {list: string, description: Why that finding ranks where it does.}
      finding_ids: {list: string, description: Riskiest first.}
      removes: {type: Tally, description: What the upgrades clear.}
      risk_removed_percent: {type: number, description: Of all the risk in the run.}
      leaves: {type: integer, description: Findings that no known version clears.}
      services: {list: string}
      service_count: {type: integer}
      upgrades: {list: Upgrade, description: One for each version in use.}
      held_by: {list: string, description: The direct dependencies that bring the package in.}
      commands: {list: string, optional: true, description: Only for the step that updates a system.}
      options: {list: StepOption, description: Empty if there is nothing to decide.}
      needs_decision: {type: boolean}
      decision: {type: Mark, optional: true}
      status: {type: Mark, optional: true}
      open: {type: boolean, description: "False once it is merged, skipped or accepted, until a run shows cause to reopen it."}
      blocked_by: {list: string}
      owners: {list: string, optional: true, description: Those of its services.}
      due: {type: string, optional: true, description: The earliest of its findings whose risk is not accepted.}
      overdue: {type: integer, optional: true, description: How many of its findings are overdue.}

  Upgrade:
    stored: true
    fields:
      package: {type: string, optional: true, description: Only in the step that updates a system.}
      from: {type: string}
      to: {type: string, nullable: true, description: Null if no version fixes anything.}
      major: {type: boolean, description: Whether it leaves the release line.}
      service_count: {type: integer}
      end_of_life: {type: EndOfLife, optional: true, description: Only if the new version is on a line that has ended.}
      left_open: {list: string, optional: true, description: The findings that the new version still has.}
      introduces: {list: string, optional: true, description: "Advisories of the new version that the old one lacks, where none is free of them."}

  StepOption:
    stored: true
    fields:
      number: {type: integer}
      kind: {type: OptionKind}
      title: {type: string}
      clears: {type: integer}
      leaves: {type: integer}
      upgrades: {list: Upgrade}

  Mark:
    stored: true
    fields:
      value: {type: MarkValue}
      option: {type: integer, optional: true, description: Its number in this run.}
      note: {type: string, optional: true}
      until: {type: string, optional: true, description: When the acceptance of a risk ends.}
      pr_url: {type: string, optional: true}
      by: {type: string, description: "A key's name, or local: and the user's."}
      at: {type: string}
      run_id: {type: string, description: The run that it was recorded on.}
      carried_over: {type: boolean}
      new_findings: {list: string, optional: true, description: "Those that have come, or entered KEV, since."}
      new_services: {list: string, optional: true, description: Those that the step has gained since.}
