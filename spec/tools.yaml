# The ten NVD tools. The compiler makes their schemas, checks, NVD queries, flags and
# docs from this file. docs/spec.md explains every key.
#
# `&name` labels a value, and `*name` repeats it further down.

toolset: nvd

settings:
  MAX_CVE_PAGE_SIZE: {default: 50, min: 1, max: 50, anyEnvFile: true, description: The largest page of CVEs.}
  MAX_HISTORY_PAGE_SIZE: {default: 50, min: 1, max: 50, anyEnvFile: true, description: The largest page of change events.}
  MAX_CPE_PAGE_SIZE: {default: 100, min: 1, max: 100, anyEnvFile: true, description: The largest page of CPE names.}
  MAX_CPE_MATCH_PAGE_SIZE: {default: 100, min: 1, max: 100, anyEnvFile: true, description: The largest page of match criteria.}
  MAX_DATE_RANGE_DAYS: {default: 120, min: 1, max: 120, anyEnvFile: true, description: "The longest date window that a call asks of NVD."}
  MAX_CVE_IDS_PER_REQUEST: {default: 100, min: 1, max: 100, anyEnvFile: true, description: The most CVE ids in one call or request.}

  CVE_CACHE_TTL_SECONDS: {default: 86400, min: 1, max: &year 31536000, description: "How long a CVE stays fresh, however it was fetched."}
  SEARCH_CACHE_TTL_SECONDS: {default: 900, min: 1, max: *year, description: How long a page of a CVE search stays fresh.}
  RECENT_CACHE_TTL_SECONDS: {default: 300, min: 1, max: *year, description: How long the feed of new CVEs stays fresh.}
  MODIFIED_CACHE_TTL_SECONDS: {default: 300, min: 1, max: *year, description: How long the feed of changed CVEs stays fresh.}
  HISTORY_CACHE_TTL_SECONDS: {default: 3600, min: 1, max: *year, description: How long a page of history stays fresh.}
  CPE_CACHE_TTL_SECONDS: {default: 604800, min: 1, max: *year, description: "How long a CPE name stays fresh, however it was fetched."}
  CPE_SEARCH_CACHE_TTL_SECONDS: {default: 86400, min: 1, max: *year, description: How long a page of a CPE search stays fresh.}
  CPE_MATCH_CACHE_TTL_SECONDS: {default: 86400, min: 1, max: *year, description: How long a page of match criteria stays fresh.}

endpoints:
  cves:
    path: /cves/2.0
    schema: cve_api_json_2.0.schema
    items: vulnerabilities.cve
    id: id
    keep: {by: [id], ttl: CVE_CACHE_TTL_SECONDS}
  history:
    path: /cvehistory/2.0
    schema: cve_history_api_json_2.0.schema
    items: cveChanges.change
    id: cveChangeId
  cpes:
    path: /cpes/2.0
    schema: cpe_api_json_2.0.schema
    items: products.cpe
    id: cpeNameId
    keep: {by: [cpeNameId, cpeName], ttl: CPE_CACHE_TTL_SECONDS}
  matches:
    path: /cpematch/2.0
    schema: cpematch_api_json_2.0.schema
    items: matchStrings.matchString
    id: matchCriteriaId

# Parameters that tools get according to what they return.
common:
  fields: {description: Return only these keys.}
  metaOnly: {description: "Only counts and meta, without the items."}
  pageSize: {description: Items per page.}
  cursor:
    type: Text
    min: 8
    max: 4096
    description: pagination.nextCursor of the previous page. Keep the other arguments.

