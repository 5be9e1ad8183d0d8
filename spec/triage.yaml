# "Am I affected?" and "What first?". docs/triage.md has the rules behind the answers.

toolset: triage

objects:
  StackItem:
    params:
      product: {type: Keyword, required: true, description: A name or a purl.}
      version: {type: Text, max: 64, description: One release.}
      platform: {type: Keyword, description: What it runs on.}

tools:
  - name: nvd_check_product
    scope: nvd:read
    title: Check a product version
    description: >-
      Is one version of a product or package affected, or past its end of life? Lists its CVEs riskiest
      first, with fixes and a version to upgrade to. Never compare versions yourself. Unknown is not safe.
    endpoint: cves
    record: ProductFinding
    data: ProductCheck
    page: {default: 20, max: 1000, ordering: risk_desc}
    ttl: SEARCH_CACHE_TTL_SECONDS
    limits:
      namesShown: 8
      livePage: 1000 # without a mirror, the first and last page of this size are read for each spelling
    params:
      product: {type: Keyword, required: true, description: "Such as nginx, Windows Server 2019, lodash, a CPE name or a purl."}
      version: {type: Text, max: 64, description: "Such as 1.18.0. Without it, ranges cannot be decided."}
      vendor: {type: Keyword, description: If several vendors have a product of that name.}
      ecosystem: {type: Keyword, description: "For a package: npm, PyPI, Maven and so on."}
      platform: {type: Keyword, description: "What it runs on, such as ubuntu 22.04, jdk 17. Settles conditional verdicts and backports."}
      cveId: {type: CveId, description: Judge only this CVE.}
      withSetAside: {type: Boolean, description: Also list what data.setAside counts.}
      kevOnly: {type: Boolean, description: List only known exploited CVEs.}
      minPriority: {type: Choice, values: [urgent, high, medium, low], description: List only this or above.}
      since: {type: Date, description: "List only those published since, YYYY-MM-DD."}
      verdicts: {list: Choice, max: 3, values: [affected, conditional, unknown], description: List only these.}
    examples:
      - {product: log4j, version: 2.14.1}
      - {product: Spring Framework, version: 5.3.17, platform: jdk 17, cveId: CVE-2022-22965}

  - name: nvd_triage_cves
    scope: nvd:read
    title: Rank CVEs by urgency
    description: >-
      Which ids to fix first? Ranks CVEs and advisories by KEV, public exploits, EPSS and CVSS, with reasons,
      ransomware use, due dates and fixes. Send one of cveIds and text.
    endpoint: cves
    record: TriagedCve
    data: Triage
    page: {default: 20, max: 1000, ordering: risk_desc}
    ttl: CVE_CACHE_TTL_SECONDS
    limits: {mostIds: &mostIds 1000, idsShown: 20, fixesShown: 4, exploitsShown: 2, summaryCharacters: 110}
    params:
      cveIds: {list: Text, max: *mostIds, description: "CVE, GHSA or other OSV ids."}
      text: {type: Document, max: 900000, description: "Or any text with ids, such as a scanner's output."}
    rules:
      - {exactlyOne: [cveIds, text]}
    examples:
      - {cveIds: [CVE-2021-45105, CVE-2021-44228]}
      - {text: "openssl 1.0.1f  CVE-2014-0160  HIGH"}

  - name: nvd_count_cves
    scope: nvd:read
    title: Count CVEs by group
    description: >-
      Count CVEs by group, with the filters of nvd_search_cves. Needs the mirror. For severity, filter with
      minScore, not cvss. Rejected CVEs count unless noRejected is set.
    endpoint: cves
    record: CveCount
    data: CountTotals
    fields: false
    page: {default: 100, max: 1000, ordering: time_asc_or_count_desc}
    ttl: SEARCH_CACHE_TTL_SECONDS
    filtersOf: {tool: nvd_search_cves, without: [sort]}
    params:
      groupBy:
        type: GroupBy
        required: true
        description: Dates are of publication.
    examples:
      - {vendor: fortinet, minScore: 9, published: {start: "2020-01-01", end: "2026-12-31"}, groupBy: year}

  - name: nvd_check_stack
    scope: nvd:read
    title: Check a whole stack
    description: >-
      What to fix first among several products or packages? Checks them all in one call: a row for each,
      riskiest first, with its worst and exploited CVEs, upgrade and end of life (null if unknown).
      Report data.unchecked too.
    endpoint: cves
    record: StackRow
    data: StackTotals
    fields: false
    page: {default: 20, max: 1000, ordering: risk_desc}
    ttl: SEARCH_CACHE_TTL_SECONDS
    limits:
      mostProducts: 2000 # those that are looked up by name; packages of a known ecosystem do not count
      topShown: 3
      exploitedShown: 10
    params:
      text: {type: Document, max: 900000, description: "As pasted: prose, a list, a table, a lock file, an SBOM, or output of pip, npm ls, mvn, nmap, dpkg -l, rpm -qa or apk list."}
      items: {list: StackItem, max: 1000, description: Instead of text.}
      platform: {type: Keyword, description: "What it all runs on, such as debian 12."}
    rules:
      - {exactlyOne: [text, items]}
    examples:
      - {text: "nginx 1.18.0, PHP 7.3.9 and log4j 2.14.1"}
      - {items: [{product: openssl, version: 1.0.1f}, {product: Spring Framework, version: 5.3.17, platform: jdk 17}]}

  - name: nvd_get_advisory
    scope: nvd:read
    title: Get an advisory
    description: >-
      One flaw by a GHSA, GO, RUSTSEC, PYSEC, MAL, other OSV or CVE id: its aliases, packages, version
      ranges and fixes, with score, KEV, EPSS and exploits.
    endpoint: cves
    record: AdvisoryDetails
    fields: false
    limits: {packagesShown: 50, versionsShown: 20, mostCves: 50, summaryCharacters: 600}
    params:
      id: {type: Text, required: true, description: Such as GHSA-jfh8-c2jp-5v3q.}
    examples:
      - {id: GHSA-jfh8-c2jp-5v3q}

