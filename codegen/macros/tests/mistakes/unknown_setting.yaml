tools:
  - name: get
    scope: nvd:read
    title: Get
    description: Gets.
    endpoint: cves
    record: Cve
    params:
      ids: {list: CveId, max: MAX_IDS, description: Ids.}
    examples: [{}]