# Parameters that are objects.
objects:
  Window:
    params:
      start: {type: Date, required: true, description: "YYYY-MM-DD or ISO time, UTC."}
      end: {type: Date, required: true, description: Inclusive.}
    rules:
      - &window {window: [start, end], maxDays: MAX_DATE_RANGE_DAYS}

  Cvss:
    params:
      version:
        type: Choice
        required: true
        values: ["2", "3", "3.1", "4"]
        aliases: {"2.0": "2", "3.0": "3", "4.0": "4"}
        description: 3 and 3.1 both cover 3.0 and 3.1.
      severity:
        type: Choice
        values: [LOW, MEDIUM, HIGH, CRITICAL]
        description: Exactly this band.
        nvd: {by: version, names: {"2": cvssV2Severity, "3": cvssV3Severity, "3.1": cvssV3Severity, "4": cvssV4Severity}}
      metrics:
        type: CvssVector
        description: Such as AV:N/AC:L.
        nvd: {by: version, names: {"2": cvssV2Metrics, "3": cvssV3Metrics, "3.1": cvssV3Metrics, "4": cvssV4Metrics}}
    rules:
      - {atLeastOne: [severity, metrics]}
      - {cvss: [version, severity, metrics]}

  Kev:
    params:
      only: {type: Boolean, nvd: hasKev, description: Only CVEs in the catalog.}
      addedOn: {type: Day, nvd: &kevDates [kevStartDate, kevEndDate], description: "Added on this day, YYYY-MM-DD."}
      addedBetween: {type: Window, nvd: *kevDates, description: Added in this window.}
    rules:
      - {param: addedOn, excludes: [addedBetween]}