records:
  StackTotals:
    fields:
      checked: {type: integer, description: The rows.}
      affected: {type: integer, description: "The rows with a CVE whose verdict is affected or conditional."}
      exploited: {type: integer, description: The rows with a CVE that is known to be exploited.}
      endOfLife: {type: integer, description: The rows on a release line that has ended.}
      clean: {type: integer, description: "The rows with no CVE, no gap and no line that has ended."}
      skippedLines: {type: integer, description: "The lines of text that name nothing, such as prompts and headers."}
      uncheckedCount: {type: integer}
      unchecked: {list: UncheckedLine, description: "What was not understood, found or decidable. If there is much, it goes on over the next pages."}

  UncheckedLine:
    fields:
      line: {type: integer, optional: true, description: "Its number in text. A package has none."}
      text: {type: string}
      reason: {type: Gap}
      detail: {type: string}

  StackRow:
    fields:
      product: {type: string, description: As it was given.}
      version: {type: string, nullable: true}
      resolved: {type: string, nullable: true, description: The main name that was checked.}
      affected: {type: integer}
      conditional: {type: integer}
      unknown: {type: integer}
      notAffected: {type: integer}
      exploited: {type: integer, nullable: true, description: "How many are known to be exploited. Null if KEV is not loaded."}
      upgradeTo: {type: string, nullable: true}
      endOfLife: {type: EndOfLife, nullable: true, description: Null if it is unknown when the line ends.}
      upgradeToEndOfLife: {type: EndOfLife, optional: true, description: Only if upgradeTo is on a line that has ended.}
      unchecked: {type: Gap, optional: true, description: Why more CVEs may apply.}
      candidates: {list: string, optional: true, description: "Products and packages with a like name, which were not checked."}
      top: {list: TopFinding, description: "The three riskiest, and further exploited ones up to ten in all."}
      notes: {list: string, optional: true, description: The warnings that concern this row and are not in meta.}

  TopFinding:
    fields:
      id: {type: string}
      verdict: {type: Verdict}
      priority: {type: Priority}
      score: {type: number, nullable: true}
      isKnownExploited: {type: boolean}
      knownRansomwareUse: {type: boolean, optional: true, description: Only if true.}
      exploit: {type: ExploitKind, optional: true, description: What the most dangerous code in the exploit indexes does.}
      fixedIn: {type: string, nullable: true}

  ProductCheck:
    fields:
      resolved: {list: string, description: "The names that were checked, as vendor:product, the main one first. Empty if the product is only mentioned."}
      version: {type: string, nullable: true, description: As it was compared.}
      affected: {type: integer}
      conditional: {type: integer}
      unknown: {type: integer}
      notAffected: {type: integer}
      setAside: {type: integer, optional: true, description: "Further CVEs that are unknown and not listed. The warnings say why."}
      upgradeTo: {type: string, nullable: true, description: "The lowest named fix that lies in no decidable range. Null if there is none, or nothing to fix."}
      endOfLife: {type: EndOfLife, optional: true, description: "When the version's release line ends or ended. Absent if that is unknown."}
      upgradeToEndOfLife: {type: EndOfLife, optional: true, description: Only if upgradeTo is on a line that has ended.}
      filteredOut: {type: integer, optional: true, description: How many of those counted the filters keep off the list.}
      candidates: {list: Candidate, optional: true, description: "Products and packages with a like name, which were not checked."}
      unchecked: {type: Gap, optional: true, description: Why this is no full check.}
      kevAsOf: {type: string, optional: true, description: "For a package, the time up to which exploitation is known. Absent if KEV is not loaded."}

  Candidate:
    fields:
      product: {type: string}
      cves: {type: integer}

  ProductFinding:
    fields:
      id: {type: string}
      ids: {list: string, optional: true, description: "For a package, every id that it is known by."}
      verdict: {type: Verdict, description: It is not_affected only with cveId.}
      platform: {type: string, optional: true, description: What it needs besides.}
      reason: {type: string, optional: true, description: Why it is unknown.}
      matches: {list: Evidence, description: "NVD's word and the assigner's, where they name the product."}
      fixedIn: {type: string, nullable: true}
      fixNeeds: {type: string, optional: true, description: "The subscription that has the fix, such as Ubuntu Pro."}
      priority: {type: Priority}
      severity: {type: Severity}
      distributionRating: {type: string, optional: true, description: The distribution's own word for it.}
      score: {type: number, nullable: true}
      isKnownExploited: {type: boolean}
      knownRansomwareUse: &ransomware {type: boolean, optional: true, description: Whether CISA knows of ransomware that uses it. Only for KEV entries.}
      exploits: &exploits {list: Exploit, optional: true, description: "The strongest entry of each exploit index. Empty if none has one; absent if that is unknown."}
      summary: {type: string, description: The start of the description.}

  Evidence:
    fields:
      source: {type: string, description: "nvd, or the assigner's identifier."}
      verdict: {type: Verdict}
      range: {type: string, optional: true, description: "The range that has the version, or that could not be decided."}
      inferred: {type: string, optional: true, description: "What the name or the range was inferred from, if the record does not state it."}

  Triage:
    fields:
      urgent: {type: integer}
      high: {type: integer}
      medium: {type: integer}
      unscored: {type: integer}
      low: {type: integer}
      informational: {type: integer, optional: true, description: Advisories that are only notices.}
      unchecked: {type: integer}
      missing: {type: integer}
      rejected: {type: integer}
      unscoredIds: {list: string, description: "The first 20, as for the three below. All are among the items."}
      uncheckedIds: {list: string}
      missingIds: {list: string}
      rejectedIds: {list: string}

  TriagedCve:
    fields:
      id: {type: string}
      aliases: {list: string, optional: true, description: "For an advisory, its other ids. For a CVE, the advisories among the ids that are about it."}
      priority: {type: TriageStanding}
      reasons: {list: string}
      score: {type: number, nullable: true}
      epss: {type: number, nullable: true}
      kevDueDate: {type: string, nullable: true}
      knownRansomwareUse: *ransomware
      exploits: {list: string, description: "Up to two links, from the exploit indexes and then from NVD's references."}
      exploitDetails: *exploits
      fixes: {list: string, description: "Product and version, up to four."}
      summary: {type: string, nullable: true, description: The start of the description.}

  AdvisoryDetails:
    fields:
      id: {type: string, description: The one that was asked for.}
      aliases: {list: string, description: The other ids of the same flaw.}
      related: {list: string, optional: true, description: CVEs of code that its packages bundle or share.}
      summary: {type: string}
      published: {type: string, nullable: true, description: The day of the latest of its advisories.}
      withdrawn: {type: boolean, description: Whether the record with this id was taken back.}
      priority: {type: Priority}
      reasons: {list: string}
      severity: {type: Severity}
      score: {type: number, nullable: true}
      scoreSource: {type: ScoreSource, optional: true}
      isKnownExploited: {type: boolean, nullable: true, description: Null if KEV is not loaded and NVD's record is not at hand.}
      kevDueDate: {type: string, optional: true}
      knownRansomwareUse: *ransomware
      exploits: *exploits
      epss: {type: number, nullable: true}
      packages: {list: AdvisoryPackage, description: "What its advisories name, up to 50."}
      productFixes: {list: string, description: "The products and fixed versions in NVD's record."}

  AdvisoryPackage:
    fields:
      advisory: {type: string}
      ecosystem: {type: string}
      name: {type: string}
      ranges: {list: string, description: The affected versions.}
      fixes: {list: string, description: Empty if no version fixes it.}

  CountTotals:
    fields:
      total: {type: integer, description: "The CVEs that match. One can be in several groups of cwe, vendor or product."}

  CveCount:
    fields:
      key: {type: string, description: (none) for the CVEs that have no such value.}
      count: {type: integer}
