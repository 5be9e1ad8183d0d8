tools:
  - name: get
    scope: nvd:read
    title: Get
    description: Gets.
    endpoint: cves
    record: Cve
    params:
      id: {type: CveId, nvd: cveId, mirror: id, description: An id.}
    examples: [{}]
