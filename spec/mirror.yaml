# The mirror's settings, and the tool that reports on it. Its filters are in tools.yaml.

toolset: triage

settings:
  NVD_MCP_OFFLINE:
    description: 1 or true opens no connection to another machine, like --offline.
    unset: "false"
  NVD_FEEDS_URL:
    description: Where NVD's bulk feeds are. Must be https, or http to loopback.
    unset: https://nvd.nist.gov/feeds/json
  KEV_URL:
    description: CISA's catalog of Known Exploited Vulnerabilities. Must be https, or http to loopback.
    unset: https://www.cisa.gov/sites/default/files/feeds/known_exploited_vulnerabilities.json
  KEV_FALLBACK_URL:
    description: A copy of that catalog, for when KEV_URL fails. If only KEV_URL is set, no copy is tried.
    unset: https://raw.githubusercontent.com/cisagov/kev-data/main/known_exploited_vulnerabilities.json
  EPSS_URL:
    description: FIRST's daily EPSS scores. Must be https, or http to loopback.
    unset: https://epss.empiricalsecurity.com/epss_scores-current.csv.gz
  EXPLOITDB_URL:
    description: Exploit-DB's index. Must be https, or http to loopback.
    unset: https://gitlab.com/exploit-database/exploitdb/-/raw/main/files_exploits.csv
  METASPLOIT_URL:
    description: The index of Metasploit's modules. Must be https, or http to loopback.
    unset: https://raw.githubusercontent.com/rapid7/metasploit-framework/master/db/modules_metadata_base.json
  NUCLEI_URL:
    description: The index of Nuclei's templates. Must be https, or http to loopback.
    unset: https://raw.githubusercontent.com/projectdiscovery/nuclei-templates/main/cves.json
  EOL_URL:
    description: The release lines of endoflife.date. Must be https, or http to loopback.
    unset: https://endoflife.date/api/v1/products/full
  MIRROR_SKIP_SOURCES:
    description: Those of exploitdb, metasploit, nuclei and eol that are neither downloaded nor missed, with commas between them.
    unset: none
  MIRROR_REFRESH_SECONDS: {default: 7200, min: 0, max: 31536000, description: How often a running server updates the mirror. 0 is never.}
  MIRROR_RECONCILE_SECONDS: {default: 1209600, min: 1, max: 31536000, description: "How often an update also reloads NVD's feeds and OSV's archives, if they have changed."}
  MIRROR_MAX_AGE_SECONDS: {default: 86400, min: 1, max: 31536000, description: "Over this age, the mirror's answers are marked stale."}

tools:
  - name: nvd_status
    scope: nvd:read
    title: Data status
    description: >-
      What the local mirror holds, how old it is, and NVD's request allowance.
    record: Status
    fields: false
    examples:
      - {}

records:
  Status:
    fields:
      mode: {type: string, description: "live; mirror, when it holds every CVE; offline; or demo."}
      sources: {list: SourceStatus}
      sizeBytes: {type: integer, description: Of the mirror.}
      lastSync: {type: LastSync, nullable: true}
      quota: {type: Quota}

  SourceStatus:
    fields:
      name: {type: string, description: "cves, cpes, matches, history, kev, epss, exploitdb, metasploit, nuclei or eol; or osv:NAME for each archive that is loaded."}
      records: {type: integer}
      complete: {type: boolean}
      asOf: {type: string, nullable: true, description: Null when nothing is loaded.}
      ageSeconds: {type: integer, nullable: true, description: "Null also when asOf lies in the future, so that the age is unknown."}
      missingYears: {list: integer, optional: true, description: The yearly feeds that a partial mirror of CVEs lacks.}

  LastSync:
    fields:
      startedAt: {type: string}
      finished: {type: boolean, description: "False while it runs, or if it was interrupted."}
      problems: {list: string}

  Quota:
    fields:
      limit: {type: integer, description: Requests allowed in one window.}
      windowSeconds: {type: number}
      used: {type: integer, description: By all the processes that share the data directory.}
      waitSeconds: {type: integer, description: Until the next request may start.}
      hasApiKey: {type: boolean}