tools:
  - name: nvd_get_cve
    scope: nvd:read
    title: Get CVE details
    description: >-
      One CVE in full, with every score, version range and reference. It can be large: use fields, or
      nvd_get_cve_summary.
    endpoint: cves
    record: CveDetails
    params:
      cveId: &cveId {type: CveId, required: true, description: Such as CVE-2021-44228.}
      includeConfigurations: {type: Boolean, default: true, description: False leaves out the CPE data.}
      includeReferences: {type: Boolean, default: true, description: False leaves out the links.}
      includeRaw: {type: Boolean, description: Add NVD's own JSON.}
    examples:
      - {cveId: CVE-2021-44228, fields: [id, primaryCvss, affected, kev]}

  - name: nvd_get_cve_summary
    scope: nvd:read
    title: Get CVE summary
    description: >-
      One CVE in brief: score, CWEs, products, KEV, ransomware use, public exploits. Empty
      affectedProducts does not mean unaffected; see assignerProducts.
    endpoint: cves
    record: CveSummary
    params:
      cveId: *cveId
    examples:
      - {cveId: CVE-2024-3094}

  - name: nvd_get_cves
    scope: nvd:read
    title: Get several CVEs
    description: Summaries of many CVEs, in the order asked. Those that NVD lacks are in missingIds.
    endpoint: cves
    record: CveSummary
    batch: true
    params:
      cveIds: {list: CveId, max: MAX_CVE_IDS_PER_REQUEST, required: true, description: CVE ids.}
    examples:
      - {cveIds: [CVE-2021-44228, CVE-2014-0160], fields: [id, primaryCvss, isKnownExploited]}

  - name: nvd_search_cves
    scope: nvd:read
    title: Search CVEs
    description: >-
      Search CVEs, oldest first unless sorted. Filters combine with AND. CPE and CVSS filters miss most new
      CVEs, so also search by keyword. nvd_status says whether there is a mirror, which some filters need.
    endpoint: cves
    record: CveSummary
    page: {default: &pageSize 20, max: MAX_CVE_PAGE_SIZE, ordering: nvd_default}
    ttl: SEARCH_CACHE_TTL_SECONDS
    limits: {wordyKeyword: 4} # from this many words, an empty result of any search suggests fewer
    params:
      keyword: &cveKeyword
        type: Keyword
        nvd: keywordSearch
        description: "Words that all start a word of the description, or a nickname such as Log4Shell."
        ifEmpty: Keywords match only descriptions, and with a mirror some nicknames such as Log4Shell. Try the product's name alone.
      keywordExactMatch: &exactMatch {type: Boolean, nvd: keywordExactMatch, description: As a phrase.}
      cveIds: {list: CveId, max: MAX_CVE_IDS_PER_REQUEST, nvd: cveIds, description: Only these CVEs.}
      cpeName: &cpeName
        type: VersionedCpe
        nvd: cpeName
        description: Such as cpe:2.3:a:apache:log4j:2.14.1.
      virtualMatchString:
        type: Cpe
        nvd: virtualMatchString
        description: Partial CPE. Not with cpeName.
      isVulnerable: {type: Boolean, nvd: isVulnerable, description: Skip CVEs where cpeName is only the platform.}
      cweId: {type: CweId, nvd: cweId, description: Such as CWE-79.}
      cveTag: {type: Choice, values: [disputed, unsupported-when-assigned, exclusively-hosted-service], nvd: cveTag, description: Has this tag.}
      sourceIdentifier: {type: Text, nvd: sourceIdentifier, description: Assigner's e-mail or UUID.}
      vulnStatuses: &statuses
        list: Choice
        max: 10
        values: [Received, AwaitingAnalysis, UndergoingAnalysis, Analyzed, Modified, Deferred, Rejected]
        open: true
        nvd: vulnStatuses
        description: Any of these.
      cvss: &cvss {type: Cvss, description: Needs severity or metrics.}
      published: {type: Window, nvd: [pubStartDate, pubEndDate], description: Published in this window.}
      lastModified: &lastModified {type: Window, nvd: [lastModStartDate, lastModEndDate], description: Last changed in this window.}
      kev: {type: Kev, description: CISA's Known Exploited Vulnerabilities.}
      noRejected: &noRejected {type: Boolean, nvd: noRejected, description: Leave out rejected CVEs.}
      hasCertAlerts: {type: Boolean, nvd: hasCertAlerts, description: Has a US-CERT alert.}
      hasCertNotes: {type: Boolean, nvd: hasCertNotes, description: Has a CERT/CC note.}
      hasOval: {type: Boolean, nvd: hasOval, description: Has an OVAL query.}
      vendor:
        type: Keyword
        mirror: vendor
        description: Whole name, such as apache.
      product: {type: Keyword, mirror: product, description: "Whole name, such as http_server."}
      minScore: {type: Number, max: 10, mirror: minScore, description: Lowest CVSS score.}
      minEpss: {type: Number, max: 1, mirror: minEpss, description: Lowest EPSS.}
      hasExploit: {type: Boolean, mirror: hasExploit, description: Has public exploit or detection code.}
      sort: {type: Choice, values: [published, modified, score, epss, relevance], mirror: sort, description: Newest or highest first.}
    rules:
      - &phraseNeedsKeyword {param: keywordExactMatch, needs: [keyword]}
      - {param: virtualMatchString, excludes: [cpeName, isVulnerable]}
      - {param: isVulnerable, needs: [cpeName]}
    examples:
      - {keyword: log4j, kev: {only: true}}
      - {vendor: apache, minScore: 9, sort: epss}
      - {cpeName: "cpe:2.3:a:openssl:openssl:1.0.1f", isVulnerable: true, cvss: {version: "3", severity: HIGH}}

  - name: nvd_get_cve_history
    scope: nvd:read
    title: CVE change history
    description: The changes to one CVE's record, oldest first.
    endpoint: history
    record: ChangeEvent
    page: {default: *pageSize, max: MAX_HISTORY_PAGE_SIZE, ordering: change_created_asc}
    ttl: HISTORY_CACHE_TTL_SECONDS
    params:
      cveId:
        <<: *cveId
        nvd: cveId
        ifEmpty: NVD also has no events for an id that it does not know. nvd_get_cve_summary tells which.
      eventName:
        type: Text
        nvd: eventName
        description: >-
          One of CVE Received, Initial Analysis, Reanalysis, CVE Modified, Modified Analysis, CVE Translated,
          Vendor Comment, CVE Source Update, CPE Deprecation Remap, CWE Remap, Reference Tag Update,
          CVE Rejected, CVE Unrejected or CVE CISA KEV Update.
      changeBetween: {type: Window, nvd: [changeStartDate, changeEndDate], description: Changes made in this window.}
    examples:
      - {cveId: CVE-2019-1010218, eventName: Initial Analysis}

  - name: nvd_get_recent_cves
    scope: nvd:read
    title: Newly published CVEs
    description: CVEs published in the last days, or between start and end, newest first.
    endpoint: cves
    record: CveSummary
    page: {default: *pageSize, max: MAX_CVE_PAGE_SIZE, ordering: published_desc}
    ttl: RECENT_CACHE_TTL_SECONDS
    params:
      days: &days {type: Integer, min: 1, max: MAX_DATE_RANGE_DAYS, mirror: {max: 36500}, default: 7, description: Instead of start and end.}
      start: &start {type: Date, description: "YYYY-MM-DD or ISO time, UTC."}
      end: &end {type: Date, description: Inclusive.}
      keyword: *cveKeyword
      cpeName: *cpeName
      cvss: *cvss
      kevOnly: &kevOnly {type: Boolean, nvd: hasKev, description: Only known exploited ones.}
      noRejected: *noRejected
    rules: &feedRules
      - {param: days, excludes: [start, end]}
      - {param: start, needs: [end]}
      - {param: end, needs: [start]}
      - *window
    examples:
      - {days: 3, noRejected: true}
      - {start: "2021-12-01", end: "2021-12-31", kevOnly: true}

  - name: nvd_get_modified_cves
    scope: nvd:read
    title: Recently changed CVEs
    description: CVEs last changed in the last days, or between start and end, newest first.
    endpoint: cves
    record: CveSummary
    page: {default: *pageSize, max: MAX_CVE_PAGE_SIZE, ordering: last_modified_desc}
    ttl: MODIFIED_CACHE_TTL_SECONDS
    limits:
      firstSample: 200 # records asked for with the count of the whole window
      slice: 1000 # records in one time slice
      oneInstant: 10000 # more changes than this at one instant are refused
    params:
      days: *days
      start: *start
      end: *end
      keyword: *cveKeyword
      cpeName: *cpeName
      cvss: *cvss
      vulnStatuses: *statuses
      kevOnly: *kevOnly
      noRejected: *noRejected
    rules: *feedRules
    examples:
      - {days: 1, vulnStatuses: [Analyzed]}

  - name: nvd_search_cpes
    scope: nvd:read
    title: Search CPE names
    description: >-
      Find NVD's CPE name for a product. Send at least one filter. Deprecated names are hidden, so a page can
      be empty while hasMore is true.
    endpoint: cpes
    record: CpeRecord
    page: {default: *pageSize, max: MAX_CPE_PAGE_SIZE, ordering: nvd_default}
    ttl: CPE_SEARCH_CACHE_TTL_SECONDS
    limits: {requestsPerPage: 4} # to refill a page that lost deprecated names
    params:
      keyword: {type: Keyword, nvd: keywordSearch, description: Words in the title or reference links.}
      keywordExactMatch: *exactMatch
      cpeMatchString: {type: Cpe, nvd: cpeMatchString, description: Such as cpe:2.3:a:apache:log4j.}
      matchCriteriaId: &criteriaId {type: Uuid, nvd: matchCriteriaId, description: From a CVE's configurations.}
      lastModified: *lastModified
      includeDeprecated: {type: Boolean, description: Show deprecated names too.}
    rules:
      - *phraseNeedsKeyword
      - {atLeastOne: [keyword, cpeMatchString, matchCriteriaId, lastModified]}
    examples:
      - {keyword: log4j, fields: [cpeName, titles]}

  - name: nvd_get_cpe
    scope: nvd:read
    title: Get a CPE name
    description: One entry of the CPE dictionary, by cpeNameId or by cpeName.
    endpoint: cpes
    record: CpeRecord
    fields: false
    limits: {scanPages: 3, scanPageSize: 100} # NVD matches names as patterns; this many are searched for the exact one
    params:
      cpeNameId: {type: Uuid, nvd: cpeNameId, description: The entry's UUID.}
      cpeName: {type: Cpe, nvd: cpeMatchString, description: The exact CPE name.}
    rules:
      - {exactlyOne: [cpeNameId, cpeName]}
    examples:
      - {cpeName: "cpe:2.3:a:apache:log4j:2.14.1:-:*:*:*:*:*:*"}

  - name: nvd_search_cpe_matches
    scope: nvd:read
    title: Search CPE match criteria
    description: >-
      The version ranges that link CVEs to CPE names. Send at least one filter; cveId and
      matchStringSearch do not combine. matches can be very long: leave it out with fields.
    endpoint: matches
    record: MatchRecord
    page: {default: *pageSize, max: MAX_CPE_MATCH_PAGE_SIZE, ordering: nvd_default}
    ttl: CPE_MATCH_CACHE_TTL_SECONDS
    params:
      cveId:
        type: CveId
        nvd: cveId
        description: The criteria of this CVE.
        ifEmpty: >-
          No criteria does not mean that no product is affected: NVD has given most new CVEs no CPE data.
          Read affected in nvd_get_cve.
      matchCriteriaId: *criteriaId
      matchStringSearch:
        type: Cpe
        nvd: matchStringSearch
        description: Partial CPE.
      lastModified: *lastModified
    rules:
      - {atLeastOne: [cveId, matchCriteriaId, matchStringSearch, lastModified]}
      - {param: cveId, excludes: [matchStringSearch]}
    examples:
      - {cveId: CVE-2022-32223, fields: [criteria, versionStartIncluding, versionEndExcluding]}

# What the tools return. A field is copied from the key of the same name in the record's `source`,
# or from the key in `from`. `computed` lists the paths that a field is worked out from instead.
records:
  CveSummary:
    source: cves
    fields:
      id: {type: string, upper: true}
      published: {type: string, description: "NVD's own text: UTC without a zone."}
      lastModified: {type: string}
      vulnStatus: {type: string, nullable: true}
      summary: {type: string, nullable: true, computed: [descriptions], cutAt: 2000, description: The English description.}
      primaryCvss:
        type: Score
        nullable: true
        computed: &scores [metrics.cvssMetricV40, metrics.cvssMetricV31, metrics.cvssMetricV30, metrics.cvssMetricV2]
        description: From the newest CVSS version present, the Primary score or else the first. Null is unscored, not harmless.
      cwes: &cwes {list: string, computed: [weaknesses.description.value], description: Without NVD's placeholders.}
      cweNames: &cweNames {list: string, computed: [weaknesses.description.value], description: "MITRE's name for each of cwes, or its id if it is too new."}
      affectedProducts:
        list: AffectedProduct
        computed: [configurations.nodes.cpeMatch]
        cutAt: 50
        description: The distinct CPE patterns of the configurations.
      assignerProducts:
        list: AssignerProduct
        optional: true
        computed: [affected.affectedData.vendor, affected.affectedData.product, affected.affectedData.packageName]
        cutAt: 50
        description: The products in the assigner's list, when NVD names no vulnerable one.
      isKnownExploited: &exploited {type: boolean, computed: [cisaExploitAdd], description: In CISA's KEV catalog.}
      kevDateAdded: {type: string, optional: true, from: cisaExploitAdd}
      kevDueDate: {type: string, optional: true, from: cisaActionDue, description: CISA's deadline for US federal agencies.}
      knownRansomwareUse: &ransomware {type: boolean, optional: true, mirror: true, description: "Whether CISA knows of ransomware that uses it. Only for KEV entries, with a mirror."}
      exploits: &exploits {list: Exploit, optional: true, mirror: true, description: "The strongest entry of each exploit index. Empty if none has one; absent if that is unknown."}
      epss: &epss {type: Epss, optional: true, mirror: true, description: "Only with a mirror. Absent is unscored, not unlikely."}
      referenceCount: {type: integer, computed: [references]}

  Score:
    fields:
      version: {type: string}
      score: {type: number}
      severity: {type: string}
      vector: {type: string}

  Epss:
    fields:
      score: {type: number, description: "FIRST's probability of exploitation within 30 days, from 0 to 1."}
      percentile: {type: number}
      date: {type: string, description: The day that it was scored.}

  Exploit:
    stored: true
    fields:
      source: {type: ExploitSource}
      kind: {type: ExploitKind}
      link: {type: string, description: The entry's page.}

  AffectedProduct:
    fields:
      criteria: {type: string}
      vulnerable: {type: boolean, description: False for a platform that the product runs on.}
      ranges:
        list: VersionRange
        description: Every range given for these criteria. Empty when the criteria alone say which versions; a range without bounds covers all.

  VersionRange:
    source: cves.configurations.nodes.cpeMatch
    fields:
      versionStartIncluding: {type: string, optional: true}
      versionStartExcluding: {type: string, optional: true}
      versionEndIncluding: {type: string, optional: true}
      versionEndExcluding: {type: string, optional: true}

  AssignerProduct:
    fields:
      vendor: {type: string, nullable: true}
      product: {type: string}

  CveDetails:
    source: cves
    fields:
      id: {type: string, upper: true}
      sourceIdentifier: {type: string}
      published: {type: string}
      lastModified: {type: string}
      vulnStatus: {type: string, nullable: true}
      description: {type: string, nullable: true, computed: [descriptions], description: "The English one, else the first."}
      descriptions: {list: Description}
      metrics: {type: Metrics, computed: [metrics]}
      primaryCvss: {type: SourcedScore, nullable: true, computed: *scores, by: sourced_primary_cvss}
      weaknesses: {list: Weakness}
      cwes: *cwes
      cweNames: *cweNames
      configurations: {list: Configuration, optional: true, description: NVD's CPE data. Most new CVEs have none.}
      affected: {list: object, description: "The assigner's products and versions, in NVD's form: source and affectedData."}
      ssvc: {list: Ssvc, computed: [metrics.ssvcV203]}
      cveTags: {list: CveTag}
      vendorComments: {list: VendorComment}
      references: {list: Reference, optional: true}
      isKnownExploited: *exploited
      kev: {type: KevEntry, nullable: true, computed: [cisaExploitAdd, cisaActionDue, cisaRequiredAction, cisaVulnerabilityName]}
      knownRansomwareUse: *ransomware
      exploits: *exploits
      epss: *epss
      raw: {type: object, optional: true, original: true, description: Only with includeRaw.}

  Description:
    source: cves.descriptions
    fields:
      lang: {type: string}
      value: {type: string}

  Metrics:
    fields:
      cvssMetricV2: {list: Metric}
      cvssMetricV30: {list: Metric}
      cvssMetricV31: {list: Metric}
      cvssMetricV40: {list: Metric}
      other: {type: object, description: "Any other family, and any that could not be read, unchanged."}

  Metric:
    fields:
      source: {type: string}
      type: {type: string, nullable: true}
      cvssData: {type: object}
      baseSeverity: {type: string, nullable: true}
      exploitabilityScore: {type: number, nullable: true}
      impactScore: {type: number, nullable: true}

  SourcedScore:
    fields:
      version: {type: string}
      score: {type: number}
      severity: {type: string}
      vector: {type: string}
      source: {type: string, nullable: true}
      metricType: {type: string, nullable: true}

  Weakness:
    source: cves.weaknesses
    fields:
      source: {type: string}
      type: {type: string, nullable: true}
      cwes: {list: string, computed: [description.value], by: weakness_ids}

  Configuration:
    source: cves.configurations
    fields:
      operator: {type: string, nullable: true, description: "AND needs every node; OR or null, any."}
      negate: {type: boolean}
      nodes: {list: Node}

  Node:
    source: cves.configurations.nodes
    fields:
      operator: {type: string, nullable: true}
      negate: {type: boolean}
      cpeMatch: {list: Match}
      children: {list: Node, computed: [], description: NVD's schema has no nested nodes; any that come are kept.}

  Match:
    source: cves.configurations.nodes.cpeMatch
    fields:
      vulnerable: {type: boolean, default: true}
      criteria: {type: string}
      matchCriteriaId: {type: string, nullable: true}
      versionStartIncluding: {type: string, nullable: true}
      versionStartExcluding: {type: string, nullable: true}
      versionEndIncluding: {type: string, nullable: true}
      versionEndExcluding: {type: string, nullable: true}

  Ssvc:
    fields:
      source: {type: string}
      role: {type: string, nullable: true}
      timestamp: {type: string, nullable: true}
      exploitation: {type: string, nullable: true, description: "none, poc or active."}
      automatable: {type: string, nullable: true}
      technicalImpact: {type: string, nullable: true}

  CveTag:
    source: cves.cveTags
    fields:
      sourceIdentifier: {type: string}
      tags: {list: string}

  VendorComment:
    source: cves.vendorComments
    fields:
      organization: {type: string}
      comment: {type: string}
      lastModified: {type: string}

  Reference:
    source: cves.references
    fields:
      url: {type: string}
      source: {type: string, nullable: true}
      tags: {list: string}

  KevEntry:
    source: cves
    fields:
      dateAdded: {type: string, from: cisaExploitAdd}
      dueDate: {type: string, nullable: true, from: cisaActionDue}
      requiredAction: {type: string, nullable: true, from: cisaRequiredAction}
      vulnerabilityName: {type: string, nullable: true, from: cisaVulnerabilityName}

  ChangeEvent:
    source: history
    fields:
      cveId: {type: string, upper: true}
      eventName: {type: string}
      changeId: {type: string, from: cveChangeId, upper: true}
      sourceIdentifier: {type: string}
      created: {type: string}
      details: {list: ChangeDetail}

  ChangeDetail:
    source: history.details
    fields:
      action: {type: string, computed: [action], description: "Added, Removed or Changed."}
      type: {type: string, default: Unknown}
      oldValue: {type: string, optional: true, computed: [oldValue], description: A list or an object comes as JSON text.}
      newValue: {type: string, optional: true, computed: [newValue]}

  CpeRecord:
    source: cpes
    fields:
      cpeNameId: {type: string, upper: true}
      cpeName: {type: string}
      deprecated: {type: boolean}
      created: {type: string}
      lastModified: {type: string}
      titles: {list: CpeTitle}
      refs: {list: CpeLink}
      deprecatedBy: {list: NewerName}
      deprecates: {list: OlderName}

  CpeTitle:
    source: cpes.titles
    fields:
      title: {type: string}
      lang: {type: string}

  CpeLink:
    source: cpes.refs
    fields:
      ref: {type: string}
      type: {type: string, nullable: true}

  NewerName:
    source: cpes.deprecatedBy
    fields: &nameAndId
      cpeName: {type: string}
      cpeNameId: {type: string, upper: true}

  OlderName: {source: cpes.deprecates, fields: *nameAndId}

  MatchRecord:
    source: matches
    fields:
      matchCriteriaId: {type: string, upper: true}
      criteria: {type: string}
      status: {type: string, default: Unknown}
      created: {type: string}
      lastModified: {type: string}
      cpeLastModified: {type: string, nullable: true}
      versionStartIncluding: {type: string, nullable: true}
      versionStartExcluding: {type: string, nullable: true}
      versionEndIncluding: {type: string, nullable: true}
      versionEndExcluding: {type: string, nullable: true}
      matches: {list: MatchedName}

  MatchedName: {source: matches.matches, fields: *nameAndId}

  # The envelope around them.
  Meta:
    fields:
      source: {type: string, description: "nvd, or cache, which includes the mirror."}
      cacheStatus: {type: string, description: "hit; miss; refresh, when an expired copy was replaced; stale_fallback, when it had to be served."}
      fetchedAt: {type: string, description: When the oldest part of the answer came from NVD.}
      expiresAt: {type: string}
      ageSeconds: {type: integer}
      stale: {type: boolean}
      warnings: {list: string, description: Whatever makes the answer less than complete or current.}
      mirror: {type: MirrorState, optional: true, description: When the mirror answered.}
      ordering: {type: string, optional: true, description: On paged tools.}
      window: {type: QueriedWindow, optional: true, description: "The date window searched. Absent when published and lastModified are combined."}
      fieldsApplied: {list: string, optional: true}
      filteredOut: {type: integer, optional: true, description: Deprecated CPE names dropped from this page.}
      filtersAppliedClientSide: {list: string, optional: true, description: "Filters that this server applied, not NVD."}
      requested: {type: integer, optional: true, description: "With found and missing, the counts of a batch."}
      found: {type: integer, optional: true}
      missing: {type: integer, optional: true}

  MirrorState:
    fields:
      asOf: {type: string, description: Later changes at NVD are missing.}
      complete: {type: boolean, description: False if only some records have been loaded.}
      records: {type: integer, description: How many of this kind it holds.}
      sample: {type: boolean, optional: true, description: True under --demo.}

  QueriedWindow:
    fields:
      start: {type: string}
      end: {type: string}

  Pagination:
    fields:
      page: {type: integer, description: From 1.}
      pageCount: {type: integer}
      pageSize: {type: integer}
      returned: {type: integer}
      totalResults: {type: integer, description: "NVD's count, before any local filter."}
      hasMore: {type: boolean}
      nextCursor: {type: string, nullable: true}

  Batch:
    fields:
      foundIds: {list: string}
      missingIds: {list: string, description: NVD answered that it has no such CVE.}
      unreadableIds: {list: string, optional: true, description: NVD sent a record that could not be read. These are neither found nor missing.}
      uncheckedIds: {list: string, optional: true, description: "Not in the mirror, and NVD could not be asked. These are neither found nor missing."}
