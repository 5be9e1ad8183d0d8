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
      missing: NVD has no such CVE.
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
      distribution_package: It is a distribution's build, which may have backported fixes.
      unknown_product: NVD knows no product by that name, or several.
      no_identifier: It has no package URL or CPE to be matched by.
      other_source: It is not from the public registry that the advisories are about.
      unsupported_file: A file or folder holds dependencies, but is not read.
